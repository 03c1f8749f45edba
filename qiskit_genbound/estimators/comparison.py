"""Several candidates on one split, with certificates that hold for all of them at once."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import pandas as pd
lazy from matplotlib.axes import Axes

import qiskit_genbound as gb
from qiskit_genbound import checks
from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.circuit_predictor import circuit_of
from qiskit_genbound.certificates.counting import Frozen
from qiskit_genbound.display import Readable, for_terminal, printable
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.estimators.any_estimator import freeze_estimator, shared_split
from qiskit_genbound.progress import progress_bar


@dataclass(frozen=True, repr=False, eq=False)
class Comparison(Readable):
    """What `compare` found. Any candidate may be picked afterwards, and its certificate holds.

    Attributes:
        table: A row for each name, the smallest certificate first. Its columns are `certificate`,
            `status`, `counted_error`, `qubits`, `weights`, `shots` (spent on counting) and, if any
            candidate runs on a device, `qpu_seconds` for that.
        certificates: Each candidate's, by name.
    """

    table: pd.DataFrame
    certificates: dict[Any, Certificate]

    @property
    def winner(self) -> Any:
        """The name of the candidate with the smallest certificate."""
        return self.table.index[0]

    @property
    def best(self) -> Certificate:
        """Its certificate."""
        return self.certificates[self.winner]

    def plot(self, ax: Axes | None = None) -> Axes:
        """Draw the table.

        Args:
            ax: Where to draw; by default on a new figure.

        Returns:
            The axes.
        """
        return gb.plots.comparison(self.table, ax)

    def __str__(self) -> str:
        table = self.table.astype(object).where(self.table.notna(), "-").rename_axis(None)
        shown = for_terminal(table.to_string(float_format="{:.3f}".format))
        winner = f"Best of {len(table)}: {printable(str(self.winner))}"
        return f"{shown}\n\n{winner}\n{self.best.sentence()}"


def compare(
    candidates: Mapping[Any, Any],
    X: Any,
    y: Any,
    groups: Any = None,
    delta: float = 0.05,
    seed: int = 0,
    *,
    independent: bool = False,
    metric: str = "error",
) -> Comparison:
    """Fit each estimator on the same uncounted rows, and certify all on the same others.

    Args:
        candidates: Unfitted estimators by name, as for `certify_estimator`. Ours may differ in
            circuit, depth, noise, shots or runner; their own `delta` and split are not used.
        X: The rows.
        y: The labels, or the targets of regressors.
        groups: As for `certify`.
        delta: The chance that any of the certificates is false. They share it equally.
        seed: Fixes the split. Trying several voids the certificates.
        independent: As for `certify`.
        metric: "error", or "balanced" for the mean of the classes' errors.

    Returns:
        The ranked table, and each candidate's certificate.

    Raises:
        GenboundError: A candidate fails, or passes its budget. No job has been sent then, unless a
            candidate sends its own while it is fitted.

    Example:
        >>> data = gb.load_dataset("breast-cancer")
        >>> candidates = {"1 shot": gb.QuantumClassifier(shots=1), "exact": gb.QuantumClassifier()}
        >>> gb.compare(candidates, data.X, data.y).winner
        'exact'
    """
    if not isinstance(candidates, Mapping) or not candidates:
        raise GenboundError(
            'candidates must be a dict of estimators by name, such as {"svm": SVC()}'
        )
    split = shared_split(X, y, groups, seed, independent)
    makers = {
        name: partial(freeze_estimator, each, split, seed, metric)
        for name, each in candidates.items()
    }
    return compare_frozen(makers, delta)


def compare_frozen(
    makers: Mapping[Any, Callable[[], Frozen]], delta: float, max_qpu_seconds: float | None = None
) -> Comparison:
    """Train all, price all, and only then count. `max_qpu_seconds` is for them all together."""
    delta, frozen = checks.fraction("delta", delta), {}
    with progress_bar("Training the candidates", len(makers), None) as advance:
        for name, make in makers.items():
            try:
                frozen[name] = _sharing(make(), delta, len(makers))
            except GenboundError as error:
                raise type(error)(f"{name}: {error}") from None
            advance()
    if len({each.candidates[0].proposal.predictor.task.loss_name for each in frozen.values()}) > 1:
        raise GenboundError("the candidates must all be classifiers, or all be regressors")
    seconds = _priced(frozen, max_qpu_seconds)
    found = {name: each.count() for name, each in frozen.items()}
    rows = {name: _row(certificate) for name, certificate in found.items()}
    table = pd.DataFrame(
        list(rows.values()), pd.Index(list(rows), name="candidate", tupleize_cols=False)
    )
    if seconds:
        table["qpu_seconds"] = [seconds.get(name) for name in rows]
    table = table.astype(dict.fromkeys(table.columns[3:], "Int64"))
    return Comparison(table.sort_values(["certificate", "counted_error"], kind="stable"), found)


def _sharing(frozen: Frozen, delta: float, count: int) -> Frozen:
    shared = [replace(candidate, share=candidate.share / count) for candidate in frozen.candidates]
    return replace(frozen, candidates=shared, delta=delta)


def _priced(frozen: Mapping[Any, Frozen], most: float | None) -> dict[Any, int]:
    """Each device's QPU seconds. Refuses before any is spent, if a budget would be passed."""
    prices = {name: each.runner.qpu_seconds(each.measure) for name, each in frozen.items()}
    seconds = {name: price for name, price in prices.items() if price is not None}
    if most is not None and sum(seconds.values()) > most:
        raise GenboundError(
            f"nothing was sent: the candidates need about {sum(seconds.values()):,} QPU seconds "
            f"together, past the budget of {most:g}"
        )
    for runner in dict.fromkeys(frozen[name].runner for name in seconds):
        runner.check_budget([each.measure for each in frozen.values() if each.runner is runner])
    return seconds


def _row(found: Certificate) -> dict[str, Any]:
    circuit = circuit_of(found.predictor)
    head = 0 if circuit is None or circuit.head is None else circuit.head.size
    return {
        "certificate": found.risk_bound,
        "status": found.status,
        "counted_error": found.empirical,
        "qubits": circuit and circuit.model.n_qubits,
        "weights": circuit and circuit.model.n_weights + head,
        "shots": circuit and found.shots,
    }
