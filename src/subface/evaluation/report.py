"""The results of `evaluate` as one HTML page that loads nothing from outside."""

import base64
import io
import re
from dataclasses import dataclass, replace
from importlib import resources

import jinja2
import numpy as np
from markupsafe import Markup

import subface
from subface.errors import InputError
from subface.evaluation import findings, glossary, plots
from subface.evaluation.arrays import Array
from subface.evaluation.extraction import DecodedImage, extract
from subface.evaluation.pictures import Strip, learned, pictures_of, to_look_at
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


@dataclass(frozen=True)
class _Portrait:
    """One face of a mistake."""

    name: str
    caption: str
    pixels: Array


def page(study: Study) -> str:
    """The whole page."""
    environment = jinja2.Environment(
        autoescape=True, undefined=jinja2.StrictUndefined, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters.update(
        png=_png,
        svg=_svg,
        text=printable,
        prose=_prose,
        percent=findings.percent,
        milliseconds=findings.milliseconds,
        p_text=findings.p_text,
    )
    template = resources.files(__package__).joinpath("report.html.jinja").read_text("utf-8")
    trials = [summary.trial for summary in study.columns[0]]
    return environment.from_string(template).render(
        sets=[column[0].data for column in study.first_columns],
        cropped=study.options.cropped,
        results=study.results,
        columns=findings.by_column(study.results),
        protocols=[column[0].trial.protocol for column in study.columns],
        columns_a_table=_COLUMNS_A_TABLE,
        descriptions=[glossary.describe(trial) for trial in trials],
        settings=glossary.settings_used(trials),
        pictured=pictures_of(study) or _for_reference(study),
        spoiled=_spoiled_example(study),
        confused=[
            (
                summary.trial.title,
                [(c.rank, _mistake(study, summary, c)) for c in summary.confusions],
            )
            for column in study.first_columns
            for summary in column
        ],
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


def _spoiled_example(study: Study) -> list[tuple[str, Array]]:
    """One face at each level above 0, with its caption."""
    data, extracted = study.columns[0][0].data, study.columns[0][0].trial.candidates[0]
    shown = {spoil: i for i, (spoil, _) in data.spoiled.items() if extracted.found[i]}
    return [
        (str(spoil), DecodedImage(data, index, study.options).thumbnail(extracted.method))
        for spoil, index in shown.items()
    ]


def _mistake(study: Study, summary: TrialSummary, wrong: Confusion) -> list[_Portrait]:
    """The test image, then a training image of the person chosen and one of the right person."""
    data, extracted = summary.data, summary.trial.candidates[0]
    training = summary.trial.protocol.split(wrong.split).training
    training = training[extracted.found[training]]
    chosen, right = (
        training[data.people[training] == person][0]
        for person in (wrong.mistaken_for, data.people[wrong.image])
    )
    return [
        _Portrait(
            data.names[data.people[index]],
            data.captions[index],
            DecodedImage(data, index, study.options).thumbnail(extracted.method),
        )
        for index in (wrong.image, chosen, right)
    ]


def _prose(text: str) -> Markup:
    """Escaped text whose lines break between a method's settings, and not within a name."""
    text = re.sub(r"\(p ([=<]) ", "(p\u00a0\\1\u00a0", printable(text))
    words = re.split(r"( )|(?<=[,:])(?=[a-z])|(?<=\w\()", text)
    whole = Markup('<span class="word">{}</span>').format
    return Markup("<wbr>").join(whole(w) if 1 < len(w) <= _LONGEST_WORD else w for w in words if w)


def _png(pixels: Array) -> str:
    image, file = to_look_at(pixels), io.BytesIO()
    image.thumbnail((_LONGEST_SIDE, _LONGEST_SIDE))
    image.save(file, "PNG")
    return f"data:image/png;base64,{base64.b64encode(file.getvalue()).decode()}"


def _svg(chart: plots.Chart) -> str:
    (picture,) = chart.rendered("svg", legend=False)
    return f"data:image/svg+xml;base64,{base64.b64encode(picture).decode()}"
