"""A one-qubit model in closed form, and SciPy's tail bounds. Nothing here calls ours."""

import numpy as np
from qiskit import QuantumCircuit
from qiskit.circuit import Parameter, ParameterVector
from scipy.optimize import brentq
from scipy.special import rel_entr
from scipy.stats import beta

import qiskit_genbound as gb

RATE, DELTA = 0.1, 0.05
NOISE = gb.Depolarizing(RATE)
# The noise after the weights leaves the observable this norm. The last weight cannot affect it.
NORM, LIVE = 1 - RATE, 2


def model(observable=None, doubled=False):
    x, w, circuit = Parameter("x"), ParameterVector("w", 3), QuantumCircuit(1)
    circuit.ry(x, 0)
    for _ in range(1 + doubled):
        circuit.ry(w[0], 0)
    circuit.rx(w[1], 0)
    circuit.rz(w[2], 0)
    return gb.Model(circuit, [x], w, observable)


MODEL = model()


def output(weights, X, doubled=False):
    w = np.asarray(weights)
    return NORM**2 * np.cos(np.ravel(X) + (1 + doubled) * w[..., 0]) * np.cos(w[..., 1])


def rows(count, regression=False, seed=0, flip=0.08):
    """Noisy labels of a turned cosine, with few rows near its zeros, and the task's options."""
    rng = np.random.default_rng(seed)
    X = rng.normal(0, 0.6, (count, 1)) + np.pi * rng.integers(2, size=(count, 1)) - 1
    signal = np.cos(X[:, 0] + 1)
    if regression:
        return X, (0.6 * signal + rng.normal(0, 0.2, count)).clip(-1, 1)
    return X, ((signal > 0) != (rng.random(count) < flip)).astype(int)


def losses(outputs, y, loss=None, slack=0.0):
    """The error rate's loss with ties as errors, or a regression's over the range [-1, 1]."""
    if loss is None:
        return ((2 * y - 1) * outputs <= slack + 1e-12).astype(float)
    return np.minimum((np.abs(outputs - y) + slack) / 2, 1) ** {"squared": 2, "absolute": 1}[loss]


def klinv(q, budget):
    def excess(r):
        return rel_entr(q, r) + rel_entr(1 - q, 1 - r) - budget

    return 1.0 if excess(1 - 1e-15) <= 0 else brentq(excess, q, 1 - 1e-15, xtol=1e-14)


def tail(row_losses, log_chance, loss=None):
    """Bin(k, n, chance) for errors, and klinv(q, -log(chance) / n) for any other loss."""
    n, total = len(row_losses), row_losses.sum()
    if loss is not None:
        return klinv(total / n, -log_chance / n)
    return 1.0 if total == n else beta.isf(np.exp(log_chance), total + 1, n - total)


class Watched(gb.Simulator):
    """Keeps what the predictor was asked and what it answered. Training runs on a twin instead."""

    def __init__(self, shots=None, noise=NOISE):
        super().__init__(noise, shots, seed=0)
        self.calls = []

    def values(self, model, weights, X):
        found = super().values(model, weights, X)
        self.calls.append((np.broadcast_to(weights, (len(X), 3)), X[:, 0], found[:, 0]))
        return found

    def measure(self, model, requests):
        readings = super().measure(model, requests)
        angles = requests[0].angles  # the input, and then the three weights
        self.calls.append((angles[:, 1:], angles[:, 0], readings[0][0].mean[:, 0]))
        return readings
