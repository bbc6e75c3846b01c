"""Dates: where they come from, searching by them, and the copies that are named after them."""

import json
import os
import time
from datetime import date
from pathlib import Path

import pytest
from albums import found
from PIL import ExifTags, Image, ImageFile
from stripes import toy_photo, toy_recognizer

import subface
from subface import Gallery, InputError, Library, NotIndexedError, PhotoQuery, Recognizer
from subface.files.periods import Period
from subface.library.dating import date_taken
from subface.library.xmp.embedded import read_embedded

TAGS = ExifTags.Base
XMP = (
    '<x:xmpmeta xmlns:x="adobe:ns:meta/"><RDF xmlns="http://www.w3.org/1999/02/22-rdf-syntax-ns#">'
    '<Description xmlns:e="http://ns.adobe.com/exif/1.0/" xmlns:x="http://ns.adobe.com/xap/1.0/"'
    " {}/></RDF></x:xmpmeta>"
)


@pytest.fixture(autouse=True)
def two_hours_east(monkeypatch):
    if not hasattr(time, "tzset"):
        pytest.skip("the time zone cannot be set")
    with monkeypatch.context() as patch:
        patch.setenv("TZ", "EET-2")
        time.tzset()
        yield
    time.tzset()


def save(path, *faces, side=256, xmp="", **tags):
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif).update({TAGS[name]: text for name, text in tags.items()})
    exif[TAGS.DateTime] = "2024:01:01 00:00:00"
    path.parent.mkdir(exist_ok=True)
    extra = {"xmp": XMP.format(xmp).encode()} if xmp else {}
    toy_photo(*faces, side=side).save(path, exif=exif, quality=95, **extra)
    return path


def dated(path, *beside):
    taken = date_taken(str(path), list(map(str, beside)), read_embedded(str(path)))
    return taken and taken.time


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("IMG_20150630_123001", "2015-06-30T12:30:01"),
        ("PXL_20150630_123001456.MP", "2015-06-30T12:30:01"),
        ("IMG20150630123001", "2015-06-30T12:30:01"),
        ("IMG-20150630-WA0001", "2015-06-30"),
        ("Screenshot 2015-06-30 at 12.30.01", "2015-06-30T12:30:01"),
        ("Screenshot 2015-06-30 at 11.30.01 PM", "2015-06-30"),
        ("1987.12.24 Christmas", "1987-12-24"),
        ("IMG_2015", None),
        ("DSC_20151301", None),
        ("120150630", None),
        ("2015-0630", None),
        ("20990101", None),
        ("20150630-0f3a-4b1c-9d2e-7a6b5c4d3e2f", None),
    ],
)
def test_a_date_in_the_name(name, expected):
    taken = date_taken(f"/2001-02-03/{name}.jpg", [], {})
    assert (taken and taken.time) == expected


@pytest.mark.parametrize("written", ["2015:6:3 9:05:00", "2015-6-3T09:5:0.5", "2015/06/3 9:05"])
def test_a_date_without_its_leading_zeros(tmp_path, written):
    assert dated(save(tmp_path / "a.jpg", DateTimeOriginal=written)) == "2015-06-03T09:05:00"


def test_each_source_gives_way_to_a_better_one(tmp_path):
    photo, sidecar, takeout = (tmp_path / f"20010101.jpg{end}" for end in ("", ".xmp", ".json"))
    tags = {"DateTimeOriginal": "0000:00:00 00:00:00"}
    assert dated(save(photo, **tags)) == "2001-01-01"
    tags["DateTimeDigitized"] = "2002:01:01 10:00:00"
    assert dated(save(photo, **tags)) == "2002-01-01T10:00:00"
    assert dated(save(photo, xmp='e:DateTimeOriginal="2003-06"', **tags)) == "2003-06-01"
    tags |= {"DateTimeOriginal": "2004:12:31 23:00:00", "OffsetTimeOriginal": "-08:00"}
    camera = dated(save(photo, xmp='e:DateTimeOriginal="2003-06"', **tags))
    assert camera == "2004-12-31T23:00:00-08:00"
    sidecar.write_text(XMP.format('x:CreateDate="2020-01-01"'))
    takeout.write_text(json.dumps({"photoTakenTime": {"timestamp": "1104562800"}}))  # that moment
    assert dated(photo, sidecar, takeout) == camera
    takeout.write_text(json.dumps({"photoTakenTime": {"timestamp": "1435665600"}}))
    assert dated(photo, sidecar, takeout) == "2015-06-30T14:00:00+02:00"
    sidecar.write_text(XMP.format('e:DateTimeOriginal="1975-05-05T05:05:05.50+01:00"'))
    assert dated(photo, sidecar, takeout) == "1975-05-05T05:05:05+01:00"


