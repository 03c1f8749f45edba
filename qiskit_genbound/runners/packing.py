"""Cuts requests into jobs under given limits, and pools the jobs' results again."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.runners.basis import Basis
from qiskit_genbound.runners.protocol import Reading, Request
from qiskit_genbound.runners.pubs import Raw, check_complete, moments


@dataclass(frozen=True, eq=False)
class Piece:
    """One PUB: some rows of a request, in one basis, with some of its shots."""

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
    requests: Sequence[Request], *, executions: int, shots: int, rows: int
) -> list[list[Piece]]:
    """Jobs of one shots value each, with at most that many executions, shots and rows."""
    most_shots = min(shots, executions)
    jobs: list[list[Piece]] = []
    open_jobs: dict[int, tuple[list[Piece], int]] = {}
    for request in requests:
        full, rest = divmod(request.shots or 0, most_shots)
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


def pool(requests: Sequence[Request], results: Iterable[tuple[Piece, Raw]]) -> list[list[Reading]]:
    """The readings of the requests, from the result of every piece."""
    sums = {
        (request, basis): np.zeros((2, len(request.angles), len(basis.outputs)))
        for request in requests
        for basis in request.bases
    }
    for piece, raw in results:
        check_complete(raw, len(piece.angles), piece.shots)
        total = sums[piece.request, piece.basis]
        total[:, piece.rows] += np.array(moments(raw, piece.basis)) * piece.shots
    return [[_reading(sums[r, basis] / (r.shots or 1)) for basis in r.bases] for r in requests]


def _reading(means: Array) -> Reading:
    return Reading(means[0], (means[1] - means[0] ** 2).clip(0))
