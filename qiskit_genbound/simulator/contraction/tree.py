"""A network with its order of contraction, and what that order costs."""

import math
from collections.abc import Iterable, Sequence
from typing import NamedTuple

from qiskit_genbound.simulator.contraction.path import Pair
from qiskit_genbound.simulator.contraction.tensors import Tensor, leg_sizes

# Measured against one pair update of the Pauli engine, which is the unit of `Engine.work`.
_MULTIPLY_ADDS_A_UNIT, _UNITS_A_STEP = 8, 6


class Effort(NamedTuple):
    """Of one row's values: multiply-adds, numbers written, and tensors made."""

    multiply_adds: int
    cells: int
    steps: int

    @property
    def work(self) -> int:
        """In the units of `Engine.work`."""
        return self.multiply_adds // _MULTIPLY_ADDS_A_UNIT + self.cells + _UNITS_A_STEP * self.steps


def multiply_adds_in(work: float) -> float:
    """The most that a contraction of that much `work` can hold."""
    return _MULTIPLY_ADDS_A_UNIT * work


class Tree:
    """Nodes are the tensors and then the product of each pair. The last holds `outputs`' means."""

    def __init__(
        self, tensors: Sequence[Tensor], pairs: Sequence[Pair], outputs: list[int]
    ) -> None:
        self.tensors, self.outputs, self.sizes = tensors, outputs, leg_sizes(tensors)
        self.children = dict(enumerate(pairs, len(tensors)))
        self.legs = [frozenset(tensor.legs) for tensor in tensors]
        multiply_adds = 0
        for first, second in pairs:
            self.legs.append(self.legs[first] ^ self.legs[second])
            multiply_adds += self.size(self.legs[first] | self.legs[second])
        self.cells = list(map(self.size, self.legs))
        self.cost = Effort(multiply_adds, sum(self.cells), len(self.legs))

    def size(self, legs: Iterable[int]) -> int:
        """The numbers in a tensor with those legs."""
        return math.prod(map(self.sizes.__getitem__, legs))
