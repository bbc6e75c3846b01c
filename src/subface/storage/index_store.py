"""The photo index as one recogniser sees it, and the transactions in which to use it."""

from collections.abc import Iterator
from contextlib import contextmanager

from subface.errors import NotIndexedError
from subface.storage.index_views import IndexViews
from subface.storage.indexed_faces import IndexedFaces
from subface.storage.indexed_files import IndexedFiles
from subface.storage.store import Store


class IndexStore:
    """The gallery's `store` with its index: the `whole`, its `files`, `faces` and `views`."""

    def __init__(self, store: Store) -> None:
        self.store, self.recognizer, self.whole = store, store.recognizer, store.photo_index
        self.path = store.database.path
        self.files = IndexedFiles(store.database)
        self.faces = IndexedFaces(store.database, store.recognizer.method)
        self.views = IndexViews(store.database)

    @contextmanager
    def looking(self) -> Iterator[bool]:
        """A transaction for reading, which says whether there is an index."""
        with self.store.reading():
            if self.store.database.read_only:
                self.whole.drop_stale_shadow()
            yield self.whole.exists()

    @contextmanager
    def reading(self) -> Iterator[None]:
        """The same, or `NotIndexedError`."""
        with self.looking():
            self._check_exists()
            yield

    @contextmanager
    def writing(self) -> Iterator[None]:
        """A transaction that changes the index, and perhaps the people."""
        with self.store.writing():
            self._check_exists()
            yield
            self.whole.advance()

    @contextmanager
    def updating(self) -> Iterator[None]:
        """`writing`, for what follows from the stored faces: in memory, for a read-only file."""
        if self.store.database.read_only:
            with self.reading():
                self.whole.shadow(self.recognizer.fingerprint)
                yield
        else:
            with self.writing():
                yield

    def forget_photos_without_files(self) -> None:
        """Overwrite them and their faces."""
        for photo in self.files.forget_photos_without_files():
            for face in self.faces.of_photo(photo):
                self.whole.erase_face(face.id)
                self.faces.delete(face.id)

    def _check_exists(self) -> None:
        if not self.whole.exists():
            raise NotIndexedError(f"{self.path} has no photo index. Scan a folder of photos first.")
