"""A model at some weights and rows, and the shifted states around it."""

from collections import defaultdict
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.geometry.shot_fisher import with_shifts
from qiskit_genbound.geometry.tomography import whole_state
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.paulis import Reads
from qiskit_genbound.models.program import Program, Rotation
from qiskit_genbound.runners.marginals import Group
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.marginals import reduced_states


@dataclass(frozen=True, eq=False)
class Point:
    """Where a QFIM is wanted. The weights and the rows are checked already."""

    model: Model
    weights: Array
    X: Array

    @cached_property
    def angles(self) -> Array:
        """Each row's slot angles."""
        return self.model.angles(self.weights, self.X)

    @property
    def slots(self) -> Array:
        """The slots that the weights turn."""
        return self.model.angles.trained_slots

    @property
    def qubits(self) -> Group:
        """All of the model's."""
        return tuple(range(self.model.n_qubits))

    def chain(self, row: int, slots: Array | None = None) -> Array:
        """The slope of each of those slots, by default all, in each weight."""
        slots = self.slots if slots is None else slots
        at = self.weights, self.X[row : row + 1]
        return self.model.angles.chain_slots(np.eye(len(slots))[None], slots, *at)[0]

    def programs(self, runner: Runner) -> list[Program]:
        """Those that give the whole state."""
        return runner.noise.programs(self.model, self.reads)

    def stages(self, runner: Runner, slots: Iterable[int]) -> list[list[int]]:
        """Those slots in sets of which no member precedes another, so one run stops at them all."""
        wanted = runner.noise.stops(self.model).keys() & set(slots)
        depth: dict[int, int] = defaultdict(int)
        stages = defaultdict(list)
        for op in runner.noise.program(self.model).ops:
            level = max(depth[wire] for wire in op.qubits)
            if isinstance(op, Rotation) and op.slot in wanted:
                stages[level].append(op.slot)
                level += 1
            depth.update(dict.fromkeys(op.qubits, level))
        return list(stages.values())

    def states(
        self, runner: Runner, row: int, group: Group | None = None, slots: Array | None = None
    ) -> Array:
        """The exact state of a group, by default all qubits, at the angles of `with_shifts`."""
        table = with_shifts(self.angles[row : row + 1], self.slots if slots is None else slots)
        return reduced_states(self.programs(runner), group or self.qubits, table[0])

    @cached_property
    def reads(self) -> Reads:
        """Every axis of every qubit."""
        return whole_state(self.model)
