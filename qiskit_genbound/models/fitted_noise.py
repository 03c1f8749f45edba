"""Another noise, corrected at each of its places by rates that were fitted to counts."""

import math
from collections.abc import Iterator, Mapping
from functools import cache
from typing import Any, NamedTuple

import numpy as np
from qiskit.quantum_info import PTM, Pauli, SuperOp
from scipy.linalg import expm

from qiskit_genbound import checks
from qiskit_genbound.checks import Array
from qiskit_genbound.models import transfers
from qiskit_genbound.models.light_cone import stopped
from qiskit_genbound.models.model import Model
from qiskit_genbound.models.noise import Noise
from qiskit_genbound.models.paulis import Reads
from qiskit_genbound.models.program import (
    ROTATION_NAMES,
    Channel,
    Op,
    Program,
    Rotation,
    Transfer,
    wires_of,
)

READOUT, SCALE = "readout", "scale"
MISREADS = ("0 as 1", "1 as 0")
_DECAYS = ("depolarizing", "dephasing", "damping")


class Site(NamedTuple):
    """Where rates act: after gates of that name, a "pair" or "idle" time, or in "readout"."""

    name: str
    wires: tuple[int, ...]


Rates = Mapping[Site, Mapping[str, float]]


class FittedNoise(Noise):
    """`base`, with each of its channels scaled and followed by more noise of the `generators`.

    A site's wires are those of the first copy, and all copies share its rates. With `copies`, only
    that many of them run.
    """

    def __init__(self, base: Noise, rates: Rates, copies: int | None = None) -> None:
        self.copies = copies
        self.base, self.rates = base, {site: dict(kinds) for site, kinds in rates.items()}
        self._corrected: dict[Program, Program] = {}

    def __reduce__(self) -> tuple[Any, ...]:
        return FittedNoise, (self.base, self.rates, self.copies)

    def to_record(self) -> list[Any]:
        """The rates, in a form that JSON can hold."""
        return [[*site, kinds] for site, kinds in self.rates.items()]

    @classmethod
    def from_record(cls, base: Noise, record: list[Any]) -> FittedNoise:
        """The inverse of `to_record`."""
        for name, _, kinds in record:
            checks.finite(name, list(kinds.values()))
        return cls(base, {Site(name, tuple(wires)): kinds for name, wires, kinds in record})

    @property
    def origin(self) -> Noise:
        return self.base.origin

    def describe(self, model: Model) -> str:
        return f"a model fitted to counts, starting from: {self.base.describe(model)}"

    def program(self, model: Model) -> Program:
        return self._place(model)

    def programs(
        self, model: Model, reads: Reads | None = None, before: tuple[int, ...] = ()
    ) -> list[Program]:
        bases = self.base.programs(model, None if before else reads)[: self.copies]
        return [stopped(self._correct(program, bases[0]), before) for program in bases]

    def stops(self, model: Model) -> dict[int, int]:
        return self.base.stops(model)

    def _place(self, model: Model) -> Program:
        first = self.base.program(model)
        return self._correct(first, first)

    def _correct(self, program: Program, first: Program) -> Program:
        if program not in self._corrected:
            made = cache(
                lambda site, own: transfers.from_matrix(site_matrix(own, site, self.rates[site]))
            )
            ops: list[Op] = []
            for op, site in with_sites(program, first):
                if site not in self.rates:
                    ops.append(op)
                elif isinstance(op, Channel):
                    ops.append(Channel(made(site, op.transfer), op.qubits))
                else:
                    ops += [op, Channel(made(site, None), op.qubits)]
            places = wire_places(program, first)

            def readout(wire: int, axis: int) -> list[Op]:
                return self._readout(program.readout(wire, axis), wire, places.get(wire, wire))

            self._corrected[program] = Program(tuple(ops), program.wires, readout)
        return self._corrected[program]

    def _readout(self, ops: list[Op], wire: int, place: int) -> list[Op]:
        rates = self.rates.get(Site(READOUT, (place,)))
        if not rates:
            return ops
        gates, known = split_readout(ops)
        up, down = np.clip(known + [rates[kind] for kind in MISREADS], 0, 1)
        return [
            *gates,
            Channel(transfers.from_confusion(np.array([[1 - up, up], [down, 1 - down]])), (wire,)),
        ]


