"""Trains a predictor and certifies it."""

from typing import Any

from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.freezing import freeze
from qiskit_genbound.certificates.methods.base import Method
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner


def certify(
    model: Model,
    X: Any,
    y: Any,
    runner: Runner,
    method: str | Method = "holdout",
    delta: float = 0.05,
    seed: int | None = None,
    weights: Any = None,
    seen: bool = True,
    train_runner: Runner | None = None,
    *,
    groups: Any = None,
    independent: bool = False,
    metric: str = "error",
    **options: Any,
) -> Certificate:
    """Train a predictor, and prove a bound on its error on new data.

    The rows are checked first. Copies raise the bound, and a time series withholds it.

    Args:
        model: The circuit, with its inputs, weights and observables.
        X: Rows of angles, or with `preprocessor` rows of anything that it takes; or a `Split`, and
            then y is None. Missing cells are filled from the uncounted rows.
        y: The labels. A row whose label is missing counts as an error.
        runner: Where the predictor will run. With shots, the certificate is for that many.
        method: "holdout", "progressive", "occam", "pac-bayes", "net", "trace-norm", "chaining",
            "local", or "best", which splits `delta` between several and returns the winner; or a
            `Method`. Its options, which `gb.methods` describes, may come as keywords.
        delta: The chance that the guarantee is false.
        seed: Fixes the split and every draw; by default the one given to the runner, or else 0.
            Trying several voids the certificate.
        weights: Weights trained elsewhere; nothing is trained then.
        seen: Whether those weights may have seen these rows.
        train_runner: Where to train; by default the exact simulation of `runner`.
        groups: Each row's subject. The guarantee is then for a random row of a new subject. By
            default, an identifier that repeats in the file or the DataFrame.
        independent: Your word that the rows are independent and that labels are missing at random.
            It turns off the checks and the default groups, and leaves out unlabelled rows.
        metric: "error", or "balanced" to train for and certify the mean of the classes' errors.
        options: Any of the following, and the method's own.
        preprocessor: An unfitted scikit-learn transformer. A clone is fitted on uncounted rows.
        uncounted: How many rows to set aside, if not the method's own choice.
        task: "classification", "regression" or "auto", where labels that are fractional or take
            more than 20 whole values mean regression.
        classes: The labels in the outputs' order; by default those of the uncounted rows, sorted.
            Of two, the second is +1. Any other label counts as an error.
        y_range: For regression, the targets that the ends of the observable's range stand for.
        loss: For regression, "squared" or "absolute" error, over that range and capped at 1.
        early_stop: With shots, stop each row's vote once it is decided.
        training: Options of `train`.
        head: Also train a linear head on the model's observables, or if it has the default one, on
            X, Y and Z of each qubit. For "holdout" only.
        initial: Weights to start training from. They must not have been fitted on these rows.

    Returns:
        The certificate, with its predictor. If the rows fail a check, its `status` is "withheld"
        and its bound 1.

    Raises:
        GenboundError: The rows or options break the method's assumptions, or a device's budget is
            too small. The message names a way out.
        LimitError: The circuit cannot be simulated for training.

    Example:
        >>> data, model = gb.load_dataset("iris"), gb.paper_model(4)
        >>> runner = gb.Simulator(gb.Depolarizing(0.05), shots=1001, seed=0)
        >>> found = gb.certify(model, data.X, data.y, runner, preprocessor=gb.AngleScaler(4))
        >>> found.status, found.n, round(found.risk_bound, 3)
        ('proved', 65, 0.045)
    """
    given = {"weights": weights, "seen": seen, "train_runner": train_runner}
    given |= {"groups": groups, "independent": independent, "metric": metric}
    return freeze(
        model, X, y, runner, method=method, delta=delta, seed=seed, **given, **options
    ).count()
