import csv

import numpy as np
import pytest
from face_stack import face_stack
from matplotlib.figure import Figure
from PIL import Image
from scenes import write_people
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer

from subface import Recognizer, evaluate
from subface.errors import InputError
from subface.evaluation import plots
from subface.evaluation.dataset import DataSet
from subface.evaluation.extraction import DecodedImage, Options
from subface.evaluation.findings import by_column
from subface.evaluation.splits import random_split
from subface.evaluation.spoiling import KINDS, Spoil


@pytest.mark.parametrize("kind", KINDS)
@pytest.mark.parametrize("shape", [(112, 92), (60, 40, 3)])
def test_a_level_is_the_share_of_the_face_that_is_replaced(kind, shape):
    face = np.random.default_rng(0).uniform(1, 2, shape)
    before = np.zeros(shape[:2], bool)
    for level in (0, 0.1, 0.4, 1):
        spoiled = Spoil(kind, level).applied(face, 3)
        hit = (spoiled != face).reshape(*shape[:2], -1).any(axis=2)
        assert hit.mean() == pytest.approx(level, abs=0.02)
        assert np.isin(spoiled[hit], [face.min(), face.max()]).all()
        assert (before & ~hit).sum() <= 1  # the brightest or darkest pixel may stay as it was
        before = hit
        if level == 0.1:
            is_block = hit.sum() >= hit.any(axis=0).sum() * hit.any(axis=1).sum() - 2
            assert is_block == (kind == "occlusion")
            assert not np.array_equal(Spoil(kind, level).applied(face, 4), spoiled)


@pytest.mark.parametrize("which", ["test", "train", "both"])
def test_accuracy_is_that_of_spoiling_the_images_by_hand(which):
    images, labels = face_stack()
    methods = {"a": FunctionTransformer(), "b": "pca", "c": FunctionTransformer()}
    options = {"spoil": "occlusion=0,0.7", "spoil_images": which, "open_set": False}
    clean, spoiled, *_, again = evaluate((images, labels), methods, 2, splits=2, **options)
    dirty = np.array([Spoil("occlusion", 0.7).applied(image, n) for n, image in enumerate(images)])
    training = (images if which == "test" else dirty).reshape(130, -1) * 1.0
    test = (images if which == "train" else dirty).reshape(130, -1) * 1.0
    for seed, accuracy in enumerate(spoiled.accuracies):
        split = random_split(labels - 1, 2, seed)
        model = KNeighborsClassifier(1).fit(training[split.training], labels[split.training])
        assert accuracy == model.score(test[split.test], labels[split.test])
    assert again.accuracies == spoiled.accuracies
    assert spoiled.accuracy < clean.accuracy - 0.1
    assert clean.cmc == evaluate((images, labels), methods["a"], 2, splits=2)[0].cmc
    assert (spoiled.spoil, spoiled.level) == ("occlusion", 0.7)
    assert (spoiled.protocol, spoiled.column) == ("2 per person", "2 per person, occlusion 0.7")


def test_only_a_share_of_the_training_images_may_be_spoiled():
    images, labels = face_stack()
    seen = []
    spy = FunctionTransformer(lambda X: seen.append(X) or X)
    options = {"spoil": {"noise": 0.5}, "spoil_images": "train", "spoil_share": 0.25}
    evaluate((images, labels), spy, 8, splits=1, open_set=False, **options)
    clean = {image.tobytes() for image in images}
    training, test = ([row.astype(np.uint8).tobytes() in clean for row in X] for X in seen)
    assert (np.mean(training), np.mean(test)) == (pytest.approx(0.75, abs=0.05), 1)


def test_in_a_whole_photo_the_face_is_spoiled(tmp_path):
    write_people(tmp_path, photos=2)
    data = DataSet.load(tmp_path).with_copies(np.array([0]), Spoil("occlusion", 0.3))
    x, y, width, height = Recognizer().detect(data.sources[0])[0].box
    spoiled = DecodedImage(data, len(data.people) - 1, Options()).pixels
    changed = np.atleast_3d(spoiled != np.asarray(Image.open(data.sources[0]))).any(axis=2)
    assert changed.sum() == changed[y : y + height, x : x + width].sum()
    assert changed.sum() / (width * height) == pytest.approx(0.3, abs=0.02)
    clean, hidden = evaluate(tmp_path, splits=1, spoil="noise=0,1")
    assert (clean.accuracy, clean.failed_detections) == (1, 0)
    assert (hidden.accuracy, hidden.failed_detections) == (0, 3)


