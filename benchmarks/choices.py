"""Coverage of a head, of any estimator, of a comparison's winner, and of the baseline's verdict.

Run: python -m benchmarks.choices. The rows are those of `benchmarks.coverage`, so true risks are
finite sums. Each control makes the mistake that the row above it avoids.
"""

import argparse

import numpy as np
from joblib import Parallel, delayed
from sklearn.feature_selection import SelectKBest
from sklearn.neighbors import KNeighborsClassifier
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import qiskit_genbound as gb
from benchmarks.coverage import DELTA, NOISE, POINTS, ROWS, chance_of_one
from qiskit_genbound.certificates.freezing import freeze
from qiskit_genbound.estimators import baseline

SMALL = gb.scaled_model(2, 4, 2)
# Columns of noise, for a supervised step to be misled by.
WIDE = np.random.default_rng(1).normal(size=(len(POINTS), 300))


def draw(seed, flip, rows=ROWS):
    rng = np.random.default_rng([seed, 8])
    index = rng.integers(len(POINTS), size=rows)
    return index, (rng.random(rows) < chance_of_one(flip)[index]).astype(int)


def risk(predict, flip, points=POINTS, repeats=1):
    said_one = predict(np.tile(points, (repeats, 1))).reshape(repeats, -1).mean(axis=0)
    return np.mean(said_one + chance_of_one(flip) * (1 - 2 * said_one))


def head(seed, flip, shots=None):
    index, y = draw(seed, flip)
    settings = {"noise": NOISE, "shots": shots, "independent": True, "random_state": seed}
    found = gb.QuantumClassifier(**settings).fit(POINTS[index], y).certificate_
    return risk(found.predict, flip, repeats=100 if shots else 1) > found.risk_bound


def pipeline(seed, flip, leak=False):
    index, y = draw(seed, flip)
    points, last = np.c_[POINTS, WIDE], KNeighborsClassifier(3)
    if leak:
        points, estimator = SelectKBest(k=5).fit(points[index], y).transform(points), last
    else:
        estimator = make_pipeline(SelectKBest(k=5), last)
    found = gb.certify_estimator(estimator, points[index], y, seed=seed, independent=True)
    return risk(found.predict, flip, points) > found.risk_bound


def winner(seed, flip, delta=DELTA):
    index, y = draw(seed, flip)
    points = np.c_[POINTS[:, :2], WIDE]
    candidates = {
        k: make_pipeline(
            FunctionTransformer(lambda X, k=k: X[:, k : k + 2]), KNeighborsClassifier(1)
        )
        for k in range(0, 20, 2)
    }
    candidates |= {f"{n} layers": gb.QuantumClassifier(n_qubits=2, layers=n) for n in (1, 2)}
    found = gb.compare(candidates, points[index], y, None, delta, seed, independent=True).best
    return risk(found.predict, flip, points) > found.risk_bound


def verdict(seed, flip):
    index, y = draw(seed, flip, 4 * ROWS)
    scaler = gb.AngleScaler.for_model(SMALL, for_head=True)
    options = {"head": True, "preprocessor": scaler, "independent": True, "seed": seed}
    frozen = freeze(SMALL, POINTS[index], y, gb.Simulator(NOISE), **options)
    said, first = baseline.against_baseline(frozen.measure(), True).verdict, frozen.candidates[0]
    rival = baseline.fitted_baseline(first.proposal.predictor.task, first.split.free, True)[1]
    lead = risk(rival.estimator.predict, flip) - risk(first.proposal.predictor.predict, flip)
    return {"better": lead < 1e-12, "worse": lead > -1e-12, "undecided": False}[said]


CASES = {
    "a head": head,
    "a head, 15 shots": lambda seed, flip: head(seed, flip, 15),
    "certify_estimator around SelectKBest": pipeline,
    "control: SelectKBest on all rows": lambda seed, flip: pipeline(seed, flip, leak=True),
    "the winner of 12": winner,
    "control: each with the whole delta": lambda seed, flip: winner(seed, flip, 12 * DELTA),
    "false verdicts against the baseline": verdict,
}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=200)
    parser.add_argument("--jobs", type=int, default=-1)
    options = parser.parse_args()
    print("| case | violations | on random labels |\n|---|---|---|")
    with Parallel(options.jobs) as pool:
        for name, case in CASES.items():
            shares = (
                np.mean(pool(delayed(case)(s, flip) for s in range(options.trials)))
                for flip in (0.15, 0.5)
            )
            print("| {} | {:.1%} | {:.1%} |".format(name, *shares), flush=True)
