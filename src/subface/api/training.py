"""The steps of training, in order."""

import os
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import Any, TypeAlias

import numpy as np

from subface import __version__
from subface.errors import DataFileError, InputError, NotEnoughDataError
from subface.faces.face import Face
from subface.faces.search import FaceSearch
from subface.faces.shape import CROP_START
from subface.files.folders import find_photos
from subface.files.labels import labelled_photos
from subface.files.model_files import ModelFile
from subface.files.photos import Photo
from subface.methods.gabor.detect import Detector
from subface.methods.gabor.model import FaceModel, ShapeModel
from subface.methods.gabor.training.extractor import train_extractor
from subface.methods.gabor.training.face_space import train_face_space
from subface.methods.gabor.training.landmarks import find_landmarks, train_aligner
from subface.methods.gabor.training.portraits import read_portraits
from subface.methods.sface.detect import Detector as NetworkDetector
from subface.methods.sface.downloads import SFACE, NetworkFile
from subface.methods.sface.embed import Embedder
from subface.methods.sface.model import NetworkModel, network_card
from subface.methods.sface.probe import probe, read_signature
from subface.methods.sface.training import train_layer
from subface.methods.training.corpus import Corpus, Source, read_corpus
from subface.parallel import Progress

PathLike: TypeAlias = str | os.PathLike[str]

FEWEST_PEOPLE = 20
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
    job = _Job(sources, card, np.random.default_rng(seed), progress, remark)
    job.check_people([source.person for source in sources])
    return (job.face_model() if network is None else job.network_model(network)).save(output)


@dataclass(frozen=True)
class _Job:
    sources: list[Source]
    card: dict[str, Any]
    rng: np.random.Generator
    progress: Progress | None
    remark: Callable[[str], None]

    def face_model(self) -> FaceModel:
        rng, paths = self.rng, [source.path for source in self.sources if source.labelled]
        portraits = read_portraits(paths, self.card["seed"], self.progress)
        if len(portraits.crops) < 2 * FEWEST_PEOPLE:
            raise self._too_few(len(portraits.crops) // 2)
        self.remark(f"Finding landmarks on {len(portraits.crops):,} faces")
        shapes = find_landmarks(portraits.crops, CROP_START, rng)
        self.remark("Training the aligner")
        aligner = train_aligner(portraits.crops, shapes, rng)
        self.remark("Learning face space")
        face_space = train_face_space(portraits.crops, shapes, portraits.clutter, aligner, rng)
        del portraits
        model = ShapeModel(aligner, face_space)
        corpus, card = self._read(Detector(model).detect)
        self.remark("Fitting kernel 2DPCA, the whitening and the cohort")
        return FaceModel(aligner, face_space, *train_extractor(corpus, model, rng), card)

    def network_model(self, path: PathLike) -> NetworkModel:
        file = NetworkFile.at(path)
        read_signature(file)  # refuses a wrong file before the photos are read
        detector = NetworkDetector()
        corpus, card = self._read(detector.detect)
        # The published network is always fed in its known way, which a trial might not choose.
        is_published = file.sha256 == SFACE.sha256
        embedder = Embedder.sface() if is_published else probe(path, corpus.faces, detector)
        self.remark("Fitting the whitening and the cohort")
        parts = train_layer(corpus, detector, embedder, self.rng)
        card["network"] = network_card(embedder.file)
        return NetworkModel(*parts, embedder.signature, card)

    def check_people(self, people: Iterable[int]) -> None:
        repeated = int((np.bincount(np.fromiter(people, np.intp)) > 1).sum())
        if repeated < FEWEST_PEOPLE:
            raise self._too_few(repeated)

    def _read(
        self, detect: Callable[[Photo, FaceSearch], list[Face]]
    ) -> tuple[Corpus, dict[str, Any]]:
        self.remark("Finding the faces")
        corpus = read_corpus(self.sources, detect, self.rng, self.progress)
        self.check_people(corpus.people[corpus.detected] if corpus.faces else [])
        counts = {"faces": len(corpus.faces), "people": len(np.unique(corpus.people))}
        return corpus, self.card | counts

    def _too_few(self, people: int) -> NotEnoughDataError:
        return NotEnoughDataError(
            f"{self.card['trained_on']} has {people} people with two usable portraits. A face "
            f"model needs at least {FEWEST_PEOPLE}, and a good one a thousand. To recognise these "
            "people, no training is needed: use `subface enroll`."
        )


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
