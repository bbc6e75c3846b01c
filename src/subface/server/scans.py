"""The scan that runs in the background while the page is served."""

import os
import threading
from collections.abc import Iterable
from dataclasses import dataclass, replace

from subface.api.gallery import Gallery
from subface.api.library import Library
from subface.errors import InputError, SubfaceError
from subface.files.names import printable
from subface.library import locations
from subface.library.results import Scan
from subface.library.scanning import check_sources
from subface.recognizer import Recognizer
from subface.storage.files import Folder


@dataclass(frozen=True)
class ScanState:
    """Whether there are folders to scan, how far a scan is, and what came of the last one."""

    possible: bool = False
    offers_sface: bool = False
    running: bool = False
    done: int = 0
    total: int = 0
    result: Scan | None = None
    error: str | None = None


class _Stopped(Exception):
    pass


class BackgroundScan:
    """Scans `folders`, or else those scanned before, one scan at a time.

    With `offer_sface`, a new library may take up that method until its user has decided anything.
    """

    def __init__(
        self,
        gallery: Gallery,
        folders: Iterable[str | os.PathLike[str]],
        jobs: int | None,
        *,
        offer_sface: bool,
    ) -> None:
        self._gallery, self._jobs = gallery, jobs
        self.folders = locations.absolutes(folders)
        self.library = Library(gallery, self._advance)
        if self.folders:
            gallery.store.database.check_writable()
            check_sources(self.folders, self._scanned_folders())
        is_new = bool(self.folders) and not self.library.revision()
        self._offers = offer_sface and is_new and gallery.recognizer.spec == Recognizer().spec
        self._state = ScanState()
        self._thread: threading.Thread | None = None
        self._stopping, self._turn = threading.Event(), threading.Lock()

    def state(self) -> ScanState:
        gallery = self._gallery
        self._offers = self._offers and not gallery.people() and not gallery.last_change()
        has_folders = bool(self.folders or self._scanned_folders())
        possible = has_folders and not gallery.store.database.read_only
        return replace(self._state, possible=possible, offers_sface=self._offers)

    def start(self, *, sface: bool | None = None) -> None:
        """Scan, unless a scan is running. `sface` is the answer to the offer."""
        with self._turn:
            self._gallery.store.database.check_writable()
            check_sources(self.folders, self._scanned_folders())
            if sface:
                self._take_up_sface()
            self._offers = self._offers and sface is None
            if not self._state.running:
                self._state = ScanState(running=True)
                self._stopping.clear()
                self._thread = threading.Thread(target=self._run, daemon=True)
                self._thread.start()

    def stop(self) -> None:
        """End a scan at its next file. It keeps its work, and the next one finishes it."""
        self._stopping.set()
        if self._thread is not None:
            self._thread.join()

    def _take_up_sface(self) -> None:
        if not self.state().offers_sface:
            raise InputError("This library has its method. Change it with subface rebuild.")
        recognizer = Recognizer("sface")
        _ = recognizer.pairs  # downloads the networks, so that a failure changes nothing
        self.stop()
        if self.library.revision() and self.state().offers_sface:
            self.library.drop()  # sface finds faces that the default has missed
        self._gallery.use_method(recognizer)

    def _scanned_folders(self) -> list[str]:
        with (store := self._gallery.store).reading():
            return store.files.folders(Folder.SCANNED)

    def _advance(self, done: int, total: int) -> None:
        if self._stopping.is_set():
            raise _Stopped
        self._state = replace(self._state, done=done, total=total)

    def _run(self) -> None:
        outcome = ScanState(error="The scan failed. See the server's terminal.")
        try:
            result = self.library.scan(self.folders, jobs=self._jobs)
            errors, remarks = map(printable, result.errors), map(printable, result.remarks)
            outcome = ScanState(
                result=replace(result, errors=tuple(errors), remarks=tuple(remarks))
            )
        except _Stopped:
            outcome = ScanState()
        except SubfaceError as error:
            outcome = ScanState(error=printable(str(error)))
        finally:
            self._state = outcome
