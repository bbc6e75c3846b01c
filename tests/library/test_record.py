"""What the user said is never lost or overruled, erasure takes its due, and slips are undone."""

import os
import shutil
import sqlite3
from pathlib import Path

import pytest
from albums import face_in, found, grouped
from PIL import Image, ImageOps, PngImagePlugin
from stripes import toy_photo, toy_recognizer

import subface
from subface import Erasure, Gallery, Library, NotEnoughDataError, NotIndexedError, UndoError
from subface.files.names import printable
from subface.files.photos import acquire
from subface.library import scanning

ADA, BOB = ["a0", "a1", "a2", "a3", "both"], ["b0", "b1", "both"]


@pytest.fixture
def home(tmp_path):
    """Ada (a0 to a3), Bob, the two together, and Cy. a0 and Cy's photos are in a sub-folder."""
    (tmp_path / "home/trip").mkdir(parents=True)
    for stem in ("trip/a0", "a1", "a2", "a3", "b0", "b1", "trip/c0", "trip/c1"):
        toy_photo(("abc".index(stem[-2]), int(stem[-1]))).save(tmp_path / f"home/{stem}.png")
    toy_photo((0, 9), (1, 9)).save(tmp_path / "home/both.png")
    return tmp_path / "home"


@pytest.fixture
def fresh(home, tmp_path):
    """Its index: Ada is group 1, Bob 2 and Cy 3."""
    with Gallery.create(tmp_path / "g.db", toy_recognizer()) as gallery:
        gallery.store.database.execute("PRAGMA synchronous = OFF")
        subface.scan(gallery, home)
        yield gallery


@pytest.fixture
def decided(fresh, home):
    """Ada is named, a0 is not her, and Cy is ignored."""
    subface.name(fresh, 1, "Ada")
    subface.reject(fresh, "Ada", home / "trip/a0.png")
    subface.ignore(fresh, 3)
    return fresh


@pytest.fixture
def cli(run, monkeypatch):
    """The command line, for a gallery of the toy method."""
    monkeypatch.setattr("subface.storage.store.parse_method", lambda _: toy_recognizer().method)
    return run


def decisions_hold(gallery):
    summary = Library(gallery).summary()
    return (len(found(gallery, "Ada")), summary.ignored, summary.faces) == (4, 2, 10)


def save_again(path, to=None, change=lambda photo: photo):
    (tags := PngImagePlugin.PngInfo()).add_text("Title", "new metadata")
    with Image.open(path) as photo:
        changed = change(photo.copy())
    path.unlink()
    changed.save(to or path, pnginfo=tags)


def larger(photo):
    return ImageOps.scale(photo, 1.5)


def interrupt_a_scan(gallery, *folders, after):
    def interrupt(done, _):
        if done > after:
            raise KeyboardInterrupt

    with pytest.MonkeyPatch.context() as patch, pytest.raises(KeyboardInterrupt):
        patch.setattr(scanning, "_COMMIT_SECONDS", -1)
        subface.scan(gallery, *folders, progress=interrupt)


# Decisions are not lost.


def test_a_folder_that_is_moved_out_and_back(decided, home, tmp_path):
    picture = Library(decided).thumbnail(face_in(Library(decided), "c0", ignored=True))
    (home / "trip").rename(tmp_path / "away")
    assert subface.scan(decided).dormant == 3
    assert not [gone for gone in (b"/trip", picture) if gone in decided.path.read_bytes()]
    (tmp_path / "away").rename(home / "back")
    assert subface.scan(decided).dormant == 0
    assert decisions_hold(decided)


@pytest.mark.parametrize("change", [lambda photo: photo, larger, ImageOps.mirror])
@pytest.mark.parametrize("meanwhile", ["nothing", "a scan without them", "an interrupted scan"])
def test_files_that_are_renamed_and_written(decided, home, tmp_path, change, meanwhile):
    ids = {face.id for face in Library(decided).faces(person="Ada")}
    (new := tmp_path / "new").mkdir()
    for number, path in enumerate(sorted(home.rglob("?[0-9].png"))):
        save_again(path, new / f"{9 - number}.png", change)
    if meanwhile == "a scan without them":
        subface.scan(decided)
    new.rename(home / "new")
    if meanwhile == "an interrupted scan":
        interrupt_a_scan(decided, after=5)
    subface.scan(decided)
    assert decisions_hold(decided)
    assert {face.id for face in Library(decided).faces(person="Ada")} == ids


