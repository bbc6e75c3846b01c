"""The files to hand over for some photos: each shot once, at its best size, named by its date."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass
from functools import cache
from itertools import count
from pathlib import Path

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from subface.errors import PhotoError
from subface.files.names import file_name
from subface.files.photos import acquire_preview
from subface.library import locations
from subface.library.boxes import Area, as_shares
from subface.library.results import Original
from subface.storage.faces import FaceRow
from subface.storage.store import Store

# Resizing rounds the sides, and a detector's box moves by up to this share of the face's width.
_SAME_SHAPE, _SAME_PLACE = 0.01, 0.25
# Shrunk to this many pixels a side, a resized copy differs by up to so many levels. Another shot
# differs by more wherever something has moved, and an edit wherever it shows.
_THUMBNAIL, _SAME_LEVEL = 24, 16
# The same for each face, since a blink or a smile does not show in the whole photo's thumbnail.
_FACE_THUMBNAIL, _SAME_FACE_LEVEL = 12, 10


@dataclass(frozen=True)
class WantedPhoto:
    """What the index knows of a photo that is wanted. A video has no `faces` here."""

    photo: int
    paths: list[str]
    taken: str | None
    size: tuple[int, int]
    faces: list[FaceRow]

    @property
    def area(self) -> int:
        return self.size[0] * self.size[1]


def candidates(store: Store, photos: Iterable[int]) -> list[WantedPhoto]:
    """In a transaction, those of the photos that have a file."""
    return [
        WantedPhoto(
            photo,
            paths,
            store.dates.of(photo),
            store.files.photo(photo).size,
            [face for face in store.faces.of_photo(photo) if face.time is None],
        )
        for photo, paths in store.files.paths(photos).items()
    ]


def originals(wanted: Sequence[WantedPhoto]) -> list[Original]:
    """In order of date. This reads the photos that may be twins, so it takes no transaction."""
    sources = {one.photo: locations.first_present(one.paths) for one in wanted}
    larger = _larger_twins(wanted, sources)
    shots = defaultdict(list)
    for one in sorted(wanted, key=lambda one: -one.area):
        shots[larger.get(one.photo, one.photo)].append(one)
    # The larger file is the nearer to the camera, and a messenger dates its copy by the sending.
    dated = [(next(filter(None, (one.taken for one in shot)), ""), shot) for shot in shots.values()]
    dated.sort(key=lambda pair: (not pair[0], pair[0], sources[pair[1][0].photo]))
    found, used = [], set[str]()
    for taken, (best, *twins) in dated:
        source, error = sources[best.photo], None
        name = next(name for name in _names(Path(source), taken) if name.casefold() not in used)
        used.add(name.casefold())
        if not os.access(source, os.R_OK):
            error = (
                f"{source}: it cannot be read. Plug its drive in, or scan again if it has moved."
            )
        found.append(Original(best.photo, source, name, tuple(one.photo for one in twins), error))
    return found


def _names(source: Path, taken: str) -> Iterator[str]:
    """`2015-06-30_123000_IMG_7.jpg`; then with its folder's name, and with a number."""
    date = taken[:19].replace("T", "_").replace(":", "")
    start = f"{date}_" if date and not source.stem.startswith(date) else ""
    suffix = f".{file_name(source.suffix)[:20]}" if source.suffix else ""
    yield file_name(start + source.stem) + suffix
    longer = file_name(f"{start}{source.parent.name}-{source.stem}")
    yield longer + suffix
    yield from (f"{longer}-{number}{suffix}" for number in count(2))


def _larger_twins(wanted: Sequence[WantedPhoto], sources: Mapping[int, str]) -> dict[int, int]:
    """The largest photo of which each is a resized copy, for those that are one.

    The index narrows it down to photos of one shape with one person at one place, and the pixels
    decide. The frames of a burst have one size, so they are all kept.
    """
    thumbnail = cache(lambda photo: _thumbnails(sources[photo], [(0, 0, 1, 1)], _THUMBNAIL))
    boxes = {one.photo: [as_shares(face.box, one.size) for face in one.faces] for one in wanted}

    @cache
    def are_twins(small: int, large: int) -> bool:
        if not _are_alike(thumbnail(small), thumbnail(large), _SAME_LEVEL):
            return False
        faces = (
            _thumbnails(sources[photo], boxes[small], _FACE_THUMBNAIL) for photo in (small, large)
        )
        return _are_alike(next(faces), next(faces), _SAME_FACE_LEVEL)

    by_person, larger = defaultdict(list), dict[int, int]()
    for one in sorted(wanted, key=lambda one: -one.area):
        for face, (x, y, width, height) in zip(one.faces, boxes[one.photo], strict=True):
            shape = one.size[0] / one.size[1]
            place = x + width / 2, (y + height / 2) / shape, width
            by_person[face.person or -(face.face_group or 0)].append(
                (one.photo, one.area, shape, *place)
            )
    for rows in by_person.values():
        columns = np.array(rows).T
        (photos, areas, shapes), places = columns[:3], columns[3:]
        for row, (photo, area, shape, _, _, width) in enumerate(rows):
            near = np.flatnonzero(areas[:row] > area)
            near = near[abs(shapes[near] / shape - 1) < _SAME_SHAPE]
            near = near[abs(places[:, near] - places[:, [row]]).max(axis=0) < _SAME_PLACE * width]
            for other in map(int, photos[near]):
                if photo not in larger and are_twins(photo, other):
                    larger[photo] = other
    for photo in larger:
        while larger[photo] in larger:
            larger[photo] = larger[larger[photo]]
    return larger


def _thumbnails(path: str, areas: Sequence[Area], side: int) -> NDArray[np.int16] | None:
    """Parts of a photo, given as shares, each shrunk to a square."""
    try:
        image = acquire_preview(path, side=8 * side / min(max(area[2:]) for area in areas))[0]
    except PhotoError:
        return None
    corners = np.clip([(x, y, x + width, y + height) for x, y, width, height in areas], 0, 1)
    parts = (tuple(part) for part in corners * (image.size * 2))
    return np.array(
        [image.resize((side, side), Image.Resampling.BICUBIC, one) for one in parts], np.int16
    )


def _are_alike(
    first: NDArray[np.int16] | None, second: NDArray[np.int16] | None, level: int
) -> bool:
    return first is not None and second is not None and abs(first - second).max() <= level
