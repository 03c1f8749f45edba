"""The mean of several engines, for copies of a circuit whose shots are pooled."""

from collections.abc import Sequence
from typing import Any

from qiskit_genbound.checks import Array
from qiskit_genbound.models.angles import AngleMap
from qiskit_genbound.simulator.engine import NO_PULLS, Engine


class Pool:
    """Has the methods of `Engine` that are linear in the state."""

    def __init__(self, engines: Sequence[Engine]) -> None:
        self.engines = engines
        self.work = sum(engine.work for engine in engines)

    def evaluate(
        self,
        angles: AngleMap,
        weights: Array,
        X: Array,
        derivatives: bool = False,
        pulls: Array = NO_PULLS,
    ) -> tuple[Array, Array]:
        """The mean of `Engine.evaluate`."""
        return self._mean_of_pairs(
            e.evaluate(angles, weights, X, derivatives, pulls) for e in self.engines
        )

    def tangents(self, angles: AngleMap, weights: Array, X: Array) -> tuple[Array, Array]:
        """The mean of `Engine.tangents`."""
        return self._mean_of_pairs(engine.tangents(angles, weights, X) for engine in self.engines)

    def for_each(self, angles: AngleMap, weight_sets: Array, X: Array) -> Array:
        """The mean of `Engine.for_each`."""
        total: Any = sum(engine.for_each(angles, weight_sets, X) for engine in self.engines)
        return total / len(self.engines)

    def _mean_of_pairs(self, pairs: Any) -> tuple[Array, Array]:
        values, slopes = next(pairs)
        for more_values, more_slopes in pairs:
            values += more_values
            slopes += more_slopes
        return values / len(self.engines), slopes / len(self.engines)


def pooled(engines: Sequence[Engine]) -> Engine | Pool:
    """One engine as it is, and several as their pool."""
    return engines[0] if len(engines) == 1 else Pool(engines)
