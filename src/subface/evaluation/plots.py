"""Charts of results."""

import io
import textwrap
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.lines import Line2D
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from scipy.special import ndtr, ndtri

from subface.evaluation.results import Result
from subface.files.names import printable

# Paul Tol's colour-blind-safe hues. Dashes keep the lines apart in print.
_COLOURS = (
    "#0077BB", "#EE7733", "#009988", "#CC3311", "#332288", "#EE3377",
    "#999933", "#33BBEE", "#882255", "#117733", "#555555",
)  # fmt: skip
_DASHES = ((), (5, 2), (1.5, 1.5), (5, 1.5, 1.5, 1.5))
_DET_TICKS = (0.1, 1, 5, 20, 50)
_RANKS_SHOWN = 20
# In inches: about one column of a journal, and one line of its legend.
_WIDTH, _HEIGHT, _LINE = 4.0, 2.7, 0.17
# The letters that fit beside a legend's line at that width, and under a tick.
_LEGEND_LETTERS, _TICK_LETTERS = 50, 12
_STYLE: dict[Any, Any] = {
    "font.size": 9,
    "axes.edgecolor": "#888888",
    "svg.hashsalt": "subface",
    "text.parse_math": False,
    "text.usetex": False,
    # Publishers refuse Type 3 fonts, which are Matplotlib's default.
    "pdf.fonttype": 42,
}
# Without a date, equal results give equal files.
_METADATA: dict[str, Any] = {"svg": {"Date": None, "Creator": None}, "pdf": {"CreationDate": None}}


@dataclass(frozen=True)
class Chart:
    """A line for each of the `labels`, on the protocol that `title` names, if on one alone."""

    kind: str
    title: str
    labels: list[str]
    draw: Callable[[Axes], None]

    def rendered(self, *formats: str, legend: bool) -> list[bytes]:
        """The chart as "svg", "pdf" or "png". With `legend` it also has a title, to stand alone."""
        labels = [textwrap.fill(printable(label), _LEGEND_LETTERS) for label in self.labels]
        lines = sum(label.count("\n") + 1 for label in labels) if legend else 0
        with rc_context(_STYLE):
            figure = Figure(figsize=(_WIDTH, _HEIGHT + lines * _LINE))
            # Fitting the margins takes as long as drawing, and only a legend needs it.
            if legend:
                figure.set_layout_engine("constrained")
            else:
                figure.subplots_adjust(left=0.15, right=0.96, bottom=0.17, top=0.97)
            axes = figure.subplots()
            axes.spines[["top", "right"]].set_visible(False)
            axes.grid(color="#e6e6e6")
            self.draw(axes)
            if legend:
                axes.set_title(textwrap.fill(printable(self.title), _LEGEND_LETTERS), fontsize=9)
                keys = [Line2D([], [], **line_style(index)) for index in range(len(labels))]
                # Matplotlib would leave out a label that starts with an underscore.
                names = [f" {label}" if label.startswith("_") else label for label in labels]
                figure.legend(keys, names, loc="outside lower left", frameon=False, fontsize=8)
            files = [io.BytesIO() for _ in formats]
            for file, kind in zip(files, formats, strict=True):
                figure.savefig(file, format=kind, dpi=300, metadata=_METADATA.get(kind))
        return [file.getvalue() for file in files]


def line_style(index: int) -> dict[str, Any]:
    """The colour and dash pattern of the method at `index`."""
    colour, dashes = _COLOURS[index % len(_COLOURS)], _DASHES[index % len(_DASHES)]
    return {"color": colour, "dashes": dashes, "linewidth": 1.6}


def curves(column: Sequence[Result]) -> list[Chart]:
    """The charts of one protocol, for which there is anything to draw."""
    kinds = {"dimension": _dimension} if any(r.accuracy_by_dimension for r in column) else {}
    kinds |= ({"cmc": _cmc} if column[0].cmc else {}) | {"roc": _roc, "det": _det}
    title, labels = column[0].column, [result.label for result in column]
    return [Chart(kind, title, labels, partial(f, results=column)) for kind, f in kinds.items()]


def overviews(columns: Sequence[Sequence[Result]]) -> list[Chart]:
    """Every accuracy with its interval: against the level of a spoil, or else by protocol."""
    groups: dict[tuple[str, str], list[Sequence[Result]]] = {}
    for column in columns:
        first = column[0]
        # The heading without its last part, which is what varies along the axis.
        rest = first.column.rpartition(first.spoil or first.protocol)[0].removesuffix(", ")
        groups.setdefault((first.spoil or "accuracy", rest), []).append(column)
    labels = [result.label for result in columns[0]]
    return [Chart(*key, labels, partial(_accuracy, columns=own)) for key, own in groups.items()]


