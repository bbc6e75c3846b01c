"""The quicker rows of the benchmarks, against their own targets."""

import numpy as np
import pytest

from benchmarks import face_sets
from benchmarks.accuracy import NAMED_OF_TEN_TARGETS, RANK_ONE_TARGETS, Trial
from benchmarks.detection import eye_errors
from benchmarks.recognisers import Subface


@pytest.mark.parametrize("name", ["orl", "caltech", "umist"])
def test_people_are_named_and_strangers_are_not(data, name):
    trial = Trial(Subface(), face_sets.load(data, name))
    assert trial.rank_one(1) >= RANK_ONE_TARGETS[name][1]
    for size in (1, 3, 10):
        strangers_named, named_rightly = trial.open_set(size, draws=15)
        assert strangers_named <= 2
    assert named_rightly >= NAMED_OF_TEN_TARGETS.get(name, 0)


@pytest.mark.parametrize(("name", "every", "least"), [("lfw-test", 4, 72), ("yaleb", 7, 76)])
def test_a_sample_of_the_large_sets_keeps_its_rank_one(data, name, every, least):
    faces = face_sets.load(data, name)
    sample = face_sets.FaceSet(name, faces.photos[::every], faces.people[::every])
    assert Trial(Subface(), sample).rank_one(1) >= least


def test_eyes_are_found_on_bioid(data):
    errors, _ = eye_errors(data / "bioid", every=3)
    assert np.mean(errors < 0.25) >= 0.98
    assert np.mean(errors < 0.1) >= 0.93
