"""Counts frozen predictors' losses once, on fresh shots, and writes the certificate."""

from dataclasses import dataclass, replace
from functools import cached_property, partial
from typing import Any

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.bounds.result import IID
from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.methods.base import Count, Method, Proposal
from qiskit_genbound.certificates.row_checks.copies import first_sightings
from qiskit_genbound.certificates.row_checks.findings import COPIES, Findings
from qiskit_genbound.certificates.split import Split
from qiskit_genbound.certificates.tally import Tally, is_uneven
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.runners.protocol import Runner

_UPSTREAM = "no scaling, columns, circuit or settings were fitted by hand on the counted rows"
_ONE_TRY = "the seed, method and shots were not picked after seeing a certificate"
_GROUPS = "the groups and all future ones are drawn independently from one distribution"
_INDEPENDENT = "the rows are independent and any labels are missing at random, as you declared"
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
        split: All the rows, from which each candidate's own split is thinned.
        model: The circuit, or None if the predictor is not one of ours.
        promises: What the call itself asks the certificate to assume.
    """

    candidates: list[Candidate]
    split: Split
    model: Any
    runner: Runner
    delta: float
    seed: int
    metric: str = "error"
    promises: tuple[str, ...] = ()

    @cached_property
    def findings(self) -> Findings:
        """What the checks on the rows say."""
        return Findings.of(self.split, self.candidates[0].proposal.predictor.task.zero_one)

    def doubt(self, method: Method) -> str | None:
        """Why that method's certificate is withheld, if it is."""
        copied = self.findings.copies and not method.bounds_any_rows
        return self.findings.doubt or (COPIES if copied else None)

    def count(self) -> Certificate:
        """The smallest of the candidates' certificates."""
        return self.measure().certificate(self.delta)

    def measure(self) -> Measured:
        """Run each candidate on its counted rows."""
        stages = [partial(self._measure, candidate) for candidate in self.candidates]
        tallies, shots = zip(*self.runner.together(stages))
        return Measured(self, tallies, shots)

    def _measure(self, candidate: Candidate) -> tuple[Tally, int]:
        method, proposal, runner = candidate.method, candidate.proposal, self.runner
        rows, task = candidate.split.counted, proposal.predictor.task
        asked = (
            rows[np.tile(np.arange(len(rows)), proposal.repeats)] if proposal.repeats > 1 else rows
        )
        targets, shots_before = task.encode(asked.y), runner.shots_spent
        with runner.counting(rows.X), runner.measuring(f"counting for {method.name}"):
            outputs = checks.finite(
                "the predictor's outputs", method.counted_outputs(proposal, asked.X, self.seed)
            )
        if outputs.ndim != 2 or len(outputs) != len(asked):
            raise GenboundError(
                f"the predictor's outputs have shape {outputs.shape}, not ({len(asked)}, outputs)"
            )
        losses = task.losses(outputs, targets)
        tally = Tally(
            method, Count(proposal, rows, outputs, losses, self.delta, runner), self.metric
        )
        if self.findings.copies and not self.doubt(method):
            first = first_sightings(candidate.split.rows)
            uneven = task.zero_one and is_uneven(candidate.split.rows.y, first)
            tally = replace(tally, fresh=first[-len(rows) :], uneven=uneven)
        return tally, runner.shots_spent - shots_before


@dataclass(frozen=True, eq=False)
class Measured:
    """Each candidate's tally, and the shots that it took. No delta has been spent yet."""

    frozen: Frozen
    tallies: tuple[Tally, ...]
    shots: tuple[int, ...]

    def winner(self, delta: float) -> int:
        """The place of the candidate whose bound is the smallest."""
        places = range(len(self.tallies))
        return min(places, key=lambda k: self.risk_bound(k, delta)) if len(places) > 1 else 0

    def risk_bound(self, place: int, delta: float) -> float:
        """That candidate's bound, from its share of `delta`."""
        candidate = self.frozen.candidates[place]
        if self.frozen.doubt(candidate.method):
            return 1.0
        return self.tallies[place].bound(delta * candidate.share).value

    def certificate(self, delta: float) -> Certificate:
        """The winner's."""
        frozen, place = self.frozen, self.winner(delta)
        candidate, tally, runner = frozen.candidates[place], self.tallies[place], frozen.runner
        proposal, groups, own = candidate.proposal, frozen.split.groups, delta * candidate.share
        bound, classes = tally.bound(own), tally.classes(own)
        terms = {**proposal.price, **bound.terms, **tally.label_terms(own)}
        if candidate.share < 1:
            terms["delta_share"] = candidate.share
        if doubt := frozen.doubt(candidate.method):
            bound, classes = (
                replace(bound, value=1.0, status="withheld"),
                classes and classes.voided(),
            )
        if doubt or tally.fresh is not None:  # these would be bounds that no check has raised
            terms.pop("bound_under_drift", None)
        if doubt:
            terms.pop("labelled_bound", None)
        assumptions = (
            *(_GROUPS if text == IID and groups else text for text in bound.assumptions),
            *([_INDEPENDENT] if frozen.split.independent else []),
            _UPSTREAM,
            _ONE_TRY,
            runner.speaks_for(),
            *frozen.promises,
        )
        rows = tally.count.rows
        return Certificate(
            **vars(replace(bound, terms=terms, delta=delta, assumptions=assumptions)),
            method=candidate.method.name,
            predictor=proposal.predictor,
            uncounted=len(candidate.split.free),
            seed=frozen.seed,
            shots=self.shots[place],
            noise=runner.noise.describe(frozen.model),
            runner=runner.describe(),
            history=proposal.history,
            metric=frozen.metric,
            classes=classes,
            groups=(groups.name or "groups") if groups else None,
            device=(runner.device_settings() or {}).get("backend"),
            withheld=doubt,
            samples=rows[np.arange(min(len(rows), _SAMPLES))].X,
        )
