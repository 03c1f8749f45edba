"""An analysis that is trained and frozen, with its measurements still to be made."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

from qiskit_genbound.bounds import Bound
from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.circuit_predictor import circuit_of
from qiskit_genbound.certificates.counting import Frozen
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import LimitError
from qiskit_genbound.estimators.baseline import against_baseline
from qiskit_genbound.geometry.diagonal import FisherDiagonal
from qiskit_genbound.geometry.estimates import Estimate, gradient
from qiskit_genbound.geometry.fisher import Fisher
from qiskit_genbound.geometry.point import Point
from qiskit_genbound.geometry.qfim import measure_qfim, qfim
from qiskit_genbound.geometry.reduction import without_redundant
from qiskit_genbound.models.model import Model
from qiskit_genbound.papers.paper_bounds import paper_bounds, pauli_bounds
from qiskit_genbound.progress import progress_bar
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import Simulator, exact_twin
from qiskit_genbound.training.head import through
from qiskit_genbound.workflows.advice import advise
from qiskit_genbound.workflows.analysis import Analysis
from qiskit_genbound.workflows.qfim_choice import QfimChoice, choose_qfim
from qiskit_genbound.workflows.setup import Setup


@dataclass(frozen=True)
class Study:
    """Measuring it trains nothing and reads no default, so it can be stored and measured later.

    Attributes:
        probed: On how many leading rows of the split the gradients are measured.
        qfim: What is measured of the QFIM, or None if nothing is.
    """

    setup: Setup
    frozen: Frozen
    probed: int
    qfim: QfimChoice | None
    notes: list[str]

    @classmethod
    def train(cls, setup: Setup, runner: Runner) -> Study:
        """Train in simulation, and settle what will be measured."""
        frozen, spec = setup.freeze(setup.split(), runner), setup.spec
        first = frozen.candidates[0]
        circuit, notes = circuit_of(first.proposal.predictor), []
        if len(frozen.candidates) > 1:
            notes.append(
                "the training error, gradients and QFIM are those of the first method's model"
            )
        if circuit is None or not (spec.qfim_rows and circuit.model.weights):
            return cls(setup, frozen, 0, None, notes)
        rows = circuit.angles(first.split.rows[: spec.qfim_rows].X)
        try:
            choice = choose_qfim(spec, Point(circuit.model, circuit.centres[-1], rows), runner)
        except LimitError as error:  # a QFIM out of reach must not cost the user the certificate
            if spec.qfim_method:
                raise
            return cls(setup, frozen, len(rows), None, [f"no QFIM: {error}", *notes])
        return cls(setup, frozen, len(rows), choice, notes)

    def stages(self) -> dict[str, Callable[[], Any]]:
        """The measurements, by name. None needs another's result."""
        stages: dict[str, Callable[[], Any]] = {"certificate": self.frozen.measure}
        if self.probed:
            at = (*self.point(self.probed), self.frozen.runner)
            stages["gradients"] = partial(gradient, *at, method="parameter-shift")
        if choice := self.qfim:
            runner = self.frozen.runner
            if choice.simulated:
                runner = Simulator(runner.noise, runner.shots, runner.seed)
            at = (*self.point(choice.rows), runner)
            stages["qfim"] = partial(measure_qfim, *at, **choice.options)
            if choice.fit_shots:
                stages["fit"] = partial(_measure_fit, at, choice.fit_shots)
        return {name: partial(self._stage, name, stage) for name, stage in stages.items()}

    def measure(self) -> Analysis:
        """Measure, waiting for a device if need be, and put the results together."""
        stages, runner = self.stages(), self.frozen.runner
        with progress_bar("Measuring", len(stages), None) as advance:
            results = runner.together([partial(_then, stage, advance) for stage in stages.values()])
        found = dict(zip(stages, results))
        measured, gradients, notes = found["certificate"], found.get("gradients"), [*self.notes]
        certificate = measured.certificate(self.frozen.delta)
        fisher, fitted = (_finished(found.get(name), name, notes) for name in ("qfim", "fit"))
        matrix = None if isinstance(fisher, FisherDiagonal) else fisher
        simulated, reduction = None, None
        if matrix and self.qfim:
            with suppress(LimitError):
                if self.setup.spec.backend:
                    at = (*self.point(self.qfim.rows), exact_twin(runner))
                    simulated = matrix.twin or qfim(*at, matrix.method)
                if (matrix.twin or matrix).rank < len(matrix.value):
                    reduction = without_redundant(*self.point(None), runner)
        winner = self.frozen.candidates[measured.winner(self.frozen.delta)]
        train_error = self._train_error()
        baseline = against_baseline(measured, not self.setup.dataset.shared_unit)
        # Those two belong to the first method's predictor.
        own = (train_error, baseline) if winner is self.frozen.candidates[0] else (None, None)
        return Analysis(
            self.setup,
            self.frozen,
            certificate,
            train_error,
            gradients,
            fisher,
            simulated,
            self._published(certificate, gradients, matrix),
            notes,
            advise(certificate, winner, *own),
            fitted,
            reduction,
            self.qfim.reason if self.qfim else "",
            baseline,
        )

    def _stage(self, name: str, measure: Callable[[], Any]) -> Any:
        with self.frozen.runner.measuring(name):
            return measure()

    def point(self, rows: int | None) -> tuple[Model, Array, Array]:
        """The first method's circuit, its last weights, and that many leading rows as angles."""
        first = self.frozen.candidates[0]
        circuit = circuit_of(first.proposal.predictor)
        assert circuit is not None
        return circuit.model, circuit.centres[-1], circuit.angles(first.split.rows[:rows].X)

    def _train_error(self) -> float | None:
        first = self.frozen.candidates[0]
        rows = first.split.rows if first.method.sees_counted_rows else first.split.free
        task = first.proposal.predictor.task
        targets = task.encode(rows.y)
        circuit, known = circuit_of(first.proposal.predictor), task.has_target(targets)
        if circuit is None or not known.any():
            return None
        outputs = through(
            circuit.head, exact_twin(self.frozen.runner).values(*self.point(len(rows)))
        )
        return float(task.losses(outputs, targets)[known].mean())

    def _published(
        self, certificate: Certificate, gradients: Estimate | None, fisher: Fisher | None
    ) -> dict[str, Bound]:
        if circuit_of(self.frozen.candidates[0].proposal.predictor) is None:
            return {}
        at, n, delta = (
            (*self.point(None), self.frozen.runner),
            certificate.n or 0,
            self.frozen.delta,
        )
        if fisher is None:
            return pauli_bounds(*at, n, delta)
        return paper_bounds(*at, n=n, delta=delta, fisher=fisher, gradients=gradients)


def _measure_fit(at: tuple[Model, Array, Array, Runner], shots: int) -> Callable[[], Fisher] | None:
    with suppress(LimitError):  # it is only shown beside the measured matrix
        return measure_qfim(*at, "fitted", total_shots=shots)
    return None


def _finished(finish: Callable[[], Fisher] | None, name: str, notes: list[str]) -> Fisher | None:
    try:
        return finish() if finish else None
    except LimitError as error:
        notes.append(f"no {'QFIM' if name == 'qfim' else 'fitted twin'}: {error}")
        return None


def _then(stage: Callable[[], Any], advance: Callable[[], None]) -> Any:
    result = stage()
    advance()
    return result
