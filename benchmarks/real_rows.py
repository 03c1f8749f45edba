"""How often the default certificate is wrong on rows that break its theorem's assumptions.

Run: python -m benchmarks.real_rows. Each case gives a (bound, true risk) pair by default, and one
with the protection off. Where the labels are coin flips the risk is 0.5; elsewhere it is a closed
form or an integral over a fine grid.
"""

import argparse
import tempfile
from dataclasses import replace
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd
from joblib import Parallel, delayed
from scipy.signal import lfilter
from scipy.stats import norm
from sklearn.feature_selection import SelectKBest
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import FunctionTransformer

import qiskit_genbound as gb

DELTA, COIN = 0.05, 0.5
QUICK = {"starts": 2, "steps": 30}
# Equally likely values of a standard normal, on which a one-column predictor's risk is summed.
GRID = norm.ppf((np.arange(4000) + 0.5) / 4000)


def classifier(**options):
    return gb.QuantumClassifier(**{"training": QUICK, "head": False, **options})


def on_and_off(X, y, **options):
    fits = (classifier(independent=off, **options).fit(X, y) for off in (False, True))
    return [fit.certificate_ for fit in fits]


def coin_flips(X, y, **options):
    return [(found.risk_bound, COIN) for found in on_and_off(X, y, **options)]


def analysed(table, **options):
    with tempfile.TemporaryDirectory() as folder:
        table.to_csv(path := Path(folder) / "rows.csv", index=False)
        return gb.analyze(path, "reuploading", runner="exact", qfim_rows=0, **options).certificate


def subjects(rng):
    """A shuffled file with ten rows for each of 24 patients."""
    who = rng.permutation(np.repeat(np.arange(24), 10))
    table = pd.DataFrame(rng.normal(size=(24, 4))[who] + 0.1 * rng.normal(size=(240, 4)))
    table = table.add_prefix("f").assign(patient_id=who, label=rng.integers(2, size=24)[who])
    return [(analysed(table, independent=off).risk_bound, COIN) for off in (False, True)]


def pipeline(rng):
    X, y = rng.normal(size=(100, 500)), rng.integers(2, size=100)
    fits = (
        make_pipeline(SelectKBest(k=4), classifier(independent=off)).fit(X, y)
        for off in (False, True)
    )
    return [(fit[-1].certificate_.risk_bound, COIN) for fit in fits]


def search(rng):
    """The refit of a search among twelve single columns."""
    X, y = rng.normal(size=(60, 12)), rng.integers(2, size=60)
    grid = {
        "preprocessor": [
            FunctionTransformer(partial(np.take, indices=[k], axis=1)) for k in range(12)
        ]
    }
    tiny = {"layers": 1, "training": {"starts": 1, "steps": 8}}
    best = GridSearchCV(classifier(**tiny), grid, cv=2).fit(X, y).best_estimator_
    unchecked = classifier(independent=True, preprocessor=best.preprocessor, **tiny).fit(X, y)
    return [(fit.certificate_.risk_bound, COIN) for fit in (best, unchecked)]


def copied(times):
    def case(rng):
        return coin_flips(
            np.tile(rng.normal(size=(60, 4)), (times, 1)), np.tile(rng.integers(2, size=60), times)
        )

    return case


def jittered(rng):
    """Five noisy copies of each row, shuffled."""
    index = rng.permutation(np.tile(np.arange(60), 5))
    X = rng.normal(size=(60, 4))[index] + 0.05 * rng.normal(size=(300, 4))
    return coin_flips(X, rng.integers(2, size=60)[index])


def oversampled(rng):
    """20 of 200 rows are drawn again to 180. The features are noise, and new data is balanced."""
    index = np.r_[np.arange(20, 200), rng.integers(20, size=180)]
    return coin_flips(rng.normal(size=(200, 4))[index], index < 20)


def series(memory):
    def case(rng):
        values = lfilter([1], [1, -memory], rng.normal(size=(1400, 5)), axis=0)[1000:]
        y = values[:, 4] > 0
        return coin_flips(values[:, :4], y) if y.any() and not y.all() else case(rng)

    return case


def missing_cells(rng):
    """The one feature is missing in 30% of either class. Off, those rows are dropped."""
    y = rng.integers(2, size=300)
    X = np.where(rng.random(300) < 0.3, np.nan, 4 * y + rng.normal(size=300))[:, None]
    kept = ~np.isnan(X[:, 0])
    found = [
        classifier(layers=1).fit(X[rows], y[rows]).certificate_ for rows in (slice(None), kept)
    ]
    return [
        (c.risk_bound, 0.7 * np.mean(class_errors(c, GRID, 4 + GRID)) + 0.3 * COIN) for c in found
    ]


