"""One method on one protocol: what each of its splits is given, and what each gives back."""

from dataclasses import dataclass, field

import numpy as np
from numpy.typing import NDArray

from subface.evaluation.extraction import Extracted, Options
from subface.evaluation.metrics import Attempts, Roc
from subface.evaluation.splits import Protocol
from subface.faces.method import Rows, Scores
from subface.methods.classical.wrappers import searched_settings

# The answer for an image, or a pair, in which no face was found.
NO_ANSWER = -1


@dataclass(frozen=True)
class Trial:
    """The candidates of one contender, with their templates, for images of these `people` (n,)."""

    label: str
    spec: str
    candidates: tuple[Extracted, ...]
    people: Rows
    protocol: Protocol
    options: Options

    @property
    def title(self) -> str:
        """The label, with the data set's if there are several."""
        return " on ".join(filter(None, [self.label, self.protocol.among]))

    def settings(self, chosen: int, fitted: object) -> str:
        """What one split chose: its candidate, or whatever a search in its estimator did."""
        if len(self.candidates) > 1:
            return self.candidates[chosen].method.spec
        return searched_settings(getattr(fitted, "estimator", None))


@dataclass(frozen=True)
class Outcome:
    """The measures of one split, on which the candidate numbered `chosen` ran.

    `settings` are those that tuning or the estimator's own searches chose, if any.
    For each image or pair `tested`, `answers` holds the best person, or 1 for "same" and 0 for
    "different", and `scores` its score. `ranks` is where the right person came, or 0 if nowhere,
    and `margins` how far behind the best. The two shares named are NaN if they were not measured.
    """

    chosen: int
    settings: str
    tested: Rows
    right: NDArray[np.bool_]
    answers: Rows
    scores: Scores
    verification: Attempts | Roc
    known_named: float
    strangers_named: float
    fit_seconds: float
    match_seconds: float
    ranks: Rows = field(default_factory=lambda: np.empty(0, np.intp))
    margins: Scores = field(default_factory=lambda: np.empty(0))
    by_dimension: Scores = field(default_factory=lambda: np.empty(0))
