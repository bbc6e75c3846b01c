"""Two photos compared with no gallery."""

from subface.pipeline.acquire import PhotoLike
from subface.pipeline.contracts import DEFAULT_FALSE_ALARMS
from subface.pipeline.default import GaborK2DPCA
from subface.pipeline.match import pair_scores, pair_threshold
from subface.pipeline.report import Comparison
from subface.pipeline.search import FaceSearch, check_false_alarms, templates_of


def compare(
    first: PhotoLike,
    second: PhotoLike,
    *,
    false_alarms: float = DEFAULT_FALSE_ALARMS,
    cropped: bool = False,
    min_face: int | None = None,
    face: str | int | None = None,
) -> Comparison:
    """Whether two photos show one person. Raises `NoFaceError` if either shows nobody.

    Where a photo has several faces of like size, the best pair counts, against a threshold
    raised so that `false_alarms` still holds for the two photos as a whole.
    """
    check_false_alarms(false_alarms)
    search = FaceSearch(cropped, min_face, face)
    (one, left), (other, right) = search.subjects(first), search.subjects(second)
    method = GaborK2DPCA()
    scores = pair_scores(templates_of(method, left), templates_of(method, right))
    row, column = divmod(int(scores.argmax()), len(right))
    score = float(scores[row, column])
    threshold = float(pair_threshold(false_alarms / scores.size).value)
    boxes = (left[row].box, right[column].box)
    return Comparison((one.source, other.source), score > threshold, score, threshold, boxes)
