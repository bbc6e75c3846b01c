"""The table of recognition methods, and the text by which a user names one."""

import os
from collections.abc import Callable

from subface.errors import InputError
from subface.faces.method import Method
from subface.methods.classical.recipes import BASELINES, Setting

DEFAULT_METHOD = "gabor-k2dpca"


# Each method imports its own code: the default must not pay for scikit-learn.
def _gabor_k2dpca(model: str | None) -> Method:
    from subface.methods.gabor.method import GaborK2DPCA

    return GaborK2DPCA(model)


def _sface(model: str | None) -> Method:
    from subface.methods.sface.method import SFace

    return SFace(model)


# The methods that were trained beforehand. Their one setting is a model file of the user's own.
_TRAINED: dict[str, Callable[[str | None], Method]] = {
    DEFAULT_METHOD: _gabor_k2dpca,
    "sface": _sface,
}
METHODS = (*_TRAINED, *BASELINES)


def parse_method(spec: str) -> Method:
    """The method that `spec` names, as in "pca" or "k2dpca:degree=3,n_components=10"."""
    name, _, text = spec.partition(":")
    name = name.strip().lower()
    if name in _TRAINED:
        return _TRAINED[name](_parse_model(name, text))
    if name not in BASELINES:
        raise InputError(f"There is no method {name!r}. Choose from {', '.join(METHODS)}.")
    from subface.methods.classical.method import Baseline

    return Baseline.named(name, _parse_settings(name, text))


def _parse_model(name: str, text: str) -> str | None:
    """All that follows "model=" is the path, since a path may hold commas."""
    if not text.strip():
        return None
    key, _, path = (part.strip() for part in text.partition("="))
    if key != "model" or not path:
        raise InputError(f"{name} has no setting but a model file, as in {name}:model=own.npz.")
    # A gallery stores this, and may be opened from another folder.
    return os.path.abspath(os.path.expanduser(path))  # noqa: PTH100, PTH111 - keeps links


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
