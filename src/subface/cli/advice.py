"""What would help when faces narrowly fail to match. Each function gives a remark, or ""."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from subface.cli.output import count

if TYPE_CHECKING:
    from subface.api.gallery import Gallery
    from subface.faces.results import Comparison, Verification
    from subface.recognizer import Recognizer

# An unknown face missed narrowly if it would have been named at this rate of false alarms.
_NARROW_FALSE_ALARMS = 0.2
# Strangers alone bring fewer narrow misses than this share of the faces, as the rate above holds.
_OFTEN = 0.25
# Strangers score about 0, so one score is near its threshold from this share of it.
_NEAR = 0.6


def on_batch(gallery: "Gallery", unknown_scores: Sequence[float], named: int) -> str:
    """For faces that keep narrowly missing."""
    if len(unknown_scores) < 2 or not gallery.recognizer.method.advice:
        return ""
    # `info` has the threshold too, but looks for misfiled faces, which is slow in a large gallery.
    with gallery.store.searching() as fitted:
        near = None if fitted is None else fitted.threshold(_NARROW_FALSE_ALARMS).value
    misses = sum(near is not None and score > near for score in unknown_scores)
    if misses < max(2, _OFTEN * (len(unknown_scores) + named)):
        return ""
    return f"{count(misses, 'face')} narrowly missed a name. {_for_a_gallery(gallery)}"


def on_verification(gallery: "Gallery", result: "Verification") -> str:
    """For a narrow no."""
    if result.rival is not None:
        return f"The face fits {result.rival} too, and is not clearly {result.name}'s."
    wanted = _is_narrow(result) and gallery.recognizer.method.advice
    return f"That was close. {_for_a_gallery(gallery)}" if wanted else ""


def on_comparison(recognizer: "Recognizer", result: "Comparison") -> str:
    """For a narrow no."""
    wanted = _is_narrow(result) and recognizer.method.advice
    return f"That was close. {recognizer.method.advice}" if wanted else ""


def _is_narrow(result: "Verification | Comparison") -> bool:
    return not result and result.score > _NEAR * result.threshold


def _for_a_gallery(gallery: "Gallery") -> str:
    return (
        f"It helps to enrol more photos of each person. {gallery.recognizer.method.advice} "
        "Give it to 'subface rebuild' to change this gallery."
    )
