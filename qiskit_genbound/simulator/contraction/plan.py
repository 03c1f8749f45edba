"""Writes trees out as the instructions that the kernel replays."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import NamedTuple

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.simulator.contraction.tree import Tree
from qiskit_genbound.simulator.turns import Steps, steps_from

# An instruction is its kind, the range of turns that it depends on, and its arguments.
# FILL and SLOPE take a leaf's place, size and first coefficient. PRODUCT takes three `_Matrix`es,
# of which out[i, j] = sum of left[i, k] right[j, k], and the ranges of i, j and k.
FILL, PRODUCT, SLOPE = range(3)
WIDTH = 15
# Values alone reuse their memory. A gradient keeps every tensor, and then goes back over them.
VALUES, FORWARD, BACKWARD = range(3)

Order = tuple[int, ...]


class ContractionTables(NamedTuple):
    """What the kernel reads. Pass p of network n is instructions bounds[3 n + p] to the next.

    Network n adds to outputs[output_starts[n]] and those up to the next start. They are the first
    cells after VALUES and before BACKWARD, and start at cell `kept` after FORWARD.
    """

    instructions: Array
    bounds: Array
    offsets: Array
    coefficients: Array
    output_starts: Array
    outputs: Array
    kept: int
    cells: int


@dataclass(frozen=True)
class ContractionPlan:
    """The tables, their angles, and their cost in the units of `Engine.work`."""

    tables: ContractionTables
    steps: Steps
    n_outputs: int
    work: int


class _Matrix(NamedTuple):
    """A node's tensor seen as a matrix. `rows` and `columns` are where their offsets start."""

    node: int
    rows: int
    columns: int

    def at(self, places: Sequence[int]) -> tuple[int, int, int]:
        return places[self.node], self.rows, self.columns

    def transposed(self) -> _Matrix:
        return _Matrix(self.node, self.columns, self.rows)


class _Layout:
    """Where the numbers of a tree's nodes lie.

    An operand's summed legs come last, so that a product reads it straight through. Memory that is
    reused is two stacks: operands are on top of one, and their product goes on the other.
    """

    def __init__(self, tree: Tree) -> None:
        root = len(tree.legs) - 1
        self.orders: dict[int, Order] = {root: tuple(tree.legs[root])}
        self.summed: dict[int, Order] = {}
        self.sequence: list[int] = []
        places, waiting = {}, [(root, 0, 0, 0)]
        while waiting:
            node, stack, place, other_top = waiting.pop()
            self.sequence.append(node)
            places[node] = stack, place
            if node in tree.children:
                # The later operand stays nearer in the cache, so let it be the larger one.
                first, second = sorted(tree.children[node], key=tree.cells.__getitem__)
                self.summed[node] = tuple(sorted(tree.legs[first] & tree.legs[second]))
                for child, above in ((first, 0), (second, tree.cells[first])):
                    free = (leg for leg in self.orders[node] if leg in tree.legs[child])
                    self.orders[child] = (*free, *self.summed[node])
                    waiting.append((child, 1 - stack, other_top + above, place))
        self.sequence.reverse()
        height = max(place + tree.cells[n] for n, (stack, place) in places.items() if not stack)
        self.reused = [places[n][0] * height + places[n][1] for n in range(root + 1)]
        self.reused_cells = max(place + cells for place, cells in zip(self.reused, tree.cells))


