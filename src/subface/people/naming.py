"""From templates to names."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from subface.faces.decision import DEFAULT_FALSE_ALARMS, Decision
from subface.faces.face import Face
from subface.faces.method import Templates
from subface.faces.results import Candidate, Identification
from subface.storage.roster import FittedMethod
from subface.storage.store import Store

# A person is seldom twice in one photo, so a second face that fits them is likely a stranger's.
# It must pass a threshold that strangers pass this many times less often, as a mirror image does.
TWICE = 1000
# Of two people who both fit, one clearly wins by a lead that makes a score this many times rarer.
_CLEARLY = 10


def name_templates(
    store: Store, templates: Templates, decision: Decision, *, one_photo: bool = False
) -> list[Identification]:
    """Name templates (n, d). Of faces in `one_photo`, only a clear match may repeat a name."""
    if len(templates) == 0:
        return []
    with store.searching() as fitted:
        if fitted is None:
            return [Identification(None, "unknown")] * len(templates)
        found = fitted.search(templates, max(decision.top, 2))
        results = [decide(fitted, ranked, decision) for ranked in found]
        repeated = replace(decision, false_alarms=decision.false_alarms / TWICE)
        named: set[str | None] = set()
        for at in sorted(range(len(found)), key=lambda at: -found[at][0].score):
            if one_photo and results[at].name and results[at].name in named:
                results[at] = decide(fitted, found[at], repeated)
            named.add(results[at].name)
    for at in np.flatnonzero(store.recognizer.too_poor(templates)).tolist():
        results[at] = replace(results[at], too_poor=results[at].name is None)
    return results


def decide(fitted: FittedMethod, ranked: Sequence[Candidate], decision: Decision) -> Identification:
    """Name the first of the `ranked` people if they pass the threshold and have no rival."""
    best, threshold = ranked[0], float(fitted.threshold(decision.false_alarms).value)
    found = Identification(
        None, "unknown", None, best.score, threshold, None, tuple(ranked[: decision.top])
    )
    if best.score <= threshold:
        return found
    if rival := rival_of(fitted, best, ranked, decision.false_alarms):
        return replace(found, rival=rival)
    return replace(found, status="known", name=best.name)


def rival_of(
    fitted: FittedMethod, person: Candidate, ranked: Sequence[Candidate], false_alarms: float
) -> str | None:
    """The first other person in `ranked`, if the face fits them too and is not clearly `person`."""
    other = next((one for one in ranked if one.name != person.name), None)
    # A stricter rate must not remove a rival, and so give a name that the usual one withholds.
    if (
        other is None
        or other.score <= fitted.threshold(max(false_alarms, DEFAULT_FALSE_ALARMS)).value
    ):
        return None
    rare, common = (fitted.threshold(DEFAULT_FALSE_ALARMS * times).value for times in (1, _CLEARLY))
    return other.name if person.score - other.score <= rare - common else None


def repeat_threshold(fitted: FittedMethod, false_alarms: float) -> float:
    """What a face must pass to get a name that another face of its photo has."""
    return float(fitted.threshold(false_alarms / TWICE).value)


def placed(
    results: Sequence[Identification], faces: Sequence[Face], source: str | None
) -> list[Identification]:
    """The results with their photo and their faces' boxes."""
    pairs = zip(results, faces, strict=True)
    return [replace(result, source=source, box=face.box) for result, face in pairs]
