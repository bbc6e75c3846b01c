"""Alignment, exposure and suppression, each against a plain version."""

import numpy as np
import pytest

from subface.methods.sface.align import MEAN_POINTS, aligned, is_turned, pose_of
from subface.methods.sface.exposure import brightened, is_in_shadow
from subface.methods.sface.yunet.network import Detection, distinct

ARCFACE = np.array([38.29 + 51.7j, 73.53 + 51.5j, 56.03 + 71.74j, 41.55 + 92.37j, 70.73 + 92.2j])


@pytest.mark.parametrize("seed", range(5))
def test_the_pose_is_the_least_squares_similarity(seed):
    rng = np.random.default_rng(seed)
    scale = rng.uniform(20, 300) * np.exp(1j * rng.uniform(-3, 3))
    points = scale * (MEAN_POINTS + rng.normal(0, 0.04, 10).view(complex)) + 100 + 40j
    factor, offset = np.linalg.lstsq(np.column_stack([points, np.ones(5)]), MEAN_POINTS)[0]
    assert pose_of(points) == pytest.approx((1 / factor, -offset / factor))


def test_aligning_carries_the_landmarks_to_arcfaces_places():
    points = 90 * np.exp(0.4j) * MEAN_POINTS + 130 + 120j
    y, x = np.mgrid[:256, :256].astype(np.uint8)
    face = aligned(np.dstack([x, y, x]), points)
    seen = face[np.rint(ARCFACE.imag).astype(int), np.rint(ARCFACE.real).astype(int)]
    assert seen[:, 0] + 1j * seen[:, 1] == pytest.approx(points, abs=1.2)


def test_what_the_photo_does_not_show_is_black():
    face = aligned(np.full((60, 60), 200, np.uint8), 100 * MEAN_POINTS + 30 + 30j)
    assert (face[0, 0], face[56, 56]) == (0, 200)


def test_a_turned_head_is_told_from_a_tilted_one():
    profile = MEAN_POINTS + np.array([0.15, -0.15, 0.15, 0.1, -0.1])
    for tilt in np.exp(1j * np.array([0, 1, 3])):
        assert is_turned(tilt * profile)
        assert not is_turned(tilt * MEAN_POINTS)


def test_only_a_dark_picture_is_brightened_and_its_levels_keep_their_order():
    lit = np.random.default_rng(0).integers(40, 250, (112, 112), np.uint8)
    assert brightened(lit) is lit
    dark = lit // 12
    lifted = brightened(dark)
    assert is_in_shadow(dark)
    assert not is_in_shadow(lifted)
    assert (np.diff(lifted.ravel()[dark.ravel().argsort()].astype(int)) >= 0).all()
    assert not brightened(np.zeros((1, 1, 3), np.uint8)).any()


def test_suppression_keeps_the_surest_box_of_each_face():
    def detection(confidence, centre, side):
        return Detection(confidence, centre, side * (1 + 1j), MEAN_POINTS)

    face, neighbour = detection(0.9, 0j, 100), detection(0.6, 70 + 0j, 100)
    repeats = [detection(0.8, 10 + 5j, 90), detection(0.7, 20j, 30)]
    assert distinct([*repeats, neighbour, face]) == [face, neighbour]
