"""Names and corrections, and how the index follows the gallery."""

import hashlib
import io
import shutil
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest
from albums import ADA, BOB, face_in, found, grouped
from PIL import Image, ImageOps
from scenes import portraits, scene

import subface
from subface import Gallery, InputError, Library, NotIndexedError, ReadOnlyError
from subface.library import naming
from subface.methods.gabor.method import GaborK2DPCA
from subface.storage.faces import NewFace
from subface.storage.files import IndexedPhoto


def edit(path):
    """Save a photo again, smaller and with a border, as an editor might."""
    with Image.open(path) as photo:
        ImageOps.expand(photo, (40, 0, 0, 0)).save(path, quality=90)


def test_naming_a_group_leaves_the_ids_of_the_others(scanned):
    assert grouped(scanned) == {1: ADA, 2: BOB, 3: ["c0"]}
    result = subface.name(scanned, 2, "Bob")
    assert (result.faces, result.enrolled, result.photos) == (4, 4, 4)
    assert grouped(scanned) == {1: ADA, 3: ["c0"]}
    assert scanned.identify(scene(portraits("Bob")[6]))[0].name == "Bob"


def test_a_name_that_exists_adds_to_that_person(named):
    subface.name(named, 3, "Bob")
    assert [(person.name, person.faces) for person in named.people()] == [("Ada", 5), ("Bob", 5)]
    assert found(named, "Bob") == [*BOB, "c0"]


def test_enrolling_names_faces_without_a_scan_and_no_stranger(scanned):
    scanned.enroll("Ada", [scene(path) for path in portraits("Ada")[8:]])
    scanned.enroll("Dee", [scene(path) for path in portraits("Dee")[:3]])
    assert (found(scanned, "Ada"), found(scanned, "Dee")) == (ADA, [])
    assert list(grouped(scanned)) == [2, 3]
    # A list of groups from before still serves.
    assert subface.name(scanned, 1, "Ada").faces == 8


def test_the_pages_of_the_browser(library, named, album):
    ada, bob = (person.id for person in named.people())
    assert library.summary() == subface.Summary(True, 13, 13, 12, 1, 1, 0)
    assert [(one.person, one.photos) for one in library.people()] == [(ada, 8), (bob, 4)]
    everything = library.faces(person=ada)
    assert library.faces(person="Ada", offset=2, limit=3) == everything[2:5]
    (match,) = library.photos([ada, "Bob"])
    assert library.path(match.photo) == album / "both.jpg"
    assert [(f.name, f.size) for f in library.faces(photo=match.photo)] == [
        (name, Image.open(album / "both.jpg").size) for name in ("Ada", "Bob")
    ]
    assert len(library.photos([ada, bob], any=True, offset=1)) == 10
    (group,) = library.groups()
    assert Image.open(io.BytesIO(library.thumbnail(group.covers[0]))).mode == "RGB"
    for missing in (library.thumbnail, library.path, library.ignore_group):
        with pytest.raises(NotIndexedError):
            missing(999)
        with pytest.raises(InputError):
            missing(2**70)


def test_a_rejection_outlasts_scans_moves_edits_and_naming(library, named, album):
    revision = library.revision()
    library.reject([face_in(library, "a0", person="Ada")])
    assert library.revision() != revision
    (album / "a0.jpg").rename(album / "moved.jpg")
    subface.scan(named)
    edit(album / "moved.jpg")
    assert subface.scan(named).read == 1
    assert found(named, "Ada") == ADA[1:]
    assert not library.suggestions("Ada")
    (group,) = (group for group, photos in grouped(named).items() if photos == ["moved"])
    library.assign([face_in(library, "moved", group=group)], "Ada")
    assert len(found(named, "Ada")) == 8


def test_a_late_rejection_leaves_another_name_alone(library, named):
    library.reject([face_in(library, "b0", person="Bob")], "Ada")
    assert found(named, "Bob") == BOB


def test_a_face_that_loses_its_name_is_no_longer_enrolled(library, named, album):
    enrolled = {face.source_hash for face in named.faces("Ada")}
    stems = [
        p.stem for p in album.iterdir() if hashlib.sha256(p.read_bytes()).hexdigest() in enrolled
    ]
    library.assign([face_in(library, stem, person="Ada") for stem in stems], "Twin")
    assert {face.source_hash for face in named.faces("Twin")} == enrolled
    assert len(named.faces("Ada")) == 3  # her other faces have taken their place
    assert sorted(found(named, "Twin")) == sorted(stems)


