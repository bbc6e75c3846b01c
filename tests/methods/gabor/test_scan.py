import cv2
import numpy as np
import pytest
from scenes import NAMES, portraits, scene

from subface.files.photos import acquire
from subface.methods.gabor import pyramid
from subface.methods.gabor.pyramid import FEATURES, SIDE, Level, edge_maps
from subface.methods.gabor.scan import shipped_scanner
from tools.train_scanner import read_portraits, train_scanner


@pytest.mark.parametrize("shape", [(18, 18), (61, 47), (403, 90)])
def test_a_level_in_bands_equals_each_window_worked_out_alone(shape, monkeypatch):
    rng = np.random.default_rng(0)
    grey = cv2.blur(rng.integers(0, 256, shape, np.uint8), (3, 3))
    templates = rng.standard_normal((3, FEATURES), np.float32)
    whole = Level.of(edge_maps(grey), 4.0)
    monkeypatch.setattr(pyramid, "_BAND", 1)
    level = Level.of(edge_maps(grey), 4.0)
    assert level.cells == pytest.approx(whole.cells, abs=1e-4)
    places = list(np.ndindex(level.places))
    windows = np.array([level.cells[r : r + SIDE, :, c : c + SIDE].ravel() for r, c in places])
    assert np.array_equal(level.windows(*np.transpose(places)), windows)
    products = level.correlate(templates).reshape(3, -1)
    assert products == pytest.approx(templates @ windows.T, abs=1e-3)


@pytest.mark.parametrize("seed", range(12))
def test_a_proposal_moves_with_the_face(seed):
    rng = np.random.default_rng(seed)
    grey = acquire(scene(portraits(NAMES[seed % 6])[0])).grey
    before = shipped_scanner().proposals(grey, 60)[0].pose
    scale = rng.uniform(0.3, 2) * np.exp(1j * rng.uniform(-0.6, 0.6))
    shift = complex(*rng.uniform(200, 300, 2)) - scale * before.shift
    matrix = np.array([[scale.real, -scale.imag, shift.real], [scale.imag, scale.real, shift.imag]])
    moved = cv2.warpAffine(cv2.blur(grey, (3, 3)), matrix, (500, 500), borderValue=50)
    after = shipped_scanner().proposals(moved, 30)[0].pose
    assert abs(after.shift - (scale * before.shift + shift)) < 0.08 * abs(after.scale)
    assert abs(np.log(after.scale / (scale * before.scale))) < 0.25


@pytest.mark.slow
def test_a_scanner_trained_on_five_people_finds_a_sixth(tmp_path):
    for name in NAMES[:5]:
        for number, path in enumerate(portraits(name)[:4]):
            scene(path, zoom=1).save(tmp_path / f"{name}{number}.png")
    scanner = train_scanner(read_portraits([tmp_path]), np.random.default_rng(0), size=600)
    grey = acquire(scene(portraits(NAMES[5])[0])).grey
    found, expected = (each.proposals(grey, 40)[0].pose for each in (scanner, shipped_scanner()))
    assert abs(found.shift - expected.shift) < 0.1 * abs(expected.scale)
