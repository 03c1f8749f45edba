"""Finds places on a chip for copies of a circuit, with an idle qubit between any two."""

import math
from collections import Counter
from collections.abc import Sequence
from itertools import islice
from typing import Any, NamedTuple

import numpy as np
import rustworkx as rx
from qiskit.transpiler import Target
from scipy import sparse

from qiskit_genbound import checks
from qiskit_genbound.devices import health
from qiskit_genbound.devices.compiled import NativeGate
from qiskit_genbound.devices.timing import waits
from qiskit_genbound.errors import GenboundError

Copies = int | str
_MOST_EMBEDDINGS, _MOST_CALLS = 4000, 2_000_000


class Place(NamedTuple):
    """Where each qubit of the circuit goes, and the share of the signal that its errors leave."""

    moves: dict[int, int]
    signal: float


def checked_copies(copies: Any) -> Copies:
    """A whole number of at least 1, or "auto"."""
    if isinstance(copies, str):
        if copies.strip().lower() == "auto":
            return "auto"
        if not copies.strip().isdecimal():
            raise GenboundError(f'copies must be a whole number or "auto", not {copies!r}')
        copies = int(copies)
    return checks.whole("copies", copies)


def find_patches(
    gates: Sequence[NativeGate], wires: Sequence[int], backend: Any, copies: Copies, pinned: bool
) -> list[dict[int, int]]:
    """For each copy, where the circuit's qubits go. If `pinned`, the first stays where it is."""
    chip = _Chip(backend.target, gates, wires)
    if copies == "auto" and chip.couplers is None:  # a simulator, whose shots cost nothing
        return [chip.as_given.moves]
    parts = [chip.places(qubits) for qubits in chip.components]
    start = [chip.as_given] if pinned else []
    # Taking the best first suits a few copies; giving way to others fits more of them.
    packings = [chip.packed(parts, start, crowding) for crowding in (0, 1)]
    packings = [start + sorted(found, key=lambda place: -place.signal) for found in packings]
    if copies == "auto":
        options = (found[:count] for found in packings for count in range(1, len(found) + 1))
    elif (most := max(1, *map(len, packings))) < int(copies):
        raise GenboundError(
            f"{backend.name} has room for {most} cop{'y' if most == 1 else 'ies'} of this circuit "
            f'with idle qubits between them, not {copies}; use copies="auto"'
        )
    else:
        options = (found[: int(copies)] for found in packings if len(found) >= int(copies))
    return [place.moves for place in max(options, key=_worth, default=[chip.as_given])]


def _worth(places: Sequence[Place]) -> float:
    """Precision for a second of QPU time: the pooled signal, squared, over the pooled noise.

    The QFIM and the readout correction go with the square of a patch's signal, so that is pooled.
    """
    return sum(place.signal**2 for place in places) ** 2 / len(places)


