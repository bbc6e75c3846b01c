"""The gallery: enrolled people, and the questions one can ask about a photo."""

import os
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Self

import numpy as np

from subface.errors import GalleryError, InputError, NotEnoughDataError, PhotoError
from subface.gallery.database import FORMAT_VERSION, Database, create_file
from subface.gallery.enrollment import Batch
from subface.gallery.identification import Folder, Photos, identify_batch, list_photos
from subface.gallery.records import FaceRecord, unpack_box
from subface.gallery.roster import Index
from subface.gallery.store import Entry, Store
from subface.pipeline.acquire import PhotoLike, is_one_photo, source_path
from subface.pipeline.contracts import DEFAULT_FALSE_ALARMS, Method, Templates
from subface.pipeline.face import Face
from subface.pipeline.folders import labelled_photos
from subface.pipeline.methods import DEFAULT_METHOD, parse_method
from subface.pipeline.names import clean_name
from subface.pipeline.parallel import Progress
from subface.pipeline.report import (
    Enrollment,
    GalleryInfo,
    Identification,
    Person,
    StoredFace,
    Verification,
)
from subface.pipeline.search import FaceSearch, check_count, check_false_alarms


class Gallery:
    """People and their faces in one file. Get one from `create` or `open`.

    Threads may share a gallery, and processes may open the same file at once. Each call sees
    every change that was complete when it began.
    """

    def __init__(self, store: Store) -> None:
        self._store = store
        self._index: Index | None = None

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        method: str | None = None,
        *,
        exist_ok: bool = False,
        progress: Progress | None = None,
    ) -> Self:
        """Make an empty gallery, readable by its owner only. `exist_ok` opens an existing one."""
        chosen = parse_method(method or DEFAULT_METHOD)
        if not create_file(Path(path), chosen.spec, chosen.fingerprint) and not exist_ok:
            raise GalleryError(f"{path} already exists. Use Gallery.open, or choose another path.")
        gallery = cls.open(path, progress=progress)
        gallery._check_method(method)
        return gallery

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        read_only: bool = False,
        progress: Progress | None = None,
    ) -> Self:
        """Open a gallery, never creating one. `progress` follows a rebuild of its templates."""
        database = Database(Path(path), read_only=read_only)
        try:
            return cls(Store(database, progress))
        except BaseException:
            database.close()
            raise

    def close(self) -> None:
        """Release the file. Every change is on disk already."""
        self._store.database.close()
        self._index = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def path(self) -> Path:
        """The gallery's file."""
        return self._store.database.path

    @property
    def method(self) -> Method:
        """The recognition method; `method.template(face)` gives what the gallery compares."""
        return self._store.method

    def enroll(
        self,
        name: str | os.PathLike[str],
        photos: Photos | None = None,
        *,
        face: str | int | None = None,
        method: str | None = None,
        cropped: bool = False,
        min_face: int | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> list[Enrollment]:
        """`enroll(name, photos)` adds one person's photos; `enroll(folder_or_csv)` labelled ones.

        Returns what became of each photo. In a batch, an unreadable one does not stop the rest.
        """
        self._check_method(method)
        search = FaceSearch(cropped, min_face, face)
        unnamed: list[Enrollment] = []

        def skip(path: Path, reason: str) -> None:
            unnamed.append(Enrollment(str(path), None, "no_name", message=reason))

        labelled: list[tuple[str, PhotoLike]]
        if photos is None:
            labelled = [(one.name, one.path) for one in labelled_photos(name, unlabelled=skip)]
        else:
            person = clean_name(name)  # type: ignore[arg-type]
            labelled = [(person, photo) for photo in list_photos(photos)]
        results = Batch(self._store, self._searching, search).run(labelled, jobs, progress)
        if photos is not None and _is_single(photos) and results[0].status == "error":
            raise PhotoError(results[0].message)
        return results + unnamed

    def enroll_faces(
        self, name: str, faces: Sequence[Face], templates: Templates | None = None
    ) -> list[int | None]:
        """Store faces that are already detected, with their templates (n, d) if those are at hand.

        Returns each face's id, or None for one that the person has already.
        """
        name = clean_name(name)
        vectors = self._templates(faces) if templates is None else templates
        records = [FaceRecord.of(name, *pair) for pair in zip(faces, vectors, strict=True)]
        with self._store.writing():
            return self._store.add(records)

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
        """Yield each face when ready, and a "no_face" or an "error" for a photo with none."""
        check_count("top", top)
        check_false_alarms(false_alarms)
        search = FaceSearch(cropped, min_face, face)
        with self._store.reading():
            only = None if only is None else self._person(only).name

        def identify_one(source: PhotoLike) -> list[Identification]:
            photo = search.read(source)
            faces = search.find(photo)
            return self.identify_faces(
                faces, top=top, false_alarms=false_alarms, source=photo.source
            )

        return identify_batch(
            identify_one,
            photos,
            only=only,
            annotate=annotate,
            copy_to=copy_to,
            jobs=jobs,
            progress=progress,
        )

    def identify_faces(
        self,
        faces: Sequence[Face],
        templates: Templates | None = None,
        *,
        top: int = 1,
        false_alarms: float = DEFAULT_FALSE_ALARMS,
        source: str | None = None,
    ) -> list[Identification]:
        """Name faces that are already detected, from their templates (n, d) if at hand."""
        vectors = self._templates(faces) if templates is None else templates
        results = self.identify_templates(vectors, top=top, false_alarms=false_alarms)
        return [
            replace(result, source=source, box=face.box)
            for result, face in zip(results, faces, strict=True)
        ]

    def identify_templates(
        self, templates: Templates, *, top: int = 1, false_alarms: float = DEFAULT_FALSE_ALARMS
    ) -> list[Identification]:
        """Name templates (n, d) of this gallery's method. The results have no source or box."""
        check_count("top", top)
        check_false_alarms(false_alarms)
        if len(templates) == 0:
            return []
        with self._searching() as index:
            if index is None:
                return [Identification(None, "unknown")] * len(templates)
            threshold = float(index.threshold(false_alarms).value)
            found = index.search(np.asarray(templates), top)
        return [Identification.decide(candidates, threshold) for candidates in found]

    def verify(
        self,
        name: str,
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
        read, faces = FaceSearch(cropped, min_face, face).subjects(photo)
        templates = self._templates(faces)
        with self._searching() as index:
            name = self._person(name).name
            assert index is not None
            scores = index.score(templates, name)
            threshold = float(index.threshold(false_alarms / len(faces), one_person=True).value)
        score = max(scores)
        box = faces[scores.index(score)].box
        return Verification(read.source, name, score > threshold, score, threshold, box)

    def people(self) -> list[Person]:
        """Everyone enrolled, by name."""
        with self._store.reading():
            return [Person(name, entry.faces) for name, entry in sorted(self._store.people.items())]

    def faces(self, name: str) -> list[StoredFace]:
        """One person's faces, oldest first."""
        with self._store.reading():
            entry = self._person(name)
            return [
                StoredFace(face_id, entry.name, source.hex(), bool(cropped), unpack_box(box))
                for face_id, source, cropped, box in self._store.faces(entry)
            ]

    def crop(self, id: int) -> bytes:
        """The stored picture of a face, as a grey PNG."""
        with self._store.reading():
            return self._store.face(id)[1]

    def info(self, *, false_alarms: float = DEFAULT_FALSE_ALARMS) -> GalleryInfo:
        """What the gallery holds, and the threshold that `identify` would use."""
        check_false_alarms(false_alarms)
        threshold, basis = None, "Nobody is enrolled."
        with self._store.reading():
            counts = [entry.faces for entry in self._store.people.values()]
            try:
                if index := self._fitted():
                    found = index.threshold(false_alarms)
                    threshold, basis = float(found.value), found.basis
            except NotEnoughDataError as error:
                basis = str(error)
            return GalleryInfo(
                path=str(self.path),
                format=FORMAT_VERSION,
                method=self.method.spec,
                fingerprint=self.method.fingerprint,
                people=len(counts),
                faces=sum(counts),
                bytes=self._store.database.size(),
                read_only=self._store.database.read_only,
                false_alarms=false_alarms,
                threshold=threshold,
                threshold_basis=basis,
            )

    def rename(self, name: str, new_name: str) -> None:
        """Change a person's name to one that nobody else has."""
        new_name = clean_name(new_name)
        with self._store.writing():
            entry = self._person(name)
            if self._store.people.get(new_name, entry) is not entry:
                raise GalleryError(
                    f"{self.path} already has someone called {new_name!r}. Choose another name, "
                    "or enroll the photos under that one."
                )
            self._store.rename(entry, new_name)

    def remove(self, name: str) -> int:
        """Erase a person from the file and from every statistic. Returns the number of faces."""
        with self._store.writing():
            entry = self._person(name)
            self._store.remove(entry)
            self._index = None
        return entry.faces

    def remove_face(self, id: int) -> None:
        """Erase one face. A person goes with their last face."""
        with self._store.writing():
            self._store.remove(self._store.face(id)[0], int(id))
            self._index = None

    @contextmanager
    def _searching(self) -> Iterator[Index | None]:
        with self._store.reading():
            yield self._fitted()

    def _fitted(self) -> Index | None:
        """The method fitted to the people as they are now; None if there are none."""
        if self._index is None or self._index.changes != self._store.changes:
            self._index = None  # frees the old fit before the new one needs the memory
            if self._store.people:
                self._index = Index(self._store)
        return self._index

    def _templates(self, faces: Sequence[Face]) -> Templates:
        return np.array([self.method.template(face) for face in faces])

    def _person(self, name: str) -> Entry:
        name = clean_name(name)
        if name not in self._store.people:
            from difflib import get_close_matches

            close = get_close_matches(name, self._store.people, n=1)
            hint = f"Did you mean {close[0]!r}?" if close else "List the gallery to see its names."
            raise GalleryError(f"{self.path} has nobody called {name!r}. {hint}")
        return self._store.people[name]

    def _check_method(self, method: str | None) -> None:
        if method is not None and parse_method(method).spec != self.method.spec:
            raise InputError(
                f"{self.path} uses the method {self.method.spec}. Leave the method out, "
                f"or create another gallery for {method}."
            )


def _is_single(photos: Photos) -> bool:
    return is_one_photo(photos) and not os.path.isdir(source_path(photos) or "")  # noqa: PTH112
