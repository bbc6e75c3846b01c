import io
import os
import threading

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageCms
from scenes import blank

from subface.drawing.annotate import annotated_jpeg, draw_faces
from subface.drawing.contact_sheet import Section, Tile, contact_sheet
from subface.drawing.lettering import fitted, lettering
from subface.errors import InputError
from subface.faces.results import Identification
from subface.files.names import clean_name, file_name, printable
from subface.files.outputs import OutputFolder
from subface.parallel import ordered_map


@pytest.mark.parametrize("name", ["", "  ", "a" * 201, "a\x1b[2J", "a\0b", "\udcff", None])
def test_unusable_names(name):
    with pytest.raises(InputError):
        clean_name(name)


@settings(derandomize=True, deadline=None)
@given(st.text(st.characters() | st.sampled_from("./\\\x1b\0\n\udcff"), max_size=300))
def test_any_text_is_one_file_name_and_one_terminal_line(text):
    name = file_name(text)
    assert 0 < len(name.encode()) < 255
    assert not name.startswith(".")
    assert not set(name) & set("/\\\0")
    assert not set(printable(text).encode()) & set(range(32))


def test_outputs_neither_collide_nor_replace(tmp_path):
    (tmp_path / "1.jpg").write_bytes(b"an input")
    sources = [tmp_path / "1.png", tmp_path / "a/x/1.jpg", tmp_path / "b/x/1.jpg"]

    def run():
        folder = OutputFolder(tmp_path)
        return [folder.write(b"same", source, suffix=".jpg") for source in sources]

    written = run()
    assert len(set(written)) == 3
    assert run() == written
    assert (tmp_path / "1.jpg").read_bytes() == b"an input"


def test_a_copy_keeps_its_date_and_is_made_once(tmp_path):
    source = tmp_path / "1.jpg"
    source.write_bytes(b"a photo")
    os.utime(source, (1e9, 1e9))
    (copy,) = {OutputFolder(tmp_path / "out").copy(source) for _ in range(2)}
    assert (copy.read_bytes(), copy.stat().st_mtime) == (b"a photo", 1e9)


@pytest.fixture
def usual_umask():
    before = os.umask(0o022)
    yield
    os.umask(before)


@pytest.mark.skipif(os.name != "posix", reason="Windows has no such modes")
@pytest.mark.parametrize(
    ("mode", "expected"), [(0o600, 0o600), (0o640, 0o640), (0o777, 0o644), (0o400, 0o600)]
)
def test_outputs_are_no_more_readable_than_their_source(mode, expected, tmp_path, usual_umask):
    source, folder = tmp_path / "1.jpg", OutputFolder(tmp_path / "out")
    source.write_bytes(b"a photo")
    source.chmod(mode)
    written = [folder.copy(source), folder.write(b"x", source), folder.reserve(source, suffix=".a")]
    written.append(folder.write(b"x", tmp_path / "sheet.png", shows=[source]))
    assert {path.stat().st_mode & 0o777 for path in written} == {expected}
    assert folder.reserve(tmp_path / "camera 0", suffix=".a").stat().st_mode & 0o777 == 0o600


@pytest.mark.skipif(os.name != "posix" or os.geteuid(), reason="only root may pick any group")
def test_an_output_is_not_opened_to_another_group(tmp_path, usual_umask):
    source = tmp_path / "1.jpg"
    source.touch(0o640)
    os.chown(source, -1, 4242)
    assert OutputFolder(tmp_path / "out").copy(source).stat().st_mode & 0o777 == 0o600


@pytest.mark.parametrize(("mode", "format"), [("RGB", "JPEG"), ("RGBA", "PNG"), ("L", "JPEG")])
def test_an_annotated_copy_keeps_a_profile_that_fits_and_nothing_else(mode, format):
    profile = ImageCms.ImageCmsProfile(ImageCms.createProfile("sRGB")).tobytes()
    if mode == "L":
        profile = profile[:16] + b"GRAY" + profile[20:]
    exif, file = Image.Exif(), io.BytesIO()
    exif[0x010E], exif[0x0112] = "at home", 6
    blank().convert(mode).save(file, format, icc_profile=profile, exif=exif, comment="at home")
    copy = annotated_jpeg(file, [])
    assert b"at home" not in copy
    assert Image.open(io.BytesIO(copy)).info.get("icc_profile") == (
        None if mode == "L" else profile
    )


def test_drawing_leaves_a_callers_image_alone():
    image = blank()
    annotated_jpeg(image, [Identification(None, "known", "Ada", box=(10, 10, 60, 60))])
    assert image.tobytes() == blank().tobytes()


def test_a_group_stays_inside_the_folder(tmp_path):
    written = OutputFolder(tmp_path / "out").write(b"x", tmp_path / "1.jpg", group="../../up")
    assert written.resolve().parent.parent == tmp_path / "out"


@pytest.mark.parametrize(
    "pair", [("Zoë", "Zoé"), ("Дима", "Юля"), ("张伟", "王芳"), ("علي", "عمر")]
)
def test_different_names_look_different(pair):
    drawn = [blank(), blank()]
    for image, name in zip(drawn, pair, strict=True):
        draw_faces(image, [Identification(None, "known", name, box=(100, 60, 60, 60))])
    assert drawn[0].tobytes() != drawn[1].tobytes()


def test_labels_fit_and_plain_names_stay():
    text, font = fitted("W" * 200, 20, 80)
    assert font.getlength(text) <= 80
    assert lettering("Ada", 12)[0] == "Ada"


def test_a_contact_sheet_shows_every_tile():
    colours = [(200, 10 * i, 0) for i in range(7)]
    tiles = [Tile(Image.new("RGB", (30, 30), colour), "name") for colour in colours]
    sheet = Image.open(io.BytesIO(contact_sheet([Section("All", tiles)], columns=3)))
    assert set(colours) <= set(map(tuple, np.asarray(sheet).reshape(-1, 3).tolist()))


def test_jobs_overlap_keep_order_and_stay_close_behind():
    both, started, threads = threading.Barrier(2, timeout=30), [], cv2.getNumThreads()

    def work(item):
        started.append(item)
        both.wait()
        return item

    for expected, item in enumerate(ordered_map(work, range(50), total=50, jobs=2)):
        assert item == expected
        assert len(started) <= item + 8
    assert cv2.getNumThreads() == threads
