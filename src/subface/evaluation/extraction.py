"""One pass over the images that gives every method's templates, and keeps nothing else."""

import hashlib
import time
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from pathlib import Path
from typing import TypeGuard

import cv2
import numpy as np
from numpy.typing import NDArray

from subface.errors import InputError, PhotoError
from subface.evaluation.arrays import Array, Size
from subface.evaluation.dataset import DataSet
from subface.evaluation.spoiling import Spoil
from subface.faces.face import Face
from subface.faces.geometry import Pixels
from subface.faces.method import Method, Rows, Templates
from subface.faces.search import FaceSearch
from subface.files.photos import Photo, acquire
from subface.files.pixels import eight_bit, to_grey
from subface.methods.classical.method import DEFAULT_SIZE, Baseline
from subface.parallel import Progress, ordered_map
from subface.recognizer import Recognizer

# Cropped photos larger than this are no longer the small crops of the literature.
_MAX_NATIVE_PIXELS = 200 * 200
# Enough faces to fill a network's batch. It is fixed, so that `jobs` cannot change any rounding.
_BATCH = 16
# ITU-R BT.601, as for photos, but without rounding the values of a data file.
_BRIGHTNESS = np.array([0.299, 0.587, 0.114])
_SAY_CROPPED = "If each image is a face already, say so with `cropped=True`."


@dataclass(frozen=True)
class Options:
    """The keywords of `evaluate` that all protocols share, with no `false_alarms` for no open set.

    `by_dimension` asks for the accuracy at each dimension, and `best_dimension` also for its peak.
    """

    size: Size | None = None
    cropped: bool = False
    false_alarms: float | None = None
    by_dimension: bool = False
    best_dimension: bool = False
    predictions: bool = False
    jobs: int | None = None
    progress: Progress | None = None


@dataclass(frozen=True)
class Extracted:
    """A method, its templates (n, d), which of them had a face (n,), and seconds per template."""

    method: Method
    templates: Templates
    found: NDArray[np.bool_]
    seconds: float


@dataclass(frozen=True)
class Extraction:
    """What the pass found: of each image read its pixels' digest, and of each other the reason."""

    extracted: list[Extracted]
    digests: dict[int, bytes] = field(default_factory=dict)
    errors: dict[int, str] = field(default_factory=dict)
    sizes: set[tuple[int, ...]] = field(default_factory=set)


class DecodedImage:
    """One image, decoded. A cropped one is resized to `options.size` before it is spoiled."""

    def __init__(self, data: DataSet, index: int, options: Options) -> None:
        source = data.sources[index]
        cropped = options.cropped or not isinstance(source, Path)
        self._search = FaceSearch(cropped, face="central")
        self._photo: Photo | None = None
        self._faces: dict[str, Face | None] = {}
        if isinstance(source, Path):
            self._photo = acquire(source) if cropped else self._search.read(source)
            source = self._photo.pixels
        self.digest = hashlib.sha256(np.ascontiguousarray(source).data).digest()
        self.pixels = _resized(source, options.size) if cropped else source
        if index in data.spoiled:
            self._spoil(*data.spoiled[index])

    def _spoil(self, spoil: Spoil, seed: int) -> None:
        if self._photo is None or self._search.cropped:
            self.pixels = spoil.applied(self.pixels, seed)
            return
        # One detector says where the face is, so that every method meets the same photo.
        face, self.pixels = self.face(Recognizer().method), self._photo.detailed(1).pixels.copy()
        x, y, width, height = face.box if face else (0, 0, *self._photo.size)
        box = np.s_[max(y, 0) : y + height, max(x, 0) : x + width]
        self.pixels[box] = spoil.applied(self.pixels[box], seed)
        self._photo, self._faces = acquire(self.pixels), {}

    def face(self, method: Method) -> Face | None:
        """The central face, as this method's own detector finds it."""
        key = method.finder.fingerprint
        if key not in self._faces:
            photo = self._photo
            if photo is None or self._search.cropped:
                # Data files often hold rows of unit length, which must be stretched.
                photo = acquire(eight_bit(self.pixels, stretch=True))
            faces = Recognizer(method.finder).find(photo, self._search)
            # Aligning now keeps that shared work out of the time of the first method.
            _ = [face.landmarks for face in faces]
            self._faces[key] = next(iter(faces), None)
        return self._faces[key]

    def thumbnail(self, method: Method) -> Pixels:
        """The face, to look at."""
        face = None if self._search.cropped else self.face(method)
        return face.crop if face else eight_bit(self.pixels, stretch=True)


