"""Original files, for a browser's own downloader and video player.

Those cannot send the token's header. So a request with the token gets a link with a random ticket,
which opens that one download or video for a limited time, and nothing else.
"""

import secrets
import time
from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, HTTPException, Query, Response
from fastapi.responses import FileResponse, StreamingResponse
from pydantic import BaseModel, Field

from subface.api.gallery import Gallery
from subface.api.library import Library
from subface.errors import InputError
from subface.files.names import printable
from subface.server.archives import zipped
from subface.server.routes.common import FILE_AWAY, PhotoSearch, api_router, present
from subface.video.frames import is_video

TICKETED = "/file"
_DOWNLOAD_SECONDS = 300  # to begin in
_VIDEO_SECONDS = 3600  # a player asks again whenever it seeks


class Selection(BaseModel, extra="forbid"):
    photos: list[int] = Field(min_length=1, description="The photos' ids, in place of a search.")


@dataclass(frozen=True)
class Link:
    """An address that needs no token, and how many files it gives.

    It leaves out those that are `missing`, and the smaller `twins` of a shot.
    """

    link: str
    files: int = 1
    missing: int = 0
    twins: int = 0


def file_routes(gallery: Gallery) -> APIRouter:
    library, public, router = Library(gallery), APIRouter(), api_router(gallery, "library")
    tickets: dict[str, tuple[float, Callable[[], Response]]] = {}

    def link_to(answer: Callable[[], Response], seconds: float) -> str:
        for old, (expiry, _) in tickets.copy().items():
            if expiry < time.monotonic():
                tickets.pop(old, None)
        tickets[ticket := secrets.token_urlsafe(24)] = time.monotonic() + seconds, answer
        return f"{TICKETED}?ticket={ticket}"

    @public.get(TICKETED, include_in_schema=False)
    def redeem(ticket: str = "") -> Response:
        expiry, answer = tickets.get(ticket, (0, None))
        if answer is None or expiry < time.monotonic():
            raise HTTPException(404, "This link has expired. Ask for the file again.")
        return answer()

    @router.post("/library/download")
    def download(query: Annotated[PhotoSearch, Query()], body: Selection | None = None) -> Link:
        """A link to the originals of a search or a selection: one file, or a ZIP of several."""
        files = library.originals(body.photos if body else query.meant())
        missing = sum(file.error is not None for file in files)
        if missing == len(files):
            raise HTTPException(404, FILE_AWAY if files else "No photo fits this search.")

        def answer() -> Response:
            if len(files) == 1:
                path, name = present(library.path(files[0].photo)), printable(files[0].name)
                return FileResponse(path, filename=name, media_type="application/octet-stream")
            headers = {"Content-Disposition": 'attachment; filename="photos.zip"'}
            return StreamingResponse(zipped(files), headers=headers, media_type="application/zip")

        twins = sum(len(file.twins) for file in files)
        return Link(link_to(answer, _DOWNLOAD_SECONDS), len(files) - missing, missing, twins)

    @router.post("/library/photos/{id}/video")
    def video(id: int) -> Link:
        """A link from which a player can read any part of a video."""
        if not is_video(str(path := present(library.path(id)))):
            raise InputError("That is a photo, not a video.")
        kind = "video/webm" if path.suffix.lower() in (".webm", ".mkv") else "video/mp4"
        return Link(
            link_to(
                lambda: FileResponse(present(library.path(id)), media_type=kind), _VIDEO_SECONDS
            )
        )

    public.include_router(router)
    return public
