"""Dropping photos on the page, and enrolling from them."""

import io
from itertools import combinations

import pytest
from as_json import as_json
from browsing import PHONE, answer, button, choose, expect_news, names, open_person, saying
from photo_bytes import encoded, photo_of
from PIL import Image, ImageOps
from playwright.sync_api import expect
from scenes import NAMES, blank, portraits, scene

from subface.api.gallery import Gallery

pytestmark = pytest.mark.slow


def correct(card, name):
    button(card, "Someone else").click()
    card.get_by_label("Name for face 1").fill(name)
    card.page.keyboard.press("Enter")


def test_enrol_and_undo(page, gallery):
    name = '<img src=x> "李"/..'
    card = choose(page, photo_of("Ada", "Cy"))
    expect(card.locator(".box")).to_have_text(["Ada", "Unknown 2"])
    assert "%" not in card.inner_text()
    card.get_by_label("Name for face 2").fill(name)
    button(card, "Enrol").click()
    expect(card.locator(".box")).to_have_text(["Ada", name])
    button(card, "Someone else").click()
    expect(card.get_by_label("Name for face 1")).to_be_focused()
    page.keyboard.press("Escape")
    button(card, "Add this face").click()
    expect(card.locator(".face").first).to_contain_text("Enrolled as")
    assert names(gallery) == {"Ada": 4, "Bob": 3, name: 1}
    button(card.locator(".face").first, "Undo").click()
    button(card.locator(".face").last, "Undo").click()
    expect(card.locator(".box")).to_have_text(["Ada", "Unknown 2"])
    expect(card.get_by_label("Name for face 2")).to_be_visible()
    assert names(gallery) == {"Ada": 3, "Bob": 3}


def test_an_unknown_face_offers_its_closest_person_and_names_as_they_are_typed(page, gallery):
    (face,) = gallery.identify(photo_of("Cy"))
    closest = face.candidates[0].name
    card = choose(page, photo_of("Cy"))
    card.get_by_label("Name for face 1").fill("B")
    expect(page.get_by_role("option")).to_have_text(["Bob", saying("New person: B")])
    expect(button(card, "Same person")).to_be_hidden()  # it would drop what was typed
    page.keyboard.press("Backspace")
    expect(card).to_contain_text(f"Closest: {closest}")
    button(card, "Same person").click()
    expect(button(card, "Undo")).to_be_visible()
    assert names(gallery)[closest] == 4


@pytest.mark.parametrize(
    ("name", "offer", "news", "faces"),
    [("Cy", "Rename Tom to Cy", "Merged", 2), ("Bob", "Merge Tom into Bob", "Merged", 5)],
)
def test_a_correction_offers_to_put_the_wrong_name_right(page, gallery, name, offer, news, faces):
    gallery.enroll("Tom", photo_of("Cy", number=2))
    card = choose(page, photo_of("Cy"))
    expect(card.locator(".box")).to_have_text(["Tom"])
    correct(card, name)
    answer(page, offer)
    expect_news(page, news)
    assert names(gallery) == {"Ada": 3, "Bob": 3} | {name: faces}
    expect(card.locator(".box")).to_have_text([name])


def test_a_correction_offers_to_move_only_the_wrong_faces(page, gallery):
    gallery.enroll("Tom", photo_of("Dee"))
    gallery.enroll("Tom", [photo_of("Cy", number=number) for number in (1, 2)])
    card = choose(page, photo_of("Cy"))
    correct(card, "Cy")
    answer(page, "They are all Tom")
    button(card, "Check Tom").click()
    for number in (2, 3):
        page.get_by_role("option", name=f"Face {number}").click()
    expect(page.locator("#mistake .primary")).to_have_text("Move 2 faces")
    answer(page, "Move 2 faces")
    expect_news(page, "Moved 2 faces to Cy")
    assert names(gallery) == {"Ada": 3, "Bob": 3, "Cy": 3, "Tom": 1}


def test_a_card_follows_changes_made_elsewhere(page, gallery):
    card = choose(page, photo_of("Ada"))
    button(card, "Add this face").click()
    expect(card).to_contain_text(saying("Enrolled as Ada"))
    gallery.rename("Ada", "Eve")
    expect(card.locator(".box")).to_have_text(["Eve"])
    expect(card).not_to_contain_text("Ada")


def test_a_stale_card_does_not_bring_back_a_removed_person(page, gallery):
    card = choose(page, photo_of("Ada"))
    expect(card.locator(".box")).to_have_text(["Ada"])
    page.route("**/api/revision?", lambda route: route.abort())
    expect(page.locator("#offline")).to_contain_text("No answer")
    gallery.remove("Ada")
    button(card, "Add this face").click()
    expect(card).to_contain_text("removed")
    assert names(gallery) == {"Bob": 3}


