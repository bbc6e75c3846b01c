"""The quicker rows of the benchmarks, against their own targets."""

import numpy as np
import pytest

from benchmarks import face_sets
from benchmarks.accuracy import (
    MOST_CALLED_THE_SAME,
    MOST_LOST_TO_A_MISTAKE,
    MOST_NAMED,
    NAMED_TARGETS,
    RANK_ONE_TARGETS,
)
from benchmarks.detection import eye_errors
from benchmarks.recognisers import Subface
from benchmarks.trials import DEFAULT, SFACE, Trial

pytestmark = pytest.mark.slow


@pytest.mark.parametrize(("name", "every"), [("orl", 2), ("caltech", 1)])
def test_people_are_named_and_strangers_are_not(data, name, every):
    trial = Trial(Subface(), face_sets.load(data, name).every(every))
    assert trial.rank_one(1) >= RANK_ONE_TARGETS[name][1][DEFAULT]
    assert trial.pairs()[0] <= MOST_CALLED_THE_SAME
    for size in (1, 3, 10):
        strangers_named, named_rightly = trial.open_set(size, draws=15)
        assert strangers_named <= MOST_NAMED
    assert named_rightly >= NAMED_TARGETS[name, 10, 3]
    assert trial.lost_to_a_mistake(4, draws=10) <= MOST_LOST_TO_A_MISTAKE[DEFAULT]


@pytest.mark.parametrize(
    ("method", "name", "every", "least"),
    [(DEFAULT, "lfw-test", 4, 72), (DEFAULT, "yaleb", 7, 76), (SFACE, "lfw-test", 7, 98)],
)
def test_a_sample_of_the_large_sets_keeps_its_rank_one(data, method, name, every, least):
    assert Trial(Subface(method), face_sets.load(data, name).every(every)).rank_one(1) >= least


def test_eyes_are_found_on_bioid(data):
    errors, _ = eye_errors(data / "bioid", every=3)
    assert np.mean(errors < 0.25) >= 0.98
    assert np.mean(errors < 0.1) >= 0.93
