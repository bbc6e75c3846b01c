"""Writing the index's names into sidecars."""

from collections import defaultdict
from collections.abc import Iterator
from dataclasses import dataclass

from subface.errors import DataFileError, PhotoError
from subface.files.decoding import Size
from subface.library import locations
from subface.library.boxes import as_shares
from subface.library.examining import file_key
from subface.library.results import Tagging
from subface.library.xmp.regions import Region
from subface.library.xmp.sidecars import write_names
from subface.parallel import Progress
from subface.storage.files import Folder
from subface.storage.store import Store


@dataclass(frozen=True)
class _Photo:
    """What a file must still hold for its boxes to be right, and who is in it."""

    key: bytes
    size: Size
    faces: list[Region]


def write_sidecars(store: Store, progress: Progress | None) -> Iterator[Tagging]:
    """A result for each file that has a named face, and for each whose names were taken out."""
    with store.reading():
        files, scanned = store.files.everything(), store.files.folders(Folder.SCANNED)
        folders = scanned + store.files.folders(Folder.DRIVE)
        named = defaultdict(list)
        for face in store.faces.named():
            named[face.photo].append((face.box, store.people.by_id[face.person or 0].name))
        photos = {}
        for photo, faces in named.items():
            key, size, _ = store.files.photo(photo)
            regions = [Region(name, as_shares(box, size)) for box, name in sorted(faces)]
            photos[photo] = _Photo(key, size, regions)
    # The photos of removed people have no path here, and their sidecars still have the names.
    by_path = locations.with_paths(files, scanned)
    offline = locations.offline(by_path, folders)
    for done, (path, file) in enumerate(sorted(by_path.items()), 1):
        content = photos.get(file.photo, _Photo(b"", (0, 0), []))
        names = tuple(face.name for face in content.faces)
        result = (
            Tagging(path, "offline", names) if path in offline else _tag(path, file.stamp, content)
        )
        if names or result.status == "written":
            yield result
        if progress is not None:
            progress(done, len(by_path))


def _tag(path: str, stamp: bytes, photo: _Photo) -> Tagging:
    names = tuple(face.name for face in photo.faces)
    try:
        if names and locations.stamp(path) != stamp and file_key(path) != photo.key:
            raise PhotoError(f"{path}: it has changed since it was scanned. Scan it again.")
        changed, disputes = write_names(path, photo.faces, photo.size)
    except (PhotoError, DataFileError) as error:
        return Tagging(path, "error", names, str(error))
    message = " ".join(
        f"{ours} was left out, because another program has named that face {theirs}."
        for ours, theirs in disputes
    )
    return Tagging(path, "written" if changed else "unchanged", names, message or None)
