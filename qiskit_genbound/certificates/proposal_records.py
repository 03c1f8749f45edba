"""A proposal as a ledger keeps it, so that a resumed run gets the predictor that it paid for."""

import hashlib
from dataclasses import asdict
from typing import Any

import numpy as np

from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor
from qiskit_genbound.certificates.methods.base import Method, Proposal
from qiskit_genbound.certificates.methods.progressive import snapshot_shares
from qiskit_genbound.certificates.predictor import predictor_from_record, predictor_to_record
from qiskit_genbound.certificates.problem import Problem
from qiskit_genbound.certificates.split import Split
from qiskit_genbound.runners.protocol import Runner

# The key's form is part of the ledger's format: another key would train, and pay, again.
_KEYED_OPTIONS = {
    "prior": None,
    "shape": None,
    "shape_runner": None,
    "randomised": False,
    "input_range": None,
    "weight_range": None,
}
_KEYED_DECAY = 0.005
_FIRST_SAMPLING_SHARE = 0.1


def proposal_key(problem: Problem, split: Split, method: Method, seed: int) -> str:
    """A digest of all that decides the proposal."""
    options = ", ".join(f"{k}={v!r}" for k, v in {**_KEYED_OPTIONS, **method.options()}.items())
    trainer = problem.train_runner and problem.train_runner.describe()
    choices = (
        f"({method.name!r}, {seed}, {problem.uncounted}, {problem.delta!r}, {problem.call.seen}, "
        f"Options({options}), {problem.runner.shots}, {trainer!r})"
    )
    training = {**asdict(problem.training), "progress": None}
    if training["weight_decay"] is None:
        training["weight_decay"] = _KEYED_DECAY
    if training["class_weight"] is None:
        del training["class_weight"]
    fingerprint, loss = problem.model.fingerprint(), problem.task.loss_name
    digest = hashlib.sha256(f"({fingerprint!r}, {choices}, {training!r}, {loss!r})".encode())
    if problem.call.head or problem.initial is not None:
        start = None if problem.initial is None else (problem.initial.round(7) + 0.0).tolist()
        digest.update(repr((problem.call.head, start)).encode())
    rows = problem.encode(split.rows)
    for array in (rows.X, rows.y, np.empty(0) if problem.weights is None else problem.weights):
        digest.update((array.round(7) + 0.0).tobytes())
    return digest.hexdigest() if split.earlier else f"proposal {digest.hexdigest()}"


def proposal_to_record(proposal: Proposal) -> dict[str, Any]:
    """The proposal with its whole predictor."""
    return {**vars(proposal), "predictor": predictor_to_record(proposal.predictor)}


def proposal_from_record(record: dict[str, Any], runner: Runner) -> Proposal:
    """The inverse of `proposal_to_record`, on that runner."""
    return Proposal(
        **{**record, "predictor": predictor_from_record(record["predictor"], lambda _: runner)}
    )


def remembered(proposal: Proposal, problem: Problem) -> dict[str, Any]:
    """What a script's ledger keeps. The script brings the circuit and the preprocessor again."""
    predictor = proposal.predictor
    if type(predictor) is not CircuitPredictor or predictor.model is not problem.model:
        return proposal_to_record(proposal)
    weights = {
        "centres": predictor.centres,
        "shares": predictor.shares,
        "spread": predictor.spread,
        "head": predictor.head,
    }
    return {**vars(proposal), "predictor": None, **weights}


def recalled(record: dict[str, Any], problem: Problem) -> Proposal:
    """The inverse of `remembered`."""
    if "bets" in record:
        record = _from_version_1(record)
    if record["predictor"] is not None:
        return proposal_from_record(record, problem.runner)
    centres = np.array([problem.model.check_weights(centre) for centre in record["centres"]])
    spread = None if record["spread"] is None else np.array(record["spread"], float)
    predictor = problem.predictor(centres, np.array(record["shares"], float), spread)
    predictor.head = None if record.get("head") is None else np.array(record["head"], float)
    return Proposal(
        predictor, record["price"], record["history"], record["repeats"], record["details"]
    )


def _from_version_1(record: dict[str, Any]) -> dict[str, Any]:
    sizes, bets = record["sizes"], record["bets"]
    details = {"sizes": sizes, "bets": bets, "sampling_share": _FIRST_SAMPLING_SHARE}
    return {**record, "predictor": None, "shares": snapshot_shares(sizes, bets), "details": details}