def test_several_data_sets_and_levels_give_one_table(tmp_path):
    sets = {r"\textsc{Few}": face_stack(people=3), "More": face_stack((8, 8), people=5)}
    methods = {r"$\ell_2$": "pca", "[b]": "2dpca"}
    options = {"splits": 1, "spoil": ["occlusion=0,0.5"], "open_set": False}
    files = [tmp_path / "t.tex", tmp_path / "t.csv"]
    results = evaluate(sets, methods, table=files, latex_labels=True, **options)
    alone = evaluate(sets["More"], methods, **options)
    assert [r.cmc for r in results if r.data == "More"] == [r.cmc for r in alone]
    lines = files[0].read_text().splitlines()
    assert lines[5].startswith(
        r" & \multicolumn{2}{c}{{\textsc{Few}}} & \multicolumn{2}{c}{{More}}"
    )
    assert lines[7] == "Method" + " & occlusion 0 & occlusion 0.5" * 2 + r" \\"
    assert [line.split(" & ")[0] for line in lines[9:11]] == [r"{$\ell_2$}", "{[b]}"]
    with files[1].open() as file:
        rows = [(row["data"], row["spoil"], row["level"]) for row in csv.DictReader(file)]
    assert rows == [(name, "occlusion", level) for name in sets for level in ("0", "0.5")] * 2
    evaluate(sets, methods, table=files[0], **options)
    assert r"\$\textbackslash{}ell\_2\$" in files[0].read_text()


def test_the_report_draws_accuracy_against_the_level_for_each_data_set(tmp_path):
    sets = {"<A>": face_stack(people=3), "B": face_stack((8, 8), people=3)}
    results = evaluate(sets, "pca", splits=1, spoil="noise=0.5,0", open_set=False)
    charts = plots.overviews(by_column(results))
    assert [chart.title for chart in charts] == ["<A>, 1 per person", "B, 1 per person"]
    charts[1].draw(axes := Figure().subplots())
    expected = [[0, 100 * results[3].accuracy], [50, 100 * results[2].accuracy]]
    assert axes.lines[0].get_xydata().tolist() == expected
    evaluate(sets, "pca", splits=1, spoil="noise=0.5", report=tmp_path / "r.html")
    page = (tmp_path / "r.html").read_text("utf-8")
    assert page.count('alt="Accuracy against noise') == 2
    assert 'alt="A face with noise 0.5"' in page
    assert "&lt;A&gt; has 30 images" in page
    assert "<A>" not in page


def test_data_sets_of_one_name_are_told_apart(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    images, labels = face_stack(people=3)
    (tmp_path / "b").mkdir()
    for path in ("a.npz", "b/a.npz", "b/c.npz"):
        np.savez(path, images=images, labels=labels)

    def names(*data):
        return [r.data.replace("\\", "/") for r in evaluate(list(data), "pca", splits=1)]

    assert names("a.npz", "b/c.npz", (images, labels)) == ["a.npz", "c.npz", "data set 3"]
    assert names("a.npz", "b/a.npz") == ["a.npz", "b/a.npz"]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        *[
            ({"spoil": spoil}, "occlusion or noise")
            for spoil in ("blur=1", "noise", "noise=20", "noise=nan", "noise=a", {"noise": []}, 0.2)
        ],
        ({"spoil": "noise=0", "spoil_images": "all"}, "test, train or both"),
        ({"spoil": "noise=0", "spoil_share": 20}, "spoil_share"),
        ({"spoil_images": "train"}, "with `spoil`"),
        ({"data": []}, "at least one"),
    ],
)
def test_what_cannot_be_meant_is_refused(options, message):
    with pytest.raises(InputError, match=message):
        evaluate(**{"data": face_stack(), "method": "pca", **options})
