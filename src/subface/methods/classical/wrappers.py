"""Any scikit-learn estimator, pipeline or wrapper, fitted on images in the shape that it needs.

No tag says what a pipeline or somebody's own wrapper needs, and a two-dimensional method takes a
flat row for an image of one row, on which 2DPCA is PCA. So each fit is checked afterwards.
"""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray
from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.preprocessing import FunctionTransformer
from sklearn.utils import get_tags

from subface import estimators
from subface.errors import InputError
from subface.faces.method import Rows
from subface.methods.classical.recipes import BASELINES, Recipe

# The transformers of scikit-learn whose documented output has its best component first.
_ORDERED = ("PCA", "IncrementalPCA", "KernelPCA", "TruncatedSVD", "LinearDiscriminantAnalysis")


@dataclass(frozen=True)
class Fitted:
    """A fitted estimator, which takes stacks (n, h, w) or else flat rows (n, h * w)."""

    estimator: Any
    takes_stacks: bool

    def shaped(self, images: NDArray[Any]) -> NDArray[np.float64]:
        """A copy of the images (n, h, w) as this estimator takes them."""
        values = images.astype(np.float64)
        return values if self.takes_stacks else values.reshape(len(values), -1)


def fit_on_images(estimator: Any, images: NDArray[Any], labels: Rows) -> tuple[Fitted, Any]:
    """A fitted clone, and its features of the images (n, h, w); None if it is a classifier."""
    if recipe_of(estimator):
        fitted = Fitted(clone(estimator), takes_stacks=True)
        return fitted, _fit(fitted, images, labels)
    problems = []
    for fitted in _attempts(estimator, images.shape[1:]):
        given = images.shape if fitted.takes_stacks else (len(images), images[0].size)
        try:
            features = _fit(fitted, images, labels)
        except MemoryError:
            raise
        except Exception as error:  # noqa: BLE001 - the caller's code may refuse a shape in any way
            problems.append((given, error))
            continue
        flattened = _flattened(fitted) if images.shape[1] > 1 else None
        if flattened is None:
            return fitted, features
        problems.append((given, InputError(_flat_rows_message(flattened, images.shape[1:]))))
    reasons = (f"Given the shape {given}: {str(why).strip()}" for given, why in problems[:2])
    raise InputError(f"The estimator cannot be fitted. {' '.join(reasons)}") from problems[0][1]


def recipe_of(estimator: Any) -> Recipe | None:
    """The row of the table of methods for one of subface's own estimators."""
    kinds = ((getattr(estimators, recipe.estimator), recipe) for recipe in BASELINES.values())
    return next((recipe for kind, recipe in kinds if isinstance(estimator, kind)), None)


def last_step(estimator: Any) -> Any:
    """The estimator whose output this is, inside any pipelines and searches."""
    if isinstance(estimator, Pipeline) and (steps := _steps(estimator)):
        return last_step(steps[-1])
    if hasattr(estimator, "refit") and hasattr(estimator, "estimator"):
        return last_step(getattr(estimator, "best_estimator_", estimator.estimator))
    return estimator


def ordered_components(estimator: Any, width: int) -> int:
    """k if the `width` features are known to be rows of k components, best first; or else 0.

    Anybody else's code, even a subclass or a wrapper, may lay out its features in any way.
    """
    last = last_step(estimator)
    kind, recipe = type(last), recipe_of(last)
    if kind.__module__.startswith("sklearn.") and kind.__name__ in _ORDERED:
        return width
    if recipe and recipe.ordered and kind is getattr(estimators, recipe.estimator):
        return int(last.n_components_)
    declared = getattr(last, "ordered_components_", 0)
    if declared and width % declared:
        raise InputError(f"ordered_components_ is {declared}, but must divide {width} features.")
    return int(declared)


def searched_settings(estimator: Any) -> str:
    """What the searches in a fitted estimator chose, as in "C=1,kernel=rbf"."""
    found = (getattr(part, "best_params_", {}) for part in parts(estimator))
    chosen = {f"{key}={value}" for settings in found for key, value in settings.items()}
    return " ".join(",".join(sorted(chosen)).split())


def parts(estimator: Any) -> Iterator[Any]:
    """The estimator and all that it holds, fitted or not, at any depth."""
    waiting, seen = [estimator], set()
    while waiting:
        item = waiting.pop()
        if id(item) in seen or isinstance(item, type):
            continue
        seen.add(id(item))
        if isinstance(item, Mapping):
            waiting += item.values()
        elif isinstance(item, list | tuple):
            waiting += item
        elif hasattr(item, "fit"):
            yield item
            waiting += getattr(item, "__dict__", {}).values()


def _attempts(estimator: Any, shape: tuple[int, ...]) -> Iterator[Fitted]:
    """The shape that the first step declares, then the other, then flat rows for a part of it."""
    first = estimator
    while isinstance(first, Pipeline) and _steps(first):
        first = _steps(first)[0]
    declared = hasattr(first, "__sklearn_tags__") and get_tags(first).input_tags.three_d_array
    yield Fitted(clone(estimator), takes_stacks=declared)
    yield Fitted(clone(estimator), takes_stacks=not declared)
    if any(map(_needs_images, parts(estimator))):
        yield Fitted(_reshaping(clone(estimator), shape), takes_stacks=False)


def _reshaping(estimator: Any, shape: tuple[int, ...]) -> Any:
    """Put the images back together after steps, such as a scaler, that take only flat rows."""
    for pipeline in [part for part in parts(estimator) if isinstance(part, Pipeline)]:
        steps = []
        for name, step in pipeline.steps:
            if _needs_images(step):
                reshape = FunctionTransformer(_as_images, kw_args={"shape": shape})
                steps.append((f"images-for-{name}", reshape))
            steps.append((name, step))
        pipeline.steps = steps
    return estimator


def _as_images(rows: Any, shape: tuple[int, ...]) -> NDArray[Any]:
    return np.asarray(rows).reshape(len(rows), *shape)


def _fit(fitted: Fitted, images: NDArray[Any], labels: Rows) -> Any:
    estimator = fitted.estimator
    if hasattr(estimator, "transform") and hasattr(estimator, "fit_transform"):
        return estimator.fit_transform(fitted.shaped(images), labels)
    estimator.fit(fitted.shaped(images), labels)
    return estimator.transform(fitted.shaped(images)) if hasattr(estimator, "transform") else None


def _flattened(fitted: Fitted) -> Any:
    """A two-dimensional part that was given flat rows, or None."""
    needy = list(filter(_needs_images, parts(fitted.estimator)))
    heights = [(part, part.image_shape_[0]) for part in needy if hasattr(part, "image_shape_")]
    if needy and not heights and not fitted.takes_stacks:
        return needy[0]  # a search tried it on flat rows, and kept another candidate
    return next((part for part, height in heights if height == 1), None)


def _flat_rows_message(part: Any, shape: tuple[int, ...]) -> str:
    reshape = f"FunctionTransformer(lambda X: X.reshape(-1, {shape[0]}, {shape[1]}))"
    return (
        f"{type(part).__name__} would get flat rows where it needs images. "
        f"Put {reshape} in front of it."
    )


def _needs_images(estimator: Any) -> bool:
    recipe = recipe_of(estimator)
    return recipe is not None and recipe.two_dimensional


def _steps(pipeline: Any) -> list[Any]:
    return [step for _, step in pipeline.steps if step not in (None, "passthrough")]
