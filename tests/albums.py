"""Short ways to ask an index what it holds, for the album of tests/library/conftest.py."""

from pathlib import Path

import subface

ADA = ["a0", "a1", "a2", "a3", "a4", "a5", "a6", "both"]
BOB = ["b0", "b1", "b2", "both"]


def found(gallery, *names, **options):
    """The stems of the photos that `find` gives."""
    return [Path(photo.source).stem for photo in subface.find(gallery, *names, **options)]


def grouped(gallery):
    """The stems of each group's photos, by the group's id."""
    return {one.group: [Path(p).stem for p in one.photos] for one in subface.groups(gallery)}


def face_in(library, stem, **which):
    """The id of the face in this photo, of those that `Library.faces` gives."""
    (face,) = (one.id for one in library.faces(**which) if library.path(one.photo).stem == stem)
    return face
