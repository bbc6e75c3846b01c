import shutil
import threading
from contextlib import ExitStack
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
import pytest
from PIL import Image, ImageOps
from scenes import portraits, scene

from subface import scan
from subface.api.gallery import Gallery
from subface.api.library import Library
from subface.server import Server


@pytest.fixture(scope="session")
def two_people(tmp_path_factory):
    path = tmp_path_factory.mktemp("served") / "original.db"
    with Gallery.create(path) as gallery:
        for name in ("Ada", "Bob"):
            gallery.enroll(name, [scene(photo) for photo in portraits(name)[:3]])
    return path


@pytest.fixture
def gallery(two_people, tmp_path, request):
    """Ada and Bob, with the first three photos of each."""
    has_index = "library" in request.fixturenames
    original = request.getfixturevalue("scanned")[0] if has_index else two_people
    with Gallery.open(shutil.copy(original, tmp_path / "people.db")) as gallery:
        yield gallery


@pytest.fixture(scope="session")
def scanned(two_people, tmp_path_factory):
    """That gallery after a scan, and its folder, of which "kept" beside it is a copy."""
    folder = tmp_path_factory.mktemp("scanned") / "photos"
    folder.mkdir()
    shots = {"Ada": (3, 4, 5), "Bob": (3, 4), "Ada Bob": (6, 7), "Cy": range(6), "Dee": range(3)}
    for people, numbers in shots.items():
        for number in numbers:
            grey = scene(*(portraits(name)[number] for name in people.split())).convert("L")
            sepia = ImageOps.colorize(grey, "black", "white", mid="#a07850")
            exif = Image.Exif()
            exif.get_ifd(0x8769)[0x9003] = f"{2020 - number}:06:30 12:00:00"
            sepia.save(folder / f"{people}-{number}.jpg", quality=92, exif=exif)
    scan(path := shutil.copy(two_people, folder.parent / "people.db"), folder)
    shutil.copytree(folder, folder.with_name("kept"))
    return path, folder


@pytest.fixture
def photos(scanned):
    """A folder of sepia photos: Ada and Bob, alone and together, and two strangers.

    A photo was taken as many years before 2020 as the number in its name says.
    """
    shutil.rmtree(folder := scanned[1], ignore_errors=True)
    return shutil.copytree(folder.with_name("kept"), folder)


@pytest.fixture
def library(gallery, photos):
    """The gallery's index of those photos."""
    return Library(gallery)


@pytest.fixture
def start():
    """Starts a real server on a free port, and gives it with a client that holds its token."""
    with ExitStack() as stack:

        def start(gallery, *folders, **settings):
            server = stack.enter_context(Server(gallery, *folders, port=0, **settings))
            headers = {"Authorization": f"Bearer {server.token}"}
            client = httpx.Client(base_url=server.url, headers=headers, timeout=60, trust_env=False)
            return server, stack.enter_context(client)

        yield start


@pytest.fixture
def served(gallery, start):
    return start(gallery, max_upload=1, jobs=2)


@pytest.fixture
def server(served):
    return served[0]


@pytest.fixture
def api(served):
    return served[1]


@pytest.fixture
def other_site():
    """A blank site on another loopback port, and the headers of each request that it gets."""
    heard = []

    class Blank(BaseHTTPRequestHandler):
        def do_GET(self):
            heard.append(str(self.headers))
            self.send_response(200)
            self.send_header("Content-Type", "text/html")
            self.end_headers()

    with ThreadingHTTPServer(("127.0.0.1", 0), Blank) as site:
        threading.Thread(target=site.serve_forever, args=(0.02,), daemon=True).start()
        yield f"http://127.0.0.1:{site.server_port}/", heard
        site.shutdown()
