"""XMP in both directions. ExifTool, where it is installed, is the other program."""

import json
import shutil
import subprocess

import numpy as np
import pytest
from albums import ADA, face_in, found
from PIL import Image, ImageOps
from scenes import portraits, scene

import subface
from subface.library.xmp import regions, sidecars

# The turn that stores an upright picture so that each EXIF orientation undoes it.
STORING = {
    2: Image.Transpose.FLIP_LEFT_RIGHT,
    3: Image.Transpose.ROTATE_180,
    4: Image.Transpose.FLIP_TOP_BOTTOM,
    5: Image.Transpose.TRANSPOSE,
    6: Image.Transpose.ROTATE_90,
    7: Image.Transpose.TRANSVERSE,
    8: Image.Transpose.ROTATE_270,
}
# In the style of Exiv2, which digiKam and darktable use: plain values are attributes.
FOREIGN = """<?xml version="1.0" encoding="{encoding}"?>
<x:xmpmeta xmlns:x="adobe:ns:meta/">
 <rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
  <!-- my note -->
  <rdf:Description rdf:about="" xmlns:xmp="http://ns.adobe.com/xap/1.0/" xmp:Rating="4"
    xmlns:dc="http://purl.org/dc/elements/1.1/" xmlns:a="http://ns.adobe.com/xmp/sType/Area#"
    xmlns:r="http://www.metadataworkinggroup.com/schemas/regions/">
   <dc:subject><rdf:Bag><rdf:li>Café</rdf:li></rdf:Bag></dc:subject>
   <r:Regions rdf:parseType="Resource"><r:RegionList><rdf:Bag>
    <rdf:li><rdf:Description r:Type="Focus"><r:Area a:x=".1" a:y=".1" a:w=".1" a:h=".1"/>
    </rdf:Description></rdf:li>
    <rdf:li><rdf:Description r:Type="Face" r:Name="{name}">
     <r:Area a:x="{x}" a:y="0.5" a:w="0.3" a:h="0.55" a:unit="normalized"/>
    </rdf:Description></rdf:li>
   </rdf:Bag></r:RegionList></r:Regions>
  </rdf:Description>
 </rdf:RDF>
</x:xmpmeta>"""


def foreign(name, x=0.4, encoding="utf-8"):
    return FOREIGN.format(name=name, x=x, encoding=encoding).encode(encoding)


@pytest.fixture
def exiftool():
    if not shutil.which("exiftool"):
        pytest.skip("needs ExifTool")

    def exiftool(*arguments):
        command = ["exiftool", "-quiet", *map(str, arguments)]
        return subprocess.run(command, capture_output=True, check=True, text=True).stdout

    return exiftool


def stored(picture, orientation):
    return picture.transpose(STORING[orientation]) if orientation in STORING else picture


