"""`train`: a face model from folders of portraits."""

import os
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from subface import __version__
from subface.errors import DataFileError, InputError
from subface.files.folders import find_photos
from subface.files.labels import labelled_photos
from subface.files.model_files import ModelFile
from subface.methods.gabor.training.steps import train_face_model
from subface.methods.sface.training import train_network_model
from subface.methods.training.corpus import Source
from subface.methods.training.job import TrainingJob
from subface.parallel import Progress

PathLike: TypeAlias = str | os.PathLike[str]

# Memory grows by about 0.6 MB a photo.
MOST_PHOTOS = 20_000


def train(
    folder: PathLike | Iterable[PathLike],
    output: PathLike = "face_model.npz",
    *,
    background: PathLike | None = None,
    network: PathLike | None = None,
    seed: int = 0,
    progress: Progress | None = None,
    remark: Callable[[str], None] = lambda _: None,
) -> dict[str, Any]:
    """Learn a face model, and save it. Recognising people needs no training.

    Parameters
    ----------
    folder : path or list of paths
        Portraits in one sub-folder per person. People in different folders are different people.
    output : path, default "face_model.npz"
        Where to save the model. Only another model is ever replaced.
    background : path, optional
        Portraits without names, each of a different person, in one sub-folder per kind of face.
        The scores are calibrated so that strangers of each kind rarely match.
    network : path, optional
        An ArcFace-style embedder as an ONNX file. The model is then the subspace layer on top of
        it, for the method "sface:model=OUTPUT". Otherwise it is for the default method.
    seed : int, default 0
        Seeds every random choice.
    progress : callable, optional
        Called with (done, total) as the photos are read.
    remark : callable, optional
        Called with a sentence as each step begins.

    Returns
    -------
    dict
        The model's card, which says what it was trained on.
    """
    _check_output(Path(output))
    if seed < 0:
        raise InputError(f"`seed` must be 0 or more, not {seed}.")
    folders = [Path(one) for one in ([folder] if isinstance(folder, str | os.PathLike) else folder)]
    sources = _list_sources(folders, None if background is None else Path(background))
    card = {
        "trained_on": ", ".join(one.resolve().name for one in folders),
        "background": None if background is None else Path(background).resolve().name,
        "photos": len(sources),
        "seed": seed,
        "subface": __version__,
    }
    job = TrainingJob(sources, card, np.random.default_rng(seed), progress, remark)
    job.check_people([source.person for source in sources])
    model = train_face_model(job) if network is None else train_network_model(job, network)
    return model.save(output)


def _list_sources(folders: list[Path], background: Path | None) -> list[Source]:
    people: dict[object, int] = {}
    kinds: dict[object, int] = {}

    def source(path: Path, person: object, kind: object, *, labelled: bool) -> Source:
        numbers = people.setdefault(person, len(people)), kinds.setdefault(kind, len(kinds))
        return Source(path, *numbers, labelled)

    sources = [
        source(photo.path, (folder, photo.name), folder, labelled=True)
        for folder in folders
        for photo in labelled_photos(folder)
    ]
    if background is not None:
        paths = sorted(find_photos([background])) if background.is_dir() else []
        if not paths:
            raise InputError(f"{background} is not a folder of photos. Check `background`.")
        sources += [source(path, path, path.parent, labelled=False) for path in paths]
    if len(sources) > MOST_PHOTOS:
        raise InputError(f"There are {len(sources):,} photos. Train on at most {MOST_PHOTOS:,}.")
    return sources


def _check_output(output: Path) -> None:
    """Fail now and not after minutes of work, and replace nothing but another face model."""
    if not output.parent.is_dir():
        raise DataFileError(f"Cannot write {output}: its folder does not exist. Create it first.")
    if output.exists():
        try:
            ModelFile.read(output)
        except DataFileError:
            raise DataFileError(
                f"{output} exists and is not a face model. Choose another output."
            ) from None
