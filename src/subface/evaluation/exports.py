"""The files that `evaluate` was asked for: checked before the long work, and written after it."""

import os
from collections.abc import Collection, Iterable, Iterator
from contextlib import contextmanager
from importlib import import_module
from pathlib import Path
from typing import TextIO

from subface.errors import InputError, MissingExtraError
from subface.evaluation import tables
from subface.evaluation.dataset import PathLike
from subface.evaluation.running import Study


class Exports:
    """See `evaluate`."""

    def __init__(
        self,
        report: PathLike | None,
        table: PathLike | Iterable[PathLike] | None,
        predictions: PathLike | bool | None,
        figures: PathLike | None,
        latex_labels: Collection[str],
    ) -> None:
        self._latex_labels = latex_labels
        listed = [table] if isinstance(table, str | os.PathLike) else table or ()
        self._tables = [_checked("table", path, ".csv", ".tex") for path in listed]
        self._report = None if report is None else _checked("report", report, ".html", ".htm")
        self._predictions = None
        if isinstance(predictions, str | os.PathLike):
            self._predictions = _checked("predictions", predictions, ".csv")
            if self._predictions.resolve() in [path.resolve() for path in self._tables]:
                raise InputError("`table` and `predictions` name one file. Give each its own.")
        self._figures = None if figures is None else _in_a_folder(Path(figures))
        if self._figures and self._figures.is_file():
            raise InputError(f"{figures} is a file. Name a folder for `figures`.")
        try:
            for package in ("jinja2", "matplotlib") if self.draws else ():
                import_module(package)
        except ImportError:
            raise MissingExtraError("A report or figures", "report") from None

    @property
    def draws(self) -> bool:
        """Whether any charts are wanted."""
        return self._report is not None or self._figures is not None

    def write(self, study: Study) -> None:
        for path in self._tables:
            with _writing(path) as file:
                if path.suffix.lower() == ".tex":
                    file.write(tables.latex(study.results, self._latex_labels))
                else:
                    tables.write_results(file, study.results)
        if self._predictions:
            with _writing(self._predictions) as file:
                tables.write_predictions(file, study.results)
        if self._figures:
            from subface.evaluation.figures import write_figures

            with _naming(self._figures):
                write_figures(self._figures, study)
        if self._report:
            from subface.evaluation.report import page

            text = page(study)
            with _naming(self._report), _writing(study.reserve(self._report)) as file:
                file.write(text)


def _checked(setting: str, given: PathLike, *suffixes: str) -> Path:
    path = _in_a_folder(Path(given))
    if path.suffix.lower() not in suffixes or path.is_dir():
        raise InputError(f"{path}: give `{setting}` a file that ends in {' or '.join(suffixes)}.")
    # A slip of the hand must not cost anyone their list of photos or their manuscript.
    if setting != "report" and path.is_file():
        with _naming(path), path.open(encoding="utf-8-sig", errors="replace") as file:
            start = file.read(max(map(len, tables.OPENINGS)))
        if start and not start.startswith(tables.OPENINGS):
            raise InputError(
                f"{path} exists and is not a table that subface wrote. Choose another name."
            )
    return path


def _in_a_folder(path: Path) -> Path:
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}. Create it first.")
    return path


@contextmanager
def _writing(path: Path) -> Iterator[TextIO]:
    with _naming(path), path.open("w", encoding="utf-8", errors="replace", newline="") as file:
        yield file


@contextmanager
def _naming(path: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error
