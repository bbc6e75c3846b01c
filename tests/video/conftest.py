import pytest
from clips import free_port
from scenes import NAMES, portraits, scene

from subface.api.gallery import Gallery


@pytest.fixture(scope="session")
def gallery(tmp_path_factory):
    """Ada, Bob and Cy, from photos that no clip shows."""
    with Gallery.create(tmp_path_factory.mktemp("media") / "people.db") as gallery:
        for name in NAMES[:3]:
            gallery.enroll(name, [scene(photo) for photo in portraits(name)[:4]])
        yield gallery


@pytest.fixture
def port():
    return free_port()
