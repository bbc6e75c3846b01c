"""`evaluate`: run methods over seeded splits of one data set."""

import os
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from subface.errors import InputError
from subface.evaluation.arrays import Size
from subface.evaluation.dataset import DataLike, DataSet
from subface.evaluation.results import Result, summarise
from subface.evaluation.running import plan, run
from subface.faces.decision import DEFAULT_FALSE_ALARMS, check_count, check_false_alarms
from subface.parallel import Progress
from subface.recognizer.baselines import Baseline
from subface.recognizer.methods import DEFAULT_METHOD, parse_method
from subface.recognizer.recipes import parse_size

MAX_SPLITS = 10_000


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
