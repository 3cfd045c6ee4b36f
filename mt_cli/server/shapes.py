"""The requests and answers of LibreTranslate's API. `warnings` is our addition."""

from typing import Literal

from fastapi import UploadFile
from pydantic import BaseModel, ConfigDict, Field
from pydantic.alias_generators import to_camel

from mt_cli.server import limits

Format = Literal["text", "html"]


class Keyed(BaseModel):
    api_key: str = Field("", description="Needed if the server was started with MT_API_KEY.", examples=[""])


class Directed(Keyed):
    source: str = Field("auto", description="A code from /languages, or auto.")
    target: str = Field(description="A code from /languages.", examples=["zh"])


class DetectRequest(Keyed):
    q: str | list[str] = Field(description="A text, or a list of texts.", examples=["The dog runs fast."])

    @property
    def texts(self) -> list[str]:
        return [self.q] if isinstance(self.q, str) else self.q


class TranslateRequest(Directed, DetectRequest):
    format: Format = "text"
    alternatives: int = Field(0, ge=0, le=limits.ALTERNATIVES, description="How many other translations to give.")


class FileRequest(Directed):
    file: UploadFile = Field(description="A file with an ending that /frontend/settings lists.")


class Answer(BaseModel):
    model_config = ConfigDict(alias_generator=to_camel, validate_by_name=True)


class Detection(Answer):
    language: str
    confidence: float = Field(description="From 0 to 100.")


class Translated(Answer):
    """When `q` is a list, every field is a list with one item for each text."""

    translated_text: str | list[str]
    warnings: list[str] | list[list[str]]
    alternatives: list[str] | list[list[str]] | None = Field(None, description="Only if asked for.")
    detected_language: Detection | list[Detection] | None = Field(None, description="Only if `source` is auto.")


class TranslatedFile(Answer):
    translated_file_url: str
    warnings: list[str]


class Language(Answer):
    code: str
    name: str
    targets: list[str]


class Failure(Answer):
    error: str
