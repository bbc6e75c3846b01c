import re
import shutil
from itertools import combinations

import numpy as np
import pytest
from face_stack import face_stack
from PIL import Image
from sklearn import model_selection as selection
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.svm import SVC

from subface import PCA, Recognizer, TwoDPCA, evaluate
from subface.errors import InputError
from subface.evaluation.splits import random_split

IMAGES, LABELS = face_stack(people=12)
PLACE = np.arange(120) % 10
METHOD = "pca:n_components=3"
TEXTBOOK = make_pipeline(PCA(3), KNeighborsClassifier(1))


def photo(index):
    return f"Person_{LABELS[index]:02}/Person_{LABELS[index]:02}_{PLACE[index] + 1:04}.png"


@pytest.fixture(scope="module")
def written(tmp_path_factory):
    root = tmp_path_factory.mktemp("faces")
    lines = ["path,name,Set,session"]
    for index, image in enumerate(IMAGES):
        for folder in ("all", "train" if PLACE[index] < 3 else "test"):
            (root / folder / photo(index)).parent.mkdir(parents=True, exist_ok=True)
            Image.fromarray(image).save(root / folder / photo(index))
        role = "Train" if PLACE[index] < 3 else "test"
        lines.append(f"all/{photo(index)},{photo(index)[:9]},{role},{PLACE[index] % 2}")
    (root / "list.csv").write_text("\n".join(lines[:1] + lines[:0:-1]))
    return root


@pytest.fixture(autouse=True)
def faces(written, monkeypatch):
    monkeypatch.chdir(written)


def textbook(training, test, model=TEXTBOOK):
    return model.fit(IMAGES[training], LABELS[training]).score(IMAGES[test], LABELS[test])


@pytest.mark.parametrize(
    ("data", "options"),
    [
        ("train", {"test": "test"}),
        ("list.csv", {"split_column": "set"}),
        ("all", {"train_files": "*_000[12].png | */*_0003.png"}),
        ("all", {"train_files": re.compile("000[123]"), "test_files": "*"}),
        ("all", {"test_files": "*_000[4-9].png|*_0010.png"}),
        ("all", {"splits": [(PLACE < 3, np.flatnonzero(PLACE >= 3))]}),
        (
            (IMAGES[PLACE < 3], LABELS[PLACE < 3] * 1.0),
            {"test": (IMAGES[PLACE >= 3][::-1] * 1.0, LABELS[PLACE >= 3][::-1])},
        ),
    ],
)
def test_every_way_to_fix_a_split_gives_the_textbook_result(data, options):
    (result,) = evaluate(data, METHOD, cropped=True, **options)
    assert result.accuracies == pytest.approx([textbook(PLACE < 3, PLACE >= 3)])
    assert result.interval[0] < result.accuracy < result.interval[1]
    assert result.train is None


def test_each_test_set_is_a_result_and_other_files_are_not_read(tmp_path):
    shutil.copytree("all", tmp_path / "all")
    (tmp_path / "all" / photo(9)).write_bytes(b"")
    tests = {"near": "*_000[23].png", "far": "*_000[89].png"}
    results = evaluate(
        tmp_path / "all", METHOD, train_files="*01.png", test_files=tests, cropped=True
    )
    assert [(r.protocol, r.failed_detections) for r in results] == [("near", 0), ("far", 0)]
    expected = [textbook(PLACE == 0, np.isin(PLACE, own)) for own in ([1, 2], [7, 8])]
    assert [result.accuracy for result in results] == pytest.approx(expected)


@pytest.mark.parametrize(
    "splitter",
    [
        selection.StratifiedKFold(3),
        selection.RepeatedKFold(n_splits=7, n_repeats=2, random_state=0),
        selection.ShuffleSplit(3, train_size=15, test_size=30, random_state=0),
        selection.PredefinedSplit(PLACE % 3 - 1),
        selection.LeaveOneOut(),
    ],
)
@pytest.mark.filterwarnings("ignore:The number of unique classes")
def test_any_splitter_gives_what_cross_val_score_gives(splitter):
    step = 3 if isinstance(splitter, selection.LeaveOneOut) else 1
    data = IMAGES[::step], LABELS[::step]
    (result,) = evaluate(data, METHOD, splits=splitter, open_set=False)
    expected = selection.cross_val_score(TEXTBOOK, *data, cv=splitter)
    assert result.accuracies == pytest.approx(expected)
    assert result.interval[0] < result.accuracy < result.interval[1]


def test_leaving_one_out_has_one_threshold_for_all_its_splits():
    data = IMAGES[:40], LABELS[:40]
    (alone,), (folds,) = (
        evaluate(data, "pca:n_components=1", splits=splitter)
        for splitter in (selection.LeaveOneOut(), selection.StratifiedKFold(2))
    )
    assert alone.equal_error_rate == pytest.approx(folds.equal_error_rate, abs=0.06)
    assert alone.open_set is not None


