"""How often each certificate is wrong, where the true risk is known exactly.

Run: python -m benchmarks.coverage. Rows are drawn from 64 points with 15% of labels flipped, so a
predictor's risk is a finite sum. The model has 18 weights for 32 rows, and overfits. Every trial
runs the whole procedure, scaler and PCA included. Bounds that hold for all weights at once are 1
on so few rows, so they get more, and a smaller model.
"""

import argparse

import numpy as np
from joblib import Parallel, delayed
from scipy.stats import binom

import qiskit_genbound as gb

DELTA, ROWS, SHOTS = 0.05, 32, 15
POINTS = np.random.default_rng(0).normal(size=(64, 5))
NOISE = gb.Depolarizing(0.05)
MODEL, ENCODE_FIRST = gb.reuploading_model(2, 3, 3), gb.reuploading_model(1, 3, 1)
SOUND = {
    "holdout": {},
    "holdout, 15 shots": {"shots": SHOTS},
    "holdout, early stop": {"shots": 64, "early_stop": True},
    "holdout, regression": {"task": "regression", "y_range": (0, 1), "loss": "absolute"},
    "progressive": {"method": "progressive"},
    "occam, grid": {"method": "occam", "prior": "grid"},
    "occam, codebook": {"method": "occam", "prior": "codebook"},
    "pac-bayes": {"method": "pac-bayes"},
    "pac-bayes, learned prior": {"method": "pac-bayes", "prior": "learned"},
    "pac-bayes, randomised": {"method": "pac-bayes", "randomised": True},
    "net": {"method": "net"},
    "trace-norm": {"method": "trace-norm"},
    "chaining": {"method": "chaining"},
    "local": {"method": "local"},
    "best": {"method": "best"},
}
UNIFORM_ROWS = {"net": 200, "trace-norm": 10_000, "chaining": 40_000, "local": 10_000}
UNSOUND = ["control: Bin on training errors", "control: pooling n S shots"]


def chance_of_one(flip):
    return np.where(POINTS[:, 0] + POINTS[:, 1] > 0, 1 - flip, flip)


def true_risk(predictor, flip):
    """Exact, but for a Gaussian predictor and an early vote, which take 20,000 samples."""
    model, task, ones = predictor.model, predictor.task, chance_of_one(flip)
    if predictor.spread is not None or predictor.early_stop:
        said_one = predictor.predict(np.tile(POINTS, (320, 1))).reshape(320, -1).mean(axis=0)
        return np.mean(said_one * (1 - ones) + (1 - said_one) * ones)
    exact, risks = gb.Simulator(NOISE), []
    for weights in predictor.centres:
        f = gb.expectation(model, weights, predictor.angles(POINTS), exact).value
        if not task.zero_one:
            said_one = (1 + f) / 2
        elif predictor.runner.shots:
            said_one = binom.sf(SHOTS // 2, SHOTS, (1 + f) / 2)
        else:
            said_one = f > 0
        risks.append(np.mean(said_one * (1 - ones) + (1 - said_one) * ones))
    return np.dot(risks, predictor.shares)


def trial(name, seed, flip=0.15):
    """(bound, true risk) for one fresh data set."""
    rng = np.random.default_rng([seed, 7])
    index = rng.integers(len(POINTS), size=UNIFORM_ROWS.get(name, ROWS))
    X, y = POINTS[index], (rng.random(len(index)) < chance_of_one(flip)[index]).astype(int)
    options = {"classes": (0, 1), "training": {"starts": 2, "steps": 30}, **SOUND.get(name, {})}
    if "y_range" in options:
        del options["classes"]
    if options.get("prior") == "codebook":
        del options["training"]
    # Draws from so few points are independent, and look just like copies.
    options["independent"] = True
    runner = gb.Simulator(NOISE, options.pop("shots", None), seed)
    model = ENCODE_FIRST if name in UNIFORM_ROWS else MODEL
    if name == UNSOUND[0]:
        weights = gb.train(model, X[:, :3], y, runner, **options["training"]).weights
        padded = np.eye(5, 3)
        found = gb.certify(
            model, X @ padded, y, runner, weights=weights, seen=False, independent=True
        )  # a false promise
        said_one = found.predict(POINTS @ padded)
        return found.risk_bound, np.mean(np.abs(said_one - chance_of_one(flip)))
    found = gb.certify(
        model, X, y, runner, delta=DELTA, preprocessor=gb.AngleScaler.for_model(model), **options
    )
    if name == UNSOUND[1]:
        said_one = (1 + found.predictor.outputs(POINTS)[:, 0]) / 2
        fresh = rng.integers(len(POINTS), size=ROWS)
        labels = rng.random(ROWS) < chance_of_one(flip)[fresh]
        wrong = rng.binomial(SHOTS, np.abs(said_one[fresh] - labels).clip(0, 1)).sum()
        risk = np.mean(said_one + chance_of_one(flip) * (1 - 2 * said_one))
        return gb.bounds.binomial_inverse(wrong, ROWS * SHOTS, DELTA), risk
    return found.risk_bound, true_risk(found.predictor, flip)


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, default=2000)
    parser.add_argument("--flip", type=float, default=0.15, help="0.5 gives random labels")
    parser.add_argument("--jobs", type=int, default=-1)
    parser.add_argument("names", nargs="*", default=[*SOUND, *UNSOUND])
    args = parser.parse_args()
    print("| method | violations | mean bound | mean true risk |\n|---|---|---|---|")
    with Parallel(args.jobs) as pool:
        for name in args.names:
            bound, risk = np.transpose(
                pool(delayed(trial)(name, s, args.flip) for s in range(args.trials))
            )
            print(
                f"| {name} | {np.mean(risk > bound):.2%} | {bound.mean():.3f} | "
                f"{risk.mean():.3f} |",
                flush=True,
            )


if __name__ == "__main__":
    main()
