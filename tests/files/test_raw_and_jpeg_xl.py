import io
import struct
import sys
from datetime import datetime

import imagecodecs
import numpy as np
import pytest
from PIL import Image

from benchmarks import raw_files
from subface import MissingExtraError, PhotoError, Recognizer
from subface.files import decoding, raw
from subface.files.photos import acquire, acquire_preview

ROWS, COLUMNS = np.indices((120, 160))
PICTURE = np.dstack([ROWS * 2, COLUMNS * 1.5, 60 + 0 * ROWS]).astype(np.uint8)


def jpeg(pixels):
    file = io.BytesIO()
    Image.fromarray(pixels).save(file, "JPEG", quality=95)
    return file.getvalue()


def dng(*, preview=True, orientation=1):
    return raw_files.dng(PICTURE, jpeg(PICTURE) if preview else None, orientation)


def box(kind, content):
    return struct.pack(">I", 8 + len(content)) + kind + content


@pytest.mark.parametrize(("orientation", "quarters"), [(1, 0), (8, 1), (3, 2), (6, 3)])
def test_a_raw_file_is_read_upright_by_its_full_preview(orientation, quarters):
    pixels = acquire(dng(orientation=orientation)).pixels
    np.testing.assert_allclose(pixels, np.rot90(PICTURE, quarters), atol=6)


def test_a_raw_file_with_only_a_thumbnail_is_developed():
    photo = acquire(dng(preview=False, orientation=6))
    assert photo.size == (120, 160)
    expected = np.rot90(PICTURE, 3)
    for channel in (0, 1):
        assert (
            np.corrcoef(photo.pixels[..., channel].ravel(), expected[..., channel].ravel())[0, 1]
            > 0.9
        )


@pytest.mark.parametrize("preview", [True, False])
def test_a_raw_file_has_its_date(preview, tmp_path):
    (tmp_path / "a.dng").write_bytes(dng(preview=preview))
    assert decoding.time_taken(str(tmp_path / "a.dng")) == datetime(2015, 6, 30, 12, 34, 56)


@pytest.mark.parametrize("shape", [(120, 160), (117, 151), (64, 64), (9, 16), (600, 17)])
@pytest.mark.parametrize("channels", [(), (3,)])
def test_jpeg_xl_of_any_size_has_that_size_before_it_is_decoded(shape, channels):
    pixels = np.random.default_rng(0).integers(0, 256, shape + channels, np.uint8)
    data = imagecodecs.jpegxl_encode(pixels, lossless=True, effort=1)
    assert decoding.open_image(data, "").size == shape[::-1]
    np.testing.assert_array_equal(acquire(data).pixels, pixels)


def test_jpeg_xl_of_sixteen_bits():
    data = imagecodecs.jpegxl_encode(PICTURE.astype(np.uint16) * 257, lossless=True, effort=1)
    np.testing.assert_array_equal(acquire(data).pixels, PICTURE)


@pytest.mark.parametrize("compressed", [False, True])
def test_jpeg_xl_keeps_its_date_and_is_turned_once(compressed, tmp_path):
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x0112], exif.get_ifd(0x8769)[0x9003] = 6, "2015:06:30 12:34:56"
    Image.fromarray(PICTURE).save(file, "JPEG", quality=95, exif=exif)
    data = imagecodecs.jpegxl_encode_jpeg(file.getvalue())
    if not compressed:
        signature = data[:32]
        data = signature + box(b"Exif", bytes(4) + exif.tobytes()[6:]) + data[32:]
    (tmp_path / "a.jxl").write_bytes(data)
    np.testing.assert_allclose(acquire(data).pixels, np.rot90(PICTURE, 3), atol=8)
    assert decoding.time_taken(str(tmp_path / "a.jxl")) == datetime(2015, 6, 30, 12, 34, 56)


def test_a_huge_jpeg_xl_is_refused_before_it_is_decoded(monkeypatch):
    data = imagecodecs.jpegxl_encode(PICTURE, effort=1)
    monkeypatch.setattr(decoding, "MAX_PIXELS", 10_000)
    monkeypatch.setattr(imagecodecs, "jpegxl_decode", None)
    with pytest.raises(PhotoError, match="160 x 120 pixels"):
        acquire(data)


@pytest.mark.filterwarnings("ignore:Corrupt EXIF")
@pytest.mark.parametrize("library", ["rawpy", "imagecodecs"])
def test_damage_gives_a_photo_or_a_photo_error(library):
    whole = dng() if library == "rawpy" else imagecodecs.jpegxl_encode(PICTURE, usecontainer=True)
    refused = 0
    for length in np.linspace(16, len(whole) - 1, 12).astype(int):
        try:
            assert acquire(whole[:length]).pixels.size
        except PhotoError as error:
            refused += "damaged or cut short" in str(error)
    assert refused >= 10


