"""What Windows and macOS do differently, with their system calls mocked."""

import errno
import os
import sys
import threading
from pathlib import Path

import pytest
from click.testing import CliRunner
from scenes import write_people
from threadpoolctl import ThreadpoolController

from subface import Gallery, parallel
from subface.cli.app import app
from subface.files.folders import find_photos
from subface.files.labels import labelled_photos


def test_folders_are_walked_on_a_drive_that_numbers_every_file_0(tmp_path, monkeypatch):
    write_people(tmp_path / "all", photos=1)
    (tmp_path / "all/Ada/loop").symlink_to(tmp_path / "all")
    real = Path.stat

    def numberless(path, **options):
        mode, _, *rest = real(path, **options)
        return os.stat_result((mode, 0, *rest))

    monkeypatch.setattr(Path, "stat", numberless)
    assert len(list(find_photos([tmp_path]))) == 3
    assert [photo.name for photo in labelled_photos(tmp_path / "all")] == ["Ada", "Bob", "Cy"]


def test_work_is_shared_out_where_threadpoolctl_finds_no_blas(monkeypatch):
    monkeypatch.setattr(parallel, "_blas", lambda: ThreadpoolController().select(user_api="none"))
    monkeypatch.setattr(parallel, "job_count", lambda _: 2)
    assert len(set(parallel.share_out(lambda _: threading.get_ident(), range(4)))) == 2


@pytest.mark.parametrize(
    ("system", "file", "status"), [("win32", None, 141), ("win32", "a?", 2), ("linux", None, 2)]
)
def test_a_closed_pipe_is_an_invalid_argument_on_windows(system, file, status, monkeypatch):
    def fail(*_, **__):
        raise OSError(errno.EINVAL, "Invalid argument", file)

    monkeypatch.setattr(sys, "platform", system)
    monkeypatch.setattr(Gallery, "open", fail)
    assert CliRunner().invoke(app, ["list", "people.db"]).exit_code == status
