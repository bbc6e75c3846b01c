import numpy as np
import pytest
from scenes import portraits
from scipy.ndimage import convolve, map_coordinates

from subface import Recognizer
from subface.estimators.gabor.jets import GaborBank
from subface.faces.face import Face
from subface.faces.geometry import resample
from subface.faces.shape import CROP_START, MEAN_SHAPE, Window, mirrored, pose
from subface.matching.vectors import unit
from subface.methods.gabor.describe import CELLS, jets
from subface.methods.gabor.model import load_model
from subface.methods.gabor.pooling import pool


def test_gabor_responses_equal_plain_convolution():
    image = np.random.default_rng(0).random((60, 56))
    bank = GaborBank(scales=2, orientations=4)
    y, x = np.mgrid[-16:17, -16:17]
    for (kx, ky), found in zip(bank.wave_vectors, bank.responses(image[None])[0], strict=True):
        envelope = np.exp(-(kx**2 + ky**2) * (x**2 + y**2) / (2 * bank.sigma**2))
        envelope /= envelope.sum()
        wave = envelope * np.exp(1j * (kx * x + ky * y))
        expected = convolve(image.astype(complex), wave - wave.sum() * envelope, mode="reflect")
        np.testing.assert_allclose(found, expected, atol=1e-4)


def test_a_step_samples_the_centre_of_each_cell():
    image = np.random.default_rng(1).random((1, 30, 24))
    dense = GaborBank().responses(image)[..., 1::3, 1::3]
    np.testing.assert_allclose(GaborBank().responses(image, 3), dense, atol=1e-4)


@pytest.mark.parametrize("seed", range(5))
def test_pose_recovers_any_similarity_and_a_window_follows_it(seed):
    scale, shift = np.random.default_rng(seed).normal(0, 50, 4).view(complex)
    shape = scale * MEAN_SHAPE + shift
    np.testing.assert_allclose(np.ravel(pose(shape)), [scale, shift])
    np.testing.assert_allclose(mirrored(mirrored(shape, 90), 90), shape)
    window = Window(8, 10, pixels_per_box=9, flexibility=1)
    x, y = window.places(shape)
    np.testing.assert_allclose(x + 1j * y, scale * window.points + shift, atol=1e-2)


@pytest.mark.parametrize("step", [0.6, 1 + 0.4j, 3.2 - 1j, 7])
def test_resampling_lands_on_the_right_pixels(step):
    y, x = np.indices((301, 403))
    picture = np.rint(127 + 60 * np.sin(x / 40) + 60 * np.cos(y / 30)).astype(np.uint8)
    rows, columns = np.indices((20, 24))
    places = 190.3 + 160.8j + step * (columns - 11.5 + 1j * (rows - 9.5))
    expected = map_coordinates(picture.astype(float), [places.imag, places.real], order=1)
    np.testing.assert_allclose(resample(picture, step, 190.3 + 160.8j, (24, 20)), expected, atol=2)


def test_pooling_before_projecting_equals_kernel_2dpca_then_pooling():
    encoder = load_model().extractor.encoder
    crop = np.random.default_rng(2).integers(0, 256, (160, 160), np.uint8)
    halves = jets(crop, CROP_START)
    distances = np.square(halves[..., None, :].astype(float) - encoder.centres).sum(axis=-1)
    scores = np.exp(-encoder.gamma * distances) @ encoder.weights
    expected = pool(scores.transpose(0, 3, 1, 2), CELLS, 0.4).transpose(0, 2, 3, 1)
    np.testing.assert_allclose(encoder.encode(halves), expected, atol=1e-3)


@pytest.mark.parametrize(
    ("change", "least"),
    [(np.fliplr, 0.93), (lambda grey: grey // 3, 0.9), (lambda grey: grey // 2 + 100, 0.85)],
    ids=["mirrored", "dark", "hazy"],
)
def test_a_template_ignores_mirroring_and_exposure(change, least):
    (face,) = Recognizer().detect(portraits("Ada")[0])
    other = Face(face.box, np.ascontiguousarray(change(face.crop)), cropped=False)
    first, second = unit(Recognizer().embed([face, other]))
    assert first @ second > least
