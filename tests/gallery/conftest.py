import shutil

import pytest
from scenes import NAMES, portraits, scene

from subface.api.gallery import Gallery


@pytest.fixture(scope="session")
def three_people(tmp_path_factory):
    path = tmp_path_factory.mktemp("gallery") / "original.db"
    with Gallery.create(path) as gallery:
        for name in NAMES[:3]:
            gallery.enroll(name, [scene(photo) for photo in portraits(name)[:3]])
    return path


@pytest.fixture
def path(three_people, tmp_path):
    """A closed gallery of Ada, Bob and Cy, three photos each."""
    return shutil.copy(three_people, tmp_path / "people.db")


@pytest.fixture
def gallery(path):
    with Gallery.open(path) as gallery:
        yield gallery
