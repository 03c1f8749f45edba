"""Cuts requests into jobs under given limits, and pools the jobs' results again."""

import math
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.runners.basis import Basis
from qiskit_genbound.runners.protocol import Reading, Request
from qiskit_genbound.runners.pubs import Raw, check_complete, moments, reported_errors


@dataclass(frozen=True, eq=False)
class Piece:
    """One PUB: some rows of a request, in one basis, with some of each copy's shots."""

    request: Request
    basis: Basis
    rows: slice
    shots: int

    @property
    def angles(self) -> Array:
        """The slot angles of these rows."""
        return self.request.angles[self.rows]

    @property
    def executions(self) -> int:
        """Rows times shots."""
        return len(self.angles) * self.shots


def pack(
    requests: Sequence[Request], *, executions: int, shots: int, rows: int, copies: int = 1
) -> list[list[Piece]]:
    """Jobs of one shots value each, with at most that many executions, shots and rows.

    Each execution gives one shot for each of the `copies`.
    """
    most_shots = min(shots, executions)
    jobs: list[list[Piece]] = []
    open_jobs: dict[int, tuple[list[Piece], int]] = {}
    for request in requests:
        full, rest = divmod(math.ceil((request.shots or 0) / copies), most_shots)
        for part in filter(None, [*[most_shots] * full, rest]):
            for basis in request.bases:
                start = 0
                while start < len(request.angles):
                    job, room = open_jobs.get(part, ([], 0))
                    if not room:
                        jobs.append(job := [])
                        room = min(rows, executions // part)
                    stop = min(start + room, len(request.angles))
                    job.append(Piece(request, basis, slice(start, stop), part))
                    open_jobs[part] = (job, room - (stop - start))
                    start = stop
    return jobs


class Taken(NamedTuple):
    """What a runner makes of a piece's shots, for each copy.

    Attributes:
        shots: Those behind each mean.
        spent: Those that each row takes, which mitigation multiplies.
    """

    shots: int
    spent: int


def pool(
    requests: Sequence[Request],
    results: Iterable[tuple[Piece, Raw]],
    copies: int = 1,
    taken: Callable[[int], Taken] = lambda shots: Taken(shots, shots),
) -> list[list[Reading]]:
    """The readings of the requests, from the result of every piece."""
    circuits = [(request, basis) for request in requests for basis in request.bases]
    sums = {
        (r, b): np.zeros((copies if r.by_patch else 1, 2, len(r.angles), len(b.outputs)))
        for r, b in circuits
    }
    errors = {(r, b): np.zeros((len(r.angles), len(b.outputs))) for r, b in circuits}
    counts = {(r, b): np.zeros((2, len(r.angles), 1), int) for r, b in circuits}
    for piece, raw in results:
        key, (shots, spent) = (piece.request, piece.basis), taken(piece.shots)
        check_complete(raw, len(piece.angles), shots)
        found = moments(raw, piece.basis, copies) * shots
        sums[key][:, :, piece.rows] += found if piece.request.by_patch else found.mean(axis=0)
        errors[key][piece.rows] += (shots * reported_errors(raw, piece.basis, copies)) ** 2
        counts[key][:, piece.rows] += [[[shots]], [[spent]]]

    def reading(request: Request, basis: Basis) -> Reading:
        each, spent = counts[request, basis]
        shots, in_all = copies * int(each.max(initial=0)), copies * int(spent.sum())
        found = pooled_reading(sums[request, basis] / each, shots, in_all, request.by_patch)
        mitigated = errors[request, basis] / each**2 * shots
        return replace(found, variance=np.maximum(found.variance, mitigated))

    return [[reading(request, basis) for basis in request.bases] for request in requests]


def pooled_reading(by_patch: Array, shots: int, spent: int, keep_patches: bool) -> Reading:
    """From each copy's means of the outputs and of their squares: (copies, 2, rows, outputs)."""
    mean, square = by_patch.mean(axis=0) if len(by_patch) > 1 else by_patch[0]
    patches = by_patch[:, 0] if keep_patches else None
    return Reading(mean, (square - mean**2).clip(0), shots, spent, patches)