@pytest.mark.parametrize("change", [lambda photo: photo, larger])
def test_files_that_are_written_under_each_others_names(decided, home, change):
    for old, new in [("trip/a0", "spare"), ("a1", "trip/a0"), ("a2", "a1"), ("spare", "a2")]:
        save_again(home / f"{old}.png", home / f"{new}.png", change)
    subface.scan(decided)
    assert sorted(found(decided, "Ada")) == ["a0", "a1", "a3", "both"]


def test_a_rejection_does_not_spread_to_the_photo_that_takes_its_files_name(fresh, home):
    fresh.enroll("Ada", toy_photo((0, 20)))
    subface.reject(fresh, "Ada", home / "a1.png")
    save_again(home / "a1.png", home / "a4.png")
    save_again(home / "a2.png", home / "a1.png")
    subface.scan(fresh)
    assert sorted(found(fresh, "Ada")) == ["a0", "a1", "a3", "both"]


def test_a_scanned_folder_that_is_renamed_and_saved_again(decided, home, tmp_path):
    for path in list(home.rename(tmp_path / "new").rglob("*.png")):
        save_again(path, change=larger)
    subface.scan(decided, tmp_path / "new")
    subface.unscan(decided, home)
    assert decisions_hold(decided)


def test_a_mount_point_with_a_hidden_file(decided, home, tmp_path):
    home.rename(tmp_path / "unplugged")
    home.mkdir()
    (home / ".DS_Store").touch()
    assert subface.scan(decided).offline == 9
    assert decisions_hold(decided)


def test_a_deleted_copy_of_a_photo_on_an_unplugged_drive(decided, home, tmp_path):
    (desk := tmp_path / "desk").mkdir()
    (desk / "notes.txt").touch()
    shutil.copy(home / "trip/a0.png", desk)
    home.rename(tmp_path / "unplugged")
    subface.scan(decided, desk)
    (desk / "a0.png").unlink()
    subface.scan(decided)
    (tmp_path / "unplugged").rename(home)
    subface.scan(decided)
    assert decisions_hold(decided)


def test_a_copy_with_other_metadata_shares_the_decision_until_it_is_undone(decided, home):
    save_again(shutil.copy(home / "trip/c0.png", home / "x.png"), home / "copy.png")
    subface.scan(decided)
    assert Library(decided).summary().ignored == 3
    decided.undo()
    assert grouped(decided)[3] == ["copy", "c0", "c1"]


def test_an_original_that_returns_beside_its_edit(decided, home):
    original = (home / "trip/a0.png").read_bytes()
    save_again(home / "trip/a0.png", change=larger)
    subface.scan(decided)
    (home / "original.png").write_bytes(original)
    subface.scan(decided)
    assert found(decided, "Ada") == ADA[1:]


def test_another_shot_inherits_nothing(decided, home):
    (home / "trip/a0.png").unlink()
    toy_photo((0, 4)).save(home / "a4.png")
    assert subface.scan(decided).dormant == 1
    assert "a4" in found(decided, "Ada")


def test_a_jpeg_is_known_by_its_pixels_and_orientation(tmp_path):
    def checksum(zoom=1, orientation=None, **options):
        exif = Image.Exif()
        exif.update({0x0112: orientation} if orientation else {})
        toy_photo((0, 0), (1, 0)).save(tmp_path / "p.jpg", exif=exif, **options)
        return acquire(tmp_path / "p.jpg", zoom=lambda _: zoom).checksum

    assert checksum() == checksum(zoom=4) == checksum(orientation=1, comment=b"\xff\xda\xff\xd9")
    assert len({checksum(), checksum(orientation=2), checksum(quality=50)}) == 3


# Decisions are not overruled.


@pytest.mark.parametrize("how", ["name", "enroll"])
def test_a_face_taken_out_of_a_group_does_not_get_its_name(fresh, how):
    library = Library(fresh)
    library.ungroup([face_in(library, "a0", group=1)])
    library.name(1, "Ada") if how == "name" else fresh.enroll("Ada", toy_photo((0, 20)))
    subface.scan(fresh)
    assert (found(fresh, "Ada"), library.suggestions()) == (ADA[1:], [])


def test_a_face_stays_out_of_its_first_group_when_merged_with_another(fresh):
    library = Library(fresh)
    library.ungroup([face := face_in(library, "a0", group=1)])
    library.merge_groups([3, 4])
    library.name(1, "Ada")
    assert found(fresh, "Ada") == ADA[1:]
    library.ungroup([face])
    assert grouped(fresh)[3] == ["c0", "c1"]


