"""Results as CSV and as LaTeX. Labels and file names stay text in both."""

import csv
import re
from collections.abc import Collection, Iterable, Sequence
from dataclasses import fields
from itertools import groupby
from operator import attrgetter
from typing import TextIO

from subface.evaluation import findings
from subface.evaluation.findings import SIGNIFICANCE, against_best, percent
from subface.evaluation.results import PairPrediction, Prediction, Result
from subface.evaluation.spoiling import Spoil
from subface.files.names import printable, spreadsheet_text

_LATEX_OPENING = "% Written by subface."
# How each of these files starts, by which a later run knows that it may replace it.
OPENINGS = (_LATEX_OPENING, "label,method,protocol,", "label,protocol,")

_LATEX_ESCAPES = {
    "\\": r"\textbackslash{}",
    "^": r"\textasciicircum{}",
    "~": r"\textasciitilde{}",
    "<": r"\textless{}",
    ">": r"\textgreater{}",
    "|": r"\textbar{}",
    "`": r"\textasciigrave{}",
    '"': r"\texttt{\char34}",
    # After a row's end these two would be read as its options.
    "[": "{[}",
    "*": "{*}",
    **{character: "\\" + character for character in "#$%&_{}"},
}


def write_results(file: TextIO, results: Sequence[Result]) -> None:
    """A CSV row for each result, with rates from 0 to 1."""
    rows = [_row(result, results) for result in results]
    _write_rows(file, [list(rows[0]), *(row.values() for row in rows)])


def write_predictions(file: TextIO, results: Sequence[Result]) -> None:
    """A CSV row for each method, split and test image or pair."""
    names = [f.name for f in fields(PairPrediction if results[0].pair_predictions else Prediction)]
    _write_rows(file, [["label", "protocol", *names]])
    for result in results:
        answers = map(attrgetter(*names), result.pair_predictions or result.predictions)
        _write_rows(file, ([result.label, result.column, *answer] for answer in answers))


def latex(results: Sequence[Result], verbatim: Collection[str] = ()) -> str:
    """A `tabular` with a row for each method. Labels among `verbatim` are LaTeX already."""

    def text(label: str) -> str:
        # The braces keep a leading [ or * from being read as an option of the last row's end.
        return f"{{{label}}}" if label in verbatim else latex_text(label)

    columns = findings.by_column(results)
    heads = [[text(head) for head in _heads(column[0])] for column in columns]
    rows = [
        [text(row[0].label), *map(_latex_cell, row, columns)] for row in zip(*columns, strict=True)
    ]
    lines = [
        f"{_LATEX_OPENING} It needs \\usepackage{{booktabs}}.",
        "% Accuracy in percent, with its 95 percent confidence interval. The best is bold, and a",
        f"% dagger marks what is significantly below it (paired test, Holm's p < {SIGNIFICANCE}).",
        f"\\begin{{tabular}}{{l{'l' * len(columns)}}}",
        r"\toprule",
        *(_spanning(heads, depth) for depth in range(1, len(heads[0]))),
        " & ".join(["Method", *(own[-1] for own in heads)]) + r" \\",
        r"\midrule",
        *(" & ".join(row) + r" \\" for row in rows),
        r"\bottomrule",
        r"\end{tabular}",
    ]
    return "\n".join(lines) + "\n"


def _heads(result: Result) -> list[str]:
    """The parts of `result.column`, from the widest to the narrowest."""
    heads = [result.data, result.protocol]
    heads += [str(Spoil(result.spoil, result.level or 0))] if result.spoil else []
    return heads if ", ".join(heads) == result.column else heads[1:]


def _spanning(heads: list[list[str]], depth: int) -> str:
    """A row of headings, each over the columns that share their first `depth` heads."""
    cells, rules, last = "", "", 1
    for shared, group in groupby(own[:depth] for own in heads):
        first, last = last + 1, last + len(list(group))
        cells += rf" & \multicolumn{{{last - first + 1}}}{{c}}{{{shared[-1]}}}"
        rules += rf"\cmidrule(lr){{{first}-{last}}}"
    return rf"{cells} \\ {rules}"


def latex_text(text: str) -> str:
    """The text as LaTeX would print it unchanged."""
    escaped = "".join(_LATEX_ESCAPES.get(character, character) for character in printable(text))
    return re.sub(r"([-,'])(?=\1)", r"\1{}", escaped)  # or two would join into one sign


def _latex_cell(result: Result, column: Sequence[Result]) -> str:
    figure, behind = percent(result.accuracy), against_best(result, column)
    # Padding with invisible digits lines up the decimal points.
    widest = max(len(percent(other.accuracy)) for other in column)
    padding = r"\phantom{0}" * (widest - len(figure))
    if findings.is_best(result, column):
        figure = rf"\textbf{{{figure}}}"
    mark = r"\rlap{$^\dagger$}" if findings.is_significant(behind) else ""
    low, high = map(percent, result.interval)
    return rf"{padding}{figure}{mark}\enspace{{\scriptsize({low}--{high})}}"


def _row(result: Result, results: Sequence[Result]) -> dict[str, object]:
    column = [other for other in results if other.column == result.column]
    behind, rates, peak = against_best(result, column), result.open_set, result.best_dimension
    return {
        **{name: getattr(result, name) for name in ("label", "method", "protocol", "train")},
        "splits": len(result.accuracies),
        "accuracy": result.accuracy,
        "std": result.std,
        "interval_low": result.interval[0],
        "interval_high": result.interval[1],
        "best": findings.ranked(column)[0].label,
        "gain_on_best": behind and behind.gain,
        "p_value": behind and behind.p_value,
        "adjusted_p_value": behind and behind.adjusted_p_value,
        "equal_error_rate": result.equal_error_rate,
        "known_named_rightly": rates and rates.known_named_rightly,
        "strangers_named": rates and rates.strangers_named,
        "optimistic_dimension": peak and peak.dimension,
        "optimistic_accuracy": peak and peak.accuracy,
        "failed_detections": result.failed_detections,
        "duplicates": result.duplicates,
        "fit_seconds": result.seconds.fit,
        "template_seconds": result.seconds.template,
        "match_seconds": result.seconds.match,
        **{name: getattr(result, name) for name in ("data", "spoil", "level")},
    }


def _write_rows(file: TextIO, rows: Iterable[Iterable[object]]) -> None:
    csv.writer(file, lineterminator="\n").writerows(map(_csv_cell, row) for row in rows)


def _csv_cell(value: object) -> object:
    if isinstance(value, float):
        return f"{value:.8g}"
    if isinstance(value, bool):
        return int(value)
    return spreadsheet_text(value) if isinstance(value, str) else value
