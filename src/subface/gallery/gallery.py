"""The gallery: enrolled people, and the questions one can ask about a photo."""

import os
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from numpy.typing import ArrayLike

from subface.errors import InputError, PhotoError
from subface.faces.decision import DEFAULT_FALSE_ALARMS, Decision, check_false_alarms
from subface.faces.face import Face
from subface.faces.method import Templates
from subface.faces.results import Enrollment, Identification, Person, Verification
from subface.faces.search import FaceSearch
from subface.files.labels import labelled_photos
from subface.files.outputs import OutputFolder
from subface.files.photos import PhotoLike, is_one_photo, source_path
from subface.gallery.catalog import Catalog
from subface.gallery.enrollment import Batch
from subface.gallery.identification import Folder, Photos, identify_batch, list_photos
from subface.gallery.people import PersonLike, look_up, name_for
from subface.gallery.storage.records import FaceRecord
from subface.parallel import Progress
from subface.recognizer import MethodLike
from subface.video.frames import DEFAULT_TIMEOUT, VideoSource

if TYPE_CHECKING:
    from subface.gallery.watching import Watch


class Gallery(Catalog):
    """People and their faces in one file. Get one from `create` or `open`.

    Threads may share a gallery, and processes may open the same file at once. Each call sees
    every change that was complete when it began.
    """

    def enroll(
        self,
        name: PersonLike | os.PathLike[str],
        photos: Photos | None = None,
        *,
        face: str | int | None = None,
        method: MethodLike = None,
        cropped: bool = False,
        min_face: int | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> list[Enrollment]:
        """`enroll(name, photos)` adds one person's photos; `enroll(folder_or_csv)` labelled ones.

        Returns what became of each photo. In a batch, an unreadable one does not stop the rest.
        An empty gallery takes up `method`; any other must have it already.
        """
        self._use_method(method)
        search = FaceSearch(cropped, min_face, face)
        unnamed: list[Enrollment] = []

        def skip(path: Path, reason: str) -> None:
            unnamed.append(Enrollment(str(path), None, "no_name", message=reason))

        labelled: list[tuple[str, PhotoLike]]
        if photos is None:
            if isinstance(name, Person):
                raise InputError(f"Give the photos to enrol for {name.name}.")
            labelled = [(one.name, one.path) for one in labelled_photos(name, unlabelled=skip)]
        else:
            with self._store.reading():
                person = name_for(self._store, name)  # type: ignore[arg-type]
            labelled = [(person, photo) for photo in list_photos(photos)]
        results = Batch(self._store, search, name if isinstance(name, Person) else None).run(
            labelled, jobs, progress
        )
        if photos is not None and _is_single(photos) and results[0].status == "error":
            raise PhotoError(results[0].message)
        return results + unnamed

    def enroll_faces(
        self, name: PersonLike, faces: Sequence[Face], templates: ArrayLike | None = None
    ) -> list[int | None]:
        """Store faces that are already detected, with their templates (n, d) if those are at hand.

        Returns each face's id, or None for one that the person has already.
        """
        vectors = self._vectors(faces, templates)
        if not np.array_equal(vectors, vectors.astype(self.recognizer.method.dtype)):
            raise InputError("These vectors were changed after embed. Store them as they came.")
        records = [FaceRecord.of("", *pair) for pair in zip(faces, vectors, strict=True)]
        with self._store.writing():
            name = name_for(self._store, name)
            return self._store.add([replace(record, name=name) for record in records])

    def identify(
        self,
        photos: Photos,
        *,
        top: int = 1,
        false_alarms: float = DEFAULT_FALSE_ALARMS,
        min_face: int | None = None,
        cropped: bool = False,
        face: str | int | None = None,
        annotate: Folder | None = None,
        only: str | None = None,
        copy_to: Folder | None = None,
        jobs: int | None = None,
    ) -> list[Identification]:
        """Name a photo's faces, left to right: `[]` if it has none, `PhotoError` if unreadable.

        For a folder or several photos, the list of what `identify_each` yields.
        """
        results = list(
            self.identify_each(
                photos,
                top=top,
                false_alarms=false_alarms,
                min_face=min_face,
                cropped=cropped,
                face=face,
                annotate=annotate,
                only=only,
                copy_to=copy_to,
                jobs=jobs,
            )
        )
        if results and results[0].box is None and _is_single(photos):
            if results[0].status == "error":
                raise PhotoError(results[0].error)
            return []
        return results

    def identify_each(
        self,
        photos: Photos,
        *,
        top: int = 1,
        false_alarms: float = DEFAULT_FALSE_ALARMS,
        min_face: int | None = None,
        cropped: bool = False,
        face: str | int | None = None,
        annotate: Folder | None = None,
        only: str | None = None,
        copy_to: Folder | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Identification]:
        """Yield each face when ready, and a "no_face" or an "error" for a photo with none.

        A video yields an `Appearance` for each track, and `progress` then counts its seconds.
        """
        decision = Decision(top, false_alarms)
        search = FaceSearch(cropped, min_face, face)
        with self._store.reading():
            only = None if only is None else look_up(self._store, only).name

        def identify_one(source: PhotoLike) -> list[Identification]:
            photo = search.read(source)
            faces = self.recognizer.find(photo, search)
            return self.identify_faces(
                faces, top=top, false_alarms=false_alarms, source=photo.source
            )

        def identify_video(path: str, folder: OutputFolder | None) -> list[Identification]:
            from subface.gallery import appearances

            judge = appearances.Judge(self._store, decision)
            return appearances.identify_video(judge, search, path, only, folder, progress)

        return identify_batch(
            identify_one,
            identify_video,
            photos,
            only=only,
            annotate=annotate,
            copy_to=copy_to,
            jobs=jobs,
            progress=progress,
        )

    def watch(
        self,
        source: VideoSource,
        *,
        top: int = 1,
        false_alarms: float = DEFAULT_FALSE_ALARMS,
        min_face: int | None = None,
        annotate: Folder | None = None,
        timeout: float = DEFAULT_TIMEOUT,
    ) -> "Watch":
        """Iterate over who comes and goes, given a camera's number or a stream's address.

        A face yields an `Appearance` with no `end` once it is decided, another if the decision
        changes, and a last one when it has gone. A source that breaks raises `PhotoError`.
        """
        from subface.gallery.appearances import Judge
        from subface.gallery.watching import Watch

        decision = Decision(top, false_alarms)
        judge = Judge(self._store, decision)
        return Watch(judge, source, FaceSearch(min_face=min_face), annotate, timeout)

    def identify_faces(
        self,
        faces: Sequence[Face],
        templates: ArrayLike | None = None,
        *,
        top: int = 1,
        false_alarms: float = DEFAULT_FALSE_ALARMS,
        source: str | None = None,
    ) -> list[Identification]:
        """Name faces that are already detected, from their templates (n, d) if at hand."""
        vectors = self._vectors(faces, templates)
        results = self.identify_templates(vectors, top=top, false_alarms=false_alarms)
        return [
            replace(result, source=source, box=face.box)
            for result, face in zip(results, faces, strict=True)
        ]

    def identify_templates(
        self, templates: ArrayLike, *, top: int = 1, false_alarms: float = DEFAULT_FALSE_ALARMS
    ) -> list[Identification]:
        """Name templates (n, d) of this gallery's method. The results have no source or box."""
        decision = Decision(top, false_alarms)
        vectors = self.recognizer.checked(templates)
        if len(vectors) == 0:
            return []
        with self._store.searching() as index:
            if index is None:
                return [Identification(None, "unknown")] * len(vectors)
            threshold = float(index.threshold(decision.false_alarms).value)
            found = index.search(vectors, decision.top)
        return [Identification.decide(candidates, threshold) for candidates in found]

    def verify(
        self,
        name: PersonLike,
        photo: PhotoLike,
        *,
        false_alarms: float = DEFAULT_FALSE_ALARMS,
        min_face: int | None = None,
        cropped: bool = False,
        face: str | int | None = None,
    ) -> Verification:
        """Whether the photo shows this person. Raises `NoFaceError` if it shows nobody.

        Of several faces of like size the best counts, and they share `false_alarms`.
        """
        check_false_alarms(false_alarms)
        read, faces = self.recognizer.subjects(photo, FaceSearch(cropped, min_face, face))
        templates = self.recognizer.embed(faces)
        with self._store.searching() as index:
            name = look_up(self._store, name).name
            assert index is not None
            scores = index.score(templates, name)
            threshold = float(index.threshold(false_alarms / len(faces), one_person=True).value)
        score = max(scores)
        box = faces[scores.index(score)].box
        return Verification(read.source, name, score > threshold, score, threshold, box)

    def _vectors(self, faces: Sequence[Face], given: ArrayLike | None) -> Templates:
        vectors = self.recognizer.embed(faces) if given is None else self.recognizer.checked(given)
        if len(vectors) != len(faces):
            raise InputError(
                f"There are {len(faces)} faces and {len(vectors)} vectors. Give one each."
            )
        return vectors


def _is_single(photos: Photos) -> bool:
    return is_one_photo(photos) and not os.path.isdir(source_path(photos) or "")  # noqa: PTH112
