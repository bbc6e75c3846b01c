"""A labelled set of faces, read once and shared by every method and split."""

import hashlib
import os
import time
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial
from pathlib import Path
from typing import Any, TypeAlias, TypeVar

import cv2
import numpy as np
from numpy.typing import ArrayLike, NDArray

from subface.errors import InputError, PhotoError
from subface.evaluation.arrays import SUFFIXES, Array, Size, as_stack, read_array_file
from subface.faces.face import Face
from subface.faces.method import Method, Rows, Templates
from subface.faces.search import FaceSearch
from subface.files.labels import labelled_photos
from subface.files.photos import Photo, acquire
from subface.parallel import Progress, ordered_map
from subface.pipeline.method import GaborK2DPCA
from subface.recognizer import Recognizer
from subface.recognizer.baselines import DEFAULT_SIZE, Baseline

DataLike: TypeAlias = str | os.PathLike[str] | tuple[ArrayLike, ArrayLike]
Result = TypeVar("Result")

# Cropped photos larger than this are no longer the small crops of the literature.
_MAX_NATIVE_PIXELS = 200 * 200


@dataclass(frozen=True)
class Sample:
    """One image: its pixels if it came cropped, or else its central face, if it has one."""

    digest: bytes | None = None
    pixels: Array | None = None
    face: Face | None = None
    error: str | None = None


@dataclass(frozen=True)
class Extracted:
    """One method's templates (n, d), which of them had a face (n,), and seconds per template."""

    templates: Templates
    found: NDArray[np.bool_]
    seconds: float


class DataSet:
    """Images in a fixed order, with `people[i]` the index into the sorted `names` of image i."""

    def __init__(
        self,
        data: DataLike,
        size: Size | None,
        cropped: bool,
        jobs: int | None,
        progress: Progress | None = None,
    ) -> None:
        self._jobs, self._progress = jobs, progress
        self.title, sources, labels = _list_images(data, size)
        self.captions = [
            source.name if isinstance(source, Path) else f"image {number}"
            for number, source in enumerate(sources, 1)
        ]
        distinct, people = np.unique(labels, return_inverse=True)
        self.names = [_name(label) for label in distinct.tolist()]
        self.people: Rows = people
        if len(self.names) < 2:
            raise InputError(f"{self.title} holds fewer than two people. Add more to compare.")
        self.cropped = cropped or not isinstance(sources[0], Path)
        self.samples = self._map(partial(_read, size=size, cropped=self.cropped), sources)
        self.size = size or self._own_size()

    def _own_size(self) -> Size:
        shapes = {sample.pixels.shape for sample in self.samples if sample.pixels is not None}
        height, width = shapes.pop() if len(shapes) == 1 else DEFAULT_SIZE[::-1]
        return (width, height) if width * height <= _MAX_NATIVE_PIXELS else DEFAULT_SIZE

    @cached_property
    def faces(self) -> list[Face | None]:
        """Each image's face, for the methods that align."""
        return self._map(_face_of, self.samples)

    def extract(self, method: Method) -> Extracted:
        """Every image's template; a row of zeros stands where there was no face."""
        inputs: Sequence[Any]
        make: Callable[[Any], Templates]
        if self.cropped and isinstance(method, Baseline) and not method.aligns:
            # Bypassing `Face` keeps the values of a data file exactly as they were saved.
            inputs, make = [s.pixels for s in self.samples], partial(_flat, size=method.shape[::-1])
        else:
            inputs, make = self.faces, lambda face: method.embed([face])[0]
        found = np.array([item is not None for item in inputs])
        if not found.any():
            raise InputError(
                f"No face was found in {self.title}. If each image is a face already, "
                "say so with --cropped."
            )
        start = time.perf_counter()
        made = np.stack(self._map(make, [item for item in inputs if item is not None]))
        templates = np.zeros((len(found), made.shape[1]), dtype=made.dtype)
        templates[found] = made
        return Extracted(templates, found, (time.perf_counter() - start) / len(made))

    def thumbnail(self, index: int) -> NDArray[np.uint8]:
        """The face of an image in which one was found, to look at."""
        sample = self.samples[index]
        if sample.pixels is not None:
            return _eight_bit(sample.pixels)
        assert sample.face is not None
        return GaborK2DPCA().align(sample.face).aligned

    def _map(self, work: Callable[[Any], Result], items: Sequence[Any]) -> list[Result]:
        # Resizing an array takes less time than handing it to a thread.
        if isinstance(items[0], np.ndarray):
            return [work(item) for item in items]
        return list(
            ordered_map(work, items, total=len(items), jobs=self._jobs, progress=self._progress)
        )


def _list_images(data: DataLike, size: Size | None) -> tuple[str, list[Path] | list[Array], Array]:
    """A title, each image's path or pixels, and the labels."""
    if isinstance(data, tuple) and len(data) == 2:
        if isinstance(data[0], list | tuple) and len(set(map(np.shape, data[0]))) > 1:
            raise InputError("The images differ in size. Resize them to one size.")
        images, labels = as_stack(np.asarray(data[0]), np.asarray(data[1]), size)
        return "the data", list(images), labels
    if not isinstance(data, str | os.PathLike):
        raise InputError("Give the data as a path, or as a tuple (images, labels).")
    path = Path(data)
    title = path.resolve().name
    if path.suffix.lower() in SUFFIXES and path.is_file():
        images, labels = read_array_file(path, size)
        return title, list(images), labels
    photos = labelled_photos(path)
    return title, [photo.path for photo in photos], np.array([photo.name for photo in photos])


def _name(label: object) -> str:
    if isinstance(label, bytes):
        return label.decode(errors="replace")
    return f"{label:.15g}" if isinstance(label, float) else str(label).strip()


def _read(source: Path | Array, size: Size | None, cropped: bool) -> Sample:
    if not isinstance(source, Path):
        return Sample(_digest(source), _resize(source, size))
    try:
        photo = acquire(source)
    except PhotoError as error:
        return Sample(error=str(error))
    if cropped:
        return Sample(_digest(photo.grey), _resize(photo.grey, size))
    return Sample(_digest(photo.grey), face=_central_face(photo, cropped=False))


def _digest(pixels: Array) -> bytes:
    return hashlib.sha256(pixels.tobytes()).digest()


def _central_face(photo: Photo, cropped: bool) -> Face | None:
    for face in Recognizer().find(photo, FaceSearch(cropped, face="central")):
        # Aligning now keeps that shared work out of the times of whichever method comes first.
        _ = face.landmarks
        return face
    return None


def _face_of(sample: Sample) -> Face | None:
    if sample.pixels is None:
        return sample.face
    return _central_face(acquire(_eight_bit(sample.pixels)), cropped=True)


def _eight_bit(pixels: Array) -> NDArray[np.uint8]:
    """Data files often hold rows of unit length or variance, which must be stretched."""
    if pixels.dtype == np.uint8:
        return pixels
    values = pixels.astype(np.float64) - min(0.0, float(pixels.min()))
    grey: NDArray[np.uint8] = np.rint(values * (255 / (values.max() or 1))).astype(np.uint8)
    return grey


def _resize(pixels: Array, size: Size | None) -> Array:
    if size is None or size == pixels.shape[::-1]:
        return pixels
    values = pixels if pixels.dtype == np.uint8 else pixels.astype(np.float64)
    return cv2.resize(np.ascontiguousarray(values), size, interpolation=cv2.INTER_AREA)


def _flat(pixels: Array, size: Size) -> Templates:
    return _resize(pixels, size).ravel()
