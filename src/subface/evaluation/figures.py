"""The report's charts and pictures as files of their own, for a paper."""

import re
from pathlib import Path

import numpy as np
from PIL import Image

from subface.evaluation import plots
from subface.evaluation.findings import by_column
from subface.evaluation.pictures import Strip, pictures_of
from subface.evaluation.running import Study

# PDF for LaTeX, and PNG for word processors.
_FORMATS = ("pdf", "png")
# Each face of a strip is this high and this far from the next: 2 cm and 0.5 mm at 300 dpi.
_FACE_HEIGHT, _GAP = 240, 6
_LONGEST_NAME = 60


def write_figures(folder: Path, study: Study) -> None:
    """Write files such as `roc-2-per-person.pdf` and `basis-pca.png`."""
    folder.mkdir(exist_ok=True)
    columns, taken = by_column(study.results), set[str]()
    for chart in [*plots.overviews(columns), *(c for col in columns for c in plots.curves(col))]:
        stem = _new_stem(f"{chart.kind} {chart.title}", taken)
        for suffix, content in zip(_FORMATS, chart.rendered(*_FORMATS, legend=True), strict=True):
            (folder / f"{stem}.{suffix}").write_bytes(content)
    for label, strips in pictures_of(study):
        for strip in strips:
            stem = _new_stem(f"{strip.kind} {label}", taken)
            _joined(strip).save(study.reserve(folder / f"{stem}.png"))


def _new_stem(text: str, taken: set[str]) -> str:
    """Only letters, digits and hyphens, which every file system and LaTeX accept."""
    stem = plain = "-".join(re.findall(r"[a-z0-9]+", text.lower()))[:_LONGEST_NAME].strip("-")
    for number in range(2, len(taken) + 2):
        stem = f"{plain}-{number}" if stem in taken else stem
    taken.add(stem)
    return stem


def _joined(strip: Strip) -> Image.Image:
    parts = []
    for _, pixels in strip.images:
        image = Image.fromarray(pixels).convert("RGB")
        size = max(1, round(image.width * _FACE_HEIGHT / image.height)), _FACE_HEIGHT
        gap = np.full((_FACE_HEIGHT, _GAP, 3), 255, np.uint8)
        parts += [np.asarray(image.resize(size, Image.Resampling.BICUBIC)), gap]
    return Image.fromarray(np.hstack(parts[:-1]))
