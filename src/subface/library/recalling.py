"""Finding faces again when their photos have been renamed, saved again, edited or brought back.

A face is the same as an earlier one if it has the same place in the same pixels. Failing that, it
is the same if the earlier one's file is gone and their templates are nearly identical. Another shot
from the same sitting can be as alike as an edited copy, so faces are paired one to one, the closest
first. A mistake then passes a decision to a near-identical face of the same person.
"""

from collections.abc import Iterable, Iterator, Mapping, Sequence
from itertools import groupby

import numpy as np
from numpy.typing import NDArray

from subface.matching.vectors import Floats, unit
from subface.storage.faces import FaceRow
from subface.storage.store import Store

# Two poor pictures can have alike templates for no other reason, which their score allows for.
_SAME_PERSON_RATE = 1e-6
# The faces compared at once, and the closest few that are kept for each.
_BLOCK, _CLOSEST = 256, 4
# In seconds. The detector runs four times a second, so a face may be noticed a little later.
_SAME_TIME = 0.5


def recall(
    store: Store, gone: Sequence[FaceRow], replaced: Mapping[int, int], offline: Iterable[int]
) -> None:
    """At the end of a scan and in its transaction, give the new faces their earlier identities.

    `gone` are the faces that the scan has just taken out of their photos. `replaced` has the photo
    that a path holds now, by the photo that it held before. `offline` are the photos on drives that
    are unplugged.
    """
    recalled, same_shot = store.state().last_recalled, store.recognizer.method.same_shot_cosine
    new = store.faces.after(recalled)
    for face, other in store.faces.twins(face.id for face in (*new, *gone)):
        _inherit(store, face, other, recalled)
        _inherit(store, other, face, recalled)

    _recall_appearances(store, recalled)

    for face, other in _pairs(store, *_away_and_later(store, recalled), same_shot):
        _inherit(store, face, other, recalled)

    # Failing that, a file that was saved over another is most likely an edit of it, however heavy.
    unknown = {face.id: face for face in store.faces.rows(face.id for face in new)}
    by_photo = groupby(sorted(gone, key=lambda face: face.photo), lambda face: face.photo)
    left = {photo: [face.id for face in faces] for photo, faces in by_photo}
    for before, after in replaced.items():
        faces = left.get(before) or [face.id for face in store.faces.of_photo(before)]
        edited = [face for face in store.faces.of_photo(after) if face.id in unknown]
        for face, other in _pairs(store, dict.fromkeys(faces, recalled), edited, least=0):
            _inherit(store, face, other, recalled)

    # A scanned folder that was renamed looks like an unplugged drive, and never comes back.
    if unknown:
        faces = sorted(face.id for photo in offline for face in store.faces.of_photo(photo))
        earlier = dict.fromkeys(faces, recalled)
        for face, other in _pairs(store, earlier, list(unknown.values()), same_shot):
            _inherit(store, face, other, recalled)

    lost = {face.id for face in gone} - {row.id for row in store.faces.rows(f.id for f in gone)}
    store.faces.delete_unused(lost)
    store.enrolled.blank_unused(store.history.release_crops(lost))
    store.faces.mark_compared()
    store.set(last_recalled=store.faces.last_crop(), named=False)


def possibly_refused(store: Store, faces: Iterable[int]) -> list[int]:
    """Those of the faces that an unfinished scan may yet find to be rejected or ignored ones."""
    recalled, least = store.state().last_recalled, store.recognizer.method.same_shot_cosine
    unfinished = store.faces.after(recalled) if recalled else []  # a first scan recalls nothing
    if not (new := {face.id for face in unfinished}.intersection(faces)):
        return []
    refused = dict.fromkeys(store.faces.refused(), recalled)
    return [face for _, face in _pairs(store, refused, store.faces.rows(new), least)]


def _away_and_later(store: Store, recalled: int) -> tuple[dict[int, int], list[FaceRow]]:
    """The faces that are away, as `_pairs` takes them, and those that may be one of them."""
    # A face that was there when the user decided on another is not that other one.
    away = {face: min(recalled, seen or recalled) for face, seen in store.faces.away().items()}
    return away, store.faces.after(min(away.values())) if away else []


def _recall_appearances(store: Store, recalled: int) -> None:
    """A converted video has other best frames, but each person comes and goes at the same times."""
    if not (spans := store.faces.spans(store.faces.said(store.faces.away()))):
        return
    away, later = _away_and_later(store, recalled)
    new = np.array(store.faces.spans(face.id for face in later)).reshape(-1, 3)
    for face, *span in spans:
        ids = new[abs(new[:, 1:] - span).max(axis=1) <= _SAME_TIME, 0].astype(int).tolist()
        for _, other in _pairs(store, {face: away[face]}, store.faces.rows(ids), least=0):
            _inherit(store, face, other, recalled)


def _inherit(store: Store, earlier: int, face: int, recalled: int) -> None:
    """Let a face of which nothing is said be the earlier one, or share its decision."""
    rows = {row.id: row for row in store.faces.rows([earlier, face])}
    said = store.faces.said([earlier, face])
    if face not in rows or face in said:
        return
    is_new = rows[face].crop > recalled
    if store.faces.is_away(earlier) and (is_new or earlier in said):
        store.faces.take_over(earlier, rows[face])
    elif is_new and earlier in said:
        decision = store.decisions.of([earlier])[earlier]._replace(enrolled=None)
        store.apply({face: decision}, groups={face: rows[earlier].face_group}, undoable=False)
        store.history.copy(earlier, face)


def _pairs(
    store: Store, earlier: Mapping[int, int], later: Sequence[FaceRow], least: float
) -> Iterator[tuple[int, int]]:
    """Pairs of one person's faces with a cosine above `least`, the closest first, each face once.

    `earlier` has the ids in order, each with the last crop that it is not to be compared with.
    """
    later = [face for face in later if face.id not in earlier]
    if not earlier or not later:
        return
    pairs, ids = store.recognizer.pairs, list(earlier)
    old, new = (pairs.prepare(store.faces.templates(one)) for one in (ids, [f.id for f in later]))
    after, crops = np.array(list(earlier.values())), np.array([face.crop for face in later])
    close = _closest(unit(pairs.directions(old)), unit(pairs.directions(new)), after, crops)
    threshold = pairs.threshold(_SAME_PERSON_RATE).value
    paired: set[int] = set()
    for cosine, row, column in sorted(close, reverse=True):
        pair = ids[row], later[column].id
        if cosine <= least:
            return
        if paired.isdisjoint(pair) and pairs.between(old[[row]], new[[column]])[0, 0] > threshold:
            paired.update(pair)
            yield pair


def _closest(
    old: Floats, new: Floats, after: NDArray[np.int64], crops: NDArray[np.int64]
) -> Iterator[tuple[float, int, int]]:
    """The cosine, row and column of each old face's closest few among those that came `after`."""
    count = min(_CLOSEST, len(new))
    for first in range(0, len(old), _BLOCK):
        cosines = old[first : first + _BLOCK] @ new.T
        cosines[crops <= after[first : first + _BLOCK, None]] = -1
        for row, columns in enumerate(np.argpartition(cosines, -count)[:, -count:].tolist()):
            yield from ((float(cosines[row, one]), first + row, one) for one in columns)
