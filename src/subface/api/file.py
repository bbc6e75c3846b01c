"""The part of `Gallery` that concerns the file as a whole: making, opening and rebuilding it."""

import os
from pathlib import Path
from typing import Self

from subface.errors import GalleryError, InputError, NotEnoughDataError, SubfaceError
from subface.faces.decision import DEFAULT_FALSE_ALARMS, check_false_alarms
from subface.faces.results import GalleryInfo
from subface.parallel import Progress
from subface.recognizer import MethodLike, Recognizer
from subface.storage.database import IN_MEMORY, Database, create_file
from subface.storage.store import Store


class GalleryFile:
    """See `Gallery`."""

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
            gallery._use_method(None if method is None else chosen)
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
        return self._store.database.path

    @property
    def recognizer(self) -> Recognizer:
        """Finds and embeds the faces that this gallery compares."""
        return self._store.recognizer

    @property
    def revision(self) -> int:
        """A number that rises whenever any program changes the people. It is cheap to poll."""
        with self._store.reading():
            return self._store.revision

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
                if fitted := store.fitted():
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
            )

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

    def _use_method(self, method: MethodLike) -> None:
        """Take up the method while nobody is enrolled, and after that refuse another."""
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
