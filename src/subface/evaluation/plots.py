"""The report's curves, each as an SVG file."""

import io
from collections.abc import Callable, Iterator, Sequence

import numpy as np
from matplotlib import rc_context
from matplotlib.axes import Axes
from matplotlib.figure import Figure
from matplotlib.ticker import FuncFormatter, MaxNLocator, NullLocator
from scipy.special import ndtr, ndtri

from subface.evaluation.results import Result

# Paul Tol's colour-blind-safe hues. Dashes keep the lines apart in print.
_COLOURS = (
    "#0077BB", "#EE7733", "#009988", "#CC3311", "#332288", "#EE3377",
    "#999933", "#33BBEE", "#882255", "#117733", "#555555",
)  # fmt: skip
_DASHES = ((), (5, 2), (1.5, 1.5))
_DET_TICKS = (0.1, 1, 5, 20, 50)


def line_style(index: int) -> tuple[str, tuple[float, ...]]:
    """The colour and dash pattern of the method at `index`."""
    return _COLOURS[index % len(_COLOURS)], _DASHES[index % len(_DASHES)]


def curves(results: Sequence[Result]) -> Iterator[tuple[str, bytes]]:
    """The name and picture of each plot, for one result per method."""
    for name, draw in {"dimension": _dimension, "cmc": _cmc, "roc": _roc, "det": _det}.items():
        if name != "dimension" or any(result.accuracy_by_dimension for result in results):
            yield name, _svg(draw, results)


def _svg(draw: Callable[[Axes, Sequence[Result]], None], results: Sequence[Result]) -> bytes:
    with rc_context({"font.size": 9, "axes.edgecolor": "#888888", "svg.hashsalt": "subface"}):
        figure = Figure(figsize=(4.4, 3.1), layout="constrained")
        axes = figure.subplots()
        axes.spines[["top", "right"]].set_visible(False)
        axes.grid(color="#e6e6e6")
        draw(axes, results)
        file = io.BytesIO()
        figure.savefig(file, format="svg", metadata={"Date": None, "Creator": None})
    return file.getvalue()


def _lines(axes: Axes, lines: Sequence[tuple[Sequence[float] | None, Sequence[float]]]) -> None:
    """Draw (x, y) in percent; without x, against 1, 2, 3 and so on."""
    for index, (x, y) in enumerate(lines):
        colour, dashes = line_style(index)
        across = np.arange(1, len(y) + 1) if x is None else 100 * np.array(x)
        marker = "o" if len(y) == 1 else None
        axes.plot(across, 100 * np.array(y), color=colour, dashes=dashes, marker=marker, lw=1.6)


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
    _lines(axes, [(None, result.cmc[:20]) for result in results])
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
