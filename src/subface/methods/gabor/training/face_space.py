"""Learn to tell aligned faces from whatever the aligner makes of clutter."""

from collections.abc import Iterable, Sequence

import numpy as np
from numpy.typing import NDArray
from sklearn.linear_model import LogisticRegression

from subface.faces.geometry import Pixels, Shape
from subface.faces.shape import CROP_START
from subface.methods.gabor.align import Aligner, FaceSpace
from subface.methods.gabor.training.landmarks import variations

_AXES = 100


def train_face_space(
    crops: Sequence[Pixels],
    shapes: Shape,
    clutter: Sequence[Pixels],
    aligner: Aligner,
    rng: np.random.Generator,
) -> FaceSpace:
    """Both kinds go through the same hardships, so that these are no sign of a face."""

    def features(pictures: Iterable[tuple[Pixels, Shape]]) -> NDArray[np.float32]:
        return np.concatenate([aligner.landmarks(crop, at[None])[1] for crop, at in pictures])

    faces = features(variations(crops, shapes, rng, copies=2))
    others = features(variations(clutter, np.tile(CROP_START, (len(clutter), 1)), rng, copies=1))
    mean = faces.mean(axis=0)
    axes = np.linalg.eigh((faces - mean).T @ (faces - mean))[1][:, -_AXES:]
    space = FaceSpace(mean, np.ascontiguousarray(axes), np.empty(0, np.float32))
    evidence = space.evidence(np.concatenate([faces, others]))
    is_face = np.arange(len(evidence)) < len(faces)
    fitted = LogisticRegression(C=0.3, fit_intercept=False, max_iter=300).fit(evidence, is_face)
    return FaceSpace(space.mean, space.axes, fitted.coef_[0].astype(np.float32))
