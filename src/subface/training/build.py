"""The steps of training, in order."""

import os
from collections.abc import Callable
from pathlib import Path
from typing import Any

import numpy as np

from subface import __version__
from subface.errors import DataFileError, InputError, NotEnoughDataError
from subface.files.labels import labelled_photos
from subface.parallel import Progress
from subface.pipeline.model import FaceModel
from subface.pipeline.shape import CROP_START
from subface.training.corpus import read_corpus
from subface.training.face_space import train_face_space
from subface.training.landmarks import find_landmarks, train_aligner
from subface.training.templates import train_extractor

FEWEST_PEOPLE = 20
# Memory grows by about 0.6 MB a photo.
MOST_PHOTOS = 20_000


def train(
    folder: str | os.PathLike[str],
    output: str | os.PathLike[str] = "face_model.npz",
    *,
    seed: int = 0,
    progress: Progress | None = None,
    remark: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """Learn a face model from portraits in one sub-folder per person, save it, return its card.

    `progress` follows the reading of the photos, and `remark` is told of each later step.
    """
    _check_output(Path(output))
    if seed < 0:
        raise InputError(f"The seed must be 0 or more, not {seed}.")
    photos = labelled_photos(folder)
    if len(photos) > MOST_PHOTOS:
        raise InputError(f"{folder} has {len(photos):,} photos. Train on at most {MOST_PHOTOS:,}.")
    corpus = read_corpus(photos, seed, progress)
    counts = np.bincount(corpus.people)
    if (repeated := int((counts > 1).sum())) < FEWEST_PEOPLE:
        raise NotEnoughDataError(
            f"{folder} has {repeated} people with two usable portraits. A face model needs at "
            f"least {FEWEST_PEOPLE}, and a good one a thousand. To recognise these people, no "
            "training is needed: use `subface enroll`."
        )
    rng = np.random.default_rng(seed)
    remark(f"Finding landmarks on {len(corpus.crops):,} faces")
    shapes = find_landmarks(corpus.crops, CROP_START, rng)
    remark("Training the aligner")
    aligner = train_aligner(corpus.crops, shapes, rng)
    remark("Learning face space")
    face_space = train_face_space(corpus.crops, shapes, corpus.clutter, aligner, rng)
    remark("Fitting kernel 2DPCA and the whitening")
    extractor = train_extractor(corpus.crops, corpus.people, aligner, rng)
    card = {
        "trained_on": Path(folder).resolve().name,
        "photos": len(photos),
        "faces": len(corpus.crops),
        "people": len(counts),
        "seed": seed,
        "subface": __version__,
    }
    FaceModel(aligner, face_space, extractor, card).save(output)
    return FaceModel.load(output).card


def _check_output(output: Path) -> None:
    """Fail now and not after minutes of work, and replace nothing but another face model."""
    if not output.parent.is_dir():
        raise DataFileError(f"Cannot write {output}: its folder does not exist. Create it first.")
    if output.exists():
        try:
            FaceModel.load(output)
        except DataFileError:
            raise DataFileError(
                f"{output} exists and is not a face model. Choose another output."
            ) from None
