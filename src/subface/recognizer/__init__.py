"""`Recognizer` and `compare`: the only way in which the rest of subface reaches a method."""

from subface.recognizer.comparison import compare
from subface.recognizer.recognizer import MethodLike, Recognizer

__all__ = ["MethodLike", "Recognizer", "compare"]
