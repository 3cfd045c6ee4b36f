"""The routes that translate texts and files, detect the language, and serve translated files."""

import asyncio
import re
import secrets
from collections.abc import Awaitable
from pathlib import PurePath
from typing import Any
from urllib.parse import quote

from cachetools import TTLCache
from fastapi import FastAPI, HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from mt_cli.documents import MODULE_BY_SUFFIX, Document
from mt_cli.documents.html import parse_fragment
from mt_cli.errors import UserError
from mt_cli.server import api, limits
from mt_cli.server.api import FORM, JSON, MULTIPART, Languages, documented, read_request
from mt_cli.server.scheduler import Scheduler, size_of
from mt_cli.translate.document import approved_passage, checked, translate_document
from mt_cli.translate.translator import Translation, Translator

FILE_EXTENSIONS = [*MODULE_BY_SUFFIX, ".txt"]
ENTRY_BYTES = 4096  # counted for each file, so that empty ones cannot pile up
NAME_CHARACTERS = 200
_ADVICE_ON_AN_OPTION = re.compile(r"(?:, or |\. If )[^.]* --[a-z-]+(?=\.$)")  # a client has no command line


def add_translation_routes(app: FastAPI, scheduler: Scheduler, languages: Languages, api_key: str) -> None:
    downloads: TTLCache[str, tuple[str, bytes]] = TTLCache(  # a file's name and content, by its token
        limits.DOWNLOAD_BYTES, limits.DOWNLOAD_SECONDS, getsizeof=lambda file: len(file[1]) + ENTRY_BYTES
    )
    jobs: dict[str, api.FileProgress] = {}  # of the files that are being translated

    @app.post(
        "/translate", response_model_exclude_none=True, openapi_extra=documented(api.TranslateRequest, JSON, FORM)
    )
    async def translate(request: Request) -> api.Translated:
        """Translate a text or a list of texts. Line breaks are kept."""
        params = await read_request(request, api.TranslateRequest, api_key)
        languages.check(params)
        if len(params.texts) > limits.TEXTS:
            raise HTTPException(413, f"The request has over {limits.TEXTS:,} texts. Send it in parts.")
        return await _unless_disconnected(request, _translate_texts(params, scheduler, languages))

    @app.post("/detect", openapi_extra=documented(api.DetectRequest, JSON, FORM))
    async def detect(request: Request) -> list[api.Detection]:
        """Tell English from Chinese. No other language is known."""
        params = await read_request(request, api.DetectRequest, api_key)
        return [languages.detect(" ".join(params.texts))]

    @app.post("/translate_file", openapi_extra=documented(api.FileRequest, MULTIPART))
    async def translate_file(request: Request) -> api.TranslatedFile:
        """Translate a document, and give the URL to fetch it from."""
        try:
            params = await read_request(request, api.FileRequest, api_key)
            content = await params.file.read()
        finally:
            await request.close()
        languages.check(params)
        name = _safe_name(params.file.filename or "")
        if name.suffix.lower() not in FILE_EXTENSIONS:
            raise HTTPException(400, f"That file format is not supported. Send one of: {', '.join(FILE_EXTENSIONS)}.")
        progress = jobs[params.job] = api.FileProgress(done=0)

        def advance(share: float) -> None:
            progress.done = min(1.0, progress.done + share)

        work = scheduler.run_long(lambda translator: translate_document(translator, content, name.name, advance))
        try:
            document = await _unless_disconnected(request, work)
        except UserError as error:
            raise HTTPException(400, _ADVICE_ON_AN_OPTION.sub("", str(error))) from None
        finally:
            jobs.pop(params.job, None)
        suffix = ".po" if name.suffix.lower() == ".pot" else name.suffix  # with translations, it is no template
        token = secrets.token_urlsafe(24) + suffix  # some clients name the file after its URL
        downloads[token] = f"{name.stem}.{languages.target.code}{suffix}", document.content
        url = request.url_for("download_file", token=token)
        return api.TranslatedFile(translated_file_url=str(url), warnings=document.warnings)

    @app.get("/progress/{job}")
    async def file_progress(job: str) -> api.FileProgress:
        """How far the translation of a file has come. `job` is the name that was sent with the file."""
        if job not in jobs:
            raise HTTPException(404, "No file is being translated under that name.")
        return jobs[job]

    @app.get("/download_file/{token}", response_class=Response)
    async def download_file(token: str) -> Response:
        """Fetch a translated document."""
        if not (file := downloads.get(token)):
            minutes = limits.DOWNLOAD_SECONDS // 60
            raise HTTPException(404, f"No such file. A translation is kept for {minutes} minutes.")
        name, content = file
        disposition = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
        headers = {"Content-Disposition": disposition, "Cache-Control": "no-store"}
        return Response(content, headers=headers, media_type="application/octet-stream")


