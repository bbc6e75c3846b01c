"""A gallery's photo library. The commands and the browser page all go through it."""

import math
import os
import threading
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import TypeAlias

from PIL import Image

from subface.api.gallery import Gallery
from subface.errors import InputError, NotIndexedError
from subface.faces.results import Erasure
from subface.faces.search import FaceSearch
from subface.files.names import counted
from subface.files.outputs import OutputFolder
from subface.files.periods import DateLike, Period
from subface.files.photos import acquire_preview
from subface.library import browsing, corrections, erasing, locations, originals, results, searching
from subface.library.corrections import Look
from subface.library.searching import PhotoQuery
from subface.library.updating import catch_up, update_names
from subface.library.walking import REASONS, patterns_of
from subface.parallel import Progress
from subface.people.corrections import FACES_TO_ENROLL
from subface.people.lookup import Who, look_up, name_for, whole_number
from subface.storage.faces import FaceRow
from subface.storage.files import Folder
from subface.storage.schema import Status
from subface.storage.store import Store
from subface.storage.views import Page
from subface.video.frames import is_video
from subface.watching.days import AttendeeDays, daily_attendance

PathLike: TypeAlias = str | os.PathLike[str]


class Library:
    """A gallery's photo library: scanning it, browsing it by ids, and correcting it.

    Every call first follows what any program has done to the gallery. A correction takes effect at
    once, outlasts later scans, and can be taken back by `Gallery.undo`. Threads may share a
    library. A person is given by name, as a `Person` or by id.

    Parameters
    ----------
    gallery : Gallery
        An open gallery. Until it has been scanned, every list is empty.
    progress : callable, optional
        Called with (done, total) files in `scan` and `tag`, and with faces when a new face model
        makes the index embed them again.

    Examples
    --------
    >>> library = Library(Gallery.open("family.db"))  # doctest: +SKIP
    >>> largest = library.groups(limit=1)[0]  # doctest: +SKIP
    >>> library.name(largest.group, "Ada").photos  # doctest: +SKIP
    214
    """

    def __init__(self, gallery: Gallery, progress: Progress | None = None) -> None:
        self._gallery, self._progress = gallery, progress
        self._catching_up = threading.Lock()
        self._last_look = Look(0, 0)
        self._skipped: dict[str, str] = {}

    def scan(
        self,
        folders: Iterable[PathLike] = (),
        *,
        exclude: str | Iterable[str] = (),
        min_face: int | None = None,
        cropped: bool = False,
        reread: bool = False,
        jobs: int | None = None,
    ) -> results.Scan:
        """Index every face in these folders, or in those scanned before, as `subface.scan`."""
        from subface.library.scanning import ScanOptions, ScanRun

        search, patterns = FaceSearch(cropped, min_face), patterns_of(exclude)
        run = ScanRun(
            self._gallery.store, ScanOptions(search, reread, jobs, self._progress, patterns)
        )
        run.run(locations.absolutes(folders))
        self._skipped = run.skipped
        with self._reading() as store:
            held = browsing.summary(store)
            return results.Scan(
                **run.counts,
                errors=tuple(run.errors),
                remarks=tuple(run.remarks),
                photos=held.photos,
                faces=held.faces,
                named=held.named,
                groups=held.groups,
                dormant=len(store.faces.dormant()),
                skipped=dict(Counter(run.skipped.values()).most_common()),
            )

    def skipped(self) -> list[results.SkippedFile]:
        """List what this object's last `scan` passed over. The gallery keeps no list.

        Files that may be missed come first, or a program's many previews would bury them.
        """
        paths = sorted(self._skipped.items(), key=lambda one: (list(REASONS).index(one[1]), one[0]))
        return [results.SkippedFile(path, reason, REASONS[reason]) for path, reason in paths]

    def revision(self) -> int:
        """A number that changes whenever any program changes the index. It is cheap to poll."""
        with (store := self._gallery.store).reading():
            state = store.state()
        return state.revision if state.scanned else 0

    def summary(self) -> results.Summary:
        """Count what the index holds."""
        with self._reading() as store:
            return browsing.summary(store)

    def groups(
        self, offset: int = 0, limit: int | None = None, *, singles: bool = True
    ) -> list[results.GroupPreview]:
        """List the groups that wait for a name, the largest first; `singles` are of one face."""
        with self._reading(shows_groups=True) as store:
            return browsing.group_previews(store, _page(offset, limit), singles=singles)

    def groups_with_paths(self, *, output: PathLike | None = None) -> list[results.Group]:
        """List all groups with their photos, and draw them in `output`, as `subface.groups`.

        The gallery notes the listing, so that another process can name just what was listed.
        """
        with self._reading(scanned=True, shows_groups=True) as store:
            found, look, state = browsing.groups_with_paths(store), self._last_look, store.state()
            scanned = store.files.folders(Folder.SCANNED)
        if output is not None:
            from subface.library.sheets import write_sheets

            if locations.is_within(locations.absolute(output), scanned):
                raise InputError(
                    f"{output} lies in a scanned folder, so the faces on the sheets would be "
                    "indexed too. Name another output folder."
                )
            write_sheets(store, OutputFolder(output), "Group {}".format)
        if state.listed != look.grouping and not store.database.read_only:
            with store.updating():
                store.set(listed=look.grouping, listed_group=look.last_group)
        return found

    def people(self) -> list[results.PersonPreview]:
        """List the people who are in any photo, the most often seen first."""
        with self._reading() as store:
            return [
                results.PersonPreview(person, store.people.by_id[person].name, photos, cover)
                for person, photos, cover in store.views.people()
            ]

    def faces(
        self,
        *,
        person: Who | None = None,
        group: int | None = None,
        photo: int | None = None,
        ignored: bool = False,
        offset: int = 0,
        limit: int | None = None,
    ) -> list[results.IndexedFace]:
        """List the faces of one person (by date), group or photo, or those that are ignored."""
        if sum(one is not None for one in (person, group, photo)) + ignored != 1:
            raise InputError("Give one of `person`, `group`, `photo` and `ignored`.")
        with self._reading(shows_groups=group is not None) as store:
            if person is not None:
                by, value = "person", look_up(store, person).person
            elif group is not None:
                by, value = "group", whole_number("group", group)
            elif photo is not None:
                by, value = "photo", whole_number("photo", photo)
            else:
                by, value = "status", Status.IGNORED
            rows = store.views.faces(by, value, _page(offset, limit))
            return [browsing.described(store, row) for row in rows]

    def search(self, query: PhotoQuery) -> results.PhotoPage:
        """Get a page of the photos and videos that a query asks for, with their counts."""
        with self._reading() as store:
            return searching.search(store, query)

    def photos(
        self, people: Iterable[Who], any: bool = False, offset: int = 0, limit: int | None = None
    ) -> list[results.PhotoMatch]:
        """List the photos that have faces of all of these people, or of `any` of them, by date."""
        query = _about(PhotoQuery(people, any, offset=offset, limit=limit))
        with self._reading() as store:
            return list(searching.search(store, query, faceless=False).photos)

    def find(
        self,
        people: Iterable[Who],
        *,
        any: bool = False,
        since: DateLike | None = None,
        until: DateLike | None = None,
        copy_to: PathLike | None = None,
    ) -> results.Found:
        """List the files that a `search` finds, and copy their `originals`, as `subface.find`."""
        query = _about(PhotoQuery(people, any, since, until))
        with self._reading(scanned=True) as store:
            files, undated = searching.find_files(store, query)
        copies = [] if copy_to is None else self._copy(files, copy_to)
        files |= {one.photo: replace(files[one.photo], error=one.error) for one in copies}
        found = results.Found(files.values())
        found.undated, found.copied = undated, sum(not one.error for one in copies)
        return found

    def originals(self, photos: PhotoQuery | Iterable[int]) -> list[results.Original]:
        """List the files of a search or a selection by date, with a name for each.

        Resized twins of one shot come once, at the best size. To tell, some photos are read.
        """
        with self._reading() as store:
            if isinstance(photos, PhotoQuery):
                photos = [one.photo for one in searching.search(store, photos).photos]
            ids = {whole_number("photo", photo) for photo in photos}
            wanted = originals.candidates(store, ids)
        if missing := ids.difference(one.photo for one in wanted):
            raise NotIndexedError(f"{store.path} has no photo {min(missing)}. List them again.")
        return originals.originals(wanted)

    def attendance(
        self, *, since: DateLike | None = None, until: DateLike | None = None
    ) -> AttendeeDays:
        """List a row for each person and day, as `subface.attendance`."""
        period = Period.of(since, until)
        with self._reading() as store:
            return daily_attendance(store, period)

    def suggestions(
        self, person: Who | None = None, offset: int = 0, limit: int | None = None
    ) -> list[results.Suggestion]:
        """List the faces that may be this person's, or anyone's, the likeliest first."""
        with self._reading() as store:
            chosen = None if person is None else look_up(store, person).person
            return [
                results.Suggestion(face, photo, guess, store.people.by_id[guess].name, score)
                for face, photo, guess, score in store.views.suggestions(
                    chosen, _page(offset, limit)
                )
            ]

    def thumbnail(self, face: int) -> bytes:
        """Get a face's crop as a JPEG, from the index: its photo need not be there."""
        with (store := self._gallery.store).reading():
            jpeg = store.faces.jpeg(whole_number("face", face))
        if jpeg is None:
            raise NotIndexedError(f"{store.path} has no indexed face {face}. List them again.")
        return jpeg

    def path(self, photo: int) -> Path:
        """Get a photo's file: of several copies, one that is there, if any is."""
        with (store := self._gallery.store).reading():
            paths = store.files.paths([whole_number("photo", photo)])
        if not paths:
            raise NotIndexedError(f"{store.path} has no photo {photo}. List them again.")
        return Path(locations.first_present(*paths.values()))

    def picture(self, photo: int, *, at: float = 0, side: float = math.inf) -> Image.Image:
        """Get an upright photo, or a video's frame `at` so many seconds, up to `side` pixels."""
        if is_video(path := str(self.path(photo))):
            from subface.video.file import VideoFile

            with VideoFile.open(path) as video:
                image = Image.fromarray(video.frame_at(min(at, video.duration or at)).pixels)
        else:
            image = acquire_preview(path, side)[0]
        image.thumbnail((min(side, image.width), min(side, image.height)))
        return image

    def name(self, group: int, who: Who, *, seen: int | None = None) -> results.Naming:
        """Give a group's faces to a person, who may be new, and enrol the best few.

        Only the faces that the user saw are named: those that the group had at a `GroupPreview`'s
        `seen`, or else when this library or `subface.groups` last listed the groups. A face of
        which it was said that it is not this person stays in the group.
        """
        with self._correcting() as store:
            name, faces = name_for(store, who), self._members(store, group, seen)
            faces = corrections.without_rejected(store, faces, name)
            return _named(store, faces, name, FACES_TO_ENROLL)

    def assign(self, faces: Iterable[int], who: Who) -> results.Naming:
        """Say whose these faces are: confirm a guess or a suggestion, or move them."""
        with self._correcting() as store:
            return _named(store, browsing.rows_of(store, faces), name_for(store, who), 0)

    def add_face(self, photo: int, box: Sequence[float], who: Who) -> results.IndexedFace:
        """Name a face that was missed, by its (x, y, width, height) in the upright photo.

        If no face can be seen in the box, the photo is found for the person and nothing is
        enrolled. A box around a face that the index has names that face.
        """
        from subface.library import missed

        self._gallery.store.database.check_writable()
        path = str(self.path(photo))
        boxed = missed.read_box(self._gallery.recognizer, path, box)
        with self._correcting() as store:
            face = missed.name_box(store, path, photo, boxed, name_for(store, who))
            return browsing.described(store, *store.faces.rows([face]))

    def reject(self, faces: Iterable[int], person: Who | None = None) -> None:
        """Say that faces are not this person, or not the one whom each is named or suggested as.

        A face that has another person's name keeps it. One that was enrolled as the rejected
        person is enrolled no longer, and another of their faces takes its place.
        """
        with self._correcting() as store:
            chosen = None if person is None else look_up(store, person).person
            corrections.reject(store, browsing.rows_of(store, faces), chosen)

    def reject_in(self, paths: Iterable[PathLike], person: Who) -> int:
        """`reject` a person's faces in these files, and return their number.

        A photo that has the person only by its metadata loses them too, and counts as one face.
        """
        with self._correcting() as store:
            entry = look_up(store, person)
            faces, photos = browsing.person_in_files(store, entry, paths)
            corrections.reject(store, faces, entry.person, photos)
            return len(faces) + len(photos)

    def ungroup(self, faces: Iterable[int]) -> None:
        """Say that these faces do not belong in their groups, and are not to get those names."""
        with self._correcting() as store:
            corrections.ungroup(store, browsing.rows_of(store, faces))

    def merge_groups(self, groups: Iterable[int]) -> int:
        """Say that groups are one person. Returns the id that remains, which is the largest's."""
        with self._correcting() as store:
            ids = [whole_number("group", group) for group in groups]
            return corrections.merge_groups(
                store, {one: corrections.members(store, one) for one in ids}
            )

    def ignore(self, faces: Iterable[int]) -> None:
        """Keep these faces out of every name, group and suggestion."""
        with self._correcting() as store:
            corrections.ignore(store, browsing.rows_of(store, faces))

    def ignore_group(self, *groups: int, seen: int | None = None) -> int:
        """`ignore` the faces of some groups, and return their number. `seen` is as in `name`."""
        with self._correcting() as store:
            members = {face for group in groups for face in self._members(store, group, seen)}
            faces = [face for face in members if face.person is None]
            corrections.ignore(store, faces)
            return len(faces)

    def restore(self, faces: Iterable[int]) -> None:
        """Stop ignoring these faces."""
        with self._correcting() as store:
            corrections.restore(store, browsing.rows_of(store, faces))

    def tag(self, *, dry_run: bool = False) -> list[results.Tagging]:
        """Write the names into a sidecar beside each photo, as `subface.tag`."""
        from subface.library.tagging import TagRun

        with self._reading(scanned=True) as store:
            pass
        return TagRun(store, dry_run=dry_run).run(self._progress)

    def preview_unscan(self, *folders: PathLike, dormant: bool = False) -> Erasure:
        """Say what `unscan` would erase, and change nothing."""
        with (store := self._gallery.store).reading():
            return erasing.described(store, erasing.plan_unscan(store, folders, dormant=dormant))

    def unscan(self, *folders: PathLike, dormant: bool = False) -> Erasure:
        """Erase the index of some folders, or all of it, for good, as `subface.unscan`."""
        with (store := self._gallery.store).writing():
            plan = erasing.plan_unscan(store, folders, dormant=dormant)
            erased = erasing.described(store, plan)
            erasing.unscan(store, plan)
        self._skipped = {}
        if plan.whole_index:
            store.database.shrink()
        return erased

    def drop(self) -> None:
        """`unscan` everything."""
        self.unscan()

    def _copy(self, photos: Iterable[int], folder: PathLike) -> list[results.Original]:
        """A folder that is made for the copies is left out of later scans."""
        store, place = self._gallery.store, locations.absolute(folder)
        is_new, output = not os.path.lexists(place), OutputFolder(folder)
        if is_new and not store.database.read_only:
            with store.writing():
                if any(locations.inside([place], store.files.folders(Folder.SCANNED))):
                    store.files.add_folders(locations.with_real([place]), Folder.OUTPUT)
        files = self.originals(photos)
        for file in files:
            if file.error is None:
                output.copy(Path(file.source), name=file.name)
        return files

    def _members(self, store: Store, group: int, seen: int | None) -> list[FaceRow]:
        if seen is None:
            state = store.state()
            look = max(self._last_look, Look(state.listed, state.listed_group))
        else:
            look = Look(whole_number("seen", seen), math.inf)
        return corrections.members(store, whole_number("group", group), look)

    def _current(self) -> Store:
        store = self._gallery.store  # `rebuild` replaces it
        with self._catching_up:
            catch_up(store, self._progress)
        return store

    @contextmanager
    def _reading(self, *, scanned: bool = False, shows_groups: bool = False) -> Iterator[Store]:
        with (store := self._current()).reading():
            if scanned:
                browsing.check_scanned(store)
            if shows_groups:
                self._last_look = Look((state := store.state()).grouping, state.last_group)
            yield store

    @contextmanager
    def _correcting(self) -> Iterator[Store]:
        self._gallery.store.database.check_writable()
        with (store := self._current()).writing():
            browsing.check_scanned(store)
            update_names(store)  # another program may have been quicker, by a moment
            yield store
        self._current()


def _named(store: Store, faces: list[FaceRow], name: str, enroll: int) -> results.Naming:
    store.history.begin(f"naming {counted(len(faces), 'face')} {name}")
    enrolled = corrections.confirm(store, faces, name, enroll=enroll)
    update_names(store)
    person = store.people[name].person
    return results.Naming(name, person, len(faces), enrolled, store.views.count_photos(person))


def _about(query: PhotoQuery) -> PhotoQuery:
    if not query.people:
        raise InputError("Name at least one person.")
    return query


def _page(offset: int, limit: int | None) -> Page:
    return Page(
        -1 if limit is None else whole_number("limit", limit), whole_number("offset", offset)
    )
