import shutil

import pytest
from scenes import blank, portraits, scene

import subface
from subface import Gallery, Library


@pytest.fixture(scope="session")
def originals(tmp_path_factory):
    folder = tmp_path_factory.mktemp("originals")
    for name, count in (("Ada", 7), ("Bob", 3), ("Cy", 1)):
        for number, path in enumerate(portraits(name)[:count]):
            scene(path).save(folder / f"{name[0].lower()}{number}.jpg", quality=95)
    scene(portraits("Ada")[7], portraits("Bob")[4]).save(folder / "both.jpg", quality=95)
    blank().save(folder / "wall.png")
    return folder


@pytest.fixture
def album(originals, tmp_path):
    """Seven photos of Ada (a0 to a6), three of Bob, the two together, one of Cy, and a wall."""
    return shutil.copytree(originals, tmp_path / "album")


@pytest.fixture
def scanned(album, tmp_path):
    """An open gallery with the album's index: Ada is group 1, Bob 2 and Cy 3."""
    with Gallery.create(tmp_path / "g.db") as gallery:
        gallery.store.database.execute("PRAGMA synchronous = OFF")
        subface.scan(gallery, album)
        yield gallery


@pytest.fixture
def named(scanned):
    """The same with Ada and Bob named."""
    subface.name(scanned, 1, "Ada")
    subface.name(scanned, 2, "Bob")
    return scanned


@pytest.fixture
def library(named):
    return Library(named)