@pytest.mark.parametrize("named_by", ["a decision", "their scores"])
def test_a_rejection_outlasts_taking_the_name_away(fresh, home, named_by):
    if named_by == "a decision":
        subface.name(fresh, 1, "Ada")
    else:
        fresh.enroll("Ada", toy_photo((0, 20)))
    subface.reject(fresh, "Ada", home / "trip/a0.png")
    subface.scan(fresh)
    fresh.unname("Ada")
    assert grouped(fresh)[1] == ADA[1:]
    subface.name(fresh, 1, "Ada")
    assert found(fresh, "Ada") == ADA[1:]


def test_taking_a_name_away_leaves_the_rejected_faces_together(decided, home):
    subface.reject(decided, "Ada", home / "a1.png")
    decided.unname("Ada")
    subface.scan(decided)
    assert ["a1", "a0"] in grouped(decided).values()


def test_a_face_taken_out_of_a_group_can_get_another_name(fresh):
    library = Library(fresh)
    library.merge_groups([1, 3])
    library.ungroup([face_in(library, "c0", group=1)])
    fresh.enroll("Cy", toy_photo((2, 20)))
    assert found(fresh, "Cy") == ["c0", "c1"]


def test_rejected_faces_are_not_enrolled_after_saving_again_and_merging(fresh, home):
    subface.name(fresh, 1, "Ada")
    subface.name(fresh, 3, "Cy")
    photos = [home / "trip/c0.png", home / "trip/c1.png"]
    for path in photos:
        save_again(path, change=larger)
    subface.scan(fresh)
    fresh.merge("Cy", "Ada")
    subface.reject(fresh, "Ada", photos)
    assert fresh.person("Ada").faces == 5
    assert fresh.identify(toy_photo((2, 20)))[0].score < 0.1


def test_rejecting_the_only_face_keeps_the_person_and_says_so(fresh, home, cli):
    fresh.enroll("Cy", home / "trip/c0.png")
    assert "Cy has no enrolled face left" in cli("reject g.db Cy home/trip/c0.png").stderr
    assert (fresh.people(), found(fresh, "Cy")) == ([subface.Person("Cy", 0)], [])
    assert fresh.identify(home / "trip/c0.png")[0].name is None
    with pytest.raises(NotEnoughDataError):
        fresh.verify("Cy", home / "trip/c0.png")
    fresh.enroll("Cy", toy_photo((2, 20)))
    assert found(fresh, "Cy") == ["c1"]


@pytest.mark.parametrize("through_a_link", [False, True])
def test_an_unscanned_folder_stays_out_until_it_is_named(fresh, home, tmp_path, through_a_link):
    (tmp_path / "link").symlink_to(home)
    assert subface.unscan(fresh, tmp_path / ("link" if through_a_link else "home") / "trip") == 3
    assert (subface.scan(fresh).photos, subface.scan(fresh, home).photos) == (6, 6)
    assert b"/trip" not in fresh.path.read_bytes()
    assert (subface.scan(fresh, home / "trip").photos, subface.scan(fresh).photos) == (9, 9)


@pytest.mark.parametrize("way", ["commands", "library", "seen"])
def test_naming_a_group_names_only_what_was_seen(fresh, home, cli, way):
    library = Library(fresh)
    seen = cli("groups g.db") if way == "commands" else library.groups()[0].seen
    toy_photo((0, 4)).save(home / "a4.png")
    subface.scan(fresh)
    if way == "commands":
        assert "Named 5 faces" in cli("name g.db 1 Ada").stdout
    elif way == "seen":
        assert library.groups()[0].faces == 6
        library.name(1, "Ada", seen=seen)
    else:
        library.name(1, "Ada")
    confirmed = [face.photo for face in library.faces(person="Ada") if face.confirmed]
    assert sorted(library.path(photo).stem for photo in confirmed) == ADA


# Erasure.


def test_other_photos_under_the_same_names_are_not_erased(decided, home):
    decided.remove("Ada")
    toy_photo((4, 0)).save(home / "a1.png")
    save_again(home / "both.png", change=ImageOps.mirror)
    subface.scan(decided)
    assert grouped(decided)[2] == BOB
    assert ["a1"] in grouped(decided).values()


