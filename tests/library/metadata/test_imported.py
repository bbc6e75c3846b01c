"""Names from other programs are evidence, and are taken as far as they hold."""

import json

import numpy as np
import pytest
from albums import ADA, BOB, face_in, found
from other_programs import bag, faces, packet, save_turned, stored, write_tags
from PIL import Image
from scenes import blank, portraits, scene

import subface
from subface.library.imported.claims import Claim
from subface.library.imported.companions import Companions
from subface.library.imported.fitting import place
from subface.library.imported.weighing import name_groups
from subface.library.xmp.orientation import to_stored

# Where the faces are in a scene of one person, and in one of two.
ALONE, LEFT, RIGHT = (0.25, 0.22, 0.3, 0.55), (0.07, 0.22, 0.3, 0.55), (0.47, 0.22, 0.3, 0.55)


def tag(album, name, *stems, area=ALONE):
    for stem in stems:
        (album / f"{stem}.jpg.xmp").write_bytes(packet(faces({name: area})))


def takeout(path, *people):
    path.write_text(json.dumps({"title": "x", "people": [{"name": one} for one in people]}))


def people(gallery):
    return {person.name: person.faces for person in gallery.people()}


def left_to_right(gallery):
    return [face.name for face in subface.Library(gallery).faces(photo=1)]


@pytest.fixture
def couple():
    return scene(portraits("Ada")[0], portraits("Bob")[0])


@pytest.mark.slow
@pytest.mark.parametrize("method", [None, "sface"])
@pytest.mark.parametrize("case", ["upright-frame", "microsoft", "hidden-face", "after-crop"])
def test_the_cases(data, tmp_path, monkeypatch, method, case):
    monkeypatch.setenv("SUBFACE_NETWORKS", str(data / "networks"))
    folders = [data / f"cases/tags-{case}"]
    if case in ("upright-frame", "after-crop"):
        folders += sorted((data / "caltech/woman_01").iterdir())[:3]
    result = subface.scan(tmp_path / "g.db", folders, method=method)
    with subface.Gallery.open(tmp_path / "g.db") as gallery:
        if case == "hidden-face":
            assert (found(gallery, "man_01"), people(gallery)) == (["photo"], {"man_01": 0})
        elif case == "after-crop":
            assert (result.named, people(gallery)) == (0, {})
            assert "the box for man_01 does not fit" in result.remarks[0]
        else:
            assert left_to_right(gallery) == ["man_01", "woman_01"]
            assert (found(gallery, "man_01"), result.remarks) == (["photo"], ())
            assert len(found(gallery, "woman_01")) == len(folders)


@pytest.mark.parametrize("file", ["p.jpg", "p.png", "p.tif", "p.webp", "p.jpg.xmp", "p.xmp"])
@pytest.mark.slow
def test_names_that_exiftool_wrote_are_taken(empty, couple, tmp_path, file):
    photo = tmp_path / ("p.jpg" if file.endswith("xmp") else file)
    save_turned(couple, photo, 6)
    # The left of the upright photo is stored at the bottom.
    region = "{Area={X=0.5,Y=0.77,W=0.5,H=0.3,Unit=normalized},Name=Ada,Type=Face}"
    write_tags({tmp_path / file: [f"RegionInfo={{RegionList=[{region}]}}"]})
    subface.scan(empty, photo)
    assert left_to_right(empty) == ["Ada", None]
    assert empty.identify(scene(portraits("Ada")[1]))[0].name == "Ada"


@pytest.mark.parametrize("drawn_on", ["stored", "upright", "the sidecar's view", "unturned pixels"])
def test_a_box_is_read_in_the_frame_in_which_it_fits(empty, couple, tmp_path, drawn_on):
    photo, area, size, plain = tmp_path / "p.jpg", LEFT, couple.size, {}
    save_turned(couple, photo, 6)
    if drawn_on in ("stored", "unturned pixels"):
        area, size = to_stored(LEFT, 6), size[::-1]
    if drawn_on == "unturned pixels":
        couple.save(photo)
    elif drawn_on == "the sidecar's view":
        stored(couple, 3).save(photo)
        plain = {"tiff_Orientation": 3}
    (tmp_path / "p.xmp").write_bytes(packet(faces({"Ada": area}, size), **plain))
    assert subface.scan(empty, photo).remarks == ()
    assert empty.identify(scene(portraits("Ada")[1]))[0].name == "Ada"


