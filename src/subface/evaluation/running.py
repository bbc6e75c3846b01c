"""Measuring every method on every split of every protocol."""

from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from itertools import groupby, islice
from pathlib import Path

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from subface.errors import InputError
from subface.evaluation.contenders import Contender
from subface.evaluation.dataset import DataSet
from subface.evaluation.extraction import Options, extract
from subface.evaluation.identification import identify_split
from subface.evaluation.results import Result
from subface.evaluation.splits import Protocol
from subface.evaluation.summary import TrialSummary, summarise, with_differences
from subface.evaluation.trials import Outcome, Trial
from subface.evaluation.verification import verify_split
from subface.files.outputs import create_like
from subface.parallel import ordered_map


@dataclass(frozen=True)
class Study:
    """A finished comparison: for each protocol a column, with a summary for each method."""

    options: Options
    columns: list[list[TrialSummary]]

    @property
    def results(self) -> list[Result]:
        """Method by method, and within each protocol by protocol."""
        return [summary.result for row in zip(*self.columns, strict=True) for summary in row]

    @property
    def first_columns(self) -> list[list[TrialSummary]]:
        """The first column of each data set, which the pictures are taken from."""
        return [next(own) for _, own in groupby(self.columns, lambda c: c[0].result.data)]

    def reserve(self, path: Path) -> Path:
        """Create a file that will show the faces, no more readable than they are."""
        with suppress(FileExistsError):
            create_like(path, [file for own in self.first_columns for file in own[0].data.files])
        return path


def run_columns(
    data: DataSet, protocols: Sequence[Protocol], contenders: Sequence[Contender], options: Options
) -> list[list[TrialSummary]]:
    """Read the images once, and then run the splits side by side."""
    images = np.unique(np.concatenate([protocol.images for protocol in protocols]))
    methods = [method for contender in contenders for method in contender.candidates]
    extraction = extract(data, methods, images, options)
    extracted = iter(extraction.extracted)
    candidates = [tuple(islice(extracted, len(contender.candidates))) for contender in contenders]
    # A trial may be sent to another machine, which could not call back.
    portable = replace(options, progress=None)
    trials = [
        Trial(contender.label, contender.spec, own, data.people, protocol, portable)
        for protocol in protocols
        for contender, own in zip(contenders, candidates, strict=True)
    ]
    # Every first split runs before any second, so that what cannot work is refused at once.
    tasks = [(trial, 0) for trial in trials]
    tasks += [(trial, number) for trial in trials for number in range(1, trial.protocol.count)]
    outcomes = _run_all(tasks, options)
    firsts = list(islice(outcomes, len(trials)))
    summaries = [
        summarise(data, extraction, trial, [first, *islice(outcomes, trial.protocol.count - 1)])
        for trial, first in zip(trials, firsts, strict=True)
    ]
    next(outcomes, None)  # lets the workers end
    starts = range(0, len(trials), len(contenders))
    return [with_differences(summaries[start : start + len(contenders)]) for start in starts]


def _run_all(tasks: Sequence[tuple[Trial, int]], options: Options) -> Iterator[Outcome]:
    # Inside a caller's `parallel_config`, such as a Dask cluster's, joblib has workers to offer.
    if options.jobs is None and effective_n_jobs(None) > 1:
        outcomes = Parallel(return_as="generator")(delayed(_run)(task) for task in tasks)
    else:
        outcomes = ordered_map(_run, tasks, total=len(tasks), jobs=options.jobs)
    for done, outcome in enumerate(outcomes, 1):
        if options.progress:
            options.progress(done, len(tasks))
        yield outcome


def _run(task: tuple[Trial, int]) -> Outcome:
    trial, number = task
    protocol = trial.protocol
    measure = identify_split if protocol.pairs is None else verify_split
    try:
        return measure(trial, protocol.split(number))
    except InputError as error:
        done = "trained" if protocol.train else "tested"
        error.args = (f"{trial.label}, {done} on {protocol.column}: {error}",)
        raise
