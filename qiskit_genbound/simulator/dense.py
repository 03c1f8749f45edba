"""Whole states under channels with few zeros, for which a Pauli plan would be huge."""

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.models.angles import AngleMap
from qiskit_genbound.models.program import Channel, Op, Program, Rotation, wires_of
from qiskit_genbound.models.transfers import transfer_of, turn_matrix
from qiskit_genbound.simulator.jets import Step, state_jet

_MOST_PAIRS = 20_000_000


class DenseStates:
    """Has the methods of a `state_engine` that the QFIM uses, and takes no planning."""

    def __init__(self, program: Program) -> None:
        self.program = program
        self.n_outputs = 4 ** len(program.wires)
        self.work = len(program.ops) * self.n_outputs

    @staticmethod
    def suits(program: Program) -> bool:
        """Whether its channels alone would make a plan large, and no wire is traced out."""
        if not set(wires_of(program.ops)) <= set(program.wires):
            return False
        matrices = [op.transfer.matrix for op in program.ops if isinstance(op, Channel)]
        shears = sum(np.count_nonzero(matrix) / len(matrix) - 1 for matrix in matrices)
        return shears * 4 ** len(program.wires) > _MOST_PAIRS

    def at_angles(self, angles: Array) -> Array:
        """The Pauli coefficients at each row of slot angles."""
        return np.array([self._jet(row, {})[0] for row in angles])

    def tangents(self, angles: AngleMap, weights: Array, X: Array) -> tuple[Array, Array]:
        """Those for rows of inputs, and their derivatives, shaped (rows, weights, coefficients)."""
        slots = angles.trained_slots
        places = {slot: k + 1 for k, slot in enumerate(slots.tolist())}
        jets = np.array([self._jet(row, places) for row in angles(weights, X)])
        chains = angles.chain_slots(np.tile(np.eye(len(slots)), (len(X), 1, 1)), slots, weights, X)
        return jets[:, 0], chains.swapaxes(1, 2) @ jets[:, 1:]

    def _jet(self, angles: Array, places: dict[int, int]) -> Array:
        idle: list[Step] = [((wire,), np.eye(4)[None]) for wire in self.program.wires]
        steps = [step_of(op, angles, places) for op in self.program.ops]
        return state_jet(idle + steps, self.program.wires, 1 + len(places))


def step_of(op: Op, angles: Array, places: dict[int, int]) -> Step:
    """An op at those angles. A slot in `places` has its derivative at that place of the jet."""
    if not isinstance(op, Rotation):
        return op.qubits, transfer_of(op).matrix[None]
    angle, jet = op.sign * angles[op.slot], np.zeros((1 + places.get(op.slot, 0), 4, 4))
    jet[0] = turn_matrix(op.axis, angle)
    if op.slot in places:
        up, down = (turn_matrix(op.axis, angle + shift) for shift in (np.pi / 2, -np.pi / 2))
        jet[-1] = op.sign * (up - down) / 2
    return op.qubits, jet
