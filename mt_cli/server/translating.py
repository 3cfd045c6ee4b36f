"""The routes that use the model."""

import asyncio
from collections.abc import Awaitable
from typing import Any, TypeVar

from fastapi import APIRouter, HTTPException, Request, Response
from starlette.requests import ClientDisconnect

from mt_cli.documents import MODULE_BY_SUFFIX
from mt_cli.server import limits, shapes
from mt_cli.server.downloads import Downloads, plain_name
from mt_cli.server.languages import Languages
from mt_cli.server.layout import Layout, Rendered
from mt_cli.server.reading import FORM, JSON, MULTIPART, documented, read_request
from mt_cli.server.scheduler import Scheduler, size_of
from mt_cli.translate.files import translate_document
from mt_cli.translate.translator import Translator

FILE_ENDINGS = [*MODULE_BY_SUFFIX, ".txt"]

Result = TypeVar("Result")


def translating_routes(scheduler: Scheduler, languages: Languages, api_key: str) -> APIRouter:
    router = APIRouter()
    downloads = Downloads()

    @router.post(
        "/translate", response_model_exclude_none=True, openapi_extra=documented(shapes.TranslateRequest, JSON, FORM)
    )
    async def translate(request: Request) -> shapes.Translated:
        """Translate a text or a list of texts. Line breaks are kept."""
        asked = await read_request(request, shapes.TranslateRequest, api_key)
        languages.check(asked)
        if len(asked.texts) > limits.TEXTS:
            raise HTTPException(413, f"The request has over {limits.TEXTS:,} texts. Send it in parts.")
        return await _unless_abandoned(request, _translate_texts(asked, scheduler, languages))

    @router.post("/detect", openapi_extra=documented(shapes.DetectRequest, JSON, FORM))
    async def detect(request: Request) -> list[shapes.Detection]:
        """Tell English from Chinese. No other language is known."""
        asked = await read_request(request, shapes.DetectRequest, api_key)
        return [languages.detect(" ".join(asked.texts))]

    @router.post("/translate_file", openapi_extra=documented(shapes.FileRequest, MULTIPART))
    async def translate_file(request: Request) -> shapes.TranslatedFile:
        """Translate a document, and give the address to fetch it from."""
        try:
            asked = await read_request(request, shapes.FileRequest, api_key)
            content = await asked.file.read()
        finally:
            await request.close()
        languages.check(asked)
        name = plain_name(asked.file.filename or "")
        if name.suffix.lower() not in FILE_ENDINGS:
            raise HTTPException(400, f"That file format is not supported. Send one of: {', '.join(FILE_ENDINGS)}.")
        work = scheduler.run_long(lambda translator: translate_document(translator, content, name.suffix))
        document = await _unless_abandoned(request, work)
        token = downloads.keep(f"{name.stem}.{languages.target.code}{name.suffix}", document.content)
        url = request.url_for("download_file", token=token)
        return shapes.TranslatedFile(translated_file_url=str(url), warnings=document.warnings)

    @router.get("/download_file/{token}", response_class=Response)
    async def download_file(token: str) -> Response:
        """Fetch a translated document."""
        return downloads.response(token)

    return router


async def _translate_texts(
    asked: shapes.TranslateRequest, scheduler: Scheduler, languages: Languages
) -> shapes.Translated:
    nbest = asked.alternatives + 1

    def translate_long(translator: Translator) -> shapes.Translated:
        layout = Layout(asked.texts, asked.format)
        return _answer(asked, layout.render(translator.translate(layout.passages, nbest=nbest)), languages)

    if size_of(asked.texts) > limits.SHORT_CHARACTERS:
        return await scheduler.run_long(translate_long)
    layout = Layout(asked.texts, asked.format)
    return _answer(asked, layout.render(await scheduler.translate_short(layout.passages, nbest)), languages)


def _answer(asked: shapes.TranslateRequest, rendered: list[Rendered], languages: Languages) -> shapes.Translated:
    fields: dict[str, list[Any]] = {
        "translated_text": [one.text for one in rendered],
        "warnings": [one.warnings for one in rendered],
    }
    if asked.alternatives:
        fields["alternatives"] = [one.alternatives for one in rendered]
    if asked.source.lower() == "auto":
        fields["detected_language"] = [languages.detect(text) for text in asked.texts]
    return shapes.Translated.model_validate(
        fields if isinstance(asked.q, list) else {name: values[0] for name, values in fields.items()}
    )


async def _unless_abandoned(request: Request, work: Awaitable[Result]) -> Result:
    """The body has been read, so the client's next message can only be that it has gone."""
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