@pytest.mark.parametrize(("area", "size"), [(LEFT, (900, 238)), ((0.2, 0.22, 0.3, 0.55), None)])
def test_a_box_that_a_crop_left_behind_names_nobody(empty, couple, tmp_path, area, size):
    couple.save(tmp_path / "p.jpg", xmp=packet(faces({"Cy": area}, size)))
    (remark,) = subface.scan(empty, tmp_path / "p.jpg").remarks
    assert ("p.jpg: the box for Cy does not fit" in remark, people(empty)) == (True, {})


def test_the_name_on_a_cropped_portrait_is_suggested(scanned, album):
    (album / "c0.jpg.xmp").write_bytes(packet(faces({"Cy": ALONE}, (900, 238))))
    library = subface.Library(scanned)
    for stem in ("a0", "b0"):
        takeout(album / f"{stem}.jpg.json", "Someone")
        subface.scan(scanned)
        assert [library.path(one.photo).stem for one in library.suggestions("Cy")] == ["c0"]
        assert (found(scanned, "Cy"), people(scanned)) == ([], {"Cy": 0, "Someone": 0})


def test_a_box_that_fits_among_boxes_that_have_slipped_is_not_used():
    boxes = [("Ada", RIGHT), ("Bob", (0.2, *LEFT[1:]))]
    claims = [Claim(name, "box", (area,)) for name, area in boxes]
    assert [one.claim.kind for one in place(claims, [LEFT, RIGHT])] == ["stale", "stale"]
    assert [one.claim.kind for one in place(claims, [RIGHT])] == ["box", "hidden"]


def test_a_raw_files_regions_are_not_the_jpegs(scanned, album):
    (album / "a0.xmp").write_bytes(
        packet(faces({"Cy": ALONE}), photoshop_SidecarForExtension="NEF")
    )
    (album / "b0.xmp").write_bytes(packet(faces({"Cy": ALONE})))
    (album / "b0.dng").touch()
    subface.scan(scanned)
    assert people(scanned) == {}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_a_name_in_a_new_sidecar_is_taken_without_decoding(scanned, album, encoding):
    (album / "c0.jpg.xmp").write_bytes(packet(faces({"Søren": ALONE}), encoding=encoding))
    tag(album, "Unknown", "b0")
    assert subface.scan(scanned).read == 0
    assert (people(scanned), found(scanned, "Søren")) == ({"Søren": 1}, ["c0"])


@pytest.mark.parametrize("order", ["together", "wrong first", "wrong last"])
def test_one_wrong_tag_is_reported_and_only_suggested(scanned, album, order):
    steps = [["c0"], ["a0", "a1", "a2"]][:: -1 if order == "wrong last" else 1]
    for stems in [steps[0] + steps[1]] if order == "together" else steps:
        tag(album, "Ada", *stems)
        remarks = subface.scan(scanned).remarks
    assert [remark.split(":")[0] for remark in remarks] == [str(album / "c0.jpg")]
    assert found(scanned, "Ada") == ADA
    library = subface.Library(scanned)
    (suggestion,) = (one for one in library.suggestions("Ada") if one.score == 0)
    assert library.path(suggestion.photo).stem == "c0"
    library.reject([suggestion.face])
    assert suggestion not in library.suggestions("Ada")


def test_a_new_name_on_a_face_that_is_clearly_somebody_elses_is_doubted(scanned, album):
    tag(album, "Ada", "a0", "a1", "a2")
    tag(album, "Eve", "a3")
    assert len(subface.scan(scanned).remarks) == 1
    assert (found(scanned, "Ada"), found(scanned, "Eve")) == (ADA, [])


def test_no_tag_overrules_the_user(library, named, album):
    library.reject([face_in(library, "b1", person="Bob")])
    tag(album, "Bob", "a0", "b1")
    (remark,) = subface.scan(named).remarks
    assert "gives the name Bob to the face that you named Ada" in remark
    assert (found(named, "Ada"), found(named, "Bob")) == (ADA, ["b0", "b2", "both"])


def test_an_imported_name_follows_the_other_program_until_the_user_confirms_it(scanned, album):
    library = subface.Library(scanned)
    for name in ("Cy", "Carl"):
        tag(album, name, "c0")
        subface.scan(scanned)
        assert people(scanned) == {name: 1}
    library.assign([face_in(library, "c0", person="Carl")], "Carl")
    tag(album, "Cyrus", "c0")
    assert "Another program calls Carl Cyrus" in subface.scan(scanned).remarks[0]
    assert people(scanned) == {"Carl": 1}