async def _translate_texts(params: api.TranslateRequest, scheduler: Scheduler, languages: Languages) -> api.Translated:
    nbest = params.alternatives + 1

    def translate_long(translator: Translator) -> api.Translated:
        documents, passages = _split(params)
        return _response(params, documents, translator.translate(passages, nbest=nbest), languages, translator)

    if size_of(params.texts) > limits.SHORT_CHARACTERS:
        return await scheduler.run_long(translate_long)
    documents, passages = _split(params)
    return _response(
        params, documents, await scheduler.translate_short(passages, nbest), languages, scheduler.translator
    )


def _split(params: api.TranslateRequest) -> tuple[list[Document] | None, list[str]]:
    """Return each text as a document, if they are HTML, and all that is to be translated."""
    if params.format != "html":
        return None, params.texts
    documents = [parse_fragment(text) for text in params.texts]
    return documents, [passage.text for document in documents for passage in document.passages]


def _response(
    params: api.TranslateRequest,
    documents: list[Document] | None,
    results: list[Translation],
    languages: Languages,
    translator: Translator,
) -> api.Translated:
    if documents is None:
        by_text = [[result] for result in results]
        nbest = [list(dict.fromkeys(one.text for one in result.nbest)) for result in results]
    else:
        passages = (passage for page in documents for passage in page.passages)
        remaining = (
            approved_passage(translator, passage) or one for passage, one in zip(passages, results, strict=True)
        )
        by_text = [[checked(page, passage, next(remaining)) for passage in page.passages] for page in documents]
        nbest = list(map(_rendered, documents, by_text, strict=True))
    fields: dict[str, list[Any]] = {
        "translated_text": [texts[0] for texts in nbest],
        "warnings": [list(dict.fromkeys(warning for one in own for warning in one.warnings)) for own in by_text],
        "confidence": [min((one.confidence for one in own), default=1.0) for own in by_text],
    }
    if any(matches := [own[0].match if len(own) == 1 else None for own in by_text]):
        fields["match"] = [match and match._asdict() for match in matches]
    if params.alternatives:
        fields["alternatives"] = [texts[1:] for texts in nbest]
    if params.source.lower() == "auto":
        fields["detected_language"] = [languages.detect(text) for text in params.texts]
    return api.Translated.model_validate(
        fields if isinstance(params.q, list) else {name: values[0] for name, values in fields.items()}
    )


def _rendered(document: Document, results: list[Translation]) -> list[str]:
    """Put the translations in place of the passages. Return the distinct texts that this gives, the best first."""
    ranks = range(max((len(result.nbest) for result in results), default=1))
    choices = ([result.nbest[min(rank, len(result.nbest) - 1)].text for result in results] for rank in ranks)
    return list(dict.fromkeys(document.render(texts).decode() for texts in choices))


async def _unless_disconnected[Result](request: Request, work: Awaitable[Result]) -> Result:
    """Cancel `work` if the client disconnects. The body has been read, so no other message can arrive."""
    answer, gone = asyncio.ensure_future(work), asyncio.ensure_future(request.receive())
    try:
        await asyncio.wait((answer, gone), return_when=asyncio.FIRST_COMPLETED)
        if answer.cancel():
            await asyncio.wait([answer])
            raise ClientDisconnect
        return answer.result()
    finally:
        answer.cancel()
        gone.cancel()


def _safe_name(uploaded: str) -> PurePath:
    """An uploaded file's name, with no folders and no control characters."""
    return PurePath(re.split(r"[/\\]", "".join(filter(str.isprintable, uploaded[-NAME_CHARACTERS:])))[-1])
