"""A request's fields, which LibreTranslate takes as JSON, as a form or in the address. No error quotes a value."""

import hmac
from typing import Any, TypeVar
from urllib.parse import parse_qs

from fastapi import HTTPException, Request
from pydantic import ValidationError
from pydantic_core import from_json

from mt_cli.server.shapes import Keyed

JSON, FORM, MULTIPART = "application/json", "application/x-www-form-urlencoded", "multipart/form-data"
FORM_FIELDS = 1000

Shape = TypeVar("Shape", bound=Keyed)


async def read_request(request: Request, shape: type[Shape], api_key: str) -> Shape:
    fields = _form_fields(request.scope["query_string"]) | await _body_fields(request)
    given = fields.get("api_key")
    if api_key and not (isinstance(given, str) and hmac.compare_digest(given.encode(), api_key.encode())):
        raise HTTPException(403, "Invalid API key." if given else "This server needs an API key, as api_key.")
    try:
        # Clients send null or nothing for an option that they leave alone. An empty text is still a text.
        return shape.model_validate(
            {name: value for name, value in fields.items() if value is not None and (value != "" or name == "q")}
        )
    except ValidationError as error:
        raise _invalid(_describe(error)) from None


def documented(shape: type[Keyed], *media_types: str) -> dict[str, Any]:
    """For OpenAPI, since FastAPI describes only bodies that it parses itself, and those are of one type."""
    content = {media_type: {"schema": shape.model_json_schema()} for media_type in media_types}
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
    """Starlette would read the unescaped Chinese of `curl -d` as Latin-1."""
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