def test_boxes_lie_on_the_faces_in_turned_photos_and_any_format(page, gallery):
    upright = scene(portraits("Bob")[1]).crop((0, 0, 420, 300))
    (face,) = gallery.identify(upright)
    exif = Image.Exif()
    exif[0x0112] = 6
    sideways = upright.transpose(Image.Transpose.ROTATE_90)
    for name, content in {
        "turned.jpg": encoded(sideways, exif=exif),
        "turned.webp": encoded(sideways, "WEBP", exif=exif),
        "undrawable.pgm": encoded(ImageOps.grayscale(upright), "PPM"),
    }.items():
        card = choose(page, content, name)
        expect(card.locator(".box")).to_have_text(["Bob"])
        picture, box = (
            card.locator(".frame img").bounding_box(),
            card.locator(".box").bounding_box(),
        )
        zoom = picture["width"] / upright.width
        assert picture["height"] == pytest.approx(upright.height * zoom, abs=1)
        drawn = box["x"] - picture["x"], box["y"] - picture["y"], box["width"], box["height"]
        assert [side / zoom for side in drawn] == pytest.approx(face.box, abs=6)
        shown = Image.open(io.BytesIO(card.locator(".frame img").screenshot())).convert("L")
        assert shown.getpixel((shown.width - 9, 9)) < 10 < shown.getpixel((9, 9))


def test_labels_do_not_overlap_in_a_crowd(visit, server, gallery):
    for name in NAMES:
        gallery.enroll(f"{name} Featherstonehaugh", photo_of(name))
    crowd = Image.new("RGB", (1100, 440))
    for row in range(2):
        crowd.paste(scene(*(portraits(name)[3] for name in NAMES)), (0, 200 * row))
    page = visit(server)
    card = choose(page, encoded(crowd))
    expect(card.locator(".box")).to_have_count(12)
    for width in (1280, 360):
        page.set_viewport_size({"width": width, "height": 720})
        page.evaluate("new Promise(drawn => requestAnimationFrame(() => setTimeout(drawn)))")
        labels = [label.bounding_box() for label in card.locator(".box span:visible").all()]
        assert len(labels) >= 6
        for one, other in combinations(labels, 2):
            sides = [("x", "width"), ("y", "height")]
            assert any(
                one[at] + one[size] <= other[at] or other[at] + other[size] <= one[at]
                for at, size in sides
            )


def test_smaller_faces_can_be_looked_for_beside_a_large_one(page):
    photo = Image.new("RGB", (3000, 420), (50, 50, 50))
    photo.paste(scene((portraits("Cy")[3], 3), (portraits("Bob")[3], 0.45)))
    card = choose(page, encoded(photo))
    card.get_by_label("Name for face 1").fill("Half a na")
    expect(card.locator(".box")).to_have_count(1)
    button(card, "Look for smaller faces").click()
    expect(card.locator(".box")).to_have_count(2)
    expect(card.get_by_label("Name for face 1")).to_have_value("Half a na")


def test_a_face_that_is_too_poor_to_judge_says_so_and_offers_nobody(page, gallery):
    (face,) = as_json(gallery.identify(photo_of("Cy")))
    page.route("**/api/identify?", lambda route: route.fulfill(json=[face | {"too_poor": True}]))
    card = choose(page, photo_of("Cy"))
    expect(card).to_contain_text("Too unclear to judge")
    expect(button(card, "Same person")).to_be_hidden()


def test_a_face_that_two_people_fit_names_both(page, gallery):
    (face,) = as_json(gallery.identify(photo_of("Ada")))
    torn = face | {"status": "unknown", "name": None, "rival": "Bob"}
    page.route("**/api/identify?", lambda route: route.fulfill(json=[torn]))
    card = choose(page, photo_of("Ada"))
    expect(card).to_contain_text(saying("Ada or Bob?"))
    expect(button(card, "Same person")).to_be_hidden()


def test_failed_cards_can_be_tried_again_alone_or_together(page):
    page.route("**/api/identify?", lambda route: route.abort(), times=3)
    cards = [choose(page, photo_of("Ada"), f"{number}.jpg") for number in range(3)]
    expect(page.locator("#batch")).to_contain_text("3 failed")
    button(cards[0], "Try again").click()
    expect(page.locator(".card .box")).to_have_text(["Ada"])
    button(page, "Try failed photos again").click()
    expect(page.locator(".card .box")).to_have_text(["Ada"] * 3)
    expect(page.locator("#cards")).not_to_contain_text("No answer")


def test_a_camera_that_sends_no_frames_says_so(page):
    page.evaluate(
        """() => {
            const silent = new MediaStream([new MediaStreamTrackGenerator({kind: "video"})]);
            navigator.mediaDevices.getUserMedia = async () => silent;
        }"""
    )
    button(page, "Use camera").click()
    expect(page.locator("#camera")).to_contain_text("Starting")
    page.clock.fast_forward(4000)
    expect(page.locator("#camera")).to_contain_text("sends no picture")


