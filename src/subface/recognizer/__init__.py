"""`Recognizer`, the table of methods, and the classical baselines."""

from subface.recognizer.comparison import compare
from subface.recognizer.recognizer import MethodLike, Recognizer

__all__ = ["MethodLike", "Recognizer", "compare"]
