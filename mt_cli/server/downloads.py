"""Translated files, held in memory until their owner fetches them by an address that cannot be guessed."""

import re
import secrets
from pathlib import PurePath
from urllib.parse import quote

from cachetools import TTLCache
from fastapi import HTTPException, Response

from mt_cli.server import limits

ENTRY_BYTES = 4096  # counted for each file, so that empty ones cannot pile up
NAME_CHARACTERS = 200


class Downloads:
    def __init__(self) -> None:
        self._files: TTLCache[str, tuple[str, bytes]] = TTLCache(
            limits.DOWNLOAD_BYTES, limits.DOWNLOAD_SECONDS, getsizeof=lambda file: len(file[1]) + ENTRY_BYTES
        )

    def keep(self, name: str, content: bytes) -> str:
        token = secrets.token_urlsafe(24) + PurePath(name).suffix  # some clients name the file after its address
        self._files[token] = name, content
        return token

    def response(self, token: str) -> Response:
        if not (file := self._files.get(token)):
            raise HTTPException(
                404, f"No such file. A translation is kept for {limits.DOWNLOAD_SECONDS // 60} minutes."
            )
        name, content = file
        headers = {
            "Content-Disposition": f"attachment; filename*=UTF-8''{quote(name, safe='')}",
            "Cache-Control": "no-store",
        }
        return Response(content, headers=headers, media_type="application/octet-stream")


def plain_name(uploaded: str) -> PurePath:
    """An uploaded file's name, with no folders and no control characters."""
    return PurePath(re.split(r"[/\\]", "".join(filter(str.isprintable, uploaded[-NAME_CHARACTERS:])))[-1])
