"""The runner for IBM devices and their local stand-ins."""

import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any, NoReturn

from qiskit_genbound import checks
from qiskit_genbound.devices import health
from qiskit_genbound.devices.compiled import Compiled
from qiskit_genbound.devices.device import Device
from qiskit_genbound.devices.patches import Copies, checked_copies, find_patches
from qiskit_genbound.devices.transpile import compile_for
from qiskit_genbound.errors import PendingError
from qiskit_genbound.hardware import dispatch
from qiskit_genbound.hardware.budget import Budget
from qiskit_genbound.hardware.connection import Connection
from qiskit_genbound.hardware.cost import Cost, Planned, compared
from qiskit_genbound.hardware.ledger import ENDED_EMPTY, Ledger, default_path
from qiskit_genbound.hardware.local import run_locally
from qiskit_genbound.hardware.options import Options
from qiskit_genbound.hardware.pins import Pins
from qiskit_genbound.hardware.steps import PLAN, READ, RUN, SUBMIT, Pass
from qiskit_genbound.hardware.work import JobLimits, Splitter, Work, call_digest
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.aer_method import check_total_shots
from qiskit_genbound.runners.packing import pool
from qiskit_genbound.runners.protocol import Reading, Request, Runner
from qiskit_genbound.runners.pubs import Raw

Stages = Sequence[Callable[[], Any]]