@pytest.mark.parametrize("library", ["rawpy", "imagecodecs"])
def test_a_missing_extra_is_named_and_stops_no_batch(library, tmp_path, monkeypatch):
    data = dng() if library == "rawpy" else imagecodecs.jpegxl_encode(PICTURE, effort=1)
    (tmp_path / "photo").write_bytes(data)
    monkeypatch.setitem(sys.modules, library, None)
    with pytest.raises(MissingExtraError, match=r"photo: reading .*\[formats\]") as raised:
        acquire(tmp_path / "photo")
    assert isinstance(raised.value, PhotoError)


@pytest.mark.parametrize("progressive", [False, True])
def test_a_jpeg_without_its_end_is_read_as_far_as_it_goes(progressive):
    file = io.BytesIO()
    Image.fromarray(PICTURE).save(file, "JPEG", quality=95, progressive=progressive)
    cut = file.getvalue()[: -len(file.getvalue()) // 8]
    with pytest.warns(UserWarning, match="the end of the file is missing"):
        pictures = acquire(cut).pixels, np.asarray(acquire_preview(cut)[0])
    for pixels in pictures:
        np.testing.assert_allclose(pixels[:60], PICTURE[:60], atol=8)


def test_zeros_in_place_of_most_of_a_jpeg_are_no_picture():
    whole = jpeg(PICTURE)
    with pytest.raises(PhotoError, match="most of the picture is missing"):
        acquire(whole[: len(whole) // 3].ljust(len(whole), b"\0"))


def test_a_grey_backdrop_is_not_taken_for_the_missing_part_of_a_jpeg():
    picture = np.full_like(PICTURE, 128)
    picture[32:96, 48:96] = 200
    with pytest.warns(UserWarning, match="the end of the file is missing"):
        np.testing.assert_allclose(acquire(jpeg(picture)[:-2]).pixels, picture, atol=8)


def test_a_raw_file_whose_preview_is_damaged_is_not_read_by_its_thumbnail(monkeypatch):
    # LibRaw checks a DNG's preview itself, so the damage is brought in after it.
    data, parse = dng(), raw.JpegImagePlugin.JpegImageFile
    monkeypatch.setattr(raw.JpegImagePlugin, "JpegImageFile", lambda _: parse(io.BytesIO(bytes(9))))
    assert acquire(data).size == (160, 120)


def test_a_tiff_that_kept_a_raw_files_tags_is_read_as_a_tiff():
    file = io.BytesIO()
    Image.fromarray(PICTURE).save(file, "TIFF", tiffinfo={271: "Test", 50706: bytes([1, 4, 0, 0])})
    np.testing.assert_array_equal(acquire(file.getvalue()).pixels, PICTURE)


def test_an_impossible_date_does_not_cost_a_raw_file():
    data = dng().replace(b"2015:06:30 12:34:56", b"9999:99:99 99:99:99")
    np.testing.assert_allclose(acquire(data).pixels, PICTURE, atol=6)


@pytest.mark.parametrize(
    "metadata",
    [
        box(b"Exif", bytes(4) + b"not a TIFF header"),
        box(b"Exif", bytes(4) + b"II*\0"),
        box(b"brob", b"xml " + b"\xff" * 20),
        box(b"brob", b"xml " + imagecodecs.brotli_encode(b" " * 3_000_000, level=1)),
    ],
    ids=["broken", "cut", "not Brotli", "too long"],
)
def test_bad_metadata_does_not_cost_a_jpeg_xl(metadata):
    data = imagecodecs.jpegxl_encode(PICTURE, lossless=True, effort=1, usecontainer=True)
    np.testing.assert_array_equal(acquire(data[:32] + metadata + data[32:]).pixels, PICTURE)


@pytest.mark.filterwarnings("ignore:.*the end of the file is missing")
@pytest.mark.parametrize("case", ["raw/photo.dng", "jxl/photo.jxl", "cut-jpeg/last-rows-lost.jpg"])
def test_the_public_cases(case, data):
    recognizer = Recognizer()
    (face,) = recognizer.detect(data / "cases" / case)
    known = recognizer.detect(sorted((data / "caltech/man_01").iterdir())[0], face="largest")
    assert 120 < face.box[2] < 160
    assert recognizer.similarity(*recognizer.embed([face, *known])) > recognizer.threshold()
