"""From a share of false alarms to a threshold, by how strangers can be expected to score.

Scores count here in standard deviations of ordinary strangers' scores.
"""

import math
from dataclasses import dataclass
from statistics import NormalDist

from subface.faces.method import Scores

# What a gallery shows is weighed against ordinary strangers, who count for this many pairs of
# people, so that three people already outweigh them.
_PRIOR_PAIRS = 2.5
# People from one room score a little against each other, and the few strangers who share glasses
# or a beard as well score much more. So the mean among the enrolled people counts twice. A small
# gallery is unlikely to hold such a pair, so its people's likeness is added several times over,
# fading by half at the given number of pairs.
_MEAN_WEIGHT, _LIKENESS_WEIGHT, _TELLING_PAIRS = 2, 3, 200


@dataclass(frozen=True)
class Strangers:
    """The mean and spread of a stranger's score against one person.

    Look-alikes make high scores commoner than in a normal distribution, about as in Student's
    with so many `degrees` of freedom.
    """

    mean: float = 0
    spread: float = 1
    degrees: int = 32

    def rarely_passed(self, false_alarms: float, people: int = 1) -> float:
        """The score that a stranger's best among so many people passes this often."""
        rate = max(-math.expm1(math.log1p(-false_alarms) / people), 1e-300)
        z = -NormalDist().inv_cdf(rate)
        # Wallace's (1959) normal approximation to Student's t, solved for t.
        t = math.sqrt(self.degrees * math.expm1(z * z / (self.degrees - 0.5)))
        return self.mean + self.spread * math.copysign(t, z)

    @classmethod
    def like(cls, scores: Scores, people: int, likeness: float, room: float) -> "Strangers":
        """Estimate from the `scores` of so many enrolled people as strangers to each other.

        `likeness` is the median similarity of their photos, and `room` the most that it may add.
        """
        pairs, trust = math.comb(people, 2), trust_in(people)
        unseen = min(_LIKENESS_WEIGHT * max(likeness, 0), room) / (1 + pairs / _TELLING_PAIRS)
        # A sample that scores lower or scatters less than ordinary strangers is lucky, or was
        # trained on.
        mean, spread = max(float(scores.mean()), 0), max(float(scores.std()), 1)
        return cls(trust * (_MEAN_WEIGHT * mean + unseen), 1 + trust * (spread - 1))


ORDINARY = Strangers()


def trust_in(people: int) -> float:
    """From 0 to 1, how far to believe what so many people show about strangers."""
    # A person's photos resemble each other, so the evidence is counted in pairs of people.
    pairs = math.comb(people, 2)
    return pairs / (pairs + _PRIOR_PAIRS)


@dataclass(frozen=True)
class Priors:
    """What a method's strangers may share with a person, where no photo shows that they do.

    Attributes
    ----------
    photo : Strangers
        How strangers score against one photo, when one camera takes them all in one room.
    agreement : float
        The mean cosine of two photos of one person, as assumed of someone who has only one.
    kin, room : float
        The shares of a person's own cosine that a relative reaches, and a stranger in their room.
    """

    photo: Strangers
    agreement: float
    kin: float
    room: float
