"""LibreTranslate's requests, responses and language codes. No error quotes a value."""

import hmac
import re
from typing import Any, Literal, NamedTuple
from urllib.parse import parse_qs

from fastapi import HTTPException, Request, UploadFile
from pydantic import BaseModel, ConfigDict, Field, ValidationError
from pydantic.alias_generators import to_camel
from pydantic_core import from_json

from mt_cli.config import DataConfig
from mt_cli.server import limits
from mt_cli.text.chinese import HANZI

JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
FORM_FIELDS = 1000

HANZI_PER_WORD = 1.5
DETECTED_CHARACTERS = 2000
_ENGLISH_WORD = re.compile("[A-Za-z]+")

_NAMES = {"en": "English", "zh": "Chinese", "zh-Hans": "Chinese (Simplified)", "zh-Hant": "Chinese (Traditional)"}
_ENGLISH = {"en", "en-us", "en-gb"}
_SIMPLIFIED = {"zh", "zh-hans", "zh-cn", "zh-sg"}
_TRADITIONAL = {"zh", "zt", "zh-hant", "zh-tw", "zh-hk"}


class BaseRequest(BaseModel):
    api_key: str = Field("", description="Needed if the server was started with MT_API_KEY.", examples=[""])


class LanguagePairRequest(BaseRequest):
    source: str = Field("auto", description="A code from /languages, or auto.")
    target: str = Field(description="A code from /languages.", examples=["zh"])


class DetectRequest(BaseRequest):
    q: str | list[str] = Field(description="A text, or a list of texts.", examples=["The dog runs fast."])

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q


class TranslateRequest(LanguagePairRequest, DetectRequest):
    format: Literal["text", "html"] = "text"
    alternatives: int = Field(0, ge=0, le=limits.ALTERNATIVES, description="How many other translations to give.")


class FileRequest(LanguagePairRequest):
    file: UploadFile = Field(description="A file with an extension that /frontend/settings lists.")
    job: str = Field("", max_length=64, description="A random name, by which /progress knows this file.", examples=[""])