def test_a_stray_enrolment_is_taken_back_with_its_face(scanned, album):
    scanned.enroll("Ada", [album / "a0.jpg", album / "a1.jpg", album / "a2.jpg"])
    (stray,) = scanned.enroll("Ada", album / "c0.jpg")
    assert "c0" in found(scanned, "Ada")
    scanned.remove_face(stray.id)
    assert found(scanned, "Ada") == ADA


def test_ignoring_outlasts_scans_and_edits_until_it_is_undone(library, named, album):
    library.ignore([face_in(library, "a0", person="Ada")])
    library.ignore_group(3)
    edit(album / "a0.jpg")
    subface.scan(named)
    assert (found(named, "Ada"), grouped(named)) == (ADA[1:], {})
    library.restore(face.id for face in library.faces(ignored=True))
    assert (found(named, "Ada"), list(grouped(named).values())) == (ADA, [["c0"]])


def test_merging_and_splitting_groups_outlast_scans(scanned, album):
    library = Library(scanned)
    assert library.merge_groups([3, 2]) == 2
    library.ungroup([face_in(library, "a0", group=1)])
    scene(portraits("Ada")[8]).save(album / "a8.jpg")
    subface.scan(scanned)
    assert grouped(scanned) == {1: [*ADA[1:-1], "a8", "both"], 2: [*BOB, "c0"], 4: ["a0"]}


def test_a_second_face_in_a_photo_needs_a_clear_match(library, named, album, monkeypatch):
    monkeypatch.setattr(naming, "repeat_threshold", lambda *_: np.inf)
    scene(*portraits("Ada")[8:]).save(album / "mirror.jpg")
    subface.scan(named)
    (suggestion,) = library.suggestions()
    assert (suggestion.name, library.path(suggestion.photo).stem) == ("Ada", "mirror")
    assert [one.looks_like for one in subface.groups(named)] == [None, "Ada"]
    library.assign([suggestion.face], suggestion.person)
    (other,) = library.suggestions()
    library.assign([other.face], "Ada")
    assert [face.name for face in library.faces(photo=other.photo)] == ["Ada", "Ada"]


def test_rename_and_merge_carry_names_and_rejections(library, named):
    library.reject([face_in(library, "b0", person="Bob")])
    named.rename("Ada", "Ada L.")
    assert found(named, "Ada L.") == ADA
    named.merge("Bob", "Ada L.")
    assert found(named, "Ada L.") == [*ADA[:-1], "b1", "b2", "both"]
    assert all(face.confirmed for face in library.faces(person="Ada L."))


def test_taking_a_name_away_leaves_a_group(named):
    assert named.unname("Bob") == 4
    assert (len(named.people()), grouped(named)) == (1, {2: BOB, 3: ["c0"]})


@pytest.mark.slow
@pytest.mark.parametrize("read_only", [False, True])
def test_a_new_model_makes_the_templates_again(library, named, monkeypatch, read_only):
    library.reject([face_in(library, "a0", person="Ada")])
    named.enroll("Cy", [scene(path) for path in portraits("Cy")[1:4]])
    named.close()
    before, embed = named.path.read_bytes(), GaborK2DPCA.embed
    monkeypatch.setattr(GaborK2DPCA, "fingerprint", "another")
    monkeypatch.setattr(GaborK2DPCA, "embed", lambda *given: -embed(*given))
    with Gallery.open(named.path, read_only=read_only) as gallery:
        assert (found(gallery, "Ada"), found(gallery, "Cy")) == (ADA[1:], ["c0"])
        assert list(grouped(gallery).values()) == [["a0"]]
    assert (named.path.read_bytes() == before) == read_only


def test_rebuilding_for_another_method_and_back(data, scanned, album):
    subface.name(scanned, 1, "Ada")
    scanned.rebuild("pca")
    assert found(scanned, "Ada") == ADA
    with pytest.raises(InputError, match="cannot score a pair"):
        subface.scan(scanned)
    scanned.rebuild("sface")
    scene(portraits("Ada")[8]).save(album / "z.jpg")
    assert subface.scan(scanned).read == 1
    assert (found(scanned, "Ada"), list(grouped(scanned).values())) == ([*ADA, "z"], [BOB, ["c0"]])


