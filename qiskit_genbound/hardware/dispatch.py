"""Gets each job's result exactly once: from the ledger if it is there, and within the budget."""

import math
import time
from collections.abc import Callable, Sequence
from typing import Any

from qiskit_genbound.devices import calibration
from qiskit_genbound.devices.compiled import Compiled
from qiskit_genbound.devices.transpile import check_native
from qiskit_genbound.errors import GenboundError, PendingError
from qiskit_genbound.hardware.ledger import DONE, ENDED_EMPTY, Ledger
from qiskit_genbound.hardware.primitives import make_primitive, template
from qiskit_genbound.hardware.remote import EMPTY, UNSETTLED, Remote, ServiceError
from qiskit_genbound.hardware.work import Cost, Work
from qiskit_genbound.runners.pubs import Raw

POLL_SECONDS = (0.2, 30.0)
# A job's hard time limit is up to this many times its estimate, as far as the budget allows.
_HEADROOM = 2.0
_LONGEST_JOB = 3 * 3600
_FAILED_POLLS = 5


class Budget:
    """QPU seconds that a run may use over all its processes and retries."""

    def __init__(
        self, seconds: float | None, required: bool, ledger: Ledger | None, run: str
    ) -> None:
        self.seconds, self.required, self.ledger, self.run = seconds, required, ledger, run
        self.spent_here = 0.0
        self._headroom = _HEADROOM

    def approve(self, cost: Cost) -> float:
        """Refuse a cost that does not fit. Returns how far its jobs may overrun their estimates."""
        if not cost.jobs or (self.seconds is None and not self.required):
            return 1.0
        if self.seconds is None:
            raise GenboundError(
                f"nothing was sent: this takes {cost}, and a real device needs a budget; set "
                "max_qpu_seconds"
            )
        spent = self.ledger.spent(self.run) if self.ledger else self.spent_here
        if spent + cost.seconds > self.seconds:
            raise GenboundError(
                f"nothing was sent: this takes {cost}, and {max(self.seconds - spent, 0):,.0f} "
                "of the "
                f"budget's {self.seconds:g} are left; raise max_qpu_seconds, or use fewer shots "
                "or rows"
            )
        # A plan approved as a whole keeps its headroom, so early jobs cannot take later ones' time.
        self._headroom = min(self._headroom, (self.seconds - spent) / max(cost.seconds, 1))
        self._headroom = max(self._headroom, 1.0)
        return self._headroom


def unsent(ledger: Ledger | None, works: Sequence[Work]) -> list[Work]:
    """The jobs with no attempt that is running or done."""
    entries = [ledger.latest(work.key) if ledger else None for work in works]
    return [work for work, entry in zip(works, entries) if not entry or entry.state in ENDED_EMPTY]


def stored(ledger: Ledger | None, work: Work) -> list[Raw] | None:
    """The job's result, if the ledger holds it."""
    entry = ledger and ledger.latest(work.key)
    return ledger.result(entry.tag) if ledger and entry and entry.state == DONE else None


def details(
    compiled: Compiled, work: Work, kind: str, options: dict[str, Any], real: bool
) -> dict[str, Any]:
    """What the ledger keeps about a job, beside its results."""
    return {
        "backend": compiled.backend,
        "real": real,
        "primitive": kind,
        "options": options,
        "layout": compiled.layout,
        "calibrated_at": compiled.calibrated_at,
        "estimated_seconds": work.seconds,
        "pubs": [(len(piece.angles), piece.shots) for piece in work.pieces],
        "purpose": work.purpose,
        "holds": [
            {"rows": [piece.rows.start, piece.rows.stop], "basis": piece.basis.axes}
            for piece in work.pieces
        ],
    }