@pytest.mark.parametrize("change", ["rename", "merge"])
def test_a_person_keeps_the_tags_under_their_former_name(scanned, album, change):
    tag(album, "Ada", "a0")
    subface.scan(scanned)
    if change == "merge":
        scanned.enroll("Augusta", scene(portraits("Ada")[9]))
    getattr(scanned, change)("Ada", "Augusta")
    tag(album, "Ada", "a0", "a1", "a2")
    assert subface.scan(scanned).remarks == ()
    assert (list(people(scanned)), found(scanned, "Augusta")) == (["Augusta"], ADA)


def test_an_import_that_was_undone_is_not_made_again(scanned, album):
    tag(album, "Ada", "a0", "a1")
    for stem in ("b0", "b1"):
        takeout(album / f"{stem}.jpg.json", "Bob")
    subface.scan(scanned)
    assert list(people(scanned)) == ["Ada", "Bob"]
    subface.undo(scanned)
    for path in (*album.glob("*.xmp"), *album.glob("*.json")):
        path.write_bytes(path.read_bytes() + b" ")
    subface.scan(scanned)
    assert people(scanned) == {}


def test_picasas_faces(scanned, album):
    def rect64(x, y, w, h):
        return "".join(f"{round(n * 0xFFFF):04x}" for n in (x, y, x + w, y + h)).lstrip("0")

    (album / ".picasa.ini").write_text(
        "[Contacts2]\r\n1a=Zoë;;\r\n2b=Bob;bob@example.org;\r\nstray line\r\n[BOTH.JPG]\r\n"
        f"faces=rect64({rect64(0.05, *LEFT[1:])}),1a;rect64({rect64(*RIGHT)}),2b\r\n"
        f"[c0.jpg]\r\nfaces=rect64({rect64(*ALONE)}),ffffffffffffffff\r\n",
        "utf-8",
    )
    subface.scan(scanned)
    assert (found(scanned, "Zoë", "Bob"), list(people(scanned))) == (["both"], ["Bob", "Zoë"])
    assert "a0" in found(scanned, "Zoë")


@pytest.mark.parametrize(
    ("photo", "description"),
    [
        ("a.jpg", "a.jpg.json"),
        ("a-edited.jpg", "a.jpg.supplemental-metadata.json"),
        ("a(1).jpg", "a.jpg.supplemental-metadata(1).json"),
        (f"{'x' * 35}.jpg", f"{'x' * 35}.jpg.supple.json"),
        (f"{'x' * 50}.jpg", f"{'x' * 46}.json"),
    ],
)
def test_takeouts_names_for_its_files(tmp_path, photo, description):
    (tmp_path / description).touch()
    assert Companions().of(str(tmp_path / photo)) == [str(tmp_path / description)]
    assert Companions().of(str(tmp_path / "a(2).jpg")) == []


@pytest.mark.parametrize("source", ["Takeout", "PersonInImage"])
def test_names_without_boxes_settle_who_is_who(scanned, album, source):
    lists = {"a0": ["Ada"], "a1": ["Ada"], "b0": ["Bob"], "both": ["Bob", "Ada"], "c0": ["Cy"]}
    for stem, names in lists.items():
        if source == "Takeout":
            takeout(album / f"{stem}.jpg.supplemental-metadata.json", *names)
        else:
            (album / f"{stem}.xmp").write_bytes(packet(bag("Iptc4xmpExt:PersonInImage", *names)))
        subface.scan(scanned)
    assert (found(scanned, "Ada"), found(scanned, "Bob")) == (ADA, BOB)
    # One photo does not say that its only face is Cy's, but it can be found.
    assert (found(scanned, "Cy"), people(scanned)["Cy"]) == (["c0"], 0)


@pytest.mark.parametrize("seed", range(20))
def test_groups_take_no_wrong_name_from_true_lists(seed):
    random = np.random.default_rng(seed)
    photos = [random.choice(12, random.integers(1, 5), replace=False).tolist() for _ in range(60)]
    listed = {at: {one for one in shown if one < 9} for at, shown in enumerate(photos)}
    named = name_groups(dict(enumerate(photos)), {at: one for at, one in listed.items() if one})
    assert sorted((group, name) for group, name, _ in named) == [(one, one) for one in range(9)]


