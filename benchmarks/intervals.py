"""Do `evaluate`'s intervals and tests keep their word, on many new sets of made-up people?

Each person is a point in 16 dimensions, and each image that point with noise. The two methods see
one half of the dimensions each, so neither is better.

Usage: python benchmarks/intervals.py
"""

import numpy as np
from scipy import stats
from sklearn.preprocessing import FunctionTransformer

from subface import Result, evaluate
from subface.cli.output import print_table

SETS = 400
IMAGES = 10
# People, training images of each, splits, and the noise beside the spread of the people.
CASES = ((15, 1, 10, 0.5), (15, 5, 10, 0.9), (40, 2, 10, 0.8), (40, 5, 1, 0.6))
HALVES = [FunctionTransformer(lambda X, start=start: X[:, start::2]) for start in (0, 1)]


def compared(seed: int, people: int, train: int, splits: int, noise: float) -> list[Result]:
    rng = np.random.default_rng(seed)
    spreads = noise * rng.uniform(0.4, 1.3, (people, 1, 1))
    images = rng.normal(size=(people, 1, 16)) + spreads * rng.normal(size=(people, IMAGES, 16))
    data = images.reshape(-1, 16), np.repeat(range(people), IMAGES)
    return evaluate(data, HALVES, train, splits=splits, open_set=False, jobs=1)


def main() -> None:
    rows = []
    for case in CASES:
        runs = [compared(seed, *case) for seed in range(SETS)]
        truth = np.mean([result.accuracy for run in runs for result in run])
        covered = [first.interval[0] < truth < first.interval[1] for first, _ in runs]
        found = [first.differences[0].p_value < 0.05 for first, _ in runs]
        row = [*case[:3], f"{np.mean(covered):.1%}", f"{np.mean(found):.1%}", None]
        if case[2] > 1:
            naive = [stats.ttest_rel(a.accuracies, b.accuracies).pvalue < 0.05 for a, b in runs]
            row[-1] = f"{np.mean(naive):.1%}"
        rows.append(row)
    headers = ["People", "Train", "Splits", "Covered", "False findings", "By a t-test over splits"]
    print_table(headers, rows)


if __name__ == "__main__":
    main()
