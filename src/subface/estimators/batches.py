"""`partial_fit`: the images are held while they are few, and kept as sums from then on."""

import warnings
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if

from subface.errors import InputError, NotEnoughDataError
from subface.estimators import inputs
from subface.estimators.base import KernelSubspace, Subspace
from subface.estimators.given import Given, Tally
from subface.subspace import Kernel, Problem, Solution, solve, streams
from subface.subspace.blocks import Stack, is_dask, weighted
from subface.subspace.devices import Array, DeviceArray, device_of, to_host
from subface.subspace.extent import Extent
from subface.subspace.routes import CHEAP_ORDER

# `fit` keeps its sums for `partial_fit` if they take at most 8 MB, as for images of 32x32.
_MOST_KEPT_NUMBERS = 2**20
# A search for gamma seldom takes finer steps than this factor.
_MOST_GAMMA_DRIFT = 2


@dataclass(frozen=True)
class _Batches:
    """The samples so far: `held` as they came, or summed in a `stream`."""

    is_table: bool
    tally: Tally
    held: Given | None = None
    stream: streams.Stream | None = None
    extent: Extent | None = None
    """That of the stream, if its kernel followed the first samples."""
    classes: Array | None = None
    lacking: str = ""
    """Why they are not yet enough for a fit."""


def takes_batches(estimator: "Incremental") -> bool:
    return estimator._takes_batches


class Incremental(Subspace):
    """A subspace estimator that can learn batch by batch."""

    _takes_batches = True
    classes_: DeviceArray

    @available_if(takes_batches)  # type: ignore[untyped-decorator]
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
        return self._add_batch(X, y, classes)

    def _add_batch(self, X: Any, y: Any, classes: Any, sample_weight: Any = None) -> Self:
        batches, samples = self._checked_batch(X)
        labels = self._checked_batch_labels(y, classes, samples.shape[0])
        given = Given(samples, labels, batches.is_table, self.kernel).weighing(sample_weight)
        if not given.tally.images:
            return self
        batches, before = replace(batches, tally=batches.tally + given.tally), dict(vars(self))
        add = self._hold_or_sum if batches.stream is None else self._add_to_sums
        try:
            # Overflow is found in the sums, and reported as an error.
            with np.errstate(over="ignore", invalid="ignore"):
                batches, problem = add(batches, given)
                lacking = self._solve_batches(batches, problem)
        except BaseException:
            # A batch that fails leaves the estimator as it was.
            self.__dict__.clear()
            self.__dict__.update(before)
            raise
        if labels is not None:
            self.classes_ = self._beside(y, batches.classes)
        self._unsaved = replace(self._unsaved, batches=replace(batches, lacking=lacking))
        return self

    def _require_fitted(self) -> None:
        batches = getattr(getattr(self, "_unsaved", None), "batches", None)
        if batches is not None and batches.lacking:
            raise NotFittedError(f"The batches so far are not enough. {batches.lacking}")
        super()._require_fitted()

    def _keep(self, given: Given, problem: Problem, solution: Solution) -> None:
        super()._keep(given, problem, solution)
        if not self._takes_batches:
            return
        classes = None if problem.labels is None else to_host(self.classes_)
        batches = _Batches(problem.is_table, given.tally, classes=classes)
        sums, centres = solution.sums, solution.projection.centres
        samples = None
        if solution.solver in ("gram", "blocked") and centres is not None:
            samples = centres.reshape(problem.images.shape)
        elif (
            solution.solver == "landmarks"
            and not problem.n_centres
            and problem.n_rows <= CHEAP_ORDER
        ):
            # Whether so few get an exact route depends on their values, which must not matter here.
            samples = to_host(problem.images).copy()
        if samples is not None:
            labels = None if classes is None else classes[problem.labels]
            self._unsaved.batches = replace(batches, held=replace(given, samples=samples, y=labels))
        elif sums and sums.basis is None and sums.moments.scatter.size <= _MOST_KEPT_NUMBERS:
            stream = streams.resumed(problem, sums, solution.ends)
            self._unsaved.batches = replace(batches, stream=stream, extent=self._extent(given))

    def _checked_batch(self, X: Any) -> tuple[_Batches, Stack]:
        batches = getattr(getattr(self, "_unsaved", None), "batches", None)
        if batches is None and not self.__sklearn_is_fitted__():
            samples = self._samples(self._start_anew(X))
            return _Batches(inputs.is_table(X), Tally()), samples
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

    def _hold_or_sum(self, batches: _Batches, given: Given) -> tuple[_Batches, Problem]:
        given = given if batches.held is None else _after(batches.held, given)
        problem, solver, samples = self._problem(given), self._solver(), given.samples
        streams.require_streamable(problem, solver)
        batches = replace(batches, classes=None if given.y is None else self.classes_)
        stream = None
        if not streams.is_worth_holding(problem, solver):
            with suppress(NotEnoughDataError):
                most = self._most_components(samples.shape, self._people(samples.shape[0]))
                stream = streams.started(
                    replace(problem, n_components=self._first_count(most)), solver
                )
        if stream is not None:
            return replace(batches, held=None, stream=stream, extent=self._extent(given)), problem
        held = replace(given, samples=to_host(samples).copy())
        problem = replace(problem, images=held.samples) if is_dask(samples) else problem
        return replace(batches, held=held), problem

    def _add_to_sums(self, batches: _Batches, given: Given) -> tuple[_Batches, Problem]:
        assert batches.stream is not None
        problem = self._problem(replace(given, kernel=batches.stream.kernel))
        classes, people = None, np.zeros(1, np.intp)
        if given.y is not None and batches.classes is not None:
            classes = np.unique(_joined(batches.classes, given.y))
            people = np.searchsorted(classes, batches.classes)
            problem = replace(problem, labels=np.searchsorted(classes, given.y))
            self.classes_ = classes
        stream = streams.extended(batches.stream, problem, people)
        if batches.extent is not None:
            extent = batches.extent + given.extent
            _warn_if_unsuited(stream.kernel, inputs.checked_kernel(self, lambda: extent))
            batches = replace(batches, extent=extent)
        return replace(batches, stream=stream, classes=classes), problem

    def _extent(self, given: Given) -> Extent | None:
        """That of the samples, if the kernel has a setting that follows it."""
        return (
            given.extent if isinstance(self, KernelSubspace) and inputs.follows_data(self) else None
        )

    def _solve_batches(self, batches: _Batches, problem: Problem) -> str:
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
            self._solve(problem, batches.tally, solver)
        except NotEnoughDataError as error:
            self.__dict__.pop("projection_", None)
            return str(error)
        share = problem.images.shape[0] * problem.weight_unit / batches.tally.weight
        self._keep_batch(problem, 1.0 if problem.images.shape[0] == batches.tally.images else share)
        return ""

    def _keep_batch(self, problem: Problem, share: float) -> None:
        """As `_keep`, for a problem whose images have this share of all the weight so far."""


