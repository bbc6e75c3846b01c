"""Every refusal is `{"detail": "The cause. The remedy."}` with a fitting status."""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from subface.errors import GalleryError, NotEnoughDataError, SubfaceError

# How a `GalleryError` goes on after the path. Any other is the fault of the file, not the request.
_GALLERY_STATUS = {" has ": 404, " already has ": 409, ": the gallery is read-only": 403}
_OPTIONS = {"--face ": "face=", "--min-face": "min_face", "--cropped": "cropped=true"}


@dataclass(frozen=True)
class Problem:
    """Why a request was refused, and what to do about it."""

    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    """The response that carries a `Problem`."""
    return JSONResponse({"detail": detail}, status, headers)


def explain_errors(app: FastAPI, gallery: Path) -> None:
    """Answer the library's errors, and invalid parameters, with a `Problem`."""

    @app.exception_handler(GalleryError)
    async def gallery_error(_: Request, error: GalleryError) -> JSONResponse:
        rest = str(error).removeprefix(str(gallery))
        status = next((code for key, code in _GALLERY_STATUS.items() if rest.startswith(key)), 503)
        return problem(status, gallery.name + rest)

    @app.exception_handler(SubfaceError)
    async def unusable(_: Request, error: SubfaceError) -> JSONResponse:
        detail = re.sub("|".join(_OPTIONS), lambda option: _OPTIONS[option[0]], str(error))
        return problem(409 if isinstance(error, NotEnoughDataError) else 422, detail)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors())
        return problem(422, f"{' '.join(faults)} See /openapi.json for the parameters.")
