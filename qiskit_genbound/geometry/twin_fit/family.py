"""The rates that a fit may change, and the outcomes that they predict."""

from collections.abc import Callable, Iterator, Sequence
from functools import cache, cached_property, partial
from typing import NamedTuple

import numpy as np
from qiskit.quantum_info import Pauli, pauli_basis

from qiskit_genbound.checks import Array
from qiskit_genbound.models.fitted_noise import (
    MISREADS,
    READOUT,
    SCALE,
    Site,
    generators,
    least_rate,
    site_matrix,
    split_readout,
    turn_generator,
    wire_places,
    with_sites,
)
from qiskit_genbound.models.light_cone import stopped
from qiskit_genbound.models.program import (
    Channel,
    Program,
    Rotation,
    X,
    Y,
    Z,
    wires_of,
)
from qiskit_genbound.models.transfers import transfer_of
from qiskit_genbound.simulator.dense import step_of
from qiskit_genbound.simulator.jets import Step, state_jet
from qiskit_genbound.simulator.marginals import chances_of, string_codes

_STEP = 1e-6
_SINGLE_FROM = 6


class FitCircuit(NamedTuple):
    """One row of slot angles, the slots that it stops short of, and its bases."""

    angles: Array
    before: tuple[int, ...]
    axes: Array


