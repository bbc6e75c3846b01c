"""Fair comparisons of methods on a labelled set of faces."""

from subface.evaluation.comparison import evaluate
from subface.evaluation.paper import Cell, reproduce
from subface.evaluation.results import Result

__all__ = ["Cell", "Result", "evaluate", "reproduce"]
