"""The routes of the photo library's index. A photo is asked for by its id, never by its path."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import APIRouter, Depends, Query, Response
from pydantic import BaseModel, Field

from subface.api.gallery import Gallery
from subface.api.library import Library
from subface.files.names import printable
from subface.files.pixels import jpeg_bytes
from subface.library.results import (
    GroupPreview,
    IndexedFace,
    Naming,
    PersonPreview,
    PhotoMatch,
    PhotoPage,
    Suggestion,
    Summary,
)
from subface.server.routes.common import (
    FaceIds,
    Into,
    PhotoSearch,
    Slice,
    answers_with,
    api_router,
    present,
    preview_of,
)
from subface.server.uploads import Uploads
from subface.video.frames import is_video


class WhichGroups(Slice):
    singles: bool = Field(True, description="Also the groups of one face.")


class About(Slice):
    person: int | None = Field(None, description="Only this person, by id.")


class WhichFaces(About):
    group: int | None = Field(None, description="Only this group.")
    ignored: bool = Field(False, description="Only the faces that are ignored.")


class Together(Slice):
    person: list[int] = Field(description="A person's id. Repeat it for several.")
    any: bool = Field(False, description="One of these people is enough.")


class Seen(BaseModel, extra="forbid"):
    seen: int | None = Field(
        None, description="The group's `seen` in the list: faces that joined later are left out."
    )


class NameGroup(Into, Seen):
    pass


class DrawnBox(BaseModel, extra="forbid"):
    box: tuple[int, int, int, int] = Field(description="x, y, width, height in the upright photo.")


class GroupIds(BaseModel, extra="forbid"):
    groups: list[int] = Field(min_length=2, description="The groups' ids.")


@dataclass(frozen=True)
class Revisions:
    """Numbers that change whenever the enrolled people or the library's index do."""

    gallery: int
    library: int


@dataclass(frozen=True)
class PhotoWithFaces:
    """Where a photo's file is, and its faces. A camera's visit has no file."""

    source: str | None
    faces: list[IndexedFace]
    video: bool = False


def library_routes(gallery: Gallery, uploads: Uploads) -> APIRouter:
    library, router = Library(gallery), api_router(gallery, "library")

    @router.get("/revision")
    def revision() -> Revisions:
        """A quick way to learn whether any program has changed the gallery."""
        return Revisions(gallery.revision, library.revision())

    _add_browsing(router, library, uploads)
    _add_corrections(router, library, gallery, uploads)
    return router


def _add_browsing(router: APIRouter, library: Library, uploads: Uploads) -> None:
    @router.get("/library")
    def summary() -> Summary:
        """How many photos, faces and groups the index holds."""
        return library.summary()

    @router.get("/library/people")
    def people_in_photos() -> list[PersonPreview]:
        """The people who are in a photo, those in the most first."""
        return library.people()

    @router.get("/library/groups")
    def groups(query: Annotated[WhichGroups, Query()]) -> list[GroupPreview]:
        """The groups of faces that have no name yet, largest first."""
        return library.groups(**query.model_dump())

    @router.get("/library/suggestions")
    def suggestions(query: Annotated[About, Query()]) -> list[Suggestion]:
        """Faces that come close to a person without getting their name, closest first."""
        return library.suggestions(**query.model_dump())

    @router.get("/library/faces")
    def indexed_faces(query: Annotated[WhichFaces, Query()]) -> list[IndexedFace]:
        """The faces of one person or one group, or the ignored ones."""
        return library.faces(**query.model_dump())

    @router.get("/library/faces/{id}", **answers_with("image/jpeg"))
    def thumbnail(id: int) -> Response:
        """A small picture of a face, from the index itself."""
        return Response(library.thumbnail(id), media_type="image/jpeg")

    @router.get("/library/photos")
    def find(query: Annotated[Together, Query()]) -> list[PhotoMatch]:
        """The photos that show all of these people, or any."""
        return library.photos(query.person, **query.model_dump(exclude={"person"}))

    @router.get("/library/search")
    def search(query: Annotated[PhotoSearch, Query()]) -> PhotoPage:
        """The photos and videos of some people, or of anyone, by date, with their counts."""
        return library.search(query.meant())

    @router.get("/library/photos/{id}")
    def photo(id: int) -> PhotoWithFaces:
        """Where a photo's file is, and who is in it."""
        faces = library.faces(photo=id)
        if faces and faces[0].camera is not None:
            return PhotoWithFaces(None, faces)
        path = str(library.path(id))
        return PhotoWithFaces(printable(path), faces, is_video(path))

    @router.get(
        "/library/photos/{id}/picture",
        dependencies=[Depends(uploads.core)],
        **answers_with("image/jpeg"),
    )
    def picture(
        id: int,
        side: Annotated[int, Query(ge=16, le=4096)] = 1600,
        at: Annotated[float, Query(ge=0, le=1e9)] = 0,
    ) -> Response:
        """The photo, or a video's frame `at` so many seconds, as a JPEG of at most `side`."""
        if not is_video(str(path := present(library.path(id)))):
            return preview_of(path, side)
        frame = library.picture(id, at=at, side=side)
        return Response(jpeg_bytes(frame, quality=88), media_type="image/jpeg")


def _add_corrections(
    router: APIRouter, library: Library, gallery: Gallery, uploads: Uploads
) -> None:
    @router.post("/library/groups/{id}/name")
    def name_group(id: int, query: Annotated[NameGroup, Query()]) -> Naming:
        """Give a group to a person, who may be new, and enrol its best few faces."""
        return library.name(id, query.receiver(gallery), seen=query.seen)

    @router.post("/library/groups/{id}/ignore", status_code=204)
    def ignore_group(id: int, query: Annotated[Seen, Query()]) -> None:
        """Ignore every face of a group."""
        library.ignore_group(id, seen=query.seen)

    @router.post("/library/groups/merge")
    def merge_groups(body: GroupIds) -> int:
        """Make several groups one, and answer with its id."""
        return library.merge_groups(body.groups)

    @router.post("/library/photos/{id}/faces", dependencies=[Depends(uploads.core)])
    def add_face(id: int, query: Annotated[Into, Query()], body: DrawnBox) -> IndexedFace:
        """Name a face that was missed, by its box."""
        return library.add_face(id, body.box, query.receiver(gallery))

    @router.post("/library/faces/assign")
    def assign(query: Annotated[Into, Query()], body: FaceIds) -> Naming:
        """Say whose these faces are. The person may be new."""
        return library.assign(body.faces, query.receiver(gallery))

    @router.post("/library/faces/reject", status_code=204)
    def reject(body: FaceIds, person: int | None = None) -> None:
        """Say that faces are not this person, or not whom each is named or suggested as."""
        library.reject(body.faces, person)

    @router.post("/library/faces/ungroup", status_code=204)
    def ungroup(body: FaceIds) -> None:
        """Say that these faces do not belong in their group."""
        library.ungroup(body.faces)

    @router.post("/library/faces/ignore", status_code=204)
    def ignore(body: FaceIds) -> None:
        """Neither name nor group these faces."""
        library.ignore(body.faces)

    @router.post("/library/faces/restore", status_code=204)
    def restore(body: FaceIds) -> None:
        """Stop ignoring these faces."""
        library.restore(body.faces)
