"""The function that a Rademacher search maximises: the signed mean of a model's outputs."""

from collections.abc import Callable

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.geometry.encoding import EncodingFirst, encoding_first
from qiskit_genbound.models.model import Model
from qiskit_genbound.simulator.engine import Engine
from qiskit_genbound.simulator.pauli_plan import coded_outputs, plan_paulis
from qiskit_genbound.simulator.runner import Simulator
from qiskit_genbound.simulator.states import state_engine

# From weight vectors, and whether slopes are wanted, to values and slopes.
Landscape = Callable[[Array, bool], tuple[Array, Array]]

_COLLAPSIBLE_QUBITS = 6
_NUMBERS_AT_ONCE = 2**21


class Landscapes:
    """Makes the landscape of any rows and signs for one model.

    Where all encoding precedes all weights, the signed input states are summed first, so a weight
    vector then costs the same however many rows there are.
    """

    def __init__(self, model: Model, runner: Simulator) -> None:
        self.model, self.runner = model, runner
        split = encoding_first(model, runner.noise.program(model))
        self.split = split if split and 0 < len(split.wires) <= _COLLAPSIBLE_QUBITS else None
        if self.split:
            self._encoder = state_engine(self.split.encoding, self.split.wires)
            self._trained = _trained_engine(self.split, self._encoder)

    def states(self, X: Array) -> Array:
        """The Pauli coefficients of each row's encoded state. Needs `split`."""
        return self._encoder.evaluate(self.model.angles, np.ones(self.model.n_weights), X)[0]

    def of_sum(self, signed_state: Array, row: Array) -> Landscape:
        """The landscape of a signed mean of `states`. `row` is any valid input."""
        engine = self._trained.starting_from(signed_state)

        def landscape(weights: Array, slopes: bool) -> tuple[Array, Array]:
            values, jacobian = engine.over_weights(self.model.angles, weights, row, slopes)
            return values[:, 0], jacobian[:, 0]

        return landscape

    def of_rows(self, X: Array, signs: Array) -> Landscape:
        """The landscape of any model, at a cost that grows with the rows."""
        engine, angles = self.runner.engine(self.model), self.model.angles
        step = max(1, _NUMBERS_AT_ONCE // len(X))

        def landscape(weights: Array, slopes: bool) -> tuple[Array, Array]:
            if not slopes:
                parts = (
                    engine.for_each(angles, weights[k : k + step], X)
                    for k in range(0, len(weights), step)
                )
                sums = np.concatenate([part[..., 0] @ signs for part in parts])
                return sums / len(X), np.empty(0)
            found = (engine.evaluate(angles, point, X, True) for point in weights)
            values, jacobians = zip(*((signs @ f[:, 0], signs @ j[:, 0]) for f, j in found))
            return np.array(values) / len(X), np.array(jacobians) / len(X)

        return landscape


def _trained_engine(split: EncodingFirst, encoder: Engine) -> Engine:
    codes, outputs = coded_outputs([split.observable], split.wires)
    return Engine(
        plan_paulis(split.trained, split.wires, codes, outputs, occupied=encoder.nonzero_outputs)
    )


def random_search(
    landscape: Landscape, low: Array, high: Array, samples: int, random: np.random.Generator
) -> float:
    """Lines 6 to 12 of the Pauli paper's Algorithm 1: the best of uniform draws from the box."""
    best, batch = -np.inf, np.empty((min(samples, 4096), len(low)))
    for done in range(0, samples, len(batch)):
        points = random.random(out=batch[: samples - done])
        points *= high - low
        points += low
        best = max(best, landscape(points, False)[0].max())
    return float(best)


def ascent(
    landscape: Landscape,
    low: Array,
    high: Array,
    wraps: Array,
    starts: int,
    steps: int,
    random: np.random.Generator,
) -> float:
    """The best value that Rprop reaches from the best of some uniform draws, staying in the box."""
    pool = random.uniform(low, high, (16 * starts, len(low)))
    points = pool[np.argsort(-landscape(pool, False)[0])[:starts]]
    floor, ceiling = np.where(wraps, -np.inf, low), np.where(wraps, np.inf, high)
    stride, previous, best = np.tile((high - low) / 40, (starts, 1)), np.zeros_like(points), -np.inf
    for _ in range(steps):
        values, slopes = landscape(points, True)
        best, direction = max(best, values.max()), np.sign(slopes)
        agreement = direction * previous
        # Times 1.25 where the slope kept its sign, and 0.5 where it turned.
        stride *= 1 + agreement * (0.375 - 0.125 * agreement)
        previous = direction * (agreement >= 0)
        points = np.minimum(np.maximum(points + stride * previous, floor), ceiling)
    return float(best)
