"""Learn the scanner: `python -m tools.train_scanner OUTPUT.npz FOLDER...`.

The faces are model-labelled: the installed scanner and aligner find them in the folders' photos.
One scanner serves every face model, so `subface train` does not do this.
"""

import argparse
from collections.abc import Callable, Sequence
from dataclasses import asdict, replace
from pathlib import Path

import cv2
import numpy as np
from numpy.random import Generator
from numpy.typing import NDArray
from scipy.linalg import eigh, solve
from sklearn.cluster import MiniBatchKMeans

from subface.datafiles.archive import write_arrays
from subface.faces.search import FaceSearch
from subface.faces.shape import pose_of
from subface.files.folders import find_photos
from subface.files.photos import Photo, acquire
from subface.matching.vectors import Floats
from subface.methods.gabor.method import GaborK2DPCA
from subface.methods.gabor.pyramid import Level
from subface.methods.gabor.scan import KernelMachine, Scanner, Sieve, with_squares
from subface.parallel import ordered_map
from tools.scanner_examples import MOST_TILT, Portrait, clutter_windows, face_windows

# Photos are kept at this size, which leaves a portrait's face several times a window's.
_LONG_SIDE = 256
# A photo has scenery to offer if its face takes less than this share of its short side.
_WIDE_SHOT = 0.65
# Each template covers a third of a radian either way, so that neighbours overlap.
_TILTS, _TILT_REACH = np.linspace(-2 / 3, 2 / 3, 3) * MOST_TILT, 1 / 3
# The share of face windows that the sieve and the gate may lose. Each face has several windows.
_SIEVE_LOSS, _GATE_LOSS = 0.035, 0.005
# The machine's size. More centres find a few more faces, and more axes hardly any.
_AXES, _CENTRES = 80, 2560
# The ridges and the shrinkage were chosen on held-out windows; a factor of three changes little.
_SIEVE_RIDGE, _GATE_RIDGE, _MACHINE_RIDGE, _SHRINKAGE = 10.0, 0.001, 0.03, 0.15
# Clutter that scores below this lies too far outside the margin to teach the machine anything.
_HARD = -0.8
_NEWTON_STEPS = 6
_BLOCK = 4096


def read_portraits(folders: Sequence[Path]) -> list[Portrait]:
    """The central face of each photo that has one."""
    method, search = GaborK2DPCA(), FaceSearch(face="central")

    def read(path: Path) -> list[Portrait]:
        grey = acquire(path).grey
        zoom = min(1, _LONG_SIDE / max(grey.shape))
        photo = Photo(
            np.asarray(cv2.resize(grey, None, fx=zoom, fy=zoom, interpolation=cv2.INTER_AREA))
        )
        faces = search.choose(method.detect(photo, search), photo)
        shapes = [face.pose.from_crop(method.align(face).shape) for face in faces if face.pose]
        return [Portrait(photo.grey, shape) for shape in shapes]

    paths = list(find_photos(folders))
    return [each for found in ordered_map(read, paths, total=len(paths)) for each in found]


