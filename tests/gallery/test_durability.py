"""Kills, full disks, and many users at once. Children are forked, which spares their start-up."""

import itertools
import multiprocessing
import os
import random
import resource
import shutil
import signal
import time
from concurrent.futures import ThreadPoolExecutor

import cv2
import numpy as np
import pytest
from scenes import NAMES, portraits, scene

from subface import Recognizer
from subface.api.gallery import Gallery
from subface.errors import GalleryError
from subface.files.photos import acquire
from subface.methods.gabor.method import GaborK2DPCA
from subface.people.enrollment import batch

FORK = multiprocessing.get_context("fork")
PEOPLE = {name: portraits(name)[:3] for name in NAMES[:4]}
pytestmark = pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")


@pytest.fixture
def quick(monkeypatch):
    """Faces and templates are worked out beforehand, so that the time goes into storing them."""
    paths = [path for paths in PEOPLE.values() for path in paths]
    faces = {acquire(path).digest: Recognizer().detect(path, cropped=True) for path in paths}
    templates = {face: Recognizer().embed([face]) for (face,) in faces.values()}
    monkeypatch.setattr(GaborK2DPCA, "detect", lambda _, photo, search: faces[photo.digest])
    monkeypatch.setattr(
        GaborK2DPCA, "embed", lambda _, faces: np.vstack([templates[f] for f in faces])
    )
    monkeypatch.setattr(batch, "_COMMIT_SECONDS", 0)


def enroll_everyone(path, report=lambda name: None):
    with Gallery.create(path, exist_ok=True) as gallery:
        for name, photos in PEOPLE.items():
            gallery.enroll(name, photos, cropped=True)
            report(name)


def state(path):
    with Gallery.open(path) as gallery:
        return gallery.people(), gallery.identify(PEOPLE["Ada"][0], cropped=True, top=4)


def start(target, *arguments):
    child = FORK.Process(target=target, args=arguments, daemon=True)
    child.start()
    return child


@pytest.mark.slow
def test_a_hundred_kills_lose_nothing_that_was_reported(quick, tmp_path):
    enroll_everyone(tmp_path / "whole.db")
    expected = state(tmp_path / "whole.db")
    began = time.monotonic()
    start(enroll_everyone, tmp_path / "timed.db").join(60)
    duration = time.monotonic() - began
    rng, kills, mid_write = random.Random(0), 0, 0
    while kills < 100:
        path = tmp_path / f"{rng.random()}.db"
        reader, writer = os.pipe()
        child = start(
            enroll_everyone, path, lambda name, to=writer: os.write(to, f"{name} ".encode())
        )
        os.close(writer)
        child.join(rng.uniform(0, duration))
        child.kill()
        child.join(60)
        assert child.exitcode in (0, -signal.SIGKILL)
        kills += child.exitcode != 0
        # Follow the job's length, which changes with the machine's load.
        duration *= 1.02 if child.exitcode else 0.8
        mid_write += os.path.exists(f"{path}-journal")  # noqa: PTH110
        with os.fdopen(reader) as pipe:
            reported = pipe.read().split()
        if reported or path.exists():
            with Gallery.open(path) as gallery:
                assert all(len(gallery.faces(name)) == 3 for name in reported)
        enroll_everyone(path)
        assert state(path) == expected
        path.unlink()
    assert mid_write > 0


@pytest.mark.slow
def test_a_killed_rebuild_leaves_the_old_gallery_or_the_new(path, tmp_path):
    def rebuild(path, fatal_step=None):
        steps = itertools.count()

        def die_on_time():
            if next(steps) == fatal_step:
                os.kill(os.getpid(), signal.SIGKILL)

        with Gallery.open(path) as gallery:
            database = gallery.store.database
            database.execute("PRAGMA cache_size = 1")  # so that changes spill into the file early
            database.execute("PRAGMA cache_spill = 1")
            database._connection.set_progress_handler(die_on_time, 1)
            gallery.rebuild("pca")
        return next(steps)

    old = state(path)
    steps = rebuild(whole := shutil.copy(path, tmp_path / "whole.db"))
    new, half_written = state(whole), 0
    assert old != new
    for step in np.linspace(0, steps - 1, 15, dtype=int):
        child = start(rebuild, copy := shutil.copy(path, tmp_path / f"{step}.db"), step)
        child.join(60)
        assert child.exitcode == -signal.SIGKILL
        half_written += os.path.exists(f"{copy}-journal") and copy.read_bytes() != path.read_bytes()  # noqa: PTH110
        assert state(copy) in (old, new)
    assert half_written > 0


def test_a_full_disk_loses_nothing(quick, tmp_path):
    Gallery.create(path := tmp_path / "g.db").close()
    limit = path.stat().st_size + 60_000

    def fill():
        resource.setrlimit(resource.RLIMIT_FSIZE, (limit, limit))
        with pytest.raises(GalleryError, match="full"):
            enroll_everyone(path)

    child = start(fill)
    child.join(60)
    assert child.exitcode == 0
    assert 3 <= sum(person.faces for person in state(path)[0]) < 12
    enroll_everyone(path)
    enroll_everyone(tmp_path / "whole.db")
    assert state(path) == state(tmp_path / "whole.db")


def test_an_interrupt_in_mid_write_changes_nothing(gallery, monkeypatch):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = gallery.faces("Ada")
    with monkeypatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(GaborK2DPCA, "centroid", interrupt)
        gallery.remove_face(before[0].id)
    assert gallery.faces("Ada") == before


def test_processes_create_enrol_and_identify_at_once(quick, tmp_path):
    path = tmp_path / "g.db"
    children = [start(enroll_everyone, path, lambda _: state(path)) for _ in range(4)]
    for child in children:
        child.join(60)
    assert [child.exitcode for child in children] == [0] * 4
    assert [person.faces for person in state(path)[0]] == [3] * 4


def test_a_batch_runs_in_a_child_of_a_process_that_has_used_opencv(quick, tmp_path):
    cv2.GaussianBlur(np.zeros((2000, 2000), np.uint8), (9, 9), 2)  # starts its worker threads
    child = start(enroll_everyone, tmp_path / "g.db")
    child.join(60)
    assert child.exitcode == 0


def test_an_open_reader_sees_changes(gallery):
    probe = scene(portraits("Ada")[4], portraits("Dee")[1])
    assert [face.name for face in gallery.identify(probe)] == ["Ada", None]
    with Gallery.open(gallery.path) as writer:
        writer.remove("Cy")
        writer.enroll("Dee", [scene(photo) for photo in portraits("Dee")[:3]])
        writer.rename("Ada", "spare")
        writer.rename("Dee", "Ada")
        writer.rename("spare", "Dee")
    assert [face.name for face in gallery.identify(probe)] == ["Dee", "Ada"]
    assert [person.name for person in gallery.people()] == ["Ada", "Bob", "Dee"]


def test_threads_share_one_gallery(quick, tmp_path):
    def work(name):
        for photo in PEOPLE[name]:
            gallery.enroll(name, photo, cropped=True)
            assert gallery.identify(photo, cropped=True)[0].candidates[0].name == name

    with Gallery.create(tmp_path / "g.db") as gallery, ThreadPoolExecutor(8) as pool:
        list(pool.map(work, list(PEOPLE) * 4))
        assert [person.faces for person in gallery.people()] == [3] * 4