@pytest.mark.parametrize("change", [lambda photo: photo, larger])
def test_a_rejected_face_is_neither_named_nor_erased_while_a_scan_is_unfinished(
    decided, home, change
):
    for path in (home / "trip/a0.png", home / "trip/c1.png"):
        save_again(path, change=change)
    interrupt_a_scan(decided, after=1)
    assert found(decided, "Ada") == ADA[1:]
    decided.remove("Ada")
    subface.scan(decided)
    assert ["a0"] in grouped(decided).values()


def test_removing_takes_the_indexed_faces_with_no_read_between(fresh):
    fresh.enroll("Ada", toy_photo((0, 20)))
    fresh.remove("Ada")
    assert grouped(fresh) == {2: BOB, 3: ["c0", "c1"]}


def test_removing_one_face_takes_its_picture(fresh, home):
    (result,) = fresh.enroll("Ada", home / "a1.png")
    picture = Library(fresh).thumbnail(result.id)
    assert fresh.preview_remove(id=result.id) == Erasure(("Ada",), 1, 1, 1, 0, 1, 1)
    assert picture in fresh.path.read_bytes()
    fresh.remove_face(result.id)
    save_again(home / "a1.png")
    assert subface.scan(fresh).faces == 9
    assert picture not in fresh.path.read_bytes()
    with pytest.raises(NotIndexedError):
        Library(fresh).thumbnail(result.id)


def test_a_folder_named_after_the_person_goes_and_is_still_scanned(fresh, tmp_path):
    (folder := tmp_path / "dee_Dawson/2019").mkdir(parents=True)
    toy_photo((3, 0)).save(folder / "one.png")
    toy_photo().save(folder / "wall.png")
    subface.scan(fresh, folder)
    subface.name(fresh, 4, "Dee Dawson")
    subface.tag(fresh)
    fresh.remove("Dee Dawson")
    assert subface.scan(fresh).unchanged == 11
    assert b"Dawson" not in fresh.path.read_bytes()
    subface.tag(fresh)
    assert not list(folder.glob("*.xmp"))


def test_erasure_says_beforehand_what_it_takes(decided, home):
    library, before = Library(decided), decided.path.read_bytes()
    assert decided.preview_remove("Ada") == Erasure(("Ada",), 4, 4, 4, 0, 4, 3)
    preview = library.preview_unscan(home / "trip")
    assert (preview, decided.path.read_bytes()) == (Erasure((), 0, 3, 3, 3, 3, 3), before)
    assert library.unscan(home / "trip") == preview
    assert decided.last_change() is None


def test_dormant_decisions_can_be_erased_alone(decided, home, cli):
    template = decided.recognizer.method.embed(decided.recognizer.detect(home / "trip/c0.png"))
    shutil.rmtree(home / "trip")
    assert "about 3 faces in photos that are gone" in cli("scan g.db").stderr
    assert template.tobytes() in decided.path.read_bytes()
    assert "about 3 faces" in cli("unscan g.db --dormant").stderr
    assert template.tobytes() not in decided.path.read_bytes()
    assert (subface.scan(decided).dormant, found(decided, "Ada")) == (0, ADA[1:])


# Undo.

CHANGES = {
    "naming 3 faces Bob": lambda gallery, library: library.name(2, "Bob"),
    "renaming Ada to Eve": lambda gallery, library: gallery.rename("Ada", "Eve"),
    "merging Dee into Ada": lambda gallery, library: gallery.merge("Dee", "Ada"),
    "moving 1 face to Eve": lambda gallery, library: gallery.move(
        gallery.person("Dee").cover, "Eve"
    ),
    "enrolling Bob": lambda gallery, library: gallery.enroll("Bob", [toy_photo((1, 20))]),
    "taking the name Ada away": lambda gallery, library: gallery.unname("Ada"),
    "rejecting 1 face as Ada": lambda gallery, library: library.reject(
        [gallery.person("Ada").cover]
    ),
    "ignoring 3 faces": lambda gallery, library: library.ignore_group(2),
    "merging 2 groups": lambda gallery, library: library.merge_groups([2, 4]),
    "taking 1 face out of a group": lambda _, library: library.ungroup(
        [face_in(library, "b0", group=2)]
    ),
    "restoring 1 ignored face": lambda _, library: library.restore(
        [face_in(library, "c0", ignored=True)]
    ),
}