class Runtime(Runner):
    """Runs circuits through Qiskit Runtime's primitives, in job mode.

    Args:
        backend: A `BackendV2` or its name. Any but a real IBM device is simulated on this machine.
        shots: Shots for each circuit, over all its copies. Each copy takes a whole share of them.
        primitive: "sampler" or "estimator".
        layout: The physical qubits to start on; by default the transpiler picks the best.
        seed: Part of every job's key. With a ledger, None means a seed that the ledger keeps.
        ledger: The SQLite file of jobs. A real backend always has one; see docs/hardware.md.
        max_qpu_seconds: The budget, without which nothing goes to a real device.
        copies: How many patches of the chip run the circuit side by side and pool their shots, or
            "auto" for as many as are worth their errors.
        options: Options of the primitive. Mitigation is off unless they turn it on.
        run: Names the budget and the pinned qubits; by default the backend and the seed do.
        instance: The name or CRN of the instance to bill; by default the backend's own.
        account: The name of a saved account; by default Qiskit's default one.
        max_execution_time: Each job's limit in QPU seconds; by default twice its estimate. It may
            also come among the `options`. The budget caps either.

    Raises:
        GenboundError: An option could not be priced or read, or the ledger cannot be used.

    Example:
        >>> device = gb.Runtime("fake_manila", shots=1000, seed=0)
        >>> model = gb.paper_model(2)
        >>> cost = device.plan(lambda: gb.expectation(model, np.ones(12), [[0, 0]], device))
        >>> cost.circuits, cost.shots, cost.jobs
        (1, 1000, 1)
    """

    noise: Device

    def __init__(
        self,
        backend: Any,
        shots: int = 4096,
        primitive: str = "sampler",
        layout: Sequence[int] | None = None,
        seed: int | None = None,
        ledger: str | Path | None = None,
        max_qpu_seconds: float | None = None,
        *,
        copies: Copies = 1,
        options: dict[str, Any] | None = None,
        run: str | None = None,
        instance: str | None = None,
        account: str | None = None,
        max_execution_time: int | None = None,
    ) -> None:
        given = dict(options or {})
        limit = given.pop("max_execution_time", None)
        limit = limit if max_execution_time is None else max_execution_time
        limit = None if limit is None else checks.whole("max_execution_time", limit)
        self._options, self.copies = Options.of(primitive, given), checked_copies(copies)
        self.primitive, self.options = primitive, self._options.requested
        self.independent_rows = not self._options.ties_rows
        self.corrects_readout = self._options.corrects_readout
        self._connection = Connection(backend, account, instance)
        self.name, self.is_real = self._connection.name, self._connection.is_real
        self.layout = None if layout is None else [checks.whole("layout", q, 0) for q in layout]
        ledger = default_path() if ledger is None and self.is_real else ledger
        self.ledger = None if ledger is None else Ledger(ledger)
        if run and self.ledger and self.is_real:
            self._connection.continue_from(self.ledger.entries(run=run))
        if seed is None and self.ledger:
            seed = self.ledger.remember("seed", lambda: secrets.randbits(32))
        super().__init__(Device(self._compile), checks.whole("shots", shots), seed)
        seconds = (
            None
            if max_qpu_seconds is None
            else checks.non_negative("max_qpu_seconds", max_qpu_seconds)
        )
        self.run, self._pins = run or f"{self.name} seed {self.seed}", None
        if self.ledger and self._connection.known_by_name:
            pooled = "" if self.copies == 1 else f"{self.copies} copies "
            prefix = f"{self.name} {self.layout} {self.seed} {pooled}"
            self._pins = Pins(self.ledger, prefix, self.run, bool(run))
        self._budget = Budget(seconds, self.is_real, self.ledger, self.run, limit)
        self._calls: Counter[str] = Counter()
        self._tried: set[str] = set()
        self._in_memory: dict[str, list[Raw]] = {}
        self.job_limits = JobLimits.current()
        self._steps = RUN
        self._planned: list[Planned] = []

    @property
    def backend(self) -> Any:
        """The `BackendV2`."""
        return self._connection.backend

    def describe(self) -> str:
        where = self.name if self.is_real else f"a local simulation of {self.name}"
        pooled = "" if self.copies == 1 else ", shared between its copies"
        return (
            f"Runtime {self.primitive.title()} on {where}, {self.shots:,} shots a circuit{pooled}"
        )

    def speaks_for(self) -> str:
        if not self.is_real:
            return super().speaks_for()
        return (
            f"{self.name} treats rows independently and stays as it was while they were measured, "
            "with the same transpiled circuit and qubits; no noise model is trusted"
        )

    def device_settings(self) -> dict[str, Any] | None:
        settings = {"backend": self.name, "primitive": self.primitive, "options": self.options}
        billing = {"instance": self._connection.billed, "account": self._connection.account}
        return {**settings, **billing, "copies": self.copies} if self.is_real else None

    def recall[Made](
        self,
        key: Callable[[], str],
        make: Callable[[], Made],
        write: Callable[[Made], Any],
        read: Callable[[Any], Made],
    ) -> Made:
        return self._pins.recall(key(), make, write, read) if self._pins else make()

    def has_proposals(self) -> bool:
        return self._pins is not None and self._pins.has_proposals()

    def has_earlier_proposals(self) -> bool:
        return self._pins is not None and self._pins.has_earlier_proposals()

    def can_move_off(self, compiled: Compiled) -> bool:
        """Whether the circuit is pinned to something dead, and no paid job holds the run there."""
        if not (self.is_real and self.ledger) or self._steps is READ:
            return False
        if self.ledger.is_paid_for(self.run):
            return False
        return bool(health.first_dead(compiled.all_gates, self._backend_for(compiled).target))

    def plan(self, *stages: Callable[[], Any]) -> Cost:
        """What some work would still cost. Nothing is sent.

        Args:
            stages: Functions of no arguments that use this runner, and need no other's result.

        Returns:
            The cost of the jobs that the ledger lacks.

        Raises:
            GenboundError: The backend cannot be opened, or cannot run the circuit.
        """
        cost = self._priced(stages)
        if cost.jobs:
            cost = compared(cost, self._planned, self._auto)
        if cost.jobs and self.is_real:
            quota = self._dispatcher().quota_left()
            cost = replace(cost, quota_left=quota, instance=self._connection.billed)
        return cost

    def qpu_seconds(self, stage: Callable[[], Any]) -> int:
        return self.plan(stage).seconds

    def check_budget(self, stages: Stages) -> None:
        self.approve(*stages)

    def approve(self, *stages: Callable[[], Any]) -> Cost:
        """Refuse the stages unless they all fit the budget. Nothing is sent."""
        cost = self._priced(stages)
        self._approve(self._planned)
        return cost

    def submit(self, *stages: Callable[[], Any]) -> Cost:
        """Send the stages' jobs if they all fit the budget, and return without waiting for them.

        Args:
            stages: Functions of no arguments that use this runner, and need no other's result.

        Returns:
            The cost of what was sent.

        Raises:
            GenboundError: They do not fit the budget or the quota, and nothing was sent; or IBM
                refused a job, and those before it are kept.
        """
        cost = self.approve(*stages)
        with self._pass(SUBMIT):
            self._attempt(stages)
        return cost

    @contextmanager
    def offline(self) -> Iterator[None]:
        """Within the block, results come from the ledger alone, and nothing is sent.

        Returns:
            A context manager.

        Raises:
            PendingError: Within it, a call needs a result that the ledger lacks.
        """
        with self._pass(READ):
            yield

    def together(self, stages: Stages) -> list[Any]:
        if self._steps.wait and len(stages) > 1:
            self.submit(*stages)
        if not self._steps.goes_on_without_results:
            return [stage() for stage in stages]
        results = self._attempt(stages)
        if len(results) < len(stages):
            raise PendingError("some stages are waiting for their jobs")
        return results

    def foresee(self, model: Model, calls: Sequence[Sequence[Request]]) -> None:
        splitter = self._splitter(model)
        first = self._jobs(splitter, calls[0], advance=False)
        if self._steps is READ or any(self._attempted(work) for work in first):
            return  # a resumed series: each call is checked against the budget as it comes
        by_call = [
            splitter.jobs(call, f"foreseen {k}", self.purpose) for k, call in enumerate(calls)
        ]
        whole = Planned(splitter, [w for jobs in by_call for w in jobs], sum(map(bool, by_call)))
        if self._steps.price:
            self._price(whole)
        self._approve([whole])

    def measure(self, model: Model, requests: Sequence[Request]) -> list[list[Reading]]:
        splitter = self._splitter(model)
        works = self._jobs(splitter, requests, advance=True)
        missing = [work for work in works if self._result(work) is None]
        if missing and self._steps.price:
            self._price(Planned(splitter, dispatch.unsent(self.ledger, missing), waits=1))
        if missing and self._steps.send:
            send = self._run_remotely if self.is_real else self._run_locally
            send(splitter.compiled, missing)
        return self._read(requests, works, splitter.copies)

    def _splitter(self, model: Model) -> Splitter:
        compiled = self.noise.compiled(model)
        return Splitter(compiled, self._options, self.job_limits, len(compiled.patches))

    def _jobs(self, splitter: Splitter, requests: Sequence[Request], advance: bool) -> list[Work]:
        call = requests, self._key(splitter.compiled, requests, advance), self.purpose
        plain = splitter.plain_jobs(*call)
        held = [self.ledger.latest(work.key) for work in plain] if self.ledger else []
        return (
            plain if any(e and e.state not in ENDED_EMPTY for e in held) else splitter.jobs(*call)
        )

    def _priced(self, stages: Stages) -> Cost:
        with self._pass(PLAN):
            self._attempt(stages)
        works = [self._budget.needs(work) for part in self._planned for work in part.works]
        return Cost.of(works, max((part.waits for part in self._planned), default=0))

    def _price(self, part: Planned) -> NoReturn:
        if part.works:
            self._planned.append(part)
        raise PendingError("only planned")

    def _auto(self, compiled: Compiled) -> int:
        if self.copies == "auto":
            return len(compiled.patches)
        backend, pinned = self._backend_for(compiled), self.layout is not None
        return len(find_patches(compiled.gates, compiled.wires, backend, "auto", pinned))

    def _approve(self, planned: Sequence[Planned]) -> None:
        """Refuse the whole before any part of it is sent."""
        works = [work for part in planned for work in part.works]
        if not (self.is_real and works):
            self._budget.approve(works)
            return
        for compiled in dict.fromkeys(part.splitter.compiled for part in planned):
            self._dispatcher(compiled).check(compiled)
        self._dispatcher().approve(works)

    def _read(
        self, requests: Sequence[Request], works: list[Work], copies: int
    ) -> list[list[Reading]]:
        results = [self._result(work) for work in works]
        if None in results:
            if self._steps is SUBMIT:
                raise PendingError("sent")
            missing = [work for work, result in zip(works, results) if result is None]
            raise dispatch.explain_missing(self.ledger, missing)
        if self._steps.wait:  # no later pass will ask for these again
            for work in works:
                self._in_memory.pop(work.key, None)
        pieces = (piece for work in works for piece in work.pieces)
        raws = (raw for result in results for raw in result or ())
        with self.ledger.reading("a result") if self.ledger else nullcontext():
            found = pool(requests, zip(pieces, raws, strict=True), copies, self._options.taken)
        if learning := copies * sum(self._options.calibration(w.pieces[0].shots) for w in works):
            first = next(readings for readings in found if readings)
            first[0] = replace(first[0], spent=first[0].spent + learning)
        return found

    def _backend_for(self, compiled: Compiled) -> Any:
        uses_rx = any(gate.name == "rx" for gate in compiled.all_gates)
        self._connection.fractional |= self.is_real and uses_rx
        return self.backend

    def _dispatcher(self, compiled: Compiled | None = None) -> dispatch.Dispatcher:
        assert self.ledger
        backend = self._backend_for(compiled) if compiled else self.backend
        return dispatch.Dispatcher(
            backend, self.ledger, self._budget, self._options, self._connection.account
        )

    def _run_remotely(self, compiled: Compiled, works: list[Work]) -> None:
        sender = self._dispatcher(compiled)
        # A job that fails under this runner is reported, and only a new run retries it.
        sender.send(compiled, works, retry=lambda work: work.key not in self._tried)
        self._tried.update(work.key for work in works)
        if self._steps.wait:
            sender.wait(works)

    def _run_locally(self, compiled: Compiled, works: list[Work]) -> None:
        self._budget.approve(works)
        check_total_shots(Cost.of(works).shots)
        for work in works:
            raws = run_locally(compiled, work, self._options)
            self._budget.spent_here += work.seconds
            if self.ledger is None:
                self._in_memory[work.key] = raws
            else:
                facts = dispatch.details(compiled, work, self._options, real=False)
                self.ledger.finish(
                    self.ledger.intend(work.key, self.run, 0, facts), raws, work.seconds
                )

    def _result(self, work: Work) -> list[Raw] | None:
        return self._in_memory.get(work.key) or dispatch.stored(self.ledger, work)

    def _attempted(self, work: Work) -> bool:
        return work.key in self._in_memory or bool(self.ledger and self.ledger.latest(work.key))

    def _key(self, compiled: Compiled, requests: Sequence[Request], advance: bool) -> str:
        """What the call measures, and how many such calls came before, so a repeat is fresh."""
        simulated_noise = None if self.is_real else compiled.errors_digest
        settings = (self.seed, simulated_noise, self.primitive, self.options)
        digest = call_digest(compiled, requests, settings)
        self._calls[digest] += advance
        return f"{digest}#{self._calls[digest] - advance}"

    def _compile(self, model: Model) -> Compiled:
        """Pinned in the ledger: a new calibration must not move a resumed run to other qubits."""
        twirled, pins, reading = self._options.twirls_measurements, self._pins, self._steps is READ

        def make() -> Compiled:
            if reading and pins:
                raise PendingError("nothing has been submitted for this circuit")
            return compile_for(model, self.backend, self.layout, self.copies, twirled)

        if pins is None:
            return make()
        key = pins.circuit_key(model.gates_key, twirled, reading)
        pinned = partial(pins.recall, key, make, Compiled.to_record, Compiled.from_record)
        if not self.can_move_off(compiled := pinned()):
            return compiled
        pins.forget(key)
        return pinned()

    @contextmanager
    def _pass(self, steps: Pass) -> Iterator[None]:
        """A trial pass: afterwards the same calls have the same keys again."""
        before, calls = self._steps, self._calls.copy()
        self._steps = steps
        if steps.price:
            self._planned = []
        try:
            yield
        finally:
            self._steps, self._calls = before, calls

    @staticmethod
    def _attempt(stages: Stages) -> list[Any]:
        results = []
        for stage in stages:
            with suppress(PendingError):
                results.append(stage())
        return results
