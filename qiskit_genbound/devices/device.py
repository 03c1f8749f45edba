"""A device as a source of noise: its layout, its gates and its calibration."""

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from qiskit.providers import BackendV2

from qiskit_genbound.devices.compiled import Compiled
from qiskit_genbound.devices.patches import Copies, checked_copies
from qiskit_genbound.devices.transpile import compile_for
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.noise import Noise
from qiskit_genbound.models.paulis import Reads, reads_of
from qiskit_genbound.models.program import Program


class Device(Noise):
    """Compiles each model once, by `compile_model`, and runs it under that calibration."""

    def __init__(self, compile_model: Callable[[Model], Compiled]) -> None:
        self._compile_model = compile_model
        self._compiled: dict[str, Compiled] = {}

    @classmethod
    def from_backend(cls, backend: Any, layout: Sequence[int] | None, copies: Copies = 1) -> Device:
        """The device behind a `BackendV2`."""
        check_backend(backend)
        return cls(
            partial(compile_for, backend=backend, layout=layout, copies=checked_copies(copies))
        )

    def compiled(self, model: Model) -> Compiled:
        """The model's transpiled circuit."""
        if model.gates_key not in self._compiled:
            self._compiled[model.gates_key] = self._compile_model(model)
        return self._compiled[model.gates_key]

    def describe(self, model: Model) -> str:
        compiled = self.compiled(model)
        qubits = ", ".join(map(str, compiled.layout[:8])) + (", ..." if model.n_qubits > 8 else "")
        when = f", calibrated {compiled.calibrated_at[:10]}" if compiled.calibrated_at else ""
        kinds = "gate, idle and readout" if compiled.timing else "gate and readout"
        pooled = f" and {len(compiled.others)} other patch(es), pooled" if compiled.others else ""
        return f"{kinds} errors of {compiled.backend} on qubits {qubits}{pooled}{when}"

    def program(self, model: Model) -> Program:
        """That of the first patch. All have the same gates and slots."""
        return self._place(model)

    def programs(
        self, model: Model, reads: Reads | None = None, before: tuple[int, ...] = ()
    ) -> list[Program]:
        reads = reads or reads_of(model.outputs)
        return [patch.before(before).scheduled(reads) for patch in self.compiled(model).patches]

    def stops(self, model: Model) -> dict[int, int]:
        alone = {gate.slot for gate in self.compiled(model).gates}
        return {slot: axis for slot, axis in super().stops(model).items() if slot in alone}

    def _place(self, model: Model) -> Program:
        return self.compiled(model).scheduled(reads_of(model.outputs))


def check_backend(backend: Any) -> None:
    """Refuse anything but a `BackendV2`."""
    if not isinstance(backend, BackendV2):
        raise GenboundError(f"backend must be a BackendV2, such as FakeManilaV2(), not {backend!r}")
