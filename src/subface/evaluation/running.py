"""Measuring every method on every split of every protocol."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice

import numpy as np
from joblib import Parallel, delayed, effective_n_jobs

from subface.errors import InputError
from subface.evaluation.dataset import DataSet
from subface.evaluation.entries import Entry
from subface.evaluation.extraction import extract
from subface.evaluation.identification import identify_split
from subface.evaluation.options import Options
from subface.evaluation.results import Result
from subface.evaluation.splits import Protocol
from subface.evaluation.summary import Summary, summarise, with_differences
from subface.evaluation.trials import Outcome, Trial
from subface.evaluation.verification import verify_split
from subface.parallel import ordered_map


@dataclass(frozen=True)
class Study:
    """A finished comparison: for each protocol a column, with a summary for each method."""

    data: DataSet
    options: Options
    columns: list[list[Summary]]

    @property
    def results(self) -> list[Result]:
        """Method by method, and within each protocol by protocol."""
        return [summary.result for row in zip(*self.columns, strict=True) for summary in row]


def run_study(
    data: DataSet, entries: Sequence[Entry], protocols: Sequence[Protocol], options: Options
) -> Study:
    """Read the images once, and then run the splits side by side."""
    images = np.unique(np.concatenate([protocol.images for protocol in protocols]))
    methods = [method for entry in entries for method in entry.candidates]
    extraction = extract(data, methods, images, options)
    extracted = iter(extraction.extracted)
    candidates = [tuple(islice(extracted, len(entry.candidates))) for entry in entries]
    # A trial may be sent to another machine, which could not call back.
    portable = replace(options, progress=None)
    trials = [
        Trial(entry.label, entry.spec, own, data.people, protocol, portable)
        for protocol in protocols
        for entry, own in zip(entries, candidates, strict=True)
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
    starts = range(0, len(trials), len(entries))
    columns = [with_differences(summaries[start : start + len(entries)]) for start in starts]
    return Study(data, options, columns)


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
        on = f"trained on {protocol.name}" if protocol.train else f"tested on {protocol.name}"
        error.args = (f"{trial.label}, {on}: {error}",)
        raise
