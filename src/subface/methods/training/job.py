"""What a method is trained on, and whom it tells of its progress."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from subface.errors import NotEnoughDataError
from subface.faces.face import Face
from subface.faces.search import FaceSearch
from subface.files.photos import Photo
from subface.methods.training.corpus import Corpus, Source, read_corpus
from subface.parallel import Progress

FEWEST_PEOPLE = 20


@dataclass(frozen=True)
class TrainingJob:
    """The photos, and the start of the card that will say what the model learned from."""

    sources: list[Source]
    card: dict[str, Any]
    rng: np.random.Generator
    progress: Progress | None
    remark: Callable[[str], None]

    def check_people(self, people: Iterable[int]) -> None:
        repeated = int((np.bincount(np.fromiter(people, np.intp)) > 1).sum())
        if repeated < FEWEST_PEOPLE:
            raise self.too_few(repeated)

    def read(
        self, detect: Callable[[Photo, FaceSearch], list[Face]]
    ) -> tuple[Corpus, dict[str, Any]]:
        self.remark("Finding the faces")
        corpus = read_corpus(self.sources, detect, self.rng, self.progress)
        self.check_people(corpus.people[corpus.detected] if corpus.faces else [])
        counts = {"faces": len(corpus.faces), "people": len(np.unique(corpus.people))}
        return corpus, self.card | counts

    def too_few(self, people: int) -> NotEnoughDataError:
        return NotEnoughDataError(
            f"{self.card['trained_on']} has {people} people with two usable portraits. A face "
            f"model needs at least {FEWEST_PEOPLE}, and a good one a thousand. To recognise these "
            "people, no training is needed: use `subface enroll`."
        )