@pytest.mark.parametrize("groups", [PLACE % 2, "session"])
def test_a_splitter_gets_its_groups(groups):
    splitter = selection.LeaveOneGroupOut()
    (result,) = evaluate("list.csv", METHOD, splits=splitter, groups=groups, cropped=True)
    assert result.accuracies == pytest.approx(
        [textbook(group != PLACE % 2, group == PLACE % 2) for group in (0, 1)]
    )


def test_tuning_is_a_grid_search_within_the_training_images():
    (result,) = evaluate((IMAGES, LABELS), "2dpca:n_components=1|2|6", 3, splits=4)
    model = make_pipeline(TwoDPCA(), KNeighborsClassifier(1))
    folds = selection.PredefinedSplit(np.arange(36) % 3)
    search = selection.GridSearchCV(model, {"twodpca__n_components": [1, 2, 6]}, cv=folds)
    for seed in range(4):
        split = random_split(LABELS - 1, 3, seed)
        assert result.accuracies[seed] == pytest.approx(
            textbook(split.training, split.test, search)
        )
        best = search.best_params_["twodpca__n_components"]
        assert result.chosen[seed] == f"2dpca:n_components={best}"
    assert len(set(result.chosen)) > 1


def test_test_images_have_no_say_in_tuning():
    spoilt = IMAGES.copy()
    spoilt[PLACE >= 3] = np.random.default_rng(0).integers(0, 256, spoilt[PLACE >= 3].shape)
    method, splits = "pca:size=2x2|16x16,n_components=1|4", [(PLACE < 3, PLACE >= 3)]
    for images in (IMAGES, spoilt):
        (result,) = evaluate((images, LABELS), method, splits=splits)
        assert result.chosen == ("pca:n_components=4,size=16x16",)


@pytest.mark.parametrize(
    ("data", "options", "message"),
    [
        ("all", {"train": 2, "test": "test"}, "`test` and `train` split in different ways"),
        ("all", {"train": 2, "splits": selection.KFold()}, "different ways"),
        ("all", {"groups": PLACE}, "`groups` is for"),
        ("all", {"test": "all"}, "in the training set and in `test`"),
        ("train", {"test": (IMAGES, LABELS)}, "both as photos"),
        ((IMAGES, LABELS), {"test": (IMAGES / 255, LABELS)}, "Scale the two alike"),
        ("all", {"train_files": "*01.png|*.jpg"}, r"No file of all matches '\*.jpg'"),
        ("all", {"train_files": "*"}, "no image outside the training set"),
        ("all", {"train_files": "Person_0*/*"}, "Person_10 and 2 more have test images"),
        ("all", {"split_column": "set"}, "Only a CSV list"),
        ("list.csv", {"split_column": "part"}, "no column 'part'"),
        ("list.csv", {"split_column": "session"}, "must say 'train'"),
        ((IMAGES, LABELS), {"train_files": "*"}, "no file names"),
        ("all", {"splits": selection.KFold(4)}, "shuffles or stratifies"),
        ("all", {"splits": selection.GroupKFold()}, "by GroupKFold.*groups"),
        ("all", {"splits": selection.LeavePOut(3)}, "limit"),
        ("all", {"splits": [([0, 1, 10], [1, 11])]}, "trains and tests on Person_01/"),
        ("all", {"splits": [([0], [500])]}, "Cannot split 120 images"),
        ("all", {"splits": "ten"}, "`splits` is a number"),
        ("all", {"method": "pca:n_components=1|2"}, "two training images"),
        ("all", {"method": "pca:solver=exact|best"}, "best"),
    ],
)
def test_a_split_that_cannot_work_is_explained(data, options, message):
    with pytest.raises(InputError, match=message):
        evaluate(data, **{"method": METHOD, "cropped": True, **options})


def fold_pairs():
    """Three folds of four people: (fold, first, second), each fold's true pairs first."""
    rows = []
    for fold in range(3):
        starts = 40 * fold + 10 * np.arange(4)
        rows += [(fold, start, start + place) for start in starts for place in (2, 5, 8)]
        rows += [(fold, a + place, b + 3) for a, b in combinations(starts, 2) for place in (0, 1)]
    return np.array(rows)


FOLDS, FIRST, SECOND = fold_pairs().T
SAME = LABELS[FIRST] == LABELS[SECOND]


def pair_list(folder, kind="csv"):
    lines = ["Same;fold;first;second"] if kind == "csv" else ["3\t12"]
    for fold, a, b, same in zip(FOLDS, FIRST, SECOND, SAME, strict=True):
        words = [photo(a)[:9], PLACE[a] + 1, *([] if same else [photo(b)[:9]]), PLACE[b] + 1]
        row = f"{same};{fold + 1};{photo(a)};{photo(b)}"
        lines.append(row if kind == "csv" else kind.join(map(str, words)))
    (folder / "pairs.txt").write_text("\r\n".join(lines))
    return folder / "pairs.txt"


