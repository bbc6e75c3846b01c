import os
import pickle
import signal
import subprocess
import sys
import time
import warnings
from concurrent.futures import ProcessPoolExecutor

import pytest
from scenes import NAMES, portraits, scene

from subface import Gallery, Library, processes
from subface.errors import MissingDecoderError, SubfaceError
from subface.parallel import ordered_map, stop_if_given_up

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")


@pytest.fixture
def forking(monkeypatch):
    """The test runner has idle threads, which would rule a fork out."""
    monkeypatch.setattr(processes, "may_fork", lambda: True)
    monkeypatch.setattr(processes, "_REPAY_FORK", 1)


def batch(work, total=20, **options):
    return ordered_map(work, range(total), total=total, jobs=2, **{"portable": True} | options)


def script(tmp_path, text, **options):
    """With no main guard."""
    path = tmp_path / "script.py"
    path.write_text(f"import os, time\nfrom subface.parallel import ordered_map\n{text}")
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return subprocess.Popen([sys.executable, path], **pipes, **options)


def test_only_portable_work_leaves_the_process(forking):
    numbers, workers = zip(*batch(lambda item: (item, os.getpid())), strict=True)
    assert numbers == tuple(range(20))
    assert os.getpid() not in workers
    assert set(batch(lambda _: os.getpid(), portable=False)) == {os.getpid()}


def test_items_are_taken_only_a_little_ahead(forking):
    items = iter(range(1000))
    results = ordered_map(abs, items, total=1000, jobs=2, portable=True)
    next(results)
    results.close()
    assert next(items) <= 8


def test_warnings_and_errors_come_back_in_their_turn(forking):
    def work(item):
        if item == 1:
            warnings.warn("cut short", stacklevel=1)
        if item == 2:
            raise MissingDecoderError("a.nef: reading a raw file", "formats")

    results = batch(work)
    next(results)
    with pytest.warns(UserWarning, match="cut short"):
        next(results)
    with pytest.raises(MissingDecoderError, match=r"^a\.nef: reading a raw file needs the 'for"):
        next(results)


def test_an_error_survives_pickling():
    error = MissingDecoderError("This", "formats")
    assert str(pickle.loads(pickle.dumps(error))) == str(error)


def test_a_killed_worker_is_reported(forking):
    with pytest.raises(SubfaceError, match="worker process was killed"):
        list(batch(lambda _: os.kill(os.getpid(), signal.SIGKILL)))


@pytest.mark.parametrize("portable", [True, False])
def test_long_work_ends_when_its_batch_is_given_up(forking, portable):
    def endless(_):
        while True:
            stop_if_given_up()
            time.sleep(0.01)

    def stop():
        raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        next(batch(endless, portable=portable, waiting=stop))


def test_threads_serve_where_there_are_no_processes(forking, monkeypatch):
    def refuse(*_):
        raise OSError("no shared memory")

    monkeypatch.setattr(ProcessPoolExecutor, "__init__", refuse)
    assert set(batch(lambda _: os.getpid())) == {os.getpid()}


@pytest.mark.parametrize(
    "start",
    ["", "import threading; threading.Thread(target=time.sleep, args=[60], daemon=True).start()"],
    ids=["forked", "started afresh beside a thread"],
)
def test_a_script_needs_no_main_guard(tmp_path, start):
    work = "ordered_map(lambda _: os.getpid(), range(200), total=200, jobs=2, portable=True)"
    process = script(tmp_path, f"{start}\nprint(os.getpid() in list({work}))")
    assert process.communicate(timeout=60) == ("False\n", "")


@pytest.mark.parametrize("ending", ["ctrl-c", "kill"])
def test_no_worker_outlives_its_parent_or_says_anything(tmp_path, ending):
    text = """
def work(_):
    time.sleep(0.02)
    return os.getpid()
try:
    for worker in ordered_map(work, range(9999), total=9999, jobs=2, portable=True):
        print(worker, flush=True)
except KeyboardInterrupt:
    pass
"""
    process = script(tmp_path, text, start_new_session=True)
    assert int(process.stdout.readline()) != process.pid
    if ending == "kill":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGINT)
    # The pipes close only when the last worker has gone.
    assert process.communicate(timeout=20)[1] == ""


def test_processes_and_threads_give_the_same_gallery(tmp_path, forking, monkeypatch):
    folder = tmp_path / "photos"
    for name in NAMES[:2]:
        (folder / name).mkdir(parents=True)
        for number, path in enumerate(portraits(name)[:3]):
            scene(path).save(folder / name / f"{number}.png")
    (folder / NAMES[0] / "broken.png").write_bytes(b"no photo")
    started, start = [], processes.start_workers

    def counted(*arguments, **options):
        started.append(start(*arguments, **options))
        return started[-1]

    def outcome(jobs):
        with Gallery.create(tmp_path / f"{jobs}.db") as gallery:
            enrolled = gallery.enroll(folder, jobs=jobs)
            scan = Library(gallery).scan(folder, jobs=jobs)
            return enrolled, scan, gallery.identify(folder, jobs=jobs)

    monkeypatch.setattr(processes, "start_workers", counted)
    assert outcome(2) == outcome(1)
    assert len(list(filter(None, started))) == 3
