"""Everything above the recogniser works with a method that subface has never heard of.

Here a face is a coloured square and a person is a hue. Every built-in method fails to load
meanwhile, so code that reaches for one, or that drops or swaps the colours, fails these tests.
"""

import json
from dataclasses import astuple

import cv2
import numpy as np
import pytest
from clips import RATE, write_clip
from PIL import Image

from subface import Gallery, Recognizer, cluster, compare
from subface.faces.face import Face
from subface.faces.geometry import Pose
from subface.faces.method import Method, PairScorer, Threshold
from subface.methods import table as methods
from subface.methods.gabor.method import GaborK2DPCA

# With red and blue swapped, Ada would be Cy.
COLOURS = {"Ada": (220, 40, 40), "Bob": (40, 220, 40), "Cy": (40, 40, 220), "Dee": (220, 220, 40)}
SIDE = 60


def unit(vectors):
    vectors = np.asarray(vectors, np.float32)
    return vectors / np.linalg.norm(vectors, axis=-1, keepdims=True)


class Hues(PairScorer):
    """Cosines of hues. The threshold is far from any real method's, and above Ada with Dee."""

    def prepare(self, templates):
        return unit(templates)

    def between(self, first, second):
        return (first @ second.T).astype(np.float64)

    def threshold(self, false_alarms):
        return Threshold(0.95 - 0.1 * false_alarms, "the width of a hue")


class NearestHue:
    def __init__(self, centroids):
        self.centroids = centroids

    def search(self, templates, top):
        scores = Hues().scores(templates, self.centroids)
        rows = np.argsort(-scores, axis=1)[:, :top]
        return rows, np.take_along_axis(scores, rows, axis=1)

    def score(self, templates, row):
        return Hues().scores(templates, self.centroids)[:, row]

    def threshold(self, false_alarms, *, one_person=False):
        return Hues().threshold(false_alarms)


class Squares(Method):
    spec, fingerprint = "squares", "squares-1"
    dtype, width, pairs = np.dtype(np.float32), 3, Hues()

    def detect(self, photo, search):
        coloured = (np.ptp(np.atleast_3d(photo.pixels), axis=2) > 90).astype(np.uint8)
        _, _, sizes, centres = cv2.connectedComponentsWithStats(coloured)
        poses = [
            Pose(complex(size[cv2.CC_STAT_WIDTH]), complex(*centre)).zoomed(photo.zoom)
            for size, centre in zip(sizes[1:], centres[1:], strict=True)
            if size[cv2.CC_STAT_AREA] > 400
        ]
        return [Face(pose.box(photo.size), pose.crop_of(photo), False, pose) for pose in poses]

    def embed(self, faces):
        colours = np.array([face.crop[60:100, 60:100].mean(axis=(0, 1)) for face in faces])
        return unit(colours - colours.mean(axis=1, keepdims=True))

    def centroid(self, templates):
        return unit(np.sort(templates, axis=0).sum(axis=0))

    def fit(self, enrolled):
        return NearestHue(enrolled.centroids)


@pytest.fixture(autouse=True)
def only_squares(monkeypatch):
    def refuse(*_):
        pytest.fail("a built-in method was loaded")

    for name in methods._TRAINED:
        monkeypatch.setitem(methods._TRAINED, name, refuse)
    monkeypatch.setattr(GaborK2DPCA, "__init__", refuse)
    monkeypatch.setitem(methods._TRAINED, "squares", lambda _: Squares())


def picture(*names, take=0):
    """Squares side by side, with a grain that makes each take a different photo."""
    pixels = np.full((120, 320, 3), 128)
    for place, name in enumerate(names):
        left = 20 + 100 * place
        pixels[30 : 30 + SIDE, left : left + SIDE] = COLOURS[name]
    grain = np.random.default_rng(take).integers(-15, 16, (30, 80, 1))
    return (pixels + grain.repeat(4, axis=0).repeat(4, axis=1)).astype(np.uint8)


def film(*names, seconds=1):
    return [picture(*names)] * round(seconds * RATE)


