"""`tag`, and what later scans make of its sidecars. ExifTool plays the other program."""

import re
import shutil
import struct

import numpy as np
import pillow_heif
import pytest
from albums import ADA, BOB, face_in, found
from other_programs import bag, faces, packet, read_tags, save_turned, stored, write_tags
from PIL import Image, ImageOps
from scenes import portraits, scene

import subface
from subface.library.xmp import regions, sidecars
from subface.library.xmp.embedded import read_embedded
from subface.library.xmp.orientation import to_stored, to_upright

LEFT = (0.07, 0.22, 0.3, 0.55)


def names(gallery):
    return [person.name for person in gallery.people()]


def holding(folder, name):
    """The files, hidden ones too, that have this name in them."""
    files = (path for path in folder.rglob("*") if path.is_file() and path.suffix != ".jpg")
    return sorted(path.name for path in files if f">{name}<".encode() in path.read_bytes())


def correct(sidecar, old, new):
    """Change a region's name and leave the rest, as digiKam does."""
    sidecar.write_bytes(
        sidecar.read_bytes().replace(f"Name>{old}<".encode(), f"Name>{new}<".encode())
    )


@pytest.fixture
def tagged(named):
    subface.tag(named)
    return named


@pytest.mark.parametrize("orientation", range(1, 9))
def test_areas_turn_as_pixels_do(orientation):
    upright = Image.new("L", (50, 40))
    upright.paste(255, (5, 8, 25, 18))
    turned = stored(upright, orientation)
    turned.getexif()[0x0112] = orientation
    assert ImageOps.exif_transpose(turned).getbbox() == upright.getbbox()
    left, top, right, bottom = np.array(turned.getbbox()) / (turned.size * 2)
    area = to_stored((0.1, 0.2, 0.4, 0.25), orientation)
    assert area == pytest.approx((left, top, right - left, bottom - top))
    assert to_upright(area, orientation) == pytest.approx((0.1, 0.2, 0.4, 0.25))


@pytest.mark.parametrize("orientation", range(1, 9))
def test_a_heic_is_turned_by_its_container_whatever_its_exif_says(tmp_path, orientation):
    exif, path = Image.Exif(), tmp_path / "a.heic"
    exif[0x0112] = orientation
    pillow_heif.from_bytes("L", (96, 64), bytes(96 * 64)).save(path, exif=exif.tobytes())
    tag, data = struct.pack(">HHI", 0x0112, 3, 1), path.read_bytes()
    assert data.count(tag) == 1
    path.write_bytes(data.replace(tag + bytes([0, orientation]), tag + bytes([0, 9 - orientation])))
    inside = read_embedded(str(path))
    assert (inside.orientation, inside.size) == (orientation, (96, 64))


def test_exiftool_finds_each_box_on_the_stored_face(tmp_path):
    cases = {f"{n}.jpg": n for n in range(1, 9)} | {f"6.{e}": 6 for e in ("png", "tif", "webp")}
    picture, name = scene(portraits("Ada")[0], zoom=2).crop((0, 0, 300, 290)), "Zoë <&> O'Neil"
    paths = [tmp_path / file for file in cases]
    for path, orientation in zip(paths, cases.values(), strict=True):
        save_turned(picture, path, orientation)
    subface.scan(tmp_path / "g.db", paths)
    for group in subface.groups(tmp_path / "g.db"):
        subface.name(tmp_path / "g.db", group.group, name)
    subface.tag(tmp_path / "g.db")
    x, y, width, height = subface.Recognizer().detect(paths[0])[0].box
    mask = Image.new("L", (300, 290))
    mask.paste(255, (x, y, x + width, y + height))
    read = read_tags("-validate", "-warning", "-xmp:all", *(f"{path}.xmp" for path in paths))
    for tags, orientation in zip(read, cases.values(), strict=True):
        (region,), sides = (
            tags["RegionInfo"]["RegionList"],
            tags["RegionInfo"]["AppliedToDimensions"],
        )
        turned, area = stored(mask, orientation), region["Area"]
        assert (tags["Validate"], region["Type"], area["Unit"]) == ("OK", "Face", "normalized")
        assert tags["Subject"] == tags["PersonInImage"] == [region["Name"]] == [name]
        assert (sides["W"], sides["H"]) == turned.size
        left, top, right, bottom = np.array(turned.getbbox()) / (turned.size * 2)
        expected = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        assert [area[key] for key in "XYWH"] == pytest.approx(expected, abs=0.02)


