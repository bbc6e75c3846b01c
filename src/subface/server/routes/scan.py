"""The routes of the background scan. Its folders are the command line's, never a request's."""

from dataclasses import replace
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import BaseModel, Field

from subface.api.gallery import Gallery
from subface.files.names import printable
from subface.library.results import SkippedFile
from subface.server.routes.common import Slice, api_router
from subface.server.scans import BackgroundScan, ScanState


class Start(BaseModel, extra="forbid"):
    sface: bool | None = Field(
        None, description="The answer to `offers_sface`. True downloads its networks, once."
    )


def scan_routes(gallery: Gallery, scan: BackgroundScan) -> APIRouter:
    router = api_router(gallery, "library")

    @router.get("/library/scan")
    def scan_state() -> ScanState:
        """How far the server's scan is, or what came of its last one."""
        return scan.state()

    @router.post("/library/scan", status_code=202)
    def start_scan(query: Annotated[Start, Query()]) -> ScanState:
        """Scan the server's folders, or else those scanned before, unless a scan is running."""
        scan.start(sface=query.sface)
        return scan.state()

    @router.get("/library/skipped")
    def skipped(query: Annotated[Slice, Query()]) -> list[SkippedFile]:
        """The files that the server's last scan passed over, and why."""
        files = scan.library.skipped()[query.offset :][: query.limit]
        return [replace(file, source=printable(file.source)) for file in files]

    return router
