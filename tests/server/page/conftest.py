"""Real Chromium, for the tests of the page."""

import os
import shutil

import pytest
from PIL import Image
from playwright.sync_api import expect, sync_playwright
from scenes import portraits, scene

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
expect.set_options(timeout=15_000)


def write_clip(path):
    """Ada walks to and fro across the left half of the picture."""
    ada, no_colour = scene(portraits("Ada")[1]), b"\x80" * (640 * 480 // 2)
    with path.open("wb") as clip:
        clip.write(b"YUV4MPEG2 W640 H480 F10:1 Ip C420jpeg\n")
        for step in [*range(20), *range(20, 0, -1)]:
            frame = Image.new("L", (640, 480), 50)
            frame.paste(ada, (20 + 5 * step, 100 + step))
            clip.write(b"FRAME\n" + frame.tobytes() + no_colour)


@pytest.fixture(scope="module")
def browser(tmp_path_factory):
    program = shutil.which("chromium") or shutil.which("chromium-browser")
    if program is None:
        (pytest.fail if os.environ.get("CI") == "true" else pytest.skip)("needs chromium on PATH")
    clip = tmp_path_factory.mktemp("webcam") / "ada.y4m"
    write_clip(clip)
    webcam = ["--use-fake-device-for-media-stream", f"--use-file-for-fake-video-capture={clip}"]
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=program, args=OFFLINE + webcam)


@pytest.fixture(scope="module")
def windows(browser):
    """A window for each device, which tests share because it is slow to open."""
    return {}


@pytest.fixture
def visit(browser, windows):
    """Opens a server's link. A script error, a breach of the policy or an outside request fails.

    The page's clock runs, and `page.clock` can move it on or stop it.
    """
    faults, own = [], ("http://127.0.0.1:", "blob:")

    def visit(server, **device):
        if (key := repr(device)) not in windows:
            windows[key] = browser.new_context(permissions=["camera"], **device)
            windows[key].clock.install()
            windows[key].new_page()  # keeps the window open
        page = windows[key].new_page()
        page.on("pageerror", lambda error: faults.append(error))
        page.on("console", lambda line: "Security Policy" in line.text and faults.append(line.text))
        page.on("request", lambda sent: sent.url.startswith(own) or faults.append(sent.url))
        page.goto(server.link)
        expect(page.locator("nav [aria-current]")).to_be_visible()
        return page

    yield visit
    for window in windows.values():
        for page in window.pages[1:]:
            page.close()
    assert faults == []


@pytest.fixture
def page(visit, server):
    return visit(server)
