"""From kernel scores back to rows, although most points of feature space are no row's image.

Two estimates are mixed. A kernel ridge regression from scores to rows (Bakir, Weston and
Schoelkopf) suits every kernel, and is the better with few components. For "rbf", the fixed point of
Mika and others is often better with many, unless the kernel is so wide that it keeps the noise.
"""

from collections.abc import Callable
from functools import partial

import numpy as np

from subface.subspace.blocks import Stack, as_rows, map_blocks, spread_rows, take_rows
from subface.subspace.centres import draw
from subface.subspace.devices import Array, DeviceArray, device_of
from subface.subspace.extent import scaled_gamma
from subface.subspace.kernels import Kernel, KernelColumns, squared_lengths
from subface.subspace.projection import Projection

# The regression takes cubic time: a fraction of a second for this many samples.
_MOST_SAMPLES = 2048
# Wide rows are kept within 32 MB, but never fewer than this.
_LEAST_SAMPLES, _SAMPLE_NUMBERS = 512, 2**22
# These three suit faces, rows of faces, digits and circles, trained on clean or noisy samples;
# see `python -m benchmarks.estimators denoising`. The regression's kernel is wide, and its ridge
# is a multiple of the samples' noise, which grows with the share of it that the scores carry.
_GAMMA_SHARE, _RIDGE_PER_NOISE, _RIDGE_PER_CARRIED_NOISE = 0.5, 0.3, 3.0
# The fixed point is reached to within the noise in about five steps.
_STEPS = 8
# Enough samples to judge a median, or which estimate is the better.
_TRIALS = 256