def train_scanner(portraits: Sequence[Portrait], rng: Generator, size: int = 160_000) -> Scanner:
    """Fit each stage to `size` face windows, then again with the clutter that fooled it."""
    wide = [p for p in portraits if abs(pose_of(p.shape).scale) < _WIDE_SHOT * min(p.grey.shape)]

    def clutter(
        choose: Callable[[Level], tuple[NDArray[np.intp], ...]],
        keep: Callable[[Floats], Floats],
        pictures: int,
    ) -> Floats:
        return np.concatenate([keep(clutter_windows(wide, choose, rng)) for _ in range(pictures)])

    def a_few(windows: Floats) -> Floats:
        return rng.permutation(windows)[:25]

    faces, poses = face_windows(portraits, size, rng)
    easy = clutter(lambda level: np.nonzero(rng.random(level.places) < 0.02), a_few, size // 40)
    hard = clutter(_fit_sieve(faces, poses, easy).survivors, a_few, size // 40)
    sieve = _fit_sieve(faces, poses, np.concatenate([easy, hard]))
    passed = (faces @ sieve.templates.T > sieve.cuts).any(axis=1)
    faces, poses = faces[passed], poses[passed]
    machine = _fit_machine(faces, poses, hard, rng)

    def fooling(windows: Floats) -> Floats:
        return windows[machine(windows)[:, 0] > _HARD]

    for _ in range(2):
        hard = np.concatenate([hard, clutter(sieve.survivors, fooling, size // 8)])
        machine = _fit_machine(faces, poses, hard, rng)
    return Scanner(sieve, machine)


def _fit_sieve(faces: Floats, poses: Floats, clutter: Floats) -> Sieve:
    penalty = _SIEVE_RIDGE * np.eye(faces.shape[1])
    own = (faces[abs(poses[:, 1] - tilt) < _TILT_REACH] for tilt in _TILTS)
    fitted = np.array([_separate(each, clutter, penalty) for each in own], np.float32)
    templates, offsets = fitted[:, :-1].copy(), fitted[:, -1]
    cut = np.quantile((faces @ templates.T + offsets).max(axis=1), _SIEVE_LOSS)
    return Sieve(templates, np.asarray(cut - offsets, np.float32))


def _fit_machine(faces: Floats, poses: Floats, clutter: Floats, rng: Generator) -> KernelMachine:
    axes = _telling_axes(faces, clutter)
    points = faces @ axes, clutter @ axes
    count = min(_CENTRES // 2, *(len(each) // 8 for each in points))
    means = MiniBatchKMeans(
        count,
        init="random",
        n_init=1,
        max_iter=5,
        batch_size=_BLOCK,
        random_state=rng.integers(999),
    )
    centres = np.concatenate([means.fit(each).cluster_centers_ for each in points])
    machine = KernelMachine(axes, centres, *np.empty((3, 0), np.float32))
    own, other = map(machine.kernel, points)
    # The norm of the kernel's own space; the identity covers the rounding of its values.
    penalty = _MACHINE_RIDGE * (machine.kernel(centres) + 1e-4 * np.eye(len(centres)))
    score, pose = _separate(own, other, penalty), _ridge(penalty, (own, poses))
    fitted = np.column_stack([score, pose]).astype(np.float32)
    return replace(machine, weights=fitted[:-1], offsets=fitted[-1], gate=_fit_gate(*points))


def _fit_gate(faces: Floats, clutter: Floats) -> Floats:
    own, other = with_squares(faces), with_squares(clutter)
    gate = _separate(own, other, _GATE_RIDGE * np.eye(own.shape[1]))
    # The cut moves only towards the clutter. Few examples would all lie far on the other side.
    gate[-1] = max(gate[-1], -np.quantile(own @ gate[:-1], _GATE_LOSS))
    return gate.astype(np.float32)


def _telling_axes(faces: Floats, clutter: Floats) -> Floats:
    """Fisher's axis, and those on which the two kinds differ most in spread (Fukunaga and Koontz).

    An RBF machine makes a third as many errors on these as on principal components.
    """
    own, other = (np.cov(each.T, dtype=np.float32) for each in (faces, clutter))
    pooled = (own + other) / 2
    shrunk = pooled + _SHRINKAGE * np.trace(pooled) / len(pooled) * np.eye(len(pooled))
    contrasts, axes = eigh(own - other, shrunk)
    best = np.argsort(-abs(contrasts))[: _AXES - 1]
    fisher = solve(shrunk, faces.mean(axis=0) - clutter.mean(axis=0), assume_a="pos")
    fisher /= np.sqrt(fisher @ shrunk @ fisher)
    axes = np.column_stack([axes[:, best] * np.sqrt(abs(contrasts[best])), fisher])
    # Two windows then lie about 1 apart, which is the kernel's width.
    return np.asarray(axes / np.sqrt(2 * np.trace(axes.T @ pooled @ axes)), np.float32)


def _separate(faces: Floats, clutter: Floats, penalty: NDArray[np.float64]) -> NDArray[np.float64]:
    """A linear support vector machine by Newton's method (Chapelle, 2007); the offset is last.

    Each step is a ridge regression on the examples that lie inside the margin.
    """
    weights = np.zeros(faces.shape[1] + 1)
    for _ in range(_NEWTON_STEPS):
        slopes, examples = weights[:-1].astype(np.float32), []
        for sign, each in ((1, faces), (-1, clutter)):
            inside = each[sign * (each @ slopes + weights[-1]) < 1]
            examples.append((inside, np.full(len(inside), sign, np.float32)))
        weights = _ridge(penalty, *examples)
    return weights


def _ridge(penalty: NDArray[np.float64], *examples: tuple[Floats, Floats]) -> NDArray[np.float64]:
    """Weights for pairs of (inputs, targets), and then an offset that is hardly penalised."""
    scatter = np.pad(penalty, (0, 1))
    scatter[-1, -1] = 1e-6
    cross = np.zeros((len(scatter), *examples[0][1].shape[1:]))
    for inputs, targets in examples:
        for first in range(0, len(inputs), _BLOCK):
            block = inputs[first : first + _BLOCK]
            rows = np.column_stack([block, np.ones(len(block))])
            scatter += rows.T @ rows
            cross += rows.T @ targets[first : first + _BLOCK]
    return np.asarray(solve(scatter, cross, assume_a="pos"))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("output", type=Path)
    parser.add_argument("folders", type=Path, nargs="+")
    arguments = parser.parse_args()
    portraits = read_portraits(arguments.folders)
    scanner = train_scanner(portraits, np.random.default_rng(0))
    card = {"trained_on": [folder.name for folder in arguments.folders], "faces": len(portraits)}
    write_arrays(arguments.output, asdict(scanner.sieve) | asdict(scanner.machine), card)


if __name__ == "__main__":
    main()
