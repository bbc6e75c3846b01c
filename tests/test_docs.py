"""The manual's Python examples run as written, and its links lead somewhere."""

import os
import re
import shutil
import subprocess
import tempfile
from functools import partial
from pathlib import Path
from urllib.parse import unquote

import numpy as np
import pytest
from clips import shot, write_clip
from face_stack import face_stack
from manual import PAGES, ROOT, WITH_EXAMPLES, program
from scenes import portraits, scene, write_people

from subface import Gallery

ADA = portraits("Ada")


def write_arrays(name):
    images, labels = face_stack((32, 32))
    np.savez(name, images=images, labels=labels)


def write_gallery(name):
    with Gallery.create(name) as gallery:
        gallery.enroll("Ada", scene(ADA[0]))


@pytest.fixture
def postgresql(monkeypatch):
    """An empty server on a socket in a folder of its own, named by the PG variables."""
    psycopg = pytest.importorskip("psycopg")
    if not (initdb := shutil.which("initdb")):
        pytest.skip("needs PostgreSQL with pgvector")
    # The server refuses to run as root.
    user = "nobody" if os.geteuid() == 0 else None
    with tempfile.TemporaryDirectory() as folder:
        if user:
            shutil.chown(folder, user)
        run = partial(subprocess.run, check=True, user=user, cwd=folder, stdout=subprocess.DEVNULL)
        control = [Path(initdb).with_name("pg_ctl"), "-D", "data"]
        run([initdb, "--no-sync", "-A", "trust", "-U", "postgres", "data"])
        run([*control, "-l", "log", "-o", f"-k {folder} -c listen_addresses=", "start"])
        monkeypatch.setenv("PGHOST", folder)
        monkeypatch.setenv("PGUSER", "postgres")
        try:
            with psycopg.connect() as db:
                available = db.execute("SELECT name FROM pg_available_extensions").fetchall()
            if ("vector",) not in available:
                pytest.skip("needs PostgreSQL with pgvector")
            yield
        finally:
            run([*control, "-m", "immediate", "stop"])


# What an example may take for granted, by the text that shows that it does.
INPUTS = {
    '"(faces.npz)"': write_arrays,
    '"(people|photos|holiday)"': lambda name: write_people(Path(name)),
    r'"(photo|ada1)\.jpg"': lambda name: scene(ADA[5]).save(f"{name}.jpg"),
    '"(ada2.jpg)"': lambda name: scene(ADA[6]).save(name),
    '"(party.jpg)"': lambda name: scene(ADA[7], portraits("Eve")[0]).save(name),
    r'"(\w+\.mp4)"': lambda name: write_clip(name, shot(ADA[4], 1)),
}


def needs_database(page):
    return "psycopg" in program(page)


@pytest.mark.parametrize(
    "page",
    [pytest.param(page, marks=[pytest.mark.slow] * needs_database(page)) for page in WITH_EXAMPLES],
    ids=lambda page: page.name,
)
def test_the_examples_run(page, tmp_path, monkeypatch, request):
    if needs_database(page):
        request.getfixturevalue("postgresql")
    monkeypatch.chdir(tmp_path)
    # A video stands in for the camera.
    code = program(page).replace("watch(0", 'watch("camera.mp4"')
    for pattern, write in INPUTS.items():
        for name in set(re.findall(pattern, code)):
            write(name)
    if 'open("people.db"' in code and 'create("people.db"' not in code:
        write_gallery("people.db")
    exec(compile(code, str(page), "exec"), {})


def prose(page):
    return re.sub(r"```.*?```", "", page.read_text("utf-8"), flags=re.DOTALL)


def anchors(page):
    """As GitHub makes them from the headings."""
    headings = re.findall(r"^#+ (.*)", prose(page), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings}


@pytest.mark.parametrize("page", [*PAGES, ROOT / "CHANGELOG.md"], ids=lambda page: page.name)
def test_the_links_lead_to_a_file_and_a_heading(page):
    for link in re.findall(r"\]\((?!\w+:)([^)]+)\)", prose(page)):
        name, _, anchor = unquote(link).partition("#")
        target = page.parent / name if name else page
        assert target.exists(), link
        assert not anchor or anchor in anchors(target), link
