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


def lfw(data, count, side=28):
    """`count` flattened faces. Beyond LFW's own come mirrored copies, and then shifted ones."""
    paths, faces = sorted(data.glob("lfw-*/*/*.jpg")), []
    for index in range(count):
        turn, place = divmod(index, len(paths))
        left = 61 + 5 * (turn // 2) * (-1) ** (turn // 2)
        with Image.open(paths[place]) as photo:
            face = np.asarray(photo.resize((side, side), box=(left, 68, left + 128, 196)))
        faces.append(face[:, ::-1] if turn % 2 else face)
    return flat(np.array(faces, np.float32) / 255)


def table(count, width, seed=0):
    """Standardised, correlated columns, from five groups of unequal size."""
    rng = np.random.default_rng(seed)
    groups = rng.normal(size=(5, width))[rng.choice(5, count, p=[0.4, 0.25, 0.2, 0.1, 0.05])]
    mix = rng.normal(size=(width, width)) / np.arange(1, width + 1)[:, None] ** 0.7
    values = groups + rng.normal(size=(count, width)) @ mix
    return ((values - values.mean(axis=0)) / values.std(axis=0)).astype(np.float32)


def curve(count, width, seed=0):
    """Points along a smooth curve, with a little noise."""
    rng = np.random.default_rng(seed)
    angles = rng.random((count, 1)) * rng.uniform(3, 12, width) + rng.uniform(0, 7, width)
    return (np.sin(angles) + rng.normal(0, 0.02, angles.shape)).astype(np.float32)