class _Writer:
    """Gathers the tables of one tree after another."""

    def __init__(self) -> None:
        self.passes: list[list[tuple[int, ...]]] = []
        self.turns: list[tuple[int, float, float]] = []
        self.offsets, self.coefficients = _Shelf(np.int32), _Shelf(np.float64)
        self._known_offsets: dict[tuple[tuple[int, int], ...], int] = {}

    def add(self, tree: Tree, layout: _Layout, first_kept: int) -> None:
        kept = [0] * len(tree.cells)
        for node in reversed(layout.sequence):
            kept[node], first_kept = first_kept, first_kept + tree.cells[node]
        reused, turns = layout.reused, {}
        values, forward, backward = [], [], []
        for node in layout.sequence:
            if node not in tree.children:
                turns[node], leaf = self._leaf(tree, node, layout.orders[node])
                values.append((FILL, *turns[node], reused[node], *leaf))
                forward.append((FILL, *turns[node], kept[node], *leaf))
                backward.append((SLOPE, *turns[node], reused[node], *leaf))
                continue
            out, a, b, (m, n, k) = self._operands(tree, node, layout)
            turns[node] = min(turns[a.node] + turns[b.node]), len(self.turns)
            for found, at in ((values, reused), (forward, kept)):
                found.append(_product(turns[node], out.at(at), a.at(at), b.at(at), m, n, k))
            for child, above, other, sizes in (
                (a, out, b, (m, k, n)),
                (b, out.transposed(), a, (n, k, m)),
            ):
                matrices = child.at(reused), above.at(reused), other.transposed().at(kept)
                backward.append(_product(turns[child.node], *matrices, *sizes))
        self.passes += [values, forward, [row for row in reversed(backward) if row[1] < row[2]]]

    def _leaf(self, tree: Tree, node: int, order: Order) -> tuple[tuple[int, int], tuple[int, ...]]:
        """Its range of turns, and the arguments after its place."""
        (legs, parts, rotation), first_turn = tree.tensors[node], len(self.turns)
        if rotation:
            self.turns.append((rotation.slot, rotation.sign, 0.0))
        start = self.coefficients.put(parts.transpose(0, *(1 + legs.index(leg) for leg in order)))
        return (first_turn, len(self.turns)), (tree.cells[node], start, *(0,) * (WIDTH - 6))

    def _operands(
        self, tree: Tree, node: int, layout: _Layout
    ) -> tuple[_Matrix, _Matrix, _Matrix, tuple[int, int, int]]:
        first, second = tree.children[node]
        k = tree.size(layout.summed[node])
        m, n = tree.cells[first] // k, tree.cells[second] // k
        rows: list[tuple[int, int]] = []
        columns: list[tuple[int, int]] = []
        stride = tree.cells[node]
        for leg in layout.orders[node]:
            stride //= tree.sizes[leg]
            (rows if leg in tree.legs[first] else columns).append((tree.sizes[leg], stride))
        summed = self._offsets((k, 1))
        return (
            _Matrix(node, self._offsets(*rows), self._offsets(*columns)),
            _Matrix(first, self._offsets((m, k)), summed),
            _Matrix(second, self._offsets((n, k)), summed),
            (m, n, k),
        )

    def _offsets(self, *axes: tuple[int, int]) -> int:
        """Where the offsets start that run over these (size, stride) axes."""
        if axes not in self._known_offsets:
            offsets = np.zeros(1, np.int32)
            for size, stride in axes:
                offsets = np.add.outer(offsets, stride * np.arange(size, dtype=np.int32))
            self._known_offsets[axes] = self.offsets.put(offsets)
        return self._known_offsets[axes]


class _Shelf:
    """Arrays laid end to end."""

    def __init__(self, kind: type) -> None:
        self._arrays: list[Array] = [np.empty(0, kind)]
        self._size = 0

    def put(self, array: Array) -> int:
        self._arrays.append(array.ravel())
        self._size += array.size
        return self._size - array.size

    def joined(self) -> Array:
        return np.concatenate(self._arrays)


def _product(
    turns: tuple[int, int], out: Order, left: Order, right: Order, i: int, j: int, k: int
) -> tuple[int, ...]:
    if i < j:  # the kernel takes more of i than of j at a time
        return _product(turns, (out[0], out[2], out[1]), right, left, j, i, k)
    return PRODUCT, *turns, *out, *left, *right, i, j, k


def plan_contraction(trees: Sequence[Tree], n_outputs: int) -> ContractionPlan:
    """The plan that runs the trees in turn, in the same memory, and adds up their outputs."""
    layouts, writer = list(map(_Layout, trees)), _Writer()
    kept = max((layout.reused_cells for layout in layouts), default=1)
    for tree, layout in zip(trees, layouts):
        writer.add(tree, layout, kept)
    tables = ContractionTables(
        np.array([row for rows in writer.passes for row in rows], np.int64).reshape(-1, WIDTH),
        np.cumsum([0, *map(len, writer.passes)]),
        writer.offsets.joined(),
        writer.coefficients.joined(),
        np.cumsum([0, *(len(tree.outputs) for tree in trees)]),
        np.array([output for tree in trees for output in tree.outputs], np.int64),
        kept,
        kept + max((tree.cost.cells for tree in trees), default=0),
    )
    work = sum(tree.cost.work for tree in trees)
    return ContractionPlan(tables, steps_from(writer.turns), n_outputs, max(work, 1))
