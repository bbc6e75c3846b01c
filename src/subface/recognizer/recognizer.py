"""One method with its model: the only way in which the rest of subface reaches either."""

import sys
from collections.abc import Callable, Iterable, Iterator
from operator import length_hint
from typing import TypeAlias

import numpy as np
from numpy.typing import ArrayLike, NDArray

from subface.errors import InputError, NoFaceError, PhotoError
from subface.faces.decision import DEFAULT_FALSE_ALARMS, check_false_alarms
from subface.faces.face import Face
from subface.faces.given_boxes import checked_boxes, face_in_box
from subface.faces.method import Method, PairScorer, Scores, Templates
from subface.faces.search import FaceSearch, prominent
from subface.faces.turning import with_turned_faces
from subface.files.photos import Photo, PhotoLike, acquire, is_one_photo
from subface.methods.table import DEFAULT_METHOD, parse_method
from subface.parallel import block_threads, job_count, ordered_map

MethodLike: TypeAlias = "str | Recognizer | Method | None"


class Recognizer:
    """Finds faces, turns them into vectors, and scores pairs of vectors.

    A recogniser reads its model once, when it is made, and threads may share it.

    Parameters
    ----------
    method : str, default "gabor-k2dpca"
        A method's name with any settings, as in "sface" or "gabor-k2dpca:model=own.npz".

    Attributes
    ----------
    spec : str
        The method's name and settings.
    fingerprint : str
        Names the model. Vectors can be compared only if they were made under one fingerprint.
    width : int
        The numbers in a vector.

    Examples
    --------
    >>> recognizer = Recognizer()
    >>> faces = recognizer.detect("party.jpg")  # doctest: +SKIP
    >>> vectors = recognizer.embed(faces)  # doctest: +SKIP
    >>> same = recognizer.similarity(vectors, vectors) > recognizer.threshold()  # doctest: +SKIP
    """

    def __init__(self, method: MethodLike = None) -> None:
        if isinstance(method, Recognizer):
            method = method.method
        elif method is None or isinstance(method, str):
            method = parse_method(method or DEFAULT_METHOD)
            method.load()
        if not isinstance(method, Method):
            raise InputError(f"A method is a name such as {DEFAULT_METHOD!r}, not {method!r}.")
        self.method: Method = method

    def __repr__(self) -> str:
        return f"Recognizer({self.spec!r})"

    @property
    def spec(self) -> str:
        return self.method.spec

    @property
    def fingerprint(self) -> str:
        return self.method.fingerprint

    @property
    def width(self) -> int:
        return self.method.width

    def detect(
        self,
        photo: PhotoLike,
        *,
        cropped: bool = False,
        min_face: int | None = None,
        face: str | int | None = None,
        boxes: ArrayLike | None = None,
    ) -> list[Face]:
        """Find the faces in one photo.

        Parameters
        ----------
        photo : path, bytes, open file, Pillow image or array
            An array is grey, RGB or RGBA.
        cropped : bool, default False
            The photo is one face already.
        min_face : int, optional
            The narrowest face to look for, in pixels, from 20.
        face : {"largest", "central"} or int, optional
            Return only this face. Numbers count from 1, left to right.
        boxes : array-like, shape (n, 4), optional
            (x, y, width, height) of faces that you have found already. They are cut to the photo
            and aligned, and the photo is not searched.

        Returns
        -------
        list of Face
            From left to right; empty if the photo shows nobody. With `boxes`, one for each box in
            their order, with a low `confidence` where no face can be seen.

        Raises
        ------
        PhotoError
            If the photo cannot be read.
        """
        search = FaceSearch(cropped, min_face, face)
        if boxes is None:
            return self.find(search.read(photo), search)
        if search != FaceSearch():
            raise InputError("With `boxes` nothing is searched, so leave the other options out.")
        read = acquire(photo)
        with block_threads():
            return [face_in_box(self.method, read, box) for box in checked_boxes(boxes, read.size)]

    def detect_each(
        self,
        photos: Iterable[PhotoLike],
        *,
        cropped: bool = False,
        min_face: int | None = None,
        face: str | int | None = None,
        jobs: int | None = None,
        on_error: Callable[[PhotoError], object] | None = None,
    ) -> Iterator[list[Face]]:
        """Find the faces in many photos, on all cores.

        Parameters
        ----------
        photos : iterable of photos
            It is read a few photos ahead of the results, so it may be endless.
        cropped, min_face, face
            As for `detect`.
        jobs : int, optional
            The cores to use; by default all, up to 8.
        on_error : callable, optional
            Called with the error of each photo that cannot be read, which then yields an empty
            list. Without it, the error is raised in that photo's turn.

        Yields
        ------
        list of Face
            What `detect` gives for each photo, in the order of the photos.
        """
        if is_one_photo(photos):
            raise InputError("detect_each takes a list of photos. For one photo, use detect.")
        search = FaceSearch(cropped, min_face, face)

        def attempt(photo: PhotoLike) -> list[Face] | PhotoError:
            try:
                return self.find(search.read(photo), search)
            except PhotoError as error:
                return error

        def reported(found: list[Face] | PhotoError) -> list[Face]:
            if not isinstance(found, PhotoError):
                return found
            if on_error is None:
                raise found
            on_error(found)
            return []

        # A source of frames may write each into the same array.
        own = (photo.copy() if isinstance(photo, np.ndarray) else photo for photo in photos)
        total = length_hint(photos, sys.maxsize)
        return map(reported, ordered_map(attempt, own, total=total, jobs=job_count(jobs)))

    def embed(self, faces: Iterable[Face]) -> NDArray[np.float32]:
        """Turn faces into vectors, which are plain arrays that can be stored anywhere.

        Parameters
        ----------
        faces : iterable of Face
            From `detect`, and from any number of photos.

        Returns
        -------
        ndarray of float32, shape (n, width)
        """
        listed = list(faces) if isinstance(faces, Iterable) else [faces]
        if not all(isinstance(face, Face) for face in listed):
            raise InputError("embed takes a list of faces. Get them from detect(photo).")
        if not listed:
            return np.empty((0, self.width), np.float32)
        with block_threads():
            return self.method.embed(listed).astype(np.float32)

    def similarity(self, first: ArrayLike, second: ArrayLike) -> Scores:
        """Score every pair of vectors, exactly as `compare` scores two faces.

        Parameters
        ----------
        first : array-like, shape (n, width) or (width,)
        second : array-like, shape (m, width) or (width,)
            Vectors from `embed`.

        Returns
        -------
        ndarray, shape (n, m)
            Higher means more alike. A score is not a probability: hold it against `threshold`.

        Raises
        ------
        InputError
            If the vectors are another method's, or this one cannot score without a gallery.
        """
        return self.pairs.scores(self.checked(first), self.checked(second))

    def threshold(self, false_alarms: float = DEFAULT_FALSE_ALARMS) -> float:
        """The `similarity` above which two faces count as one person.

        Parameters
        ----------
        false_alarms : float, default 0.01
            The share of pairs of different people that may pass. To search n people with that
            risk in all, divide it by n, or use a `Gallery`.

        Returns
        -------
        float
        """
        check_false_alarms(false_alarms)
        return float(self.pairs.threshold(false_alarms).value)

    def too_poor(self, vectors: ArrayLike) -> NDArray[np.bool_]:
        """Say which faces are so blurred, dark or hidden that a failure to match says little.

        Parameters
        ----------
        vectors : array-like, shape (n, width) or (width,)
            From `embed`.

        Returns
        -------
        ndarray of bool, shape (n,)
            All false for a method that cannot tell.
        """
        checked, pairs = self.checked(vectors), self.method.pairs
        return np.zeros(len(checked), bool) if pairs is None else pairs.too_poor(checked)

    # The rest serves the gallery, clustering and video, which pass their options as one value.

    @property
    def pairs(self) -> PairScorer:
        """The scores that need no gallery, or an `InputError` that says there are none."""
        pairs = self.method.pairs
        if pairs is None:
            raise InputError(
                f"{self.spec} learns from a gallery's people, so it cannot score a pair of faces "
                "without one. Leave `method` out, or enrol the photos and identify."
            )
        return pairs

    def find(self, photo: Photo, search: FaceSearch) -> list[Face]:
        """`detect`, for a photo that has been read."""
        # One face's products are too small to share out, and on a busy machine BLAS's threads make
        # them several times slower by waiting for each other.
        with block_threads():
            faces = self.method.detect(photo, search)
            if not search.cropped and search.thoroughness == "everything":
                faces = with_turned_faces(self.method, photo, search, faces)
        return search.choose(faces, photo)

    def subjects(self, source: PhotoLike, search: FaceSearch) -> tuple[Photo, list[Face]]:
        """The photo and the faces that it is about, or `NoFaceError`."""
        photo = search.read(source)
        faces = prominent(self.find(photo, search))
        if not faces:
            raise NoFaceError(f"{photo.source or 'the photo'}: {search.nothing_found()}")
        return photo, faces

    def checked(self, vectors: ArrayLike) -> Templates:
        """A caller's vectors as (n, width), or an `InputError` if they cannot be this method's."""
        remedy = f"Make them with Recognizer({self.spec!r}).embed."
        try:
            array = np.asarray(vectors, np.float32)
        except (TypeError, ValueError):
            raise InputError(f"Vectors are rows of {self.width} numbers. {remedy}") from None
        if array.shape in ((0,), (self.width,)):
            array = array.reshape(-1, self.width)
        if array.shape[1:] != (self.width,):
            raise InputError(
                f"The vectors have the shape {array.shape}, but those of {self.spec} are rows of "
                f"{self.width} numbers. {remedy}"
            )
        if not np.isfinite(array).all():
            raise InputError(f"The vectors hold NaN or infinity. {remedy}")
        return array
