"""What `evaluate` returns. Every rate runs from 0 to 1."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class OpenSet:
    """How a method does at its own threshold, with half of the people enrolled.

    For a pair list the two shares are of the pairs of one person and of two that it accepts.

    Attributes
    ----------
    false_alarms : float
        The share of strangers that the threshold was asked to allow.
    known_named_rightly : float
        The share of enrolled people's test images that got the right name.
    strangers_named : float
        The share of the other people's test images that got a name.
    """

    false_alarms: float
    known_named_rightly: float
    strangers_named: float


@dataclass(frozen=True)
class BestDimension:
    """The peak of the curve of accuracy against dimension.

    Attributes
    ----------
    dimension : int
        The number of components.
    accuracy, std : float
        The mean accuracy there, and its standard deviation over the splits.
    optimistic : bool
        Always true, since the dimension is chosen on the test images.
    """

    dimension: int
    accuracy: float
    std: float
    optimistic: bool = True


@dataclass(frozen=True)
class Times:
    """Elapsed seconds. Reading, detection and alignment are not counted.

    Attributes
    ----------
    fit : float
        For one split, with any choice among settings.
    template : float
        To turn one face into its template.
    match : float
        To search for one test image, or to score one pair.
    """

    fit: float
    template: float
    match: float


@dataclass(frozen=True)
class Difference:
    """A paired comparison with another method on the same splits.

    Attributes
    ----------
    other : str
        The other method's label.
    gain : float
        This method's accuracy minus the other's.
    interval : (float, float)
        The 95% confidence interval of `gain`.
    p_value : float
        From a two-sided paired t-test, with a jackknife over the people or a pair list's folds.
    adjusted_p_value : float
        The same after Holm's adjustment for all pairs of methods on these splits.
    """

    other: str
    gain: float
    interval: tuple[float, float]
    p_value: float
    adjusted_p_value: float


@dataclass(frozen=True, slots=True)
class Prediction:
    """What a method made of one test image in one split.

    Attributes
    ----------
    split : int
        Counts from 0, and is the seed of a random split.
    image : str
        The path within the data set, or "image 7" for the seventh of an array.
    person : str
        Who it shows.
    predicted : str or None
        The best match. None if no face was found.
    rank : int or None
        Where the right person came, from 1. None if they were not ranked.
    score : float or None
        The score of the best match.
    """

    split: int
    image: str
    person: str
    predicted: str | None
    rank: int | None
    score: float | None


@dataclass(frozen=True, slots=True)
class PairPrediction:
    """What a method made of one pair of a pair list.

    Attributes
    ----------
    fold : str
        As the list names it.
    first, second : str
        The paths within the data set.
    same : bool
        Whether the two show one person.
    predicted : bool or None
        Whether the method says so. None if a face was not found.
    score : float or None
        The pair's score.
    """

    fold: str
    first: str
    second: str
    same: bool
    predicted: bool | None
    score: float | None


@dataclass(frozen=True)
class Result:
    """The measures of one method on one protocol, as means over its splits.

    Attributes
    ----------
    method : str
        The method's name and settings, or the estimator as scikit-learn prints it.
    label : str
        What tables and figures call it: the caller's label, or else `method`.
    data : str
        The data set's label, or the name of its file or folder.
    protocol : str
        The training size, as in "2 per person", or the test set, the splitter or the pair list.
    train : int or None
        The training images per person, for random splits.
    spoil, level : str and float, or None
        "occlusion" or "noise", and the share of each spoiled face that it covers.
    column : str
        Its heading in the tables: `protocol`, with any spoil, and `data` if there are several.
    accuracy : float
        Rank-1 accuracy, or the share of pairs that were judged rightly.
    std : float
        Its population standard deviation over the splits.
    interval : (float, float)
        Its 95% confidence interval, after Korn and Graubard.
    equal_error_rate : float
        Where false matches and missed matches are equally common.
    open_set : OpenSet or None
        None if it was not asked for, or if the method has no threshold for these data.
    best_dimension : BestDimension or None
        Only if it was asked for and the method's components are known to be nested.
    failed_detections : int
        How many images gave no face, those that could not be read included.
    duplicates : float
        Test images per split that have exactly the pixels of a training image.
    seconds : Times
    differences : tuple of Difference
        One for each other method.
    chosen : tuple of str
        The settings that each split's training images chose, by tuning or in a `GridSearchCV`.
    no_face : tuple of str
        The images that were read and gave no face.
    unreadable : tuple of str
        Why each of the others could not be read.
    accuracies : tuple of float
        The accuracy on each split.
    cmc : tuple of float
        The share of test images whose person is within rank 1, 2, ... 50; empty for pairs.
    false_match_rates, true_match_rates : tuple of float
        The ROC curve, over the pair list or over all pairs of a test image and a person.
    accuracy_by_dimension : tuple of float
        The accuracy on the first 1, 2, ... components; for a report, figures or `best_dimension`.
    predictions : tuple of Prediction
        Empty unless `predictions` was asked for.
    pair_predictions : tuple of PairPrediction
        The same, for a pair list.
    """

    method: str
    label: str
    data: str = field(compare=False)
    protocol: str
    train: int | None
    spoil: str | None
    level: float | None
    column: str = field(repr=False)
    accuracy: float
    std: float
    interval: tuple[float, float]
    equal_error_rate: float
    open_set: OpenSet | None
    best_dimension: BestDimension | None
    failed_detections: int
    duplicates: float
    seconds: Times = field(compare=False)
    differences: tuple[Difference, ...] = field(repr=False, compare=False)
    chosen: tuple[str, ...] = field(repr=False)
    no_face: tuple[str, ...] = field(repr=False)
    unreadable: tuple[str, ...] = field(repr=False)
    accuracies: tuple[float, ...] = field(repr=False)
    cmc: tuple[float, ...] = field(repr=False)
    false_match_rates: tuple[float, ...] = field(repr=False)
    true_match_rates: tuple[float, ...] = field(repr=False)
    accuracy_by_dimension: tuple[float, ...] = field(repr=False)
    predictions: tuple[Prediction, ...] = field(repr=False)
    pair_predictions: tuple[PairPrediction, ...] = field(repr=False)
