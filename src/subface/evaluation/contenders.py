"""The methods that a caller entered in a comparison, each with its label."""

import itertools
import math
from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from subface.errors import InputError
from subface.faces.method import Method
from subface.methods.classical.method import Baseline
from subface.methods.classical.recipes import BASELINES
from subface.recognizer import Recognizer

# Each candidate is fitted five times in every split.
MAX_CANDIDATES = 1000


@dataclass(frozen=True)
class Contender:
    """A method as it was given. Of several `candidates`, each split's training set picks one."""

    label: str
    spec: str
    candidates: tuple[Method, ...]


def parse_contenders(given: Any) -> list[Contender]:
    """One method, a list of them, or a mapping from labels to methods."""
    if isinstance(given, Mapping):
        contenders = [Contender(str(label), *_parse(method)) for label, method in given.items()]
    else:
        parsed = map(_parse, given if isinstance(given, list | tuple) else [given])
        contenders = [Contender(spec, spec, candidates) for spec, candidates in parsed]
    if not contenders:
        raise InputError("Name at least one method.")
    return contenders


def _parse(given: Any) -> tuple[str, tuple[Method, ...]]:
    if isinstance(given, str) and len(specs := _alternatives(given)) > 1:
        return given.strip(), tuple(Recognizer(spec).method for spec in specs)
    if isinstance(given, str | Recognizer | Method):
        method = Recognizer(given).method
    else:
        method = Baseline.of(given)
    return method.spec, (method,)


def _alternatives(spec: str) -> list[str]:
    """Every combination of settings such as "degree=1|2,n_components=5|10"."""
    name, _, text = spec.partition(":")
    if name.strip().lower() not in BASELINES or "|" not in text:
        return [spec]
    settings = [item.partition("=") for item in text.split(",")]
    choices = [
        [key + sign + value for value in values.split("|")] for key, sign, values in settings
    ]
    if math.prod(map(len, choices)) > MAX_CANDIDATES:
        raise InputError(
            f"The limit is {MAX_CANDIDATES:,} combinations of settings for {name}. List fewer."
        )
    return [f"{name}:{','.join(chosen)}" for chosen in itertools.product(*choices)]
