"""From a share of false alarms to a threshold, by how strangers can be expected to score.

Scores count here in standard deviations of ordinary strangers' scores.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

from subface.faces.method import Scores

# A prior counts for as many pairs of people, so that three people already outweigh it.
_PRIOR_PAIRS = 2.5
# Where a camera or a room is shared, a few strangers share glasses or a beard as well, and score
# higher than the spread among the others suggests. So the mean is raised by the people's likeness,
# between these bounds: photos from all over reach the first.
_LEAST_LIKENESS, _MOST_LIKENESS = 0.15, 2.0
# So few faces are unlikely to show such a pair, and their likeness counts double.
_FEW_FACES = 8


@dataclass(frozen=True)
class Strangers:
    """The mean and spread of a stranger's score against one person.

    Look-alikes make high scores commoner than in a normal distribution, about as in Student's
    with so many `degrees` of freedom.
    """

    mean: float
    spread: float
    degrees: int = 32

    def rarely_passed(self, false_alarms: float, people: int = 1) -> float:
        """The score that a stranger's best among so many people passes this often."""
        rate = max(-math.expm1(math.log1p(-false_alarms) / people), 1e-300)
        z = -NormalDist().inv_cdf(rate)
        # Wallace's (1959) normal approximation to Student's t, solved for t.
        t = math.sqrt(self.degrees * math.expm1(z * z / (self.degrees - 0.5)))
        return self.mean + self.spread * math.copysign(t, z)

    def given(self, scores: Scores, pairs: int, faces: int, likeness: float) -> "Strangers":
        """Move from this prior towards the scores seen among so many pairs of people and faces.

        `likeness` is the mean similarity of those people, which is zero for unrelated photos.
        """
        # A person's photos resemble each other, so the evidence is counted in pairs of people.
        trust = pairs / (pairs + _PRIOR_PAIRS)
        room = min(max(likeness - _LEAST_LIKENESS, 0), _MOST_LIKENESS)
        seen = float(scores.mean()) + room * (1 + _FEW_FACES / faces)
        mean = trust * seen + (1 - trust) * self.mean
        # A sample that scatters less than ordinary strangers is lucky, or was trained on.
        spread = max(float(scores.std()), 1)
        variance = trust * spread**2 + (1 - trust) * self.spread**2
        return Strangers(mean, math.sqrt(variance), self.degrees)


@dataclass(frozen=True)
class Priors:
    """How a method's strangers score where nothing is known, in the worst usual case.

    One camera in one room makes strangers look alike, and no single photo shows that.

    Attributes
    ----------
    photo : Strangers
        Against one photo.
    person : Strangers
        Against the mean of several, which keeps what they share, the room included.
    odd_one : Strangers
        Against the one person of their kind in a gallery of others, who tell nothing about them.
        No gallery's threshold falls below what this asks for.
    """

    photo: Strangers
    person: Strangers
    odd_one: Strangers
