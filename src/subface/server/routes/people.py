"""The routes that list and change who is enrolled."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Query, Response
from pydantic import Field

from subface.api.gallery import Gallery
from subface.faces.results import Change, Erasure, GalleryInfo, Person, StoredFace, Suspect
from subface.server.routes.common import AsShown, FaceIds, Into, Who, answers_with, api_router


class Rename(AsShown):
    new_name: str = Field(description="A name that nobody has.")


class Transfer(Into, AsShown):
    pass


class ToErase(Who):
    face: list[int] = Field([], description="An enrolled face's id, in place of a person.")


@dataclass(frozen=True)
class Info(GalleryInfo):
    """What `subface info` shows, and the most bytes that a photo may have."""

    max_upload_bytes: int


def people_routes(gallery: Gallery, max_upload_bytes: int, false_alarms: float) -> APIRouter:
    router = api_router(gallery, "people")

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
        gallery.rename(query.meant(gallery), query.new_name)

    @router.delete("/people", status_code=204)
    def remove(query: Annotated[AsShown, Query()]) -> None:
        """Erase a person and all their faces for good."""
        gallery.remove(query.meant(gallery))

    @router.post("/people/unname")
    def unname(query: Annotated[AsShown, Query()]) -> int:
        """Take a name away, which can be undone. Answers with how many faces return to a group."""
        return gallery.unname(query.meant(gallery))

    @router.post("/people/merge")
    def merge(query: Annotated[Transfer, Query()]) -> Person:
        """Make two people one, and answer with the one who remains."""
        return gallery.merge(query.meant(gallery), query.receiver(gallery))

    @router.get("/faces")
    def faces(query: Annotated[Who, Query()]) -> list[StoredFace]:
        """One person's faces, oldest first."""
        return gallery.faces(query.meant(gallery))

    @router.get("/faces/{id}", **answers_with("image/png"))
    def crop(id: int) -> Response:
        """The stored picture of a face, as a PNG."""
        return Response(gallery.crop(id), media_type="image/png")

    @router.patch("/faces/{id}")
    def move_face(id: int, query: Annotated[Into, Query()]) -> int:
        """Give one face to another person, who may be new. Answers with the face's id."""
        return gallery.move(id, query.receiver(gallery))[0]

    @router.delete("/faces/{id}", status_code=204)
    def remove_face(id: int) -> None:
        """Erase one face for good. A person goes with their last face."""
        gallery.remove_face(id)

    @router.post("/faces/move")
    def move_faces(query: Annotated[Transfer, Query()], body: FaceIds) -> list[int]:
        """Give some of a person's faces to another, all or none. Answers with their ids."""
        return gallery.move(body.faces, query.receiver(gallery), owner=query.meant(gallery))

    @router.post("/faces/remove", status_code=204)
    def remove_faces(query: Annotated[AsShown, Query()], body: FaceIds) -> None:
        """Erase some of a person's faces for good, all or none."""
        gallery.remove_face(body.faces, owner=query.meant(gallery))

    @router.get("/suspects")
    def suspects() -> list[Suspect]:
        """The enrolled faces that seem to be under the wrong name."""
        return gallery.suspects()

    @router.get("/erasure")
    def preview_erasure(query: Annotated[ToErase, Query()]) -> Erasure:
        """What erasing a person, or some enrolled faces, would take. Nothing is changed."""
        if query.face:
            return gallery.preview_remove(id=query.face)
        return gallery.preview_remove(query.meant(gallery))

    @router.get("/undo")
    def last_change() -> Change | None:
        """The change that would be undone, whichever program made it."""
        return gallery.last_change()

    @router.post("/undo")
    def undo(change: int | None = None) -> Change:
        """Take back the last change. With `change`, refuse with 409 unless that is its id."""
        return gallery.undo(change)

    return router
