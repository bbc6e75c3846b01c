"""The table of recognition methods, and the text by which a user names one."""

import re
from dataclasses import dataclass
from typing import Literal

from subface.errors import InputError
from subface.pipeline.contracts import Method

DEFAULT_METHOD = "gabor-k2dpca"
MAX_SIDE = 1024

Distance = Literal["euclidean", "cosine"]
Setting = int | float | str


@dataclass(frozen=True)
class Recipe:
    """A classical method: a class of `subface.estimators`, then the nearest neighbour."""

    estimator: str
    distance: Distance = "euclidean"


BASELINES = {
    "pca": Recipe("PCA"),
    "kpca": Recipe("KernelPCA"),
    "2dpca": Recipe("TwoDPCA"),
    "k2dpca": Recipe("KernelTwoDPCA"),
    "lda": Recipe("LDA"),
    "klda": Recipe("KernelLDA"),
    "2dlda": Recipe("TwoDLDA"),
    "k2dlda": Recipe("KernelTwoDLDA"),
    "ica": Recipe("ICA", "cosine"),
    "ebgm": Recipe("ElasticGraph", "cosine"),
}
METHODS = (DEFAULT_METHOD, *BASELINES)


def parse_method(spec: str) -> Method:
    """The method that `spec` names, as in "pca" or "k2dpca:degree=3,n_components=10"."""
    name, _, text = spec.partition(":")
    name = name.strip().lower()
    if name not in METHODS:
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    settings = _parse_settings(name, text)
    # Each branch imports its own code: the default method must not pay for scikit-learn.
    if name == DEFAULT_METHOD:
        from subface.pipeline.default import GaborK2DPCA

        if settings:
            raise InputError(f"{DEFAULT_METHOD} has no settings. Leave out ':{text}'.")
        return GaborK2DPCA()
    from subface.pipeline.baselines import Baseline

    return Baseline.named(name, settings)


def parse_size(text: str) -> tuple[int, int]:
    """(width, height) from text such as "92x112"."""
    found = re.fullmatch(r"\s*(\d{1,9})\s*[xX\u00d7]\s*(\d{1,9})\s*", text)
    if not found or not all(1 <= int(side) <= MAX_SIDE for side in found.groups()):
        raise InputError(
            f"{text!r} is not a size. Write width x height in pixels, each from 1 to {MAX_SIDE}, "
            "as in 92x112."
        )
    return int(found[1]), int(found[2])


def _parse_settings(name: str, text: str) -> dict[str, Setting]:
    settings: dict[str, Setting] = {}
    for item in filter(str.strip, text.split(",")):
        key, _, value = (part.strip() for part in item.partition("="))
        if not key or not value:
            raise InputError(
                f"Cannot read the setting {item!r} of {name}. "
                "Write settings as in k2dpca:degree=3,n_components=10."
            )
        if key in settings:
            raise InputError(f"The setting {key} of {name} is given twice. Keep one.")
        settings[key] = _parse_value(value)
    return settings


def _parse_value(text: str) -> Setting:
    for number in (int, float):
        try:
            return number(text)
        except ValueError:
            continue
    return text.lower()
