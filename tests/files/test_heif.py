import io

import numpy as np
import pillow_heif
import pytest
from PIL import Image, ImageFilter

from subface.errors import PhotoError
from subface.files import heif
from subface.files.decoding import open_image
from subface.files.photos import acquire

NOISE = np.random.default_rng(0).integers(0, 256, (10, 14, 3), np.uint8)
# No side is a whole number of tiles.
PICTURE = Image.fromarray(NOISE).resize((280, 200)).filter(ImageFilter.GaussianBlur(4))


def tiled(picture=PICTURE, orientation=1, artist="", **options):
    exif, file = Image.Exif(), io.BytesIO()
    exif.update({0x0112: orientation, 0x013B: artist})
    options = {"tile_size": 128, "enc_params": {"preset": "ultrafast"}} | options
    pillow_heif.from_pillow(picture).save(file, quality=80, exif=exif.tobytes(), **options)
    return file.getvalue()


def assert_as_libheif(data, *, by_tiles=True):
    assert bool(heif.decode_tiles(data, open_image(data, "a.heic"))) == by_tiles
    expected = np.asarray(pillow_heif.open_heif(io.BytesIO(data)).to_pillow().convert("RGB"))
    photo = acquire(data)
    assert photo.size == expected.shape[1::-1]
    assert np.abs(photo.pixels - expected.astype(int)).mean() < 2


@pytest.mark.parametrize("orientation", range(1, 9))
def test_tiles_are_turned_as_libheif_turns_them(orientation):
    assert_as_libheif(tiled(orientation=orientation))


@pytest.mark.parametrize(
    "options",
    [
        {"matrix_coefficients": 1, "full_range_flag": 0},
        {"matrix_coefficients": 9, "full_range_flag": 1},
        {"matrix_coefficients": 6, "full_range_flag": 0},
        {"save_nclx_profile": False},
        {"chroma": 444},
    ],
    ids=str,
)
def test_tiles_have_the_colours_that_libheif_gives_them(options):
    assert_as_libheif(tiled(**options))


def test_the_main_picture_is_taken_from_among_several_grids():
    other = pillow_heif.from_pillow(PICTURE.rotate(180))[0]
    assert_as_libheif(tiled(append_images=[other], primary_index=1))


@pytest.mark.parametrize(
    "options",
    [{"picture": PICTURE.convert("RGBA")}, {"matrix_coefficients": 0, "chroma": 444}],
    ids=["alpha", "rgb planes"],
)
def test_unusual_files_are_left_to_libheif(options):
    assert_as_libheif(tiled(**options), by_tiles=False)


def test_a_phones_own_file(data):
    assert_as_libheif((data / "formats/phone/IMG_2682.heic").read_bytes())


@pytest.mark.parametrize("filling", [b"", b"\0"], ids=["nothing", "zeros"])
def test_tiles_that_are_cut_short_are_reported(filling):
    data = tiled()
    with pytest.raises(PhotoError, match="damaged or cut short"):
        acquire(data[:-3000] + 3000 * filling)


def test_the_checksum_follows_the_picture_and_not_its_metadata():
    own = acquire(tiled()).checksum
    assert acquire(tiled(artist="Ada")).checksum == own
    assert acquire(tiled(orientation=3)).checksum != own
    assert acquire(tiled(PICTURE.rotate(180))).checksum != own
