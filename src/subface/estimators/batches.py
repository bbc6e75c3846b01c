"""`partial_fit`: the images are held while they are few, and kept as sums from then on."""

from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from subface.errors import InputError, NotEnoughDataError
from subface.estimators import inputs
from subface.estimators.base import Subspace
from subface.subspace import Problem, Solution, solve, streams
from subface.subspace.blocks import Stack, is_dask
from subface.subspace.devices import Array, DeviceArray, device_of, to_host

# `fit` keeps its sums for `partial_fit` if they take at most 8 MB, as for images of 32x32.
_MOST_KEPT_NUMBERS = 2**20


@dataclass(frozen=True)
class _Batches:
    """The samples so far: `held` as they came, with their `labels`, or summed in a `stream`."""

    is_table: bool
    n_images: int = 0
    held: Array | None = None
    labels: Array | None = None
    stream: streams.Stream | None = None
    classes: Array | None = None
    lacking: str = ""
    """Why they are not yet enough for a fit."""


class Incremental(Subspace):
    """A subspace estimator that can learn batch by batch."""

    _takes_batches = True
    classes_: DeviceArray

    @available_if(lambda self: self._takes_batches)  # type: ignore[untyped-decorator]
    def partial_fit(self, X: Any, y: Any = None, classes: Any = None) -> Self:
        """Learn from one more batch, as if `fit` had been given all the batches so far.

        The estimator is ready for use as soon as the batches hold enough images and people.

        Parameters
        ----------
        X : array of shape (n, h, w), or (n, w) for images of one row
        y : array of shape (n,), optional
            Each image's person, for the methods that need it. New people may come in any batch.
        classes : array, optional
            Not needed. If given, labels outside it are refused.

        Returns
        -------
        self
        """
        batches, samples = self._checked_batch(X)
        labels = self._checked_batch_labels(y, classes, samples.shape[0])
        n_images, before = batches.n_images + samples.shape[0], dict(vars(self))
        add = self._hold_or_sum if batches.stream is None else self._add_to_sums
        try:
            # Overflow is found in the sums, and reported as an error.
            with np.errstate(over="ignore", invalid="ignore"):
                batches, problem = add(batches, samples, labels)
                lacking = self._solve_batches(batches, problem, n_images)
        except BaseException:
            # A batch that fails leaves the estimator as it was.
            self.__dict__.clear()
            self.__dict__.update(before)
            raise
        if labels is not None:
            self.classes_ = self._beside(y, batches.classes)
        self._unsaved = replace(
            self._unsaved, batches=replace(batches, n_images=n_images, lacking=lacking)
        )
        return self

    def _require_fitted(self) -> None:
        batches = getattr(getattr(self, "_unsaved", None), "batches", None)
        if batches is not None and batches.lacking:
            raise NotFittedError(f"The batches so far are not enough. {batches.lacking}")
        super()._require_fitted()

    def _keep(self, problem: Problem, solution: Solution) -> None:
        super()._keep(problem, solution)
        if not self._takes_batches:
            return
        classes = None if problem.labels is None else to_host(self.classes_)
        batches = _Batches(problem.is_table, problem.images.shape[0], classes=classes)
        sums, centres = solution.sums, solution.projection.centres
        if solution.solver in ("gram", "blocked") and centres is not None:
            labels = None if classes is None else classes[problem.labels]
            held = centres.reshape(problem.images.shape)
            self._unsaved.batches = replace(batches, held=held, labels=labels)
        elif sums and sums.basis is None and sums.moments.scatter.size <= _MOST_KEPT_NUMBERS:
            self._unsaved.batches = replace(batches, stream=streams.resumed(problem, sums))

    def _checked_batch(self, X: Any) -> tuple[_Batches, Stack]:
        batches = getattr(getattr(self, "_unsaved", None), "batches", None)
        if batches is None and not self.__sklearn_is_fitted__():
            samples = self._samples(self._start_anew(X))
            return _Batches(inputs.is_table(X)), samples
        samples = self._samples(inputs.checked_images(self, X, fitting=False, on_device=True))
        if batches is None:
            raise InputError(
                f"This {type(self).__name__} was loaded, or fitted by a route that keeps no sums, "
                "so partial_fit would forget its images. Start a new one with partial_fit."
            )
        return batches, samples

    def _checked_batch_labels(self, y: Any, classes: Any, count: int) -> Array | None:
        if not self.__sklearn_tags__().target_tags.required:
            return None
        known, indices = inputs.checked_labels(self, y, count)
        if classes is not None:
            others = np.setdiff1d(known, inputs.usable(classes, on_device=False))
            if len(others):
                raise InputError(
                    f"The label {others.tolist()[0]!r} is not among the classes given."
                )
        return np.asarray(known[indices])

    def _hold_or_sum(
        self, batches: _Batches, samples: Stack, labels: Array | None
    ) -> tuple[_Batches, Problem]:
        device = device_of(samples)
        if batches.held is not None:
            samples = device.xp.concat([device.put(batches.held), samples])
        if labels is not None and batches.labels is not None:
            labels = _joined(batches.labels, labels)
        problem, solver = self._problem(samples, labels, batches.is_table), self._solver()
        streams.require_streamable(problem, solver)
        classes, stream = None if labels is None else self.classes_, None
        if not streams.is_worth_holding(problem, solver):
            with suppress(NotEnoughDataError):
                most = self._most_components(samples.shape, self._people(samples.shape[0]))
                stream = streams.started(
                    replace(problem, n_components=self._first_count(most)), solver
                )
        if stream is not None:
            return replace(batches, held=None, labels=None, stream=stream, classes=classes), problem
        held = to_host(samples).copy()
        problem = replace(problem, images=held) if is_dask(samples) else problem
        return replace(batches, held=held, labels=labels, classes=classes), problem

    def _add_to_sums(
        self, batches: _Batches, samples: Stack, labels: Array | None
    ) -> tuple[_Batches, Problem]:
        assert batches.stream is not None
        problem = self._problem(samples, labels, batches.is_table, batches.stream.kernel)
        classes, people = None, np.zeros(1, np.intp)
        if labels is not None and batches.classes is not None:
            classes = np.unique(_joined(batches.classes, labels))
            people = np.searchsorted(classes, batches.classes)
            problem = replace(problem, labels=np.searchsorted(classes, labels))
            self.classes_ = classes
        stream = streams.extended(batches.stream, problem, people)
        return replace(batches, stream=stream, classes=classes), problem

    def _solve_batches(self, batches: _Batches, problem: Problem, n_images: int) -> str:
        """Fit, or say what is lacking."""
        stream = batches.stream

        def solver(asked: Problem) -> Solution:
            return (
                solve(asked, self._solver())
                if stream is None
                else streams.solve_stream(stream, asked)
            )

        self._unsaved = replace(self._unsaved)  # a copy, in case the batch fails
        try:
            self._solve(problem, n_images, solver)
        except NotEnoughDataError as error:
            self.__dict__.pop("projection_", None)
            return str(error)
        self._keep_batch(problem, n_images)
        return ""

    def _keep_batch(self, problem: Problem, n_images: int) -> None:
        """As `_keep`, for a problem that holds the last of `n_images` images, or all of them."""


def _joined(earlier: Array, labels: Array) -> Array:
    if (earlier.dtype.kind in "OSU") != (labels.dtype.kind in "OSU"):
        raise InputError("Some batches' labels are text and others' are numbers. Use one kind.")
    return np.concatenate([earlier, labels])