@pytest.mark.parametrize("last", [False, True])
def test_a_png_is_decoded_only_if_its_date_follows_its_pixels(tmp_path, monkeypatch, last):
    path = save(tmp_path / "a.png", DateTimeOriginal="2004:12:31 23:00:00")
    data = path.read_bytes()
    start, end = data.index(b"eXIf") - 4, data.index(b"IDAT") - 4
    path.write_bytes(data[:start] + data[end:-12] + data[start:end] * last + data[-12:])
    if not last:
        monkeypatch.setattr(ImageFile.ImageFile, "load", lambda _: pytest.fail("it was decoded"))
    assert dated(path) == ("2004-12-31T23:00:00" if last else None)


@pytest.mark.parametrize(
    "content", ["", "{", "[]", '{"photoTakenTime": 1}', '{"photoTakenTime": {"timestamp": 1e99}}']
)
def test_other_json_has_no_date(tmp_path, content):
    (tmp_path / "a.jpg.json").write_text(content)
    assert dated(save(tmp_path / "a.jpg"), tmp_path / "a.jpg.json") is None


def test_a_video_has_its_tags_date():
    def taken(tags):
        return date_taken("20010101.mov", [], tags).time

    tags = {"creation_time": "2015-12-31T23:00:00.000000Z"}
    assert taken(tags) == "2016-01-01T01:00:00+02:00"
    tags["com.apple.quicktime.creationdate"] = "2015-12-31T15:00:00-0800"
    assert taken(tags) == "2015-12-31T15:00:00-08:00"
    assert taken({"creation_time": "1970-01-01T00:00:00.000000Z"}) == "2001-01-01"


def test_the_public_files_with_rival_dates(data):
    expected = {
        "IMG_2682.heic": "2019-03-21T11:04:22",
        "date-priority-test.jpg": "2023-02-02T02:00:00",
        "datetimeoriginal-gps.jpg": "2025-12-01T11:30:00",
        "gps-datetime.jpg": "2023-11-15T14:30:00+02:00",
        "time-created.jpg": None,
    }
    assert {name: dated(data / "formats/phone" / name) for name in expected} == expected


def test_both_ends_of_a_period_are_included():
    assert Period.of(2015, "2016") == (date(2015, 1, 1), date(2016, 12, 31))
    assert Period.of("2016-02", "2016-02") == (date(2016, 2, 1), date(2016, 2, 29))
    assert Period.of(date(2016, 2, 3), "2016-02-03") == (date(2016, 2, 3),) * 2
    for since in ("June", "2015-13", "2015-02-30", "15", "", "0000", "2017"):
        with pytest.raises(InputError, match="since"):
            Period.of(since, "2016")


@pytest.fixture
def gallery(tmp_path):
    """Ada in four dated photos, whose names are out of order, and in one without a date."""
    times = ["2019:01:01 00:00:00", "2018:12:31 23:59:59", "2015:01:01 00:00:00"]
    for shot, (name, taken) in enumerate(zip("abc", times, strict=True)):
        save(tmp_path / f"album/{name}.jpg", (0, shot), DateTimeOriginal=taken)
    save(tmp_path / "album/d-20141231.jpg", (0, 3), (1, 0))
    os.utime(save(tmp_path / "album/0.jpg", (0, 4)), (1.45e9, 1.45e9))
    with Gallery.create(":memory:", toy_recognizer()) as gallery:
        subface.scan(gallery, tmp_path / "album")
        subface.name(gallery, 1, "Ada")
        yield gallery


def test_a_search_is_in_order_of_date_and_counts_what_it_leaves_out(gallery):
    library, everything = Library(gallery), ["d-20141231", "c", "b", "a", "0"]

    def stems(items):
        return [library.path(one.photo).stem for one in items]

    assert found(gallery, "Ada") == stems(library.faces(person="Ada")) == everything
    assert stems(library.search(PhotoQuery()).photos) == everything
    between = subface.find(gallery, "Ada", since=2015, until="2018")
    assert [one.taken for one in between] == ["2015-01-01T00:00:00", "2018-12-31T23:59:59"]
    assert (between.undated, subface.find(gallery, "Ada").undated) == (1, 0)
    page = library.search(PhotoQuery(["Ada"], until=2018, newest_first=True, offset=1, limit=1))
    assert (stems(page.photos), page.total, page.undated) == (["c"], 3, 1)
    assert (library.groups(singles=False), library.summary().singles) == ([], 1)


