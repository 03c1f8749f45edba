"""A classical model on the same rows as a certificate, and whether the circuit beats it."""

import math
from dataclasses import dataclass, replace

import numpy as np
from scipy.stats import binom
from sklearn.compose import TransformedTargetRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.svm import SVC, SVR

from qiskit_genbound import bounds
from qiskit_genbound.certificates.counting import Measured
from qiskit_genbound.certificates.estimator_predictor import EstimatorPredictor
from qiskit_genbound.certificates.problem import Call
from qiskit_genbound.certificates.split import Rows
from qiskit_genbound.checks import Array
from qiskit_genbound.display import Readable
from qiskit_genbound.training.scaler import AngleScaler
from qiskit_genbound.training.task import Regression, Task

# A kernel machine's time grows with the square of its rows.
_MOST_FITTED, _MOST_TESTED = 4_000, 20_000


@dataclass(frozen=True, repr=False)
class Baseline(Readable):
    """How a predictor compares with a classical one.

    Attributes:
        name: The classical model.
        verdict: "better" or "worse" if the predictor is shown to be so, and else "undecided". The
            chance of a false one is at most delta, apart from the certificate's.
        error: The mean loss of the classical model.
        own_error: That of the predictor.
        fitted: How many rows the classical model was fitted on.
        rows: How many both were tested on.
        test: The evidence, in words.
    """

    name: str
    verdict: str
    error: float
    own_error: float
    fitted: int
    rows: int
    test: str

    def __str__(self) -> str:
        return (
            f"{self.verdict}: {self.own_error:.3f} against {self.error:.3f} for {self.name} fitted "
            f"on {self.fitted:,} rows; {self.test}"
        )


def against_baseline(measured: Measured, standardize: bool) -> Baseline | None:
    """For the first method's predictor. None if the free rows teach the classical model nothing."""
    frozen, tally = measured.frozen, measured.tallies[0]
    candidate, task = frozen.candidates[0], tally.count.task
    split, paired = candidate.split, not candidate.method.sees_counted_rows
    if not (paired and len(split.free)):
        # It may have few free rows or none, so the classical model gets those of a hold-out.
        usual = frozen.split.rows_in(Call().training_size(frozen.split.units))
        split = replace(frozen.split, uncounted=max(usual, len(split.free))).thinned()
    free, counted = split.free.labelled[:_MOST_FITTED], split.counted
    if len(np.unique(free.y)) < 2 or not len(counted):
        return None
    name, rival = fitted_baseline(task, free, standardize)
    kept = np.arange(len(counted)) < _MOST_TESTED
    if tally.fresh is not None:
        kept &= tally.fresh[-len(counted) :]
    if not kept.any():
        return None
    theirs = task.losses(rival.outputs(counted[kept].X), task.encode(counted[kept].y))
    ours = tally.count.losses[: tally.count.n][-len(counted) :][kept]
    if frozen.doubt(candidate.method):
        verdict, test = "undecided", "no test holds on these rows"
    elif paired and tally.count.proposal.repeats == 1:
        verdict, test = paired_verdict(ours, theirs, frozen.delta, task.zero_one)
    else:
        most = replace(tally, metric="error").bound(frozen.delta / 2).value
        verdict = "better" if most < _at_least(theirs, frozen.delta / 2) else "undecided"
        test = "the circuit saw the counted rows, so only its certificate can show it better"
    return Baseline(
        name, verdict, float(theirs.mean()), float(ours.mean()), len(free), len(ours), test
    )


def paired_verdict(ours: Array, theirs: Array, delta: float, zero_one: bool) -> tuple[str, str]:
    """From two fixed predictors' losses on the same rows. Proof: docs/theorems.md."""
    behind, ahead = (ours - theirs).clip(0), (theirs - ours).clip(0)
    if zero_one:
        a, b = int(behind.sum()), int(ahead.sum())
        decided = binom.cdf(min(a, b), a + b, 0.5) <= delta / 2
        test = (
            f"of {len(ours):,} counted rows, only the circuit errs on {a:,}, only the SVC on {b:,}"
        )
    else:
        less, more = sorted((behind, ahead), key=np.mean)
        decided = 1 - _at_least(1 - less, delta / 4) < _at_least(more, delta / 4)
        test = f"paired on {len(ours):,} counted rows"
    return ("better" if behind.sum() < ahead.sum() else "worse") if decided else "undecided", test


def _at_least(losses: Array, delta: float) -> float:
    return 1 - bounds.kl_inverse(1 - float(losses.mean()), -math.log(delta) / len(losses))


def fitted_baseline(task: Task, free: Rows, standardize: bool) -> tuple[str, EstimatorPredictor]:
    """Its name, and the classical model fitted on those rows."""
    scaler = AngleScaler(standardize=standardize)
    if isinstance(task, Regression):
        name, machine = (
            "an RBF SVR",
            TransformedTargetRegressor(SVR(), transformer=StandardScaler()),
        )
        pipeline = make_pipeline(scaler, machine).fit(free.X, task.encode(free.y))
    else:
        name, pipeline = "an RBF SVC", make_pipeline(scaler, SVC()).fit(free.X, free.y)
    return name, EstimatorPredictor(pipeline, task, None, [])
