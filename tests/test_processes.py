import os
import pickle
import signal
import subprocess
import sys
import threading
import time
import warnings
from contextlib import closing, suppress
from pathlib import Path

import pytest
from scenes import NAMES, portraits, scene

from subface import Gallery, Library, processes
from subface.errors import MissingDecoderError, SubfaceError
from subface.parallel import ordered_map, stop_if_given_up

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="only Linux forks")
# A program that was started in the background would ignore Ctrl-C.
PREAMBLE = """import functools, operator, os, signal, time
from subface.parallel import ordered_map
signal.signal(signal.SIGINT, signal.default_int_handler)"""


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
    path.write_text(f"{PREAMBLE}\n{text}")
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


def test_warnings_and_errors_come_back(forking):
    def work(item):
        if item == 1:
            warnings.warn("cut short", stacklevel=1)
        if item == 2:
            raise MissingDecoderError("a.nef: reading a raw file", "formats")

    results = batch(work)
    with pytest.warns(UserWarning, match="cut short"):
        assert [next(results), next(results)] == [None, None]
    with pytest.raises(MissingDecoderError, match=r"^a\.nef: reading a raw file needs the 'for"):
        next(results)


def test_an_error_that_cannot_be_pickled_keeps_its_words(forking):
    def work(_):
        raise ValueError("the cause", lambda: None)

    with pytest.raises(RuntimeError, match="the cause"):
        list(batch(work))


def test_a_fork_keeps_none_of_the_callers_pipes_open(forking):
    reader = subprocess.Popen(["cat"], stdin=subprocess.PIPE)
    with closing(batch(abs, 1000)) as results:
        assert [next(results) for _ in range(20)] == list(range(20))
        reader.stdin.close()
        assert reader.wait(timeout=20) == 0


def test_an_interrupted_batch_ends_while_its_traceback_lives(forking):
    def interrupt(*_):
        raise KeyboardInterrupt

    before = threading.active_count()
    with pytest.raises(KeyboardInterrupt) as caught:
        list(batch(abs, progress=interrupt))
    time.sleep(0.1)
    assert caught.tb
    assert threading.active_count() <= before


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
        raise OSError("too many processes")

    monkeypatch.setattr(os, "fork", refuse)
    assert set(batch(lambda _: os.getpid())) == {os.getpid()}


THREAD = "import threading; threading.Thread(target=time.sleep, args=[60], daemon=True).start()"
either_start = pytest.mark.parametrize("start", ["", THREAD], ids=["forked", "new interpreters"])


@either_start
def test_a_script_needs_no_main_guard_and_no_file_of_its_folder_is_run(tmp_path, start):
    (folder := tmp_path / "elsewhere").mkdir()
    (folder / "pickle.py").write_text("raise SystemExit")
    work = "ordered_map(operator.call, [os.getpid] * 200, total=200, jobs=2, portable=True)"
    process = script(tmp_path, f"{start}\nprint(os.getpid() in list({work}))", cwd=folder)
    assert process.communicate(timeout=60) == ("False\n", "")


def test_work_that_a_new_interpreter_cannot_load_goes_to_threads(tmp_path):
    text = f"""{THREAD}
def own(_):
    return os.getpid()
for work in own, lambda _: os.getpid():
    print(set(ordered_map(work, range(200), total=200, jobs=2, portable=True)) == {{os.getpid()}})
"""
    assert script(tmp_path, text).communicate(timeout=60) == ("True\nTrue\n", "")


@either_start
@pytest.mark.parametrize("ending", ["ctrl-c", "kill"])
def test_no_worker_outlives_its_parent_or_says_anything(tmp_path, start, ending):
    # Ctrl-C does not wait for an item. After a kill, a worker ends with the one in hand.
    text = f"""{start}
items = [os.getpid] + [functools.partial(time.sleep, {0.02 if ending == "kill" else 600})] * 999
try:
    for worker in ordered_map(operator.call, items, total=1000, jobs=2, portable=True):
        print(worker, flush=True)
except KeyboardInterrupt:
    pass
"""
    process = script(tmp_path, text, start_new_session=True)
    worker = int(process.stdout.readline())
    assert worker != process.pid
    if ending == "kill":
        process.kill()
    else:
        os.killpg(process.pid, signal.SIGINT)
    assert process.communicate(timeout=20)[1] == ""
    for _ in range(200):
        if not is_running(worker):
            return
        time.sleep(0.05)
    pytest.fail("a worker is still running")


def is_running(pid):
    with suppress(OSError):
        return "zombie" not in Path(f"/proc/{pid}/status").read_text()
    return False


@pytest.mark.parametrize("start", ["_forks", pytest.param("_interpreters", marks=pytest.mark.slow)])
def test_processes_and_threads_give_the_same_gallery(tmp_path, forking, monkeypatch, start):
    folder = tmp_path / "photos"
    for name in NAMES[:2]:
        (folder / name).mkdir(parents=True)
        for number, path in enumerate(portraits(name)[:3]):
            scene(path).save(folder / name / f"{number}.png")
    (folder / NAMES[0] / "broken.png").write_bytes(b"no photo")
    started, starter = [], getattr(processes, start)

    def counted(*arguments):
        started.append(starter(*arguments))
        return started[-1]

    def outcome(jobs):
        with Gallery.create(tmp_path / f"{jobs}.db") as gallery:
            enrolled = gallery.enroll(folder, jobs=jobs)
            scan = Library(gallery).scan(folder, jobs=jobs)
            return enrolled, scan, gallery.identify(folder, jobs=jobs)

    monkeypatch.setattr(processes, "_forks", counted)
    assert outcome(2) == outcome(1)
    assert len(list(filter(None, started))) == 3
