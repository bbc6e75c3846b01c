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
    """Say whether two photos show one person.

    Parameters
    ----------
    first, second : path, bytes, open file, Pillow image or array
    method : str or Recognizer, default "gabor-k2dpca"
        A method that can score a pair without a gallery, such as "sface".
    false_alarms : float, default 0.01
        The share of pairs of different people that may match. Where a photo has several faces of
        like size, the best pair counts, and all pairs share this.
    cropped, min_face, face
        As for `Recognizer.detect`.

    Returns
    -------
    Comparison
        True only for a match.

    Raises
    ------
    NoFaceError
        If either photo shows nobody.
    """
    check_false_alarms(false_alarms)
    search, recognizer = FaceSearch(cropped, min_face, face), Recognizer(method)
    pairs = recognizer.pairs
    (one, left), (other, right) = (recognizer.subjects(photo, search) for photo in (first, second))
    vectors = recognizer.embed(left), recognizer.embed(right)
    scores = pairs.scores(*vectors)
    row, column = divmod(int(scores.argmax()), len(right))
    score = float(scores[row, column])
    threshold = recognizer.threshold(false_alarms / scores.size)
    boxes = (left[row].box, right[column].box)
    match = score > threshold
    too_poor = not match and bool(recognizer.too_poor([vectors[0][row], vectors[1][column]]).any())
    return Comparison((one.source, other.source), match, score, threshold, boxes, too_poor)
