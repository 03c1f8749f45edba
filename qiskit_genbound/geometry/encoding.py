"""Splits a circuit into its encoding and its trained part, where all of one precedes the other."""

from dataclasses import dataclass

import numpy as np

from qiskit_genbound.geometry.lipschitz import pulled_range
from qiskit_genbound.models.light_cone import light_cone, split_at
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.paulis import PauliSum, as_measured, support
from qiskit_genbound.models.program import Channel, Op, Program, Rotation, wires_of
from qiskit_genbound.models.transfers import is_unital


@dataclass(frozen=True)
class EncodingFirst:
    """f(x; w) = Tr[observable trained_w(rho(x))], where `encoding` prepares rho on `wires`."""

    encoding: list[Op]
    trained: list[Op]
    wires: list[int]
    observable: PauliSum

    @property
    def norm(self) -> float:
        """B, from the trained part alone: a channel may lower B or the purity, but never both."""
        low, high = pulled_range(self.observable, self.trained)
        return max(0.0, (high - low) / 2)

    @property
    def traceless(self) -> bool:
        """Whether the trace of the observable pulled back to rho is the same for all weights."""
        return all(map(is_unital, self.trained))

    @property
    def purity(self) -> float:
        """A bound on Tr rho(x)^2 for every x.

        A layer of unital one-qubit channels that shrink Bloch vectors by s leaves at most the
        product of (1 + s^2) / 2, and nothing unital that follows can raise it.
        """
        best = 1.0
        layer: dict[int, float] = {}
        for op in reversed(self.encoding):
            if not is_unital(op):
                break
            if not (isinstance(op, Channel) and len(op.qubits) == 1):
                layer = {}
            else:
                shrink = min(1.0, float(np.linalg.norm(op.transfer.matrix[1:, 1:], 2)))
                layer[op.qubits[0]] = (1 + shrink**2) / 2
                best = min(best, float(np.prod(list(layer.values()))))
        return best


def encoding_first(model: Model, program: Program) -> EncodingFirst | None:
    """The split of the first output's light cone, or None if an input follows a weight."""
    observable = as_measured(program, model.outputs[0])
    cone = [program.ops[index] for index in light_cone(program.ops, [observable])]
    encoding, trained = split_at(cone, set(model.angles.trained_slots.tolist()))
    reads_input = set(model.angles.input_slots.tolist())
    if any(isinstance(op, Rotation) and op.slot in reads_input for op in trained):
        return None
    return EncodingFirst(
        encoding, trained, sorted({*wires_of(cone), *support([observable])}), observable
    )
