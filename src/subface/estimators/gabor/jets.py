"""A bank of Gabor wavelets (Wiskott and others, 1997, eq. 2), applied by matrix products.

A plane wave under a round Gaussian is separable, so filtering, mirroring at the border and
subsampling fold into one small matrix per axis. On a face this beats an FFT, which needs padding
and computes every pixel.
"""

from dataclasses import dataclass
from functools import cache

import numpy as np
from numpy.typing import ArrayLike, NDArray


@dataclass(frozen=True)
class GaborBank:
    """Wavelets in half-octave steps down from `top_frequency`, in radians per pixel."""

    scales: int = 4
    orientations: int = 8
    sigma: float = np.pi
    top_frequency: float = np.pi / 2

    @property
    def wave_vectors(self) -> NDArray[np.float64]:
        """(kx, ky) of each wavelet, shape (J, 2), the orientations of the finest scale first."""
        frequencies = self.top_frequency * 2.0 ** (-np.arange(self.scales) / 2)
        angles = np.pi * np.arange(self.orientations) / self.orientations
        directions = np.stack([np.cos(angles), np.sin(angles)], axis=1)
        return np.kron(frequencies[:, None], directions)

    def responses(self, images: ArrayLike, step: int = 1) -> NDArray[np.complex64]:
        """Convolve images (n, h, w) with every wavelet: (n, J, h // step, w // step).

        Each value belongs to the centre of a step x step cell, so a mirrored image gives mirrored
        values. Phase grows along the wave vector, and a flat image gives zero.
        """
        stack = np.asarray(images, dtype=np.float32)
        count, height, width = stack.shape
        down, across, flat_gain = _operators(self, height, width, step)
        # The real image times complex columns is one real product over interleaved parts.
        half = (stack.reshape(-1, width) @ across).view(np.complex64)
        half = half.reshape(count, height, len(down), -1).transpose(0, 2, 1, 3)
        full = (down @ half).reshape(count, self.scales, -1, height // step, width // step)
        waves, blurred = full[:, :, :-1], full[:, :, -1:]
        result: NDArray[np.complex64] = waves - flat_gain * blurred
        return result.reshape(count, -1, height // step, width // step)


@cache
def _operators(
    bank: GaborBank, height: int, width: int, step: int
) -> tuple[NDArray[np.complex64], NDArray[np.float32], NDArray[np.complex64]]:
    """Per scale, the wavelets and then their bare envelope, which takes out the mean."""
    waves = bank.wave_vectors.reshape(bank.scales, bank.orientations, 2)
    spreads = np.repeat(bank.sigma / np.hypot(*waves[:, 0].T), bank.orientations + 1)
    kx, ky = np.pad(waves, ((0, 0), (0, 1), (0, 0))).reshape(-1, 2).T
    down = _axis_operator(height, step, ky, spreads)
    across = _axis_operator(width, step, kx, spreads)
    flat_gain = down[:, 0].sum(axis=1) * across[:, 0].sum(axis=1)
    columns = np.ascontiguousarray(across.reshape(-1, width).T).view(np.float32)
    return down, columns, flat_gain.reshape(bank.scales, -1, 1, 1)[:, :-1]


def _axis_operator(
    length: int, step: int, frequencies: NDArray[np.float64], spreads: NDArray[np.float64]
) -> NDArray[np.complex64]:
    """One-dimensional wavelets as matrices of shape (filters, length // step, length)."""
    reach = int(np.ceil(4 * spreads.max())) + step
    offsets = np.arange(-reach, reach + step)
    distances = (step - 1) / 2 - offsets
    envelopes = np.exp(-0.5 * (distances / spreads[:, None]) ** 2)
    envelopes /= envelopes.sum(axis=1, keepdims=True)
    taps = (envelopes * np.exp(1j * frequencies[:, None] * distances)).astype(np.complex64)
    mirrored = np.pad(np.arange(length), reach + step, mode="symmetric")
    outputs = np.arange(length // step)
    operator = np.zeros((len(outputs), length, len(taps)), dtype=np.complex64)
    for offset, tap in zip(offsets, taps.T, strict=True):
        operator[outputs, mirrored[outputs * step + offset + reach + step]] += tap
    return np.ascontiguousarray(operator.transpose(2, 0, 1))
