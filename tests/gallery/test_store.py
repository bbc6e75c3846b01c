"""What the file holds, refuses and forgets."""

import pickle
import sqlite3
import stat
from contextlib import closing
from pathlib import PureWindowsPath

import numpy as np
import pytest
from scenes import NAMES, portraits, scene

from subface.api.gallery import Gallery
from subface.errors import GalleryError, InputError, ReadOnlyError
from subface.faces.face import Face
from subface.storage.database import file_uri
from subface.storage.records import FaceRecord

PROBE = scene(portraits("Ada")[4], portraits("Dee")[0])


def sql(path, statement):
    with closing(sqlite3.connect(path)) as connection, connection:
        return connection.execute(statement).fetchall()


def noise(rng, count, width=1024):
    """Made-up faces and templates."""
    sides = rng.integers(8, 90, count)
    faces = [Face((0, 0, 9, 9), rng.integers(0, 256, (s, s), np.uint8), True) for s in sides]
    return faces, rng.integers(-127, 128, (count, width), np.int8)


def test_a_new_gallery_is_one_private_file(tmp_path):
    path = tmp_path / "odd ?#%41 näme"
    with Gallery.create(path) as gallery:
        gallery.enroll("Ada", portraits("Ada")[0], cropped=True)
    assert list(tmp_path.iterdir()) == [path]
    assert stat.S_IMODE(path.stat().st_mode) == 0o600
    with pytest.raises(GalleryError, match="closed"):
        gallery.people()
    with pytest.raises(GalleryError, match="already exists"):
        Gallery.create(path)


def test_a_mistyped_path_creates_nothing(tmp_path):
    with pytest.raises(GalleryError, match="no such gallery"):
        Gallery.open(tmp_path / "typo.db")
    with pytest.raises(GalleryError, match="Check its folder"):
        Gallery.create(tmp_path / "typo/g.db")
    assert list(tmp_path.iterdir()) == []


