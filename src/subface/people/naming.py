"""From templates to names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from subface.faces.decision import Decision
from subface.faces.face import Face
from subface.faces.method import Templates
from subface.faces.results import Identification
from subface.storage.roster import FittedMethod
from subface.storage.store import Store

# A person is seldom twice in one photo, so a second face that fits them is likely a stranger's.
# It must pass a threshold that strangers pass this many times less often, as a mirror image does.
TWICE = 1000


def name_templates(
    store: Store, templates: Templates, decision: Decision, *, one_photo: bool = False
) -> list[Identification]:
    """Name templates (n, d). Of faces in `one_photo`, only a clear match may repeat a name."""
    if len(templates) == 0:
        return []
    with store.searching() as fitted:
        if fitted is None:
            return [Identification(None, "unknown")] * len(templates)
        threshold = float(fitted.threshold(decision.false_alarms).value)
        found = fitted.search(templates, decision.top)
        results = [Identification.decide(candidates, threshold) for candidates in found]
        named: set[str | None] = set()
        for at in sorted(range(len(found)), key=lambda at: -found[at][0].score):
            if one_photo and results[at].name and results[at].name in named:
                clear = repeat_threshold(fitted, decision.false_alarms)
                results[at] = Identification.decide(found[at], clear)
            named.add(results[at].name)
    for at in np.flatnonzero(store.recognizer.too_poor(templates)).tolist():
        results[at] = replace(results[at], too_poor=results[at].name is None)
    return results


def repeat_threshold(fitted: FittedMethod, false_alarms: float) -> float:
    """What a face must pass to get a name that another face of its photo has."""
    return float(fitted.threshold(false_alarms / TWICE).value)


def placed(
    results: Sequence[Identification], faces: Sequence[Face], source: str | None
) -> list[Identification]:
    """The results with their photo and their faces' boxes."""
    pairs = zip(results, faces, strict=True)
    return [replace(result, source=source, box=face.box) for result, face in pairs]
