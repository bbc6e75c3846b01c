"""One scan: what is new, what has changed or moved, and what has gone."""

import os
import time
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass

from subface.errors import InputError
from subface.faces.search import FaceSearch
from subface.files.folders import find_photos
from subface.library import locations, recording
from subface.library.examining import Examined, examine
from subface.library.updating import catch_up, update_groups, update_names
from subface.parallel import Progress, ordered_map
from subface.storage.index_store import IndexStore
from subface.storage.indexed_files import IndexedFile, path_key

# Commits wait for the disk, so files are stored in groups; a kill costs at most this much work.
_COMMIT_SECONDS = 1.0


@dataclass(frozen=True)
class ScanOptions:
    """The keywords of `scan` that concern the reading of files."""

    search: FaceSearch
    reread: bool = False
    jobs: int | None = None
    progress: Progress | None = None


class Scanner:
    """One call of `scan`. `counts` and `errors` are those of its result."""

    def __init__(self, index: IndexStore, options: ScanOptions) -> None:
        self._index, self._options = index, options
        self._known_photos: set[bytes] = set()
        self.counts = Counter(read=0, unchanged=0, moved=0, forgotten=0, offline=0)
        self.errors: list[str] = []

    def run(self, sources: Sequence[str]) -> None:
        """Scan these absolute paths, or with none the folders that were scanned before."""
        index = self._index
        index.store.database.check_writable()
        _ = index.recognizer.pairs  # refuses a method that cannot group faces
        sources = self._checked(sources)
        present = [source for source in sources if os.path.lexists(source)]
        paths = list(dict.fromkeys(map(str, find_photos(present))))
        with index.store.writing():
            index.whole.create(index.recognizer.fingerprint)
            index.files.add_folders(filter(os.path.isdir, present), scanned=True)
            index.files.add_folders(sorted(locations.drives(paths)), scanned=False)
        catch_up(index, self._options.progress)
        self._read(self._changed(paths))
        with index.writing():
            self._forget_deleted(sources, set(paths))
            update_names(index)
        update_groups(index, everyone=True)
        with index.writing():
            index.whole.advance(scanning=False)
        catch_up(index)

    def _checked(self, sources: Sequence[str]) -> Sequence[str]:
        with self._index.looking() as scanned:
            folders = self._index.files.folders() if scanned else {}
        roots = [folder for folder, was_given in folders.items() if was_given]
        check_sources(sources, roots)
        return sources or roots

    def _changed(self, paths: list[str]) -> list[Examined]:
        """The files that must be looked at. One whose sidecar alone has changed has its key."""
        index, changed = self._index, []
        with index.reading():
            known = {} if self._options.reread else index.files.everything()
            self._known_photos = set() if self._options.reread else index.files.photo_keys()
        same_photos = []
        for path in paths:
            stamps = locations.stamp(path), locations.stamp(*locations.sidecar_paths(path))
            old = known.get(path_key(path))
            if old is not None and (old.stamp, old.sidecars) == stamps:
                self.counts["unchanged"] += 1
                continue
            changed.append(Examined(path, *stamps))
            if old is not None and old.stamp == stamps[0]:
                same_photos.append((changed[-1], old.photo))
        with index.reading():
            for file, photo in same_photos:
                file.key = index.files.photo(photo)[0]
        return changed

    def _read(self, files: list[Examined]) -> None:
        options, recognizer = self._options, self._index.recognizer
        total, queue, committed = len(files), [], time.monotonic()
        files.reverse()  # each is let go of once it is stored, since it then holds crops
        for file in ordered_map(
            lambda one: examine(one, recognizer, options.search, self._known_photos),
            (files.pop() for _ in range(total)),
            total=total,
            jobs=options.jobs,
            progress=options.progress,
        ):
            queue.append(file)
            if time.monotonic() - committed > _COMMIT_SECONDS:
                self._commit(queue)
                queue, committed = [], time.monotonic()
        if queue:
            self._commit(queue)

    def _commit(self, files: list[Examined]) -> None:
        with self._index.writing():
            self._index.whole.advance(scanning=True)
            for file in files:
                if file.key is not None:
                    self._record(file, file.key)
                if file.error is not None:
                    self.errors.append(file.error)

    def _record(self, file: Examined, key: bytes) -> None:
        index = self._index
        old, photo = index.files.at(file.path), index.files.photo_with(key)
        if photo is None:
            if file.size is None:
                file.error = f"{file.path}: another scan has just forgotten it. Scan again."
                return
            photo = index.files.add_photo(key, file.size)
            recording.add_faces(index, photo, file.faces)
            if old is not None:
                recording.carry_over(index, old.photo, photo)
            self.counts["read"] += 1
        elif self._options.reread:
            recording.add_faces(index, photo, file.faces)
            self.counts["read"] += 1
        else:
            self._count_known(old, photo)
        index.files.put(file.path, photo, file.stamp, file.sidecars)
        index.whole.hide_paths(photo)
        if not self._options.reread:
            self._known_photos.add(key)
        try:
            recording.take_names(index, photo, file.names)
        except InputError as error:
            file.error = f"{file.path}: a name in its metadata cannot be used. {error}"

    def _count_known(self, old: IndexedFile | None, photo: int) -> None:
        """A known photo at a new path has moved if one of its files is gone, or else is a copy."""
        files = self._index.files
        if old is not None and old.photo == photo:
            self.counts["unchanged"] += 1
            return
        paths = files.paths([photo]).get(photo, [])
        # Each new path stands for one old one, so that copies which move together count as moved.
        left = next(filter(locations.is_missing, paths), None)
        if left is not None and (earlier := files.at(left)) is not None:
            files.forget(earlier.id)
        self.counts.update(("read",) if left is None else ("unchanged", "moved"))

    def _forget_deleted(self, sources: Sequence[str], seen: set[str]) -> None:
        """Only now, with every file seen, is it certain that a photo has not merely moved."""
        files = self._index.files
        unseen = {
            path: file
            for path, file in files.ids_by_path().items()
            if path not in seen and locations.is_within(path, sources)
        }
        offline = locations.offline(unseen, files.folders())
        self.counts["offline"] = len(offline)
        for path, file in unseen.items():
            if path not in offline and locations.is_missing(path):
                files.forget(file)
                self.counts["forgotten"] += 1
        self._index.forget_photos_without_files()


def check_sources(sources: Sequence[str], scanned: Sequence[str]) -> None:
    """Refuse a path that is not there, unless it is of a folder that was `scanned` before."""
    if not sources and not scanned:
        raise InputError("Nothing has been scanned yet. Name a folder of photos.")
    for source in sources:
        if not os.path.lexists(source) and not locations.is_within(source, scanned):
            raise InputError(f"{source}: no such file or folder. Check the path.")