def _after(held: Given, batch: Given) -> Given:
    """The held samples and then the batch's, on the batch's device."""
    device, weights = device_of(batch.samples), None
    if held.weights is not None or batch.weights is not None:
        weights = np.concatenate(
            [weighted(np.ones(part.samples.shape[0]), part.weights) for part in (held, batch)]
        )
    samples = device.xp.concat([device.put(held.samples), batch.samples])
    labels = None if batch.y is None else _joined(held.y, batch.y)
    return Given(samples, labels, batch.is_table, batch.kind, weights)


def _warn_if_unsuited(used: Kernel, suited: Kernel) -> None:
    """Sums cannot be changed to another kernel, so the user must start again with that one."""
    # Without a constant term, a polynomial's gamma only scales the scores.
    is_scale = used.kind == "poly" and not used.coef0
    is_near = 1 / _MOST_GAMMA_DRIFT <= used.gamma / suited.gamma <= _MOST_GAMMA_DRIFT
    name = "coef0" if used.coef0 != suited.coef0 else "" if is_scale or is_near else "gamma"
    if name:
        warnings.warn(
            f"{name} is unset, so the first batches fixed it at {getattr(used, name):.2g}, but the "
            f"batches so far call for {getattr(suited, name):.2g}. Start again with {name} set, "
            "or shuffle the samples.",
            stacklevel=5,
        )


def _joined(earlier: Array, labels: Array) -> Array:
    if (earlier.dtype.kind in "OSU") != (labels.dtype.kind in "OSU"):
        raise InputError("Some batches' labels are text and others' are numbers. Use one kind.")
    return np.concatenate([earlier, labels])
