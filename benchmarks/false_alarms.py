"""How often the checks fire on independent rows, and what they cost.

Run: python -m benchmarks.false_alarms
"""

import argparse
import time
import tracemalloc

import numpy as np
import pandas as pd
from joblib import Parallel, delayed

import qiskit_genbound as gb
from qiskit_genbound.certificates.row_checks.findings import Findings


def continuous(rng, y):
    return rng.normal(size=(len(y), rng.integers(1, 9))) + y[:, None]


def correlated(rng, y):
    return rng.normal(size=(len(y), 1)) + 0.2 * rng.normal(size=(len(y), 4)) + y[:, None]


def heavy_tailed(rng, y):
    return rng.standard_cauchy((len(y), rng.integers(1, 5)))


def blobs(rng, y):
    centres = 10 * rng.normal(size=(rng.integers(2, 11), rng.integers(2, 9)))
    return centres[rng.integers(len(centres), size=len(y))] + rng.normal(
        size=(len(y), centres.shape[1])
    )


def on_a_curve(rng, y):
    return np.sin(rng.normal(size=(len(y), 1)) * [1, 2, 3])


def rounded(rng, y):
    return correlated(rng, y)[:, : rng.integers(1, 5)].round(rng.integers(2))


def small_counts(rng, y):
    return rng.poisson(rng.uniform(0.1, 2) * (1 + y[:, None]), (len(y), rng.integers(1, 9)))


def words(rng, y):
    levels = rng.integers(2, 12, rng.integers(1, 7))
    return pd.DataFrame(
        {f"c{k}": [f"v{v}" for v in rng.integers(n, size=len(y))] for k, n in enumerate(levels)}
    )


def one_hot(rng, y):
    return pd.get_dummies(words(rng, y)).astype(float)


def symptoms(rng, y):
    """Yes-or-no columns that mostly follow a hidden cause."""
    causes = rng.integers(2, size=(4, rng.integers(4, 17)))
    return causes[2 * y + rng.integers(2, size=len(y))] ^ (
        rng.random((len(y), causes.shape[1])) < 0.08
    )


def looked_up(rng, y):
    """Each of two categories brings three numbers with it."""
    return np.hstack([rng.normal(size=(n, 3))[rng.integers(n, size=len(y))] for n in (6, 15)])


def zeros(rng, y):
    return continuous(rng, y) * (rng.random((len(y), 1)) > 0.3)


def mixed_with_gaps(rng, y):
    table = words(rng, y).assign(age=rng.integers(18, 80, len(y)), dose=rng.normal(size=len(y)))
    return table.mask(rng.random(table.shape) < 0.15)


TABLES = [
    continuous,
    correlated,
    heavy_tailed,
    blobs,
    on_a_curve,
    rounded,
    small_counts,
    words,
    one_hot,
    symptoms,
    looked_up,
    zeros,
    mixed_with_gaps,
]
ORDERS = ["as drawn", "by class", "by one column", "by every column"]


def fires(make, order, seed):
    rng = np.random.default_rng([seed, 11])
    y = (rng.random(int(np.geomspace(20, 3000, 50)[seed % 50])) < rng.uniform(0.1, 0.5)).astype(int)
    X = pd.DataFrame(make(rng, y)).rename(columns=str)
    keys = {"by class": ["y"], "by one column": [X.columns[-1]], "by every column": list(X)}
    table = X.assign(y=y).sort_values(keys.get(order, []), kind="stable", ignore_index=True)
    split = gb.Split.shuffled(table[list(X)], table["y"], seed)
    return Findings.of(split, by_class=True) != Findings()


def cost(rows):
    rng, model = np.random.default_rng(0), gb.reuploading_model(4, 6, 3)
    for name, digits in (("distinct rows", 4), ("rows that repeat by chance", 0)):
        X = pd.DataFrame(rng.normal(size=(rows, 6)).round(digits), columns=list("abcdef"))
        y = (X["a"] + X["b"] * X["c"] > 0).astype(int)
        start = time.perf_counter()
        gb.certify(model, X, y, gb.Simulator(), preprocessor=gb.AngleScaler(6), independent=True)
        unchecked, split = time.perf_counter() - start, gb.Split.shuffled(X, y, 0)
        start = time.perf_counter()
        assert Findings.of(split, by_class=True) == Findings()
        seconds = time.perf_counter() - start
        tracemalloc.start()
        Findings.of(split, by_class=True)
        peak = tracemalloc.get_traced_memory()[1] / 2**20
        tracemalloc.stop()
        print(
            f"{rows:,} {name}: checks add {seconds / unchecked:.1%} to {unchecked:.1f} s, "
            f"in {peak:.0f} MiB"
        )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    trials = parser.parse_args().trials
    print(f"| rows | {' | '.join(ORDERS)} |\n|" + "---|" * (len(ORDERS) + 1))
    with Parallel(-1) as pool:
        for make in TABLES:
            rates = [
                np.mean(pool(delayed(fires)(make, o, s) for s in range(trials))) for o in ORDERS
            ]
            cells = " | ".join(f"{rate:.1%}" for rate in rates)
            print(f"| {make.__name__.replace('_', ' ')} | {cells} |", flush=True)
    for rows in (250_000, 1_000_000, 4_000_000):
        cost(rows)


if __name__ == "__main__":
    main()
