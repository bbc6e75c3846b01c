"""Spoiled images, as papers on robust methods make them: a block of noise, or scattered noise."""

import math
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import TypeAlias

import numpy as np

from subface.errors import InputError
from subface.evaluation.arrays import Array

SpoilLike: TypeAlias = str | Iterable[str] | Mapping[str, float | Iterable[float]]

KINDS = ("occlusion", "noise")


@dataclass(frozen=True)
class Spoil:
    """Salt-and-pepper noise on the share `level` of a face: in one rectangle, or scattered."""

    kind: str
    level: float

    def __str__(self) -> str:
        return f"{self.kind} {self.level:.10g}"

    def applied(self, face: Array, seed: int) -> Array:
        """A spoiled copy. With one seed, a higher level spoils the same pixels and more."""
        rng, shape = np.random.default_rng(seed), face.shape[:2]
        is_salt = rng.random(shape) < 0.5
        if self.kind == "noise":
            hit = rng.random(shape) < self.level
        else:
            height = round(shape[0] * math.sqrt(self.level))
            width = min(shape[1], round(self.level * math.prod(shape) / max(height, 1)))
            top, left = (rng.random(2) * (np.subtract(shape, (height, width)) + 1)).astype(int)
            hit = np.zeros(shape, bool)
            hit[top : top + height, left : left + width] = True
        # Data files come in any scale, so the face itself says what black and white are.
        spoiled = face.copy()
        spoiled[hit & is_salt], spoiled[hit & ~is_salt] = face.max(), face.min()
        return spoiled


def parse_spoils(given: SpoilLike) -> list[Spoil]:
    """From "noise=0,0.2", a list of such texts, or {"noise": [0, 0.2]}."""
    try:
        if isinstance(given, Mapping):
            listed = [(kind, np.ravel(np.array(levels))) for kind, levels in given.items()]
        else:
            texts = (text.partition("=") for text in ([given] if isinstance(given, str) else given))
            listed = [(kind.strip(), np.array(levels.split(","))) for kind, _, levels in texts]
        spoils = [Spoil(kind, float(level)) for kind, levels in listed for level in levels]
    except (TypeError, ValueError, AttributeError):
        spoils = []
    if not spoils or not all(spoil.kind in KINDS and 0 <= spoil.level <= 1 for spoil in spoils):
        raise InputError(
            f"`spoil` is {' or '.join(KINDS)} with the shares of each face to spoil, from 0 to 1, "
            f"as in occlusion=0,0.2,0.4; not {given!r}."
        )
    return list(dict.fromkeys(spoils))
