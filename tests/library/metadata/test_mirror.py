"""After `tag`, other programs show what they showed before, but for the people."""

import os
import shutil
import time
from pathlib import Path

import pytest
from other_programs import (
    as_in_digikam,
    as_in_immich,
    bag,
    faces,
    packet,
    read_tags,
    run,
    write_tags,
)
from PIL import Image

from subface.library.xmp import editing, regions, sidecars
from subface.library.xmp.packet import Packet
from subface.library.xmp.regions import Region

AREA = (0.1, 0.2, 0.3, 0.4)
GPS = ["GPSLatitude=48.85", "GPSLatitudeRef=N", "GPSLongitude=70.25", "GPSLongitudeRef=W"]
IPTC = [
    *("ObjectName=Title", "Urgency=2", "Category=A", "SupplementalCategories=Extra"),
    *("Keywords=Café", "Keywords=sea", "Sub-location=Quay", "SpecialInstructions=None"),
    *("By-line=Zoë", "By-lineTitle=Boss", "City=Tromsø", "Province-State=Troms"),
    *("Country-PrimaryLocationCode=NOR", "Country-PrimaryLocationName=Norway"),
    *("OriginalTransmissionReference=7", "Headline=News", "Credit=Agency", "Source=Archive"),
    *("CopyrightNotice=Mine", "Caption-Abstract=On the quay", "Writer-Editor=Ed"),
]
SAMPLES = {
    "scan": ["EXIF:DateTimeOriginal=1975:06:01 12:00:00", "XMP:CreateDate=2021:02:03 04:05:06"],
    "phone": [
        *("EXIF:AllDates=2020:07:08 09:10:11", "EXIF:OffsetTimeOriginal=+09:00", "Orientation#=6"),
        *("XMP:CreateDate=2020:07:08 09:10:11", "XMP:DateCreated=2020:07:08 09:10:11"),
        *("XMP:Rating=3", "XMP-tiff:ImageWidth=4000", "XMP-tiff:ImageHeight=3000", *GPS),
    ],
    "exif": ["EXIF:ImageDescription=Été", "EXIF:Artist=Zoë", "EXIF:Copyright=Mine", "Make=Acme"],
    "comment": ["EXIF:UserComment=Привет, мир", "EXIF:Rating=2"],
    "rivals": ["EXIF:UserComment=Shown", "EXIF:ImageDescription=Hidden", "IPTC:By-line=Zoe"],
    "camera": ["EXIF:ImageDescription=OLYMPUS DIGITAL CAMERA", "EXIF:UserComment=     "],
    "iptc": ["CodedCharacterSet=UTF8", *(f"IPTC:{tag}" for tag in IPTC)],
    "iptc-date": ["IPTC:DateCreated=1980:01:02", "IPTC:TimeCreated=03:04:05+01:00"],
    "xmp": [
        *("XMP:DateCreated=1999:12:31 23:00:00", "XMP:Description=Party", "XMP:Subject=fun"),
        *("XMP:Rating=5", "XMP:HierarchicalSubject=Events|Party", "XMP:Orientation#=8", *GPS),
    ],
}
EDITS = {
    "phone": ["XMP:Rating=1", "Orientation#=3", "EXIF:AllDates=2019:01:01 01:01:01"],
    "exif": ["EXIF:ImageDescription=Winter", "EXIF:Artist="],
    "iptc": ["IPTC:Keywords=boat", "IPTC:Caption-Abstract="],
    "xmp": ["XMP:Rating=", "XMP:Subject=dull", "XMP:DateCreated=1998:01:01 10:00:00"],
}


def tag(photo, *names):
    """Write the sidecar as `tag` does, and return its remarks."""
    named = [Region(name, AREA, edition="g") for name in names]
    edit = editing.edit(str(photo), ["g"], named, lambda _: False)
    if edit.changed:
        sidecars.replace(Path(f"{photo}.xmp"), edit.data, photo)
    return edit


def save(path, xmp=b"", **options):
    Image.new("RGB", (60, 40)).save(path, xmp=xmp, **options)
    return path


def sidecar_of(photo):
    return sidecars.read(f"{photo}.xmp")


def alter(photo, old, new):
    sidecar = Path(f"{photo}.xmp")
    assert old in sidecar.read_bytes()
    sidecar.write_bytes(sidecar.read_bytes().replace(old, new, 1) + b" ")


@pytest.fixture(scope="module")
def untagged(tmp_path_factory):
    folder = tmp_path_factory.mktemp("samples")
    write_tags({save(folder / f"{name}.jpg"): tags for name, tags in SAMPLES.items()})
    return folder