def missing_labels(rng):
    """The borderline rows have no label."""
    x = rng.normal(size=400)
    y = np.where(abs(x) < 0.5, np.nan, x + 0.4 * rng.normal(size=400) > 0)
    ones = norm.cdf(GRID / 0.4)
    found = on_and_off(x[:, None], y, layers=1)
    return [(c.risk_bound, np.abs(c.predict(GRID[:, None]) - ones).mean()) for c in found]


def class_errors(found, *by_class):
    return [np.mean(found.predict(x[:, None]) != label) for label, x in enumerate(by_class)]


def quota(rng):
    """200 rows of each class, and new data with 90% in the harder. Off is the overall bound."""
    y = np.repeat([0, 1], 200)
    x = np.where(y, 2 + 2 * rng.normal(size=400), 0.4 * rng.normal(size=400))
    found = classifier(layers=1).fit(x[:, None], y).certificate_
    risk = np.dot([0.1, 0.9], class_errors(found, 0.4 * GRID, 2 + 2 * GRID))
    return [(found.classes.worst, risk), (found.risk_bound, risk)]


def rare_class(rng):
    """The error on 5% positives. Off, the overall bound is read as if it were about them."""
    y = (rng.random(1000) < 0.05).astype(int)
    found = classifier(layers=1).fit((y + rng.normal(size=1000))[:, None], y).certificate_
    missed = class_errors(found, GRID, 1 + GRID)[1]
    return [(found.class_bounds[1], missed), (found.risk_bound, missed)]


def sweep(rng):
    """The best of twelve points. Off is the column for a point on its own."""
    table = pd.DataFrame(rng.normal(size=(100, 2)), columns=["a", "b"])
    with tempfile.TemporaryDirectory() as folder:
        table.assign(label=rng.integers(2, size=100)).to_csv(path := f"{folder}/t.csv", index=False)
        fixed = {"data": path, "layers": 1, "qfim_rows": 0}
        found = gb.sweep(
            {"grid": {"seed": list(range(12))}, "fixed": fixed}, workers=1, progress=False
        )
    return [(found[column].min(), COIN) for column in ("certificate", "certificate_alone")]


def refits(rng):
    """The best of ten fits with no seed. Off, each has a seed of its own."""
    X, y = rng.normal(size=(100, 2)), rng.integers(2, size=100)
    tiny = {"layers": 1, "shots": 1, "training": {"starts": 1, "steps": 8}}
    fits = (
        [classifier(random_state=s, **tiny).fit(X, y) for s in seeds]
        for seeds in ([None] * 10, range(10))
    )
    return [(min(fit.certificate_.risk_bound for fit in ten), COIN) for ten in fits]


def one_row_a_call(rng):
    """A one-shot model is loaded anew for each of 400 rows. Off, each load has the same seed.

    Here the risk is measured, less three standard errors.
    """
    y, truth = rng.integers(2, size=(2, 400))
    X, new = ((4 * labels + rng.normal(size=400))[:, None] for labels in (y, truth))
    found = classifier(layers=1, noise=gb.Depolarizing(0.3), shots=1).fit(X, y).certificate_
    bare, pairs = replace(found.predictor, preprocessor=None), []
    for seed in (None, int(rng.integers(2**31))):
        loaded = (replace(bare, runner=gb.Simulator(bare.runner.noise, 1, seed)) for _ in truth)
        said = [
            each.predict(row[None])[0] for each, row in zip(loaded, found.predictor.angles(new))
        ]
        risk = np.mean(said != truth)
        pairs.append((found.risk_bound, risk - 3 * np.sqrt(risk * (1 - risk) / 400)))
    return pairs


CASES = {
    "subjects": subjects,
    "pipeline": pipeline,
    "search": search,
    "doubled file": copied(2),
    "five copies": copied(5),
    "jittered copies": jittered,
    "oversampled": oversampled,
    "series, 0.99": series(0.99),
    "series, 0.7": series(0.7),
    "missing cells": missing_cells,
    "missing labels": missing_labels,
    "quota sample": quota,
    "rare class": rare_class,
    "sweep": sweep,
    "refits": refits,
    "one row a call": one_row_a_call,
}


def trial(name, seed):
    """((bound, risk) by default, (bound, risk) with the protection off)."""
    return CASES[name](np.random.default_rng([seed, 13]))


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=1000)
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("names", nargs="*", default=list(CASES))
    args = parser.parse_args()
    print("| case | violations | bound is 1 | mean bound | mean true risk | violations when off |")
    print("|---" * 6 + "|")
    with Parallel(args.jobs) as pool:
        for name in args.names:
            found = np.array(pool(delayed(trial)(name, seed) for seed in range(args.trials)))
            (bound, risk), (off_bound, off_risk) = found.transpose(1, 2, 0)
            print(
                f"| {name} | {np.mean(risk > bound):.1%} | {np.mean(bound == 1):.0%} | "
                f"{bound.mean():.3f} | {risk.mean():.3f} | {np.mean(off_risk > off_bound):.1%} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