def test_a_new_sidecar_or_name_changes_the_date_without_decoding(gallery, tmp_path, monkeypatch):
    monkeypatch.setattr(Recognizer, "find", lambda *_: pytest.fail("a photo was decoded"))
    (tmp_path / "album/a.jpg.xmp").write_text(XMP.format('e:DateTimeOriginal="1999-01-01"'))
    (tmp_path / "album/0.jpg").rename(tmp_path / "album/2000-01-01.jpg")
    (tmp_path / "album/d-20141231.jpg").rename(tmp_path / "album/d.jpg")
    subface.scan(gallery)
    assert found(gallery, "Ada") == ["a", "2000-01-01", "c", "b", "d"]


def test_a_date_that_tag_has_only_repeated_follows_the_photo(gallery, tmp_path):
    for year in ("1990", "1991"):
        save(tmp_path / "album/0.jpg", (0, 4), xmp=f'e:DateTimeOriginal="{year}-01-01"')
        subface.scan(gallery)
        assert subface.find(gallery, "Ada")[0].taken == f"{year}-01-01"
        subface.tag(gallery)
        assert year in (tmp_path / "album/0.jpg.xmp").read_text()


def test_copies_are_named_by_date_and_twins_come_once(gallery, tmp_path):
    album, library = tmp_path / "album", Library(gallery)
    save(album / "sent/IMG-20200202-WA1.jpg", (0, 1), side=160)
    large = save(album / "large/b.jpg", (0, 2), side=512)
    save(album / "large/0.jpg", (0, 5), side=384)  # another shot, with her face in the same place
    subface.scan(gallery)
    result = subface.find(gallery, "Ada", copy_to=album / "out")
    names = [
        "2014-12-31_d-20141231.jpg",
        "2015-01-01_000000_b.jpg",
        "2018-12-31_235959_b.jpg",
        "2019-01-01_000000_a.jpg",
        "0.jpg",
        "large-0.jpg",
    ]
    assert (len(result), result.copied) == (8, 6)
    assert {path.name for path in (album / "out").iterdir()} == set(names)
    assert (album / "out" / names[1]).read_bytes() == large.read_bytes()
    originals = library.originals(PhotoQuery(["Ada"]))
    assert [one.name for one in originals] == names
    assert [Path(one.source).name for one in library.originals(originals[1].twins)] == ["c.jpg"]
    assert subface.scan(gallery).skipped == {"output": 6}
    with pytest.raises(NotIndexedError, match="no photo 99"):
        library.originals([99])


def test_a_smaller_shot_that_differs_by_a_blink_is_no_twin(named, album):
    room = Image.new("RGB", (900, 600), (50, 50, 50))
    with Image.open(album / "a0.jpg") as portrait:
        room.paste(portrait, (300, 200))
    room.save(album / "large.jpg", quality=95)
    room.resize((675, 450)).save(album / "twin.jpg", quality=60)
    x, y, width, height = named.recognizer.detect(room)[0].box
    eye = tuple(map(round, (x + width / 4, y + height / 3, x + width / 2.5, y + height / 2.3)))
    room.paste(room.crop(eye).point(lambda level: level + 40), eye)
    room.resize((675, 450)).save(album / "blink.jpg", quality=60)
    subface.scan(named)
    names = {one.name for one in Library(named).originals(PhotoQuery())}
    assert names & {"large.jpg", "twin.jpg", "blink.jpg"} == {"large.jpg", "blink.jpg"}


def test_dates_on_the_command_line(run, named, album):
    (album / "a1.jpg").rename(album / "20150630.jpg")
    run("scan g.db")
    result = run("find g.db Ada --since 2015-06 --until 2015-06-30 --json")
    assert json.loads(result.stdout)["taken"] == "2015-06-30"
    assert "Left out 7 undated photos" in result.stderr
    assert "--since takes a date such as 2015" in run("find g.db Ada --since June", 2).stderr