@pytest.fixture
def samples(untagged, tmp_path):
    folder = shutil.copytree(untagged, tmp_path / "tagged")
    for photo in folder.glob("*.jpg"):
        tag(photo, "Ada")
    return folder


def edit_and_tag(folder):
    write_tags({folder / f"{name}.jpg": tags for name, tags in EDITS.items()})
    for photo in folder.glob("*.jpg"):
        tag(photo, "Ada")


def without_sidecars(folder):
    return shutil.copytree(folder, f"{folder}-bare", ignore=shutil.ignore_patterns("*.xmp"))


def test_immich_shows_the_same(untagged, samples):
    shown = as_in_immich(samples, people=["Ada"])
    assert shown == as_in_immich(untagged)
    assert shown["scan.jpg"]["date"].startswith("1975")
    assert shown["phone.jpg"]["date"].endswith("+09:00")


@pytest.mark.slow
def test_immich_shows_the_same_after_the_photos_are_edited(samples):
    edit_and_tag(samples)
    shown = as_in_immich(samples, people=["Ada"])
    assert shown == as_in_immich(without_sidecars(samples))
    assert (shown["phone.jpg"]["Rating"], shown["xmp.jpg"]["Rating"]) == (1, None)
    assert not any(tag(photo, "Ada").changed for photo in samples.glob("*.jpg"))


def test_exiv2_finds_in_the_sidecar_all_that_digikam_would_drop(samples):
    def values(path, *groups):
        lines = run("exiv2", "-PEIkv", *(f"-g{group}" for group in groups), path).splitlines()
        return {tuple(line.split(None, 1)) for line in lines}

    from_iptc = values(samples / "iptc.jpg.xmp", "Application2")
    from_iptc.remove(("Iptc.Application2.Keywords", "Ada"))
    assert len(from_iptc) == len(IPTC)
    assert from_iptc == values(samples / "iptc.jpg", "Application2") - {
        ("Iptc.Application2.RecordVersion", "4")
    }
    credits = ("ImageDescription", "Artist", "Copyright")
    assert values(samples / "exif.jpg.xmp", *(f"Image.{one}" for one in credits)) == values(
        samples / "exif.jpg", *credits
    )
    assert sidecar_of(samples / "comment.jpg").texts("exif:UserComment") == ["Привет, мир"]
    assert sidecar_of(samples / "iptc.jpg").texts("exif:UserComment") == []
    assert b"OLYMPUS" not in bytes(sidecar_of(samples / "camera.jpg"))


def test_exiftool_finds_the_sidecars_valid(samples):
    read = read_tags("-validate", "-warning", *samples.glob("*.xmp"))
    assert {one["Validate"] for one in read} == {"OK"}


@pytest.mark.slow
@pytest.mark.skipif("SUBFACE_TEST_DIGIKAM" not in os.environ, reason="needs digiKam and Xvfb")
@pytest.mark.parametrize("edited", [False, True])
def test_digikam_itself_shows_the_same(samples, edited):
    if edited:
        edit_and_tag(samples)
    before = as_in_digikam(without_sidecars(samples))
    after = as_in_digikam(samples)
    boxes = after.pop("faces")
    assert ("scan.jpg", "Ada", '<rect x="6" y="8" width="18" height="16"/>') in boxes
    assert (len(boxes), before.pop("faces")) == (len(SAMPLES), set())
    after["tags"] = {row for row in after["tags"] if row[1] != "Ada"}
    # digiKam lists EXIF's artist and copyright only once they are in XMP.
    after["credits"] = {row for row in after["credits"] if row[0] != "exif.jpg"}
    assert all(before.values())
    assert after == before


def test_what_another_program_changed_in_the_sidecar_stays(tmp_path):
    photo = save(tmp_path / "a.jpg", packet(xmp_Rating=3, xmp_Label="Red", xmp_Nickname="x"))
    tag(photo, "Ada")
    alter(photo, b'Rating="3"', b'Rating="5"')
    alter(photo, b'xmp:Nickname="x"', b"")
    save(photo, packet(xmp_Rating=1, xmp_Label="Blue", xmp_Nickname="y"))
    for names in (["Ada"], ["Ada"], []):
        tag(photo, *names)
        shown = [sidecar_of(photo).text(f"xmp:{one}") for one in ("Rating", "Label", "Nickname")]
        assert shown == ["5", "Blue", ""]


