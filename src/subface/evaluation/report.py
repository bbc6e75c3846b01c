"""The results of `evaluate` as one HTML page that loads nothing from outside."""

import base64
import io
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import resources
from pathlib import Path

import numpy as np
from PIL import Image

import subface
from subface.errors import InputError, MissingExtraError
from subface.evaluation.arrays import Array
from subface.evaluation.dataset import DataSet
from subface.evaluation.pictures import learned
from subface.evaluation.protocol import Outcome, Trial, split
from subface.evaluation.results import Result
from subface.evaluation.running import plan
from subface.recognizer.methods import parse_method

try:
    import jinja2

    from subface.evaluation import plots
except ImportError:
    raise MissingExtraError("A report", "report") from None

_MISTAKES_SHOWN = 3
_LONGEST_SIDE = 320


@dataclass(frozen=True)
class _Mistake:
    """A test image beside a training image of the person chosen and one of the right person."""

    test: int
    chosen: int
    right: int
    rank: int


def check_destination(path: Path) -> None:
    """Refuse before the long work starts, and never write over a data file."""
    if path.suffix.lower() not in (".html", ".htm") or path.is_dir():
        raise InputError(f"{path}: a report is a web page. Give a file name that ends in .html.")
    if not path.parent.is_dir():
        raise InputError(f"{path}: there is no folder {path.parent}. Create it first.")


def write_report(
    path: Path,
    data: DataSet,
    trials: Sequence[Trial],
    outcomes: Sequence[Sequence[Outcome]],
    results: Sequence[Result],
) -> None:
    """Write the page. The three sequences run in step, over methods and then training sizes."""
    sizes = list(dict.fromkeys(result.train for result in results))
    first = [pair for pair in zip(trials, outcomes, strict=True) if pair[0].train == sizes[0]]
    pictured = [(trial.method.spec, strips) for trial, _ in first if (strips := learned(trial))]
    if not pictured:
        (eigenfaces,) = plan(data, [parse_method("pca")], sizes[:1], None, False)
        pictured = [("Eigenfaces of this set, for reference", learned(eigenfaces))]
    by_size = {size: [result for result in results if result.train == size] for size in sizes}
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(png=_png, svg=_svg, percent=lambda rate: f"{100 * rate:.1f}")
    template = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    page = environment.from_string(template).render(
        data=data,
        results=results,
        by_size=by_size,
        pictured=pictured,
        confused=[(trial.method.spec, _mistakes(trial, splits)) for trial, splits in first],
        curves=plots.curves,
        line_style=plots.line_style,
        version=subface.__version__,
    )
    try:
        path.write_text(page, encoding="utf-8", errors="replace")
    except OSError as error:
        raise InputError(f"Cannot write {path}: {error.strerror}. Choose another place.") from error


def _mistakes(trial: Trial, outcomes: Sequence[Outcome]) -> list[_Mistake]:
    """The most confident mistakes over all splits, at most one for each person."""
    every = [(seed, wrong) for seed, outcome in enumerate(outcomes) for wrong in outcome.confusions]
    worst: dict[int, _Mistake] = {}
    for seed, wrong in sorted(every, key=lambda item: -item[1].margin):
        person = int(trial.people[wrong.image])
        if person not in worst and len(worst) < _MISTAKES_SHOWN:
            training = split(trial.people, trial.train, seed)[0]
            training = training[trial.extracted.found[training]]
            chosen, right = (
                int(training[trial.people[training] == p][0]) for p in (wrong.mistaken_for, person)
            )
            worst[person] = _Mistake(wrong.image, chosen, right, wrong.rank)
    return list(worst.values())


def _png(pixels: Array) -> str:
    if pixels.dtype != np.uint8:
        pixels = np.rint(255 * (pixels - pixels.min()) / (np.ptp(pixels) or 1)).astype(np.uint8)
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(file, "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _svg(picture: bytes) -> str:
    return f"data:image/svg+xml;base64,{base64.b64encode(picture).decode()}"
