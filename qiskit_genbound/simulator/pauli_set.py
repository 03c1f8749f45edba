"""The Pauli strings that an observable needs, as the planner walks back through a circuit."""

from collections.abc import Sequence

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.simulator.lanes import kernel

# A string is two bits for each wire in a signed 64-bit code.
PLACES = 31


class TooWideError(Exception):
    """The plan would be larger than its caller allows."""


class PauliSet:
    """Each live string has a code, a storage cell, and a scale: stored = scale * coefficient.

    Cliffords only rewrite codes and Pauli noise only rewrites scales, so neither costs run time.
    """

    def __init__(self, codes: Array, wires: Sequence[int]) -> None:
        self.places = {wire: 2 * k for k, wire in enumerate(wires)}
        self.size = self.cells_used = len(codes)
        self.codes: Array = np.array(codes, np.int64)
        self.cells: Array = np.arange(self.size, dtype=np.int32)
        self.scales: Array = np.ones(self.size)

    def shifts(self, wires: Sequence[int]) -> Array:
        """The bit position of each wire, giving a place to those that have none."""
        for wire in wires:
            if wire not in self.places:
                if len(self.places) == PLACES:
                    used = int(np.bitwise_or.reduce(self.codes[: self.size]))
                    self.places = {
                        w: s for w, s in self.places.items() if used >> s & 3 or w in wires
                    }
                free = set(range(0, 2 * PLACES, 2)).difference(self.places.values())
                if not free:
                    raise TooWideError
                self.places[wire] = min(free)
        return np.array([self.places[wire] for wire in wires])

    def relabel(self, shifts: Array, source: Array, factor: Array) -> None:
        """Step back over after[local] = factor[local] * before[source[local]]."""
        self.size = _relabel(self.codes, self.cells, self.scales, self.size, shifts, source, factor)

    def pair(self, shifts: Array, first: int, second: int, mutual: bool) -> tuple[Array, ...]:
        """Cells of the strings that differ only by local `first` and `second`, and scale ratios.

        Strings with `first` always get their partner; those with `second` do if `mutual`.
        """
        if 2 * self.size > len(self.codes):
            spare = np.empty(2 * self.size, np.int32)
            self.codes, self.cells, self.scales = (
                np.concatenate([array[: self.size], spare])
                for array in (self.codes, self.cells, self.scales)
            )
        arrays = (self.codes, self.cells, self.scales)
        *pairs, added = _pair(*arrays, self.size, self.cells_used, shifts, first, second, mutual)
        self.size += added
        self.cells_used += added
        return tuple(pairs)

    def checkpoint(self) -> tuple[Array, ...]:
        """Move to fresh cells. Returns the copy, as later += ratio * earlier."""
        later, ratios = self.cells[: self.size].copy(), self.scales[: self.size].copy()
        earlier = np.arange(self.cells_used, self.cells_used + self.size, dtype=np.int32)
        self.cells[: self.size], self.scales[: self.size] = earlier, 1.0
        self.cells_used += self.size
        return later, earlier, ratios


@kernel
def _placed(local: int, shifts: Array) -> int:
    code = 0
    for k in range(len(shifts)):
        code |= (local >> 2 * k & 3) << shifts[k]
    return code


@kernel
def _relabel(
    codes: Array,
    cells: Array,
    scales: Array,
    size: int,
    shifts: Array,
    source: Array,
    factor: Array,
) -> int:
    flips = np.empty(len(source), np.int64)
    for local in range(len(source)):
        flips[local] = _placed(local ^ source[local], shifts)
    kept = 0
    for i in range(size):
        local = 0
        for k in range(len(shifts)):
            local |= (codes[i] >> shifts[k] & 3) << 2 * k
        if factor[local] != 0:
            codes[kept], cells[kept] = codes[i] ^ flips[local], cells[i]
            scales[kept] = scales[i] * factor[local]
            kept += 1
    return kept


@kernel
def _bucket(buckets: Array, codes: Array, code: int) -> int:
    """Open addressing: the bucket that holds the index of `code`, or the empty one for it."""
    place = (code * -7046029254386353131 >> 33) & (len(buckets) - 1)
    while buckets[place] >= 0 and codes[buckets[place]] != code:
        place = (place + 1) & (len(buckets) - 1)
    return place


@kernel
def _pair(
    codes: Array,
    cells: Array,
    scales: Array,
    size: int,
    next_cell: int,
    shifts: Array,
    first: int,
    second: int,
    mutual: bool,
) -> tuple[Array, Array, Array, int]:
    mask = _placed(4 ** len(shifts) - 1, shifts)
    first, second = _placed(first, shifts), _placed(second, shifts)
    capacity = 2
    while capacity < size + 1:
        capacity *= 2
    buckets = np.empty(capacity, np.int32)
    for place in range(capacity):
        buckets[place] = -1
    matched, involved = np.empty(size, np.bool_), 0
    for i in range(size):
        matched[i] = False
        involved += codes[i] & mask == first or codes[i] & mask == second
        if codes[i] & mask == second:
            buckets[_bucket(buckets, codes, codes[i])] = i

    left, right = np.empty(involved, np.int32), np.empty(involved, np.int32)
    ratios = np.empty(involved)
    count, end = 0, size
    for side in range(1 + mutual):
        for i in range(size):
            if codes[i] & mask != (second if side else first) or matched[i]:
                continue
            partner = codes[i] ^ first ^ second
            j = -1 if side else buckets[_bucket(buckets, codes, partner)]
            if j < 0:
                j, end = end, end + 1
                codes[j], cells[j], scales[j] = partner, next_cell + j - size, scales[i]
            else:
                matched[j] = True
            a, b = (j, i) if side else (i, j)
            left[count], right[count], ratios[count] = cells[a], cells[b], scales[a] / scales[b]
            count += 1
    return left[:count].copy(), right[:count].copy(), ratios[:count].copy(), end - size
