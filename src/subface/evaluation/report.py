"""The results of `evaluate` as one HTML page that loads nothing from outside."""

import base64
import io
import math
import re
from dataclasses import replace
from functools import partial
from importlib import resources

import jinja2
import numpy as np
from markupsafe import Markup
from PIL import Image

import subface
from subface.errors import InputError
from subface.evaluation import findings, glossary, plots
from subface.evaluation.arrays import Array
from subface.evaluation.extraction import DecodedImage, extract
from subface.evaluation.pictures import Strip, learned, pictures_of
from subface.evaluation.running import Study
from subface.evaluation.summary import Confusion, TrialSummary
from subface.files.names import printable
from subface.recognizer import Recognizer

# Sharp at the size that the page shows, and small enough to send by mail.
_LONGEST_SIDE = 256
# As many columns of accuracies as fit beside the methods on A4 and Letter.
_COLUMNS_A_TABLE = 5
# A longer word is broken, or it would push columns off the page.
_LONGEST_WORD = 22
_NUMBER_FORMATS = ("percent", "milliseconds", "p_text")


def page(study: Study) -> str:
    """The whole page."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(png=_png, svg=_svg, text=printable, prose=_prose)
    environment.filters.update({name: getattr(findings, name) for name in _NUMBER_FORMATS})
    template = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    trials = [summary.trial for summary in study.columns[0]]
    count, first, found = len(study.columns), study.columns[0][0], trials[0].candidates[0].found
    return environment.from_string(template).render(
        study=study,
        results=study.results,
        columns=findings.by_column(study.results),
        columns_a_table=math.ceil(count / math.ceil(count / _COLUMNS_A_TABLE)),
        descriptions=[glossary.describe(trial) for trial in trials],
        settings=glossary.settings_used(trials),
        pictured=pictures_of(study) or _for_reference(study),
        thumbnail=partial(_thumbnail, study),
        examples=_examples,
        spoiled={spoil: i for i, (spoil, _) in first.data.spoiled.items() if found[i]},
        findings=findings,
        plots=plots,
        version=subface.__version__,
    )


def _for_reference(study: Study) -> list[tuple[str, list[Strip]]]:
    """Eigenfaces, where no method has pictures of its own."""
    data, protocol = study.columns[0][0].data, study.columns[0][0].trial.protocol
    if protocol.pairs is not None:
        return []
    split = protocol.split(0)
    # One test image is shown; the others stand by in case it has no face.
    split = replace(split, test=split.test[:8])
    images = np.union1d(split.training, split.test)
    try:
        (pixels,) = extract(data, [Recognizer("pca").method], images, study.options).extracted
        strips = learned(pixels, data.people, split)
    except InputError:  # too few of the faces were found, which must not cost the report
        return []
    return [("Eigenfaces of this set, for reference", strips)] if strips else []


def _thumbnail(study: Study, summary: TrialSummary, image: int) -> Array:
    method = summary.trial.candidates[0].method
    return DecodedImage(summary.data, image, study.options).thumbnail(method)


def _examples(summary: TrialSummary, wrong: Confusion) -> list[int]:
    """The test image, then a training image of the person chosen and one of the right person."""
    people, training = summary.data.people, summary.trial.protocol.split(wrong.split).training
    training = training[summary.trial.candidates[0].found[training]]
    both = wrong.mistaken_for, people[wrong.image]
    return [wrong.image, *(training[people[training] == person][0] for person in both)]


def _prose(text: str) -> Markup:
    """Escaped text whose lines break between a method's settings, and not within a name."""
    text = re.sub(r"\(p ([=<]) ", "(p\u00a0\\1\u00a0", printable(text))
    words = re.split(r"( )|(?<=[,:])(?=[a-z])|(?<=\w\()", text)
    whole = Markup('<span class="word">{}</span>').format
    return Markup("<wbr>").join(whole(w) if 1 < len(w) <= _LONGEST_WORD else w for w in words if w)


def _png(pixels: Array) -> str:
    image, file = Image.fromarray(pixels), io.BytesIO()
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(file, "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _svg(chart: plots.Chart) -> str:
    (picture,) = chart.rendered("svg", legend=False)
    return f"data:image/svg+xml;base64,{base64.b64encode(picture).decode()}"
