"""The gallery: enrolled people, and the questions one can ask about a photo."""

import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Self

from numpy.typing import ArrayLike

from subface.errors import GalleryError, InputError, NotEnoughDataError, PhotoError, SubfaceError
from subface.faces.decision import DEFAULT_FALSE_ALARMS, Decision, check_false_alarms
from subface.faces.face import Face
from subface.faces.method import Templates
from subface.faces.results import (
    Candidate,
    Change,
    Enrollment,
    Erasure,
    GalleryInfo,
    Identification,
    Person,
    StoredFace,
    Suspect,
    Verification,
)
from subface.faces.search import FaceSearch
from subface.files.labels import Labelling
from subface.files.photos import PhotoLike
from subface.library import erasing
from subface.library.updating import catch_up, update_names
from subface.parallel import Progress
from subface.people import corrections
from subface.people.enrollment import intake
from subface.people.enrollment.batch import Order
from subface.people.identification import Folder, Photos, identify_batch, is_single
from subface.people.lookup import PersonLike, as_person, enrolled_ids, look_up, name_for, unchanged
from subface.people.naming import name_templates, placed, rival_of
from subface.people.query import Query
from subface.people.suspects import find_suspects
from subface.recognizer import MethodLike, Recognizer
from subface.storage.database import IN_MEMORY, Database, create_file
from subface.storage.roster import Entry
from subface.storage.store import Store
from subface.video.frames import VideoSource

if TYPE_CHECKING:
    from subface.watching.attendance import Attendance
    from subface.watching.watch import Watch


