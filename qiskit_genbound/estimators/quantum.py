"""scikit-learn estimators that certify themselves."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any, Self

import numpy as np
import pandas as pd
from scipy.special import softmax
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.model_selection import ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, column_or_1d, validate_data

from qiskit_genbound import checks
from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.circuit_predictor import circuit_of
from qiskit_genbound.certificates.counting import Frozen
from qiskit_genbound.certificates.earlier_runs import WeightsMissingError, resumed
from qiskit_genbound.certificates.freezing import for_metric, freeze
from qiskit_genbound.certificates.methods.base import (
    METHODS,
    Method,
    free_rows,
    option_names,
    resolve,
)
from qiskit_genbound.certificates.problem import Call
from qiskit_genbound.certificates.split import Split
from qiskit_genbound.checks import Array
from qiskit_genbound.data.labels import distinct_labels, present_labels
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.estimators import defaults, tuning
from qiskit_genbound.estimators.enclosing import OUTSIDE, is_certified_outside, upstream_doubt
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import Simulator
from qiskit_genbound.training.losses import loss_for
from qiskit_genbound.training.scaler import AngleScaler
from qiskit_genbound.training.task import Classification

_TUNABLE = ("model", "n_qubits", "layers", "preprocessor", "training", "class_weight", "head")


class QuantumEstimator(BaseEstimator):
    """Scales and reduces the features, trains a circuit, and sets `certificate_`.

    A fitted step in front of it in a `Pipeline`, or a search around it, sees the counted rows, so
    the certificate is withheld. Pass them as `preprocessor` and `param_grid` instead, or hand the
    whole to `certify_estimator`.

    Args:
        model: A `Model`; by default a `scaled_model` of `n_qubits` and `layers`, or with no head a
            `reuploading_model`.
        n_qubits: Of the default circuit; by default one for every two columns, up to 6.
        layers: Of the default circuit; by default 2 with a head and 3 without.
        head: Whether a linear head is trained too. By default, the default circuit has one if the
            method takes it, and a model of your own has none.
        noise: As for `Simulator`.
        shots: As for `Simulator`.
        runner: Where to count and predict, in place of `noise` and `shots`.
        preprocessor: An unfitted transformer from rows to the model's inputs, or "passthrough" for
            rows that are angles already; by default an `AngleScaler`, whose spread for a model of
            your own is chosen on the uncounted rows.
        method: As for `certify`: a name, or a `Method` with any options of its own.
        delta: As for `certify`.
        metric: As for `certify`.
        independent: As for `certify`.
        class_weight: For the classifier, "balanced" or {label: weight} in the training loss. It
            leaves the certified metric as it is.
        training: Options of `train`.
        param_grid: Values of model, n_qubits, layers, head, preprocessor (and `preprocessor__...`),
            training and class_weight to choose among, by cross-validation on the uncounted rows.
        random_state: Fixes the split and every draw. Trying several voids the certificate, so the
            split's default is constant.
        prior: An option of `Occam` and `PacBayes`.
        shape: An option of `PacBayes`.
        shape_runner: The same.
        randomised: The same.
        input_range: An option of `Net`, `Chaining` and `Local`.
        weight_range: The same.

    Attributes:
        certificate_: The `Certificate` of `predict`.
        best_params_: What was chosen from `param_grid`.
        grid_scores_: A table of its points, each with its cross-validated `loss`, best first.

    Example:
        >>> data = gb.load_dataset("breast-cancer")
        >>> classifier = gb.QuantumClassifier(noise=gb.Depolarizing(0.02), random_state=0)
        >>> classifier.fit(data.X, data.y).certificate_.risk_bound < 0.1
        True
    """

    def __init__(
        self,
        model: Model | None = None,
        *,
        n_qubits: int | None = None,
        layers: int | None = None,
        head: bool | None = None,
        noise: Any = None,
        shots: int | None = None,
        runner: Runner | None = None,
        preprocessor: Any = None,
        method: str | Method = "holdout",
        delta: float = 0.05,
        metric: str = "error",
        independent: bool = False,
        class_weight: Any = None,
        training: dict[str, Any] | None = None,
        param_grid: Any = None,
        random_state: Any = None,
        prior: str | None = None,
        shape: str | None = None,
        shape_runner: Runner | None = None,
        randomised: bool | None = None,
        input_range: Any = None,
        weight_range: Any = None,
    ) -> None:
        self.model = model
        self.n_qubits = n_qubits
        self.layers = layers
        self.head = head
        self.noise = noise
        self.shots = shots
        self.runner = runner
        self.preprocessor = preprocessor
        self.method = method
        self.delta = delta
        self.metric = metric
        self.independent = independent
        self.class_weight = class_weight
        self.training = training
        self.param_grid = param_grid
        self.random_state = random_state
        self.prior = prior
        self.shape = shape
        self.shape_runner = shape_runner
        self.randomised = randomised
        self.input_range = input_range
        self.weight_range = weight_range

    def fit(self, X: Any, y: Any, groups: Any = None) -> Self:
        """Train, and certify on the rows that the method counts.

        Args:
            X: An array, or a DataFrame that may have text columns and gaps.
            y: A label for each row, or for regression a number.
            groups: As for `certify`.

        Returns:
            Itself, with `certificate_`.

        Raises:
            GenboundError: As for `certify`.
        """
        rows = self._named(X, self._checked(X, reset=True))
        if y is None:
            raise GenboundError(
                f"{type(self).__name__} requires y to be passed, but the target y is None"
            )
        labels = column_or_1d(np.array(y, object) if isinstance(y, list) else y, warn=True)
        seed = self._seed()
        runner = self._runner(seed)
        seed = runner.split_seed if seed is None else seed
        split = Split.shuffled(rows, labels, seed, groups=groups, independent=self.independent)
        if is_certified_outside():
            split = replace(split.setting_aside(split.rows_in(split.units - 1)), doubt=OUTSIDE)
        elif not (split.doubt or split.independent):
            split = replace(split, doubt=upstream_doubt(self))
        self.certificate_: Certificate = self._frozen(split, runner, seed).count()
        return self

    def frozen_on(self, split: Split, seed: int) -> Frozen:
        """Train on the free rows of a split that others share, and count nothing yet."""
        self._checked(split.rows.X, reset=True)
        own = self._seed()
        return self._frozen(split, self._runner(seed if own is None else own), seed)

    def _runner(self, seed: int | None) -> Runner:
        if self.runner is not None and (self.noise is not None or self.shots is not None):
            raise GenboundError("give noise and shots to the runner, or leave the runner out")
        return self.runner or Simulator(self.noise, self.shots, seed)

    def _frozen(self, split: Split, runner: Runner, seed: int) -> Frozen:
        freezing = partial(self._freeze, runner=runner, seed=seed)
        if self.head is None and runner.has_proposals():
            # A device's jobs may have been paid for before heads and chosen scales were defaults.
            with suppress(WeightsMissingError):
                return resumed(runner, replace(split, recalled=True), seed, freezing)
        return resumed(runner, split, seed, freezing)

    def _freeze(self, split: Split, runner: Runner, seed: int) -> Frozen:
        given, plain = self.get_params(deep=False), split.earlier or split.recalled
        call = Call(
            not _is_passthrough(self.preprocessor), exact=runner.exact, earlier=split.earlier
        )
        method = resolve(self.method, {name: given[name] for name in option_names() & set(given)})
        method = for_metric(method, self.metric, call)
        if self.param_grid is not None and split.uncounted is None:
            split = split.setting_aside(split.rows_in(call.training_size(split.units)))
        task, classes = self._task(split, method, call)
        listed = {"classes": classes} if len(classes) else {}

        def design(params: dict[str, Any], rows: Any, options: dict[str, Any]) -> dict[str, Any]:
            own = self._with(params)
            head = not plain and defaults.takes_a_head(method, call, own.training or {})
            return own._design(rows, options, len(classes), head)

        self.best_params_: dict[str, Any] = {}
        self.__dict__.pop("grid_scores_", None)
        if self.param_grid is not None:
            self._tune(
                split, lambda params: design(params, split.free.X, task | listed), runner, seed
            )
        chosen, best = design(self.best_params_, split.rows.X, task), self._with(self.best_params_)
        if best.model is not None and best.preprocessor is None and not plain:
            free = free_rows(method, split, call)
            tuned = tuning.with_best_scale(split, free, chosen | listed, runner, seed)
            chosen["preprocessor"] = tuned["preprocessor"]
        return freeze(
            X=split, y=None, runner=runner, method=method, delta=self.delta, seed=seed, **chosen
        )

    def predict(self, X: Any) -> Array:
        """The certified predictor's answers.

        Args:
            X: Rows with the columns that it was fitted on.

        Returns:
            A label for each row, or for regression a number.

        Raises:
            NotFittedError: It has not been fitted.
            ValueError: The columns differ from those of `fit`.
        """
        rows = self._rows(X)
        return self.certificate_.predict(rows)

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._named(X, self._checked(X, reset=False))

    def _named(self, X: Any, checked: Array) -> Any:
        return X if hasattr(X, "iloc") else checked

    def _checked(self, X: Any, reset: bool) -> Array:
        # Text columns are allowed in a DataFrame, where their type says that they are meant.
        if hasattr(X, "columns"):
            for name in (name for name, kind in X.dtypes.items() if kind.kind in "Mm"):
                raise GenboundError(
                    f"the column {name!r} holds dates or times; make it the index, so that the "
                    "rows' order is checked, or turn it into numbers"
                )
            return validate_data(self, X, dtype=None, ensure_all_finite=False, reset=reset)
        return validate_data(self, X, ensure_all_finite="allow-nan", reset=reset)

    def _seed(self) -> int | None:
        if self.random_state is None or isinstance(self.random_state, int | np.integer):
            return None if self.random_state is None else int(self.random_state)
        return int(check_random_state(self.random_state).randint(2**31))

    def _task(self, split: Split, method: Method, call: Call) -> tuple[dict[str, Any], Array]:
        """The task's options of `certify`, and the classes that it will list."""
        raise NotImplementedError

    def _design(
        self, rows: Any, task: dict[str, Any], classes: int, usual_head: bool
    ) -> dict[str, Any]:
        """The arguments of `certify` that a parameter grid can change."""
        preprocessor, model = self.preprocessor, self.model
        head = (usual_head and model is None) if self.head is None else self.head
        scaled, reduce = head and model is None, not _is_passthrough(preprocessor)
        if model is not None:
            layers = None if self.layers == defaults.LAYERS else self.layers
            checks.unused("with a model of your own", n_qubits=self.n_qubits, layers=layers)
        else:
            if scaled:
                columns = defaults.coded_width(rows) if reduce else rows.shape[1]
                model = defaults.head_model(columns, self.n_qubits, self.layers, reduce)
            else:
                model = defaults.default_model(
                    rows.shape[1], classes, self.n_qubits, self.layers, reduce
                )
            if preprocessor is not None and reduce:
                # Its output may have any width and scale, so a scaler follows it.
                preprocessor = make_pipeline(
                    preprocessor, AngleScaler.for_model(model, for_head=scaled)
                )
        if preprocessor is None:
            preprocessor = defaults.default_scaler(model, rows, for_head=scaled)
        preprocessor = None if _is_passthrough(preprocessor) else preprocessor
        weighted = {} if self.class_weight is None else {"class_weight": self.class_weight}
        chosen = {
            "training": {**(self.training or {}), **weighted},
            "metric": self.metric,
            "head": head,
        }
        return {"model": model, "preprocessor": preprocessor, **chosen, **task}

    def _with(self, params: dict[str, Any]) -> Self:
        return clone(self).set_params(**clone(params, safe=False)) if params else self

    def _tune(
        self, split: Split, design: Callable[[Any], dict[str, Any]], runner: Runner, seed: int
    ) -> None:
        grid = list(ParameterGrid(self.param_grid))
        for name in {name for params in grid for name in params}:
            checks.one_of("a key of param_grid", name.partition("__")[0], _TUNABLE)
        folds = tuning.folds(split)
        losses = [tuning.validation_loss(folds, design(params), runner, seed) for params in grid]
        order = sorted(range(len(grid)), key=losses.__getitem__)
        self.best_params_ = grid[order[0]]
        self.grid_scores_ = pd.DataFrame([{**grid[k], "loss": losses[k][0]} for k in order])

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        method = METHODS.get(self.method) if isinstance(self.method, str) else self.method
        draws = self.randomised or getattr(method, "randomised", False)
        repeats = getattr(method, "gives_one_circuit", False) and not draws
        tags.non_deterministic = bool(self.shots or self.runner or not repeats)
        return tags