class _Chip:
    def __init__(self, target: Target, gates: Sequence[NativeGate], wires: Sequence[int]) -> None:
        self.target, self.couplers = target, target.build_coupling_map()
        self.uses = Counter((gate.name, tuple(gate.qubits)) for gate in gates)
        self.uses.update(("measure", (wire,)) for wire in wires)
        self.waiting: dict[int, float] = {}
        for gate, idle in zip(gates, waits(gates, wires)):
            for qubit, seconds in [
                *idle,
                *([(gate.qubits[0], gate.seconds)] if gate.name == "delay" else []),
            ]:
                self.waiting[qubit] = self.waiting.get(qubit, 0.0) + seconds
        self.qubits = sorted({qubit for _, qubits in self.uses for qubit in qubits})
        self._losses: dict[Any, float] = {}
        self.as_given = self._placed({qubit: qubit for qubit in self.qubits})

    @property
    def components(self) -> list[list[int]]:
        """The sets of the circuit's qubits that its gates join. Each is placed on its own."""
        found = rx.weakly_connected_components(self._pattern(self.qubits))
        return sorted(
            ([self.qubits[k] for k in sorted(part)] for part in found), key=len, reverse=True
        )

    def places(self, qubits: list[int]) -> list[Place]:
        """The best way to put those qubits on each set of the chip's that can hold them."""
        pattern = self._pattern(qubits)
        best: dict[tuple[int, ...], Place] = {}
        chip = rx.PyDiGraph()
        chip.add_nodes_from(range(self.target.num_qubits))
        edges = (
            self.couplers.get_edges()
            if self.couplers
            else [(a, b) for a in chip.nodes() for b in chip.nodes() if a != b]
        )
        names = {name for name, places in self.uses if len(places) > 1}
        chip.add_edges_from_no_data(
            [e for e in edges if all(health.works(self.target, n, e) for n in names)]
        )
        found = rx.vf2_mapping(
            chip, pattern, subgraph=True, induced=False, id_order=False, call_limit=_MOST_CALLS
        )
        for mapping in islice(found, _MOST_EMBEDDINGS):
            place = self._placed({qubits[k]: physical for physical, k in mapping.items()})
            key = tuple(sorted(place.moves.values()))
            if place.signal > (best[key].signal if key in best else 0):
                best[key] = place
        return [best[key] for key in sorted(best)]

    def packed(self, parts: list[list[Place]], start: list[Place], crowding: float) -> list[Place]:
        """Copies chosen greedily: by signal, over the number of places that each would block."""
        everything = [place for places in parts for place in places]
        part_of = np.repeat(np.arange(len(parts)), list(map(len, parts)))
        covers, blocks = self._cover(everything), self._cover(everything) @ self._neighbours
        clashes = (blocks @ covers.T).astype(bool).tocsr()
        is_open = (blocks @ self._cover(start).sum(axis=0)) == 0
        worth = np.array([place.signal for place in everything]) ** 4
        found: list[Place] = []
        while True:
            moves: dict[int, int] = {}
            for part in range(len(parts)):
                if not (choices := is_open & (part_of == part)).any():
                    return found
                scores = worth / (clashes @ is_open.astype(float)).clip(1) ** crowding
                chosen = int(np.where(choices, scores, -1).argmax())
                moves |= everything[chosen].moves
                is_open[clashes[[chosen]].indices] = False
            found.append(self._placed(moves))

    def _pattern(self, qubits: list[int]) -> Any:
        graph, index = rx.PyDiGraph(), {qubit: k for k, qubit in enumerate(qubits)}
        graph.add_nodes_from(qubits)
        pairs = {places for _, places in self.uses if len(places) > 1 and places[0] in index}
        graph.add_edges_from_no_data([(index[a], index[b]) for a, b in sorted(pairs)])
        return graph

    def _placed(self, moves: dict[int, int]) -> Place:
        loss = 0.0
        for (name, qubits), count in self.uses.items():
            if qubits[0] in moves:
                loss += count * self._loss(name, tuple(moves[qubit] for qubit in qubits))
        for qubit in moves if self.target.qubit_properties else ():
            lifetime = getattr(self.target.qubit_properties[moves[qubit]], "t2", None) or math.inf
            loss += self.waiting.get(qubit, 0.0) / lifetime
        return Place(moves, math.exp(-loss))

    def _loss(self, name: str, qubits: tuple[int, ...]) -> float:
        """Minus the log of what a depolarizing or readout error of that size leaves."""
        if (name, qubits) not in self._losses:
            size = 2 ** len(qubits)
            left = 1 - health.error(self.target, name, qubits) * size / (size - 1)
            works = health.works(self.target, name, qubits)
            self._losses[name, qubits] = -math.log(left) if works else math.inf
        return self._losses[name, qubits]

    def _cover(self, places: Sequence[Place]) -> sparse.csr_array:
        rows = [k for k, place in enumerate(places) for _ in place.moves]
        columns = [qubit for place in places for qubit in place.moves.values()]
        return sparse.csr_array(
            (np.ones(len(rows)), (rows, columns)), (len(places), self.target.num_qubits)
        )

    @property
    def _neighbours(self) -> sparse.csr_array:
        """Each qubit with itself and with those that it is coupled to, dead couplers included."""
        near = np.eye(self.target.num_qubits)
        for a, b in self.couplers.get_edges() if self.couplers else ():
            near[a, b] = near[b, a] = 1
        return sparse.csr_array(near)
