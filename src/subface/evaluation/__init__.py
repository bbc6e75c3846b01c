"""Fair comparisons of methods on a labelled set of faces."""

from subface.evaluation.comparison import evaluate
from subface.evaluation.paper import Cell, reproduce
from subface.evaluation.results import (
    BestDimension,
    Difference,
    OpenSet,
    PairPrediction,
    Prediction,
    Result,
    Times,
)

__all__ = [
    "BestDimension",
    "Cell",
    "Difference",
    "OpenSet",
    "PairPrediction",
    "Prediction",
    "Result",
    "Times",
    "evaluate",
    "reproduce",
]
