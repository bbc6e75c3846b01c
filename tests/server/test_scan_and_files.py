"""The background scan, and the originals."""

import io
import shutil
import threading
import time
import tracemalloc
from zipfile import ZipFile

import pytest
from stripes import Stripes, toy_photo, toy_recognizer

from subface import Gallery, Library, serve
from subface.errors import InputError
from subface.library.results import Original
from subface.server import Server
from subface.server.archives import zipped


@pytest.fixture
def toys(tmp_path):
    (folder := tmp_path / "toys").mkdir()
    for shot in range(20):
        toy_photo((shot % 2, shot)).save(folder / f"{shot}.png")
    (folder / "notes.txt").write_text("no photo")
    with Gallery.create(tmp_path / "toys.db", toy_recognizer()) as gallery:
        yield gallery, folder


def finished(api):
    while (state := api.get("/api/library/scan").json())["running"]:
        time.sleep(0.02)
    return state


def test_folders_are_scanned_at_the_start_and_again_on_request(start, toys):
    _, api = start(*toys)
    assert finished(api)["result"]["read"] == 20
    assert [one["source"] for one in api.get("/api/library/skipped").json()] == [
        str(toys[1] / "notes.txt")
    ]
    toy_photo((2, 0)).save(toys[1] / "new.png")
    assert api.post("/api/library/scan?folder=elsewhere").status_code == 422
    assert api.post("/api/library/scan?sface=true").status_code == 422
    assert api.post("/api/library/scan").status_code == 202
    assert finished(api)["result"]["read"] == 1
    assert len(api.get("/api/library/groups?singles=false").json()) == 2


def test_stopping_the_server_stops_the_scan_and_the_next_finishes_it(toys, monkeypatch):
    detect, began, threads = Stripes.detect, threading.Event(), set(threading.enumerate())

    def slowly(*arguments):
        began.set()
        time.sleep(0.2)
        return detect(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Stripes, "detect", slowly)
        with Server(*toys, port=0, jobs=1) as server:
            assert began.wait(30)
    state = server.scan.state()
    assert (state.running, state.result, state.error) == (False, None, None)
    assert not [one for one in set(threading.enumerate()) - threads if "_run" in one.name]
    assert Library(toys[0]).scan().photos == 20


def test_a_mistyped_folder_leaves_no_gallery(tmp_path):
    with pytest.raises(InputError, match="no such file or folder"):
        serve(tmp_path / "new.db", tmp_path / "Pictrues")
    assert not (tmp_path / "new.db").exists()


def test_a_search_or_a_selection_is_downloaded_by_its_ticket_alone(api, library, photos):
    def fetch(answer):
        return api.get(answer.json()["link"], headers={"Authorization": ""})

    query = {"person": 1, "since": "2015", "until": "2016"}
    found = api.get("/api/library/search", params=query).json()["photos"]
    assert [one["taken"][:4] for one in found] == ["2015", "2016"]
    archive = ZipFile(io.BytesIO(fetch(api.post("/api/library/download", params=query)).content))
    assert [archive.read(name) for name in archive.namelist()] == [
        (photos / f"Ada-{number}.jpg").read_bytes() for number in (5, 4)
    ]
    one = fetch(api.post("/api/library/download", json={"photos": [found[0]["photo"]]}))
    assert one.content == (photos / "Ada-5.jpg").read_bytes()
    assert one.headers["Content-Disposition"].startswith('attachment; filename="2015-06-30')
    assert api.get("/file?ticket=unknown").status_code == 404

    (photos / "Ada-5.jpg").unlink()
    answer = api.post("/api/library/download", params=query)
    assert (answer.json()["files"], answer.json()["missing"]) == (1, 1)
    assert b"Ada-5.jpg" in ZipFile(io.BytesIO(fetch(answer).content)).read("missing.txt")
    shutil.rmtree(photos)
    assert api.post("/api/library/download", params=query).status_code == 404


def test_a_ticket_expires(api, library, monkeypatch):
    monkeypatch.setattr("subface.server.routes.files._DOWNLOAD_SECONDS", -1)
    link = api.post("/api/library/download?person=1").json()["link"]
    assert api.get(link).status_code == 404


def test_an_archive_is_never_whole_in_memory(tmp_path):
    (large := tmp_path / "large.mp4").write_bytes(bytes(20 << 20))
    tracemalloc.start()
    size = sum(map(len, zipped([Original(1, str(large), "large.mp4")])))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 5 << 20 < 20 << 20 < size
