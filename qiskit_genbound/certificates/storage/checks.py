"""Checks a stored predictor: against its original before it is written, and alone once read."""

from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor
from qiskit_genbound.certificates.predictor import OpenRunner, Predictor
from qiskit_genbound.certificates.runner_records import noise_from_record
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError, LimitError
from qiskit_genbound.models.paulis import support
from qiskit_genbound.models.program import Channel
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import Simulator, exact_twin
from qiskit_genbound.training.head import through
from qiskit_genbound.training.scaler_records import steps_of
from qiskit_genbound.training.task import Classification

_TOLERANCE = 1e-7
_WORK = 1e9


def check_same(certificate: Certificate, reopen: Callable[[OpenRunner], Predictor]) -> None:
    """Refuse a stored predictor that is not the original. No device is asked, and no shot drawn."""
    original, rows = certificate.predictor, certificate.samples
    runners: list[dict[str, Any]] = []

    def exactly(record: dict[str, Any]) -> Runner:
        runners.append(record)
        return Simulator(noise_from_record(record["noise"]))

    stored = reopen(exactly)
    if rows is None:  # it was loaded, and so is in its stored form already
        return
    if isinstance(original, CircuitPredictor) and isinstance(stored, CircuitPredictor):
        _check_same_circuit(original, stored, rows)
    elif not any(record["shots"] for record in runners):
        ours = original.outputs(rows)
        if np.array_equal(ours, original.outputs(rows)):  # a random one cannot be compared
            _require_close("predictor", ours, stored.outputs(rows))


def _check_same_circuit(original: CircuitPredictor, stored: CircuitPredictor, rows: Any) -> None:
    angles, stored_angles = original.angles(rows), stored.angles(rows)
    _require_close("preprocessor", angles, stored_angles)
    weights = replace(original, random=np.random.default_rng(0)).draw(len(angles))
    weights = np.broadcast_to(weights, (len(angles), original.model.n_weights))
    try:
        engines = [exact_twin(p.runner).engine(p.model) for p in (original, stored)]
    except LimitError:  # too wide to simulate, but the same steps at the same angles will do
        _require_close("circuit", *(p.model.angles(weights, angles) for p in (original, stored)))
        if _steps(original) != _steps(stored):
            raise _refusal("circuit", "its gates differ") from None
        return
    some = slice(max(2, int(_WORK // engines[0].work)))
    checked = np.ascontiguousarray(weights[some])
    ours, theirs = (
        engine.evaluate(predictor.model.angles, checked, inputs[some])[0]
        for engine, predictor, inputs in zip(engines, (original, stored), (angles, stored_angles))
    )
    ours, theirs = through(original.head, ours), through(stored.head, theirs)
    _require_close("circuit", ours, theirs)
    if original.task.decode(ours).tolist() != stored.task.decode(ours).tolist():
        raise _refusal("labels", "they are not plain numbers or text")


def check_usable(certificate: Certificate) -> None:
    """Raises whatever using a damaged certificate would, but at once."""
    checks.fraction("the bound", certificate.value, closed=True)
    checks.fraction("delta", certificate.delta)
    str(certificate)
    if not isinstance(predictor := certificate.predictor, CircuitPredictor):
        return
    model = predictor.model
    predictor.runner.noise.program(model)
    if not set(support(model.outputs)) <= set(range(model.n_qubits)) or not model.outputs:
        raise ValueError("its observables do not fit its circuit")
    if predictor.shares.shape != (len(predictor.centres),):
        raise ValueError("its weights do not fit their shares")
    replace(predictor, random=np.random.default_rng(0)).draw(1)
    row = coded = _blank_row(predictor)
    for step in steps_of(predictor.preprocessor):
        coded = step.transform(coded)
    if coded.shape != (1, model.n_inputs):
        raise ValueError("its preprocessor does not fit its circuit")
    if predictor.columns is not None and len(list(map(str.lower, predictor.columns))) != row.size:
        raise ValueError("its columns do not fit its preprocessor")
    if predictor.fill and len(predictor.fill) != row.size:
        raise ValueError("its values for gaps do not fit its columns")
    task = predictor.task
    outputs = through(predictor.head, np.zeros((1, len(model.outputs))))
    task.decode(outputs)
    if isinstance(task, Classification) and task.classes.shape != (max(2, outputs.shape[1]),):
        raise ValueError("its classes do not fit its outputs")


def _blank_row(predictor: CircuitPredictor) -> Array:
    steps = steps_of(predictor.preprocessor)
    return np.zeros((1, steps[0].n_features_in_ if steps else predictor.model.n_inputs))


def _steps(predictor: CircuitPredictor) -> list[Any]:
    return [
        (op.qubits, (op.transfer.matrix.round(9) + 0.0).tolist()) if isinstance(op, Channel) else op
        for op in predictor.runner.noise.program(predictor.model).ops
    ]


def _require_close(part: str, ours: Array, theirs: Array) -> None:
    if ours.shape != theirs.shape:
        raise _refusal(part, "its outputs change their number")
    if not np.allclose(ours, theirs, rtol=1e-12, atol=_TOLERANCE):
        raise _refusal(part, f"its outputs move by {np.abs(ours - theirs).max():.2g}")


def _refusal(part: str, cause: str) -> GenboundError:
    return GenboundError(
        f"nothing was saved: the model's {part} would not come back as certified ({cause}); use "
        "standard gates, and AngleScaler or scikit-learn's own scalers"
    )
