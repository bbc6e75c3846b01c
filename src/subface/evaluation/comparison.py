"""`evaluate`: run methods on the splits of labelled data sets."""

from collections.abc import Iterable, Mapping, Sequence
from typing import Any

from subface.evaluation.arrays import Size
from subface.evaluation.contenders import parse_contenders
from subface.evaluation.dataset import DataLike, PathLike
from subface.evaluation.design import Design, Pattern
from subface.evaluation.exports import Exports
from subface.evaluation.extraction import Options
from subface.evaluation.results import Result
from subface.evaluation.running import Study, run_columns
from subface.evaluation.spoiling import SpoilLike
from subface.faces.decision import DEFAULT_FALSE_ALARMS, check_count, check_false_alarms
from subface.methods.classical.recipes import parse_size
from subface.methods.table import DEFAULT_METHOD
from subface.parallel import Progress


def evaluate(
    data: DataLike | Sequence[DataLike] | Mapping[str, DataLike],
    method: Any = DEFAULT_METHOD,
    train: int | Iterable[int] | None = None,
    *,
    splits: Any = None,
    groups: Any = None,
    test: DataLike | None = None,
    split_column: str | None = None,
    train_files: Pattern | None = None,
    test_files: Pattern | Iterable[Pattern] | Mapping[str, Pattern] | None = None,
    pairs: PathLike | None = None,
    spoil: SpoilLike | None = None,
    spoil_images: str = "test",
    spoil_share: float = 1.0,
    size: Size | str | None = None,
    cropped: bool = False,
    false_alarms: float = DEFAULT_FALSE_ALARMS,
    open_set: bool = True,
    best_dimension: bool = False,
    report: PathLike | None = None,
    table: PathLike | Iterable[PathLike] = (),
    latex_labels: bool = False,
    predictions: PathLike | bool = False,
    figures: PathLike | None = None,
    jobs: int | None = None,
    progress: Progress | None = None,
) -> list[Result]:
    """Compare methods on labelled faces, all on the same splits.

    Splits are random unless a splitter, `test`, `split_column`, a pattern or `pairs` is given.

    Parameters
    ----------
    data : path or (images, labels), or a list or dict of them
        A folder, a CSV list, a `.npz` or `.mat` file, or arrays. The keys of a dict are labels.
    method : str, Recognizer or estimator, or a list or dict of them, default "gabor-k2dpca"
        A name with its settings, or a scikit-learn transformer or classifier. The keys of a dict
        are labels for the tables. Of settings written as "k2dpca:degree=1|2|3", each split picks
        one by cross-validation within its training images.
    train : int or list of int, default 1
        Training images per person in a random split.
    splits : int, splitter or iterable of (training, test) indices, default 10
        The number of seeded random splits, or any scikit-learn splitter.
    groups : array-like or str, optional
        Each image's group for a splitter that needs one, or the column of a CSV list that has it.
    test : path or (images, labels), optional
        Train on all of `data`, and test on these.
    split_column : str, optional
        The column of a CSV list that says "train", or else names a test set.
    train_files : str or re.Pattern, optional
        Train on the files that match wildcards such as "*-01.jpg|*-02.jpg". By default, on all
        that `test_files` leaves.
    test_files : str or re.Pattern, or a list or dict of them, optional
        One test set for each pattern, less the training files. The keys of a dict are their names.
    pairs : path, optional
        Verify the pairs of a CSV list or of LFW's `pairs.txt`. `data` is the photos' folder.
    spoil : str, list of str or dict, optional
        Measure at each level of "occlusion=0,0.2,0.4" or {"noise": [0, 0.1]}. A level is the share
        of a face that is replaced by black and white dots, in one rectangle or scattered.
    spoil_images : {"test", "train", "both"}, default "test"
    spoil_share : float, default 1
        The share of those images that is spoiled.
    size : (width, height) or str, optional
        Resize to this, as in "32x32", or the size of flat rows.
    cropped : bool, default False
        Each photo is one face already. Arrays always are.
    false_alarms : float, default 0.01
        The share of strangers that the open-set threshold may name.
    open_set : bool, default True
        Also measure each method at its own threshold, which takes most of the time.
    best_dimension : bool, default False
        Also give the number of components that does best on the test images.
    report : path, optional
        Write an HTML page.
    table : path or list of paths, optional
        Write the results to a `.csv` file, or the accuracies to a `.tex` file.
    latex_labels : bool, default False
        The labels that were given as keys of dicts are LaTeX, and go into a `.tex` file unescaped.
    predictions : bool or path, default False
        Fill `Result.predictions`. A path also writes them as CSV.
    figures : path, optional
        Write the charts and pictures into this folder.
    jobs : int, optional
        Cores to use. By default all, up to 8, or the joblib backend that the caller configured.
    progress : callable, optional
        Is told (done, total) for the images, and then for the splits.

    Returns
    -------
    list of Result
        For each method in turn, one for each data set, training size or test set, and level.

    Raises
    ------
    InputError
        If the data, a method or a destination cannot be used.

    Examples
    --------
    >>> methods = {"Eigenfaces": "pca", "Kernel 2DPCA": "k2dpca:degree=1|2|3"}
    >>> results = evaluate("ORL_32x32.mat", methods, [2, 5], table="orl.tex")  # doctest: +SKIP
    >>> results[0].accuracy, results[0].interval  # doctest: +SKIP
    """
    check_false_alarms(false_alarms)
    check_count("jobs", 1 if jobs is None else jobs)
    split_by = train, splits, groups, test, split_column, train_files, test_files, pairs
    design = Design(*split_by, spoil, spoil_images, spoil_share)
    labels = [str(key) for x in (data, method, test_files) if isinstance(x, Mapping) for key in x]
    exports = Exports(report, table, predictions, figures, labels if latex_labels else ())
    if size is not None:
        size = parse_size(size if isinstance(size, str) else "x".join(map(str, size)))
    options = Options(
        size,
        cropped,
        false_alarms if open_set else None,
        by_dimension=best_dimension or exports.draws,
        best_dimension=best_dimension,
        predictions=bool(predictions),
        jobs=jobs,
        progress=progress,
    )
    contenders, sets = parse_contenders(method), design.data_sets(data, size)
    study = Study(options, [c for one in sets for c in run_columns(*one, contenders, options)])
    exports.write(study)
    return study.results
