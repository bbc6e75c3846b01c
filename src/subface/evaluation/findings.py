"""What the results say, in the words and digits that the command, tables and report share."""

import math
from collections import Counter
from collections.abc import Sequence

from subface.evaluation.results import Difference, Result
from subface.evaluation.uncertainty import CONFIDENCE

SIGNIFICANCE = round(1 - CONFIDENCE, 9)
# Equal counts of right answers may give means that differ by rounding.
_TIE = 1e-9
# More would not fit a sentence; `Result.chosen` has them all.
_CHOICES_SHOWN = 3


def by_column(results: Sequence[Result]) -> list[list[Result]]:
    """The results of each protocol, in the order of the methods."""
    columns: dict[str, list[Result]] = {}
    for result in results:
        columns.setdefault(result.column, []).append(result)
    return list(columns.values())


def ranked(column: Sequence[Result]) -> list[Result]:
    """One protocol's results, best first."""
    return sorted(column, key=lambda result: -round(result.accuracy / _TIE))


def is_best(result: Result, column: Sequence[Result]) -> bool:
    """Whether no other method beats it; a lone method is not called the best."""
    return len(column) > 1 and result.accuracy > ranked(column)[0].accuracy - _TIE


def against_best(result: Result, column: Sequence[Result]) -> Difference | None:
    """How far it lies behind the best of its protocol; None for that one."""
    best = ranked(column)[0]
    others = [other for other in column if other is not result]
    pairs = zip(others, result.differences, strict=True)
    return next((difference for other, difference in pairs if other is best), None)


def is_significant(difference: Difference | None) -> bool:
    """Whether chance is unlikely to explain it, given how many pairs of methods were tested."""
    return difference is not None and difference.adjusted_p_value < SIGNIFICANCE


def verdict(column: Sequence[Result]) -> str:
    """Who won on one protocol, by how much, and whether chance could explain it."""
    best, *rest = ranked(column)
    accuracy = f"{percent(best.accuracy)}%"
    if not rest:
        low, high = map(percent, best.interval)
        return f"{best.label} reaches {accuracy} (95% confidence interval {low} to {high})."
    if tied := [other.label for other in rest if is_best(other, column)]:
        return f"{listed([best.label, *tied])} tie for the best accuracy, {accuracy}."
    behind = against_best(rest[0], column)
    assert behind is not None
    judgement = "is significant" if is_significant(behind) else "could be chance"
    return (
        f"{best.label} is the most accurate at {accuracy}, {_points(-behind.gain)} points ahead of "
        f"{rest[0].label}; the lead {judgement} (p {p_text(behind.adjusted_p_value, '= ')})."
    )


def headline(results: Sequence[Result]) -> str:
    """The winner and its margin, over all protocols."""
    columns = by_column(results)
    if len(columns) == 1:
        return verdict(columns[0])
    kind = "training sizes" if results[0].train else "test sets"
    noun = f"{len(columns)} {kind if results[0].column == results[0].protocol else 'conditions'}"
    if len(columns[0]) == 1:
        rates = sorted(result.accuracy for result in results)
        span = "% to ".join(dict.fromkeys([percent(rates[0]), percent(rates[-1])]))
        return f"{results[0].label} reaches {span}% over the {noun}."
    means = [
        (sum(result.accuracy for result in row) / len(row), row)
        for row in zip(*columns, strict=True)
    ]
    (mean, winner), (second, runner_up) = sorted(means, key=lambda item: -item[0])[:2]
    if mean - second < _TIE:
        labels = listed([row[0].label for other, row in means if mean - other < _TIE])
        return f"{labels} tie for the best mean accuracy over the {noun}, {percent(mean)}%."
    wins = sum(map(is_best, winner, columns))
    clear = sum(all(d.gain > 0 and is_significant(d) for d in r.differences) for r in winner)
    words = {0: "none", len(columns): "all"}
    return (
        f"{winner[0].label} is the most accurate, with a mean of {percent(mean)}% over the {noun}, "
        f"{_points(mean - second)} points ahead of {runner_up[0].label}. It is first in "
        f"{words.get(wins, wins)} of them. In {words.get(clear, clear)} of them, its lead over "
        "every other method is significant."
    )


def choices(result: Result) -> str:
    """The settings that tuning chose most often, and in how many splits."""
    counts = Counter(result.chosen).most_common(_CHOICES_SHOWN)
    if len(result.chosen) == 1:
        return result.chosen[0]
    return "; ".join(f"{spec} in {count} of {len(result.chosen)} splits" for spec, count in counts)


def unreadable(results: Sequence[Result]) -> list[str]:
    """Why each file that could not be read failed."""
    return list(dict.fromkeys(reason for result in results for reason in result.unreadable))


def without_a_face(results: Sequence[Result]) -> dict[tuple[str, ...], list[str]]:
    """Each list of images in which no face was found, and the methods of which that holds."""
    groups: dict[tuple[str, ...], list[str]] = {}
    for row in zip(*by_column(results), strict=True):
        several = row[0].data != row[-1].data
        found = (f"{r.data}: {name}" if several else name for r in row for name in r.no_face)
        if names := tuple(dict.fromkeys(found)):
            groups.setdefault(names, []).append(row[0].label)
    return groups


def percent(rate: float) -> str:
    """A rate in percent, without the sign."""
    return f"{100 * rate:.1f}"


def milliseconds(seconds: float) -> str:
    """Three significant digits, or more in whole numbers, and never an exponent."""
    if seconds <= 0:
        return "0"
    return f"{1000 * seconds:,.{max(0, 2 - math.floor(math.log10(1000 * seconds)))}f}"


def p_text(p_value: float, equals: str = "") -> str:
    """A p-value as journals print it."""
    return "< 0.001" if p_value < 0.001 else f"{equals}{p_value:.{3 if p_value < 0.1 else 2}f}"


def listed(words: Sequence[str]) -> str:
    """The words as in "a, b and c"."""
    return " and ".join(filter(None, [", ".join(words[:-1]), words[-1]]))


def _points(gain: float) -> str:
    return percent(gain) if gain >= 0.0005 else "less than 0.1"
