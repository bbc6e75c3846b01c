"""Taking names from other programs' metadata, at the end of a scan and in its transaction."""

import zlib
from collections import defaultdict
from collections.abc import Iterable

from subface.errors import InputError
from subface.files.names import clean_name
from subface.library.boxes import as_shares, paired
from subface.library.corrections import confirm
from subface.library.examining import ScannedFile
from subface.storage.faces import FaceRow
from subface.storage.store import Store


def import_names(store: Store, files: Iterable[tuple[ScannedFile, int]]) -> list[str]:
    """Confirm the faces that each file names in its photo. Returns a message for each bad name.

    A name is taken once, so that it does not overrule a later correction made here.
    """
    store.history.begin("taking names from the photos' metadata")
    named: defaultdict[str, list[FaceRow]] = defaultdict(list)
    errors = []
    for file, photo in files:
        faces, stored = store.faces.of_photo(photo), store.files.photo(photo)
        areas = [as_shares(face.box, stored.size) for face in faces]
        for position, partner in paired(areas, [one.area for one in file.names]).items():
            face, given = faces[position], file.names[partner].name
            try:
                name = clean_name(given)
            except InputError as error:
                errors.append(f"{file.path}: a name in its metadata cannot be used. {error}")
                continue
            was_erased = None in store.faces.at(stored.checksums, face.box)
            if not was_erased and _is_news(store, face.id, name, given):
                named[name].append(face)
    for name, faces in named.items():
        # Other programs do not tell names apart by their case.
        confirm(store, faces, store.people.spelling(name) or name)
    return errors


def _is_news(store: Store, face: int, name: str, given: str) -> bool:
    """Note that the name has been read, and say whether the face is to take it."""
    said = store.decisions.of([face])[face]
    mark = zlib.crc32(given.encode()) & 0xFFFF  # too short to give the name away
    if said.imported == mark:
        return False
    store.apply({face: said._replace(imported=mark)}, undoable=False)
    known = store.people.get(store.people.spelling(name) or name)
    decided_here = (said.person or said.ignored) and said.imported is None
    return not decided_here and (known is None or known.person not in said.rejected)
