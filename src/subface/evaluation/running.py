"""Planning trials, and running their splits."""

import time
from collections.abc import Iterator, Sequence
from dataclasses import replace

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs
from threadpoolctl import ThreadpoolController

from subface.errors import InputError, NotEnoughDataError
from subface.evaluation.dataset import DataSet
from subface.evaluation.protocol import Outcome, Trial, run_split
from subface.faces.method import Method
from subface.parallel import Progress, job_count
from subface.recognizer.baselines import Baseline

# Below this many seconds a split is mostly Python, and threads would only queue for the GIL.
_WORTH_A_THREAD = 0.05
# Below this many numbers in all templates, BLAS's own threads cost more than they save.
_WORTH_BLAS = 2_000_000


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
