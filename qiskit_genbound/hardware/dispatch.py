"""Gets each job's result exactly once: from the ledger if it is there, and within the budget."""

import time
from collections.abc import Callable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from qiskit_genbound.devices import calibration, health
from qiskit_genbound.devices.compiled import Compiled
from qiskit_genbound.devices.timing import Timing
from qiskit_genbound.devices.transpile import check_native
from qiskit_genbound.errors import GenboundError, PendingError
from qiskit_genbound.hardware import posting
from qiskit_genbound.hardware.backends import billing_service, instance_of
from qiskit_genbound.hardware.budget import Budget
from qiskit_genbound.hardware.cost import Cost
from qiskit_genbound.hardware.ledger import DONE, ENDED_EMPTY, TIMED_OUT, TWIN, Entry, Ledger
from qiskit_genbound.hardware.options import Options
from qiskit_genbound.hardware.programs import PatchCircuit, prepared, widened
from qiskit_genbound.hardware.remote import EMPTY, LOST, Remote, for_each
from qiskit_genbound.hardware.service_errors import ServiceError, talking
from qiskit_genbound.hardware.work import Work
from qiskit_genbound.runners.pubs import Raw

POLL_SECONDS = (0.2, 30.0)
_FAILED_POLLS = 5


def unsent(ledger: Ledger | None, works: Sequence[Work]) -> list[Work]:
    """The jobs with no attempt that is running or done."""

    def is_due(work: Work) -> bool:
        attempts = (ledger.latest(key) for key in (work.key, TWIN + work.key) if ledger)
        return all(not entry or entry.state in ENDED_EMPTY for entry in attempts)

    return list(filter(is_due, works))


def stored(ledger: Ledger | None, work: Work) -> list[Raw] | None:
    """The job's result, if the ledger holds it. A twin's serves for a job that gave none."""
    if not (ledger and (entry := ledger.latest(work.key))):
        return None
    if entry.state in ENDED_EMPTY:
        entry = next((e for e in ledger.entries(key=TWIN + work.key) if e.state == DONE), entry)
    return ledger.result(entry.tag) if entry.state == DONE else None


def details(compiled: Compiled, work: Work, options: Options, real: bool) -> dict[str, Any]:
    """What the ledger keeps about a job, beside its results."""
    return {
        "backend": compiled.backend,
        "real": real,
        "primitive": options.kind,
        "options": options.resolved,
        "layout": compiled.layout,
        "patches": [patch.layout for patch in compiled.patches],
        "calibrated_at": compiled.calibrated_at,
        "estimated_seconds": work.seconds,
        "pubs": [(len(piece.angles), piece.shots) for piece in work.pieces],
        "purpose": work.purpose,
        "holds": [
            {"rows": [piece.rows.start, piece.rows.stop], "basis": piece.basis.axes}
            for piece in work.pieces
        ],
    }


