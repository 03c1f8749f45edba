"""What some jobs will cost."""

import math
from collections import defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from qiskit_genbound.devices.compiled import Compiled
from qiskit_genbound.display import Readable
from qiskit_genbound.hardware.work import Splitter, Work
from qiskit_genbound.runners.protocol import Request


@dataclass(frozen=True, repr=False)
class Cost(Readable):
    """What some jobs take.

    Attributes:
        circuits: One for each row of angles in each basis.
        shots: Over all copies, with those that twirling and mitigation add.
        jobs: How many are posted.
        seconds: The estimated QPU time. Queueing is free, and not included.
        copies: How many run side by side.
        waits: How often the queue is waited for in turn, since later jobs need earlier results.
        seconds_without_copies: In a plan, the same shots on one patch.
        auto_copies: In a plan, how many copies "auto" would run.
        seconds_with_auto: In a plan, the same shots on those.
        instance: In a plan for a real device, the CRN that is billed.
        quota_left: The QPU seconds that it has left, if IBM sets it a limit.
    """

    circuits: int = 0
    shots: int = 0
    jobs: int = 0
    seconds: int = 0
    copies: int = 1
    waits: int = 0
    seconds_without_copies: int | None = None
    auto_copies: int | None = None
    seconds_with_auto: int | None = None
    instance: str | None = None
    quota_left: float | None = None

    @classmethod
    def of(cls, works: Sequence[Work], waits: int = 1) -> Cost:
        """The total of these jobs."""
        return cls(
            circuits=sum(len(piece.angles) for work in works for piece in work.pieces),
            shots=sum(work.executions * work.copies for work in works),
            jobs=len(works),
            seconds=sum(work.seconds for work in works),
            copies=max((work.copies for work in works), default=1),
            waits=waits if works else 0,
        )

    def __str__(self) -> str:
        lines = [
            f"{self.circuits:,} circuits, {self.shots:,} shots, {self.jobs:,} jobs, "
            f"about {self.seconds:,} QPU seconds"
        ]
        if self.seconds_without_copies is None:
            return lines[0]
        if self.copies > 1:
            lines.append(
                f"{self.copies} copies; without them, {self.seconds_without_copies:,} QPU seconds"
            )
        if self.auto_copies not in (None, self.copies):
            own = "no copies; " if self.copies == 1 else ""
            lines.append(
                f'{own}copies="auto" would run {self.auto_copies}, in '
                f"{self.seconds_with_auto:,} QPU seconds"
            )
        lines.append(f"{self.waits:,} wait(s) in the queue")
        if self.instance is None:
            return "\n  ".join([*lines, "simulated here, so nothing is billed"])
        quota = (
            "no limit is reported"
            if self.quota_left is None
            else f"{self.quota_left:,.0f} QPU seconds are left"
        )
        return "\n  ".join([*lines, f"billed to {self.instance}", f"quota: {quota}"])


class Planned(NamedTuple):
    """The unsent jobs of one stage, and how many of its calls wait for one another."""

    splitter: Splitter
    works: list[Work]
    waits: int


def compared(cost: Cost, planned: Sequence[Planned], auto: Callable[[Compiled], int]) -> Cost:
    """With the time of the same shots on one patch, and on as many as `auto` gives a circuit."""
    counts = {each: auto(each) for each in {part.splitter.compiled for part in planned}}
    return replace(
        cost,
        seconds_without_copies=sum(_seconds_with(1, part) for part in planned),
        auto_copies=max(counts.values()),
        seconds_with_auto=sum(_seconds_with(counts[p.splitter.compiled], p) for p in planned),
    )


def _seconds_with(copies: int, planned: Planned) -> int:
    calls = defaultdict(list)
    for work in planned.works:
        for piece in work.pieces:
            asked = piece.request.shots or 0
            shots = round(asked * piece.shots / math.ceil(asked / work.copies))
            calls[work.key.rpartition("/")[0]].append(Request(piece.angles, (piece.basis,), shots))
    other = replace(planned.splitter, copies=copies)
    return sum(work.seconds for requests in calls.values() for work in other.jobs(requests, "", ""))
