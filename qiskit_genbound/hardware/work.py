"""Turns a call's requests into jobs under IBM's limits, each with a key and a price."""

import hashlib
import json
import math
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_genbound.devices.compiled import Compiled
from qiskit_genbound.display import Readable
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
    def current(cls) -> "JobLimits":
        """Those for new runs."""
        return cls(_EXECUTIONS, _SECONDS, _PARAMETER_VALUES, _RESULT_BITS, _SHOTS)


@dataclass(frozen=True)
class Work:
    """One job: its PUBs, the digest of what it measures, its estimated QPU seconds, and why."""

    pieces: list[Piece]
    key: str
    seconds: int
    purpose: str


@dataclass(frozen=True, repr=False)
class Cost(Readable):
    """What some jobs take. `seconds` estimates QPU time; queueing is free and not included."""

    circuits: int = 0
    shots: int = 0
    jobs: int = 0
    seconds: int = 0

    @classmethod
    def of(cls, works: Sequence[Work]) -> "Cost":
        """The total of these jobs."""
        pieces = [piece for work in works for piece in work.pieces]
        circuits, shots = sum(len(p.angles) for p in pieces), sum(p.executions for p in pieces)
        return cls(circuits, shots, len(works), sum(work.seconds for work in works))

    def __str__(self) -> str:
        return (
            f"{self.circuits:,} circuits, {self.shots:,} shots, {self.jobs:,} jobs, "
            f"about {self.seconds:,} QPU seconds"
        )


def call_digest(compiled: Compiled, requests: Sequence[Request], settings: Any) -> str:
    """Identifies what a call measures: the backend, circuit, angles, bases, shots and options."""
    circuit = (compiled.backend, compiled.wires, [gate[:3] for gate in compiled.gates])
    digest = hashlib.sha256(json.dumps([circuit, settings], sort_keys=True).encode())
    for request in requests:
        bases = [
            (basis.axes, [sorted(output) for output in basis.outputs]) for basis in request.bases
        ]
        digest.update(json.dumps([request.shots, request.angles.shape, bases]).encode())
        # Rounded, so that a last-bit difference between machines does not cost a second payment.
        digest.update(np.round(request.angles * 1e6).astype("<i8").tobytes())
    return digest.hexdigest()


def split_call(
    compiled: Compiled, requests: Sequence[Request], key: str, most: JobLimits, purpose: str
) -> list[Work]:
    """The jobs of the call named `key`."""
    each = compiled.seconds_a_shot()
    slots = max((request.angles.shape[1] for request in requests), default=0)
    bits = max((len(basis.axes) for request in requests for basis in request.bases), default=1)
    executions = min(most.executions, int(most.seconds / each), most.result_bits // bits)
    jobs = pack(
        requests,
        executions=executions,
        shots=most.shots,
        rows=most.parameter_values // max(slots, 1),
    )
    seconds = (_OVERHEAD_SECONDS + each * sum(piece.executions for piece in job) for job in jobs)
    return [
        Work(job, f"{key}/{k}", math.ceil(time), purpose)
        for k, (job, time) in enumerate(zip(jobs, seconds))
    ]
