"""The shots saved on loss gradients and on votes. Run: python -m benchmarks.shots"""

import numpy as np

import qiskit_genbound as gb
from benchmarks import tasks


def angles(task, seed):
    (X, y), _ = task.split(seed)
    scaler = task.options.get("preprocessor")
    return X if scaler is None else scaler.fit(X[:40]).transform(X), y


def gradient_ratio(task, steps, shots=1024, trials=30):
    """Our shots over those of plain parameter shift, which shifts every gate on every row equally.

    The squared error falls as 1 / shots, so the ratio at equal error is that of error times shots.
    """
    (X, y), exact, costs = angles(task, 0), gb.Simulator(task.noise), {}
    weights = gb.train(
        task.model, X, y, exact, optimizer="adam", steps=steps, starts=1, seed=0
    ).weights
    truth = gb.loss_gradient(task.model, weights, X, y, exact).value
    for allocation in ("weighted", "uniform"):
        runners = (gb.Simulator(task.noise, shots, seed) for seed in range(trials))
        found = [
            gb.loss_gradient(task.model, weights, X, y, r, allocation=allocation) for r in runners
        ]
        # Plain parameter shift also pays for the dead angles. Their noise is not counted.
        spent = (
            found[0].shots if allocation == "weighted" else len(X) * shots * (1 + 2 * len(weights))
        )
        costs[allocation] = spent * np.mean([np.sum((f.value - truth) ** 2) for f in found])
    return costs["weighted"] / costs["uniform"]


def vote(task, shots=1024, splits=20):
    runs = [
        gb.certify(
            task.model,
            *task.split(s)[0],
            gb.Simulator(task.noise, shots, s),
            early_stop=early,
            **task.options,
        )
        for early in (False, True)
        for s in range(splits)
    ]
    (fixed, all_shots), (early, few) = np.reshape(
        [(r.risk_bound, r.shots) for r in runs], (2, splits, 2)
    ).mean(axis=1)
    return f"{few / all_shots:.2f} | {fixed:.4f} / {early:.4f}"


if __name__ == "__main__":
    print(
        "| task | gradient, after 1 step | after 5 | after 60 | vote | certificate, fixed / "
        "early |\n" + "|---" * 6 + "|"
    )
    for name in tasks.TUNED:
        ratios = [f"{gradient_ratio(tasks.load(name), steps):.2f}" for steps in (1, 5, 60)]
        print(f"| {name} | {' | '.join(ratios)} | {vote(tasks.load(name))} |", flush=True)
