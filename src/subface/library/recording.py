"""Putting what a scan found in one file into the index. Each function needs a transaction."""

import zlib
from collections.abc import Sequence

import numpy as np

from subface.files.names import clean_name
from subface.library.boxes import Area, as_shares, paired
from subface.library.corrections import confirm
from subface.library.xmp.regions import Region
from subface.storage.index_store import IndexStore
from subface.storage.indexed_faces import FaceRow, NewFace
from subface.storage.photo_index import Status

# In two versions of one file, a face is the same if so few strangers would score as well.
_SAME_FACE_RATE = 1e-6


def add_faces(index: IndexStore, photo: int, found: Sequence[NewFace]) -> None:
    """Add the faces that the photo lacks. Those that were erased come back if they are found."""
    faces = index.faces.of_photo(photo)
    partners = paired([new.box for new in found], [face.box for face in faces])
    for position, new in enumerate(found):
        if position in partners:
            if faces[partners[position]].status != Status.ERASED:
                continue
            index.faces.delete(faces[partners[position]].id)
        index.faces.add(photo, new)


def carry_over(index: IndexStore, old_photo: int, new_photo: int) -> None:
    """Keep what was said about a file's faces when it is edited, cropped or turned."""
    old, new = index.faces.of_photo(old_photo), index.faces.of_photo(new_photo)
    living = [face for face in old if face.status != Status.ERASED]
    pairs = index.recognizer.pairs
    if living and new:
        scores = pairs.scores(
            *(index.faces.templates([f.id for f in one]) for one in (living, new))
        )
        least = pairs.threshold(_SAME_FACE_RATE).value
        for face, row in zip(living, scores, strict=True):
            best = int(np.argmax(row))
            if row[best] > least and row[best] == scores[:, best].max():
                index.faces.copy_decisions(face, new[best].id)
    # Of an erased face only the place is known.
    erased = [face for face in old if face.status == Status.ERASED]
    for position in paired(_areas(index, erased), _areas(index, new)).values():
        index.whole.erase_face(new[position].id)


def take_names(index: IndexStore, photo: int, regions: Sequence[Region]) -> None:
    """Confirm the faces that another program has named. Raises `InputError` for a bad name.

    A name is taken once, so that it does not undo a later correction made here.
    """
    faces = index.faces.of_photo(photo)
    for position, partner in paired(_areas(index, faces), [one.area for one in regions]).items():
        face, given = faces[position], regions[partner].name
        mark = zlib.crc32(given.encode()) & 0xFFFF  # too short to give the name away
        if face.status == Status.ERASED or face.region == mark:
            continue
        # Other programs do not tell names apart by their case.
        name = index.store.spelling(clean_name(given)) or clean_name(given)
        index.faces.change([face.id], region=mark)
        person = index.store.people.get(name)
        rejected = index.faces.rejections([face.id]).get(face.id, ())
        decided_here = face.status != Status.OPEN and face.region is None
        if not decided_here and (person is None or person.person not in rejected):
            confirm(index, [face], name)


def _areas(index: IndexStore, faces: Sequence[FaceRow]) -> list[Area]:
    return [as_shares(face.box, index.files.photo(face.photo)[1]) for face in faces]
