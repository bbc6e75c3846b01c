"""The API, its description and the page's files as one ASGI application."""

from collections.abc import Set
from importlib.resources import files
from pathlib import PurePath

from fastapi import FastAPI, Response
from starlette.types import ASGIApp

from subface import __version__
from subface.api.gallery import Gallery
from subface.server.guard import Guard
from subface.server.problems import explain_errors
from subface.server.routes import (
    TICKETED,
    attendance_routes,
    file_routes,
    library_routes,
    people_routes,
    photo_routes,
    scan_routes,
)
from subface.server.scans import BackgroundScan
from subface.server.uploads import Uploads

_OPENAPI = "/openapi.json"
_HEALTH = "/api/health"
# Spelled out, because `mimetypes` asks the system, and Windows may call a script plain text.
_MEDIA_TYPES = {
    ".html": "text/html",
    ".css": "text/css",
    ".js": "text/javascript",
    ".svg": "image/svg+xml",
}


def create_app(
    gallery: Gallery,
    token: str,
    uploads: Uploads,
    scan: BackgroundScan,
    false_alarms: float,
    names: Set[str],
) -> ASGIApp:
    """Everything that the server answers, behind the guard, which allows these host `names`."""
    app = FastAPI(
        title="subface",
        version=__version__,
        description=(
            "Send the token as `Authorization: Bearer TOKEN`. Names and options go in the query, "
            "as percent-encoded UTF-8. A photo is the whole request body, of at most "
            f"{uploads.limit:,} bytes. A score is a similarity, not a probability."
        ),
        openapi_url=_OPENAPI,
        docs_url=None,  # FastAPI's two documentation pages load scripts from a CDN
        redoc_url=None,
        # A host program's OpenTelemetry exporter would be sent the names in each query.
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
        generate_unique_id_function=lambda route: route.name,
    )
    app.include_router(photo_routes(gallery, uploads, false_alarms))
    app.include_router(people_routes(gallery, uploads.limit, false_alarms))
    app.include_router(library_routes(gallery, uploads))
    app.include_router(attendance_routes(gallery))
    app.include_router(scan_routes(gallery, scan))
    app.include_router(file_routes(gallery))
    explain_errors(app, gallery.path)
    _add_file(app, _HEALTH, b'{"status":"ok"}', "application/json")
    public = {_OPENAPI, _HEALTH, TICKETED}
    for file in (files(__package__) / "page").iterdir():
        if media_type := _MEDIA_TYPES.get(PurePath(file.name).suffix):
            path = "/" if file.name == "index.html" else f"/{file.name}"
            _add_file(app, path, file.read_bytes(), media_type)
            public.add(path)
    return Guard(app, token, public, names)


def _add_file(app: FastAPI, path: str, content: bytes, media_type: str) -> None:
    app.add_route(path, lambda _: Response(content, media_type=media_type), include_in_schema=False)
