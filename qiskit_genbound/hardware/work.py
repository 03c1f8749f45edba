"""Turns a call's requests into jobs under IBM's limits, each with a key and a price."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_genbound.devices.compiled import Compiled
from qiskit_genbound.hardware.options import Options
from qiskit_genbound.runners.packing import Piece, pack
from qiskit_genbound.runners.protocol import Request

# Inside the limits on a job that docs/hardware.md cites.
_EXECUTIONS = 5_000_000
_SECONDS = 3600
_PARAMETER_VALUES = 2_000_000
_RESULT_BITS = 400_000_000
_SHOTS = 100_000
_OVERHEAD_SECONDS = 2


@dataclass(frozen=True)
class JobLimits:
    """The most that one job holds. They decide which job has which rows, so a run keeps them."""

    executions: int
    seconds: int
    parameter_values: int
    result_bits: int
    shots: int

    @classmethod
    def current(cls) -> JobLimits:
        """Those for new runs."""
        return cls(_EXECUTIONS, _SECONDS, _PARAMETER_VALUES, _RESULT_BITS, _SHOTS)


@dataclass(frozen=True)
class Work:
    """One job.

    Attributes:
        pieces: Its PUBs.
        key: The digest of what it measures.
        seconds: Its estimated QPU time.
        purpose: Why it is measured.
        executions: How often the device runs a circuit for it.
        copies: How many shots each execution gives.
    """

    pieces: list[Piece]
    key: str
    seconds: int
    purpose: str
    executions: int
    copies: int


def call_digest(compiled: Compiled, requests: Sequence[Request], settings: Any) -> str:
    """Identifies what a call measures: the backend, circuit, angles, bases, shots and options."""
    circuit = (compiled.backend, compiled.wires, [gate[:3] for gate in compiled.gates])
    others = [(other.wires, [gate.qubits for gate in other.gates]) for other in compiled.others]
    digest = hashlib.sha256(json.dumps([circuit, settings, *others], sort_keys=True).encode())
    for request in requests:
        bases = [basis.identity for basis in request.bases]
        asked = [request.shots, request.angles.shape, bases, *request.before]
        digest.update(json.dumps(asked).encode())
        # Rounded, so that a last-bit difference between machines does not cost a second payment.
        digest.update(np.round(request.angles * 1e6).astype("<i8").tobytes())
    return digest.hexdigest()


@dataclass(frozen=True, eq=False)
class Splitter:
    """Cuts calls into jobs for one circuit, and prices each by IBM's formula.

    Attributes:
        copies: How many to reckon with; a plan also asks about a number that it will not run.
    """

    compiled: Compiled
    options: Options
    most: JobLimits
    copies: int

    def jobs(self, requests: Sequence[Request], key: str, purpose: str) -> list[Work]:
        """The jobs of the call named `key`.

        If the options make it split otherwise than `plain_jobs` does, the keys differ too.
        """
        plain = self.plain_jobs(requests, key, purpose)
        each = max(self.options.seconds_a_shot(p, p.gates) for p in self.compiled.patches)
        if all(work.executions <= self._room(requests, each) for work in plain):
            return plain
        sizes = {piece.shots for work in plain for piece in work.pieces}
        growth = max(self.options.taken(shots).spent / shots for shots in sizes)
        room = self._room(requests, each) - max(map(self.options.calibration, sizes))
        return self._priced(self._packed(requests, max(int(room / growth), 1)), f"{key}+", purpose)

    def plain_jobs(self, requests: Sequence[Request], key: str, purpose: str) -> list[Work]:
        """The jobs if no option took more shots or time, as ledgers before format 4 have them."""
        room = self._room(requests, self.compiled.seconds_a_shot())
        return self._priced(self._packed(requests, room), key, purpose)

    def _room(self, requests: Sequence[Request], each: float) -> int:
        bits = max((len(basis.axes) for request in requests for basis in request.bases), default=1)
        by_size = self.most.result_bits // (bits * self.copies)
        return min(self.most.executions, int(self.most.seconds / each), by_size)

    def _packed(self, requests: Sequence[Request], executions: int) -> list[list[Piece]]:
        slots = max((request.angles.shape[1] for request in requests), default=0)
        rows = self.most.parameter_values // max(slots, 1)
        return pack(
            requests, executions=executions, shots=self.most.shots, rows=rows, copies=self.copies
        )

    def _priced(self, jobs: list[list[Piece]], key: str, purpose: str) -> list[Work]:
        works = []
        for k, pieces in enumerate(jobs):
            runs = [len(p.angles) * self.options.taken(p.shots).spent for p in pieces]
            learning = self.options.calibration(pieces[0].shots)
            seconds = sum(count * self._each(piece) for count, piece in zip(runs, pieces))
            seconds += _OVERHEAD_SECONDS + learning * self.options.seconds_a_shot(self.compiled, [])
            sizes = math.ceil(seconds), purpose, sum(runs) + learning, self.copies
            works.append(Work(pieces, f"{key}/{k}", *sizes))
        return works

    def _each(self, piece: Piece) -> float:
        reads, before = piece.request.reads, piece.request.before
        cache = self.compiled.before(before).program.cache
        key = ("seconds", reads, piece.basis.axes, json.dumps(self.options.requested))
        if key not in cache:
            cache[key] = max(
                self.options.seconds_a_shot(patch, patch.gates_for(piece.basis.axes, reads))
                for patch in (whole.before(before) for whole in self.compiled.patches)
            )
        return cache[key]
