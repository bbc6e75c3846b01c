"""The face sets as arrays, and the measure of error, for the estimator and scale benchmarks."""

from pathlib import Path

import numpy as np
from PIL import Image
from scipy.io import loadmat

DATA = Path(__file__).resolve().parents[2] / "shared" / "data"


def orl(data):
    """400 images of 92x112."""
    return np.array([Image.open(path) for path in sorted(data.glob("orl/*/*.pgm"))], np.float64)


def matlab_faces(data, name):
    """Images of 32x32 and their people."""
    file = loadmat(data / "mat" / f"{name}_32x32.mat")
    return np.ascontiguousarray(file["fea"].reshape(-1, 32, 32).mT, np.float64), file["gnd"].ravel()


def rows(images):
    return images.reshape(-1, images.shape[-1])


def flat(images):
    return images.reshape(len(images), -1)


def error(scores, exact):
    scores = scores.reshape(exact.shape)
    return np.linalg.norm(
        scores * np.sign(np.sum(scores * exact, axis=0)) - exact
    ) / np.linalg.norm(exact)
