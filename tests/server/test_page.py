"""The page, in real Chromium."""

import io
import os
import shutil

import pytest
from photo_bytes import encoded, photo_of
from PIL import Image, ImageOps
from playwright.sync_api import expect, sync_playwright
from scenes import blank, portraits, scene

from subface.gallery import Gallery

OFFLINE = [
    "--disable-gpu",
    "--disable-quic",
    "--no-first-run",
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-sync",
    "--no-proxy-server",
    "--host-resolver-rules=MAP rebound.test 127.0.0.1, MAP * ~NOTFOUND, EXCLUDE 127.0.0.1",
]
expect.set_options(timeout=30_000)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    """Chromium, with Ada at the left of its webcam's picture."""
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium on PATH")
    frame = Image.new("L", (640, 480), 50)
    frame.paste(scene(portraits("Ada")[1]), (20, 100))
    clip = tmp_path_factory.mktemp("webcam") / "ada.y4m"
    no_colour = b"\x80" * (640 * 480 // 2)
    clip.write_bytes(b"YUV4MPEG2 W640 H480 F5:1 Ip C420jpeg\nFRAME\n" + frame.tobytes() + no_colour)
    webcam = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={clip}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE + webcam)


@pytest.fixture
def context(browser):
    with browser.new_context(permissions=["camera"]) as context:
        yield context


@pytest.fixture
def page(context, server):
    """The opened link. A script error, a breach of the policy or an outside request fails."""
    page, faults = context.new_page(), []
    page.on("pageerror", lambda error: faults.append(error))
    page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
    own = ("http://127.0.0.1:", "blob:")
    page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
    page.goto(server.link)
    expect(page.locator("#roster bdi")).to_have_text(["Ada", "Bob"])
    yield page
    assert faults == []


def choose(page, content, name="photo.jpg"):
    page.set_input_files("#files", {"name": name, "mimeType": "image/jpeg", "buffer": content})
    return page.get_by_role("article", name=name)


def tab_to(page, target):
    for _ in range(25):
        if target.evaluate("element => element === document.activeElement"):
            return
        page.keyboard.press("Tab")
    pytest.fail(f"the Tab key does not reach {target}")


def names(gallery):
    return {person.name: person.faces for person in gallery.people()}


def test_enrol_identify_rename_and_remove(page, gallery):
    name = '<img src=x> "李"/..'
    card = choose(page, photo_of("Ada", "Cy"))
    expect(card.locator(".box")).to_have_text(["Ada", "Unknown 2"])
    assert "%" not in card.inner_text()
    card.get_by_label("Name for face 2").fill(name)
    card.get_by_role("button", name="Enrol").click()
    expect(card.locator(".box")).to_have_text(["Ada", name])
    card.get_by_role("button", name="Someone else").click()
    expect(card.get_by_label("Name for face 1")).to_be_focused()
    page.keyboard.press("Escape")
    card.get_by_role("button", name="Add this face").click()
    expect(page.locator("#totals")).to_have_text("3 people, 8 faces")
    assert names(gallery) == {"Ada": 4, "Bob": 3, name: 1}
    alone = choose(page, photo_of("Cy"), "alone.jpg")
    expect(alone.locator(".box")).to_have_text([name])

    page.locator("#roster button", has_text=name).click()
    page.get_by_label("New name").fill("Bob")
    page.get_by_role("button", name="Rename").click()
    expect(page.locator("#person")).to_contain_text("already has someone called 'Bob'")
    page.get_by_label("New name").fill("Cy")
    page.get_by_role("button", name="Rename").click()
    expect(alone.locator(".box")).to_have_text(["Cy"])
    for answer in ("Cancel", "Remove"):
        assert "Cy" in names(gallery)
        page.get_by_role("button", name="Remove person").click()
        page.get_by_role("alertdialog").get_by_role("button", name=answer).click()
    expect(card.locator(".box")).to_have_text(["Ada", "Unknown 2"])
    expect(card.get_by_label("Name for face 2")).to_be_visible()
    assert names(gallery) == {"Ada": 4, "Bob": 3}


