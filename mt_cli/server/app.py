"""The application: its routes, its page and its OpenAPI docs."""

from importlib.metadata import version
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.responses import HTMLResponse
from fastapi_offline import FastAPIOffline
from starlette.exceptions import HTTPException

from mt_cli.errors import UserError
from mt_cli.io.input_file import MEGABYTE
from mt_cli.pages import render_page
from mt_cli.server import api, limits
from mt_cli.server.api import Languages
from mt_cli.server.gate import Gate, error_response
from mt_cli.server.routes import FILE_EXTENSIONS, add_translation_routes
from mt_cli.server.scheduler import Scheduler
from mt_cli.translate.translator import Translator

TYPING_PAUSE_MILLISECONDS = 200


def create_app(translator: Translator, api_key: str = "") -> FastAPI:
    app = FastAPIOffline(
        title="mt serve",
        summary="Translation between English and Chinese, through LibreTranslate's API.",
        version=version("mt-cli"),
        redoc_url=None,
        swagger_ui_parameters={"validatorUrl": None},  # the validator is an outside service
        telemetry={"tracing": False, "metrics": False, "logs": False},  # these would record URLs and messages
        responses={"default": {"model": api.Failure, "description": "A refusal or a failure"}},
        exception_handlers={HTTPException: _refuse, UserError: _refuse},
    )
    app.add_middleware(Gate, local_only=not api_key)
    scheduler, languages = Scheduler(translator), Languages(translator.bundle.config.data)
    add_translation_routes(app, scheduler, languages, api_key)
    _add_info_routes(app, scheduler, languages, key_required=bool(api_key))
    return app


async def _refuse(request: Request, error: Exception) -> Response:
    return error_response(error if isinstance(error, HTTPException) else HTTPException(400, str(error)))


def _add_info_routes(app: FastAPI, scheduler: Scheduler, languages: Languages, key_required: bool) -> None:
    """Routes that describe the server. They need no API key, and reveal nothing about any request."""
    page = render_page(
        "server/page.html",
        languages=languages,
        key_required=key_required,
        extensions=FILE_EXTENSIONS,
        file_megabytes=limits.FILE_BODY_BYTES // MEGABYTE,
        typing_pause=TYPING_PAUSE_MILLISECONDS,
        note=scheduler.translator.bundle.config.note,
    )

    @app.get("/", include_in_schema=False)
    async def web_page() -> HTMLResponse:
        return HTMLResponse(page)

    @app.get("/languages")
    async def list_languages() -> list[api.Language]:
        """The language codes, each with those it can be translated into."""
        return languages.listing()

    @app.get("/frontend/settings")
    async def frontend_settings() -> dict[str, Any]:
        """What a client's own interface needs to know."""
        sides = {"source": languages.source, "target": languages.target}
        return {
            "apiKeys": key_required,
            "keyRequired": key_required,
            "charLimit": -1,  # ours is in bytes
            "frontendTimeout": TYPING_PAUSE_MILLISECONDS,
            "suggestions": False,
            "filesTranslation": True,
            "supportedFilesFormat": FILE_EXTENSIONS,
            "language": {role: {"code": side.code, "name": side.name} for role, side in sides.items()},
        }

    @app.get("/health")
    async def health() -> dict[str, str | int]:
        """Answers at once, even under load. `queued` counts waiting short requests and unfinished long ones."""
        return {"status": "ok", "engine": scheduler.translator.engine.name, "queued": scheduler.queued}