def test_a_gallery_in_memory_has_no_file(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    with Gallery.create(":memory:") as gallery, Gallery.create(":memory:") as other:
        gallery.enroll("Ada", scene(portraits("Ada")[0]))
        assert [face.name for face in gallery.identify(PROBE)] == ["Ada", None]
        assert (gallery.info().faces, other.info().faces) == (1, 0)
    assert list(tmp_path.iterdir()) == []


def test_sqlite_takes_the_address_of_a_windows_share(path):
    assert file_uri(PureWindowsPath(r"C:\a b\g.db")) == "file:///C:/a%20b/g.db"
    assert file_uri(PureWindowsPath(r"\\nas\a b\g.db")) == "file:////nas/a%20b/g.db"
    # Here, the first two folders stand in for the server and the share.
    uri = file_uri(PureWindowsPath(f"/{path}"))
    with closing(sqlite3.connect(f"{uri}?mode=ro", uri=True)) as connection:
        assert connection.execute("SELECT count(*) FROM faces").fetchone() == (9,)


def test_commits_reach_the_disk_on_macos_too(gallery):
    assert gallery.store.database.execute("PRAGMA fullfsync").fetchone() == (1,)


def foreign(path):
    path.unlink()
    sql(path, "PRAGMA journal_mode = WAL")
    sql(path, "CREATE TABLE people (name)")


def overwrite(path, at, junk):
    data = path.read_bytes()
    path.write_bytes(data[:at] + junk + data[at + len(junk) :])


SPOILED = {
    "foreign": (foreign, "not a subface gallery"),
    "pickle": (lambda path: path.write_bytes(pickle.dumps(list(range(999)))), "not a subface"),
    "empty": (lambda path: path.write_bytes(b""), "not a subface gallery"),
    "newer": (lambda path: sql(path, "PRAGMA user_version = 4"), "newer subface"),
    "truncated": (lambda path: path.write_bytes(path.read_bytes()[:40_000]), "damaged"),
    "zeroed pages": (lambda path: overwrite(path, 40_960, bytes(30_000)), "damaged"),
    "bad schema": (
        lambda path: overwrite(path, path.read_bytes().index(b"TABLE"), b"\xff"),
        "damaged",
    ),
    "no table": (lambda path: sql(path, "DROP TABLE people"), "damaged"),
    "wrong bits": (lambda path: sql(path, "UPDATE people SET name = 'Adb'"), "damaged"),
}


@pytest.mark.parametrize("kind", SPOILED)
def test_other_files_are_refused_and_untouched(kind, path):
    spoil, cause = SPOILED[kind]
    spoil(path)
    before = path.read_bytes()
    with pytest.raises(GalleryError, match=cause):
        Gallery.create(path, exist_ok=True)
    assert path.read_bytes() == before
    assert list(path.parent.iterdir()) == [path]


def test_a_read_only_gallery_is_searched_but_not_changed(path):
    with Gallery.open(path, read_only=True) as gallery:
        assert gallery.identify(PROBE)[0].name == "Ada"
        with pytest.raises(ReadOnlyError, match="read-only"):
            gallery.enroll("Dee", PROBE)
        with pytest.raises(ReadOnlyError, match="read-only"):
            gallery.remove("Ada")


@pytest.mark.parametrize("read_only", [False, True])
def test_another_face_models_templates_are_rebuilt(path, read_only):
    with Gallery.open(path) as gallery:
        expected = gallery.identify(PROBE, top=3)
    sql(path, "UPDATE state SET fingerprint = 'older'")
    sql(path, "UPDATE enrolled_templates SET vector = randomblob(99)")
    before = path.read_bytes()
    with Gallery.open(path, read_only=read_only) as gallery:
        assert gallery.identify(PROBE, top=3) == expected
        assert (path.read_bytes() == before) == read_only
        with Gallery.open(path) as writer:
            writer.remove("Bob")
        assert [person.name for person in gallery.people()] == ["Ada", "Cy"]


@pytest.mark.slow
@pytest.mark.parametrize("method", ["gabor-k2dpca", "pca"])
def test_answers_depend_on_the_stored_faces_alone(method, tmp_path):
    photos = [(name, photo) for name in NAMES[:4] for photo in portraits(name)[:3]]
    with (
        Gallery.create(tmp_path / "a", method) as one,
        Gallery.create(tmp_path / "b", method) as two,
    ):
        for name, photo in photos:
            one.enroll(name, photo, cropped=True)
        two.enroll("Eve", portraits("Eve")[:2], cropped=True)
        (extra,) = two.enroll("Bob", portraits("Bob")[7], cropped=True)
        for index in np.random.default_rng(0).permutation(len(photos)):
            two.enroll(*photos[index], cropped=True)
        two.identify(PROBE)
        two.remove("Eve")
        two.remove_face(extra.id)
        assert one.identify(PROBE, top=4) == two.identify(PROBE, top=4)


def test_a_gallery_kept_open_through_changes_answers_as_a_fresh_one(tmp_path):
    """From nobody upwards, with one change between searches and with many."""
    rng = np.random.default_rng(0)
    probes = noise(rng, 3, 1024)[1]
    with Gallery.create(tmp_path / "g.db") as gallery:
        gallery.store.database.execute("PRAGMA synchronous = OFF")
        for changes in [1] * 30 + [3, 25, 2, 1]:
            for _ in range(changes):
                names = [person.name for person in gallery.people()]
                kind = rng.choice(["new", "new", "more", "remove", "rename"]) if names else "new"
                name = rng.bytes(4).hex() if kind == "new" else str(rng.choice(names))
                if kind == "remove":
                    gallery.remove(name)
                elif kind == "rename":
                    gallery.rename(name, rng.bytes(4).hex())
                else:
                    gallery.enroll_faces(name, *noise(rng, 2, 1024))
            with Gallery.open(gallery.path) as fresh:
                expected = fresh.identify_templates(probes, top=99)
            assert gallery.identify_templates(probes, top=99) == expected


def test_templates_of_another_shape_are_not_stored(gallery):
    with pytest.raises(InputError, match="rows of 1024 numbers"):
        gallery.enroll_faces("Dee", *noise(np.random.default_rng(0), 1, width=700))
    assert len(gallery.people()) == 3


@pytest.mark.slow
def test_what_is_removed_leaves_no_bytes_behind(tmp_path):
    """Enough churn for SQLite to move rows about, if they were deleted and not blanked."""
    rng = np.random.default_rng(0)
    traces, gone = {}, []
    with Gallery.create(tmp_path / "g.db") as gallery:
        gallery.store.database.execute("PRAGMA synchronous = OFF")
        for step in range(600):
            name = rng.bytes(rng.integers(8, 60)).hex()
            faces, templates = noise(rng, 2)
            gallery.enroll_faces(name, faces[:1], templates[:1])
            gallery.enroll_faces(name, faces[1:], templates[1:])
            record = FaceRecord.of(name, faces[0], templates[0])
            pieces = (
                record.png[50:],
                templates[1].tobytes(),
                gallery.recognizer.method.centroid(templates).tobytes(),
            )
            traces[name] = [name.encode(), record.hash, *(piece[:16] for piece in pieces)]
            if step > 100:
                victim = rng.choice(list(traces))
                gallery.move(gallery.person(victim).cover, "moved first")
                gallery.merge(victim, "moved first")
                gallery.rename("moved first", "renamed first")
                gallery.remove("renamed first")
                gone += traces.pop(victim)
        (file,) = tmp_path.iterdir()
    data = file.read_bytes()
    assert all(kept[0] in data and kept[1] in data for kept in traces.values())
    assert not [trace for trace in gone if trace in data]


@pytest.mark.parametrize("limit", [None, 200, 50, 20, 3])
def test_the_sample_follows_its_contract(limit, tmp_path):
    rng = np.random.default_rng(1)
    people = []
    with Gallery.create(tmp_path / "g.db") as gallery:
        for count in (30, 1, 12, 9, 25):
            faces, templates = noise(rng, count)
            gallery.enroll_faces(str(count), faces, templates)
            hashes = [FaceRecord.of("", face, None).hash for face in faces]
            people.append(sorted(zip(hashes, templates.tolist(), strict=True)))
        with gallery.store.reading():
            templates, rows = gallery.store.people.roster().sample(limit)
    each = None if limit in (None, 200) else max(8, limit // 5)
    expected = [(row, t) for row, faces in enumerate(sorted(people)) for _, t in faces[:each]]
    assert list(zip(rows.tolist(), templates.tolist(), strict=True)) == expected[:limit]