def test_by_keyboard_at_phone_width(page, gallery):
    def press(target, key="Enter"):
        expect(target).to_be_visible()
        tab_to(page, target)
        page.keyboard.press(key)
        assert page.evaluate("document.documentElement.scrollWidth") <= 320

    page.set_viewport_size({"width": 320, "height": 640})
    with page.expect_file_chooser() as chooser:
        press(page.get_by_role("button", name="Choose photos"))
    chooser.value.set_files({"name": "x" * 99, "mimeType": "image/jpeg", "buffer": photo_of("Cy")})
    press(page.get_by_label("Name for face 1"), "W")
    page.keyboard.type("W" * 60 + "\n")
    expect(page.locator(".face")).to_contain_text("Enrolled as")
    press(page.get_by_role("button", name="People"))
    press(page.locator("#roster button", has_text="Bob"))
    press(page.get_by_role("button", name="Remove face 5"))
    press(page.get_by_role("alertdialog").get_by_role("button", name="Remove"))
    expect(page.get_by_role("button", name="Remove face 6")).to_be_focused()
    assert [face.id for face in gallery.faces("Bob")] == [4, 6]
    assert names(gallery)["W" * 61] == 1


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
        picture, box = card.locator("img").bounding_box(), card.locator(".box").bounding_box()
        zoom = picture["width"] / upright.width
        assert picture["height"] == pytest.approx(upright.height * zoom, abs=1)
        drawn = box["x"] - picture["x"], box["y"] - picture["y"], box["width"], box["height"]
        assert [side / zoom for side in drawn] == pytest.approx(face.box, abs=6)
        shown = Image.open(io.BytesIO(card.locator("img").screenshot())).convert("L")
        assert shown.getpixel((shown.width - 9, 9)) < 10 < shown.getpixel((9, 9))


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


def test_the_webcam_names_faces_live_and_takes_photos(page, gallery):
    page.get_by_role("button", name="Use camera").click()
    expect(page.locator("#camera .box")).to_have_text(["Ada"])
    centres = page.evaluate(
        """['#camera video', '#camera .box'].map(selector => {
            const {left, right} = document.querySelector(selector).getBoundingClientRect();
            return (left + right) / 2;
        })"""
    )
    assert centres[1] > centres[0], "the picture is a mirror"
    page.get_by_role("button", name="Take photo").click()
    track = page.evaluate_handle("document.querySelector('video').srcObject.getTracks()[0]")
    page.get_by_role("button", name="Stop camera").click()
    assert track.evaluate("track => track.readyState") == "ended"
    page.get_by_role("button", name="Add this face").click()
    expect(page.locator(".face")).to_contain_text("Enrolled as")
    assert names(gallery)["Ada"] == 4


def test_a_method_that_cannot_identify_yet_can_still_be_fed(page, start, tmp_path):
    with Gallery.create(tmp_path / "lda.db", "lda") as gallery:
        gallery.enroll("Ada", photo_of("Ada"))
        page.goto(start(gallery)[0].link)
        choose(page, photo_of("Bob")).get_by_label("Name for face 1").fill("Bob")
        page.keyboard.press("Enter")
        expect(page.locator("#roster bdi")).to_have_text(["Ada", "Bob"])


def test_the_token_leaves_the_address_and_stays_in_its_tab(page, context, server):
    assert page.url == f"{server.url}/"
    page.reload()
    expect(page.locator("#roster bdi")).to_have_text(["Ada", "Bob"])
    bare = context.new_page()
    bare.goto(server.url)
    expect(bare.get_by_text("Open the link from your terminal")).to_be_visible()
    bare.goto(server.link)
    expect(bare.locator("#roster bdi")).to_have_text(["Ada", "Bob"])


def test_another_site_in_the_browser_can_neither_read_nor_change(
    page, context, server, gallery, other_site
):
    address, heard = other_site
    other = context.new_page()
    other.goto(address)
    outcomes = other.evaluate(
        """async ([url, photo]) => {
            const picture = new Image();
            picture.src = `${url}/api/faces/1`;
            const body = new Uint8Array(photo);
            return (await Promise.allSettled([
                picture.decode(),
                fetch(`${url}/api/people`, {credentials: "include"}),
                fetch(`${url}/api/people?name=Ada`, {method: "DELETE", credentials: "include"}),
                fetch(`${url}/api/enroll?name=Cy`, {method: "POST", mode: "no-cors", body}),
            ])).map(outcome => outcome.status);
        }""",
        [server.url, list(photo_of("Cy"))],
    )
    assert outcomes == ["rejected"] * 4
    assert names(gallery) == {"Ada": 3, "Bob": 3}
    assert server.token not in "".join(heard)
    assert other.goto(server.url.replace("127.0.0.1", "rebound.test")).status == 403