def test_dropped_files_that_cannot_be_used_say_why(page):
    dropped = page.evaluate_handle(
        """files => {
            const transfer = new DataTransfer();
            for (const [name, bytes] of files)
                transfer.items.add(new File([new Uint8Array(bytes)], name));
            return transfer;
        }""",
        [["notes.txt", 99], ["huge.jpg", 2 * 10**6], ["wall.jpg", list(encoded(blank()))]],
    )
    page.dispatch_event(".drop", "drop", {"dataTransfer": dropped})
    causes = ["Not a photo in a known format", "Over the limit of 1 MB", "No face found"]
    expect(page.get_by_role("article")).to_contain_text(causes)


def test_a_dropped_folder_shows_progress_counts_skipped_files_and_closes_at_once(page, tmp_path):
    folder = tmp_path / "holiday"
    (folder / "beach").mkdir(parents=True)
    for name in ("1.jpg", "2.jpg", "beach/3.jpg"):
        (folder / name).write_bytes(photo_of("Ada"))
    for name in ("notes.txt", "beach/clip.mp4", ".hidden"):
        (folder / name).write_text("no photo")
    held = []
    page.route("**/api/identify?", lambda route: held.append(route), times=1)
    data = {"items": [], "files": [str(folder)], "dragOperationsMask": 1}
    tools = page.context.new_cdp_session(page)
    for step in ("dragEnter", "dragOver", "drop"):
        tools.send("Input.dispatchDragEvent", {"type": step, "x": 300, "y": 200, "data": data})
    expect(page.locator("#batch p")).to_have_text("2 of 3 photos")
    expect(page.get_by_role("progressbar")).to_be_visible()
    held[0].continue_()
    expect(page.locator("#batch p")).to_have_text("3 photos")
    page.get_by_text("2 other files skipped").click()
    expect(page.locator("#not-photos p")).to_have_text("holiday/beach/clip.mp4 holiday/notes.txt")
    button(page, "Close all").click()
    expect(page.get_by_role("article")).to_have_count(0)
    expect(page.locator("#batch")).to_be_hidden()


def test_a_new_photo_comes_into_sight(page):
    for number in range(3):
        card = choose(page, photo_of("Ada"), f"{number}.jpg")
        expect(card.locator(".box")).to_have_count(1)
    page.evaluate("scrollTo(0, 9999)")
    expect(card).not_to_be_in_viewport()
    expect(choose(page, photo_of("Bob")).locator(".face")).to_be_in_viewport(ratio=1)
    open_person(page, "Ada")
    expect(choose(page, photo_of("Bob"), "late.jpg").locator(".face")).to_be_in_viewport(ratio=1)


@pytest.mark.parametrize("device", [{}, PHONE], ids=["desktop", "phone"])
def test_the_camera_follows_a_moving_face_and_takes_photos(visit, server, gallery, device):
    page = visit(server, **device)
    button(page, "Use camera").click()
    box = page.locator("#camera .box")
    expect(box).to_have_text(["Ada"])
    seen = page.evaluate(
        """async () => {
            const seen = [];
            const hasMoved = () => seen.some(([, left]) => Math.abs(left - seen[0][1]) > 6);
            while (!hasMoved() && seen.length < 600) {
                const box = document.querySelector("#camera .box");
                seen.push([box?.textContent, parseFloat(box?.style.left)]);
                await new Promise(resolve => setTimeout(resolve, 50));
            }
            return seen;
        }"""
    )
    assert {name for name, _ in seen} == {"Ada"}
    places = [left for _, left in seen]
    assert max(places) - min(places) > 6
    assert min(places) > 40, "the picture is a mirror"
    button(page, "Take photo").click()
    expect(button(page, "Add this face")).to_be_in_viewport(ratio=1)
    button(page, "Add this face").click()
    expect(page.locator(".face")).to_contain_text("Enrolled as")
    assert names(gallery)["Ada"] == 4
    track = page.evaluate_handle("document.querySelector('video').srcObject.getTracks()[0]")
    if device:
        page.get_by_role("link", name="People").click()
    else:
        button(page, "Stop camera").click()
    expect(page.locator("#camera")).to_be_hidden()
    assert track.evaluate("track => track.readyState") == "ended"


def test_a_method_that_cannot_identify_yet_can_still_be_fed(visit, start, tmp_path):
    with Gallery.create(tmp_path / "lda.db", "lda") as gallery:
        gallery.enroll("Ada", photo_of("Ada"))
        page = visit(start(gallery)[0])
        card = choose(page, photo_of("Bob"))
        card.get_by_label("Name for face 1").fill("Bob")
        page.keyboard.press("Enter")
        expect(card).to_contain_text("Enrolled as")
        assert names(gallery) == {"Ada": 1, "Bob": 1}
