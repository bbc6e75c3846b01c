"""The routes whose body is a photo."""

from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from subface.api.gallery import Gallery
from subface.errors import InputError
from subface.faces.geometry import Box
from subface.faces.results import Enrollment, Identification, Verification
from subface.server.routes.common import BINARY, Who, answers_with, api_router, preview_of
from subface.server.uploads import Uploads

_PREVIEW_SIDE = 1600
_WHO = set(Who.model_fields)
_PHOTO_BODY = {"requestBody": {"required": True, "content": {"application/octet-stream": BINARY}}}


class Search(BaseModel, extra="forbid"):
    face: str | None = Field(
        None, description="Only this face: largest, central, or a number from 1, left to right."
    )
    cropped: bool = Field(False, description="The image is one face already.")
    min_face: int | None = Field(
        None, le=100_000, description="The narrowest face to look for, in pixels."
    )


class MatchOptions(Search):
    false_alarms: float | None = Field(
        None,
        ge=1e-9,
        lt=1,
        description="The share of strangers that may get a name. Default: the server's.",
    )


class Enroll(Search, Who):
    pass


class Identify(MatchOptions):
    top: int = Field(1, description="How many candidates to list for each face.")


class Verify(MatchOptions, Who):
    pass


def photo_routes(gallery: Gallery, uploads: Uploads, false_alarms: float) -> APIRouter:
    router = api_router(gallery, "photos")
    upload = Depends(uploads.photo)

    def keywords(query: MatchOptions) -> dict[str, Any]:
        return {"false_alarms": false_alarms} | query.model_dump(exclude=_WHO, exclude_none=True)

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
        (result,) = gallery.enroll(query.meant(gallery), photo, **query.model_dump(exclude=_WHO))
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
        return gallery.verify(query.meant(gallery), photo, **keywords(query))

    @router.post("/detect", openapi_extra=_PHOTO_BODY)
    def detect(query: Annotated[Search, Query()], photo: Annotated[bytes, upload]) -> list[Box]:
        """Each face's box, left to right, also while the method has too few people to identify."""
        return [face.box for face in gallery.recognizer.detect(photo, **query.model_dump())]

    @router.post("/preview", openapi_extra=_PHOTO_BODY, **answers_with("image/jpeg"))
    def preview(photo: Annotated[bytes, upload]) -> Response:
        """The photo as an upright JPEG of at most 1,600 pixels a side, to draw boxes on.

        The headers Photo-Width and Photo-Height give the full size, which boxes refer to.
        """
        return preview_of(photo, _PREVIEW_SIDE)

    return router