def judged(scores, setting, test):
    """Try every gap between the scores of `setting`."""
    values = np.unique(scores[setting])
    cuts = (values[:-1] + values[1:]) / 2
    cut = cuts[np.argmax([np.mean((scores > cut)[setting] == SAME[setting]) for cut in cuts])]
    return np.mean((scores > cut)[test] == SAME[test])


@pytest.mark.slow
def test_a_trained_method_is_judged_at_the_threshold_of_the_other_folds(tmp_path):
    recognizer = Recognizer()
    (result,) = evaluate("all", pairs=pair_list(tmp_path), cropped=True, predictions=True)
    scores = np.array([prediction.score for prediction in result.pair_predictions])
    for row in (0, 30, 71):
        faces = [recognizer.detect(IMAGES[side[row]], cropped=True)[0] for side in (FIRST, SECOND)]
        expected = recognizer.similarity(*recognizer.embed(faces))[0, 0]
        assert scores[row] == pytest.approx(expected, abs=1e-4)
    expected = [judged(scores, fold != FOLDS, fold == FOLDS) for fold in range(3)]
    assert result.accuracies == pytest.approx(expected)
    accepted = np.mean(scores[SAME] > recognizer.threshold())
    assert result.open_set.known_named_rightly == pytest.approx(accepted)


@pytest.mark.parametrize("kind", ["csv", "\t", " "])
def test_a_classical_method_is_fitted_thresholded_and_tested_on_different_folds(kind, tmp_path):
    (result,) = evaluate("all", METHOD, pairs=pair_list(tmp_path, kind), cropped=True)
    for fold in range(3):
        fitting = (fold + 2) % 3 == FOLDS
        features = PCA(3).fit(IMAGES[np.union1d(FIRST[fitting], SECOND[fitting])]).transform(IMAGES)
        scores = -np.square(features[FIRST] - features[SECOND]).sum(axis=1)
        expected = judged(scores, (fold + 1) % 3 == FOLDS, fold == FOLDS)
        assert result.accuracies[fold] == pytest.approx(expected)


def test_both_photos_of_a_pair_are_spoiled(tmp_path):
    options = {"pairs": pair_list(tmp_path), "cropped": True}
    clean, spoiled = evaluate("all", METHOD, spoil="noise=0,1", **options)
    assert clean.accuracies == evaluate("all", METHOD, **options)[0].accuracies
    assert spoiled.equal_error_rate > 0.3 > clean.equal_error_rate


def test_a_pair_with_a_missing_photo_is_wrong_and_every_export_takes_pairs(tmp_path):
    shutil.copytree("all", tmp_path / "all")
    (tmp_path / "all" / photo(0)).unlink()
    files = {"report": "r.html", "table": "t.tex", "predictions": "p.csv"}
    results = evaluate(
        tmp_path / "all",
        ["lda", "pca:n_components=1|5"],
        pairs=pair_list(tmp_path),
        cropped=True,
        **{setting: tmp_path / name for setting, name in files.items()},
    )
    lost = [p for p in results[0].pair_predictions if p.predicted is None]
    assert (len(lost), results[0].failed_detections, len(results[1].chosen)) == (6, 1, 3)
    assert results[0].accuracies[0] <= 18 / 24
    assert "72 pairs in 3 folds" in (tmp_path / "r.html").read_text("utf-8")
    lines = (tmp_path / "p.csv").read_text().splitlines()
    assert lines[1] == f"lda,pairs,1,{photo(0)},{photo(2)},1,,"


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a.png,b.png,1", "Head them fold, first, second, same"),
        ("fold,first,second,same\n1,a,b,maybe", "line 2"),
        ("fold,first,second,same\n1,a,b,1\n1,a,c,0", "fewer than two folds"),
        ("fold,first,second,same\n1,a,b,1\n2,a,c,0", "fold 1 needs pairs"),
        ("fold,first,second,same\n1,a,b,1\n1,a,c,0\n2,d,e,1\n2,d,f,0", "No image of all can be"),
        ("10 300\nAda 1 2", "promises 6000 pairs"),
        ("1\nAda 1 2\nAda one Bob 2", "line 3"),
    ],
)
def test_a_bad_pair_list_is_explained(text, message, tmp_path):
    (tmp_path / "pairs.csv").write_text(text)
    with pytest.raises(InputError, match=message):
        evaluate("all", METHOD, pairs=tmp_path / "pairs.csv", cropped=True)


def test_a_classifier_cannot_verify_pairs(tmp_path):
    with pytest.raises(InputError, match="Give a transformer"):
        evaluate("all", SVC(), pairs=pair_list(tmp_path), cropped=True)
