import shutil
import weakref

import joblib
import numpy as np
import pytest
from face_stack import face_stack
from PIL import Image
from scenes import blank, write_people
from scipy.sparse import csr_array
from sklearn import decomposition
from sklearn.discriminant_analysis import LinearDiscriminantAnalysis
from sklearn.model_selection import GridSearchCV
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer, Normalizer
from sklearn.svm import SVC

from subface import ICA, PCA, Recognizer, TwoDPCA, evaluate, reproduce
from subface.errors import InputError, NotEnoughDataError
from subface.evaluation import extraction, identification, metrics
from subface.evaluation.paper import PUBLISHED, TRAIN
from subface.evaluation.splits import random_split
from subface.faces.face import Face
from subface.faces.method import Method
from subface.methods.table import METHODS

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


@pytest.mark.parametrize(
    "spec", ["pca:", "k2dpca:", "2dlda:distance=cosine,", "2dpca:distance=columns,"]
)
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
    names = [name for name in METHODS if name not in ("gabor-k2dpca", "ebgm", "sface")]
    check_that_they_run(names, face_stack((32, 32)))


@pytest.mark.slow
def test_the_methods_that_align_run():
    check_that_they_run(["gabor-k2dpca", "ebgm:size=32x40"], face_stack((32, 32), 6))


def check_that_they_run(names, data):
    results = evaluate(data, names, 3, splits=1)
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
    assert fitted == {images[index].tobytes() for index in random_split(labels - 1, 3, 0).training}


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
    lost = [np.isin(random_split(people, 2, seed).test, [4, 9]).mean() for seed in range(4)]
    (result,) = evaluate(tmp_path, train=2, splits=4)
    assert result.failed_detections == 2
    assert "4.jpg" in result.unreadable[0]
    assert result.no_face == ("Ada/4.png",)
    assert result.accuracies == pytest.approx(1 - np.array(lost))


def test_the_scale_of_the_pixels_does_not_matter():
    images, labels = face_stack((32, 32), people=3)
    whole, tiny = (
        evaluate((images * scale, labels), ["kpca", "gabor-k2dpca"], 2, splits=1)
        for scale in (1.0, 1e-4)
    )
    assert [r.accuracy for r in whole] == pytest.approx([r.accuracy for r in tiny], abs=0.03)


def test_threads_give_the_same_results():
    calls = []
    arguments = face_stack(), ["pca", "2dlda"], [2, 3]
    shared = evaluate(*arguments, splits=3, jobs=2, progress=lambda *call: calls.append(call))
    assert [r.accuracies for r in shared] == [
        r.accuracies for r in evaluate(*arguments, splits=3, jobs=1)
    ]
    assert calls == [(done, 12) for done in range(1, 13)]


