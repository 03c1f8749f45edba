"""The experiments behind the Pauli paper's figures. docs/reproduction.md lists our choices."""

import math
from typing import Any

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.models.library import pauli_model
from qiskit_genbound.models.model import Model
from qiskit_genbound.papers.landscape import Landscapes, ascent, random_search
from qiskit_genbound.simulator.runner import Simulator
from qiskit_genbound.training.optimisers import spsa

_QUBITS = 5
_TEST_ROWS = 1000


def random_model(count: int, random: np.random.Generator) -> Model:
    """The paper's circuit with that many generators, uniform over all strings but the identity."""
    codes = random.integers(1, 4**_QUBITS, count)
    return pauli_model(
        ["".join("IXYZ"[code >> 2 * q & 3] for q in range(_QUBITS)) for code in codes]
    )


def generalization_gap(generators: int, rows: int, epochs: int, seed: int) -> list[dict[str, Any]]:
    """One box-plot point of Figure 1: fit a random teacher by SPSA, and measure the gap in MSE."""
    random, runner = np.random.default_rng([seed, generators, rows]), Simulator(seed=0)
    X = random.uniform(0, 2 * math.pi, (rows + _TEST_ROWS, 1))
    y = runner.values(random_model(5, random), random.uniform(-0.01, 0.01, 5), X)[:, 0]
    student = random_model(generators, random)

    def error(weights: Array, part: slice = slice(rows)) -> float:
        residuals = runner.values(student, weights, X[part])[:, 0] - y[part]
        return float(residuals @ residuals) / len(residuals)

    start = random.uniform(-1, 1, generators)
    steps: list[float] = []
    weights = spsa(
        error,
        start,
        epochs,
        steps.append,
        0.01,
        random,
        probe=0.01,
        momentum=0.5,
        done=lambda w: error(w) < 1e-8,
    )
    train, test = error(weights), error(weights, slice(rows, None))
    return [{"train_mse": train, "test_mse": test, "gap": test - train, "epochs_run": len(steps)}]


def complexity_trials(
    generators: int, rows: int, samples: int, domain: str, redraw: bool, trials: int, block: int
) -> list[dict[str, Any]]:
    """Some trials of Algorithm 1, each with our ascent on the same rows and signs.

    Args:
        samples: N_theta for each generator.
        domain: "full" is [0, 2 pi]^L and "restricted" is [0, 1 / sqrt(L)]^L.
        redraw: New generators for every trial; otherwise the first L of one fixed list.
        block: Which trials these are, and so their seed.
    """
    random = np.random.default_rng([block, generators, rows, redraw, domain == "full"])
    side = 2 * math.pi if domain == "full" else generators**-0.5
    low, high = np.zeros(generators), np.full(generators, side)
    wraps, results, maker = np.full(generators, domain == "full"), [], None
    for trial in range(trials):
        if redraw or maker is None:
            model = random_model(generators, random if redraw else np.random.default_rng(0))
            maker = Landscapes(model, Simulator(seed=0))
        X, signs = random.uniform(0, 2 * math.pi, (rows, 1)), random.choice([-1.0, 1.0], rows)
        landscape = maker.of_sum(signs @ maker.states(X) / rows, X[0])
        searched = random_search(landscape, low, high, samples * generators, random)
        climbed = ascent(landscape, low, high, wraps, 32, 80, random)
        found = {"random_search": searched, "ascent": climbed}
        if domain == "restricted":
            # The value at any fixed point averages to zero, and here it is most of the noise.
            centre = float(landscape(high[None] / 2, False)[0][0])
            found = {name: value - centre for name, value in found.items()} | {
                "as_printed": searched
            }
        results.append({"trial": block * trials + trial, "as_printed": searched, **found})
    return results