class Family:
    """All corrections of some copies' programs.

    Attributes:
        rates: The site and the kind of each entry of a vector of rates.
        least: The least value of each.
        usual: The size that each is expected to have, before any count is seen.
        probes: Kinds of noise at a site that are not fitted, but that a misfit is looked for in.
    """

    def __init__(self, programs: Sequence[Program], fits_readout: bool) -> None:
        self.programs, self.fits_readout, first = programs, fits_readout, programs[0]
        self._sited = [list(with_sites(program, first)) for program in programs]
        kinds: dict[Site, dict[str, None]] = {}
        for op, site in (pair for sited in self._sited for pair in sited):
            if site:
                known = kinds.setdefault(site, dict.fromkeys(generators(len(site.wires))))
                known |= {SCALE: None} if isinstance(op, Channel) else {}
        self.rates = [(site, kind) for site, known in kinds.items() for kind in known]
        least, usual = [least_rate(k) for _, k in self.rates], [_usual(*r) for r in self.rates]
        for k, wire in enumerate(first.wires if fits_readout else ()):
            known_misreads = [split_readout(p.readout(p.wires[k], Z))[1] for p in programs]
            self.rates += [(Site(READOUT, (wire,)), kind) for kind in MISREADS]
            least += list(-np.mean(known_misreads, axis=0))
            usual += list(0.006 + np.mean(known_misreads, axis=0))
        self.least, self.usual = np.array(least), np.array(usual)
        pairs = [site for site in kinds if len(site.wires) == 2]
        self.probes = [(site, kind) for site in pairs for kind in _probes()]
        self.width = len({*wires_of(first.ops), *first.wires})

    def chances(self, vector: Array, circuits: Sequence[FitCircuit]) -> Array:
        """The outcomes of the pooled copies, for each basis of each circuit."""
        return np.mean(
            [self._outcomes(k, vector, circuits, False)[0] for k in range(len(self.programs))],
            axis=0,
        )

    def slopes(self, vector: Array, circuits: Sequence[FitCircuit]) -> Array:
        """The derivative of `chances` in each rate and then each probe.

        A middling copy stands for them all.
        """
        found = self._outcomes(len(self.programs) // 2, vector, circuits, True)
        return found[[self._index[rate] for rate in self.rates + self.probes]]

    @cached_property
    def _index(self) -> dict[tuple[Site, str], int]:
        """The places in a jet. They follow the circuit, so that early steps have short jets."""
        order = {site: k for k, site in enumerate(dict(self.rates))}
        every = sorted(self.rates + self.probes, key=lambda rate: order[rate[0]])
        return {rate: k + 1 for k, rate in enumerate(every)}

    def states(self, circuits: Sequence[FitCircuit]) -> Iterator[Array]:
        """For each circuit, the first copy's recorded Pauli coefficients at no correction."""
        return (jet[0] for jet in self._jets(0, np.zeros(len(self.rates)), circuits, False))

    def _outcomes(
        self, copy: int, vector: Array, circuits: Sequence[FitCircuit], derive: bool
    ) -> Array:
        jets = zip(self._jets(copy, vector, circuits, derive), circuits)
        tables = [self.padded(chances_of(jet, string_codes(each.axes))) for jet, each in jets]
        return np.concatenate(tables, axis=1)

    def padded(self, outcomes: Array) -> Array:
        """With zeros for the outcomes of qubits that a circuit does not read."""
        missing = 2 ** len(self.programs[0].wires) - outcomes.shape[-1]
        return (
            np.pad(outcomes, [*[(0, 0)] * (outcomes.ndim - 1), (0, missing)])
            if missing
            else outcomes
        )

    def _jets(
        self, copy: int, vector: Array, circuits: Sequence[FitCircuit], derive: bool
    ) -> Iterator[Array]:
        program, rates = self.programs[copy], by_site(self.rates, vector)
        index = self._index

        def jet(site: Site, matrix_at: Callable[[dict[str, float]], Array]) -> Array:
            here, matrix = rates[site], matrix_at(rates[site])
            if not derive:
                return matrix[None]
            probes = _probes() if len(site.wires) == 2 else {}
            found = np.zeros((1 + max(index[site, kind] for kind in here | probes), *matrix.shape))
            found[0] = matrix
            for kind in here:
                moved = matrix_at({**here, kind: here[kind] + _STEP})
                found[index[site, kind]] = (moved - matrix) / _STEP
            for kind, generator in probes.items():
                found[index[site, kind]] = generator @ matrix
            return found

        at_site = cache(lambda site, own: jet(site, partial(site_matrix, own, site)))
        places = wire_places(program, self.programs[0])

        @cache
        def steps(before: tuple[int, ...]) -> list[Step | Rotation]:
            found: list[Step | Rotation] = []
            running = set(map(id, stopped(program, before).ops))
            for op, site in (pair for pair in self._sited[copy] if id(pair[0]) in running):
                own = op.transfer if isinstance(op, Channel) else None
                if not (site and own):
                    found.append(
                        op
                        if isinstance(op, Rotation)
                        else (op.qubits, transfer_of(op).matrix[None])
                    )
                if site:
                    found.append((op.qubits, at_site(site, own)))
            for wire in stopped(program, before).wires:
                site, reading = Site(READOUT, (places[wire],)), partial(_reading, program, wire)
                found.append(
                    ((wire,), jet(site, reading) if self.fits_readout else np.eye(4)[None])
                )
            return found

        kind = np.float32 if derive and self.width >= _SINGLE_FROM else float
        for angles, before, _ in circuits:
            turned = (
                step_of(s, angles, {}) if isinstance(s, Rotation) else s for s in steps(before)
            )
            yield state_jet(turned, stopped(program, before).wires, 1 + derive * len(index), kind)


def by_site(rates: Sequence[tuple[Site, str]], vector: Array) -> dict[Site, dict[str, float]]:
    """A vector of rates as `FittedNoise` takes them."""
    found: dict[Site, dict[str, float]] = {}
    for (site, kind), rate in zip(rates, vector.tolist()):
        found.setdefault(site, {})[kind] = rate
    return found


@cache
def _probes() -> dict[str, Array]:
    """Every other rotation of a pair, and every correlated Pauli error."""
    labels = [first + second for first in "XYZ" for second in "XYZ"]
    turns = {label: turn_generator(label) for label in labels if label not in ("ZZ", "XZ")}
    flipped = {label: pauli_basis(2).anticommutes(Pauli(label)) for label in labels}
    return turns | {f"{label} flips": np.diag(-2.0 * flips) for label, flips in flipped.items()}


def _reading(program: Program, wire: int, rates: dict[str, float]) -> Array:
    """As `reading_matrix`, with more misreads."""
    matrix = np.eye(4)
    for axis in (X, Y, Z):
        ops, known = split_readout(program.readout(wire, axis))
        up, down = np.clip(known + [rates[kind] for kind in MISREADS], 0, 1)
        row = np.array([down - up, 0, 0, 1 - up - down])
        for op in reversed(ops):
            row = row @ transfer_of(op).matrix
        matrix[axis] = row
    return matrix


def _usual(site: Site, kind: str) -> float:
    if kind == SCALE:
        return 1.0
    after_one_gate = site.name not in ("pair", "idle")
    return (0.005 if least_rate(kind) == 0 else 0.02) * (0.4 if after_one_gate else 1)
