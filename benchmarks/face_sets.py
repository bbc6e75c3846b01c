"""The labelled face sets, as photos in a fixed order."""

from dataclasses import dataclass

import numpy as np
from scipy.io import loadmat

from subface.files.labels import labelled_photos

NAMES = ("orl", "yale", "caltech", "yaleb", "umist", "lfw-test", "cfp-frontal")
CROPPED = {"orl", "yaleb", "umist"}


@dataclass(frozen=True)
class FaceSet:
    """Paths or arrays, sorted by person and then by file, and each one's person as a number."""

    name: str
    photos: list
    people: np.ndarray

    @property
    def cropped(self):
        return self.name in CROPPED

    def every(self, step):
        return FaceSet(self.name, self.photos[::step], self.people[::step])

    def by_person(self):
        return [np.flatnonzero(self.people == person) for person in np.unique(self.people)]


def load(data, name):
    if name == "umist":
        file = loadmat(data / "mat" / "UMIST.mat")
        photos, labels = list(file["x"].transpose(2, 0, 1).copy()), file["label"].ravel()
    elif name.startswith("cfp-"):
        photos = sorted((data / "cfp-test").glob(f"*/{name.removeprefix('cfp-')}-*.jpg"))
        labels = [photo.parent.name for photo in photos]
    elif name == "relatives":
        photos = sorted((data / name).glob("*/*/*.jpg"))  # FAMILY/PERSON/PHOTO
        labels = [str(photo.parent) for photo in photos]
    elif name.startswith("utk-test/"):
        photos = labels = sorted((data / name).glob("*.jpg"))  # each is a different person
    else:
        found = sorted(labelled_photos(data / name), key=lambda one: (one.name, str(one.path)))
        photos, labels = [one.path for one in found], [one.name for one in found]
    return FaceSet(name, photos, np.unique(labels, return_inverse=True)[1])
