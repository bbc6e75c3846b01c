"""The part of `Gallery` that takes faces in."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import replace
from pathlib import Path

import numpy as np
from numpy.typing import ArrayLike

from subface.api.catalog import Catalog
from subface.errors import InputError, PhotoError
from subface.faces.face import Face
from subface.faces.method import Templates
from subface.faces.results import Enrollment, Person
from subface.faces.search import FaceSearch
from subface.files.labels import Labelling, labelled_photos
from subface.files.names import clean_name
from subface.files.photos import PhotoLike, source_path
from subface.parallel import Progress
from subface.people.enrollment.batch import Batch, Order
from subface.people.enrollment.doubts import Label
from subface.people.enrollment.examined import Examined
from subface.people.identification import Photos, is_single, list_photos
from subface.people.lookup import PersonLike, name_for
from subface.recognizer import MethodLike, Recognizer
from subface.storage.records import FaceRecord
from subface.video.frames import is_video


class Intake(Catalog):
    """See `Gallery`."""

    def enroll(
        self,
        name: PersonLike | os.PathLike[str],
        photos: Photos | None = None,
        *,
        face: str | int | None = None,
        method: MethodLike = None,
        cropped: bool = False,
        min_face: int | None = None,
        numbers: str | None = None,
        name_column: str | int | Iterable[str | int] = (),
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> list[Enrollment]:
        """Add one person's photos, or the labelled photos of a folder or a CSV list.

        Parameters
        ----------
        name : str, Person or path
            With `photos`, whose they are. A name may be new, and a `Person` must still be enrolled.
            Without `photos`, the folder or the list.
        photos : photo, video, folder or iterable of them, optional
            A photo is a path, bytes, an open file, a Pillow image or an array. A video of up to
            five minutes gives up to five sharp and varied frames, each with a result of its own.
        face, cropped, min_face
            As for `Recognizer.detect`.
        method : str or Recognizer, optional
            An empty gallery takes it up, and any other must have it already.
        numbers : {"keep", "drop"}, optional
            Whether the numbers that end file names belong to the names or only count photos.
            By default they are dropped where that is beyond doubt.
        name_column : str, int or iterable of them, optional
            The header, or the number from 1, of each column of a list that belongs to the name.
        jobs : int, optional
            The cores to use; by default all, up to 8.
        progress : callable, optional
            Called with (done, total) photos.

        Returns
        -------
        list of Enrollment
            What became of each photo. In a batch, an unreadable one does not stop the rest.

        Raises
        ------
        InputError
            If it is in doubt which photos are of one person. Nothing is stored then.
        PhotoError
            If a single photo cannot be read.
        """
        columns = (name_column,) if isinstance(name_column, str | int) else tuple(name_column)
        labelling = Labelling(numbers, columns)
        order = Order([], [], FaceSearch(cropped, min_face, face), jobs, progress)
        self._use_method(method)
        if photos is not None:
            return self._enroll_person(name, photos, order)  # type: ignore[arg-type]
        if isinstance(name, Person):
            raise InputError(f"Give the `photos` to enrol for {name.name}.")
        return self._enroll_labelled(Path(name), labelling, order)

    def enroll_faces(
        self, name: PersonLike, faces: Sequence[Face], templates: ArrayLike | None = None
    ) -> list[int | None]:
        """Store faces that are already detected, with none of the checks of `enroll`.

        Parameters
        ----------
        name : str or Person
            A name may be new, and a `Person` must still be enrolled.
        faces : sequence of Face
            From `recognizer.detect`.
        templates : array-like, shape (n, width), optional
            Their vectors from `recognizer.embed`, if those are at hand.

        Returns
        -------
        list of int or None
            Each face's id, or None for one that the person has already.
        """
        store = self._store
        vectors = vectors_of(store.recognizer, faces, templates)
        if not np.array_equal(vectors, vectors.astype(store.recognizer.method.dtype)):
            raise InputError("These vectors were changed after embed. Store them as they came.")
        records = [FaceRecord.of("", *pair) for pair in zip(faces, vectors, strict=True)]
        with store.writing():
            name = name_for(store, name)
            return store.add([replace(record, name=name) for record in records])

    def _enroll_person(self, who: PersonLike, photos: Photos, order: Order) -> list[Enrollment]:
        person = self.person(who) if isinstance(who, Person) else None
        label = Label(clean_name(who) if person is None else person.name)  # type: ignore[arg-type]
        listed: list[PhotoLike | Examined] = []
        for photo in list_photos(photos):
            if is_video(path := source_path(photo) or ""):
                from subface.people.enrollment.videos import examine_video

                listed += examine_video(self.recognizer, order.search, label.name, path)
            else:
                listed.append(photo)
        order = replace(order, labels=[label] * len(listed), photos=listed, person=person)
        results = Batch(self._store, order).run()
        if is_single(photos) and results[0].status == "error":
            raise PhotoError(results[0].message)
        return results

    def _enroll_labelled(
        self, origin: Path, labelling: Labelling, order: Order
    ) -> list[Enrollment]:
        unnamed: list[Enrollment] = []

        def skip(path: Path, reason: str) -> None:
            unnamed.append(Enrollment(str(path), None, "no_name", message=reason))

        found = labelled_photos(origin, labelling, unlabelled=skip)
        is_list = not origin.is_dir()
        with self._store.reading():
            # A file that is called after an enrolled person is theirs, number and all.
            labels = [
                Label(one.detail)
                if one.detail in self._store.people and not is_list
                else Label(one.name, one.detail, one.is_code)
                for one in found
            ]
        paths = [one.path for one in found]
        order = replace(order, labels=labels, photos=paths, origin=str(origin), is_list=is_list)
        return Batch(self._store, order).run() + unnamed


def vectors_of(recognizer: Recognizer, faces: Sequence[Face], given: ArrayLike | None) -> Templates:
    """The faces' templates: the caller's own, checked, or else new ones."""
    vectors = recognizer.embed(faces) if given is None else recognizer.checked(given)
    if len(vectors) != len(faces):
        raise InputError(f"There are {len(faces)} faces and {len(vectors)} vectors. Give one each.")
    return vectors