def test_a_sidecar_keeps_all_else_and_loses_only_what_no_longer_holds(named, album):
    sidecar = album / "both.jpg.xmp"
    sidecar.write_bytes(packet(bag("dc:subject", "Café"), faces({"Ada": LEFT}), xmp_Rating=4))
    sidecar.chmod(0o640)
    (before,) = read_tags("-xmp:all", sidecar)
    subface.tag(named)
    (after,) = read_tags("-xmp:all", sidecar)
    assert (after["Rating"], after["Subject"]) == (4, ["Café", "Ada", "Bob"])
    assert after["RegionInfo"]["RegionList"][0]["Name"] == "Bob"
    assert after["RegionInfo"]["RegionList"][1:] == before["RegionInfo"]["RegionList"]
    assert b"my note" in sidecar.read_bytes()
    assert sidecar.stat().st_mode & 0o777 == 0o640
    assert {one.status for one in subface.tag(named)} == {"unchanged"}
    named.remove("Ada")
    named.remove("Bob")
    subface.tag(named)
    (after,) = read_tags("-xmp:all", sidecar)
    del after["RegionInfo"]["AppliedToDimensions"]
    assert after == before
    assert list(album.glob("*.xmp")) == [sidecar]


@pytest.mark.parametrize("home", ["embedded", "a0.xmp"])
def test_a_new_sidecar_hides_nothing_that_was_known(named, album, home):
    known = packet(bag("dc:subject", "Café"), faces({"Rex": (0.8, 0, 0.2, 0.3)}), xmp_Rating=4)
    if home == "embedded":
        Image.open(album / "a0.jpg").save(album / "a0.jpg", xmp=known, quality=95)
    else:
        (album / home).write_bytes(known)
    subface.scan(named)
    subface.tag(named)
    text = (album / "a0.jpg.xmp").read_text("utf-8")
    assert all(word in text for word in ("Café", "Rex", "Rating", "Ada"))


def test_a_sidecar_of_subface_hides_no_name_that_is_given_later(scanned, album):
    subface.name(scanned, 2, "Bob")
    subface.tag(scanned)
    (album / "both.xmp").write_bytes(packet(faces({"Ada": LEFT})))
    subface.scan(scanned)
    assert found(scanned, "Ada", "Bob") == ["both"]


def test_a_dry_run_says_the_same_and_writes_nothing(named, album):
    planned = subface.tag(named, dry_run=True)
    assert list(album.glob("*.xmp")) == []
    assert planned == subface.tag(named)


def test_the_commands_say_what_they_leave(named, album, run):
    (album / "c0.jpg.xmp").write_bytes(packet(faces({"Cy": LEFT}, (900, 10))))
    assert "the box for Cy does not fit" in run(f"scan {named.path}").output
    assert "11 sidecars would be written" in run(f"tag {named.path} --dry-run").output
    subface.tag(named)
    assert "The name is still in 4 sidecars" in run(f"remove {named.path} Bob").output
    assert "The names stay in 8 sidecars" in run(f"unscan {named.path}").output


def test_corrections_reach_the_sidecars(library, tagged, album):
    library.reject([face_in(library, "a0", person="Ada")])
    tagged.rename("Ada", "Augusta")
    subface.tag(tagged)
    assert (holding(album, "Ada"), len(holding(album, "Augusta"))) == ([], len(ADA) - 1)


def test_a_lost_gallery_is_restored_from_its_sidecars(tagged, second, album):
    assert subface.scan(second, album).remarks == ()
    assert (found(second, "Ada"), found(second, "Bob")) == (ADA, BOB)
    second.remove("Bob")
    Image.open(album / "b1.jpg").save(album / "b1.jpg", quality=80)
    subface.scan(second)
    subface.scan(second, album / "b0.jpg", album / "both.jpg", reread=True)
    assert names(second) == ["Ada"]
    subface.tag(second)
    assert (holding(album, "Bob"), len(holding(album, "Ada"))) == ([], len(ADA))


def test_a_second_gallery_deletes_none_of_the_firsts_names(second, named, album):
    subface.name(second, 3, "Cy")
    subface.tag(named)
    assert [one.names for one in subface.tag(second)] == [("Cy",)]
    subface.tag(named)
    assert [len(holding(album, name)) for name in ("Ada", "Bob", "Cy")] == [len(ADA), len(BOB), 1]


def test_an_erased_person_does_not_come_back_from_our_own_sidecars(tagged, album):
    assert tagged.preview_remove("Ada").sidecars == len(ADA)
    tagged.remove("Ada")
    Image.open(album / "a0.jpg").save(album / "a0.jpg", quality=80)
    subface.scan(tagged, album / "a0.jpg", album / "a1.jpg", reread=True)
    assert names(tagged) == ["Bob"]


