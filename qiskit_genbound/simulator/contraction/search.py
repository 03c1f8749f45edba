"""Finds the cheaper way to contract some observables: all at once, or in local groups."""

from collections import defaultdict
from collections.abc import Iterable, Sequence
from contextlib import suppress

from qiskit_genbound import limits
from qiskit_genbound.models.light_cone import light_cone
from qiskit_genbound.models.paulis import PauliSum
from qiskit_genbound.models.program import Op
from qiskit_genbound.simulator.contraction.network import network_of
from qiskit_genbound.simulator.contraction.path import find_path
from qiskit_genbound.simulator.contraction.tree import Tree, multiply_adds_in
from qiskit_genbound.simulator.pauli_set import TooWideError

# A light cone, and by output the terms that are read after it.
Network = tuple[Sequence[Op], dict[int, PauliSum]]

# Past these, planning alone would take many seconds. The first is for all the groups together.
_MOST_OPS, _MOST_GROUPS = 60_000, 2_000
# A gradient holds every tensor once, and the largest few twice.
_MOST_CELLS = limits.ARRAY_BYTES // 16
_LEAST_WORK_AN_OP = 10
MOST_WORK = limits.MULTIPLY_ADDS // int(multiply_adds_in(1))


def cheapest_trees(
    ops: Sequence[Op], observables: Sequence[PauliSum], to_beat: int
) -> list[Tree] | None:
    """Trees whose outputs add up to the means, which may not `fit`. None if there is no forecast.

    `ops` is the observables' light cone. Little is spent on trees that exceed the work `to_beat`.
    """
    if not any(observables):
        return []
    whole = [(ops, dict(enumerate(observables)))]
    ways: list[Iterable[Network]] = [whole]
    with suppress(TooWideError):
        if len(groups := _groups(observables)) > 1:
            # Terms along a wide circuit may each have a thin cone, though together they cover it.
            probes = (groups[0], groups[len(groups) // 2], groups[-1])
            are_local = all(2 * len(_cone(ops, terms)) < len(ops) for terms in probes)
            ways.insert(0 if are_local else 1, ((_cone(ops, terms), terms) for terms in groups))
    found = []
    for networks in ways:
        with suppress(TooWideError):
            found.append(_trees(networks, to_beat))
            if fit(found[-1]):
                return found[-1]
    return min(found, key=work_of, default=None)


def work_of(trees: Sequence[Tree]) -> int:
    """In the units of `Engine.work`."""
    return sum(tree.cost.work for tree in trees)


def fit(trees: Sequence[Tree]) -> bool:
    """Whether they are within the limits of time and memory."""
    return work_of(trees) <= MOST_WORK and all(t.cost.cells <= _MOST_CELLS for t in trees)


def _cone(ops: Sequence[Op], terms: dict[int, PauliSum]) -> list[Op]:
    return [ops[index] for index in light_cone(ops, terms.values())]


def _trees(networks: Iterable[Network], to_beat: int) -> list[Tree]:
    listed, total = [], 1
    for ops, terms in networks:
        listed.append((ops, terms))
        total += len(ops)
        if total > _MOST_OPS or _LEAST_WORK_AN_OP * total > to_beat:
            raise TooWideError
    trees, work = [], 0
    for ops, terms in listed:
        if work > to_beat:
            raise TooWideError
        outputs = [output for output in terms if terms[output]]
        tensors = network_of(ops, [terms[output] for output in outputs])
        path = find_path(tensors, len(ops) / total, multiply_adds_in(to_beat))
        trees.append(Tree(tensors, path, outputs))
        work += trees[-1].cost.work
    return trees


def _groups(observables: Sequence[PauliSum]) -> list[dict[int, PauliSum]]:
    """The terms by output, grouped so that one term of each group reads all of its wires."""
    terms = [(k, s, value) for k, sums in enumerate(observables) for s, value in sums.items()]
    groups: dict[frozenset[int], dict[int, PauliSum]] = {}
    by_wire: dict[int, list[frozenset[int]]] = defaultdict(list)
    for output, string, value in sorted(terms, key=lambda term: -len(term[1])):
        wires = frozenset(wire for wire, _ in string)
        candidates = by_wire[string[0][0]] if string else groups
        home = next((known for known in candidates if wires <= known), wires)
        if home not in groups:
            if len(groups) == _MOST_GROUPS:
                raise TooWideError
            groups[home] = defaultdict(dict)
            for wire in home:
                by_wire[wire].append(home)
        groups[home][output][string] = value
    return list(groups.values())
