"""subface and its peers behind one interface.

`describe(photo, cropped)` gives the central face's features, or None. `name(enrolled, people,
probes)` gives each probe's best person, and whether the default settings would say that name.
`margins(first, second)` gives the score of every pair less the default threshold.
"""

import importlib.metadata
import importlib.util
import tempfile
from functools import cached_property
from pathlib import Path

import cv2
import numpy as np
from scipy.spatial.distance import cdist

from subface import Face, Gallery, Recognizer
from subface.files.photos import acquire, acquire_colour
from subface.methods.sface.downloads import SFACE, YUNET

# OpenCV's default of 0.9 misses most masked faces.
PEER_CONFIDENCE = 0.8


class Subface:
    def __init__(self, method=None):
        self.recognizer = Recognizer(method)
        self.title = self.recognizer.spec
        self.version = self.recognizer.fingerprint

    def describe(self, photo, cropped):
        faces = self.recognizer.detect(photo, cropped=cropped, face="central")
        return self.recognizer.embed(faces)[0] if faces else None

    def name(self, enrolled, people, probes):
        with Gallery.create(":memory:", self.recognizer) as gallery:
            for person in np.unique(people):
                own = np.flatnonzero(people == person)
                # A crop only keeps faces apart here, and real ones are slow to store.
                crops = [np.frombuffer(index.tobytes(), np.uint8)[None] for index in own]
                faces = [Face((0, 0, 8, 1), crop, cropped=True) for crop in crops]
                gallery.enroll_faces(str(person), faces, [enrolled[index] for index in own])
            found = gallery.identify_templates(probes)
        best = [int(result.candidates[0].name) for result in found]
        return np.array(best), np.array([result.status == "known" for result in found])

    def margins(self, first, second):
        return self.recognizer.similarity(first, second) - self.recognizer.threshold()


class NearestPhoto:
    """A peer that names the person of the most alike photo, if that passes a fixed threshold."""

    def name(self, enrolled, people, probes):
        margins = self.margins(probes, enrolled)
        return people[margins.argmax(axis=1)], margins.max(axis=1) > 0


class OpenCVClasses:
    """`FaceDetectorYN` and `FaceRecognizerSF`, as OpenCV's tutorial puts them together."""

    def __init__(self, scratch):
        import onnx

        # FaceRecognizerSF cannot run the published file, which lists its weights as inputs.
        model = onnx.load(SFACE.fetch().path)
        del model.graph.input[1:]
        onnx.save(model, scratch / "sface.onnx")
        self.recognizer = cv2.FaceRecognizerSF.create(str(scratch / "sface.onnx"), "")
        self.detector = cv2.FaceDetectorYN.create(
            str(YUNET.fetch().path), "", (320, 320), PEER_CONFIDENCE
        )

    def detect(self, image):
        self.detector.setInputSize(image.shape[1::-1])
        faces = self.detector.detect(image)[1]
        return [] if faces is None else faces

    def vectors(self, path):
        image = cv2.imread(str(path))
        crops = [self.recognizer.alignCrop(image, face) for face in self.detect(image)]
        vectors = np.array([self.recognizer.feature(crop)[0].copy() for crop in crops])
        return vectors.reshape(-1, 128) / np.linalg.norm(vectors, axis=-1, keepdims=True)


class PlainSFace(NearestPhoto):
    """OpenCV's own classes and threshold.

    A photo is padded if YuNet finds no face in it. Failing that, a crop is taken as it is.
    """

    title, version = "plain SFace", cv2.__version__
    _THRESHOLD = 0.363
    # YuNet finds faces up to about 300 pixels wide, so an expert shrinks larger portraits.
    _LONG_SIDE = 448

    def __init__(self):
        with tempfile.TemporaryDirectory() as scratch:
            self._classes = OpenCVClasses(Path(scratch))

    def describe(self, photo, cropped):
        picture = acquire_colour(photo)
        picture.thumbnail((self._LONG_SIDE, self._LONG_SIDE))
        image = np.array(picture)[..., ::-1].copy()
        faces = self._classes.detect(image)
        if not len(faces):
            image = np.pad(image, [(side // 2,) * 2 for side in image.shape[:2]] + [(0, 0)])
            faces = self._classes.detect(image)
        recognizer = self._classes.recognizer
        if not len(faces):
            as_cropped = np.array(picture.resize((112, 112)))[..., ::-1].copy()
            return recognizer.feature(as_cropped)[0].copy() if cropped else None
        face = faces[_central(faces[:, :2] + faces[:, 2:4] / 2, image)]
        return recognizer.feature(recognizer.alignCrop(image, face))[0].copy()

    def margins(self, first, second):
        return 1 - cdist(first, second, "cosine") - self._THRESHOLD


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


class Dlib(NearestPhoto):
    """HOG detector, five-point alignment, ResNet, nearest neighbour within dlib's own 0.6."""

    title = "dlib"
    _TOLERANCE = 0.6

    def __init__(self):
        import dlib

        self.version = dlib.__version__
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

    def margins(self, first, second):
        return self._TOLERANCE - cdist(first, second)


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
