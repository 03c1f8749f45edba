"""Builds a job as Runtime's primitives do, but on the qubits in use alone.

Given the whole chip, the Estimator would drive and measure every qubit, faulty ones too, and
decoupling would pulse the idle qubits between copies.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from types import SimpleNamespace
from typing import Any

from qiskit import QuantumCircuit
lazy from qiskit_ibm_runtime.executor_estimator.prepare import prepare as for_estimator
lazy from qiskit_ibm_runtime.executor_sampler.prepare import prepare as for_sampler
lazy from qiskit_ibm_runtime.options_models import EstimatorOptions, SamplerOptions

from qiskit_genbound.devices.compiled import Compiled, NativeGate, native_circuit
from qiskit_genbound.devices.timing import Timing
from qiskit_genbound.errors import GenboundError, one_line
from qiskit_genbound.hardware.options import Options
from qiskit_genbound.runners.packing import Piece
from qiskit_genbound.runners.pubs import Template


@dataclass(frozen=True, eq=False)
class PatchCircuit:
    """What some patches run, side by side, for one piece."""

    patches: Sequence[Compiled]
    piece: Piece

    @cached_property
    def gates(self) -> list[NativeGate]:
        """On physical qubits, with the basis changes."""
        axes, reads = self.piece.basis.axes, self.piece.request.reads
        return [gate for patch in self._running for gate in patch.gates_for(axes, reads)]

    @cached_property
    def read(self) -> list[int]:
        """The physical qubits that are measured, in bit order."""
        return [patch.wires[q] for patch in self._running for q, _ in self.piece.basis.axes]

    @property
    def _running(self) -> list[Compiled]:
        return [patch.before(self.piece.request.before) for patch in self.patches]

    @property
    def qubits(self) -> set[int]:
        """All that it touches."""
        return {*self.read, *(qubit for gate in self.gates for qubit in gate.qubits)}

    def template(self, physical: Sequence[int]) -> Template:
        """As a circuit whose qubit k is the physical qubit `physical[k]`."""
        return Template(native_circuit(self.gates, physical), list(map(physical.index, self.read)))


def prepared(
    pubs: list[Any],
    options: Options,
    own: dict[str, Any],
    timing: Timing | None,
    physical: Sequence[int],
) -> tuple[Any, Any]:
    """The program of those PUBs and the Executor's options. `own` are the runner's options."""
    settings = {**options.requested, **own}
    decouples = options.resolved["dynamical_decoupling"]["enable"]
    if decouples and not (timing and timing.dt):
        raise GenboundError("dynamical decoupling needs a backend that gives its gates' lengths")
    # Decoupling asks a backend for its target, and for nothing else.
    device: Any = SimpleNamespace(target=timing.target(physical)) if timing and decouples else None
    try:
        if options.kind == "sampler":
            program, rest = for_sampler(pubs, SamplerOptions(**settings), backend=device)
        else:
            program, rest = for_estimator(pubs, EstimatorOptions(**settings), backend=device)
    except Exception as error:  # twirling, folding and scheduling each have kinds of their own
        raise GenboundError(f"Runtime cannot apply these options: {one_line(error)}") from None
    program._semantic_role = f"{options.kind}_v2"  # picks the decoder of the result
    return program, rest


def widened(circuit: QuantumCircuit, physical: Sequence[int], width: int) -> QuantumCircuit:
    """The circuit on a chip of that width."""
    whole = QuantumCircuit(width)
    whole.add_bits(circuit.clbits)
    for register in circuit.cregs:
        whole.add_register(register)
    whole.compose(circuit, list(physical), circuit.clbits, inplace=True, copy=False)
    return whole