@dataclass(eq=False)
class Dispatcher:
    """Sends jobs to a real backend and waits for them. `account` is only recorded."""

    backend: Any
    ledger: Ledger
    budget: Budget
    options: Options
    account: str | None

    @cached_property
    def remote(self) -> Remote:
        """The ledger's jobs on the backend's service."""
        return Remote(billing_service(self.backend), self.ledger)

    def quota_left(self) -> float | None:
        """The QPU seconds that the instance has left, if it has a limit and IBM answers."""
        service = billing_service(self.backend)
        with suppress(ServiceError), talking("the quota was being read", service):
            usage = service.usage()
            return 0.0 if usage.get("usage_limit_reached") else usage.get("usage_remaining_seconds")
        return None

    def approve(self, works: Sequence[Work]) -> list[int]:
        """`Budget.approve`, once earlier usage is settled, and within the instance's quota."""
        if not works:
            return []
        with self.ledger.lock:
            entries = self.ledger.entries(run=self.budget.run)
            owed = [
                e
                for e in entries
                if e.is_open and (e.state in (DONE, *ENDED_EMPTY) or e.key.startswith(TWIN))
            ]
            for_each(owed, self.remote.refresh)
        limits, quota = self.budget.approve(works), self.quota_left()
        if (
            quota is not None
            and (cost := Cost.of(list(map(self.budget.needs, works)))).seconds > quota
        ):
            raise GenboundError(
                f"nothing was sent: this takes {cost}, and the instance "
                f"{instance_of(self.backend)} has {quota:,.0f} left; use copies, fewer shots or "
                "rows, or another instance"
            )
        return limits

    def send(
        self, compiled: Compiled, works: Sequence[Work], retry: Callable[[Work], bool]
    ) -> None:
        """Send each job that the service lacks. One that ended empty goes only if `retry`."""
        with self.ledger.lock:
            for work in works:
                entry = self.ledger.latest(work.key)
                if entry and entry.state == "intended" and not self.remote.was_sent(entry):
                    self._resume(compiled, work, entry)
            due = [
                w for w in unsent(self.ledger, works) if retry(w) or not self.ledger.latest(w.key)
            ]
            for work, limit in zip(due, self.approve(due)):
                self._start(compiled, work, limit)

    def wait(self, works: Sequence[Work]) -> None:
        """Return once every job has ended. Whatever finishes is stored, even if another fails."""
        pause, failures = POLL_SECONDS[0], 0
        keys = [key for work in works for key in (work.key, TWIN + work.key)]
        while True:
            entries = map(self.ledger.latest, keys)
            waiting = [e for e in entries if e and e.state in ("intended", "sent")]
            with self.ledger.lock:
                errors = for_each(waiting, self.remote.refresh)
            if (failures := failures + 1 if errors else 0) == _FAILED_POLLS:
                raise next(iter(errors.values()))
            after = (self.ledger.entry(entry.tag) for entry in waiting)
            if not errors and not any(
                e.state == "sent" and e.note not in (EMPTY, LOST) for e in after
            ):
                return
            time.sleep(pause)
            pause = min(1.5 * pause, POLL_SECONDS[1])

    def check(self, compiled: Compiled) -> None:
        """Refuse what the device cannot run today. It may have changed since the compiling."""
        if dead := health.first_dead(compiled.all_gates, self.backend.target):
            raise GenboundError(
                f"nothing was sent: this run is pinned to qubits whose {dead} no longer works on "
                f"{self.backend.name}. Its results are kept; a new run= or seed picks other qubits"
            )
        check_native(compiled.all_gates, self.backend)

    def _start(self, compiled: Compiled, work: Work, approved: int) -> None:
        """Record a new attempt, then post it."""
        job = self._job(compiled, work)
        facts = details(compiled, work, self.options, real=True) | {
            "calibrated_at": calibration.calibration_time(self.backend),
            "instance": instance_of(self.backend),
            "account": self.account,
        }
        posting.wait_for_turn(self.ledger)
        # A twin of an earlier job may have used some of the budget since it was approved.
        seconds_left = self.budget.check_fits(Cost.of([self.budget.needs(work)]))
        limit = min(approved, int(seconds_left))
        tag = self.ledger.intend(work.key, self.budget.run, limit, facts | {"limit": limit})
        self._post(tag, job, limit)

    def _resume(self, compiled: Compiled, work: Work, entry: Entry) -> None:
        """Post an attempt that was recorded but never reached the service."""
        self.budget.check_fits(Cost(jobs=1))  # its seconds are reserved already
        if entry.details.get("instance") not in (None, instance_of(self.backend)):
            self.ledger.update(entry.tag, state="cancelled", seconds=0.0)
            return
        job = self._job(compiled, work)
        posting.wait_for_turn(self.ledger)
        # The same tag again, so that a first copy that shows up late is recognised.
        self._post(entry.tag, job, int(entry.seconds), again=True)

    def _job(self, compiled: Compiled, work: Work) -> tuple[Any, Any]:
        """The program, and the Executor's options."""
        self.check(compiled)
        circuits = [PatchCircuit(compiled.patches, piece) for piece in work.pieces]
        physical = sorted(set().union(*(circuit.qubits for circuit in circuits)))
        pubs = [
            c.template(physical).pub(
                self.options.kind, c.piece.angles, c.piece.basis, c.piece.shots
            )
            for c in circuits
        ]
        program, settings = prepared(
            pubs, self.options, {}, Timing.of(self.backend.target, compiled.uses), physical
        )
        for item in program.items:
            item.circuit = widened(item.circuit, physical, self.backend.num_qubits)
        return program, settings

    def _post(self, tag: str, job: tuple[Any, Any], limit: int, again: bool = False) -> None:
        job[1].environment.job_tags, job[1].max_execution_time = [tag], limit
        posting.post(self.backend, self.remote, tag, job, again)


def explain_missing(ledger: Ledger | None, works: Sequence[Work]) -> GenboundError:
    """Why some of these jobs have no result."""
    entries = [entry for work in works if ledger and (entry := ledger.latest(work.key))]
    for entry in entries:
        job = f"job {entry.job_id or entry.tag}"
        if entry.state in ENDED_EMPTY:
            why = f" ({entry.note})" if entry.note else ""
            how = " with a higher time limit," if entry.note.startswith(TIMED_OUT) else ""
            return GenboundError(
                f"{job} ended as {entry.state}{why}; submit or run again to retry it{how} within "
                "the budget, and the finished jobs are kept"
            )
        if entry.note in (EMPTY, LOST):
            return GenboundError(
                f"{job} {entry.note}; try again later, or give it up with `genbound jobs cancel`"
            )
    waiting = sum(entry.state == "sent" for entry in entries)
    absent = len(works) - waiting - sum(entry.state == DONE for entry in entries)
    return PendingError(
        f"{waiting} job(s) are still queued or running and {absent} not yet submitted"
    )
