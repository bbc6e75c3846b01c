"""Two photos compared with no gallery."""

from subface.faces.decision import DEFAULT_FALSE_ALARMS, check_false_alarms
from subface.faces.results import Comparison
from subface.faces.search import FaceSearch
from subface.files.photos import PhotoLike
from subface.recognizer.recognizer import MethodLike, Recognizer


def compare(
    first: PhotoLike,
    second: PhotoLike,
    *,
    method: MethodLike = None,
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
    search, recognizer = FaceSearch(cropped, min_face, face), Recognizer(method)
    pairs = recognizer.pairs
    (one, left), (other, right) = (recognizer.subjects(photo, search) for photo in (first, second))
    scores = pairs.scores(recognizer.embed(left), recognizer.embed(right))
    row, column = divmod(int(scores.argmax()), len(right))
    score = float(scores[row, column])
    threshold = recognizer.threshold(false_alarms / scores.size)
    boxes = (left[row].box, right[column].box)
    return Comparison((one.source, other.source), score > threshold, score, threshold, boxes)