def test_a_couple_is_told_apart_only_by_a_photo_of_one():
    groups, listed = {0: [1, 2], 1: [1, 2]}, {0: {"Ada", "Bob"}, 1: {"Ada", "Bob"}}
    assert name_groups(groups, listed) == []
    named = name_groups(groups | {2: [2]}, listed | {2: {"Ada"}})
    assert named == [(2, "Ada", {0, 1, 2}), (1, "Bob", {0, 1})]


def test_a_hidden_head_is_found_through_merges_and_erased_for_good(named, album):
    blank().save(album / "back.jpg", xmp=packet(faces({"Addie": ALONE})))
    subface.scan(named)
    named.merge("Addie", "Ada")
    assert found(named, "Ada") == sorted([*ADA, "back"])
    subface.undo(named)
    assert (found(named, "Ada"), found(named, "Addie")) == (ADA, ["back"])
    named.remove("Addie")
    subface.scan(named, album / "back.jpg", reread=True)
    assert list(people(named)) == ["Ada", "Bob"]


def test_a_rejection_outweighs_a_list(library, named, album):
    takeout(album / "a0.jpg.json", "Ada")
    subface.scan(named)
    library.reject([face_in(library, "a0", person="Ada")])
    assert found(named, "Ada") == ADA[1:]


@pytest.mark.parametrize("file", ["wall.png", "c0.jpg"])
def test_a_photo_that_only_its_metadata_names_can_be_rejected(library, named, album, file):
    takeout(album / f"{file}.json", "Ada")
    subface.scan(named)
    (match,) = (one for one in library.search(subface.PhotoQuery("Ada")).photos if not one.faces)
    assert subface.reject(named, "Ada", library.path(match.photo)) == 1
    assert found(named, "Ada") == ADA
    subface.undo(named)
    assert len(found(named, "Ada")) == len(ADA) + 1
    subface.reject(named, "Ada", album / file)
    named.merge("Ada", "Bob")
    for end in ("", ".json"):
        (album / f"{file}{end}").rename(album / f"moved-{file}{end}")
    assert subface.scan(named).dormant == 0
    assert found(named, "Bob") == sorted({*ADA, *BOB})
    assert library.unscan(album / f"moved-{file}").decisions == 1


def test_a_rejection_outlasts_new_metadata_in_a_photo_with_no_face(named, album):
    for rating in (1, 2):
        blank().save(album / "back.jpg", xmp=packet(faces({"Ada": ALONE}), xmp_Rating=rating))
        subface.scan(named)
        if rating == 1:
            subface.reject(named, "Ada", album / "back.jpg")
    assert found(named, "Ada") == ADA


def test_a_new_name_for_someone_who_is_enrolled_is_pointed_out(scanned, album):
    scanned.enroll("Ada", [scene(path) for path in portraits("Ada")[8:]])
    tag(album, "Ada King", "a0", "a1", "a2")
    (remark,) = subface.scan(scanned).remarks
    assert "new name Ada King to 3 faces that looked like Ada" in remark


def test_an_erasure_does_not_hide_a_new_tag_on_another_face(scanned, album):
    subface.name(scanned, 2, "Bob")
    scanned.remove("Bob")
    write_tags({album / "both.jpg": ["Rating=3"]})
    tag(album, "Ada", "both", area=LEFT)
    subface.scan(scanned)
    assert "both" in found(scanned, "Ada")


def test_an_erasure_leaves_a_photo_that_only_lists_someone_else(named, album):
    write_tags({album / "b0.jpg": ["XMP-iptcExt:PersonInImage=Ada"]})
    subface.scan(named)
    assert "b0" in found(named, "Ada")
    named.remove("Bob")
    assert "b0" in found(named, "Ada")
    write_tags({album / "b0.jpg": ["Rating=3"]})
    subface.scan(named)
    assert "b0" in found(named, "Ada")
    named.remove("Ada")
    assert b"b0.jpg" not in named.path.read_bytes()


def test_damage_is_reported_and_the_other_files_are_still_read(scanned, album):
    (album / "c0.jpg.json").write_text('{"people": [')
    tag(album, "Cy", "c0")
    tag(album, "x" * 300, "b0")
    Image.open(album / "a0.jpg").save(album / "a0.jpg", xmp=b"<x:xmpmeta")
    result = subface.scan(scanned)
    assert "c0.jpg.json: its JSON is damaged" in result.errors[0]
    assert "a0.jpg: Its XMP is damaged" in result.remarks[0]
    assert "b0.jpg: A name in its metadata cannot be used" in result.remarks[1]
    assert people(scanned) == {"Cy": 1}