@pytest.fixture
def people(tmp_path):
    for name in ("Ada", "Bob", "Cy"):
        (tmp_path / "people" / name).mkdir(parents=True)
        for take in range(3):
            Image.fromarray(picture(name, take=take)).save(tmp_path / f"people/{name}/{take}.png")
    return tmp_path / "people"


@pytest.fixture
def gallery(tmp_path, people):
    with Gallery.create(tmp_path / "people.db", "squares") as gallery:
        assert {one.status for one in gallery.enroll(people)} == {"enrolled"}
        yield gallery


def test_the_built_in_methods_are_out_of_reach():
    with pytest.raises(pytest.fail.Exception):
        Recognizer()


def test_a_gallery_names_and_verifies(gallery):
    found = gallery.identify(picture("Cy", "Dee", "Ada", take=5))
    assert [one.name for one in found] == ["Cy", None, "Ada"]
    assert found[0].box == (20, 30, SIDE, SIDE)
    assert gallery.verify("Bob", picture("Bob", take=5))
    assert not gallery.verify("Bob", picture("Dee"))


def test_a_gallery_reopens_and_changes(gallery):
    gallery.rename("Ada", "Adele")
    gallery.remove("Bob")
    with Gallery.open(gallery.path) as reopened:
        assert reopened.info().method == "squares"
        assert [one.name for one in reopened.identify(picture("Ada", "Bob"))] == ["Adele", None]


def test_templates_are_rebuilt_from_crops_in_colour(gallery, monkeypatch):
    gallery.close()
    monkeypatch.setattr(Squares, "fingerprint", "squares-2")
    with Gallery.open(gallery.path) as rebuilt:
        assert rebuilt.info().fingerprint == "squares-2"
        assert [one.name for one in rebuilt.identify(picture("Cy", "Ada"))] == ["Cy", "Ada"]


def test_compare():
    assert compare(picture("Ada"), picture("Ada", take=1), method="squares")
    assert not compare(picture("Ada"), picture("Dee"), method=Squares())


def test_cluster(people, tmp_path):
    result = cluster(people, method="squares", output=tmp_path / "sheets")
    groups = [face.group for face in result.faces]
    assert groups == [group for group in groups[::3] for _ in range(3)]
    assert len(set(groups)) == 3


def test_video(gallery, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", film("Ada", "Bob") + film("Dee", "Bob") + film("Cy"))
    expected = [("Ada", 0, 1), ("Bob", 0, 2), (None, 1, 2), ("Cy", 2, 3)]
    found = gallery.identify(clip, annotate=tmp_path / "out")
    assert [(one.name, one.start, one.end) for one in found] == [
        (name, pytest.approx(start, abs=0.25), pytest.approx(end, abs=0.25))
        for name, start, end in expected
    ]
    watched = sorted((one for one in gallery.watch(clip) if one.end), key=lambda one: one.track)
    assert [astuple(one)[:-2] for one in watched] == list(map(astuple, found))  # but time and label


def test_attendance_and_enrolling_from_a_video(gallery, tmp_path):
    clip = write_clip(tmp_path / "clip.mp4", film("Dee"))
    assert gallery.attendance(clip).unknown_count == 1
    assert [one.status for one in gallery.enroll("Dee", clip)] == ["enrolled"]
    assert [one.name for one in gallery.attendance(clip).people if one.present] == ["Dee"]


def test_the_commands(run, people):
    Image.fromarray(picture("Bob", "Dee")).save("new.png")
    run("enroll own.db people --method squares")
    rows = run("identify own.db new.png --json --annotate marked").stdout.splitlines()
    assert [json.loads(row)["name"] for row in rows] == ["Bob", None]
    run("verify own.db Bob new.png")
    run("compare people/Ada/0.png people/Cy/0.png --method squares", 1)
    assert "3 groups" in run("cluster people --method squares").stderr


def test_a_photo_library(run, people):
    run("scan own.db people --method squares")
    groups = [json.loads(row) for row in run("groups own.db --json").stdout.splitlines()]
    assert [group["faces"] for group in groups] == [3, 3, 3]
    run(f"name own.db {groups[0]['group']} Someone")
    found = [json.loads(row) for row in run("find own.db Someone --json").stdout.splitlines()]
    assert sorted(row["source"] for row in found) == sorted(groups[0]["photos"])
