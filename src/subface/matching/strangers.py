"""From a share of false alarms to a threshold, by how strangers can be expected to score."""

import math
from dataclasses import dataclass
from statistics import NormalDist

from subface.faces.method import Scores

# Look-alikes make high scores commoner than in a normal distribution, about as in Student's.
_TAIL_DEGREES = 32
_PRIOR_PAIRS = 2.5
# Unrelated faces scatter this much. A sample that shows less is lucky, or was trained on.
_LEAST_SPREAD = 0.039


@dataclass(frozen=True)
class Strangers:
    """The mean and spread of a stranger's score against one person."""

    mean: float
    spread: float

    def rarely_passed(self, false_alarms: float, people: int = 1) -> float:
        """The score that a stranger's best among so many people passes this often."""
        rate = max(-math.expm1(math.log1p(-false_alarms) / people), 1e-300)
        z = -NormalDist().inv_cdf(rate)
        # Wallace's (1959) normal approximation to Student's t, solved for t.
        t = math.sqrt(_TAIL_DEGREES * math.expm1(z * z / (_TAIL_DEGREES - 0.5)))
        return self.mean + self.spread * math.copysign(t, z)

    def given(self, scores: Scores, pairs: int, likeness: float) -> "Strangers":
        """Move from this prior towards the scores seen among so many pairs of people.

        `likeness` is the mean similarity of those people, which is zero for unrelated photos.
        """
        # A person's photos resemble each other, so the evidence is counted in pairs of people.
        trust = pairs / (pairs + _PRIOR_PAIRS)
        # Where a camera or a room is shared, a few strangers share glasses or a beard as well,
        # and score higher than the spread among the others suggests.
        seen = float(scores.mean()) + 0.5 * min(max(likeness, 0), 0.12)
        mean = trust * seen + (1 - trust) * self.mean
        spread = max(float(scores.std()), _LEAST_SPREAD)
        variance = trust * spread**2 + (1 - trust) * self.spread**2
        return Strangers(mean, math.sqrt(variance))


# One camera in one room makes strangers look alike. Until a gallery shows otherwise, assume so.
AGAINST_A_PHOTO = Strangers(mean=0.105, spread=0.07)
# The mean of several photos keeps what they share, the room included, and loses the rest.
AGAINST_A_PERSON = Strangers(mean=0.14, spread=0.07)