def kept_samples(images: Stack, weights: Array | None = None) -> Array:
    """The training rows that `preimages` needs: a bounded number, so its time is linear."""
    count = min(_MOST_SAMPLES, max(_LEAST_SAMPLES, _SAMPLE_NUMBERS // images.shape[2]))
    if weights is None or len(weights) <= count:
        return spread_rows(images, count).copy()
    return take_rows(images, draw(weights, count, np.random.default_rng(0)))


def merged_samples(earlier: Array, later: Array, share: float) -> Array:
    """As `kept_samples` of two sets together, of which the later is this `share`."""
    count = min(len(earlier) / (1 - share), len(later) / share, _MOST_SAMPLES)
    # A new seed each time, or a run of small batches would replace the same rows again and again.
    rng = np.random.default_rng(int(1 / share))
    taken = min(len(later), int(count * share + rng.random()))
    kept = rng.permutation(len(earlier))[: round(count) - taken]
    return np.vstack([earlier[kept], later[rng.permutation(len(later))[:taken]]])


def preimages(
    fitted: Projection, samples: Array, least_ridge: float
) -> Callable[[DeviceArray], DeviceArray]:
    """The function from scores (n, h, k) to images (n, h, w) in float64, on the scores' device."""
    if fitted.kernel.kind != "linear":
        return _Learned(fitted, samples, least_ridge)
    fitted = fitted.explicit()
    # Files before format 3 hold only the mean's part along the axes. The samples supply the rest.
    axes, mean = fitted.weights, samples.mean(axis=0) if fitted.mean is None else fitted.mean[0]
    return partial(_linear, axes.T, mean + axes @ (fitted.offset - mean @ axes))


def _linear(patterns: Array, mean: Array, scores: DeviceArray) -> DeviceArray:
    device = device_of(scores)
    return scores @ device.put(patterns) + device.put(mean)


class _Learned:
    """Learned from training rows `samples` (m, w), with a ridge of at least `least_ridge`."""

    def __init__(self, fitted: Projection, samples: Array, least_ridge: float = 0.0) -> None:
        # Copies of a sample would pass for data without noise, and leave the regression no ridge.
        samples = samples[list({row.tobytes(): i for i, row in enumerate(samples)}.values())]
        self._fitted, self._mean, self._samples = fitted, samples.mean(axis=0), samples
        self._scores = fitted.apply(samples[:, None])[:, 0]
        self._kernel = Kernel("rbf", _GAMMA_SHARE * scaled_gamma("rbf", self._scores[:, None]))
        gram = self._kernel.gram(self._scores)
        carried = min(1.0, np.count_nonzero(fitted.eigenvalues) / samples.shape[1])
        noise, variances = _noise_share(samples - self._mean), samples.var(axis=0)
        ridge = noise * (_RIDGE_PER_NOISE + _RIDGE_PER_CARRIED_NOISE * carried)
        # A ridge below a millionth would magnify the rounding of the scores.
        ridge = max(ridge, least_ridge, 1e-6)
        gram[np.diag_indices_from(gram)] += ridge
        self._coefficients = np.linalg.solve(gram, samples - self._mean)
        self._fixed_point_share = 0.0
        if fitted.kernel.kind == "rbf":
            # Two neighbours differ by the noise of both.
            self._choose_share(np.sqrt(noise * variances.mean() / 2))

    def _choose_share(self, spread: float) -> None:
        """Mix the two estimates as best removes made-up noise of this spread from some samples.

        The samples may hold such noise themselves. Aiming as far beyond them again allows for that
        (Moran and others, "Noisier2Noise").
        """
        trials = self._samples[:: -(-len(self._samples) // _TRIALS), None]
        noise = np.random.default_rng(0).normal(0, spread, trials.shape)
        scores = self._fitted.apply(trials + noise)
        regressed = self(scores)
        self._fixed_point_share = 1.0
        step = self(scores) - regressed
        best = np.vdot(trials - noise - regressed, step) / (np.vdot(step, step) or 1.0)
        self._fixed_point_share = float(np.clip(best, 0, 1))

    def __call__(self, scores: DeviceArray) -> DeviceArray:
        device, share = device_of(scores), self._fixed_point_share
        columns = KernelColumns(self._kernel, device.put(self._scores))
        coefficients, mean = device.put(self._coefficients), device.put(self._mean)
        fixed_point = _FixedPoint(self._fitted, self._samples, scores) if share else None

        def rows(block: DeviceArray) -> DeviceArray:
            regressed = columns(as_rows(block)) @ coefficients + mean
            if fixed_point is None:
                return regressed
            return regressed + share * (fixed_point(as_rows(block), regressed) - regressed)

        block_rows = device.block_rows(len(self._samples))
        return map_blocks(rows, scores, len(self._mean), block_rows, np.float64)


class _FixedPoint:
    """The row whose RBF image is nearest to the point that the scores give (Mika and others).

    That point is a sum of the images of known rows: the centres and, for the mean of a file before
    format 3, the samples. Where the distance is least, x is those rows' mean, weighted by
    weight * k(x, row).
    """

    def __init__(self, fitted: Projection, samples: Array, like: DeviceArray) -> None:
        assert fitted.centres is not None
        device = device_of(like)
        rows, weights = fitted.centres, fitted.weights
        if fitted.mean is not None:
            of_mean = fitted.mean[0]
        else:
            of_mean = np.r_[np.zeros(len(rows)), np.full(len(samples), 1 / len(samples))]
            rows, weights = np.vstack([rows, samples]), np.pad(weights, [(0, len(samples)), (0, 0)])
        self._rows, self._weights, self._of_mean = map(device.put, (rows, weights.T, of_mean))
        self._columns = KernelColumns(fitted.kernel, self._rows)

    def __call__(self, scores: DeviceArray, start: DeviceArray) -> DeviceArray:
        xp, weights, found = device_of(scores).xp, scores @ self._weights + self._of_mean, start
        for _ in range(_STEPS):
            pulls = self._columns(found) * weights
            # This sum is the row's likeness to the point. Where it all but vanishes, as it does for
            # scores that no row has, the step could go anywhere.
            total = xp.sum(pulls, axis=1, keepdims=True)
            is_safe = total > 1e-3
            found = xp.where(is_safe, pulls @ self._rows / xp.where(is_safe, total, 1.0), start)
        return found


def _noise_share(centred: Array) -> float:
    """How far a sample usually is from its nearest other, as a share of the total variance."""
    squares, trials = squared_lengths(centred), np.arange(min(_TRIALS, len(centred)))
    distances = squares[trials, None] + squares - 2 * centred[trials] @ centred.T
    distances[trials, trials] = np.inf
    return float(np.median(distances.min(axis=1)) / (squares.mean() or 1.0))