@pytest.mark.slow
def test_splits_spread_over_a_dask_cluster():
    distributed = pytest.importorskip("distributed")
    arguments = face_stack(people=6), ["pca", "lda"], 2
    options = {"host": "127.0.0.1", "dashboard_address": None, "threads_per_worker": 2}
    with (
        distributed.LocalCluster(n_workers=1, **options) as cluster,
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


@pytest.mark.slow
def test_orl_reproduces_and_the_default_halves_the_papers_error(data, monkeypatch):
    monkeypatch.setitem(PUBLISHED, "orl", {"k2dpca": PUBLISHED["orl"]["k2dpca"]})
    cells = reproduce(orl=data / "mat/ORL_32x32.mat")
    for train in (2, 3, 4, 5):
        column = {cell.method: cell for cell in cells if cell.train == train}
        paper = column["k2dpca"]
        assert 1 - column["gabor-k2dpca"].accuracy <= (1 - paper.published) / 2
        assert paper.accuracy == pytest.approx(paper.published, abs=0.03)


@pytest.mark.slow
def test_on_yale_the_default_halves_the_papers_error(data):
    results = evaluate(data / "mat/Yale_32x32.mat", train=TRAIN, open_set=False)
    for result, published in zip(results, PUBLISHED["yale"]["k2dpca"], strict=True):
        assert 1 - result.accuracy <= (1 - published / 100) / 2


def test_a_recognizer_is_a_method_and_a_dict_gives_labels():
    methods = {"Mine": Recognizer("pca:n_components=4"), "By name": "pca:n_components=4"}
    mine, named = evaluate(face_stack(), methods, splits=2)
    assert (mine.label, mine.method, named.label) == ("Mine", "pca:n_components=4", "By name")
    assert mine.accuracies == named.accuracies
    assert (mine.differences[0].other, mine.differences[0].p_value) == ("By name", 1)


@pytest.mark.parametrize(
    "classifier",
    [
        make_pipeline(TwoDPCA(2), SVC(kernel="linear")),
        make_pipeline(PCA(5), KNeighborsClassifier(3)),
        GridSearchCV(make_pipeline(TwoDPCA(), SVC()), {"twodpca__n_components": [1, 3]}, cv=2),
    ],
)
@pytest.mark.parametrize("people", [2, 13])
def test_a_classifier_scores_what_it_predicts(classifier, people):
    images, labels = face_stack(people=people)
    (result,) = evaluate((images, labels), classifier, 4, splits=1)
    split = random_split(labels - 1, 4, 0)
    classifier.fit(images[split.training], labels[split.training])
    assert result.accuracy == classifier.score(images[split.test], labels[split.test])
    assert (result.open_set, result.cmc[-1]) == (None, 1)
    assert result.equal_error_rate < 0.3


class Colours(Method):
    """Sees a face wherever there is any colour, and knows people by that alone."""

    spec = fingerprint = "colours"
    dtype, width = np.dtype(np.float32), 3

    def __init__(self):
        self.batches, self.photos, self.most_photos = [], weakref.WeakSet(), 0

    def detect(self, photo, search):
        self.photos.add(photo)
        self.most_photos = max(self.most_photos, len(self.photos))
        crop = photo.pixels[:1, :1].copy()
        return [Face((0, 0, 1, 1), crop, search.cropped)] if np.ptp(crop) else []

    def embed(self, faces):
        self.batches.append(len(faces))
        return np.array([face.crop.ravel() for face in faces], np.float32)

    def centroid(self, templates):
        return templates.mean(axis=0)

    def fit(self, enrolled):
        self.means = enrolled.centroids
        return self

    def search(self, templates, top):
        scores = templates @ self.means.T
        rows = np.argsort(-scores, axis=1)[:, :top]
        return rows, np.take_along_axis(scores, rows, axis=1)


@pytest.mark.parametrize("source", ["photos", "crops", "arrays"])
def test_a_method_has_its_own_detector_colour_and_batches(source, tmp_path):
    labels = np.repeat([0, 1, 2], 20)
    images = np.tile((200 * np.eye(3, dtype=np.uint8))[labels, None, None], (1, 8, 8, 1))
    images[0] = 90
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        Image.fromarray(image).save(tmp_path / f"subject{label}_{number:02}.png")
    data, method = (images, labels) if source == "arrays" else tmp_path, Colours()
    (result,) = evaluate(
        data, method, 5, splits=1, cropped=source == "crops", open_set=False, jobs=1
    )
    assert (result.failed_detections, result.accuracy) == (1, pytest.approx(44 / 45))
    assert (sum(method.batches), max(method.batches)) == (59, extraction._BATCH)
    assert method.most_photos <= 2


def test_colour_arrays_are_grey_to_the_classical_methods():
    images, labels = face_stack(people=4)
    colour, grey = (
        evaluate((stack, labels), "2dpca", splits=2)[0]
        for stack in (np.stack([images / 255] * 3, axis=3), images)
    )
    assert colour.cmc == grey.cmc


def test_crops_of_several_sizes_are_brought_to_the_usual_one(tmp_path):
    images, labels = face_stack((46, 56), people=3)
    for number, (image, label) in enumerate(zip(images, labels, strict=True)):
        Image.fromarray(image[: 56 - number // 29]).save(tmp_path / f"subject{label}_{number}.png")
    own, usual = evaluate(tmp_path, ["pca", "pca:size=32x40"], splits=1, cropped=True)
    assert own.true_match_rates == usual.true_match_rates


@pytest.mark.slow
def test_a_network_runs_beside_the_default(data):
    photos = data / "caltech"
    options = {"train_files": "man_0[12]/*[05].jpg", "test_files": "man_0[12]/*[19].jpg"}
    for result in evaluate(photos, ["sface", "gabor-k2dpca"], **options):
        assert (result.accuracy, result.failed_detections) == (1, 0)


def test_blocks_of_test_images_give_the_same_results(monkeypatch):
    methods, options = ["2dpca", "pca:distance=cosine"], {"splits": 1, "best_dimension": True}
    whole = evaluate(face_stack(), methods, 2, **options)
    monkeypatch.setattr(identification, "_MOST_SCORES", 100)
    monkeypatch.setattr(metrics, "_IN_CACHE", 200)
    assert evaluate(face_stack(), methods, 2, **options) == whole