def extract(data: DataSet, methods: Sequence[Method], images: Rows, options: Options) -> Extraction:
    """Templates of the chosen `images`. A row of zeros stands where there is none."""
    options = replace(options, cropped=options.cropped or not data.has_files)
    native = _native_size(data, images, options)
    extraction = _extract_at(native, data, methods, images, options)
    # Sizes are known only once all is read, and sets of small crops nearly always share one.
    if options.size is None and len(extraction.sizes) > 1 and native != DEFAULT_SIZE:
        return _extract_at(DEFAULT_SIZE, data, methods, images, options)
    return extraction


def _native_size(data: DataSet, images: Rows, options: Options) -> Size:
    """The size asked for, or else that of the first readable image if it is a small crop."""
    if options.size is not None or not options.cropped:
        return options.size or DEFAULT_SIZE
    for index in images:
        try:
            height, width = DecodedImage(data, index, options).pixels.shape[:2]
        except PhotoError:
            continue
        return (width, height) if width * height <= _MAX_NATIVE_PIXELS else DEFAULT_SIZE
    return DEFAULT_SIZE


def _extract_at(
    size: Size, data: DataSet, methods: Sequence[Method], images: Rows, options: Options
) -> Extraction:
    sized = [replace(m, size=m.size or size) if _resizes(m) else m for m in methods]
    # The values of a data file are kept as they were saved.
    types = {source.dtype for source in data.sources if not isinstance(source, Path)}
    raw = np.result_type(*types, np.float32) if types - {np.dtype(np.uint8)} else np.uint8
    count, distinct = len(data.sources), {}
    for key, method in {method.fingerprint: method for method in sized}.items():
        templates = np.zeros((count, method.width), raw if _resizes(method) else method.dtype)
        distinct[key] = Extracted(method, templates, np.zeros(count, bool), 0.0)
    into, seconds = Extraction(list(distinct.values())), np.zeros(len(distinct))
    batches = [images[start : start + _BATCH] for start in range(0, len(images), _BATCH)]
    work = partial(_read_batch, data=data, into=into, options=options)
    # Reshaping arrays takes less time than handing them to threads.
    plain = not data.has_files and all(map(_resizes, sized))
    done = ordered_map(work, batches, total=len(batches), jobs=1 if plain else options.jobs)
    for number, spent in enumerate(done, 1):
        seconds += spent
        if options.progress and not plain:
            options.progress(min(number * _BATCH, len(images)), len(images))
    if not into.digests:
        raise InputError(f"No image of {data.title} can be read. {into.errors[images[0]]}")
    for (key, own), total in zip(distinct.items(), seconds, strict=True):
        if not own.found.any():
            remedy = "Check the images." if options.cropped else _SAY_CROPPED
            raise InputError(f"{own.method.spec} found no face in {data.title}. {remedy}")
        distinct[key] = replace(own, seconds=total / own.found.sum())
    return replace(into, extracted=[replace(distinct[m.fingerprint], method=m) for m in sized])


def _read_batch(images: Rows, data: DataSet, into: Extraction, options: Options) -> list[float]:
    """Fill in these images, which no other thread has. Returns the seconds of each method."""
    faces: list[dict[int, Face]] = [{} for _ in into.extracted]
    seconds = [0.0] * len(faces)
    for index in images.tolist():
        try:
            image = DecodedImage(data, index, options)
        except PhotoError as error:
            into.errors[index] = str(error)
            continue
        into.digests[index] = image.digest
        into.sizes.add(image.pixels.shape[:2])
        for which, own in enumerate(into.extracted):
            if options.cropped and _resizes(own.method):
                start = time.perf_counter()
                own.templates[index] = _resized(_grey(image.pixels), own.method.size).ravel()
                own.found[index] = True
                seconds[which] += time.perf_counter() - start
            elif face := image.face(own.method):
                faces[which][index] = face
    for which, (own, found) in enumerate(zip(into.extracted, faces, strict=True)):
        if found:
            start = time.perf_counter()
            own.templates[list(found)] = Recognizer(own.method).embed(found.values())
            own.found[list(found)] = True
            seconds[which] += time.perf_counter() - start
    return seconds


def _resizes(method: Method) -> TypeGuard[Baseline]:
    """Whether the method takes a cropped face as it is, at the size of the set."""
    return isinstance(method, Baseline) and not method.aligns


def _grey(pixels: Array) -> Array:
    if pixels.ndim == 2 or pixels.dtype == np.uint8:
        return to_grey(pixels)
    return np.asarray(pixels @ _BRIGHTNESS)


def _resized(pixels: Array, size: Size | None) -> Array:
    if size is None or size == pixels.shape[1::-1]:
        return pixels
    values = pixels if pixels.dtype == np.uint8 else pixels.astype(np.float64)
    return cv2.resize(np.ascontiguousarray(values), size, interpolation=cv2.INTER_AREA)
