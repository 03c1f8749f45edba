"""The runner for IBM devices and their local stand-ins."""

import json
import re
import secrets
from collections import Counter
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, nullcontext, suppress
from pathlib import Path
from typing import Any, NoReturn

from qiskit_genbound import checks
from qiskit_genbound.data.writing import to_json
from qiskit_genbound.devices.compiled import Compiled
from qiskit_genbound.devices.device import Device, check_backend
from qiskit_genbound.devices.transpile import compile_for
from qiskit_genbound.errors import PendingError
from qiskit_genbound.hardware import dispatch, primitives
from qiskit_genbound.hardware.backends import find_backend, is_fake, is_real
from qiskit_genbound.hardware.ledger import Ledger, default_path
from qiskit_genbound.hardware.local import run_locally
from qiskit_genbound.hardware.steps import PLAN, READ, RUN, SUBMIT, Steps
from qiskit_genbound.hardware.work import Cost, JobLimits, Work, call_digest, split_call
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.aer_method import check_total_shots
from qiskit_genbound.runners.packing import pool
from qiskit_genbound.runners.protocol import PRIMITIVES, Made, Reading, Request, Runner
from qiskit_genbound.runners.pubs import Raw

Stages = Sequence[Callable[[], Any]]


class Runtime(Runner):
    """Runs circuits through Qiskit Runtime's primitives, in job mode.

    Args:
        backend: A `BackendV2` or its name. Any but a real IBM device is simulated on this machine.
        shots: Shots for each circuit.
        primitive: "sampler" or "estimator".
        layout: The physical qubits to start on; by default the transpiler picks the best.
        seed: Part of every job's key. With a ledger, None means a seed that the ledger keeps.
        ledger: The SQLite file of jobs. A real backend always has one; see docs/hardware.md.
        max_qpu_seconds: The budget, without which nothing goes to a real device.
        options: Options of the primitive. Mitigation is off unless they turn it on.
        run: Names the budget in the ledger; by default the backend and the seed do.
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
        options: dict[str, Any] | None = None,
        run: str | None = None,
    ) -> None:
        self.primitive = checks.one_of("primitive", primitive, PRIMITIVES)
        self.options = primitives.requested_options(primitive, options)
        self.resolved_options = primitives.resolved_options(primitive, self.options)
        self.independent_rows = not primitives.mitigates(self.resolved_options)
        if isinstance(backend, str):
            # Opened on first use, so that stored results can be read offline.
            self._backend, self.name = None, backend.lower()
            self.is_real = not is_fake(self.name)
        else:
            check_backend(backend)
            self._backend, self.name, self.is_real = backend, backend.name, is_real(backend)
        # Two simulators can share a name and differ in noise, so their records cannot be shared.
        self._known_by_name = self.is_real or isinstance(backend, str)
        self.layout = None if layout is None else [checks.whole("layout", q, 0) for q in layout]
        ledger = default_path() if ledger is None and self.is_real else ledger
        self.ledger = None if ledger is None else Ledger(ledger)
        if seed is None and self.ledger:
            seed = self.ledger.remember("seed", lambda: secrets.randbits(32))
        super().__init__(Device(self._compile), checks.whole("shots", shots), seed)
        seconds = (
            None
            if max_qpu_seconds is None
            else checks.non_negative("max_qpu_seconds", max_qpu_seconds)
        )
        self.run = run or f"{self.name} seed {self.seed}"
        self._budget = dispatch.Budget(seconds, self.is_real, self.ledger, self.run)
        self._calls: Counter[str] = Counter()
        self._tried: set[str] = set()
        self._in_memory: dict[str, list[Raw]] = {}
        self.job_limits = JobLimits.current()
        self._steps = RUN
        self._planned: list[Work] = []

    @property
    def backend(self) -> Any:
        """The `BackendV2`."""
        if self._backend is None:
            self._backend = find_backend(self.name)
        return self._backend

    def describe(self) -> str:
        where = self.name if self.is_real else f"a local simulation of {self.name}"
        return f"Runtime {self.primitive.title()} on {where}, {self.shots:,} shots a circuit"

    def speaks_for(self) -> str:
        if not self.is_real:
            return super().speaks_for()
        return (
            f"{self.name} treats rows independently and stays as it was while they were measured, "
            "with the same transpiled circuit and qubits; no noise model is trusted"
        )

    def device_settings(self) -> dict[str, Any] | None:
        settings = {"backend": self.name, "primitive": self.primitive, "options": self.options}
        return settings if self.is_real else None

    def recall(
        self,
        key: Callable[[], str],
        make: Callable[[], Made],
        write: Callable[[Made], Any],
        read: Callable[[Any], Made],
    ) -> Made:
        if self.ledger is None or not self._known_by_name:
            return make()
        name = self._record_prefix + key()
        record = self.ledger.remember(name, lambda: json.loads(to_json(write(make()))))
        with self.ledger.reading():
            return read(record)

    def has_earlier_proposals(self) -> bool:
        if self.ledger is None or not self._known_by_name:
            return False
        # Their keys were bare digests.
        names = (
            key.removeprefix(self._record_prefix) for key in self.ledger.keys(self._record_prefix)
        )
        return any(re.fullmatch("[0-9a-f]{64}", name) for name in names)

    @property
    def _record_prefix(self) -> str:
        return f"{self.name} {self.layout} {self.seed} "

    def plan(self, *stages: Callable[[], Any]) -> Cost:
        """What the stages, functions that use this runner, would still cost. Nothing is sent."""
        with self._pass(PLAN):
            self._attempt(stages)
        return Cost.of(self._planned)

    def submit(self, *stages: Callable[[], Any]) -> Cost:
        """Send the stages' jobs if they all fit the budget, and return without waiting."""
        cost = self.plan(*stages)
        self._budget.approve(cost)
        with self._pass(SUBMIT):
            self._attempt(stages)
        return cost

    @contextmanager
    def offline(self) -> Iterator[None]:
        """Within the block, results come from the ledger alone, and nothing is sent."""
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
        compiled = self.noise.compiled(model)
        first = self._jobs(compiled, calls[0], self._key(compiled, calls[0], advance=False))
        if self._steps is READ or any(self._attempted(work) for work in first):
            return  # a resumed series: each call is checked against the budget as it comes
        works = [work for call in calls for work in self._jobs(compiled, call, "foreseen")]
        if self._steps.price:
            self._price(works)
        self._budget.approve(Cost.of(works))

    def measure(self, model: Model, requests: Sequence[Request]) -> list[list[Reading]]:
        compiled = self.noise.compiled(model)
        works = self._jobs(compiled, requests, self._key(compiled, requests, advance=True))
        missing = [work for work in works if self._result(work) is None]
        if missing and self._steps.price:
            self._price(dispatch.unsent(self.ledger, missing))
        if missing and self._steps.send:
            send = self._run_remotely if self.is_real else self._run_locally
            send(compiled, missing)
        return self._read(requests, works)

    def _jobs(self, compiled: Compiled, requests: Sequence[Request], key: str) -> list[Work]:
        return split_call(compiled, requests, key, self.job_limits, self.purpose)

    def _price(self, works: Sequence[Work]) -> NoReturn:
        self._planned += works
        raise PendingError("only planned")

    def _read(self, requests: Sequence[Request], works: list[Work]) -> list[list[Reading]]:
        results = [self._result(work) for work in works]
        if None in results:
            if self._steps is SUBMIT:
                raise PendingError("sent")
            raise dispatch.explain_missing(self.ledger, works)
        if self._steps.wait:  # no later pass will ask for these again
            for work in works:
                self._in_memory.pop(work.key, None)
        pieces = (piece for work in works for piece in work.pieces)
        raws = (raw for result in results for raw in result or ())
        with self.ledger.reading("a result") if self.ledger else nullcontext():
            return pool(requests, zip(pieces, raws, strict=True))

    def _run_remotely(self, compiled: Compiled, works: list[Work]) -> None:
        assert self.ledger
        sender = dispatch.Dispatcher(
            self.backend,
            self.ledger,
            self._budget,
            self.primitive,
            self.options,
            self.resolved_options,
        )
        # A job that fails under this runner is reported, and only a new run retries it.
        sender.send(compiled, works, retry=lambda work: work.key not in self._tried)
        self._tried.update(work.key for work in works)
        if self._steps.wait:
            sender.wait(works)

    def _run_locally(self, compiled: Compiled, works: list[Work]) -> None:
        self._budget.approve(cost := Cost.of(works))
        check_total_shots(cost.shots)
        for work in works:
            raws = run_locally(compiled, work, self.primitive, self.options)
            self._budget.spent_here += work.seconds
            if self.ledger is None:
                self._in_memory[work.key] = raws
            else:
                facts = dispatch.details(
                    compiled, work, self.primitive, self.resolved_options, real=False
                )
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
        def make() -> Compiled:
            if self._steps is READ and self._known_by_name:
                raise PendingError("nothing has been submitted for this circuit")
            return compile_for(model, self.backend, self.layout)

        # Pinned in the ledger: a new calibration must not move a resumed run to other qubits.
        key = f"circuit {model.gates_key}"
        return self.recall(lambda: key, make, Compiled.to_record, Compiled.from_record)

    @contextmanager
    def _pass(self, steps: Steps) -> Iterator[None]:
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
