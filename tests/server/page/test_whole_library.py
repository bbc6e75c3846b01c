"""From a folder to the photos that were wanted: scanning, dates, the viewer and downloads."""

from zipfile import ZipFile

import pytest
from browsing import PHONE, button, expect_news, fits_its_window, open_person, press, saying
from clips import slides
from photo_bytes import photo_of
from PIL import Image
from playwright.sync_api import expect
from scenes import portraits

from subface import Gallery, Library

pytestmark = pytest.mark.slow


def test_a_new_library_is_offered_sface_once(visit, start, photos, tmp_path, data):
    with Gallery.create(tmp_path / "new.db") as gallery:
        page = visit(start(gallery, photos, offer_sface=True)[0])
        button(page, "Download and use sface").click()
        expect(page.locator("#offer")).to_be_hidden(timeout=60_000)
        expect(page.locator("#scan")).to_contain_text("Scanned: 16", timeout=60_000)
        assert gallery.recognizer.spec == "sface"
        expect(page.locator("#waiting li").first).to_be_visible()


def test_a_scan_names_what_it_skips_and_a_video_opens_at_the_moment(visit, server, library, photos):
    slides(photos / "party.mp4", (None, 2), (portraits("Ada")[1], 1))
    (photos / "notes.txt").write_text("no photo")
    page = visit(server)
    button(page, "Scan again").click()
    page.get_by_text("1 file skipped").click()
    expect(page.locator("#scan details p")).to_contain_text("notes.txt")
    open_person(page, "Ada")
    page.locator("#person [data-caption*='▶']").click()
    video = page.locator("#viewer video")
    expect(video).not_to_have_js_property("videoWidth", 0)
    assert 1.5 < video.evaluate("video => video.currentTime") < 3


def test_photos_are_filtered_by_date_and_downloaded(visit, server, library):
    page = visit(server)
    tiles = open_person(page, "Ada")
    press(page, page.locator("#person").get_by_label("From"), "2")
    for key in [*"015", "Tab", *"2016"]:
        page.keyboard.press(key)
    expect(tiles).to_have_count(2)
    assert [tile.get_attribute("data-caption")[:4] for tile in tiles.all()] == ["2015", "2016"]
    with page.expect_download() as download:
        press(page, button(page, "Download all"))
    assert [name[:4] for name in ZipFile(download.value.path()).namelist()] == ["2015", "2016"]
    with page.expect_download() as download:
        press(page, tiles.first, " ")
        page.keyboard.press("d")
    assert download.value.suggested_filename.endswith("Ada-5.jpg")


def test_wrong_dates_and_a_smaller_copy_are_explained(visit, server, library, photos):
    with Image.open(photos / "Ada-5.jpg") as photo:
        photo.resize((photo.width * 4 // 5, photo.height * 4 // 5)).save(photos / "20150701.jpg")
    library.scan()
    page = visit(server)
    open_person(page, "Ada")
    form = page.locator("#person .period")
    form.get_by_label("To").fill("2015")
    for since, words in [("2016", "come after"), ("2015-02-30", "is no"), ("2015-06", "2 photos")]:
        form.get_by_label("From").fill(since)
        expect(form.locator("output")).to_contain_text(words)
    expect(page.locator("#error")).to_be_empty()
    button(page, "Download all").click()
    expect_news(page, "Downloading 1 file. Left out 1 smaller copy.")


def test_the_viewer_zooms_hides_its_boxes_and_closes_on_back(visit, server, library):
    page = visit(server)
    open_person(page, "Ada").first.click()
    box, address = page.locator("#viewer .box.marked"), page.url
    width = box.bounding_box()["width"]
    page.keyboard.press("+")
    assert box.bounding_box()["width"] == pytest.approx(2 * width, abs=2)
    page.keyboard.press("b")
    expect(box).to_be_hidden()
    page.go_back()
    expect(page.locator("#viewer")).to_be_hidden()
    assert page.url == address


@pytest.mark.parametrize("device", [{}, PHONE], ids=["keyboard", "touch"])
def test_a_face_is_boxed_and_named(visit, server, library, device):
    page = visit(server, **device)
    open_person(page, "Ada").first.click()
    viewer = page.locator("#viewer")
    expect(viewer.locator(".box.marked")).to_be_visible()
    if device:
        button(viewer, "Add a face").tap()
        frame = viewer.locator(".frame").bounding_box()
        page.touchscreen.tap(frame["x"] + frame["width"] - 9, frame["y"] + frame["height"] / 2)
        page.get_by_label("Name for the boxed face").tap()
    else:
        for key in ["a", "Shift+ArrowLeft", *["ArrowRight"] * 40, "Enter"]:
            page.keyboard.press(key)
    page.keyboard.type("Zed\n")
    expect_news(page, "Named a boxed face Zed")
    expect(viewer.locator(".chips")).to_contain_text("Zed")
    (face,) = library.faces(person="Zed")
    assert face.box[0] + face.box[2] == pytest.approx(face.size[0], abs=2)
    assert fits_its_window(page)


def test_single_faces_are_shown_apart(visit, server, library):
    library.ungroup(library.groups()[0].covers[:1])
    page, summary = visit(server), library.summary()
    expect(page.locator("#waiting li")).to_have_count(summary.groups - summary.singles)
    page.get_by_role("link", name="single face").click()
    expect(page.locator("#groups .size")).to_have_text(["1 face"] * summary.singles)


def test_a_suspect_face_is_shown_until_it_is_moved(page, gallery):
    gallery.enroll("Bob", photo_of("Ada", number=4))
    page.get_by_role("link", name="People").click()
    suspects = page.locator("#people .suspects li")
    expect(suspects).to_contain_text(saying("stored as Bob, but looks like Ada"))
    button(suspects, "Move to Ada").click()
    expect(suspects).to_have_count(0)
    assert gallery.person("Ada").faces == 4


def test_visits_show_in_a_person_and_in_the_attendance(visit, server, gallery, tmp_path):
    clip = slides(tmp_path / "20200302_081500.mp4", (portraits("Ada")[1], 1))
    list(gallery.watch(clip, log=True, label="Porch"))
    assert Library(gallery).summary().photos == 0
    page = visit(server, **PHONE)
    tile = open_person(page, "Ada")
    expect(tile).to_have_attribute("data-caption", "Porch 2020-03-02 08:15")
    tile.tap()
    expect(page.locator("#viewer .frame")).to_be_visible()
    expect(button(page.locator("#viewer"), "Download")).to_be_hidden()
    page.go_back()
    page.locator("nav").get_by_role("link", name="People").tap()
    page.get_by_role("link", name="Attendance").tap()
    page.get_by_label("last day").fill("2020-03-04")
    expect(page.locator("#attendance td")).to_have_text(["08:15", "Absent"])
    assert fits_its_window(page)
    with page.expect_download() as download:
        button(page, "Download CSV").tap()
    assert '"2020-03-02","Ada","true"' in download.value.path().read_text("utf-8")
