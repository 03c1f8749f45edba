"""Which qubits to read for each weight, and which gates can be shifted in one circuit."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from typing import Any, NamedTuple

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.errors import LimitError
from qiskit_genbound.geometry.point import Point
from qiskit_genbound.geometry.witness.operators import Tangents
from qiskit_genbound.models.program import Program, Rotation
from qiskit_genbound.runners.marginals import Group
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.marginals import past_of, reduced_engine
from qiskit_genbound.simulator.pauli_set import TooWideError

LARGEST = 6
# The pair updates for one window's state. One that costs more gives way to a smaller.
_MOST_PAIRS = 6_000_000
# A refusal takes time too, so after a few in a row a size is tried only now and then.
_REFUSALS, _RETRY = 3, 4
# Below the first size, as in a staircase, contraction is tried for windows of up to the second.
_SMALLEST_PLANNED, _LARGEST_CONTRACTED, _MOST_CONTRACTED_WORK = 3, 4, 10_000_000
# Past this many qubits, the two in the middle of an even window share it.
_FEW_QUBITS = 16
# A weight takes any window that shows this much of its best, so that fewer are needed.
_GOOD_ENOUGH = 0.99
_ROWS = 2


class Window(NamedTuple):
    """Some qubits, and the weights whose entries they bound."""

    qubits: Group
    weights: list[int]


def choose_windows(point: Point, twin: Runner, size: int) -> list[Window]:
    """A few windows of at most `size` qubits, in which the twin shows most of each weight."""
    shown = {group: _shown(point, twin, group) for group in _candidates(point, twin, size)}
    table = np.array(list(shown.values()))
    best = table.max(axis=0)
    enough = (table >= _GOOD_ENOUGH * best) & (best > 1e-12)
    chosen, left = [], enough.any(axis=0)
    while left.any():
        chosen.append(int(np.argmax(enough[:, left].sum(axis=1))))
        left &= ~enough[chosen[-1]]
    chosen.sort()
    homes = np.where(best > 1e-12, table[chosen].argmax(axis=0), -1) if chosen else best - 1
    found = (
        Window(list(shown)[c], np.flatnonzero(homes == k).tolist()) for k, c in enumerate(chosen)
    )
    return [window for window in found if window.weights]


def in_decks(windows: Sequence[Window]) -> list[list[Window]]:
    """The windows in sets that share no qubit. Each set is read by circuits of its own."""
    decks: list[tuple[set[int], list[Window]]] = []
    for window in windows:
        deck = next((deck for deck in decks if deck[0].isdisjoint(window.qubits)), None)
        if deck is None:
            decks.append(deck := (set(), []))
        deck[0].update(window.qubits)
        deck[1].append(window)
    return [members for _, members in decks]


def slots_of(point: Point, program: Program, window: Window) -> Array:
    """The slots through which the window's weights can change its state."""
    slots = felt_slots(point, program, window.qubits)
    reading = [
        np.isin(point.model.angles.weights_in(slots[k : k + 1]), window.weights).any()
        for k in range(len(slots))
    ]
    return slots[np.array(reading, bool)]


def felt_slots(point: Point, program: Program, group: Group) -> Array:
    """The trained slots that can change the state of those qubits."""
    turned = [op.slot for op in past_of(program, group) if isinstance(op, Rotation)]
    return np.intersect1d(np.array(turned, int), point.slots)


def shifted_together(point: Point, program: Program, deck: Sequence[Window]) -> list[list[int]]:
    """For each of the `slots_of` each window, the number of the circuit that shifts it.

    No window feels a shift that is made in the same circuit for another.
    """
    circuits: list[tuple[set[int], set[int]]] = []
    numbers = []
    for window in deck:
        felt, own = set(felt_slots(point, program, window.qubits).tolist()), []
        for slot in slots_of(point, program, window).tolist():
            free = (
                k
                for k, (shifted, watched) in enumerate(circuits)
                if slot not in watched and felt.isdisjoint(shifted)
            )
            own.append(next(free, len(circuits)))
            if own[-1] == len(circuits):
                circuits.append((set(), set()))
            circuits[own[-1]][0].add(slot)
            circuits[own[-1]][1].update(felt)
        numbers.append(own)
    return numbers


def _candidates(point: Point, twin: Runner, size: int) -> Iterator[Group]:
    """The largest window that can be afforded around each qubit, each just after it is planned."""
    links: dict[int, Counter[int]] = defaultdict(Counter)
    for op in point.model.ideal.ops:
        for qubit in op.qubits:
            links[qubit].update(other for other in op.qubits if other != qubit)
    program, n = point.programs(twin)[0], point.model.n_qubits
    refused = Counter[Any]()

    def affordable(group: Group, most_pairs: int | None) -> bool:
        misses = refused[len(group), most_pairs]
        if misses < _REFUSALS or not misses % _RETRY:
            with suppress(LimitError, TooWideError):
                if reduced_engine(program, group, most_pairs).work <= _MOST_CONTRACTED_WORK:
                    refused[len(group), most_pairs] = 0
                    return True
        refused[len(group), most_pairs] += 1
        return False

    seen: set[Group] = set()
    central: set[int] = set()
    for qubit in (qubit for qubit in point.qubits if qubit not in central):
        nearest = _nearest(links, qubit, size)
        tries: list[tuple[int, int | None]] = [
            (k, _MOST_PAIRS) for k in range(len(nearest), _SMALLEST_PLANNED - 1, -1)
        ]
        tries += [(k, None) for k in range(min(len(nearest), _LARGEST_CONTRACTED), 1, -1)]
        groups = ((tuple(sorted(nearest[:count])), most) for count, most in tries)
        group = next((group for group, most in groups if affordable(group, most)), (qubit,))
        if n > _FEW_QUBITS and len(group) > _SMALLEST_PLANNED and not len(group) % 2:
            central.add(nearest[1])
        if group not in seen:
            seen.add(group)
            yield group


def _nearest(links: dict[int, Counter[int]], qubit: int, size: int) -> list[int]:
    """The qubit and those the fewest gates away, the most strongly tied first."""
    found = [qubit]
    for known in found:
        ties = sorted(links[known], key=lambda other: (-links[known][other], -other))
        found += [other for other in ties if other not in found]
        if len(found) >= size:
            break
    return found[:size]


def _shown(point: Point, twin: Runner, group: Group) -> Array:
    """The diagonal of the QFIM of the group's state."""
    slots = felt_slots(point, point.programs(twin)[0], group)
    weights, total = point.model.angles.weights_in(slots), np.zeros(point.model.n_weights)
    for row in range(min(len(point.X), _ROWS) if len(weights) else 0):
        chain = point.chain(row, slots)[:, weights]
        tangents = Tangents.of(point.states(twin, row, group, slots), chain)
        total[weights] += np.sum(tangents.factor() ** 2, axis=1)
    return total