class Gallery:
    """People and their faces in one file. Get one from `create` or `open`.

    Threads may share a gallery, and processes may open the same file at once. Each call sees
    every change that was complete when it began.

    Wherever a method takes a name, it also takes a `Person` from `people` or `person`. That means
    this very person, whatever they are called by now. `rename`, `merge`, `move`, `unname`,
    `remove` and `remove_face` then raise `PersonChangedError` if the person has changed since.

    `undo` takes back any change but an erasure or a rebuild.

    Attributes
    ----------
    path : Path
        The gallery's file.
    recognizer : Recognizer
        Finds and embeds the faces that this gallery compares.
    revision : int
        Rises whenever any program changes the people.
    identity : str
        A random text that the gallery keeps for life.

    Examples
    --------
    >>> with Gallery.create("people.db") as gallery:  # doctest: +SKIP
    ...     gallery.enroll("Ada", ["ada1.jpg", "ada2.jpg"])
    ...     names = [face.name for face in gallery.identify("party.jpg")]
    """

    def __init__(self, store: Store) -> None:
        self._store = store

    @classmethod
    def create(
        cls,
        path: str | os.PathLike[str],
        method: MethodLike = None,
        *,
        exist_ok: bool = False,
        progress: Progress | None = None,
    ) -> Self:
        """Make an empty gallery, which only its owner can read.

        Parameters
        ----------
        path : str or path
            The file to make. The string ":memory:" makes a gallery that lasts until it is closed.
        method : str or Recognizer, default "gabor-k2dpca"
        exist_ok : bool, default False
            Open the gallery if it exists. It must then be empty or have this method, if one is
            given.
        progress : callable, optional
            As in `open`.

        Returns
        -------
        Gallery
        """
        if path == IN_MEMORY:
            recognizer = Recognizer(method)
            database = Database.in_memory(recognizer.spec, recognizer.fingerprint)
            return cls(Store.open(database, recognizer, None))
        # The method comes first, so that a model that cannot be had leaves no file behind.
        chosen = None if method is None and os.path.lexists(path) else Recognizer(method)
        made = chosen is not None and create_file(Path(path), chosen.spec, chosen.fingerprint)
        if not made and not exist_ok:
            raise GalleryError(f"{path} already exists. Use Gallery.open, or choose another path.")
        gallery = cls.open(path, recognizer=chosen, progress=progress)
        try:
            gallery.use_method(None if method is None else chosen)
        except SubfaceError:
            gallery.close()
            raise
        return gallery

    @classmethod
    def open(
        cls,
        path: str | os.PathLike[str],
        *,
        read_only: bool = False,
        recognizer: Recognizer | None = None,
        rebuild: MethodLike = None,
        progress: Progress | None = None,
    ) -> Self:
        """Open a gallery, never creating one.

        Parameters
        ----------
        path : str or path
        read_only : bool, default False
            Never write to the file.
        recognizer : Recognizer, optional
            Shared, in place of making another, if it is of the gallery's method.
        rebuild : str or Recognizer, optional
            First change to this method, as `rebuild` does. The old method's model is not needed.
        progress : callable, optional
            Called with (done, total) faces while templates are rebuilt. That happens by itself
            when the method has a newer face model than the one that made them.

        Returns
        -------
        Gallery

        Raises
        ------
        GalleryError
            If the file is missing, damaged, no gallery, or of a newer format.
        """
        database = Database.open(Path(path), read_only=read_only)
        try:
            if rebuild is not None:
                database.check_writable()
                return cls(Store.rebuilt(database, Recognizer(rebuild), progress))
            return cls(Store.open(database, recognizer, progress))
        except BaseException:
            database.close()
            raise

    def close(self) -> None:
        """Release the file. Every change is on disk already."""
        self._store.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    @property
    def path(self) -> Path:
        """The gallery's file."""
        return self._store.path

    @property
    def recognizer(self) -> Recognizer:
        """Finds and embeds the faces that this gallery compares."""
        return self._store.recognizer

    @property
    def revision(self) -> int:
        """A number that rises whenever any program changes the people. It is cheap to poll."""
        with self._store.reading():
            return self._store.people.revision

    @property
    def identity(self) -> str:
        """A random text that the gallery keeps for life. Only a copy of its file has the same."""
        with self._store.reading():
            return self._store.state().identity

    @property
    def store(self) -> Store:
        """The tables, for the rest of subface. They may change from one release to the next."""
        return self._store

    def info(self, *, false_alarms: float = DEFAULT_FALSE_ALARMS) -> GalleryInfo:
        """Say what the gallery holds, and which threshold `identify` would use.

        Parameters
        ----------
        false_alarms : float, default 0.01
            The share of strangers' photos that may get a name.

        Returns
        -------
        GalleryInfo
        """
        check_false_alarms(false_alarms)
        store, threshold, basis = self._store, None, "Nobody is enrolled."
        with store.reading():
            counts = [entry.faces for entry in store.people.values()]
            try:
                if fitted := store.people.fitted():
                    found = fitted.threshold(false_alarms)
                    threshold, basis = float(found.value), found.basis
            except NotEnoughDataError as error:
                basis = str(error)
            return GalleryInfo(
                path=str(self.path),
                format=store.database.format_version(),
                method=store.recognizer.spec,
                fingerprint=store.recognizer.fingerprint,
                people=len(counts),
                faces=sum(counts),
                bytes=store.database.size(),
                read_only=store.database.read_only,
                false_alarms=false_alarms,
                threshold=threshold,
                threshold_basis=basis,
                identity=store.state().identity,
                suspects=tuple(find_suspects(store)),
            )

    def suspects(self) -> list[Suspect]:
        """List the enrolled faces that fit another person clearly better than their own.

        Naming leaves such a face out. `move(suspect.id, suspect.looks_like)` mends the mistake.
        Of a gallery with over 5,000 faces, that many are checked.

        Returns
        -------
        list of Suspect
            By id. Always empty for a method that cannot score a pair of faces.
        """
        with self._store.reading():
            return find_suspects(self._store)

    def rebuild(self, method: MethodLike = None, *, progress: Progress | None = None) -> None:
        """Change the gallery's method, by making every template again from its stored crop.

        The gallery changes wholly or not at all. People and faces keep their ids. Other programs
        that have the gallery open must open it again.

        Parameters
        ----------
        method : str or Recognizer, optional
            By default the present one.
        progress : callable, optional
            Called with (done, total) faces.
        """
        database = self._store.database
        database.check_writable()
        chosen = self.recognizer if method is None else Recognizer(method)
        self._store = Store.rebuilt(database, chosen, progress)

    def use_method(self, method: MethodLike) -> None:
        """Take up a method while nobody is enrolled, and after that refuse another.

        Parameters
        ----------
        method : str or Recognizer or None
            None is the present one.
        """
        chosen = self.recognizer if method is None else Recognizer(method)
        if chosen.spec == self.recognizer.spec:
            return
        store = self._store.adopt(chosen)
        if store is None:
            raise InputError(
                f"{self.path} uses the method {self.recognizer.spec}. Leave the method out, "
                f"or rebuild the gallery for {chosen.spec} first."
            )
        self._store = store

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
        self.use_method(method)
        if photos is not None:
            return intake.enroll_person(self._store, name, photos, order)  # type: ignore[arg-type]
        if isinstance(name, Person):
            raise InputError(f"Give the `photos` to enrol for {name.name}.")
        return intake.enroll_labelled(self._store, Path(name), labelling, order)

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
        vectors = _vectors_of(self.recognizer, faces, templates)
        return intake.enroll_faces(self._store, name, faces, vectors)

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
        only: PersonLike | Iterable[PersonLike] | None = None,
        copy_to: Folder | None = None,
        jobs: int | None = None,
    ) -> list[Identification]:
        """Name the faces in photos and videos.

        Parameters
        ----------
        photos : photo, video, folder or iterable of them
            A photo is a path, bytes, an open file, a Pillow image or an array.
        top : int, default 1
            The number of candidates to give for each face.
        false_alarms : float, default 0.01
            The share of strangers' faces that may get a name.
        min_face, cropped, face
            As for `Recognizer.detect`.
        annotate : path, optional
            A folder for copies with boxes and names.
        only : str, Person or iterable of them, optional
            Report only the photos that show all of these people, and only their faces.
        copy_to : path, optional
            A folder for copies of those photos, or without `only` for a folder per person.
        jobs : int, optional
            The cores to use; by default all, up to 8.

        Returns
        -------
        list of Identification
            Each photo's faces from left to right. One photo with no face gives an empty list. In
            a batch, such a photo gives a "no_face" result, and an unreadable one an "error".

        Raises
        ------
        PhotoError
            If a single photo cannot be read.
        """
        decision, search = Decision(top, false_alarms), FaceSearch(cropped, min_face, face)
        query = Query(decision, search, self._names(only), annotate, copy_to, jobs)
        results = list(identify_batch(self._store, photos, query))
        if results and results[0].box is None and is_single(photos):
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
        only: PersonLike | Iterable[PersonLike] | None = None,
        copy_to: Folder | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> Iterator[Identification]:
        """Name the faces in a batch, and yield each as soon as it is ready.

        Parameters
        ----------
        photos, top, false_alarms, min_face, cropped, face, annotate, only, copy_to, jobs
            As for `identify`.
        progress : callable, optional
            Called with (done, total) photos, or seconds of a video.

        Yields
        ------
        Identification
            A face, or a "no_face" or an "error" for a photo that has none. A video gives an
            `Appearance` for each time that someone is in view.
        """
        decision, search = Decision(top, false_alarms), FaceSearch(cropped, min_face, face)
        query = Query(decision, search, self._names(only), annotate, copy_to, jobs, progress)
        return identify_batch(self._store, photos, query)

    def attendance(
        self,
        photos: Photos,
        *,
        false_alarms: float = DEFAULT_FALSE_ALARMS,
        min_face: int | None = None,
        cropped: bool = False,
        face: str | int | None = None,
        annotate: Folder | None = None,
        copy_to: Folder | None = None,
        jobs: int | None = None,
        progress: Progress | None = None,
    ) -> "Attendance":
        """Say of each enrolled person whether the photos and videos show them, and when.

        Parameters
        ----------
        photos, false_alarms, min_face, cropped, face, annotate, copy_to, jobs, progress
            As for `identify_each`.

        Returns
        -------
        Attendance

        Raises
        ------
        PhotoError
            If there is nothing that can be read.
        """
        from subface.watching.attendance import take_attendance

        decision, search = Decision(1, false_alarms), FaceSearch(cropped, min_face, face)
        query = Query(decision, search, frozenset(), annotate, copy_to, jobs, progress)
        return take_attendance(self._store, photos, query)

    def watch(
        self,
        source: VideoSource,
        *,
        top: int = 1,
        false_alarms: float = DEFAULT_FALSE_ALARMS,
        min_face: int | None = None,
        annotate: Folder | None = None,
        timeout: float | None = None,
        label: str | None = None,
        log: bool = False,
        keep_days: float | None = None,
        webhook: str | None = None,
        linger: float | None = None,
        trust: str | os.PathLike[str] | None = None,
        trust_name: str | None = None,
        notify: Callable[[str], None] | None = None,
    ) -> "Watch":
        """Follow who comes and goes before a camera or in a stream.

        Parameters
        ----------
        source : int, str or path
            A camera's number from 0, a stream's address, or a video file.
        top, false_alarms, min_face
            As for `identify`. `false_alarms` counts per appearance.
        annotate : path, optional
            A folder for a recording with boxes and names.
        timeout : float, optional
            The seconds without a frame after which to give up: by default 10, and for a service
            never.
        label : str, optional
            The camera's name in events and in the log.
        log : bool, default False
            Store each visit in the gallery, for `subface.attendance`. This or `webhook` makes the
            watch a service, which waits for a camera that is not up.
        keep_days : float, optional
            The days after which unknown visitors are erased. The gallery remembers it, for all its
            visits; at first it is 30.
        webhook : str, optional
            An address to which each event is posted as JSON.
        linger : float, optional
            The seconds for which someone may be out of view and not arrive again. By default 30
            for a service, and otherwise only the 2.5 that any appearance allows.
        trust : path, optional
            A PEM file with the certificate of an encrypted stream, or of its authority.
        trust_name : str, optional
            The name in that certificate, if it is not the host of the address.
        notify : callable, optional
            Called with a sentence when the connection or the webhook fails, and when it is back.

        Returns
        -------
        Watch
            Iterate over it. A face yields an `Event` with no `end` once it is decided, another if
            the decision changes, and a last one when it has gone.
        """
        from subface.people.appearances import Judge
        from subface.video.connecting import Trust
        from subface.watching.watch import Watch, WatchSettings

        settings = WatchSettings(
            FaceSearch(min_face=min_face),
            Trust(trust, trust_name),
            annotate=annotate,
            timeout=timeout,
            notify=notify,
            label=label,
            linger=linger,
            webhook=webhook,
            log=log,
            keep_days=keep_days,
        )
        return Watch(Judge(self._store, Decision(top, false_alarms)), source, settings)

    def identify_faces(
        self,
        faces: Sequence[Face],
        templates: ArrayLike | None = None,
        *,
        top: int = 1,
        false_alarms: float = DEFAULT_FALSE_ALARMS,
        source: str | None = None,
    ) -> list[Identification]:
        """Name faces that are already detected.

        Parameters
        ----------
        faces : sequence of Face
            From `recognizer.detect`.
        templates : array-like, shape (n, width), optional
            Their vectors from `recognizer.embed`, if those are at hand.
        top, false_alarms
            As for `identify`.
        source : str, optional
            The photo that all the faces are from. As in `identify`, two of them then get the same
            name only if both are clear matches.

        Returns
        -------
        list of Identification
            One for each face.
        """
        store, decision = self._store, Decision(top, false_alarms)
        vectors = _vectors_of(store.recognizer, faces, templates)
        results = name_templates(store, vectors, decision, one_photo=source is not None)
        return placed(results, faces, source)

    def identify_templates(
        self, templates: ArrayLike, *, top: int = 1, false_alarms: float = DEFAULT_FALSE_ALARMS
    ) -> list[Identification]:
        """Name vectors that were made earlier.

        Parameters
        ----------
        templates : array-like, shape (n, width)
            From `recognizer.embed`.
        top, false_alarms
            As for `identify`.

        Returns
        -------
        list of Identification
            One for each vector, with no source or box.
        """
        store, decision = self._store, Decision(top, false_alarms)
        return name_templates(store, store.recognizer.checked(templates), decision)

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
        """Say whether a photo shows one enrolled person.

        Parameters
        ----------
        name : str or Person
        photo : path, bytes, open file, Pillow image or array
        false_alarms : float, default 0.01
            The share of strangers' photos that may match. Of several faces of like size the best
            counts, and they share this.
        min_face, cropped, face
            As for `Recognizer.detect`.

        Returns
        -------
        Verification
            True only for a match.

        Raises
        ------
        NoFaceError
            If the photo shows nobody.
        """
        check_false_alarms(false_alarms)
        store = self._store
        read, faces = store.recognizer.subjects(photo, FaceSearch(cropped, min_face, face))
        templates = store.recognizer.embed(faces)
        with store.searching() as fitted:
            name = look_up(store, name).name
            if fitted is None or not store.people.has_faces(name):
                raise NotEnoughDataError(f"{name} has no face left. Enrol a photo of them first.")
            scores = fitted.score(templates, name)
            threshold = float(fitted.threshold(false_alarms / len(faces), one_person=True).value)
            best = scores.index(score := max(scores))
            (ranked,) = fitted.search(templates[[best]], 2)
            passed = score > threshold
            rival = (
                rival_of(fitted, Candidate(name, score), ranked, false_alarms) if passed else None
            )
        match, box = passed and rival is None, faces[best].box
        too_poor = not match and bool(store.recognizer.too_poor(templates)[best])
        return Verification(read.source, name, match, score, threshold, box, too_poor, rival)

    def people(self) -> list[Person]:
        """List everyone who is enrolled.

        Returns
        -------
        list of Person
            Sorted by name.
        """
        with self._store.reading():
            covers = self._store.enrolled.first_ids()
            entries = sorted(self._store.people.items())
        return [as_person(entry, covers.get(entry.person, 0)) for _, entry in entries]

    def person(
        self, name: PersonLike | None = None, *, id: int | None = None, revision: int | None = None
    ) -> Person:
        """Get one person as they are now.

        Parameters
        ----------
        name : str or Person, optional
        id : int, optional
            A `Person.id`, in place of the name.
        revision : int, optional
            With `id`, the `Person.revision` that they must still have.

        Returns
        -------
        Person

        Raises
        ------
        NotEnrolledError
            If the gallery has no such person.
        PersonChangedError
            If they have another revision.
        """
        if (name is None) == (id is None) or (id is None and revision is not None):
            raise InputError("Give either a person's `name`, or their `id` and any `revision`.")
        who = Person("", 0, id or 0, revision or 0) if name is None else name
        with self._store.reading():
            return self._described((look_up if revision is None else unchanged)(self._store, who))

    def faces(self, name: PersonLike) -> list[StoredFace]:
        """List one person's faces.

        Parameters
        ----------
        name : str or Person

        Returns
        -------
        list of StoredFace
            In the order of their enrolment.
        """
        with self._store.reading():
            entry = look_up(self._store, name)
            return self._store.enrolled.listed(entry.person, entry.name)

    def crop(self, id: int) -> bytes:
        """Get the stored picture of a face.

        Parameters
        ----------
        id : int
            A face's id, from `faces` or `enroll`.

        Returns
        -------
        bytes
            A PNG file.
        """
        with self._store.reading():
            return self._store.enrolled.png(*enrolled_ids(self._store, id))

    def rename(self, name: PersonLike, new_name: str) -> Person:
        """Change a person's name.

        Parameters
        ----------
        name : str or Person
        new_name : str
            A name that nobody else has.

        Returns
        -------
        Person
            As they now are.

        Raises
        ------
        NameTakenError
            If someone else has the new name. Use `merge` if the two are one person.
        """
        with (store := self._store).writing():
            return self._described(corrections.rename(store, unchanged(store, name), new_name))

    def merge(self, name: PersonLike, into: PersonLike) -> Person:
        """Make two people one.

        Parameters
        ----------
        name : str or Person
            Gives up every face, as in `move`, and is gone afterwards.
        into : str or Person
            Keeps their name and id.

        Returns
        -------
        Person
            `into`, as they now are.
        """
        with (store := self._store).writing():
            entry, target = unchanged(store, name), unchanged(store, into)
            corrections.merge(store, entry, target)
            return self._described(store.people.by_id[target.person])

    def move(
        self, ids: int | Iterable[int], into: PersonLike, *, owner: PersonLike | None = None
    ) -> list[int]:
        """Give faces to another person. Someone who loses their last face is gone.

        Parameters
        ----------
        ids : int or iterable of int
            The faces' ids. Either all are moved or none.
        into : str or Person
            A name may be new.
        owner : str or Person, optional
            Whose the faces must be.

        Returns
        -------
        list of int
            The faces' ids, which stay. A face that `into` has already is kept once, under one id.
        """
        with (store := self._store).writing():
            if isinstance(into, Person):
                unchanged(store, into)
            return corrections.move(store, enrolled_ids(store, ids, owner), name_for(store, into))

    def unname(self, name: PersonLike) -> int:
        """Take a name away. The person is gone, and their faces in the library form a group.

        Unlike `remove`, this erases nothing and can be undone.

        Parameters
        ----------
        name : str or Person

        Returns
        -------
        int
            The number of faces in that group.
        """
        catch_up(store := self._store)
        with store.writing():
            update_names(store)
            return corrections.unname(store, unchanged(store, name))

    def remove(self, name: PersonLike) -> int:
        """Erase a person for good, with every face that has their name and all of the history.

        Parameters
        ----------
        name : str or Person

        Returns
        -------
        int
            The number of enrolled faces erased.
        """
        catch_up(store := self._store)
        with store.writing():
            update_names(store)
            entry = unchanged(store, name)
            erasing.remove(store, erasing.plan_person(store, entry))
        return entry.faces

    def remove_face(self, id: int | Iterable[int], *, owner: PersonLike | None = None) -> None:
        """Erase faces for good, with all of the history. Someone who loses their last face is gone.

        Parameters
        ----------
        id : int or iterable of int
            The faces' ids. Either all are erased or none.
        owner : str or Person, optional
            Whose the faces must be.
        """
        with (store := self._store).writing():
            erasing.remove(store, erasing.plan_faces(store, enrolled_ids(store, id, owner)))

    def preview_remove(
        self, name: PersonLike | None = None, *, id: int | Iterable[int] | None = None
    ) -> Erasure:
        """Say what `remove` or `remove_face` would erase, and change nothing.

        Parameters
        ----------
        name : str or Person, optional
        id : int or iterable of int, optional
            Faces' ids, in place of the name.

        Returns
        -------
        Erasure
        """
        if (name is None) == (id is None):
            raise InputError("Give either a person's `name` or a face's `id`.")
        catch_up(store := self._store)
        with store.reading():
            if name is not None:
                return erasing.described(store, erasing.plan_person(store, look_up(store, name)))
            return erasing.described(store, erasing.plan_faces(store, enrolled_ids(store, id)))

    def last_change(self) -> Change | None:
        """Say what `undo` would take back.

        Returns
        -------
        Change or None
            None if nothing has been changed since the last erasure.
        """
        with self._store.reading():
            return self._store.history.last()

    def undo(self, change: Change | int | None = None) -> Change:
        """Take back the last change, whichever program made it. Call again for the one before.

        Parameters
        ----------
        change : Change or int, optional
            From `last_change`, or its id: undo only if this is still the last change.

        Returns
        -------
        Change
            The one that was taken back.

        Raises
        ------
        UndoError
            If there is none, or the last one is not `change`.
        """
        with self._store.writing():
            return corrections.undo(
                self._store, change.id if isinstance(change, Change) else change
            )

    def _described(self, entry: Entry) -> Person:
        return as_person(entry, next(iter(self._store.enrolled.ids(entry.person)), 0))

    def _names(self, people: PersonLike | Iterable[PersonLike] | None) -> frozenset[str]:
        listed = [people] if isinstance(people, str | Person) else people or ()
        with self._store.reading():
            return frozenset(look_up(self._store, person).name for person in listed)


def _vectors_of(
    recognizer: Recognizer, faces: Sequence[Face], given: ArrayLike | None
) -> Templates:
    """The faces' templates: the caller's own, checked, or else new ones."""
    vectors = recognizer.embed(faces) if given is None else recognizer.checked(given)
    if len(vectors) != len(faces):
        raise InputError(f"There are {len(faces)} faces and {len(vectors)} vectors. Give one each.")
    return vectors
