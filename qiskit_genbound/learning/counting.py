"""Counts a frozen predictor's loss once, on fresh shots, and writes the certificate."""

from dataclasses import replace

import numpy as np

from qiskit_genbound.learning.certificate import Certificate
from qiskit_genbound.learning.methods.base import Job, Method, Proposal
from qiskit_genbound.learning.predictor import Predictor
from qiskit_genbound.streams import Stream, generator

_UPSTREAM = (
    "nothing upstream (scaling, PCA, choice of columns, circuit or settings) was fitted or tuned "
    "on the counted rows, and the set of labels was known in advance"
)
_ONE_TRY = "the seed, method and shots were not picked after seeing a certificate"
_NUMBERS_AT_ONCE = 2**22


def count(
    method: Method, job: Job, proposal: Proposal, predictor: Predictor, seed: int
) -> Certificate:
    """The certificate of `predictor`."""
    X, targets = job.search_rows(job.n)
    if proposal.spread is not None:
        X, targets = np.tile(X, (proposal.repeats, 1)), np.tile(targets, proposal.repeats)
    tested_by = np.repeat(np.arange(len(proposal.sizes)), proposal.sizes)
    step = _NUMBERS_AT_ONCE // (job.model.n_weights + 1) if predictor.is_randomised else len(X)
    # The same draws every time, so that planning, submitting and collecting ask for the same jobs.
    counted, parts = replace(predictor, random=generator(seed, Stream.COUNTED_DRAWS)), []
    for rows in (slice(start, start + step) for start in range(0, len(X), step)):
        in_turn = len(proposal.centres) > 1
        weights = proposal.centres[tested_by[rows]] if in_turn else counted.draw(len(X[rows]))
        with job.runner.counting():
            parts.append(predictor.measure(weights, X[rows]))
    outputs = np.concatenate([part.value for part in parts])
    total_loss = min(float(job.task.losses(outputs, targets).sum()) / proposal.repeats, job.n)

    bound = method.bound(job, proposal, outputs, total_loss)
    assumptions = (*bound.assumptions, _UPSTREAM, _ONE_TRY, job.runner.speaks_for())
    if job.weights is not None and not job.seen:
        assumptions += ("the weights never saw these rows",)
    terms = {**proposal.price, **bound.terms, "empirical": total_loss / job.n}
    return Certificate(
        **vars(replace(bound, terms=terms, loss=job.task.loss_name, assumptions=assumptions)),
        method=method.name,
        predictor=predictor,
        uncounted=job.uncounted,
        seed=seed,
        shots=sum(part.shots for part in parts),
        noise=job.runner.noise.describe(job.model),
        runner=job.runner.describe(),
        history=proposal.history,
    )
