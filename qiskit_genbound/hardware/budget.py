"""The QPU seconds that a run may use, and the time limit that each job gets from them."""

import math
from collections.abc import Sequence
from dataclasses import replace

from qiskit_genbound.errors import GenboundError
from qiskit_genbound.hardware.cost import Cost
from qiskit_genbound.hardware.ledger import TIMED_OUT, Entry, Ledger
from qiskit_genbound.hardware.work import Work

# A job's hard time limit is up to this many times its estimate, as far as the budget allows.
_HEADROOM = 2.0
# A job that ran out of time is not sent again with less than this many times its old limit.
_RAISE = 1.5
LONGEST_JOB = 3 * 3600


class Budget:
    """Holds over all of a run's processes and retries.

    Attributes:
        job_limit: The user's time limit for each job, in place of ours.
    """

    def __init__(
        self,
        seconds: float | None,
        required: bool,
        ledger: Ledger | None,
        run: str,
        job_limit: int | None,
    ) -> None:
        self.seconds, self.required, self.ledger, self.run = seconds, required, ledger, run
        self.job_limit, self.spent_here = job_limit, 0.0
        self._headroom = math.inf if job_limit else _HEADROOM

    def needs(self, work: Work) -> Work:
        """The job at the least time that it can be sent with. Refuses one that cannot be."""
        entries = self.ledger.entries(key=work.key) if self.ledger else []
        ran_out = max(map(_limit_that_ran_out, entries), default=0)
        most = self.job_limit or LONGEST_JOB
        if (work.seconds > most or ran_out >= most) and (self.required or self.job_limit):
            need = (
                f"ran out of time at {ran_out:,} s"
                if ran_out
                else f"takes about {work.seconds:,} s"
            )
            way_out = (
                "raise max_execution_time" if most < LONGEST_JOB else "use fewer shots or rows"
            )
            raise GenboundError(
                f"nothing was sent: a job {need}, and may take {most:,} s; {way_out}"
            )
        return replace(work, seconds=max(work.seconds, min(math.ceil(_RAISE * ran_out), most)))

    def approve(self, works: Sequence[Work]) -> list[int]:
        """Refuse jobs that do not fit. Returns the time limit of each."""
        needs = list(map(self.needs, works))
        if works and (self.required or self.seconds is not None):
            cost = Cost.of(needs)
            left = self.check_fits(cost, retry=cost.seconds > Cost.of(works).seconds)
            # A whole plan keeps its headroom, so early jobs cannot take later ones' time.
            self._headroom = max(min(self._headroom, left / cost.seconds), 1.0)
        most = self.job_limit or LONGEST_JOB
        return [math.floor(min(work.seconds * self._headroom, most)) for work in needs]

    def check_fits(self, cost: Cost, retry: bool = False) -> float:
        """Refuse a cost that does not fit. Returns the seconds that are left."""
        if self.seconds is None:
            raise GenboundError(
                f"nothing was sent: this takes {cost}, and a real device needs a budget; set "
                "max_qpu_seconds"
            )
        left = self.seconds - (self.ledger.spent(self.run) if self.ledger else self.spent_here)
        if cost.seconds > left:
            why = ", since a job that timed out needs a higher limit" if retry else ""
            raise GenboundError(
                f"nothing was sent: this takes {cost}{why}, and {max(left, 0):,.0f} of the "
                f"budget's {self.seconds:g} are left; raise max_qpu_seconds, or use copies, or "
                "fewer shots or rows"
            )
        return left


def _limit_that_ran_out(entry: Entry) -> int:
    if "limit" in entry.details:
        return entry.details["limit"] if entry.note.startswith(TIMED_OUT) else 0
    # Ledgers before format 4 kept no reason, but a time-out is billed its whole limit.
    billed_in_full = entry.state == "failed" and entry.seconds >= entry.details.get(
        "estimated_seconds", math.inf
    )
    return math.ceil(entry.seconds) if billed_in_full else 0
