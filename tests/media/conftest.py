import shlex

import pytest
from scenes import NAMES, portraits, scene
from typer.testing import CliRunner

from subface.cli.app import app
from subface.gallery import Gallery


@pytest.fixture(scope="session")
def gallery(tmp_path_factory):
    """Ada, Bob and Cy, from photos that no clip shows."""
    with Gallery.create(tmp_path_factory.mktemp("media") / "people.db") as gallery:
        for name in NAMES[:3]:
            gallery.enroll(name, [scene(photo) for photo in portraits(name)[:4]])
        yield gallery


@pytest.fixture
def run(tmp_path, monkeypatch):
    """Run a command line in an empty folder."""
    monkeypatch.chdir(tmp_path)

    def run(line, status=0):
        result = CliRunner().invoke(app, shlex.split(line), catch_exceptions=False)
        assert result.exit_code == status, result.output
        return result

    return run
