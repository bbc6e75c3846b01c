"""One scan: what is new, what has changed or moved, and what has gone."""

import os
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass
from functools import partial

from subface.errors import InputError, PhotoError
from subface.faces.search import FaceSearch
from subface.library import locations
from subface.library.examining import Examiner, ScannedFile
from subface.library.imported.believing import settle_listed
from subface.library.imported.companions import Companions
from subface.library.imported.importing import IMPORTING, TaggedFile, import_names
from subface.library.recalling import recall
from subface.library.updating import catch_up, update_groups, update_names
from subface.library.walking import LibraryWalk, is_placeholder
from subface.parallel import Progress, ordered_map
from subface.storage.faces import NewFace
from subface.storage.files import Folder, IndexedFile, path_key
from subface.storage.records import checksum
from subface.storage.store import Store
from subface.video.frames import is_video

# Commits wait for the disk, so files are stored in groups; a kill costs at most this much work.
_COMMIT_SECONDS = 1.0


@dataclass(frozen=True)
class ScanOptions:
    """The keywords of `scan` that concern the reading of files."""

    search: FaceSearch
    reread: bool = False
    jobs: int | None = None
    progress: Progress | None = None
    exclude: Sequence[str] = ()


class ScanRun:
    """One call of `scan`. `counts`, `errors` and `remarks` are those of its result.

    `skipped` has the reason for each path that was passed over.
    """

    def __init__(self, store: Store, options: ScanOptions) -> None:
        self._store, self._options = store, options
        self._known_photos: set[bytes] = set()
        self._change: int | None = None
        self._replaced: dict[int, int] = {}
        self._with_names: list[tuple[ScannedFile, int, bool]] = []
        self.counts = Counter(read=0, unchanged=0, moved=0, forgotten=0, offline=0)
        self.errors: list[str] = []
        self.remarks: list[str] = []
        self.skipped: dict[str, str] = {}

    def run(self, given: Sequence[str]) -> None:
        """Scan these absolute paths, or with none the folders that were scanned before."""
        store = self._store
        store.database.check_writable()
        _ = store.recognizer.pairs  # refuses a method that cannot group faces
        with store.reading():
            roots = store.files.folders(Folder.SCANNED)
        check_sources(given, roots)
        # A folder that was once named is scanned, even if it lies in one that is left out.
        sources = [*given, *(one for one in roots if not given or locations.is_within(one, given))]
        present = [source for source in dict.fromkeys(sources) if os.path.lexists(source)]
        with store.writing():
            store.set(scanned=True)
            walk = self._remember(given, present)
        paths = walk.files(present)
        self.skipped = walk.skipped
        with store.writing():
            store.files.add_folders(sorted(locations.drives(paths)), Folder.DRIVE)
        catch_up(store, self._options.progress, groups=False)
        self._read(self._changed(paths), set(given))
        self._learn_erased_pixels(paths)
        with store.writing():
            self._finish(sources, set(paths) - self.skipped.keys(), walk)
            has_news = self._with_names or store.groups.any_unsettled()
        update_groups(store, settle=True)
        if has_news:
            with store.writing():
                store.history.begin(IMPORTING, resume=self._change)
                update_names(store)
                settle_listed(store)

    def _remember(self, given: Sequence[str], present: Sequence[str]) -> LibraryWalk:
        """Store what this scan says about folders, and return the walk that follows from it all."""
        files, reasons = self._store.files, {Folder.LEFT_OUT: "excluded", Folder.OUTPUT: "output"}
        files.forget_folders(map(path_key, locations.with_real(given)), *reasons)
        files.add_folders(filter(os.path.isdir, present), Folder.SCANNED)
        if "" in self._options.exclude:
            files.forget_folders(files.folder_keys(Folder.EXCLUDED), Folder.EXCLUDED)
        files.add_folders(filter(None, dict.fromkeys(self._options.exclude)), Folder.EXCLUDED)
        left_out = {key: why for kind, why in reasons.items() for key in files.folder_keys(kind)}
        return LibraryWalk(files.folders(Folder.EXCLUDED), left_out)

    def _learn_erased_pixels(self, paths: list[str]) -> None:
        """Format 2 knew an erased face's file alone, so new metadata would bring the face back."""
        with (store := self._store).reading():
            keys = store.files.erased_by_file()
            files = store.files.everything() if keys else {}
        learnt = {}
        for path in paths if keys else ():
            if (file := files.get(path_key(path))) and file.photo in keys:
                with suppress(PhotoError):  # it has changed, and so is reported when it is read
                    photo = self._options.search.read(path)
                    learnt[checksum(photo.digest)] = photo.checksum
        with store.writing():
            for key in learnt.keys() & keys.values():
                store.files.add_pixels(key, learnt[key])

    def _changed(self, paths: list[str]) -> list[ScannedFile]:
        """The files that must be looked at. One whose sidecar alone has changed has its key."""
        store, changed = self._store, []
        with store.reading():
            known = {} if self._options.reread else store.files.everything()
            self._known_photos = set() if self._options.reread else store.files.photo_keys()
        same_photos, companions = [], Companions()
        for path in paths:
            beside = [one for one in companions.of(path) if not is_placeholder(one)]
            stamps = locations.stamp(path), locations.stamp(*beside)
            old = known.get(path_key(path))
            if old is not None and (old.stamp, old.sidecars) == stamps:
                self.counts["unchanged"] += 1
                continue
            changed.append(ScannedFile(path, *stamps, beside))
            if old is not None and old.stamp == stamps[0]:
                same_photos.append((changed[-1], old.photo))
        with store.reading():
            for file, photo in same_photos:
                file.key = store.files.photo(photo).key
        return changed

    def _read(self, files: list[ScannedFile], named: set[str]) -> None:
        """On every core. Photos come first, since videos take far longer."""
        store, options, total = self._store, self._options, len(files)
        with store.reading():
            editions, drawn = set(store.editions()), store.faces.drawn()
        known = self._known_photos
        examiner = Examiner(store.recognizer, options.search, editions, known, drawn, named)
        videos: list[ScannedFile] = []
        photos: list[ScannedFile] = []
        while files:  # each is let go of once it is stored, since it then holds crops
            (videos if is_video(files[-1].path) else photos).append(files.pop())
        done = 0

        def report() -> None:
            if options.progress is not None:
                options.progress(done, total)

        def counted(examined: Iterable[ScannedFile]) -> Iterator[ScannedFile]:
            nonlocal done
            for file in examined:
                done += 1
                report()
                yield file

        each = partial(ordered_map, jobs=options.jobs, portable=True)
        for batch in _likely_copies_last(photos):
            with closing(each(examiner.photo, _emptied(batch), total=len(batch))) as examined:
                self._store_all(counted(examined))
        for batch in _likely_copies_last(videos):
            films = each(examiner.video, _emptied(batch), total=len(batch), waiting=report)
            with closing(films):
                for video in counted(films):
                    self._commit([video])

    def _store_all(self, files: Iterable[ScannedFile]) -> None:
        queue, committed = [], time.monotonic()
        for file in files:
            queue.append(file)
            if time.monotonic() - committed > _COMMIT_SECONDS:
                self._commit(queue)
                queue, committed = [], time.monotonic()
        if queue:
            self._commit(queue)

    def _commit(self, files: list[ScannedFile]) -> None:
        with self._store.writing():
            self._store.set(named=False)
            for file in files:
                if file.key is not None:
                    self._record(file, file.key)
                self.remarks += (f"{file.path}: {remark}" for remark in file.remarks)
                if file.error is not None:
                    self.errors.append(file.error)
                if file.skipped is not None:
                    self.skipped[file.path] = file.skipped

    def _record(self, file: ScannedFile, key: bytes) -> None:
        files = self._store.files
        old, photo = files.at(file.path), files.photo_with(key)
        if photo is not None and not self._options.reread:
            self._count_known(old, photo)
        elif file.photo is None:
            file.error = f"{file.path}: another scan has just forgotten it. Scan again."
            return
        else:
            photo = photo or files.add_photo(file.photo)
            checksums = dict.fromkeys(files.photo(photo).checksums + file.photo.checksums)
            self._add_faces(photo, list(checksums), file.faces)
            self.counts["read"] += 1
        if old is not None and old.photo != photo:
            self._replaced[old.photo] = photo
        # With a stamp that fits nothing, the next scan reads the names if this one is killed.
        sidecars = bytes(len(file.sidecars)) if file.claims else file.sidecars
        self._put(file, photo, sidecars)
        if file.claims:
            file.faces = []
            before = files.photo(old.photo).checksums if old else ()
            is_same = any(one in before for one in files.photo(photo).checksums)
            had_erasure = not is_same and bool(self._store.faces.erased(before))
            self._with_names.append((file, photo, had_erasure))
        elif old is not None:
            self._store.mentions.put(old.id, {})
        files.hide_if_erased([photo])
        if not self._options.reread:
            self._known_photos.add(key)

    def _put(self, file: ScannedFile, photo: int, sidecars: bytes) -> int:
        stored = self._store.files.put(file.path, photo, file.stamp, sidecars)
        self._store.dates.put(stored, photo, file.taken)
        return stored

    def _add_faces(self, photo: int, checksums: Sequence[bytes], found: list[NewFace]) -> None:
        """Add the faces that the photo lacks, but not those that were erased unless asked to."""
        faces = self._store.faces
        for new, known in [(new, faces.earlier(checksums, new)) for new in found]:
            photos = {row.id: row.photo for row in faces.rows(filter(None, known))} if known else {}
            is_erased = bool(known) and not any(known) and not self._options.reread
            if photo not in photos.values() and not is_erased:
                away = next((face for face in known if face and face not in photos), None)
                faces.index(photo, checksums[0], new, away)

    def _count_known(self, old: IndexedFile | None, photo: int) -> None:
        """A known photo at a new path has moved if one of its files is gone, or else is a copy."""
        files = self._store.files
        if old is not None and old.photo == photo:
            self.counts["unchanged"] += 1
            return
        paths = files.paths([photo]).get(photo, [])
        # Each new path stands for one old one, so that copies which move together count as moved.
        left = next(filter(locations.is_missing, paths), None)
        if left is not None and (earlier := files.at(left)) is not None:
            files.forget([earlier.id])
        self.counts.update(("read",) if left is None else ("unchanged", "moved"))

    def _finish(self, sources: Sequence[str], seen: set[str], walk: LibraryWalk) -> None:
        """Only now, with every file seen, is it certain that a photo has not merely moved."""
        store, files = self._store, self._store.files
        unseen = {
            path: file
            for path, file in files.ids_by_path().items()
            if path not in seen and locations.is_within(path, sources)
        }
        offline = locations.offline(unseen, files.folders(Folder.SCANNED, Folder.DRIVE))
        deleted = [unseen[path] for path in unseen.keys() - offline if walk.is_gone(path)]
        self.counts.update(offline=len(offline), forgotten=len(deleted))
        files.forget(deleted)
        gone = store.faces.detach(files.forget_photos_without_files())
        recall(store, gone, self._replaced, self._offline_photos())
        # Names come last, so that a face which was found again is known to be decided on.
        tagged = []
        for file, photo, had_erasure in self._with_names:
            if (now := files.at(file.path)) and now.photo == photo:
                stored = self._put(file, photo, file.sidecars)
                tagged.append(TaggedFile(stored, photo, file.path, file.claims, had_erasure))
        self.remarks += import_names(store, tagged)
        self._change = store.history.change
        files.hide_if_erased(file.photo for file in tagged)

    def _offline_photos(self) -> Iterator[int]:
        """Those on unplugged drives, whether or not this scan was given their folders."""
        files = self._store.files
        photos = {file.path: file.photo for file in files.everything().values() if file.path}
        paths = locations.offline(photos, files.folders(Folder.SCANNED, Folder.DRIVE))
        yield from {photos[path] for path in paths}


def _likely_copies_last(files: list[ScannedFile]) -> tuple[list[ScannedFile], list[ScannedFile]]:
    """Empty a stack into two: one file of each size, and the rest.

    Workers know the photos that were stored before they started, and do not read those again.
    """
    firsts: dict[int, ScannedFile] = {}
    rest = []
    for file in _emptied(files):
        if firsts.setdefault(locations.size(file.path), file) is not file:
            rest.append(file)
    return list(reversed(firsts.values())), rest[::-1]


def _emptied(stack: list[ScannedFile]) -> Iterator[ScannedFile]:
    while stack:
        yield stack.pop()


def check_sources(sources: Sequence[str], scanned: Sequence[str]) -> None:
    """Refuse a path that is not there, unless it is of a folder that was `scanned` before."""
    if not sources and not scanned:
        raise InputError("Nothing has been scanned yet. Name a folder of photos.")
    for source in sources:
        if not os.path.lexists(source) and not locations.is_within(source, scanned):
            raise InputError(f"{source}: no such file or folder. Check the path.")