@pytest.mark.parametrize("program", ["exiftool", "exiv2"])
def test_a_program_that_only_respells_the_rest_has_not_changed_it(samples, program):
    photo = samples / "xmp.jpg"
    if program == "exiv2":
        run("exiv2", "-M", "set Xmp.xmp.Label Red", f"{photo}.xmp")
    else:
        write_tags({f"{photo}.xmp": ["Label=Red"]})
    save(photo, packet(bag("dc:subject", "new"), xmp_Rating=2))
    tag(photo, "Bob")
    sidecar = sidecar_of(photo)
    assert (sidecar.text("xmp:Label"), sidecar.text("xmp:Rating")) == ("Red", "2")
    assert (sidecar.texts("dc:subject"), sidecar.texts("dc:description")) == (["new", "Bob"], [])
    assert [one.name for one in regions.named(sidecar)] == ["Bob"]


def test_a_sidecar_that_only_repeats_its_photo_goes_with_its_last_name(samples):
    for photo in samples.glob("*.jpg"):
        tag(photo)
    assert list(samples.glob("*.xmp")) == []


@pytest.mark.parametrize(("toolkit", "keywords"), [("", ["sea", "Ada"]), ("Exiv2", ["Ada"])])
def test_another_programs_sidecar_gets_only_people(tmp_path, toolkit, keywords):
    photo = save(tmp_path / "a.jpg", packet(bag("dc:subject", "sea"), xmp_Label="Red"))
    (tmp_path / "a.jpg.xmp").write_bytes(packet(xmp_Rating=4, toolkit=toolkit))
    before = sidecar_of(photo).digests()
    tag(photo, "Ada")
    assert (sidecar_of(photo).texts("dc:subject"), sidecar_of(photo).text("xmp:Label")) == (
        keywords,
        "",
    )
    tag(photo)
    assert sidecar_of(photo).digests() == before


@pytest.mark.parametrize(
    ("says", "raw", "rating"),
    [
        ({"photoshop_SidecarForExtension": "NEF"}, False, ""),
        ({}, True, ""),
        ({"photoshop_SidecarForExtension": "JPEG"}, True, "-1"),
        ({}, False, "-1"),
    ],
)
def test_a_raw_files_sidecar_is_not_the_jpegs(tmp_path, says, raw, rating):
    photo = save(tmp_path / "a.jpg")
    (tmp_path / "a.xmp").write_bytes(packet(xmp_Rating=-1, tiff_Orientation=8, **says))
    if raw:
        (tmp_path / "a.CR3").touch()
    tag(photo, "Ada")
    sidecar = sidecar_of(photo)
    assert (sidecar.text("xmp:Rating"), sidecar.text("tiff:Orientation")) == (
        rating,
        rating and "8",
    )


@pytest.mark.slow
def test_a_raw_files_own_sidecar_repeats_its_caption_and_its_other_sidecar(data, tmp_path):
    pytest.importorskip("rawpy")
    photo = shutil.copyfile(data / "cases/raw/photo.dng", tmp_path / "a.dng")
    write_tags({photo: ["EXIF:ImageDescription=Quay", "XMP:Label=Red"]})
    (tmp_path / "a.xmp").write_bytes(packet(xmp_Rating=2, photoshop_SidecarForExtension="DNG"))
    tag(photo, "Ada")
    shown = [
        sidecar_of(photo).texts(name) for name in ("dc:description", "xmp:Label", "xmp:Rating")
    ]
    assert shown == [["Quay"], ["Red"], ["2"]]


def as_released(photo, source, *names):
    """The sidecar of the first release: a copy of the source, with the names."""
    sidecar = Packet(source)
    for name in names:
        regions.add_region(sidecar, Region(name, AREA, (60, 40)))
        regions.list_written(sidecar, Region(name, AREA))
        regions.add_keyword(sidecar, name)
    Path(f"{photo}.xmp").write_bytes(bytes(sidecar))
    os.utime(photo, (0, 0))


@pytest.mark.parametrize("names", [["Ada"], []])
def test_a_released_sidecar_is_put_right(tmp_path, names):
    exif, xmp = Image.Exif(), packet(xmp_CreateDate="2021-02-03T04:05:06", xmp_Rating=3)
    exif[0x010E] = "Caption"
    exif.get_ifd(0x8769)[0x9003] = "1975:06:01 12:00:00"
    photo, fresh = (save(tmp_path / name, xmp, exif=exif) for name in ("a.jpg", "b.jpg"))
    as_released(photo, xmp, *names)
    assert tag(photo, *names).data is None or tag(fresh, *names).changed
    assert [one.name for one in tmp_path.glob("a*.xmp")] == ["a.jpg.xmp"] * len(names)
    if names:
        assert sidecar_of(photo).digests() == sidecar_of(fresh).digests()


