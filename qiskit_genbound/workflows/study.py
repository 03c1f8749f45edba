"""An analysis that is trained and frozen, with its measurements still to be made."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from qiskit_genbound.bounds import Bound
from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.circuit_predictor import circuit_of
from qiskit_genbound.certificates.counting import Frozen
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import LimitError
from qiskit_genbound.geometry.estimates import Estimate, gradient
from qiskit_genbound.geometry.fisher import Fisher
from qiskit_genbound.geometry.qfim import exact_route, measurable_method, qfim, qfim_request
from qiskit_genbound.geometry.tomography import SAMPLED_BASES
from qiskit_genbound.models.model import Model
from qiskit_genbound.papers.paper_bounds import paper_bounds, pauli_bounds
from qiskit_genbound.progress import progress_bar
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import exact_twin
from qiskit_genbound.workflows.analysis import Analysis
from qiskit_genbound.workflows.setup import Setup
from qiskit_genbound.workflows.spec import Spec

# With no shots given, a large circuit's QFIM gets fewer than the default, to stay near this total.
_QFIM_SHOTS_IN_ALL = 12_000_000
_FEWEST_QFIM_SHOTS, _FEWEST_CHOSEN_SHOTS, _MOST_BATCHES = 4, 64, 16


@dataclass(frozen=True)
class Study:
    """Measuring it trains nothing and reads no default, so it can be stored and measured later.

    Attributes:
        probed: On how many leading rows of the split the gradients and the QFIM are measured.
        qfim_options: Those of `qfim`, or None if there is to be no QFIM.
    """

    setup: Setup
    frozen: Frozen
    probed: int
    qfim_options: dict[str, Any] | None
    notes: list[str]

    @classmethod
    def train(cls, setup: Setup, runner: Runner) -> "Study":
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
            options = _qfim_options(spec, circuit.model, circuit.centres[-1], rows, runner)
        except LimitError as error:  # a QFIM out of reach must not cost the user the certificate
            return cls(setup, frozen, len(rows), None, [f"no QFIM: {error}", *notes])
        return cls(setup, frozen, len(rows), options, notes)

    def stages(self) -> dict[str, Callable[[], Any]]:
        """The measurements, by name. None needs another's result."""
        stages: dict[str, Callable[[], Any]] = {"certificate": self.frozen.count}
        if self.probed:
            at = (*self.point(self.probed), self.frozen.runner)
            stages["gradients"] = partial(gradient, *at, method="parameter-shift")
            if self.qfim_options is not None:
                stages["qfim"] = partial(qfim, *at, **self.qfim_options)
        return {name: partial(self._stage, name, stage) for name, stage in stages.items()}

    def measure(self) -> Analysis:
        """Measure, waiting for a device if need be, and put the results together."""
        stages, runner = self.stages(), self.frozen.runner
        with progress_bar("Measuring", len(stages), None) as advance:
            results = runner.together([partial(_then, stage, advance) for stage in stages.values()])
        found = dict(zip(stages, results))
        certificate, gradients, fisher = (
            found.get(k) for k in ("certificate", "gradients", "qfim")
        )
        assert isinstance(certificate, Certificate)
        simulated = None
        if fisher is not None and self.setup.spec.backend:
            with suppress(LimitError):
                simulated = qfim(*self.point(self.probed), exact_twin(runner), fisher.method)
        published = self._published(certificate, gradients, fisher)
        return Analysis(
            self.setup,
            self.frozen,
            certificate,
            self._train_error(),
            gradients,
            fisher,
            simulated,
            published,
            self.notes,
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
        if circuit_of(first.proposal.predictor) is None or not task.has_target(targets).any():
            return None
        outputs = exact_twin(self.frozen.runner).values(*self.point(len(rows)))
        return float(task.losses(outputs, targets)[task.has_target(targets)].mean())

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


def _qfim_options(
    spec: Spec, model: Model, weights: Array, rows: Array, runner: Runner
) -> dict[str, Any]:
    method = measurable_method(model, runner)
    if runner.shots is None:
        exact_route(model, runner, method)
        return {"method": method}
    qfim_request(model, weights, rows, runner)
    shots = spec.qfim_shots or max(runner.shots, _FEWEST_QFIM_SHOTS)
    if not (spec.qfim_shots or spec.shots):
        bases = min(3**model.n_qubits, SAMPLED_BASES)
        circuits = len(rows) * bases * (1 + 2 * len(model.angles.trained_slots))
        affordable = _QFIM_SHOTS_IN_ALL // circuits // _MOST_BATCHES * _MOST_BATCHES
        shots = int(np.clip(affordable, _FEWEST_CHOSEN_SHOTS, runner.shots))
    return {"method": method, "shots": shots, "bases": None if method == "sld" else SAMPLED_BASES}


def _then(stage: Callable[[], Any], advance: Callable[[], None]) -> Any:
    result = stage()
    advance()
    return result
