"""subface and its peers behind one interface.

`describe(photo, cropped)` gives the central face's features, or None. `name(enrolled, people,
probes)` gives each probe's best person, and whether the default settings would say that name.
"""

import importlib.metadata
import importlib.util
import tempfile
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from subface import Gallery, Recognizer
from subface.files.photos import acquire, acquire_colour


class Subface:
    def __init__(self, method=None):
        self.title, self.recognizer = method or "subface", Recognizer(method)

    def describe(self, photo, cropped):
        faces = self.recognizer.detect(photo, cropped=cropped, face="central")
        return (faces[0], self.recognizer.embed(faces)[0]) if faces else None

    def name(self, enrolled, people, probes):
        with (
            tempfile.TemporaryDirectory() as folder,
            Gallery.create(Path(folder, "g"), self.recognizer) as gallery,
        ):
            for person in np.unique(people):
                own = [enrolled[index] for index in np.flatnonzero(people == person)]
                gallery.enroll_faces(str(person), *zip(*own, strict=True))
            found = gallery.identify_templates(np.array([template for _, template in probes]))
        best = [int(result.candidates[0].name) for result in found]
        return np.array(best), np.array([result.status == "known" for result in found])

    def same(self, features):
        """For every two photos, what `compare` would answer."""
        templates = np.array([template for _, template in features])
        return self.recognizer.similarity(templates, templates) > self.recognizer.threshold()


class OpenCV:
    """A recogniser of `cv2.face` with its defaults, under which every face gets a name."""

    def __init__(self, title, create):
        self.title, self.create = title, create

    @cached_property
    def cascade(self):
        return cv2.CascadeClassifier(cv2.data.haarcascades + "haarcascade_frontalface_alt2.xml")

    def describe(self, photo, cropped, min_face=60):
        grey = acquire(photo).grey
        if cropped:
            return grey
        boxes = self.cascade.detectMultiScale(grey, minSize=(min_face, min_face))
        if not len(boxes):
            return None
        x, y, width, height = boxes[_central(boxes[:, :2] + boxes[:, 2:] / 2, grey)]
        return cv2.resize(grey[y : y + height, x : x + width], (100, 100))

    def name(self, enrolled, people, probes):
        model = self.create()
        model.train(enrolled, people.astype(np.int32))
        return np.array([model.predict(face)[0] for face in probes]), np.ones(len(probes), bool)


class Dlib:
    """HOG detector, five-point alignment, ResNet, nearest neighbour within dlib's own 0.6."""

    title = "dlib"
    _TOLERANCE = 0.6

    def __init__(self):
        import dlib

        package = importlib.metadata.distribution("face-recognition-models")
        models = package.locate_file("face_recognition_models/models")
        self._rectangle, self._detector = dlib.rectangle, dlib.get_frontal_face_detector()
        self._shape = dlib.shape_predictor(f"{models}/shape_predictor_5_face_landmarks.dat")
        self._network = dlib.face_recognition_model_v1(
            f"{models}/dlib_face_recognition_resnet_model_v1.dat"
        )

    def describe(self, photo, cropped, enlarge=True):
        rgb = np.array(acquire_colour(photo))
        boxes = list(self._detector(rgb, 0)) or (enlarge and list(self._detector(rgb, 1)))
        if not boxes and not cropped:
            return None
        boxes = boxes or [self._rectangle(0, 0, rgb.shape[1] - 1, rgb.shape[0] - 1)]
        box = boxes[_central([(each.center().x, each.center().y) for each in boxes], rgb)]
        return np.array(self._network.compute_face_descriptor(rgb, self._shape(rgb, box)))

    def name(self, enrolled, people, probes):
        distances = cdist(probes, enrolled)
        return people[distances.argmin(axis=1)], distances.min(axis=1) < self._TOLERANCE

    def same(self, features):
        return cdist(features, features) < self._TOLERANCE


def opencv_recognisers():
    return [
        OpenCV("Eigenfaces", cv2.face.EigenFaceRecognizer_create),
        OpenCV("Fisherfaces", cv2.face.FisherFaceRecognizer_create),
        OpenCV("LBPH", cv2.face.LBPHFaceRecognizer_create),
    ]


def dlib_if_installed():
    needed = ("dlib", "face_recognition_models")
    return [Dlib()] if all(map(importlib.util.find_spec, needed)) else []


def _central(centres, picture):
    return np.linalg.norm(centres - np.array(picture.shape[1::-1]) / 2, axis=1).argmin()
