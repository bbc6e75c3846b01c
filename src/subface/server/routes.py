"""The REST API. Each route is a thin call of the library, and its docstring is its OpenAPI text.

Names go in the query: in a path, clients and routers would act on "/", "." and "..".
Photos reach the library as `bytes`, which it never takes for a path.
"""

import io
from dataclasses import dataclass
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from subface.errors import InputError
from subface.faces.geometry import Box
from subface.faces.results import (
    Enrollment,
    GalleryInfo,
    Identification,
    Person,
    StoredFace,
    Verification,
)
from subface.files.photos import acquire_preview
from subface.gallery import Gallery
from subface.server.problems import Problem
from subface.server.uploads import Uploads

_PREVIEW_SIDE = 1600
_BINARY = {"schema": {"type": "string", "format": "binary"}}
_PHOTO_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": _BINARY}}}


class Search(BaseModel, extra="forbid"):
    face: str | None = Field(
        None, description="Only this face: largest, central, or a number from 1, left to right."
    )
    cropped: bool = Field(False, description="The image is one face already.")
    min_face: int | None = Field(
        None, le=100_000, description="The narrowest face to look for, in pixels."
    )


class Decision(Search):
    false_alarms: float | None = Field(
        None,
        ge=1e-9,
        lt=1,
        description="The share of strangers that may get a name. Default: the server's.",
    )


class Named(BaseModel, extra="forbid"):
    name: str = Field(description="The person's name.")


class Enroll(Search, Named):
    pass


class Identify(Decision):
    top: int = Field(1, description="How many candidates to list for each face.")


class Verify(Decision, Named):
    pass


class Rename(Named):
    new_name: str = Field(description="A name that nobody has.")


@dataclass(frozen=True)
class Info(GalleryInfo):
    """What `subface info` shows, and the most bytes that a photo may have."""

    max_upload_bytes: int


def photo_routes(gallery: Gallery, uploads: Uploads, false_alarms: float) -> APIRouter:
    """The routes whose body is a photo."""
    router = _router("photos")
    upload = Depends(uploads.photo)

    def keywords(query: Decision) -> dict[str, Any]:
        return {"false_alarms": false_alarms} | query.model_dump(exclude_none=True)

    @router.post(
        "/enroll",
        status_code=201,
        responses={200: {"model": Enrollment, "description": "The person has this face already."}},
        openapi_extra=_PHOTO_BODY,
    )
    def enroll(
        query: Annotated[Enroll, Query()], photo: Annotated[bytes, upload], response: Response
    ) -> Enrollment:
        """Store the photo's face under a name. A photo with no face, or no clear one, gets 422."""
        (result,) = gallery.enroll(photos=photo, **query.model_dump())
        if result.status == "duplicate":
            response.status_code = 200
        elif result.status != "enrolled":
            raise InputError(f"the photo: {result.message}")
        return result

    @router.post("/identify", openapi_extra=_PHOTO_BODY)
    def identify(
        query: Annotated[Identify, Query()], photo: Annotated[bytes, upload]
    ) -> list[Identification]:
        """Name each face, left to right. A photo with none gives one object, of status no_face."""
        return gallery.identify(photo, **keywords(query)) or [Identification(None, "no_face")]

    @router.post("/verify", openapi_extra=_PHOTO_BODY)
    def verify(query: Annotated[Verify, Query()], photo: Annotated[bytes, upload]) -> Verification:
        """Say whether the photo shows one enrolled person. A photo with no face gets 422."""
        return gallery.verify(photo=photo, **keywords(query))

    @router.post("/detect", openapi_extra=_PHOTO_BODY)
    def detect(query: Annotated[Search, Query()], photo: Annotated[bytes, upload]) -> list[Box]:
        """Each face's box, left to right, also while the method has too few people to identify."""
        return [face.box for face in gallery.recognizer.detect(photo, **query.model_dump())]

    @router.post("/preview", openapi_extra=_PHOTO_BODY, **_picture("image/jpeg"))
    def preview(photo: Annotated[bytes, upload]) -> Response:
        """The photo as an upright JPEG of at most 1,600 pixels a side, to draw boxes on.

        The headers Photo-Width and Photo-Height give the full size, which boxes refer to.
        """
        picture, (width, height) = acquire_preview(photo)
        size = {"Photo-Width": str(width), "Photo-Height": str(height)}
        picture.thumbnail((_PREVIEW_SIDE, _PREVIEW_SIDE), reducing_gap=1)
        picture.info.clear()
        jpeg = io.BytesIO()
        picture.save(jpeg, "JPEG", quality=88)
        return Response(jpeg.getvalue(), headers=size, media_type="image/jpeg")

    return router


def people_routes(gallery: Gallery, max_upload_bytes: int, false_alarms: float) -> APIRouter:
    """The routes that list and change who is enrolled."""
    router = _router("people")

    @router.get("/info")
    def info() -> Info:
        """The gallery's size, method and threshold, and the upload limit."""
        found = gallery.info(false_alarms=false_alarms)
        return Info(**vars(found), max_upload_bytes=max_upload_bytes)

    @router.get("/people")
    def people() -> list[Person]:
        """Everyone enrolled, by name."""
        return gallery.people()

    @router.patch("/people", status_code=204)
    def rename(query: Annotated[Rename, Query()]) -> None:
        """Change a person's name. A name that someone else has gets 409."""
        gallery.rename(query.name, query.new_name)

    @router.delete("/people", status_code=204)
    def remove(query: Annotated[Named, Query()]) -> None:
        """Erase a person and all their faces for good."""
        gallery.remove(query.name)

    @router.get("/faces")
    def faces(query: Annotated[Named, Query()]) -> list[StoredFace]:
        """One person's faces, oldest first."""
        return gallery.faces(query.name)

    @router.get("/faces/{id}", **_picture("image/png"))
    def crop(id: int) -> Response:
        """The stored picture of a face, as a grey PNG."""
        return Response(gallery.crop(id), media_type="image/png")

    @router.delete("/faces/{id}", status_code=204)
    def remove_face(id: int) -> None:
        """Erase one face for good. A person goes with their last face."""
        gallery.remove_face(id)

    return router


def _router(tag: str) -> APIRouter:
    return APIRouter(
        prefix="/api",
        tags=[tag],
        # Only describes the token in OpenAPI. The guard checks it.
        dependencies=[Depends(HTTPBearer(auto_error=False))],
        responses={"4XX": {"model": Problem, "description": "Refused; `detail` says why."}},
    )


def _picture(media_type: str) -> dict[str, Any]:
    return {"response_class": Response, "responses": {200: {"content": {media_type: _BINARY}}}}
