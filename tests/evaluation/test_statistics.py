import numpy as np
import pytest
from face_stack import face_stack
from scipy import stats
from scipy.special import ndtr
from sklearn.metrics import roc_curve
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import FunctionTransformer

from subface import evaluate
from subface.evaluation.metrics import FALSE_MATCH_RATES, Attempts
from subface.evaluation.splits import random_split
from subface.evaluation.uncertainty import AccuracyParts, holm, interval, paired_test


def tally(right):
    """From whether each image of each person was right, shape (people, images)."""
    weights = np.full(right.size, 1 / right.size)
    clusters = np.repeat(range(len(right)), right.shape[1])
    return AccuracyParts.of(weights, right.ravel() * weights, clusters, np.zeros(len(right)))


def clustered(rng, people=20, images=12, mean=0.8):
    """Some people are much harder than others."""
    return rng.random((people, images)) < rng.beta(2 * mean, 2 - 2 * mean, (people, 1))


@pytest.mark.parametrize("right", [0, 1, 17, 49, 50])
def test_with_one_image_each_the_interval_is_clopper_and_pearsons(right):
    exact = stats.binomtest(right, 50).proportion_ci(method="exact")
    # The sample variance divides by n - 1, which leaves an effective size of 49.
    assert interval(tally(np.arange(50)[:, None] < right)) == pytest.approx(exact, abs=0.003)


def test_the_interval_is_korn_and_graubards():
    right = clustered(np.random.default_rng(0))
    share = right.mean()
    size = share * (1 - share) / stats.sem(right.mean(axis=1)) ** 2
    size *= (stats.t.ppf(0.975, 239) / stats.t.ppf(0.975, 19)) ** 2
    low = stats.beta.ppf(0.025, size * share, size * (1 - share) + 1)
    high = stats.beta.ppf(0.975, size * share + 1, size * (1 - share))
    assert interval(tally(right)) == pytest.approx((low, high))


def test_where_nobody_is_to_blame_the_test_is_the_paired_t_test():
    rng = np.random.default_rng(1)
    first, second = clustered(rng), clustered(rng, mean=0.6)
    expected = stats.ttest_rel(first.mean(axis=1), second.mean(axis=1))
    bounds, p_value = paired_test(tally(first), tally(second))
    assert (*bounds, p_value) == pytest.approx((*expected.confidence_interval(), expected.pvalue))


def test_a_few_people_who_agree_by_chance_prove_nothing():
    first = np.ones((3, 10), bool)
    second = first & (np.arange(10) > 0)
    assert paired_test(tally(first), tally(second))[1] > 0.2
    (low, high), p_value = paired_test(tally(first), tally(first))
    assert (low < 0 < high, p_value) == (True, 1)


def test_holms_adjustment():
    assert holm([0.01, 0.04, 0.03, 0.005, 0.6]) == pytest.approx([0.04, 0.09, 0.09, 0.025, 0.6])
    assert holm([]) == []


@pytest.mark.slow
def test_intervals_cover_and_equal_methods_tie_on_new_draws_of_people():
    halves = [FunctionTransformer(lambda X, h=half: X[:, h::2]) for half in (0, 1)]
    runs = []
    for seed in range(100):
        rng = np.random.default_rng(seed)
        noise = rng.normal(size=(12, 6, 4, 4)) * rng.uniform(0.4, 1.3, (12, 1, 1, 1))
        images = (rng.normal(size=(12, 1, 4, 4)) + noise).reshape(-1, 4, 4)
        data = images, np.repeat(range(12), 6)
        runs.append(evaluate(data, halves, 2, splits=8, open_set=False, jobs=1))
    truth = np.mean([result.accuracy for run in runs for result in run])
    assert np.mean([low < truth < high for low, high in (run[0].interval for run in runs)]) >= 0.9
    assert np.mean([run[0].differences[0].p_value < 0.05 for run in runs]) <= 0.06
    # Taking splits as independent, as many papers do, finds a difference that is not there.
    naive = [stats.ttest_rel(a.accuracies, b.accuracies).pvalue for a, b in runs]
    assert np.mean(np.array(naive) < 0.05) > 0.3


def test_the_variance_is_that_of_really_leaving_each_person_out():
    images, labels = (part[3:] for part in face_stack((8, 8)))
    rows, people = images.reshape(127, -1) * 1.0, labels - 1
    splits = [random_split(people, 1, seed) for seed in range(3)]

    def accuracy(pixels, left_out):
        scores = []
        for split in splits:
            training, test = (
                part[people[part] != left_out] for part in (split.training, split.test)
            )
            model = KNeighborsClassifier(1).fit(rows[training, :pixels], people[training])
            scores.append(model.score(rows[test, :pixels], people[test]))
        return np.mean(scores)

    gains = np.array([accuracy(64, person) - accuracy(5, person) for person in range(13)])
    error = np.sqrt(12 / 13 * np.sum((gains - gains.mean()) ** 2))
    gain = accuracy(64, None) - accuracy(5, None)
    methods = {n: FunctionTransformer(lambda X, n=n: X[:, :n]) for n in (5, 64, 30)}
    few, every, _ = evaluate((images, labels), methods, splits=3, open_set=False)
    ahead, behind = every.differences[0], few.differences[0]
    assert (ahead.other, behind.other) == ("5", "64")
    assert (ahead.gain, behind.gain) == pytest.approx((gain, -gain))
    assert ahead.interval == pytest.approx(stats.t.interval(0.95, 12, gain, error))
    assert ahead.p_value == pytest.approx(2 * stats.t.sf(gain / error, 12))
    assert ahead.p_value < ahead.adjusted_p_value <= 3 * ahead.p_value


def test_the_equal_error_rate_of_two_normal_distributions():
    genuine, impostor = np.random.default_rng(0).normal([[2], [0]], size=(2, 20_000))
    assert Attempts(genuine, impostor).roc().equal_error_rate == pytest.approx(ndtr(-1), abs=0.005)
    perfect = Attempts(np.ones(20), np.zeros(20), refused=5)
    assert perfect.roc().equal_error_rate == pytest.approx(0.2)


@pytest.mark.parametrize("seed", range(10))
def test_the_roc_and_the_best_threshold_with_tied_scores(seed):
    rng = np.random.default_rng(seed)
    same = np.arange(300) < 40
    scores = rng.normal(1.5 * same).round(seed % 3)
    false_rate, true_rate, _ = roc_curve(same, scores, drop_intermediate=False)
    attempts = Attempts(scores[same], scores[~same])
    roc = attempts.roc()
    expected = [true_rate[false_rate <= rate].max() for rate in FALSE_MATCH_RATES]
    assert list(roc.true_match_rates) == pytest.approx(expected)
    assert roc.equal_error_rate == pytest.approx(np.interp(1, false_rate + true_rate, false_rate))
    threshold, accuracy = attempts.best_threshold()
    best = max(np.mean((scores > cut) == same) for cut in [-np.inf, *scores])
    assert accuracy == np.mean((scores > threshold) == same) == best