def save_turned(path, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    stored(scene(portraits("Ada")[0], zoom=2).crop((0, 0, 300, 290)), orientation).save(
        path, exif=exif
    )


def names(gallery):
    return [person.name for person in gallery.people()]


@pytest.mark.parametrize("orientation", range(1, 9))
def test_areas_turn_as_pixels_do(orientation):
    upright = Image.new("L", (50, 40))
    upright.paste(255, (5, 8, 25, 18))
    turned = stored(upright, orientation)
    turned.getexif()[0x0112] = orientation
    assert ImageOps.exif_transpose(turned).getbbox() == upright.getbbox()
    left, top, right, bottom = np.array(turned.getbbox()) / (turned.size * 2)
    area = regions.to_stored((0.1, 0.2, 0.4, 0.25), orientation)
    assert area == pytest.approx((left, top, right - left, bottom - top))
    assert regions.to_upright(area, orientation) == pytest.approx((0.1, 0.2, 0.4, 0.25))


def test_exiftool_finds_each_box_on_the_stored_face(exiftool, tmp_path):
    cases = {f"{n}.jpg": n for n in range(1, 9)} | {f"6.{e}": 6 for e in ("png", "tif", "webp")}
    for file, orientation in cases.items():
        save_turned(tmp_path / file, orientation)
    paths = [tmp_path / file for file in cases]
    subface.scan(tmp_path / "g.db", paths)
    for group in subface.groups(tmp_path / "g.db"):
        subface.name(tmp_path / "g.db", group.group, "Zoë <&> O’Neil")  # noqa: RUF001
    subface.tag(tmp_path / "g.db")
    x, y, width, height = subface.Recognizer().detect(paths[0])[0].box
    mask = Image.new("L", (300, 290))
    mask.paste(255, (x, y, x + width, y + height))
    read = exiftool(
        "-j", "-struct", "-validate", "-warning", "-xmp:all", *(f"{p}.xmp" for p in paths)
    )
    for tags, orientation in zip(json.loads(read), cases.values(), strict=True):
        (region,), sides = (
            tags["RegionInfo"]["RegionList"],
            tags["RegionInfo"]["AppliedToDimensions"],
        )
        turned, area = stored(mask, orientation), region["Area"]
        assert (tags["Validate"], region["Type"], area["Unit"]) == ("OK", "Face", "normalized")
        assert tags["Subject"] == tags["PersonInImage"] == [region["Name"]]
        assert region["Name"] == "Zoë <&> O’Neil"  # noqa: RUF001
        assert (sides["W"], sides["H"]) == turned.size
        left, top, right, bottom = np.array(turned.getbbox()) / (turned.size * 2)
        expected = (left + right) / 2, (top + bottom) / 2, right - left, bottom - top
        assert [area[key] for key in "XYWH"] == pytest.approx(expected, abs=0.02)


@pytest.mark.parametrize("file", ["p.jpg", "p.png", "p.tif", "p.webp", "p.jpg.xmp", "p.xmp"])
def test_names_that_exiftool_wrote_are_taken(exiftool, tmp_path, file):
    photo = tmp_path / ("p.jpg" if file.endswith("xmp") else file)
    exif = Image.Exif()
    exif[0x0112] = 6
    stored(scene(portraits("Ada")[0], portraits("Bob")[0]), 6).save(photo, exif=exif)
    # The left of the upright photo is stored at the bottom.
    region = "{Area={X=0.5,Y=0.77,W=0.5,H=0.3,Unit=normalized},Name=Ada,Type=Face}"
    exiftool(f"-RegionInfo={{RegionList=[{region}]}}", "-overwrite_original", tmp_path / file)
    with subface.Gallery.create(tmp_path / "g.db") as gallery:
        subface.scan(gallery, photo)
        assert [face.name for face in subface.Library(gallery).faces(photo=1)] == ["Ada", None]
        assert gallery.identify(scene(portraits("Ada")[1]))[0].name == "Ada"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-16", "iso-8859-1"])
def test_a_name_in_a_new_sidecar_is_taken_without_decoding(scanned, album, encoding):
    (album / "c0.jpg.xmp").write_bytes(foreign("Søren", encoding=encoding))
    (album / "b0.jpg.xmp").write_bytes(foreign("Unknown"))
    assert subface.scan(scanned).read == 0
    assert (names(scanned), found(scanned, "Søren")) == (["Søren"], ["c0"])


def test_a_sidecar_of_subface_hides_no_name_that_is_given_later(scanned, album):
    subface.name(scanned, 2, "Bob")
    subface.tag(scanned)
    (album / "both.xmp").write_bytes(foreign("Ada", x=0.22))
    subface.scan(scanned)
    assert found(scanned, "Ada", "Bob") == ["both"]


def test_the_later_word_wins(scanned, album):
    sidecar = album / "c0.jpg.xmp"
    sidecar.write_bytes(foreign("Cy"))
    subface.scan(scanned)
    scanned.rename("Cy", "Cyrus")
    sidecar.write_bytes(foreign("Cy") + b" ")
    subface.scan(scanned)
    assert names(scanned) == ["Cyrus"]
    assert "has named that face Cy" in subface.tag(scanned)[0].message
    sidecar.write_bytes(foreign("Carl"))
    subface.scan(scanned)
    assert names(scanned) == ["Carl"]


def test_a_sidecar_keeps_all_else_and_loses_only_what_no_longer_holds(exiftool, named, album):
    def tags():
        return json.loads(exiftool("-j", "-struct", "-xmp:all", sidecar))[0]

    sidecar = album / "both.jpg.xmp"
    sidecar.write_bytes(foreign("Ada", x=0.22))
    sidecar.chmod(0o640)
    before = tags()
    subface.tag(named)
    after = tags()
    assert (after["Rating"], after["Subject"]) == (4, ["Café", "Ada", "Bob"])
    assert after["RegionInfo"]["RegionList"][0]["Name"] == "Bob"
    assert after["RegionInfo"]["RegionList"][1:] == before["RegionInfo"]["RegionList"]
    assert b"my note" in sidecar.read_bytes()
    assert sidecar.stat().st_mode & 0o777 == 0o640
    assert {one.status for one in subface.tag(named)} == {"unchanged"}
    named.remove("Ada")
    named.remove("Bob")
    subface.tag(named)
    after = tags()
    del after["RegionInfo"]["AppliedToDimensions"]
    assert after == before
    assert list(album.glob("*.xmp")) == [sidecar]


@pytest.mark.parametrize("home", ["embedded", "a0.xmp"])
def test_a_new_sidecar_hides_nothing_that_was_known(named, album, home):
    if home == "embedded":
        Image.open(album / "a0.jpg").save(album / "a0.jpg", xmp=foreign("Rex", x=0.9), quality=95)
    else:
        (album / home).write_bytes(foreign("Rex", x=0.9))
    subface.scan(named)
    subface.tag(named)
    text = (album / "a0.jpg.xmp").read_text("utf-8")
    assert all(word in text for word in ("Café", "Rex", "Rating", "Ada"))


def test_what_subface_wrote_is_never_taken_for_a_fact(named, album, tmp_path):
    subface.tag(named)
    named.remove("Ada")
    subface.scan(named, reread=True)
    assert names(named) == ["Bob"]
    assert subface.scan(tmp_path / "new.db", album).named == 0


def test_nor_after_another_program_has_written_the_regions_anew(exiftool, named, album, tmp_path):
    subface.tag(named)
    for file, name in (("a0.jpg.xmp", "Ada"), ("a1.jpg", "Ada"), ("b0.jpg.xmp", "Robert")):
        region = f"{{Area={{X=0.4,Y=0.5,W=0.4,H=0.5}},Name={name},Type=Face}}"
        exiftool(f"-RegionInfo={{RegionList=[{region}]}}", "-overwrite_original", album / file)
    with subface.Gallery.create(tmp_path / "new.db") as gallery:
        subface.scan(gallery, album)
        assert names(gallery) == ["Robert"]


def test_corrections_reach_the_sidecars(library, named, album):
    subface.tag(named)
    library.reject([face_in(library, "a0", person="Ada")])
    named.rename("Ada", "Augusta")
    subface.tag(named)
    assert len(list(album.glob("a*.xmp"))) == len(ADA) - 2
    assert not any(b"Ada" in path.read_bytes() for path in album.glob("*.xmp"))


def test_a_photo_that_changed_since_the_scan_gets_no_boxes(named, album):
    scene(portraits("Cy")[1]).save(album / "a0.jpg")
    first = subface.tag(named)[0]
    assert (first.status, "Scan it again" in first.message) == ("error", True)
    assert not (album / "a0.jpg.xmp").exists()


@pytest.mark.parametrize(
    "content",
    [
        foreign("Ada")[:-40],
        b"<html/>",
        foreign("Ada").replace(b"<x:xmpmeta", b'<!DOCTYPE x [<!ENTITY e "text">]><x:xmpmeta'),
        foreign("Ada") + b" " * 9000,
    ],
    ids=["cut short", "not XMP", "entities", "too large"],
)
def test_a_bad_sidecar_is_reported_and_left_as_it_is(named, album, content, monkeypatch):
    monkeypatch.setattr(sidecars, "MAX_SIDECAR_BYTES", 9000)
    (album / "a0.jpg.xmp").write_bytes(content)
    (error,) = subface.scan(named).errors
    assert "a0.jpg.xmp" in error
    assert [one.status for one in subface.tag(named)] == ["error"] + ["written"] * 10
    assert (album / "a0.jpg.xmp").read_bytes() == content
