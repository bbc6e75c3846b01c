import hashlib
import io
import struct
import subprocess
import sys
import zlib
from types import SimpleNamespace

import numpy as np
import pillow_heif
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageOps
from scenes import portraits, scene

from subface import Recognizer, compare
from subface.api.gallery import Gallery
from subface.errors import InputError, PhotoError
from subface.faces.search import FaceSearch
from subface.files.photos import acquire, acquire_colour
from subface.files.pixels import eight_bit

PHOTO = scene(portraits("Ada")[5])
GREY = np.asarray(PHOTO.convert("L"))
DEEP = Image.fromarray(GREY.astype(np.uint16) * 257)


def encoded(image, format, **options):
    file = io.BytesIO()
    if format == "HEIF":
        pillow_heif.from_pillow(image).save(file, quality=90, **options)
    else:
        image.save(file, format, **options)
    return file.getvalue()


FORMATS = {
    "jpeg": (PHOTO, "JPEG", {"quality": 90}),
    "progressive": (PHOTO, "JPEG", {"quality": 90, "progressive": True}),
    "cmyk": (PHOTO.convert("CMYK"), "JPEG", {"quality": 90}),
    "mpo": (PHOTO, "MPO", {"quality": 90, "save_all": True, "append_images": [PHOTO.rotate(90)]}),
    "png": (PHOTO, "PNG", {}),
    "palette": (PHOTO.quantize(), "PNG", {}),
    "alpha": (PHOTO.convert("RGBA"), "PNG", {}),
    "grey alpha": (PHOTO.convert("LA"), "PNG", {}),
    "png 16": (DEEP, "PNG", {}),
    "pgm": (PHOTO.convert("L"), "PPM", {}),
    "pgm 16": (DEEP, "PPM", {}),
    "gif": (PHOTO, "GIF", {}),
    "bmp": (PHOTO, "BMP", {}),
    "tiff": (PHOTO, "TIFF", {"compression": "tiff_lzw"}),
    "tiff 16": (DEEP, "TIFF", {}),
    "tiff float": (Image.fromarray(GREY.astype(np.float32) / 255), "TIFF", {}),
    "webp": (PHOTO, "WEBP", {"quality": 90}),
    "avif": (PHOTO, "AVIF", {"quality": 90, "speed": 10}),
    "heic": (PHOTO, "HEIF", {}),
}


def file_of(kind):
    image, format, options = FORMATS[kind]
    return encoded(image, format, **options)


def distance(grey):
    return np.abs(grey.astype(float) - GREY).mean()


@pytest.fixture(scope="module")
def gallery(tmp_path_factory):
    with Gallery.create(tmp_path_factory.mktemp("formats") / "g.db") as gallery:
        for name in ("Ada", "Bob"):
            gallery.enroll(name, [scene(path) for path in portraits(name)[:3]])
        yield gallery


@pytest.mark.parametrize("kind", FORMATS)
def test_every_format_gives_the_same_person_whatever_the_extension(kind, gallery, tmp_path):
    path = tmp_path / "photo.TXT"
    path.write_bytes(file_of(kind))
    assert distance(acquire(path).grey) < 2
    (face,), (expected,) = gallery.identify(path), gallery.identify(PHOTO)
    assert face.name == "Ada"
    assert face.score == pytest.approx(expected.score, abs=0.06)


@pytest.mark.parametrize("format", ["JPEG", "PNG", "TIFF", "WEBP", "AVIF", "HEIF"])
@pytest.mark.parametrize("orientation", range(1, 9))
def test_orientations_come_out_upright(format, orientation):
    # Pillow's own turn is the oracle. Turns 6 and 8 undo each other, and the rest themselves.
    stored = PHOTO.copy()
    stored.getexif()[0x0112] = {6: 8, 8: 6}.get(orientation, orientation)
    stored = ImageOps.exif_transpose(stored)
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(stored, format, exif=exif.tobytes())
    photo = acquire(data)
    assert photo.size == acquire_colour(data).size == PHOTO.size
    assert distance(photo.grey) < 3


def test_public_samples(data):
    upright = acquire(data / "formats/exif/Portrait_1.jpg")
    for path in (data / "formats/exif").glob("*.jpg"):
        assert np.abs(acquire(path).grey.astype(int) - upright.grey).mean() < 5
    for path in (data / "formats/pngsuite").glob("*.png"):
        assert np.ptp(acquire(path).grey) > 100


@pytest.mark.parametrize(
    "array",
    [
        GREY,
        GREY[..., None],
        np.asarray(PHOTO),
        np.asarray(PHOTO)[..., ::-1],
        np.asarray(PHOTO.convert("RGBA")),
        np.asarray(PHOTO.convert("RGBA")) / 255,
        np.dstack([GREY] * 3 + [0 * GREY]),
        np.asfortranarray(GREY),
        GREY / 255,
        GREY.astype(np.float16),
        GREY.astype(np.int64),
        GREY.astype(">u2") * 257,
        GREY.astype(np.uint16) * 16,
    ],
    ids=lambda array: f"{array.dtype}{array.shape}",
)
def test_arrays(array):
    assert distance(acquire(array).grey) < 0.5


