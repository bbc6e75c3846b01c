"""What several routes share: how a request says whom it means, and how pictures are sent."""

from pathlib import Path
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Header, HTTPException, Response
from fastapi.security import HTTPBearer
from pydantic import BaseModel, Field

from subface.api.gallery import Gallery
from subface.errors import InputError
from subface.faces.results import Person
from subface.files.photos import PhotoLike, acquire_preview
from subface.files.pixels import jpeg_bytes
from subface.library.searching import PhotoQuery
from subface.server.problems import Refusal

BINARY = {"schema": {"type": "string", "format": "binary"}}
FILE_AWAY = "The photo's file is not where it was. Plug in its drive, or scan again."


class Slice(BaseModel, extra="forbid"):
    offset: int = Field(0, ge=0, le=2**31, description="How many to leave out at the start.")
    limit: int | None = Field(None, ge=1, le=2**31, description="The most to list. Default: all.")


class PhotoSearch(Slice):
    person: list[int] = Field([], description="A person's id. Repeat it for several.")
    any: bool = Field(False, description="One of these people is enough.")
    since: str | None = Field(None, description="From 2015, 2015-06 or 2015-06-30 on.")
    until: str | None = Field(None, description="Up to the end of this year, month or day.")
    newest_first: bool = False

    def meant(self) -> PhotoQuery:
        return PhotoQuery(self.person, **self.model_dump(exclude={"person"}))


class Who(BaseModel, extra="forbid"):
    name: str | None = Field(None, description="The person's name.")
    person: int | None = Field(None, description="The person's id, in place of the name.")

    def meant(self, gallery: Gallery) -> str | Person:
        return _name_or_person(gallery, ("name", self.name), ("person", self.person))


class AsShown(Who):
    revision: int | None = Field(
        None, description="With `person`: refuse with 409 unless this is still their revision."
    )

    def meant(self, gallery: Gallery) -> str | Person:
        if self.revision is None:
            return super().meant(gallery)
        if self.person is None or self.name is not None:
            raise InputError("`revision` goes with `person`, and not with `name`.")
        return gallery.person(id=self.person, revision=self.revision)


class Into(BaseModel, extra="forbid"):
    into: str | None = Field(None, description="The name of the person who gets the faces.")
    into_person: int | None = Field(None, description="Their id, in place of the name.")

    def receiver(self, gallery: Gallery) -> str | Person:
        return _name_or_person(gallery, ("into", self.into), ("into_person", self.into_person))


class FaceIds(BaseModel, extra="forbid"):
    faces: list[int] = Field(min_length=1, description="The faces' ids.")


def _name_or_person(
    gallery: Gallery, by_name: tuple[str, str | None], by_id: tuple[str, int | None]
) -> str | Person:
    """Each pair is a parameter and its value, and just one of the two must be given."""
    (name_key, name), (id_key, id) = by_name, by_id
    if (name is None) == (id is None):
        raise InputError(f"Give either `{name_key}`, or an id as `{id_key}`.")
    return gallery.person(id=id) if name is None else name


def api_router(gallery: Gallery, tag: str) -> APIRouter:
    identity = gallery.identity

    async def check_gallery(
        subface_gallery: Annotated[
            str | None, Header(description="Refuse with 412 unless the gallery has this identity.")
        ] = None,
    ) -> None:
        # Ids mean other faces in another gallery, on which the server may have been restarted.
        if subface_gallery not in (None, identity):
            raise HTTPException(412, "This server has another gallery, so nothing was done.")

    return APIRouter(
        prefix="/api",
        tags=[tag],
        # The first only describes the token in OpenAPI. The guard checks it.
        dependencies=[Depends(HTTPBearer(auto_error=False)), Depends(check_gallery)],
        responses={"4XX": {"model": Refusal, "description": "Refused; `detail` says why."}},
    )


def answers_with(media_type: str) -> dict[str, Any]:
    """The keywords that describe a route whose answer is a picture."""
    return {"response_class": Response, "responses": {200: {"content": {media_type: BINARY}}}}


def present(path: Path) -> Path:
    if not path.is_file():
        raise HTTPException(404, FILE_AWAY)
    return path


def preview_of(photo: PhotoLike, side: int) -> Response:
    """An upright JPEG without metadata, with the photo's full size in its headers."""
    picture, (width, height) = acquire_preview(photo, side)
    picture.thumbnail((side, side), reducing_gap=1)
    size = {"Photo-Width": str(width), "Photo-Height": str(height)}
    return Response(jpeg_bytes(picture, quality=88), headers=size, media_type="image/jpeg")
