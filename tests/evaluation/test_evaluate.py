import shutil

import joblib
import numpy as np
import pytest
from face_stack import face_stack
from PIL import Image
from scenes import blank, write_people
from scipy.sparse import csr_array
from scipy.special import ndtr
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer

from subface import ICA, TwoDPCA, evaluate, reproduce
from subface.errors import InputError, NotEnoughDataError
from subface.evaluation import metrics, running
from subface.evaluation.protocol import split
from subface.recognizer.methods import METHODS

pytestmark = pytest.mark.filterwarnings("ignore::sklearn.exceptions.ConvergenceWarning")


def textbook(components, train, splits):
    images, labels = face_stack()
    rows = images.reshape(len(images), -1)
    accuracies = []
    for seed in range(splits):
        rng = np.random.default_rng(seed)
        chosen = np.concatenate([10 * person + rng.permutation(10)[:train] for person in range(13)])
        rest = np.setdiff1d(np.arange(130), chosen)
        pca = decomposition.PCA(components, svd_solver="full")
        model = make_pipeline(pca, KNeighborsClassifier(1)).fit(rows[chosen], labels[chosen])
        accuracies.append(model.score(rows[rest], labels[rest]))
    return accuracies


def test_accuracy_is_that_of_the_protocol_written_out():
    own = decomposition.PCA(8, svd_solver="full")
    for result in evaluate(face_stack(), ["pca:n_components=8", own], 2, splits=3):
        expected = textbook(8, 2, 3)
        assert result.accuracies == pytest.approx(expected)
        assert (result.accuracy, result.std) == pytest.approx((np.mean(expected), np.std(expected)))
        assert (result.cmc[0], result.cmc[-1]) == pytest.approx((result.accuracy, 1))
        assert result.best_dimension is None
    assert not hasattr(own, "components_")


@pytest.mark.parametrize("spec", ["pca:", "k2dpca:", "2dlda:distance=cosine,"])
def test_one_fit_gives_the_accuracy_of_every_dimension(spec):
    whole, *parts = evaluate(
        face_stack(),
        [f"{spec}n_components={d}" for d in (6, 2, 4)],
        2,
        splits=2,
        best_dimension=True,
    )
    curve = whole.accuracy_by_dimension
    assert [curve[5], curve[1], curve[3]] == pytest.approx([r.accuracy for r in (whole, *parts)])
    best = whole.best_dimension
    assert best.optimistic
    assert best.accuracy == curve[best.dimension - 1] == max(curve)


def test_every_method_runs():
    names = [name for name in METHODS if name != "sface"]  # which tests/network covers
    results = evaluate(face_stack((32, 32)), names, 3, splits=1)
    assert [result.method for result in results] == names
    for result in results:
        assert result.accuracy > 0.7, result
        assert 0 <= result.equal_error_rate < 0.25
        assert result.open_set.known_named_rightly > 0
        assert result.seconds.fit > 0


def test_pipelines_supervised_transformers_and_stacks_all_work():
    methods = [
        make_pipeline(decomposition.PCA(15), LinearDiscriminantAnalysis()),
        make_pipeline(TwoDPCA(3), Normalizer()),
        FunctionTransformer(np.sqrt),
    ]
    assert all(result.accuracy > 0.85 for result in evaluate(face_stack(), methods, 4, splits=1))


def test_components_that_half_of_the_people_cannot_give_spoil_nothing():
    ours, theirs = evaluate(
        face_stack(), ["lda:n_components=12", decomposition.PCA(30)], 3, splits=1
    )
    assert ours.open_set.known_named_rightly > 0
    assert theirs.open_set is None
    assert theirs.accuracy > 0.8


def test_no_test_image_is_ever_fitted():
    images, labels = face_stack()
    fitted = set()

    class Spy(FunctionTransformer):
        def fit(self, X, y=None):
            fitted.update(row.astype(np.uint8).tobytes() for row in X)
            return super().fit(X, y)

    evaluate((images, labels), Spy(), 3, splits=1, best_dimension=True)
    assert fitted == {images[index].tobytes() for index in split(labels - 1, 3, 0)[0]}


def test_the_equal_error_rate_of_two_normal_distributions():
    genuine = np.arange(40_000) % 2 == 0
    scores = np.random.default_rng(0).normal(2.0 * genuine)
    rates, equal = metrics.verification(genuine, scores, 20_000)
    assert equal == pytest.approx(ndtr(-1), abs=0.005)
    assert np.interp(ndtr(-2), metrics.FALSE_MATCH_RATES, rates) == pytest.approx(0.5, abs=0.02)
    assert metrics.verification(genuine, genuine * 1.0, 25_000)[1] == pytest.approx(0.2)


def test_copies_across_a_split_are_counted():
    images, labels = face_stack()
    images = images.copy()
    images[:10] = images[0]
    assert evaluate((images, labels), "pca", 3, splits=2)[0].duplicates == 7
    assert evaluate(face_stack(), "pca", 3, splits=2)[0].duplicates == 0


