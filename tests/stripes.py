"""A method that takes no time, for tests of what a gallery remembers.

A photo is a row of square faces, and a face is horizontal stripes that spell its template. One shot
has a cosine of about 1 with itself however it is saved, resized or mirrored; two shots of one
person have 0.8, and two people at most 0.2.
"""

import numpy as np
from PIL import Image
from scipy.linalg import hadamard

from subface import Recognizer
from subface.faces.face import Face
from subface.faces.method import Method, PairScorer, Threshold

PEOPLE, SHOTS = 8, 23
_CODES = hadamard(32)[1:]


def toy_photo(*faces, side=64):
    """A photo of each (person, shot), from left to right."""
    rows = [128 + 72 * _CODES[person] + 36 * _CODES[PEOPLE + shot] for person, shot in faces]
    pixels = np.array(rows or [np.full(32, 128)], np.uint8).T
    return Image.fromarray(pixels).resize((side * pixels.shape[1], side), Image.Resampling.NEAREST)


def toy_template(crop):
    stripes = np.asarray(Image.fromarray(crop).convert("L").resize((1, 32), Image.Resampling.BOX))
    return (stripes.ravel().astype(int) - 128).clip(-127, 127).astype(np.int8)


def who_is(crop):
    """The (person, shot) that a face shows."""
    scores = _CODES @ toy_template(crop).astype(int)
    return int(scores[:PEOPLE].argmax()), int(scores[PEOPLE:].argmax())


class _Cosines(PairScorer):
    def prepare(self, templates):
        floats = np.asarray(templates, np.float32)
        return floats / np.linalg.norm(floats, axis=1, keepdims=True)

    def between(self, first, second):
        return (first @ second.T).astype(float)

    def threshold(self, false_alarms, one_person=False):
        return Threshold(0.7 if false_alarms > 1e-7 else 0.95, "made up")


class _Nearest(_Cosines):
    def __init__(self, centroids):
        self._centroids = np.array(centroids)

    def search(self, templates, top):
        scores = self.scores(templates, self._centroids)
        rows = np.argsort(-scores, axis=1, kind="stable")[:, :top]
        return rows, np.take_along_axis(scores, rows, axis=1)

    def score(self, templates, row):
        return self.scores(templates, self._centroids)[:, row]


class Stripes(Method):
    spec, fingerprint = "stripes", "first"
    dtype, width, pairs, same_shot_cosine = np.dtype(np.int8), 32, _Cosines(), 0.95

    def detect(self, photo, search):
        side = photo.size[1]
        tiles = {x: photo.grey[:, x : x + side] for x in range(0, photo.size[0], side)}
        return [Face((x, 0, side, side), one, False) for x, one in tiles.items() if one.std() > 9]

    def embed(self, faces):
        return np.array([toy_template(face.crop) for face in faces])

    def centroid(self, templates):
        return np.rint(np.mean(templates, axis=0)).astype(np.int8)

    def fit(self, enrolled):
        return _Nearest(enrolled.centroids)


def toy_recognizer(fingerprint="first"):
    method = Stripes()
    method.fingerprint = fingerprint
    return Recognizer(method)
