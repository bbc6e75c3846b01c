"""`evaluate`: run methods over seeded splits of one data set."""

import os
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import ThreadpoolController

from subface.errors import InputError, NotEnoughDataError
from subface.evaluation.arrays import Size
from subface.evaluation.dataset import DataLike, DataSet
from subface.evaluation.protocol import Outcome, Trial, run_split
from subface.evaluation.results import Result, summarise
from subface.pipeline.baselines import Baseline
from subface.pipeline.contracts import DEFAULT_FALSE_ALARMS, Method
from subface.pipeline.methods import DEFAULT_METHOD, parse_method, parse_size
from subface.pipeline.parallel import Progress, job_count
from subface.pipeline.search import check_count, check_false_alarms

MAX_SPLITS = 10_000
# Below this many seconds a split is mostly Python, and threads would only queue for the GIL.
_WORTH_A_THREAD = 0.05
# Below this many numbers in all templates, BLAS's own threads cost more than they save.
_WORTH_BLAS = 2_000_000


def evaluate(
    data: DataLike,
    method: Any = DEFAULT_METHOD,
    train: int | Iterable[int] = 1,
    *,
    splits: int = 10,
    size: Size | str | None = None,
    cropped: bool = False,
    false_alarms: float = DEFAULT_FALSE_ALARMS,
    best_dimension: bool = False,
    report: str | os.PathLike[str] | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    """One `Result` for each method and each number of training images per person.

    `data` is a folder, a CSV list, a `.npz` or `.mat` file, or a tuple (images, labels).
    `method` is a name as `--method` takes it, a scikit-learn transformer, or a list of either.
    `size` is (width, height) or text such as "32x32". `progress` is told (done, total) for
    each pass over the photos and then for the splits.
    """
    sizes = list(dict.fromkeys(train)) if isinstance(train, Iterable) else [train]
    _check_counts(sizes, splits, jobs)
    check_false_alarms(false_alarms)
    choices = method if isinstance(method, list | tuple) else [method]
    methods = [parse_method(m) if isinstance(m, str) else Baseline.of(m) for m in choices]
    if not methods:
        raise InputError("Name at least one method.")
    if report is not None:
        from subface.evaluation.report import check_destination, write_report

        check_destination(Path(report))
    if size is not None:
        size = parse_size(size if isinstance(size, str) else "x".join(map(str, size)))
    dataset = DataSet(data, size, cropped, jobs, progress)
    curves = best_dimension or report is not None
    trials = plan(dataset, methods, sizes, false_alarms, curves)
    outcomes = run(trials, splits, jobs, progress)
    results = [
        summarise(dataset, *pair, best_dimension) for pair in zip(trials, outcomes, strict=True)
    ]
    if report is not None:
        write_report(Path(report), dataset, trials, outcomes, results)
    return results


def _check_counts(sizes: Sequence[Any], splits: int, jobs: int | None) -> None:
    for size in sizes or [None]:
        check_count("train", size)
    check_count("jobs", 1 if jobs is None else jobs)
    check_count("splits", splits)
    if splits > MAX_SPLITS:
        raise InputError(f"The limit is {MAX_SPLITS:,} splits. Ask for fewer.")


def plan(
    data: DataSet,
    methods: Sequence[Method],
    sizes: Sequence[int],
    false_alarms: float | None,
    by_dimension: bool,
) -> list[Trial]:
    """A trial for each method and training size. Each method's templates are made once."""
    most = np.bincount(data.people).max()
    if max(sizes) >= most:
        raise NotEnoughDataError(
            f"Training on {max(sizes)} per person leaves nothing to test: nobody in {data.title} "
            f"has more than {most}. Lower --train or add images."
        )
    trials = []
    for method in methods:
        if isinstance(method, Baseline) and method.size is None and not method.aligns:
            method = replace(method, size=data.size)
        extracted = data.extract(method)
        trials += [
            Trial(method, extracted, data.people, int(size), false_alarms, by_dimension)
            for size in sizes
        ]
    return trials


def run(
    trials: Sequence[Trial], splits: int, jobs: int | None, progress: Progress | None
) -> list[list[Outcome]]:
    """Each trial's outcomes, in the order of the splits."""
    outcomes: list[list[Outcome]] = [[] for _ in trials]
    for done, (index, outcome) in enumerate(_run_all(trials, splits, jobs), 1):
        outcomes[index].append(outcome)
        if progress:
            progress(done, len(trials) * splits)
    return outcomes


def _run_all(
    trials: Sequence[Trial], splits: int, jobs: int | None
) -> Iterator[tuple[int, Outcome]]:
    threads = ThreadpoolController()
    # The first splits run here: they show at once what cannot work, and what is worth sharing out.
    quick: list[int] = []
    slow: list[int] = []
    for index, trial in enumerate(trials):
        start = time.perf_counter()
        try:
            with threads.limit(limits=jobs if trial.extracted.templates.size > _WORTH_BLAS else 1):
                outcome = run_split(trial, 0)
        except InputError as error:
            error.args = (f"{trial.method.spec}, trained on {trial.train} per person: {error}",)
            raise
        (quick if time.perf_counter() - start < _WORTH_A_THREAD else slow).append(index)
        yield index, outcome
    # A caller's `parallel_config`, such as a Dask cluster's, says how many workers there are.
    offered = effective_n_jobs(None) if jobs is None else 1
    for indices, workers in ((quick, offered), (slow, max(offered, job_count(jobs)))):
        tasks = [(index, seed) for index in indices for seed in range(1, splits)]
        # Whole splits share the cores better than BLAS shares out their products.
        with threads.limit(limits=1):
            pool = Parallel(workers if tasks else 1, prefer="threads", return_as="generator")
            done = pool(delayed(run_split)(trials[index], seed) for index, seed in tasks)
            yield from zip((index for index, _ in tasks), done, strict=True)
