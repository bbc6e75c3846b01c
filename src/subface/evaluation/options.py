"""How images are read and what is measured: the keywords that every protocol shares."""

from dataclasses import dataclass

from subface.evaluation.arrays import Size
from subface.faces.decision import check_count, check_false_alarms
from subface.parallel import Progress


@dataclass(frozen=True)
class Options:
    """See `evaluate`. Without `false_alarms` there is no open-set test.

    `by_dimension` asks for the curve of accuracy against dimension, and `best_dimension` also
    for its peak.
    """

    size: Size | None = None
    cropped: bool = False
    false_alarms: float | None = None
    by_dimension: bool = False
    best_dimension: bool = False
    predictions: bool = False
    jobs: int | None = None
    progress: Progress | None = None

    def __post_init__(self) -> None:
        if self.jobs is not None:
            check_count("jobs", self.jobs)
        if self.false_alarms is not None:
            check_false_alarms(self.false_alarms)
