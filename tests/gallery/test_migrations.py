"""Files that earlier releases wrote.

format-1.sqlite holds drawn faces, under a fingerprint that no face model has. format-2.sqlite holds
an index of the striped photos of `ALBUM`. In it Ada, Bob and Gil were named, a0 was rejected as
Ada, c0 and c1 were ignored, d0 was taken out of its group, the groups of e0 and f0 were merged, Gil
was removed and Zoë enrolled. Last, with no command after them to let the index follow, b0 was moved
to Rob and h0 was enrolled as Zoë.
"""

import itertools
import multiprocessing
import os
import shutil
import signal
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest
from albums import face_in, found, grouped
from stripes import toy_photo, toy_recognizer

import subface
from subface import Gallery, GalleryError, Library, Person
from subface.storage import database
from subface.storage.records import stored_face
from subface.storage.schema import FORMAT_VERSION

ALBUM = {
    f"{letter}{shot}": [(person, shot)]
    for person, (letter, shots) in enumerate(zip("abcdefgh", (7, 3, 2, 3, 1, 1, 2, 2), strict=True))
    for shot in range(shots)
} | {"both": [(0, 9), (6, 9)]}
NAMED = {
    "Ada": ["a1", "a2", "a3", "a4", "a5", "a6", "both"],
    "Bob": ["b1", "b2"],
    "Rob": ["b0"],
    "Zoë": ["h0", "h1"],
}
GROUPS = {4: ["d1", "d2"], 7: ["e0", "f0"], 9: ["a0"], 10: ["d0"]}


def old_file(version, path):
    return shutil.copy(Path(__file__).with_name(f"format-{version}.sqlite"), path)


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def names(gallery):
    return {person.name: found(gallery, person) for person in gallery.people()}


@pytest.mark.parametrize("read_only", [False, True])
def test_format_1(tmp_path, read_only):
    path = old_file(1, tmp_path / "g.db")
    before = path.read_bytes()
    rows = sql(path, "SELECT crop, cropped, x, y, width, height FROM faces WHERE crop IS NOT NULL")
    with Gallery.open(path, read_only=read_only) as gallery:
        assert gallery.people() == [Person("Round", 2), Person("Zoë", 1)]
        assert [face.id for face in gallery.faces("Zoë")] == [4]
        assert gallery.info().format == (1 if read_only else FORMAT_VERSION)
        faces = gallery.identify_faces([stored_face(*row) for row in rows])
    assert [face.candidates[0].name for face in faces] == ["Round", "Round", "Zoë"]
    assert (path.read_bytes() == before) == read_only


@pytest.mark.parametrize("fingerprint", ["first", "a newer model"])
@pytest.mark.parametrize("read_only", [False, True])
def test_format_2(tmp_path, read_only, fingerprint):
    path = old_file(2, tmp_path / "g.db")
    before = path.read_bytes()
    with Gallery.open(path, read_only=read_only, recognizer=toy_recognizer(fingerprint)) as gallery:
        library = Library(gallery)
        assert [person.id for person in gallery.people()] == [1, 2, 5, 4]
        assert [face.id for face in gallery.faces("Ada")] == [2, 3, 4, 5, 12]
        assert names(gallery) == NAMED
        assert library.summary() == subface.Summary(True, 22, 20, 12, 6, 4, 2)
        assert grouped(gallery) == GROUPS
        assert [(face.id, face.confirmed) for face in library.faces(person="Rob")] == [(14, True)]
        assert [face.confirmed for face in library.faces(person="Zoë")] == [True, False]
        assert gallery.last_change() is None
    assert (path.read_bytes() == before) == read_only


def test_the_decisions_of_format_2_go_on_holding(tmp_path):
    (album := tmp_path / "album").mkdir()
    for stem, faces in ALBUM.items():
        toy_photo(*faces).save(album / f"{stem}.png")
    path = old_file(2, tmp_path / "g.db")
    with Gallery.open(path, recognizer=toy_recognizer()) as gallery:
        library = Library(gallery)
        subface.scan(gallery, album)
        assert (names(gallery), grouped(gallery)) == (NAMED, GROUPS)
        for stem in set(ALBUM) - {"g0", "g1", "both"}:
            toy_photo(*ALBUM[stem], side=96).save(album / f"{stem}.png")
        for stem in ("g0", "both"):
            with (album / f"{stem}.png").open("ab") as file:
                file.write(b"a photo manager's tags")
        assert subface.scan(gallery, album).faces == 20
        assert (names(gallery), grouped(gallery)) == (NAMED, GROUPS)
        subface.name(gallery, 4, "Dee")
        assert found(gallery, "Dee") == ["d1", "d2"]
        assert face_in(library, "c0", ignored=True)
        assert gallery.enroll("Eve", toy_photo((4, 20)))[0].id > 15
        gallery.remove("Zoë")
    assert "Zoë".encode() not in path.read_bytes()


@pytest.mark.parametrize("version", [1, 2])
@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning")
def test_a_killed_migration_leaves_a_whole_format(tmp_path, monkeypatch, version):
    def migrate(path, fatal_step=None):
        steps = itertools.count()

        def die_on_time(_):
            if next(steps) == fatal_step:
                os.kill(os.getpid(), signal.SIGKILL)

        def connect(uri, connect=database._connect):
            connection = connect(uri)
            connection.execute("PRAGMA cache_size = 1")  # so that changes reach the file early
            connection.execute("PRAGMA cache_spill = 1")
            connection.set_trace_callback(die_on_time)
            return connection

        with monkeypatch.context() as patch:
            patch.setattr(database, "_connect", connect)
            Gallery.open(path, rebuild=toy_recognizer()).close()
        return next(steps)

    def content(path):
        with Gallery.open(path, rebuild=toy_recognizer()) as gallery:
            return [gallery.faces(one) for one in gallery.people()], Library(gallery).summary()

    steps = migrate(whole := old_file(version, tmp_path / "whole.db"))
    formats = set()
    for step in range(steps - 1, 0, -steps // 8):
        path = old_file(version, tmp_path / f"{step}.db")
        child = multiprocessing.get_context("fork").Process(target=migrate, args=(path, step))
        child.start()
        child.join(60)
        assert child.exitcode == -signal.SIGKILL
        formats.update(*sql(path, "PRAGMA user_version"))
        assert content(path) == content(whole)
    assert formats == set(range(version, FORMAT_VERSION + 1))


def test_an_old_file_that_lacks_a_table_is_left_as_it_is(tmp_path):
    sql(path := old_file(2, tmp_path / "g.db"), "DROP TABLE index_rejections")
    before = path.read_bytes()
    with pytest.raises(GalleryError, match="damaged"):
        Gallery.open(path)
    assert path.read_bytes() == before