class Dispatcher:
    """Sends jobs to a real backend and waits for them."""

    def __init__(
        self,
        backend: Any,
        ledger: Ledger,
        budget: Budget,
        kind: str,
        options: dict[str, Any],
        resolved: dict[str, Any],
    ) -> None:
        self.backend, self.ledger, self.budget = backend, ledger, budget
        self.kind, self.options, self.resolved = kind, options, resolved
        self.remote = Remote(backend.service, ledger)

    def send(
        self, compiled: Compiled, works: Sequence[Work], retry: Callable[[Work], bool]
    ) -> None:
        """Send each job that the service lacks. One that ended empty goes only if `retry`."""
        with self.ledger.lock:
            for work in works:
                entry = self.ledger.latest(work.key)
                if entry and entry.note == UNSETTLED:
                    self.remote.refresh(entry)
                if entry and entry.state == "intended" and not self.remote.was_sent(entry):
                    # The same tag again, so that a first copy that shows up late is recognised.
                    self.budget.approve(Cost(jobs=1))  # its seconds are reserved already
                    self._post(entry.tag, self._pubs(compiled, work), int(entry.seconds))
            due = [
                w for w in unsent(self.ledger, works) if retry(w) or not self.ledger.latest(w.key)
            ]
            headroom = self.budget.approve(Cost.of(due))
            for work, pubs in [(work, self._pubs(compiled, work)) for work in due]:
                limit = min(math.floor(work.seconds * headroom), _LONGEST_JOB)
                facts = details(compiled, work, self.kind, self.resolved, real=True)
                facts["calibrated_at"] = calibration.calibration_time(self.backend)
                self._post(self.ledger.intend(work.key, self.budget.run, limit, facts), pubs, limit)

    def wait(self, works: Sequence[Work]) -> None:
        """Return once every job has ended. Whatever finishes is stored, even if another fails."""
        pause, failures = POLL_SECONDS[0], 0
        while True:
            entries = (self.ledger.latest(work.key) for work in works)
            waiting = [e for e in entries if e and e.state in ("intended", "sent")]
            try:
                for entry in waiting:
                    with self.ledger.lock:
                        self.remote.refresh(entry)
                failures = 0
            except ServiceError:
                if (failures := failures + 1) == _FAILED_POLLS:
                    raise
            after = (self.ledger.latest(entry.key) for entry in waiting)
            if not failures and not any(e and e.state == "sent" and e.note != EMPTY for e in after):
                return
            time.sleep(pause)
            pause = min(1.5 * pause, POLL_SECONDS[1])

    def _pubs(self, compiled: Compiled, work: Work) -> list[Any]:
        pubs, physical = [], range(self.backend.num_qubits)
        for piece in work.pieces:
            gates = compiled.gates_for(piece.basis.axes)
            check_native(
                gates, self.backend
            )  # the device may have changed since it was compiled for
            circuit = template(compiled, piece.basis, gates, physical)
            pubs.append(circuit.pub(self.kind, piece.angles, piece.basis, piece.shots))
        return pubs

    def _post(self, tag: str, pubs: list[Any], limit: int) -> None:
        options = {**self.options, "environment": {"job_tags": [tag]}, "max_execution_time": limit}
        self.remote.post(tag, lambda: make_primitive(self.kind, self.backend, options).run(pubs))


def explain_missing(ledger: Ledger | None, works: Sequence[Work]) -> GenboundError:
    """Why some of these jobs have no result."""
    entries = [entry for work in works if ledger and (entry := ledger.latest(work.key))]
    for entry in entries:
        if entry.state in ENDED_EMPTY:
            return GenboundError(
                f"job {entry.job_id} ended as {entry.state}; submit or run again to retry it "
                "within the "
                "budget, and the finished jobs are kept"
            )
        if entry.note == EMPTY:
            return GenboundError(
                f"job {entry.job_id} {EMPTY}; try again later, or give it up with `genbound jobs "
                "cancel`"
            )
    waiting = sum(entry.state == "sent" for entry in entries)
    absent = len(works) - waiting - sum(entry.state == DONE for entry in entries)
    return PendingError(
        f"{waiting} job(s) are still queued or running and {absent} not yet submitted"
    )
