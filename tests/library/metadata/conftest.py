"""The album of the folder above, scanned once and put back in place for each test."""

import shutil

import pytest

import subface


def opened(gallery):
    gallery.store.database.execute("PRAGMA synchronous = OFF")
    return gallery


@pytest.fixture(scope="session")
def place(originals, tmp_path_factory):
    folder = tmp_path_factory.mktemp("place")
    for file in ("scanned.db", "second.db"):  # a copy would share the first edition
        subface.scan(
            folder / file, shutil.copytree(originals, folder / "album", dirs_exist_ok=True)
        )
    shutil.copy(folder / "scanned.db", folder / "named.db")
    subface.name(folder / "named.db", 1, "Ada")
    subface.name(folder / "named.db", 2, "Bob")
    return folder


@pytest.fixture
def album(originals, place):
    shutil.rmtree(place / "album", ignore_errors=True)
    return shutil.copytree(originals, place / "album")


def _copy_of(name):
    @pytest.fixture
    def gallery(place, album, tmp_path):
        with opened(subface.Gallery.open(shutil.copy(place / name, tmp_path))) as copy:
            yield copy

    return gallery


scanned, named, second = map(_copy_of, ("scanned.db", "named.db", "second.db"))


@pytest.fixture
def empty(tmp_path):
    with opened(subface.Gallery.create(tmp_path / "empty.db")) as gallery:
        yield gallery