class BaseResponse(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class Detection(BaseResponse):
    language: str
    confidence: float = Field(description="From 0 to 100.")


class MemoryMatch(BaseResponse):
    source: str
    text: str
    similarity: float = Field(description="1 only for an exact match.")
    origin: str


class Translated(BaseResponse):
    """When `q` is a list, every field is a list with one item for each text."""

    translated_text: str | list[str]
    warnings: list[str] | list[list[str]]
    confidence: float | list[float] = Field(description="From 0 to 1. For HTML, that of the least sure passage.")
    match: MemoryMatch | list[MemoryMatch | None] | None = Field(
        None, description="Only if a text has one in the memory."
    )
    alternatives: list[str] | list[list[str]] | None = Field(None, description="Only if asked for.")
    detected_language: Detection | list[Detection] | None = Field(None, description="Only if `source` is auto.")


class TranslatedFile(BaseResponse):
    translated_file_url: str
    warnings: list[str]


class FileProgress(BaseResponse):
    done: float = Field(description="The share of the passages that have been translated, from 0 to 1.")


class Language(BaseResponse):
    code: str
    name: str
    targets: list[str]


class Failure(BaseResponse):
    error: str


async def read_request[RequestType: BaseRequest](
    request: Request, model: type[RequestType], api_key: str
) -> RequestType:
    fields = _form_fields(request.scope["query_string"]) | await _body_fields(request)
    given = fields.get("api_key")
    if api_key and not (isinstance(given, str) and hmac.compare_digest(given.encode(), api_key.encode())):
        raise HTTPException(403, "Invalid API key." if given else "This server needs an API key, as api_key.")
    try:
        # Clients send null or nothing for an option that they leave alone. An empty text is still a text.
        return model.model_validate(
            {name: value for name, value in fields.items() if value is not None and (value != "" or name == "q")}
        )
    except ValidationError as error:
        raise _invalid(_describe(error)) from None


def documented(model: type[BaseRequest], *media_types: str) -> dict[str, Any]:
    """Describe a request body for OpenAPI. FastAPI does this only for bodies that it parses itself."""
    content = {media_type: {"schema": model.model_json_schema()} for media_type in media_types}
    return {"requestBody": {"required": True, "content": content}}


async def _body_fields(request: Request) -> dict[str, Any]:
    media_type = request.headers.get("content-type", "").lower()
    if media_type.startswith(MULTIPART):
        form = await request.form(max_files=1, max_fields=FORM_FIELDS)
        return _single_values({name: form.getlist(name) for name in form})
    body = await request.body()
    if not (media_type.startswith(JSON) or body.startswith(b"{")):  # `curl -d` calls everything a form
        return _form_fields(body)
    try:
        fields = from_json(body, cache_strings=False)
    except ValueError as error:
        raise _invalid(f"the body is not JSON ({error})") from None
    if not isinstance(fields, dict):
        raise _invalid("the body must be a JSON object")
    return fields


def _form_fields(content: bytes) -> dict[str, Any]:
    """Parse a form as UTF-8. Starlette would read the unescaped Chinese of `curl -d` as Latin-1."""
    try:
        fields = parse_qs(content.decode(), keep_blank_values=True, errors="strict", max_num_fields=FORM_FIELDS)
    except ValueError:
        raise _invalid(f"a form must be UTF-8, with at most {FORM_FIELDS:,} fields") from None
    return _single_values(fields)


def _single_values(fields: dict[str, list[Any]]) -> dict[str, Any]:
    """Only a field that repeats is a list."""
    return {name: values if len(values) > 1 else values[0] for name, values in fields.items()}


def _describe(error: ValidationError) -> str:
    first = error.errors(include_input=False)[0]
    name = first["loc"][0]
    if first["type"] == "missing":
        return f"missing {name} parameter"
    expected = {"q": "a text or a list of texts", "file": "an uploaded file"}.get(str(name))
    return f"{name} should be {expected}" if expected else first["msg"].replace("Input", str(name), 1)


def _invalid(reason: str) -> HTTPException:
    return HTTPException(400, f"Invalid request: {reason}.")


class Side(NamedTuple):
    """The language codes of the source or the target."""

    listed: list[str]  # LibreTranslate has listed both zh and zh-Hans, and clients check theirs against the list
    accepted: set[str]

    @property
    def code(self) -> str:
        return self.listed[0]

    @property
    def name(self) -> str:
        return _NAMES[self.code]


class Languages:
    def __init__(self, data: DataConfig) -> None:
        english = Side(["en"], _ENGLISH)
        if data.from_chinese:
            self.source, self.target = Side(["zh", "zh-Hans", "zh-Hant"], _SIMPLIFIED | _TRADITIONAL), english
        elif data.script == "traditional":
            self.source, self.target = english, Side(["zh", "zh-Hant"], _TRADITIONAL)
        else:
            self.source, self.target = english, Side(["zh", "zh-Hans"], _SIMPLIFIED)

    def listing(self) -> list[Language]:
        sides: tuple[tuple[Side, list[str]], ...] = ((self.source, self.target.listed), (self.target, []))
        return [Language(code=code, name=_NAMES[code], targets=to) for side, to in sides for code in side.listed]

    def check(self, request: LanguagePairRequest) -> None:
        source, target = (code.lower().replace("_", "-") for code in (request.source, request.target))
        if source not in {"auto", *self.source.accepted} or target not in self.target.accepted:
            sources, targets = (" or ".join(side.listed) for side in (self.source, self.target))
            raise HTTPException(400, f"That language is not supported. This model translates {sources} to {targets}.")

    def detect(self, text: str) -> Detection:
        """Choose English or Chinese, by which script has more of the words."""
        start = text[:DETECTED_CHARACTERS]
        words = {"en": len(_ENGLISH_WORD.findall(start)), "zh": len(HANZI.findall(start)) / HANZI_PER_WORD}
        if not (total := sum(words.values())):
            return Detection(language=self.source.code, confidence=0)
        language = max(words, key=words.__getitem__)
        return Detection(language=language, confidence=round(100 * words[language] / total))
