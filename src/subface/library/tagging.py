"""Writing the index's names into sidecars, and taking out those that no longer hold."""
# ruff: noqa: PTH118, PTH120 - a `Path` for each of many files costs more than its `stat`

import os
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import suppress
from functools import cache, partial
from pathlib import Path

from subface.errors import DataFileError, PhotoError
from subface.library import locations
from subface.library.boxes import as_shares, paired
from subface.library.examining import file_key
from subface.library.imported.importing import mark, person_called
from subface.library.results import Tagging
from subface.library.walking import is_placeholder
from subface.library.xmp import editing, regions, sidecars
from subface.library.xmp.packet import Packet
from subface.library.xmp.regions import Region
from subface.parallel import Progress
from subface.storage.files import Folder
from subface.storage.schema import Status
from subface.storage.store import Store

# Folders that a program presents as one file, and in which it expects nobody else to write.
_PACKAGE = re.compile(
    r"\.(photoslibrary|photolibrary|migratedphotolibrary|aplibrary|lrlibrary|lrdata|cocatalog"
    r"|imovielibrary|fcpbundle)(?=[/\\]|$)",
    re.IGNORECASE,
)


class TagRun:
    """One call of `tag`. It never changes the gallery, and as a `dry_run` no file either."""

    def __init__(self, store: Store, *, dry_run: bool) -> None:
        self._store, self._dry_run = store, dry_run
        self._real = cache(os.path.realpath)
        self._named: dict[int, list[Region]] = defaultdict(list)
        with store.reading():
            editions, self._files = store.editions(), store.files.everything()
            self._editions, self._last_migrated = set(editions), store.state().last_migrated
            self._scanned = store.files.folders(Folder.SCANNED)
            self._drives = store.files.folders(Folder.DRIVE)
            self._people = set(map(regions.folded, store.people))
            self._videos = store.files.videos(file.photo for file in self._files.values())
            photo = cache(store.files.photo)
            for face in sorted(store.faces.named(), key=lambda face: face.box):
                name, size = store.people.by_id[face.person or 0].name, photo(face.photo).size
                person = face.person or 0 if face.status == Status.CONFIRMED else 0
                region = Region(name, as_shares(face.box, size), None, editions[-1], person)
                self._named[face.photo].append(region)

    def run(self, progress: Progress | None) -> list[Tagging]:
        """A result for each file that has a named face, or of which there is something to say."""
        # The photos of removed people have no path here, and their sidecars still have the names.
        files = locations.with_paths(self._files, self._scanned)
        files = {path: file for path, file in files.items() if file.photo not in self._videos}
        offline = locations.offline(files, self._scanned + self._drives)
        offline.update(filter(is_placeholder, files))  # reading one would download it
        results = list(self._strays(files.keys() - offline))
        for done, (path, file) in enumerate(files.items(), 1):
            if path in offline:
                results.append(Tagging(path, "offline", self._names(file.photo)))
            else:
                results.append(self._tag(path, file.photo, file.stamp))
            if progress is not None:
                progress(done, len(files))
        inside = (os.path.join(folder, "") for folder in self._scanned + self._drives)
        for folder in locations.offline(inside, self._scanned + self._drives):
            message = "It is absent or empty, so its sidecars may hold names that you have removed."
            results.append(Tagging(os.path.dirname(folder), "offline", (), message))
        told = (one for one in results if one.names or one.message or one.status == "written")
        return sorted(told, key=lambda one: one.source)

    def _names(self, photo: int) -> tuple[str, ...]:
        return tuple(face.name for face in self._named.get(photo, ()))

    def _tag(self, path: str, photo: int, stamp: bytes | None) -> Tagging:
        """`stamp` is the file's at the scan, or None if it is known to hold the photo."""
        names, faces = self._names(photo), self._named.get(photo, [])
        sidecar = sidecars.own_path(path)
        try:
            if self._is_in_package(path):
                edit = editing.edit(path, self._editions, [], lambda _: False)
                if not self._carry_out(edit, sidecar, path) and names:
                    message = "It is inside another program's library, where nothing is written."
                    return Tagging(path, "skipped", names, message)
                return _result(path, (), edit)
            if not names and not os.path.lexists(sidecar):
                return Tagging(path, "unchanged")
            try:
                if stamp not in (None, locations.stamp(path)) and self._photo_in(path) != photo:
                    raise PhotoError(f"{path}: it has changed since it was scanned. Scan it again.")
                edit = editing.edit(path, self._editions, faces, partial(self._stands, photo))
            except PhotoError:
                edit = editing.withdraw(sidecar, self._stands_unseen)
                self._carry_out(edit, sidecar, path)
                if names:
                    raise
            else:
                self._carry_out(edit, sidecar, path)
        except (PhotoError, DataFileError) as error:
            if not names and not sidecars.is_ours(sidecar):
                return Tagging(path, "unchanged")  # `scan` has reported it
            return Tagging(path, "error", names, str(error))
        return _result(path, names, edit)

    def _strays(self, indexed: set[str]) -> Iterator[Tagging]:
        """Clear our sidecars whose photos have moved, gone or been unscanned, and dead drafts."""
        for path in _files_below(self._scanned, set(map(os.path.dirname, indexed))):
            photo = path[: -len(".xmp")]
            if sidecars.DRAFT.fullmatch(os.path.basename(path)):  # noqa: PTH119
                if not self._dry_run:
                    with suppress(OSError):
                        Path(path).unlink()
            elif path.endswith(".xmp") and photo not in indexed and sidecars.is_ours(path):
                yield self._clear(path, photo)

    def _clear(self, sidecar: str, path: str) -> Tagging:
        try:
            with suppress(PhotoError):
                # A copy or a moved photo that the index knows gets the same names.
                if (photo := self._photo_in(path)) is not None:
                    return self._tag(path, photo, None)
            edit = editing.withdraw(sidecar, self._stands_unseen)
            left = regions.written(sidecars.read(sidecar) or Packet())
            self._carry_out(edit, sidecar, path)
        except DataFileError as error:
            return Tagging(path, "error", (), str(error))
        unknown = (one for one in left if regions.folded(one.name) not in self._people)
        if names := sorted({one.name for one in unknown if one.edition not in self._editions}):
            edit.remarks.append(
                f"Its sidecar names {', '.join(names)}, perhaps for another gallery. "
                "Scan the photo, or delete the sidecar."
            )
        return _result(path, (), edit)

    def _stands(self, photo: int, region: Region) -> bool:
        """Another gallery's name stays, unless this one has erased, refused or taken it over."""
        store = self._store
        with store.reading():
            stored, faces = store.files.photo(photo), store.faces.of_photo(photo)
            refused = store.faces.erased(stored.checksums)
            person = person_called(store, region.name)
            decisions = store.decisions.of(face.id for face in faces)
            for face, said in zip(faces, decisions.values(), strict=True):
                was_taken_over = said.imported == mark(region.name) and not said.doubted
                is_rejected = person in said.rejected if person else said.rejected
                is_own = person and not region.edition and face.crop <= self._last_migrated
                if said.ignored or is_rejected or was_taken_over or is_own:
                    refused.append(face.box)
        return not paired([region.area], [as_shares(box, stored.size) for box in refused])

    def _stands_unseen(self, region: Region) -> bool:
        """Without its photo, a name of this gallery's stays as long as somebody has it."""
        return region.edition not in self._editions or regions.folded(region.name) in self._people

    def _photo_in(self, path: str) -> int | None:
        key = file_key(path) if os.path.isfile(path) else b""  # noqa: PTH113
        with self._store.reading():
            return self._store.files.photo_with(key)

    def _is_in_package(self, path: str) -> bool:
        folder = os.path.dirname(path)
        return bool(_PACKAGE.search(folder) or _PACKAGE.search(self._real(folder)))

    def _carry_out(self, edit: editing.Edit, sidecar: str, photo: str) -> bool:
        if edit.changed and not self._dry_run:
            sidecars.replace(Path(sidecar), edit.data, Path(photo))
        return edit.changed


def _result(path: str, names: tuple[str, ...], edit: editing.Edit) -> Tagging:
    message = " ".join(edit.remarks) or None
    return Tagging(path, "written" if edit.changed else "unchanged", names, message)


def _files_below(roots: Iterable[str], folders: set[str]) -> Iterator[str]:
    """The files at any depth of the roots, hidden ones too, and those directly in the folders."""
    seen = set()
    for top, is_root in (*((one, True) for one in roots), *((one, False) for one in folders)):
        for folder, below, names in os.walk(top) if top not in seen or is_root else ():
            if folder not in seen:
                seen.add(folder)
                yield from (os.path.join(folder, name) for name in names)
            if not is_root:
                below.clear()
