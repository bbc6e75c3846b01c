"""Unlabelled photos sorted by person, with contact sheets and folders of copies."""

from dataclasses import dataclass, replace
from pathlib import Path
from typing import Literal

import numpy as np
from PIL import Image, ImageOps

from subface.api.sheets import TILE, shown, write_sheets
from subface.drawing.contact_sheet import Tile
from subface.errors import InputError, PhotoError
from subface.faces.face import Face
from subface.faces.geometry import Box
from subface.faces.method import Templates
from subface.faces.search import FaceSearch
from subface.files.outputs import OutputFolder
from subface.files.photos import PhotoLike, acquire_colour, source_path
from subface.files.pixels import jpeg_bytes
from subface.library.boxes import paired
from subface.library.cutouts import cut_out
from subface.library.grouping.rules import DEFAULT_STRICTNESS, check_strictness, group_faces
from subface.parallel import Progress, ordered_map
from subface.people.identification import Folder, Photos, list_photos
from subface.recognizer import MethodLike, Recognizer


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


@dataclass(frozen=True, eq=False)
class _Found:
    """All that is kept of a face, about 4 kB. `place` is its row in the results."""

    photo: int
    place: int
    width: int
    template: Templates
    thumbnail: bytes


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
    pairs = recognizer.pairs
    listed = list_photos(photos, outputs=(output, copy_to))
    _check_folders(listed, output, copy_to)
    sheets, copies = (None if path is None else OutputFolder(path) for path in (output, copy_to))

    def examine(source: PhotoLike) -> list[tuple[GroupedFace, tuple[int, Templates, bytes] | None]]:
        path = source_path(source)
        try:
            faces = recognizer.find(search.read(source), search)
        except PhotoError as error:
            return [(GroupedFace(path, "error", error=str(error)), None)]
        if not faces:
            return [(GroupedFace(path, "no_face"), None)]
        templates = recognizer.embed(faces).astype(recognizer.method.dtype)
        return [
            (GroupedFace(path, "grouped", box=one.box), (one.box[2], template, _thumbnail(one)))
            for one, template in zip(faces, templates, strict=True)
        ]

    results: list[GroupedFace] = []
    found: list[_Found] = []
    examined = ordered_map(examine, listed, total=len(listed), jobs=jobs, progress=progress)
    for photo, entries in enumerate(examined):
        for result, kept in entries:
            if kept is not None:
                found.append(_Found(photo, len(results), *kept))
            results.append(result)
    rows = group_faces(
        pairs,
        np.array([f.template for f in found]),
        np.array([f.photo for f in found]),
        np.array([f.width for f in found]),
        strictness=strictness,
    )
    groups = [[found[row] for row in group] for group in rows]
    for number, group in enumerate(groups, 1):
        for one in group:
            results[one.place] = replace(results[one.place], group=number)
    written = () if sheets is None else _write_sheets(sheets, groups, results)
    if copies is not None:
        _copy(copies, results, recognizer, search)
    return Clustering(tuple(results), written)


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


def _thumbnail(face: Face) -> bytes:
    image = ImageOps.autocontrast(Image.fromarray(face.crop), cutoff=1, preserve_tone=True)
    image.thumbnail(TILE)
    return jpeg_bytes(image, quality=80)


def _write_sheets(
    folder: OutputFolder, groups: list[list[_Found]], results: list[GroupedFace]
) -> tuple[Path, ...]:
    def tile(one: _Found) -> Tile:
        return Tile(one.thumbnail, detail=Path(results[one.place].source or "").name)

    sections = (
        (group_name(number, len(groups)), len(group), [tile(one) for one in shown(group)])
        for number, group in enumerate(groups, 1)
    )
    return write_sheets(folder, sections, [Path(one.source) for one in results if one.source])


def _is_only_face(recognizer: Recognizer, path: Path, box: Box) -> bool:
    """Whether a search with no options finds this face and no other."""
    found = [face.box for face in recognizer.detect(path)]
    return len(found) == 1 and bool(paired(found, [box]))


def _copy(
    folder: OutputFolder, results: list[GroupedFace], recognizer: Recognizer, search: FaceSearch
) -> None:
    """Copy a photo in which `enroll` would find just its face, and cut the faces out of others."""
    groups = max((face.group or 0 for face in results), default=0)
    faces_in: dict[Path, dict[Box, str]] = {}
    for face in results:
        if face.source and face.group and face.box:
            faces_in.setdefault(Path(face.source), {})[face.box] = group_name(face.group, groups)
    for path, faces in faces_in.items():
        as_enrolled = search.cropped or search == FaceSearch()
        if len(faces) == 1 and (as_enrolled or _is_only_face(recognizer, path, *faces)):
            folder.copy(path, group=next(iter(faces.values())))
            continue
        photo = acquire_colour(path)
        for box, name in faces.items():
            picture = cut_out(recognizer, photo, box, [other for other in faces if other != box])
            folder.write(picture, path, suffix=".jpg", group=name)