@pytest.mark.parametrize("raws_is_gone", [False, True])
def test_a_released_copy_of_a_raw_files_sidecar_is_put_right(tmp_path, raws_is_gone):
    photo = save(tmp_path / "a.jpg")
    raws = packet(xmp_Rating=-1, tiff_Orientation=8, photoshop_SidecarForExtension="NEF")
    as_released(photo, raws, "Ada")
    if not raws_is_gone:
        (tmp_path / "a.xmp").write_bytes(raws)
        alter(photo, b'xmp:Rating="-1"', b'xmp:Rating="-1" xmp:Label="Red"')
    tag(photo, "Ada")
    left = [name for name in sidecar_of(photo).names() if name.startswith(("xmp", "tiff", "photo"))]
    assert left == ([] if raws_is_gone else ["xmp:Label"])


@pytest.mark.parametrize(
    ("toolkit", "photo_is_newer", "rating"),
    [("", True, "1"), ("", False, "3"), ("XMP Core 4.4.0-Exiv2", True, "3")],
)
def test_a_released_sidecar_follows_a_later_edit(tmp_path, toolkit, photo_is_newer, rating):
    photo = save(tmp_path / "a.jpg", packet(xmp_Rating=1))
    as_released(photo, packet(xmp_Rating=3, toolkit=toolkit), "Ada")
    if photo_is_newer:
        os.utime(photo, (time.time() + 9,) * 2)
    tag(photo, "Ada")
    assert sidecar_of(photo).text("xmp:Rating") == rating


def test_digikams_sidecar_that_a_release_added_to_does_not_regain_what_was_deleted(tmp_path):
    photo = save(tmp_path / "a.jpg", packet(bag("dc:subject", "sea"), xmp_Label="Red"))
    as_released(photo, packet(xmp_Rating=3, toolkit="XMP Core 4.4.0-Exiv2"), "Ada")
    for _ in range(2):
        tag(photo, "Ada")
        sidecar = sidecar_of(photo)
        assert (sidecar.text("xmp:Label"), sidecar.texts("dc:subject")) == ("", ["Ada"])


@pytest.mark.parametrize("name", ["Unknown", "A\uffffda", "by x for 1 at 1x1 0 0 1 1 Ada", "<&>/é"])
def test_any_name_is_written_once_and_taken_back(tmp_path, name):
    photo = save(tmp_path / "a.jpg")
    assert [tag(photo, name).changed for _ in range(2)] == [True, False]
    assert [one.name for one in regions.named(sidecar_of(photo))] == [
        name.replace("\uffff", "\ufffd")
    ]
    tag(photo)
    assert sidecar_of(photo) is None


@pytest.mark.slow
def test_a_huge_value_is_kept(tmp_path):
    photo, huge = save(tmp_path / "a.jpg"), "x" * 12_000_000
    (tmp_path / "a.jpg.xmp").write_bytes(packet(f"<dc:source>{huge}</dc:source>"))
    tag(photo, "Ada")
    assert sidecar_of(photo).text("dc:source") == huge
    assert sidecar_of(photo).texts("dc:subject") == ["Ada"]


def test_damage_in_a_photo_is_reported_and_not_copied(tmp_path):
    photo = save(tmp_path / "a.jpg", packet(xmp_Rating=3)[:-30])
    assert tag(photo, "Ada").remarks == ["Its XMP is damaged, and was not read."]
    assert sidecar_of(photo).texts("dc:subject") == ["Ada"]


@pytest.mark.parametrize("with_marks", [False, True])
def test_our_name_that_was_copied_into_the_photo_does_not_return(tmp_path, with_marks):
    photo = save(tmp_path / "a.jpg")
    tag(photo, "Ada")
    copy = packet(faces({"Ada": AREA}), bag("dc:subject", "Ada"))
    save(photo, bytes(sidecar_of(photo)) if with_marks else copy)
    (remark,) = tag(photo, "Augusta").remarks
    assert "Ada is still in the photo itself" in remark
    assert not tag(photo, "Augusta").changed
    assert b"Ada" not in bytes(sidecar_of(photo))


@pytest.mark.parametrize(("new", "cause"), [(b"Eve", "named that face Eve"), (b"", "removed")])
def test_a_name_that_was_corrected_elsewhere_is_not_written_again(tmp_path, new, cause):
    photo = save(tmp_path / "a.jpg")
    tag(photo, "Ada")
    alter(photo, b"Name>Ada<", b"Name>%s<" % new)
    for _ in range(2):
        assert cause in tag(photo, "Ada").remarks[0]
        assert [one.name.encode() for one in regions.named(sidecar_of(photo))] == [new] * bool(new)
        assert sidecar_of(photo).texts("dc:subject") == []