def test_a_removed_name_is_cleared_wherever_it_can_be_reached(tagged, album):
    (album / "moved").mkdir()
    for file in ("a0.jpg", "a1.jpg", "a1.jpg.xmp", "both.jpg.xmp"):
        (album / file).rename(album / "moved" / file)
    shutil.copy(album / "a2.jpg.xmp", album / "moved/.subface-0123456789abcdef")
    subface.unscan(tagged, album / "a2.jpg")
    scene(portraits("Cy")[1]).save(album / "a3.jpg")
    tagged.remove("Ada")
    subface.tag(tagged)
    assert holding(album, "Ada") == []
    assert holding(album / "moved", "Bob") == ["both.jpg.xmp"]


def test_a_removed_name_that_cannot_be_reached_is_reported(tagged, album):
    sidecar = album / "a0.jpg.xmp"
    write_tags({sidecar: ["TagsList=People/Ada"]})
    tagged.remove("Ada")
    (message,) = filter(None, (one.message for one in subface.tag(tagged)))
    assert "Ada is still in another program's part of the sidecar" in message
    album.rename(album.with_name("unplugged"))
    first = subface.tag(tagged)[0]
    assert (first.source, first.status) == (str(album), "offline")


@pytest.mark.parametrize("by_link", [False, True])
def test_nothing_is_written_inside_another_programs_library(album, empty, tmp_path, by_link):
    inside = tmp_path / "Photos Library.photoslibrary/originals"
    inside.mkdir(parents=True)
    shutil.copy(album / "a0.jpg", inside)
    (tmp_path / "link").symlink_to(inside)
    subface.scan(empty, tmp_path / "link" if by_link else inside)
    subface.name(empty, 1, "Ada")
    assert [one.status for one in subface.tag(empty)] == ["skipped"]
    assert [path.name for path in inside.iterdir()] == ["a0.jpg"]


@pytest.mark.parametrize("new", ["Eve", ""])
def test_a_guess_that_is_corrected_in_the_other_program_is_learned(scanned, album, new):
    scanned.enroll("Ada", [scene(path) for path in portraits("Ada")[8:]])
    subface.tag(scanned)
    correct(album / "a0.jpg.xmp", "Ada", new)
    subface.tag(scanned)
    subface.scan(scanned)
    assert "a0" not in found(scanned, "Ada")
    assert not new or "a0" in found(scanned, new)
    assert not any(one.message for one in subface.tag(scanned) if "a0" in one.source)
    assert "a0.jpg.xmp" not in holding(album, "Ada")


@pytest.mark.parametrize("since", ["nothing", "tag", "rename"])
def test_a_correction_of_the_users_own_name_is_learned_and_can_be_undone(tagged, album, since):
    correct(album / "a0.jpg.xmp", "Ada", "Bob")
    ada = "Augusta" if since == "rename" else "Ada"
    tagged.rename("Ada", ada)
    if since != "nothing":
        assert "has named that face Bob" in subface.tag(tagged)[0].message
    (remark,) = subface.scan(tagged).remarks
    assert f"a0.jpg: another program has corrected {ada} to Bob" in remark
    assert (found(tagged, ada), found(tagged, "Bob")) == (ADA[1:], ["a0", *BOB])
    subface.undo(tagged)
    (album / "a0.jpg.xmp").touch()
    assert (subface.scan(tagged).remarks, found(tagged, ada)) == ((), ADA)


@pytest.mark.parametrize("name", ["Ada", "Cy"])
def test_a_correction_does_not_overrule_a_name_given_since_it_was_written(scanned, album, name):
    scanned.enroll("Ada", [scene(path) for path in portraits("Ada")[8:]])
    subface.tag(scanned)
    correct(album / "a0.jpg.xmp", "Ada", "Eve")
    library = subface.Library(scanned)
    library.assign([face_in(library, "a0", person="Ada")], name)
    assert "has named that face Eve" in subface.tag(scanned)[0].message
    (remark,) = subface.scan(scanned).remarks
    assert "Your name stays" in remark
    assert ("a0" in found(scanned, name), holding(album, "Eve")) == (True, ["a0.jpg.xmp"])


def test_a_person_who_is_renamed_in_the_other_program_stays_one_person(tagged, album):
    person = tagged.person("Ada").id
    for stem in ADA:
        correct(album / f"{stem}.jpg.xmp", "Ada", "Augusta")
    (remark,) = subface.scan(tagged).remarks
    assert "has renamed Ada to Augusta" in remark
    assert (names(tagged), tagged.person("Augusta").id) == (["Augusta", "Bob"], person)
    subface.tag(tagged)
    assert (holding(album, "Ada"), len(holding(album, "Augusta"))) == ([], len(ADA))


