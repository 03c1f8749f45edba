"""Noise, and where in a model it acts. Every runner gets its program from here."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

from qiskit_genbound import checks
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models import transfers
from qiskit_genbound.models.light_cone import stopped
from qiskit_genbound.models.lowering import Placement, lower
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.paulis import Reads
from qiskit_genbound.models.program import (
    Channel,
    Op,
    Program,
    Rotation,
    is_unitary,
)

_PROGRAMS_KEPT = 8
_PLACES = {
    "ends": "on every qubit, before the first trainable gate and before measurement",
    "gates": "after every gate, on its qubits",
    "barriers": "at each barrier, on its qubits",
}


class Noise(ABC):
    """A rule that turns a model into the noisy program that runs."""

    def program(self, model: Model) -> Program:
        """The model with this noise in place."""
        found = model.programs.get(self)
        if found is None:
            if len(model.programs) >= _PROGRAMS_KEPT:
                model.programs.pop(next(iter(model.programs)), None)
            found = model.programs[self] = self._place(model)
        return found

    def programs(
        self, model: Model, reads: Reads | None = None, before: tuple[int, ...] = ()
    ) -> list[Program]:
        """The program of each copy whose shots are pooled, when `reads` or the outputs are read.

        With `before`, each stops short of those slots.
        """
        return [stopped(self.program(model), before)]

    @property
    def origin(self) -> Noise:
        """The noise that decides the circuit: this one, unless it only corrects another."""
        return self

    def stops(self, model: Model) -> dict[int, int]:
        """The slots that a run can stop short of, each with the axis that it turns about."""
        return {op.slot: op.axis for op in self.program(model).ops if isinstance(op, Rotation)}

    @abstractmethod
    def describe(self, model: Model) -> str:
        """The noise and where it acts, in words."""

    @abstractmethod
    def _place(self, model: Model) -> Program: ...


def only_program(noise: Noise, model: Model, what: str) -> Program:
    """The program, for something that is proved for one circuit and not for a pool of them."""
    first, *others = noise.programs(model)
    if others:
        raise GenboundError(f"{what} is about one circuit, and not its pooled copies; use copies=1")
    return first


@dataclass(frozen=True)
class Noiseless(Noise):
    """No noise but the channels inside the circuit."""

    def describe(self, model: Model) -> str:
        return "none" if is_unitary(model.ideal.ops) else "only the channels inside the circuit"

    def _place(self, model: Model) -> Program:
        return model.ideal


@dataclass(frozen=True)
class Depolarizing(Noise):
    """rho -> (1 - p) rho + p I/2 on single qubits, which is Aer's convention.

    Attributes:
        p: The rate, from 0 to 1.
        at: "ends" (every qubit, before the first trainable gate and before measurement), "gates"
            (after every gate) or "barriers" (at each barrier).

    Raises:
        GenboundError: `p` is outside [0, 1], or `at` is none of those places.
    """

    p: float
    at: str = "ends"

    def __post_init__(self) -> None:
        object.__setattr__(self, "p", checks.fraction("the noise rate p", self.p, closed=True))
        checks.one_of("at", self.at, _PLACES)

    def describe(self, model: Model) -> str:
        return f"depolarizing p = {self.p:g} {_PLACES[self.at]}"

    def _place(self, model: Model) -> Program:
        if not self.p:
            return model.ideal
        placement = _DepolarizingPlacement(self, model.ideal.wires)
        ops = lower(model.circuit, model.weights, placement).ops
        ops += placement.before_first_weight()  # "ends" acts again before measurement
        if len(ops) == len(model.ideal.ops):
            raise GenboundError(f'the circuit has no {self.at} for the noise; use at="ends"')
        return Program(tuple(ops), model.ideal.wires)


class _DepolarizingPlacement(Placement):
    def __init__(self, noise: Depolarizing, wires: tuple[int, ...]) -> None:
        self.noise, self.wires = noise, wires

    def _on(self, qubits: tuple[int, ...], place: str) -> list[Op]:
        transfer = transfers.depolarizing(self.noise.p)
        return [Channel(transfer, (qubit,)) for qubit in qubits] if self.noise.at == place else []

    def before_first_weight(self) -> list[Op]:
        return self._on(self.wires, "ends")

    def at_barrier(self, qubits: tuple[int, ...]) -> list[Op]:
        return self._on(qubits, "barriers")

    def after(self, operation: Any, qubits: tuple[int, ...], elementary: bool) -> list[Op]:
        return self._on(qubits, "gates") if elementary and operation.name != "reset" else []