def _accuracy(axes: Axes, columns: Sequence[Sequence[Result]]) -> None:
    first, places = columns[0][0], np.arange(len(columns), dtype=float)
    if first.spoil:
        columns = sorted(columns, key=lambda column: column[0].level or 0)
        places = np.array([100 * (column[0].level or 0) for column in columns])
        names, meaning = [f"{place:g}" for place in places], f"{first.spoil} (% of the face)"
    elif first.train:
        names, meaning = [str(column[0].train) for column in columns], "training images per person"
    else:
        names, meaning = [printable(column[0].protocol) for column in columns], ""
    rows, gap = list(zip(*columns, strict=True)), min(np.diff(places), default=1)
    for index, row in enumerate(rows):
        # Side by side, so that the intervals do not hide each other.
        across = places + 0.25 * gap * ((index + 0.5) / len(rows) - 0.5)
        axes.plot(across, [100 * r.accuracy for r in row], marker="o", ms=3, **line_style(index))
        low, high = 100 * np.array([result.interval for result in row]).T
        axes.vlines(across, low, high, color=line_style(index)["color"], linewidth=0.8)
    wrapped = [textwrap.fill(name, _TICK_LETTERS, max_lines=3, placeholder="...") for name in names]
    axes.set_xticks(places, wrapped, fontsize=9 if meaning else 7)
    axes.set(xlabel=meaning.capitalize(), ylabel="Accuracy (%)")
    axes.set_xlim(places[0] - gap / 2, places[-1] + gap / 2)


def _lines(axes: Axes, lines: Sequence[tuple[Sequence[float] | None, Sequence[float]]]) -> None:
    """Draw (x, y) in percent; without x, against 1, 2, 3 and so on."""
    for index, (x, y) in enumerate(lines):
        across = np.arange(1, len(y) + 1) if x is None else 100 * np.array(x)
        marker = "o" if len(y) == 1 else None
        axes.plot(across, 100 * np.array(y), marker=marker, **line_style(index))


def _log_x(axes: Axes) -> None:
    axes.set_xscale("log")
    axes.xaxis.set_major_formatter(FuncFormatter(lambda value, _: f"{value:g}"))
    axes.xaxis.set_minor_locator(NullLocator())


def _dimension(axes: Axes, results: Sequence[Result]) -> None:
    _lines(axes, [(None, result.accuracy_by_dimension) for result in results])
    _log_x(axes)
    most = max(len(result.accuracy_by_dimension) for result in results)
    axes.set_xticks([d * 10**p for p in range(6) for d in (1, 2, 5) if d * 10**p <= most])
    axes.set(xlabel="Components", ylabel="Rank-1 accuracy (%)")


def _cmc(axes: Axes, results: Sequence[Result]) -> None:
    _lines(axes, [(None, result.cmc[:_RANKS_SHOWN]) for result in results])
    axes.xaxis.set_major_locator(MaxNLocator(integer=True))
    axes.set(xlabel="Rank", ylabel="Right person within rank (%)", xlim=(1, None))


def _roc(axes: Axes, results: Sequence[Result]) -> None:
    _lines(axes, [(result.false_match_rates, result.true_match_rates) for result in results])
    _log_x(axes)
    axes.set(xlabel="False matches (%)", ylabel="True matches (%)", xlim=(0.01, 100))


def _det(axes: Axes, results: Sequence[Result]) -> None:
    _lines(axes, [(r.false_match_rates, [1 - t for t in r.true_match_rates]) for r in results])
    probit = (lambda p: ndtri(np.clip(p / 100, 1e-6, 1 - 1e-6)), lambda z: 100 * ndtr(z))
    axes.set_xscale("function", functions=probit)
    axes.set_yscale("function", functions=probit)
    axes.plot([0.05, 70], [0.05, 70], color="#bbbbbb", lw=0.8)
    axes.set_xticks(_DET_TICKS, map(str, _DET_TICKS))
    axes.set_yticks(_DET_TICKS, map(str, _DET_TICKS))
    axes.set(xlabel="False matches (%)", ylabel="Missed matches (%)")
    axes.set(xlim=(0.05, 70), ylim=(0.05, 70))