def test_signed_arrays_keep_their_dark_half():
    assert np.corrcoef(acquire(GREY / 127.5 - 1).grey.ravel(), GREY.ravel())[0, 1] > 0.999


@pytest.mark.parametrize(
    "bad", [np.zeros(9), np.zeros((3, 50, 50)), np.full((9, 9), np.nan), np.eye(3) * 1j, None, 7]
)
def test_what_is_no_photo_is_refused(bad):
    with pytest.raises(InputError):
        acquire(bad)


def test_what_is_transparent_stays_hidden():
    rgba = np.dstack([np.asarray(PHOTO), np.full_like(GREY, 255)])
    rgba[:20, :, 3] = 0
    grey = acquire(encoded(Image.fromarray(rgba), "PNG")).grey
    assert (grey[:20] == 255).all()
    assert (grey[20:] == GREY[20:]).all()


def test_a_callers_image_is_left_alone():
    image = Image.open(io.BytesIO(file_of("jpeg")))
    acquire(image)
    assert image.mode == "RGB"


def test_broken_metadata_does_not_cost_the_photo():
    assert distance(acquire(encoded(PHOTO, "PNG", exif=b"Exif\0\0nonsense")).grey) == 0


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("kind", [kind for kind in FORMATS if kind != "mpo"])
def test_a_truncated_file_is_named(kind, tmp_path):
    data = file_of(kind)
    # A JPEG is read if most of its picture is there, and a progressive one has all of it early.
    kept = {"jpeg": len(data) // 3, "cmyk": len(data) // 3, "progressive": 100}
    (tmp_path / "half").write_bytes(data[: kept.get(kind, len(data) // 2)])
    with pytest.raises(PhotoError, match="half: damaged"):
        acquire(tmp_path / "half")


@pytest.mark.filterwarnings("ignore::UserWarning")
@settings(derandomize=True, deadline=None, max_examples=150)
@given(st.sampled_from(["jpeg", "png", "pgm", "gif", "tiff"]), st.integers(0, 200), st.binary())
def test_damage_gives_a_photo_or_a_photo_error(kind, at, junk):
    data = file_of(kind)
    try:
        photo = acquire(data[:at] + junk + data[at + len(junk) :])
    except PhotoError:
        return
    assert photo.grey.shape == photo.size[::-1]


def test_causes(tmp_path):
    (tmp_path / "empty.jpg").touch()
    (tmp_path / "page.jpg").write_text("<html>404 Not Found</html>")
    for name, cause in {
        "empty.jpg": "is empty",
        "page.jpg": "not a photo",
        "no": "No such",
    }.items():
        with pytest.raises(PhotoError, match=f"{name}: .*{cause}"):
            acquire(tmp_path / name)


def test_too_many_pixels_are_refused_from_the_header():
    header = b"IHDR" + struct.pack(">IIBBBBB", 60_000, 60_000, 8, 0, 0, 0, 0)
    png = encoded(PHOTO, "PNG")
    with pytest.raises(PhotoError, match="250 megapixels"):
        acquire(png[:12] + header + struct.pack(">I", zlib.crc32(header)) + png[33:])


def test_a_200_megapixel_jpeg_is_decoded_at_an_eighth():
    photo = FaceSearch().read(encoded(Image.new("L", (16_320, 12_240)), "JPEG"))
    assert (photo.size, photo.grey.shape) == ((16_320, 12_240), (1530, 2040))


@pytest.mark.parametrize("orientation", [1, 6])
def test_detail_is_decoded_only_when_it_is_asked_for(orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    data = encoded(PHOTO.resize((4003, 3003)), "JPEG", exif=exif.tobytes())
    photo = FaceSearch().read(data)
    assert (photo.zoom, max(photo.pixels.shape)) == (4, 1001)
    assert photo.detailed(5) is photo
    assert photo.detailed(3).zoom == 2
    assert np.array_equal(photo.detailed(0.5).pixels, acquire(data).pixels)
    assert photo.detailed(1).size == photo.size == acquire(data).grey.shape[::-1]
    assert FaceSearch(min_face=20).read(data).zoom == 1


def test_colour_is_kept_and_grey_stays_grey():
    warm = Image.fromarray(np.dstack([GREY, GREY // 2, GREY // 4]))
    assert np.array_equal(acquire(encoded(warm, "PNG")).pixels, warm)
    assert acquire(file_of("pgm")).pixels.ndim == acquire(file_of("grey alpha")).pixels.ndim == 2
    (face,) = Recognizer().detect(warm)
    assert face.crop[..., 0].mean() > 3 * face.crop[..., 2].mean()


def test_digests_are_those_that_galleries_hold():
    rgba = np.random.default_rng(0).integers(0, 256, (5, 7, 4), np.uint8)
    grey = Image.fromarray(rgba).convert("L")
    on_white = Image.composite(grey, Image.new("L", (7, 5), 255), Image.fromarray(rgba[..., 3]))
    for source, pixels in [
        (rgba[..., :3], grey),
        (rgba, on_white),
        (Image.fromarray(rgba), on_white),
    ]:
        assert acquire(source).digest == hashlib.sha256(b"(5, 7)" + pixels.tobytes()).digest()
    assert acquire(file_of("jpeg")).digest == hashlib.sha256(file_of("jpeg")).digest()


def test_an_open_file_is_one_photo(gallery, tmp_path):
    written = io.BytesIO()
    PHOTO.save(written, "JPEG")
    (tmp_path / "a.jpg").write_bytes(written.getvalue())
    pipe = SimpleNamespace(read=io.BytesIO(written.getvalue()).read)
    with (tmp_path / "a.jpg").open("rb") as file:
        for source in (written, file, pipe):
            faces = gallery.identify(source, annotate=tmp_path / "out")
            assert [face.name for face in faces] == ["Ada"]
        assert compare(written, file).match
    with (tmp_path / "a.jpg").open() as text:
        for wrong in (text, file):
            with pytest.raises(InputError, match="binary mode"):
                acquire(wrong)


def test_stretching_fills_the_range():
    assert eight_bit(np.array([0.0, 0.01, 0.05]), stretch=True).tolist() == [0, 51, 255]
    assert eight_bit(np.array([-1.0, 0.0, 4.0]), stretch=True).tolist() == [0, 51, 255]
    assert eight_bit(np.zeros(2), stretch=True).tolist() == [0, 0]


@pytest.mark.parametrize("kind", ["heic", "avif"])
def test_the_brand_that_heic_and_avif_share(kind):
    data = file_of(kind)
    assert distance(acquire(data[:8] + b"mif1" + data[12:]).grey) < 2


def test_reading_heic_registers_nothing_with_pillow():
    program = """import sys; from PIL import Image; from subface.files.photos import acquire
acquire(sys.stdin.buffer); assert "HEIF" not in Image.OPEN and ".heic" not in Image.EXTENSION"""
    subprocess.run([sys.executable, "-c", program], input=file_of("heic"), check=True)


def test_a_phones_jpeg_is_decoded_once_for_faces_down_to_160_pixels(monkeypatch):
    photo = FaceSearch().read(encoded(PHOTO.resize((4000, 3000)), "JPEG"))
    monkeypatch.setattr("subface.files.photos.decode", None)
    assert (photo.zoom, photo.detailed(2).pixels.shape[:2]) == (4, (1500, 2000))


@pytest.mark.parametrize("kind", ["jpeg", "mpo"])
def test_a_jpegs_checksum_follows_its_pixels_and_not_its_metadata(kind):
    image, format, options = FORMATS[kind]
    exif = Image.Exif()
    exif[0x013B] = "Ada"
    own = acquire(file_of(kind)).checksum
    assert acquire(encoded(image, format, exif=exif, **options)).checksum == own
    assert acquire(encoded(image.rotate(180), format, **options)).checksum != own


def test_the_checksum_that_galleries_store_stays_the_same():
    rows, columns = np.indices((1203, 2001))
    pixels = np.dstack([rows * columns, rows * 7, columns * 3]).astype(np.uint8)
    assert (
        acquire(encoded(Image.fromarray(pixels), "BMP")).checksum.hex()
        == "86c69194f376c1c9dd710bf4b19ad2fd"
    )


@pytest.mark.parametrize("size", [(2001, 1203), (2000, 1200)])
def test_any_large_file_is_reduced_and_keeps_its_detail_and_its_checksum(size):
    pixels = np.random.default_rng(0).integers(0, 256, size[::-1], np.uint8)
    data = encoded(Image.fromarray(pixels), "BMP")
    photo = acquire(data, zoom=lambda _: 5)
    assert (photo.zoom, photo.size, photo.detailed(3).zoom) == (4, size, 2)
    assert photo.pixels[1, 2] == pytest.approx(pixels[4:8, 8:12].mean(), abs=1)
    np.testing.assert_array_equal(photo.detailed(1).pixels, pixels)
    assert photo.checksum == acquire(data).checksum
    pixels[7, 9] ^= 128
    assert acquire(encoded(Image.fromarray(pixels), "BMP")).checksum != photo.checksum


@pytest.mark.parametrize(
    ("orientation", "shot", "known"),
    [
        (1, {0x829A: 0.01, 0x9003: "2020:06:30 12:00:00"}, True),
        (1, {0x829A: 0.01, 0x9003: "2004:06:30 12:00:00"}, False),
        (1, {0x9003: "2020:06:30 12:00:00"}, False),
        (None, {0x829A: 0.01, 0x9003: "2020:06:30 12:00:00"}, False),
    ],
    ids=["phone", "old camera", "scanner", "no orientation"],
)
def test_only_a_recent_camera_knows_which_way_is_up(orientation, shot, known):
    exif = Image.Exif()
    exif.update({0x0112: orientation} if orientation else {})
    exif.get_ifd(0x8769).update(shot)
    assert acquire(encoded(PHOTO, "JPEG", exif=exif)).known_upright == known