def test_folders_flat_folders_lists_and_arrays_agree(tmp_path):
    images, labels = face_stack(people=4)
    (tmp_path / "flat").mkdir()
    lines = ["path,name"]
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        path = tmp_path / f"nested/subject{label}/{number % 10}.png"
        path.parent.mkdir(parents=True, exist_ok=True)
        Image.fromarray(image).save(path)
        shutil.copy(path, tmp_path / f"flat/subject{label}.mood{number % 10}")
        lines.append(f"{path.relative_to(tmp_path)},subject{label}")
    (tmp_path / "list.csv").write_text("\n".join(lines))
    np.savez(tmp_path / "faces.npz", images=images, labels=labels)
    expected = evaluate((images, labels), "2dpca", 2, splits=2)
    for name in ("nested", "flat", "list.csv", "faces.npz"):
        assert evaluate(tmp_path / name, "2dpca", 2, splits=2, cropped=True) == expected


def test_a_missing_face_or_an_unreadable_photo_counts_as_wrong(tmp_path):
    write_people(tmp_path, photos=4)
    blank().save(tmp_path / "Ada/4.png")
    (tmp_path / "Bob/4.jpg").write_bytes(b"")
    people = np.repeat([0, 1, 2], [5, 5, 4])
    lost = [np.isin(split(people, 2, seed)[1], [4, 9]).mean() for seed in range(4)]
    (result,) = evaluate(tmp_path, train=2, splits=4)
    assert result.failed_detections == 2
    assert "4.jpg" in result.unreadable[0]
    assert result.accuracies == pytest.approx(1 - np.array(lost))


def test_the_scale_of_the_pixels_does_not_matter():
    images, labels = face_stack((32, 32), people=5)
    whole, tiny = (
        evaluate((images * scale, labels), ["kpca", "gabor-k2dpca"], 2, splits=1)
        for scale in (1.0, 1e-4)
    )
    assert [r.accuracy for r in whole] == pytest.approx([r.accuracy for r in tiny], abs=0.03)


def test_threads_give_the_same_results(monkeypatch):
    monkeypatch.setattr(running, "_WORTH_A_THREAD", 0)
    calls = []
    arguments = face_stack(), ["pca", "2dlda"], [2, 3]
    shared = evaluate(*arguments, splits=3, jobs=2, progress=lambda *call: calls.append(call))
    assert [r.accuracies for r in shared] == [
        r.accuracies for r in evaluate(*arguments, splits=3, jobs=1)
    ]
    assert calls == [(done, 12) for done in range(1, 13)]


def test_splits_spread_over_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    arguments = face_stack(), ["pca", "lda"], 2
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 1}
    with (
        distributed.LocalCluster(n_workers=2, **options) as cluster,
        cluster.get_client() as client,
    ):
        with joblib.parallel_config(backend="dask"):
            spread = evaluate(*arguments, splits=5)
        executed = client.run(lambda dask_worker: dask_worker.state.executed_count)
    assert sum(executed.values()) > 0
    for remote, local in zip(spread, evaluate(*arguments, splits=5, jobs=1), strict=True):
        assert (remote.accuracies, remote.open_set) == (local.accuracies, local.open_set)


@pytest.mark.parametrize(
    ("options", "error", "message"),
    [
        ({"train": 10}, NotEnoughDataError, "nothing to test"),
        ({"method": "lda"}, NotEnoughDataError, "lda, trained on 1 per person.*just one"),
        ({"train": 0}, InputError, "train"),
        ({"train": []}, InputError, "train"),
        ({"splits": 0}, InputError, "splits"),
        ({"splits": 10**9}, InputError, "limit"),
        ({"jobs": 0}, InputError, "jobs"),
        ({"size": "big"}, InputError, "not a size"),
        ({"false_alarms": 5}, InputError, "false_alarms"),
        ({"method": []}, InputError, "at least one"),
        ({"method": decomposition.PCA}, InputError, "transformer"),
        ({"report": "faces.mat"}, InputError, "html"),
        ({"data": "no/such/place"}, InputError, "no such file"),
        ({"data": np.ones((4, 8, 8))}, InputError, "tuple"),
        ({"data": (np.ones((4, 8, 8)), [1, 2])}, InputError, "one label per image"),
        ({"data": (np.ones((4, 8, 8)), [1] * 4)}, InputError, "two people"),
        ({"data": ([np.ones((8, 8)), np.ones((9, 9))], [1, 2])}, InputError, "one size"),
    ],
)
def test_what_cannot_work_is_explained(options, error, message):
    with pytest.raises(error, match=message):
        evaluate(**{"data": face_stack(), "method": "pca", **options})


def test_sparse_features_score_as_dense_ones():
    methods = [FunctionTransformer(csr_array), FunctionTransformer()]
    sparse, dense = evaluate(face_stack(people=4), methods, splits=1)
    assert sparse.cmc == dense.cmc


def test_unordered_components_get_no_best_dimension_by_name_or_as_an_estimator():
    results = evaluate(face_stack(people=4), ["ica", ICA(3)], 2, splits=1, best_dimension=True)
    assert [result.best_dimension for result in results] == [None, None]


@pytest.mark.parametrize(("name", "file"), [("orl", "ORL_32x32"), ("yale", "Yale_32x32")])
def test_the_default_halves_the_papers_error_and_orl_reproduces(name, file, data):
    cells = reproduce(**{name: data / f"mat/{file}.mat"})
    for train in (2, 3, 4, 5):
        column = {cell.method: cell for cell in cells if cell.train == train}
        paper = column["k2dpca"]
        assert 1 - column["gabor-k2dpca"].accuracy <= (1 - paper.published) / 2
        if name == "orl":
            assert paper.accuracy == pytest.approx(paper.published, abs=0.03)
