"""Every refusal is `{"detail": "The cause. The remedy."}` with a fitting status."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path

from fastapi import FastAPI, Request
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse

from subface import errors

# The first class that fits decides. A plain `GalleryError` is the file's fault, not the request's.
_STATUS = {
    errors.ReadOnlyError: 403,
    errors.NotEnrolledError: 404,
    errors.NotIndexedError: 404,
    errors.NameTakenError: 409,
    errors.PersonChangedError: 409,
    errors.UndoError: 409,
    errors.NotEnoughDataError: 409,
    errors.GalleryError: 503,
    errors.SubfaceError: 422,
}


@dataclass(frozen=True)
class Refusal:
    """Why a request was refused, and what to do about it."""

    detail: str


def problem(status: int, detail: str, headers: Mapping[str, str] | None = None) -> JSONResponse:
    """The response that carries a `Refusal`."""
    return JSONResponse({"detail": detail}, status, headers)


def _as_parameter(setting: str, value: str | None) -> str:
    return setting if value is None else f"{setting}={'true' if value == 'True' else value}"


def explain_errors(app: FastAPI, gallery: Path) -> None:
    """Answer the library's errors, and invalid parameters, with a `Refusal`."""

    @app.exception_handler(errors.SubfaceError)
    async def refused(_: Request, error: errors.SubfaceError) -> JSONResponse:
        if isinstance(error, errors.GalleryError):
            detail = str(error).replace(str(gallery), gallery.name, 1)
        else:
            detail = errors.respell(str(error), _as_parameter)
        return problem(next(_STATUS[kind] for kind in _STATUS if isinstance(error, kind)), detail)

    @app.exception_handler(RequestValidationError)
    async def invalid(_: Request, error: RequestValidationError) -> JSONResponse:
        faults = (f"{fault['loc'][-1]}: {fault['msg']}." for fault in error.errors())
        return problem(422, f"{' '.join(faults)} See /openapi.json for the parameters.")
