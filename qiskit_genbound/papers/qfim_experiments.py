"""Figures 3 and 4 of the QFIM paper. docs/reproduction.md lists our choices."""

from typing import Any

import numpy as np

from qiskit_genbound.certificates.certify import certify
from qiskit_genbound.certificates.methods.base import quarter
from qiskit_genbound.data.builtin import load_dataset
from qiskit_genbound.models.library import paper_model
from qiskit_genbound.models.noise import Depolarizing
from qiskit_genbound.papers.paper_bounds import paper_bounds
from qiskit_genbound.simulator.runner import Simulator
from qiskit_genbound.streams import Stream, generator
from qiskit_genbound.training.fitting import train
from qiskit_genbound.training.scaler import AngleScaler

_TEST_ROWS = {"iris": 20, "digits": 40}
_PCA_ROWS = 40


def bounds_against_gap(
    data: str, rows: int, layers: int, noise: float, entangler: str, seed: int
) -> list[dict[str, Any]]:
    """Train as the paper does, then measure the gap, its bounds and our certificates."""
    dataset, random = load_dataset(data), generator(seed, Stream.PAPER_ROWS)
    order = random.permutation(len(dataset.y))
    X, y = dataset.X.to_numpy()[order], 2 * dataset.y[order] - 1
    if data == "digits":  # rows of their own fit the PCA, so that the certificates hold
        X, y = (
            AngleScaler(8, standardize=False).fit(X[:_PCA_ROWS]).transform(X[_PCA_ROWS:]),
            y[_PCA_ROWS:],
        )
    else:
        X = X * np.pi / 8
    given, test = slice(rows), slice(-_TEST_ROWS[data], None)
    model, runner = (
        paper_model(X.shape[1], layers, entangler),
        Simulator(Depolarizing(noise), seed=seed),
    )
    start = random.uniform(-np.pi, np.pi, model.n_weights)
    recipe: dict[str, Any] = {
        "optimizer": "natural",
        "loss": "squared",
        "steps": 20,
        "weight_decay": 0,
    }
    weights = train(model, X[given], y[given], runner, initial=start, **recipe).weights

    outputs = runner.values(model, weights, X)[:, 0]
    losses = (y - outputs) ** 2 / 4
    row = {
        "gap": abs(losses[test].mean() - losses[given].mean()),
        "test_error": np.mean(y[test] * outputs[test] <= 0),
    }
    published = paper_bounds(model, weights, X[given], runner, seed=seed)
    for key in ("eq33", "eq34", "eq35"):
        row[key] = published[key].value if key in published else np.nan
        identifiable = published.get(f"{key}_identifiable", published.get(key))
        row[f"{key}_identifiable"] = identifiable.value if identifiable else np.nan
    row["rank"] = published.get("eq33_identifiable", published["eq33"]).terms["d"]
    for method in ("holdout", "occam"):
        options: dict[str, Any] = {"classes": (-1, 1)}
        options |= {"prior": "codebook"} if method == "occam" else {"uncounted": quarter(rows)}
        row[method] = certify(
            model, X[given], y[given], runner, method, seed=seed, **options
        ).risk_bound
    return [{key: float(value) for key, value in row.items()}]