def test_a_correction_of_someones_only_photo_does_not_rename_them(scanned, album):
    scanned.enroll("Ada", [scene(path) for path in portraits("Ada")[8:]])
    subface.name(scanned, 3, "Ada")
    subface.tag(scanned)
    correct(album / "c0.jpg.xmp", "Ada", "Cy")
    subface.scan(scanned)
    assert (found(scanned, "Ada"), found(scanned, "Cy")) == (ADA, ["c0"])


def test_an_upgraded_gallery_does_not_import_its_own_earlier_sidecars(scanned, album):
    scanned.enroll("Ada", [scene(path) for path in portraits("Ada")[8:]])
    subface.name(scanned, 3, "Ada")  # it stands for a guess that has lapsed
    subface.tag(scanned)
    subface.undo(scanned)
    for path in album.glob("*.xmp"):
        path.write_bytes(re.sub(rb"by \w+ for \d+ at \w+ ", b"", path.read_bytes()))
    with scanned.store.writing():
        scanned.store.set(last_migrated=scanned.store.faces.last_crop())
    scanned.rename("Ada", "Augusta")
    assert (subface.scan(scanned).remarks, names(scanned)) == ((), ["Augusta"])
    assert not any(face.confirmed for face in subface.Library(scanned).faces(person="Augusta"))
    subface.tag(scanned)
    assert (holding(album, "Ada"), len(holding(album, "Augusta"))) == ([], len(ADA))


def test_a_restored_backup_keeps_and_learns_the_names_that_were_written_later(tagged, album):
    backup = shutil.copy(tagged.path, f"{tagged.path}.backup")
    library = subface.Library(tagged)
    subface.name(tagged, 3, "Cy")
    library.assign([face_in(library, "b0", person="Bob")], "Rob")
    library.assign([face_in(library, "a0", person="Ada")], "Bob")
    assert sum(one.status == "written" for one in subface.tag(tagged)) == 3
    subface.reject(backup, "Ada", album / "a1.jpg")
    for _ in range(2):
        subface.tag(backup)
        assert (holding(album, "Cy"), holding(album, "Rob")) == (["c0.jpg.xmp"], ["b0.jpg.xmp"])
        assert ("a0.jpg.xmp" in holding(album, "Bob"), len(holding(album, "Ada"))) == (True, 6)
        subface.scan(backup)
    assert found(backup, "Cy") == ["c0"]
    subface.reject(backup, "Rob", album / "b0.jpg")
    subface.tag(backup)
    assert (holding(album, "Rob"), "b0.jpg.xmp" in holding(album, "Bob")) == ([], True)


@pytest.mark.slow
@pytest.mark.parametrize("tags", ["-xmp:all", "-RegionInfo"])
def test_an_old_name_that_was_copied_into_the_photos_does_not_split_a_person(scanned, album, tags):
    scanned.enroll("Ada", [scene(path) for path in portraits("Ada")[8:]])
    subface.tag(scanned)
    photos = [album / f"{stem}.jpg" for stem in ("a0", "a1", "a2")]
    write_tags({photo: [f"tagsFromFile={photo}.xmp", tags[1:]] for photo in photos})
    assert regions.named(read_embedded(str(photos[0])).xmp)[0].name == "Ada"
    scanned.rename("Ada", "Augusta")
    for _ in range(2):
        assert subface.scan(scanned).remarks == ()
        subface.tag(scanned)
    assert (names(scanned), holding(album, "Ada")) == (["Augusta"], [])


def test_a_photo_that_changed_since_the_scan_gets_no_boxes(named, album):
    scene(portraits("Cy")[1]).save(album / "a0.jpg")
    first = subface.tag(named)[0]
    assert (first.status, "Scan it again" in first.message) == ("error", True)
    assert not (album / "a0.jpg.xmp").exists()


def test_a_bad_sidecar_is_reported_and_left_as_it_is(named, album, monkeypatch):
    monkeypatch.setattr(sidecars, "MAX_SIDECAR_BYTES", 9000)
    good = packet(faces({"Ada": LEFT}))
    contents = [
        good[:-40],
        b"<html/>",
        good.replace(b"<x:xmpmeta", b'<!DOCTYPE x [<!ENTITY e "text">]><x:xmpmeta'),
        good + b" " * 9000,
        packet("<dc:a>" * 200, "</dc:a>" * 200),
    ]
    paths = [album / f"a{number}.jpg.xmp" for number in range(len(contents))]
    for path, content in zip(paths, contents, strict=True):
        path.write_bytes(content)
    assert [error.split(":")[0] for error in subface.scan(named).errors] == list(map(str, paths))
    assert [one.status for one in subface.tag(named)] == ["error"] * 5 + ["written"] * 6
    assert [path.read_bytes() for path in paths] == contents