def test_a_reader_follows_a_writer(named):
    with Gallery.open(named.path, read_only=True) as reader:
        named.enroll("Cy", [scene(path) for path in portraits("Cy")[1:4]])
        assert found(reader, "Cy") == ["c0"]
        with pytest.raises(ReadOnlyError):
            Library(reader).ignore([1])
        named.remove("Ada")
        assert Library(reader).summary().faces == 5
        subface.unscan(named)
        assert not Library(reader).summary().scanned


def test_threads_browse_and_correct_during_a_scan(scanned, album):
    library = Library(scanned)
    for number, path in enumerate(portraits("Dee")):
        scene(path).save(album / f"d{number}.jpg")
    with ThreadPoolExecutor(4) as pool:
        work = [pool.submit(subface.scan, scanned), pool.submit(library.name, 1, "Ada")]
        work += [pool.submit(library.groups) for _ in range(20)]
        for one in work:
            one.result()
    assert found(scanned, "Ada") == ADA
    assert sum(one.faces for one in library.groups()) == 15


def test_a_removed_person_is_gone_from_the_file_and_stays_gone(scanned, album):
    (album / "Ada Lovelace").mkdir()
    shutil.move(album / "a0.jpg", album / "Ada Lovelace")
    subface.scan(scanned)
    subface.name(scanned, 1, "Ada Lovelace")
    library, index = Library(scanned), scanned.store
    faces = sorted(face.id for face in library.faces(person="Ada Lovelace"))
    traces = [b"Lovelace", hashlib.sha256((album / "a1.jpg").read_bytes()).digest()[:16]]
    traces += [library.thumbnail(face)[700:732] for face in faces]
    with index.reading():
        traces += [template.tobytes()[:32] for template in index.faces.templates(faces)]
    assert sum(trace in scanned.path.read_bytes() for trace in traces) > len(faces)
    scanned.remove("Ada Lovelace")
    (album / "a1.jpg").rename(album / "Ada Lovelace/moved.jpg")
    with (album / "a2.jpg").open("ab") as file:
        file.write(b"a photo manager's tags")
    subface.scan(scanned)
    assert not [trace for trace in traces if trace in scanned.path.read_bytes()]
    assert grouped(scanned) == {2: BOB, 3: ["c0"]}
    subface.scan(scanned, reread=True)
    assert [one.faces for one in subface.groups(scanned)] == [8, 4, 1]


@pytest.mark.slow
def test_nothing_that_is_forgotten_survives_in_a_busy_file(scanned):
    rng, index = np.random.default_rng(0), scanned.store
    method, traces, gone = scanned.recognizer.method, {}, []
    for step in range(500):
        path, digest, jpeg = (
            f"/{rng.bytes(rng.integers(9, 90)).hex()}",
            rng.bytes(32),
            rng.bytes(rng.integers(99, 7000)),
        )
        template = rng.integers(-99, 99, method.width).astype(method.dtype)
        with index.writing():
            photo = index.files.add_photo(IndexedPhoto(digest[:16], (99, 99), None))
            index.files.put(path, photo, rng.bytes(16), rng.bytes(16))
            index.faces.index(
                photo, rng.bytes(16), NewFace((0, 0, 9, 9), digest, False, jpeg, template)
            )
            traces[path] = [path.encode()[:17], digest[:16], jpeg[:16], template.tobytes()[:16]]
            touched = index.files.at(other := rng.choice(list(traces)))
            index.files.put(other, touched.photo, rng.bytes(16), rng.bytes(16))
            if step > 100 and step % 4:
                index.files.forget([index.files.at(victim := rng.choice(list(traces))).id])
                left = index.faces.detach(index.files.forget_photos_without_files())
                index.faces.delete_unused(face.id for face in left)
                gone += traces.pop(victim)
    data = scanned.path.read_bytes()
    assert all(kept[0] in data for kept in traces.values())
    assert not [trace for trace in gone if trace in data]


def test_dropping_the_index_leaves_the_people_and_no_path(named, album):
    size = named.path.stat().st_size
    assert subface.unscan(named) == 13
    assert len(named.people()) == 2
    assert album.name.encode() not in named.path.read_bytes()
    assert Path(named.path).stat().st_size < size
    subface.scan(named, album)
    assert found(named, "Ada") == ADA