def split_readout(ops: list[Op]) -> tuple[list[Op], Array]:
    """The ops of a measurement before its confusion of 0 and 1, and the two `MISREADS`."""
    last = ops[-1] if ops else None
    if (
        isinstance(last, Channel)
        and not last.transfer.matrix[1:3].any()
        and not last.transfer.matrix[:, 1:3].any()
    ):
        return ops[:-1], transfers.to_confusion(last.transfer)[[0, 1], [1, 0]]
    return ops, np.zeros(2)


def wire_places(program: Program, first: Program) -> dict[int, int]:
    """For each wire of a copy, the first copy's wire that does the same."""
    own, theirs = (
        [*wires_of([op for op in p.ops if not isinstance(op, Channel)]), *p.wires]
        for p in (program, first)
    )
    return dict(zip(own, theirs))


def with_sites(program: Program, first: Program) -> Iterator[tuple[Op, Site | None]]:
    """Each op, and the site that it is or that follows it.

    Every channel on one or two wires is a site. So is a rotation, or a gate on two wires, that the
    noise leaves ideal.
    """
    places, ops = wire_places(program, first), program.ops
    noisy_pairs = {
        frozenset(op.qubits) for op in ops if isinstance(op, Channel) and len(op.qubits) == 2
    }
    for k, op in enumerate(ops):
        name = None
        if len(op.qubits) == 2:
            name = (
                "pair"
                if isinstance(op, Channel) or frozenset(op.qubits) not in noisy_pairs
                else None
            )
        elif isinstance(op, Channel) and len(op.qubits) == 1:
            follows = k and not isinstance(ops[k - 1], Channel) and ops[k - 1].qubits == op.qubits
            name = _name(ops[k - 1]) if follows else "idle"
        elif isinstance(op, Rotation):
            after = ops[k + 1] if k + 1 < len(ops) else None
            name = None if isinstance(after, Channel) and after.qubits == op.qubits else _name(op)
        yield op, (name and Site(name, tuple(places.get(wire, wire) for wire in op.qubits))) or None


def site_matrix(own: Transfer | None, site: Site, rates: Mapping[str, float]) -> Array:
    """The transfer matrix of a site's own channel, if it has one, at those rates."""
    known = generators(len(site.wires))
    matrix = expm(
        sum((rate * known[kind] for kind, rate in rates.items() if kind != SCALE), 0 * known["x 0"])
    )
    if own is None:
        return matrix
    # Whole repeats, and one more with some chance: unlike a power, that is always a channel.
    whole = math.floor(times := 1 + rates.get(SCALE, 0.0))
    last = (times - whole) * own.matrix + (1 - times + whole) * np.eye(len(matrix))
    return matrix @ np.linalg.matrix_power(own.matrix, whole) @ last


def least_rate(kind: str) -> float:
    """Below it, the site would be no channel."""
    return -1.0 if kind == SCALE else 0.0 if kind.startswith(_DECAYS) else -math.inf


@cache
def generators(width: int) -> dict[str, Array]:
    """The kinds of noise on one or two wires, each as the logarithm of a transfer matrix.

    A name ends in the number of its wire, if it acts on one. Turns are in radians.
    """

    damping = np.diag([0, -0.5, -0.5, -1])
    damping[3, 0] = 1
    single = dict(zip(_DECAYS, (np.diag([0, -1.0, -1, -1]), np.diag([0, -1.0, -1, 0]), damping)))
    single |= {axis.lower(): turn_generator(axis) for axis in "XYZ"}
    if width == 1:
        return {f"{kind} 0": matrix for kind, matrix in single.items()}
    found = {f"{kind} 0": np.kron(np.eye(4), matrix) for kind, matrix in single.items()}
    found |= {f"{kind} 1": np.kron(matrix, np.eye(4)) for kind, matrix in single.items()}
    return found | {
        "depolarizing": -np.diag(np.arange(16) > 0).astype(float),
        "zz": turn_generator("ZZ"),
        "zx": turn_generator("XZ"),
    }


def turn_generator(label: str) -> Array:
    """That of a rotation about a Pauli string, in Qiskit's order."""
    pauli, one = Pauli(label).to_matrix(), np.eye(2 ** len(label))
    return PTM(SuperOp(-0.5j * (np.kron(one, pauli) - np.kron(pauli.T, one)))).data.real


def _name(op: Op) -> str:
    return ROTATION_NAMES[op.axis] if isinstance(op, Rotation) else getattr(op, "name", "")