class QuantumClassifier(ClassifierMixin, QuantumEstimator):
    __doc__ = QuantumEstimator.__doc__

    def decision_function(self, X: Any) -> Array:
        """The circuit's outputs, or with a head its logits.

        A class that only counted rows have is never answered, and scores below all others.

        Args:
            X: Rows with the columns that it was fitted on.

        Returns:
            For two classes one score a row, positive for the second class; else one for each class.

        Raises:
            NotFittedError: It has not been fitted.
            ValueError: The columns differ from those of `fit`.
        """
        scores = self._scores(X)
        scores = np.where(
            np.isinf(scores),
            scores.min(axis=1, keepdims=True, where=np.isfinite(scores), initial=np.inf) - 1,
            scores,
        )
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def predict_proba(self, X: Any) -> Array:
        """A chance for each of `classes_`, from the logistic model that was trained.

        The certificate says nothing of how well these are calibrated.

        Args:
            X: Rows with the columns that it was fitted on.

        Returns:
            An array shaped (rows, classes).

        Raises:
            NotFittedError: It has not been fitted.
            ValueError: The columns differ from those of `fit`.
        """
        scores, circuit = self._scores(X), circuit_of(self.certificate_.predictor)
        if circuit is not None and circuit.head is None:
            scores *= loss_for(
                circuit.model,
                circuit.task,
                circuit.angles(self.certificate_.samples),
                circuit.runner,
            ).sharpness
        return softmax(scores, axis=1)

    def _scores(self, X: Any) -> Array:
        rows = self._rows(X)
        predictor = self.certificate_.predictor
        assert isinstance(predictor.task, Classification)
        known = predictor.task.scores(predictor.outputs(rows))
        scores = np.full((len(known), len(self.classes_)), -np.inf)
        scores[:, np.searchsorted(self.classes_, predictor.task.classes)] = known
        return scores

    def _task(self, split: Split, method: Method, call: Call) -> tuple[dict[str, Any], Array]:
        check_classification_targets(present_labels(split.rows.y))
        self.classes_ = distinct_labels(split.rows.y)
        return {"task": "classification"}, defaults.listed_classes(split, method, call)


class QuantumRegressor(RegressorMixin, QuantumEstimator):
    __doc__ = QuantumEstimator.__doc__

    def _task(self, split: Split, method: Method, call: Call) -> tuple[dict[str, Any], Array]:
        return defaults.regression_options(split, method, call), np.empty(0)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # by default it trains on a third of the rows
        return tags


def _is_passthrough(preprocessor: Any) -> bool:
    return isinstance(preprocessor, str) and bool(
        checks.one_of("preprocessor", preprocessor, ["passthrough"])
    )
