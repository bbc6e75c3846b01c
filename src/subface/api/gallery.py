"""The gallery: enrolled people, and the questions one can ask about a photo."""

from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import TYPE_CHECKING

from numpy.typing import ArrayLike

from subface.api.intake import Intake, vectors_of
from subface.errors import PhotoError
from subface.faces.decision import DEFAULT_FALSE_ALARMS, Decision, check_false_alarms
from subface.faces.face import Face
from subface.faces.results import Identification, Person, Verification
from subface.faces.search import FaceSearch
from subface.files.photos import PhotoLike
from subface.parallel import Progress
from subface.people.identification import Folder, Photos, identify_batch, is_single
from subface.people.lookup import PersonLike, look_up
from subface.people.naming import name_templates, placed
from subface.people.query import Query
from subface.video.frames import DEFAULT_TIMEOUT, VideoSource

if TYPE_CHECKING:
    from subface.watching.attendance import Attendance
    from subface.watching.watch import Watch


class Gallery(Intake):
    """People and their faces in one file. Get one from `create` or `open`.

    Threads may share a gallery, and processes may open the same file at once. Each call sees
    every change that was complete when it began.

    Wherever a method takes a name, it also takes a `Person` from `people` or `person`. That means
    this very person, whatever they are called by now. `rename`, `merge`, `move`, `remove` and
    `remove_face` then raise `PersonChangedError` if the person has changed since.

    Attributes
    ----------
    path : Path
        The gallery's file.
    recognizer : Recognizer
        Finds and embeds the faces that this gallery compares.
    revision : int
        Rises whenever any program changes the people.

    Examples
    --------
    >>> with Gallery.create("people.db") as gallery:  # doctest: +SKIP
    ...     gallery.enroll("Ada", ["ada1.jpg", "ada2.jpg"])
    ...     names = [face.name for face in gallery.identify("party.jpg")]
    """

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
        timeout: float = DEFAULT_TIMEOUT,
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
        timeout : float, default 10
            The seconds without a frame after which to stop reconnecting.
        notify : callable, optional
            Called with a sentence when the connection is lost, and when it is back.

        Returns
        -------
        Watch
            Iterate over it. A face yields an `Appearance` with no `end` once it is decided, another
            if the decision changes, and a last one when it has gone.
        """
        from subface.people.appearances import Judge
        from subface.watching.watch import Watch

        decision = Decision(top, false_alarms)
        judge = Judge(self._store, decision)
        return Watch(judge, source, FaceSearch(min_face=min_face), annotate, timeout, notify)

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
        vectors = vectors_of(store.recognizer, faces, templates)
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
            assert fitted is not None
            scores = fitted.score(templates, name)
            threshold = float(fitted.threshold(false_alarms / len(faces), one_person=True).value)
        score = max(scores)
        best, match = scores.index(score), score > threshold
        too_poor = not match and bool(store.recognizer.too_poor(templates)[best])
        return Verification(read.source, name, match, score, threshold, faces[best].box, too_poor)

    def _names(self, people: PersonLike | Iterable[PersonLike] | None) -> frozenset[str]:
        listed = [people] if isinstance(people, str | Person) else people or ()
        with self._store.reading():
            return frozenset(look_up(self._store, person).name for person in listed)
