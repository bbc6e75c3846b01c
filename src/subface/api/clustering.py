"""`cluster`: photos sorted by person in an index that is kept in memory, and then dropped."""

from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Literal

from subface.api.gallery import Gallery
from subface.errors import InputError, PhotoError
from subface.faces.geometry import Box
from subface.faces.search import FaceSearch
from subface.files.outputs import OutputFolder
from subface.files.photos import PhotoLike, source_path
from subface.library.cutouts import copy_to_enroll
from subface.library.examining import read_faces
from subface.library.grouping.rules import DEFAULT_STRICTNESS, check_strictness
from subface.library.sheets import write_sheets
from subface.library.updating import update_groups
from subface.parallel import Progress, ordered_map
from subface.people.identification import Folder, Photos, list_photos
from subface.recognizer import MethodLike, Recognizer
from subface.storage.database import IN_MEMORY
from subface.storage.faces import NewFace
from subface.storage.files import IndexedPhoto
from subface.storage.store import Store


@dataclass(frozen=True)
class GroupedFace:
    """One face, or one photo that has none or cannot be read.

    Attributes
    ----------
    source : str or None
        The photo's path, if it had one.
    status : {"grouped", "no_face", "error"}
    group : int or None
        Groups count from 1, the largest first. A face like no other has a group to itself.
    box : tuple of int, or None
        (x, y, width, height) in the upright photo.
    error : str or None
        Why the photo could not be read.
    """

    source: str | None
    status: Literal["grouped", "no_face", "error"]
    group: int | None = None
    box: Box | None = None
    error: str | None = None


@dataclass(frozen=True)
class Clustering:
    """What `cluster` found.

    Attributes
    ----------
    faces : tuple of GroupedFace
        In the order of their photos.
    sheets : tuple of Path
        The contact sheets that were written.
    """

    faces: tuple[GroupedFace, ...]
    sheets: tuple[Path, ...]


def cluster(
    photos: Photos,
    *,
    method: MethodLike = None,
    strictness: float = DEFAULT_STRICTNESS,
    output: Folder | None = None,
    copy_to: Folder | None = None,
    cropped: bool = False,
    min_face: int | None = None,
    face: str | int | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> Clustering:
    """Group the faces in photos or folders by person. The originals are only read.

    Parameters
    ----------
    photos : a photo, a folder, or a list of them
    method : str or Recognizer, default "gabor-k2dpca"
    strictness : float, default 2
        From 0 to 5. Raise it if groups mix people, and lower it if people are split.
    output : path, optional
        A folder for contact sheets.
    copy_to : path, optional
        A new or empty folder that gets a sub-folder for each group, ready to rename and enrol.
    cropped, min_face, face : optional
        As in `Recognizer.detect`.
    jobs : int, optional
        The cores to use.
    progress : callable, optional
        Called with (done, total) photos.

    Returns
    -------
    Clustering
    """
    check_strictness(strictness)
    search, recognizer = FaceSearch(cropped, min_face, face), Recognizer(method)
    _ = recognizer.pairs  # refuses a method that cannot group faces
    listed = list_photos(photos, outputs=(output, copy_to))
    _check_folders(listed, output, copy_to)
    sheets, copies = (None if path is None else OutputFolder(path) for path in (output, copy_to))
    with Gallery.create(IN_MEMORY, recognizer) as gallery:
        store = gallery.store
        added = _index(store, listed, search, jobs, progress)
        update_groups(store, settle=True, strictness=strictness)
        with store.reading():
            faces = [_results(store, *photo) for photo in zip(listed, added, strict=True)]
            name = partial(group_name, groups=store.state().last_group)
        written = () if sheets is None else write_sheets(store, sheets, name)
    if copies is not None:
        # A photo that was listed twice is copied once.
        for found in {found[0].source: found for found in faces}.values():
            if folders := {one.box: name(one.group) for one in found if one.box and one.group}:
                copy_to_enroll(recognizer, search, Path(found[0].source or ""), folders, copies)
    return Clustering(tuple(one for found in faces for one in found), written)


def group_name(number: int, groups: int) -> str:
    """A group's name on the sheet and as a folder, padded so that the folders sort."""
    return f"group-{number:0{len(str(groups))}}"


def _check_folders(listed: list[PhotoLike], output: Folder | None, copy_to: Folder | None) -> None:
    if output is not None:
        # Sheets from an earlier run are skipped, unless they lie among the photos themselves.
        parents = {Path(path).parent for path in map(source_path, listed) if path}
        if Path(output).resolve() in {parent.resolve() for parent in parents}:
            raise InputError(f"{output} holds photos to be grouped. Name another output folder.")
    if copy_to is None:
        return
    if not all(map(source_path, listed)):
        raise InputError("copy_to copies files, so every photo must be given as a path.")
    if Path(copy_to).is_dir() and any(not p.name.startswith(".") for p in Path(copy_to).iterdir()):
        raise InputError(
            f"{copy_to} is not empty, and groups from two runs would mix. Name a new folder."
        )
    if output is not None and Path(output).resolve().is_relative_to(Path(copy_to).resolve()):
        raise InputError(f"Sheets in {copy_to} would be enrolled too. Name another output folder.")


def _index(
    store: Store,
    listed: list[PhotoLike],
    search: FaceSearch,
    jobs: int | None,
    progress: Progress | None,
) -> list[int | PhotoError]:
    """Put the photos into the index, and return the id or the error of each."""

    read = partial(_read, store.recognizer, search)
    added: list[int | PhotoError] = []
    are_files = all(map(source_path, listed))
    results = ordered_map(
        read, listed, total=len(listed), jobs=jobs, progress=progress, portable=are_files
    )
    with store.writing():
        store.set(scanned=True, index_fingerprint=store.recognizer.fingerprint)
        for result, path in zip(results, map(source_path, listed), strict=True):
            if isinstance(result, PhotoError):
                added.append(result)
                continue
            indexed, faces = result
            added.append(photo := store.files.add_photo(indexed))
            for face in faces:
                store.faces.index(photo, indexed.key, face)
            if path is not None:
                store.files.put(path, photo, b"", b"")
    return added


def _results(store: Store, source: PhotoLike, photo: int | PhotoError) -> list[GroupedFace]:
    """A new index numbers its groups from 1, the largest first."""
    path = source_path(source)
    if isinstance(photo, PhotoError):
        return [GroupedFace(path, "error", error=str(photo))]
    rows = store.faces.of_photo(photo)
    faces = [GroupedFace(path, "grouped", row.face_group, row.box) for row in rows]
    return faces or [GroupedFace(path, "no_face")]


def _read(
    recognizer: Recognizer, search: FaceSearch, source: PhotoLike
) -> tuple[IndexedPhoto, list[NewFace]] | PhotoError:
    try:
        return read_faces(search.read(source), recognizer, search)
    except PhotoError as error:
        return PhotoError(str(error))  # its traceback would keep the file's bytes
