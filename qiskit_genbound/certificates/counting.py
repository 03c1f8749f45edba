"""Counts frozen predictors' losses once, on fresh shots, and writes the certificate."""

from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.methods.base import Count, Method, Proposal
from qiskit_genbound.certificates.split import Split
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner

_UPSTREAM = (
    "nothing upstream (scaling, PCA, choice of columns, circuit or settings) was fitted or tuned "
    "on the counted rows, and the set of labels was known in advance"
)
_ONE_TRY = "the seed, method and shots were not picked after seeing a certificate"
_UNSEEN = "the weights never saw these rows"
_SAMPLES = 64


@dataclass(frozen=True, eq=False)
class Candidate:
    """One method's frozen predictor, with its split and its share of delta."""

    method: Method
    proposal: Proposal
    split: Split
    share: float


@dataclass(frozen=True, eq=False)
class Frozen:
    """Everything that is settled before counting. Counting trains nothing and reads no default.

    Attributes:
        candidates: The one with the largest share of delta comes first.
        unseen_weights: Whether the user's word stands for the weights not having seen the rows.
    """

    candidates: list[Candidate]
    model: Model
    runner: Runner
    delta: float
    seed: int
    unseen_weights: bool = False

    def count(self) -> Certificate:
        """The smallest of the candidates' certificates."""
        counts = [partial(self._certificate, candidate) for candidate in self.candidates]
        found = zip(self.runner.together(counts), self.candidates)
        winner, candidate = min(found, key=lambda pair: pair[0].value)
        if len(self.candidates) == 1:
            return winner
        terms = {**winner.terms, "delta_share": candidate.share}
        return replace(winner, delta=self.delta, terms=terms)

    def _certificate(self, candidate: Candidate) -> Certificate:
        method, proposal, runner = candidate.method, candidate.proposal, self.runner
        rows, task = candidate.split.counted, proposal.predictor.task
        asked = (
            rows[np.tile(np.arange(len(rows)), proposal.repeats)] if proposal.repeats > 1 else rows
        )
        targets, shots_before = task.encode(asked.y), runner.shots_spent
        with runner.counting(), runner.measuring(f"counting for {method.name}"):
            outputs = checks.finite(
                "the predictor's outputs", method.counted_outputs(proposal, asked.X, self.seed)
            )
        if outputs.ndim != 2 or len(outputs) != len(asked):
            raise GenboundError(
                f"the predictor's outputs have shape {outputs.shape}, not ({len(asked)}, outputs)"
            )
        shots = runner.shots_spent - shots_before

        delta = self.delta * candidate.share
        count = Count(proposal, rows, outputs, task.losses(outputs, targets), delta, runner)
        bound = method.bound(count)
        assumptions = (*bound.assumptions, _UPSTREAM, _ONE_TRY, runner.speaks_for())
        if self.unseen_weights:
            assumptions += (_UNSEEN,)
        terms = {**proposal.price, **bound.terms, "empirical": count.total_loss / count.n}
        return Certificate(
            **vars(replace(bound, terms=terms, loss=task.loss_name, assumptions=assumptions)),
            method=method.name,
            predictor=proposal.predictor,
            uncounted=len(candidate.split.free),
            seed=self.seed,
            shots=shots,
            noise=runner.noise.describe(self.model),
            runner=runner.describe(),
            history=proposal.history,
            samples=rows[np.arange(min(len(rows), _SAMPLES))].X,
        )