@pytest.mark.parametrize("description", CHANGES)
def test_each_change_is_undone_from_another_connection(decided, description):
    def state():
        people = [
            (one.id, decided.faces(one), library.faces(person=one)) for one in decided.people()
        ]
        return people, grouped(decided), library.summary(), decided.last_change()

    decided.enroll("Dee", toy_photo((3, 0)))
    library = Library(decided)
    before = state()
    CHANGES[description](decided, library)
    assert state()[:-1] != before[:-1]
    with Gallery.open(decided.path, recognizer=decided.recognizer) as other:
        assert subface.undo(other).description == description
    assert state() == before


def test_undoing_goes_back_one_change_at_a_time(decided, cli):
    last = decided.last_change()
    decided.rename("Ada", "Eve")
    with pytest.raises(UndoError, match="renaming Ada to Eve"):
        decided.undo(last)
    assert cli("undo g.db").stdout == "Took back renaming Ada to Eve.\n"
    assert decided.undo(last.id) == last
    assert "would take back naming 5 faces Ada" in cli("undo g.db").stderr
    cli("undo g.db")
    assert "no change to undo" in cli("undo g.db", 2).stderr
    assert grouped(decided) == {1: [*ADA[1:], "a0"], 2: BOB, 3: ["c0", "c1"]}


def test_a_batch_of_many_commits_is_one_change(fresh, monkeypatch):
    monkeypatch.setattr("subface.people.enrollment.batch._COMMIT_SECONDS", -1)
    results = fresh.enroll("Dee", [toy_photo((3, shot)) for shot in range(3)])
    crop = fresh.crop(results[0].id)
    fresh.undo()
    assert (fresh.people(), fresh.last_change()) == ([], None)
    assert crop not in fresh.path.read_bytes()


# The rest.


def test_a_face_has_one_id_whichever_comes_first(home):
    for first in ("scan", "enroll"):
        with Gallery.create(":memory:", toy_recognizer()) as gallery:
            if first == "scan":
                subface.scan(gallery, home)
            (result,) = gallery.enroll("Ada", home / "a1.png")
            subface.scan(gallery, home)
            assert gallery.move(result.id, "Eve") == [face_in(Library(gallery), "a1", person="Eve")]
            assert gallery.faces("Eve")[0].id == result.id


def test_each_gallery_keeps_an_identity_of_its_own(fresh):
    identity = fresh.identity
    fresh.rebuild()
    subface.unscan(fresh)
    with Gallery.create(":memory:", toy_recognizer()) as other:
        assert fresh.info().identity == identity != other.identity


def test_an_interrupted_scan_leaves_groups_to_browse(home):
    with Gallery.create(":memory:", toy_recognizer()) as gallery:
        interrupt_a_scan(gallery, home, after=5)
        assert [one.faces for one in Library(gallery).groups()] == [3, 2]


@pytest.mark.slow
def test_a_library_can_be_used_under_a_classical_method(decided, home):
    decided.rebuild("pca")
    subface.reject(decided, "Ada", home / "a1.png")
    assert list(grouped(decided).values()) == [BOB, ["a0"], ["a1"]]
    subface.name(decided, 2, "Bob")
    assert found(decided, "Ada", "Bob") == ["both"]


def test_a_faulty_query_is_not_called_damage(fresh):
    with pytest.raises(sqlite3.OperationalError), fresh.store.reading():
        fresh.store.database.execute("SELECT nothing FROM nowhere")


def test_reject_takes_a_path_as_find_prints_it(decided, home, cli):
    path = (home / "a1.png").rename(os.fsdecode(os.fsencode(home) + b"/caf\xe9.png"))
    subface.scan(decided)
    assert printable(str(path)) in cli("find g.db Ada").stdout.splitlines()
    assert subface.reject(decided, "Ada", printable(str(path))) == 1


def test_ignoring_many_groups_takes_work_in_proportion(tmp_path):
    def steps(groups):
        with Gallery.create(":memory:", toy_recognizer()) as gallery:
            (folder := Path(tmp_path, str(groups))).mkdir()
            for shot in range(groups // 25):
                toy_photo(*[(0, shot)] * 25, side=32).save(folder / f"{shot}.png")
            subface.scan(gallery, folder)
            (library := Library(gallery)).ungroup(range(1, groups + 1))
            ids = [one.group for one in library.groups()]
            counted = []
            gallery.store.database._connection.set_progress_handler(lambda: counted.append(1), 100)
            assert subface.ignore(gallery, ids) == len(ids) == groups
            return len(counted)

    assert steps(100) < 5 * steps(25)
