"""scikit-learn estimators that certify themselves."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin, clone
from sklearn.model_selection import KFold, ParameterGrid
from sklearn.pipeline import make_pipeline
from sklearn.utils import check_random_state
from sklearn.utils.multiclass import check_classification_targets
from sklearn.utils.validation import check_is_fitted, validate_data

from qiskit_genbound import checks
from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.certify import certify, freeze
from qiskit_genbound.certificates.circuit_predictor import CircuitPredictor
from qiskit_genbound.certificates.methods.base import Method, option_names, quarter, resolve
from qiskit_genbound.certificates.split import Rows, Split
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.estimators import defaults
from qiskit_genbound.models.model import Model
from qiskit_genbound.runners.protocol import Runner
from qiskit_genbound.simulator.runner import Simulator, exact_twin
from qiskit_genbound.training.losses import loss_for
from qiskit_genbound.training.scaler import AngleScaler
from qiskit_genbound.training.task import Classification

_TUNABLE = ("model", "n_qubits", "layers", "preprocessor", "training")
_ONE_CIRCUIT = ("holdout", "occam", "pac-bayes", "net", "trace-norm", "chaining", "local")
_FOLDS = 3


class _QuantumEstimator(BaseEstimator):
    """Scales and reduces the features, trains a circuit, and sets `certificate_`.

    A fitted step in front of it in a `Pipeline`, or `GridSearchCV` around it, sees the counted rows
    and voids the certificate. Pass them as `preprocessor` and `param_grid` instead.

    Args:
        model: A `Model`; by default a re-uploading circuit of `n_qubits` and `layers`.
        noise: As for `Simulator`.
        shots: As for `Simulator`.
        runner: Where to count and predict, in place of `noise` and `shots`.
        preprocessor: An unfitted transformer from rows to the model's inputs, or "passthrough" for
            rows that are angles already; by default an `AngleScaler`.
        method: As for `certify`: a name, or a `Method` with any options of its own.
        delta: As for `certify`.
        training: Options of `train`.
        param_grid: Values of model, n_qubits, layers, preprocessor (and preprocessor__...) and
            training to choose among, by cross-validation on the uncounted rows alone.
        random_state: Fixes the split and every draw. Trying several voids the certificate.
        prior, shape, shape_runner, randomised, input_range, weight_range: The options of the
            built-in methods; see `gb.methods`.

    Attributes:
        certificate_: The `Certificate` of `predict`.
        best_params_: What was chosen from `param_grid`.
    """

    def __init__(
        self,
        model: Model | None = None,
        *,
        n_qubits: int | None = None,
        layers: int = defaults.LAYERS,
        noise: Any = None,
        shots: int | None = None,
        runner: Runner | None = None,
        preprocessor: Any = None,
        method: str | Method = "holdout",
        delta: float = 0.05,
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
        self.noise = noise
        self.shots = shots
        self.runner = runner
        self.preprocessor = preprocessor
        self.method = method
        self.delta = delta
        self.training = training
        self.param_grid = param_grid
        self.random_state = random_state
        self.prior = prior
        self.shape = shape
        self.shape_runner = shape_runner
        self.randomised = randomised
        self.input_range = input_range
        self.weight_range = weight_range

    def fit(self, X: Any, y: Any) -> Self:
        """Train, and certify on the rows that the method counts."""
        checked, y = validate_data(
            self, X, y, dtype=_dtype(X), y_numeric=isinstance(self, RegressorMixin)
        )
        rows = self._named(X, checked)
        if self.runner is not None and (self.noise is not None or self.shots is not None):
            raise GenboundError("give noise and shots to the runner, or leave the runner out")
        seed = self._seed()
        runner = self.runner or Simulator(self.noise, self.shots, seed)
        given = self.get_params(deep=False)
        method = resolve(self.method, {name: given[name] for name in option_names() & set(given)})
        tuning = self.param_grid is not None
        split = Split.shuffled(rows, y, seed, quarter(len(y)) if tuning else None)
        task = self._task(split, method, runner)
        self.best_params_ = self._tune(split.free, task, runner, seed) if tuning else {}
        design = (self._with(self.best_params_) if tuning else self)._design(rows, task)
        self.certificate_: Certificate = certify(
            X=split, y=None, runner=runner, method=method, delta=self.delta, seed=seed, **design
        )
        return self

    def predict(self, X: Any) -> Array:
        """The certified predictor's answers."""
        rows = self._rows(X)
        return self.certificate_.predict(rows)

    def _rows(self, X: Any) -> Any:
        check_is_fitted(self)
        return self._named(X, validate_data(self, X, dtype=_dtype(X), reset=False))

    def _named(self, X: Any, checked: Array) -> Any:
        return X if hasattr(self, "feature_names_in_") and hasattr(X, "iloc") else checked

    def _seed(self) -> int:
        if self.random_state is None and self.runner is not None:
            return self.runner.seed  # so that a rerun on a device resumes
        if isinstance(self.random_state, int):
            return self.random_state
        return int(check_random_state(self.random_state).randint(2**31))

    def _task(self, split: Split, method: Method, runner: Runner) -> dict[str, Any]:
        raise NotImplementedError

    def _design(self, rows: Any, task: dict[str, Any]) -> dict[str, Any]:
        """The arguments of `certify` that a parameter grid can change."""
        preprocessor, columns = self.preprocessor, rows.shape[1]
        model = self.model
        if model is not None:
            layers = None if self.layers == defaults.LAYERS else self.layers
            checks.unused("with a model of your own", n_qubits=self.n_qubits, layers=layers)
        else:
            model = defaults.default_model(
                columns,
                len(task.get("classes", ())),
                self.n_qubits,
                self.layers,
                not _is_passthrough(preprocessor),
            )
            if preprocessor is not None and not _is_passthrough(preprocessor):
                # Its output may have any width and scale, so a scaler follows it.
                preprocessor = make_pipeline(preprocessor, AngleScaler.for_model(model))
        if preprocessor is None:
            preprocessor = defaults.default_scaler(model, rows)
        preprocessor = None if _is_passthrough(preprocessor) else preprocessor
        return {"model": model, "preprocessor": preprocessor, "training": self.training, **task}

    def _with(self, params: dict[str, Any]) -> Self:
        return clone(self).set_params(**clone(params, safe=False))

    def _tune(self, free: Rows, task: dict[str, Any], runner: Runner, seed: int) -> dict[str, Any]:
        grid = list(ParameterGrid(self.param_grid))
        for name in {name for params in grid for name in params}:
            checks.one_of("a key of param_grid", name.partition("__")[0], _TUNABLE)
        if len(free) < _FOLDS:
            raise GenboundError(
                f"tuning needs at least {_FOLDS} uncounted rows, and there are {len(free)}"
            )

        def mean_loss(params: dict[str, Any]) -> tuple[float, float]:
            design, totals = self._with(params)._design(free.X, task), np.zeros(2)
            for train, test in KFold(_FOLDS).split(free.y):
                rows = free[np.concatenate([train, test])]
                fold = Split.in_order(rows.X, rows.y, len(train))
                frozen = freeze(X=fold, y=None, runner=exact_twin(runner), seed=seed, **design)
                circuit = frozen.candidates[0].proposal.predictor
                assert isinstance(circuit, CircuitPredictor)
                totals += _fold_losses(circuit, fold, (design["training"] or {}).get("loss"))
            return totals[0], totals[1]

        return min(grid, key=mean_loss)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.non_deterministic = bool(
            self.shots or self.runner or self.randomised or self.method not in _ONE_CIRCUIT
        )
        return tags


class QuantumClassifier(ClassifierMixin, _QuantumEstimator):
    __doc__ = _QuantumEstimator.__doc__

    def decision_function(self, X: Any) -> Array:
        """The circuit's outputs: for two classes one, positive for `classes_[1]`; else one each."""
        rows = self._rows(X)
        predictor = self.certificate_.predictor
        assert isinstance(predictor.task, Classification)
        scores = predictor.task.scores(predictor.outputs(rows))
        return scores[:, 1] - scores[:, 0] if scores.shape[1] == 2 else scores

    def _task(self, split: Split, method: Method, runner: Runner) -> dict[str, Any]:
        check_classification_targets(split.rows.y)
        self.classes_ = np.unique(split.rows.y)
        return {"task": "classification", "classes": self.classes_}


class QuantumRegressor(RegressorMixin, _QuantumEstimator):
    __doc__ = _QuantumEstimator.__doc__

    def _task(self, split: Split, method: Method, runner: Runner) -> dict[str, Any]:
        preprocessing = not _is_passthrough(self.preprocessor)
        return defaults.regression_options(split, method, runner.exact, preprocessing)

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.regressor_tags.poor_score = True  # by default it trains on a quarter of the rows
        return tags


def _fold_losses(circuit: CircuitPredictor, fold: Split, loss: str | None) -> tuple[float, float]:
    """The certified loss on the fold's test rows, and a smooth one that breaks its ties."""
    task, outputs = circuit.task, circuit.outputs(fold.counted.X)
    targets = task.encode(fold.counted.y)
    smooth = loss_for(circuit.model, task, circuit.angles(fold.rows.X), circuit.runner, loss)
    return task.losses(outputs, targets).sum(), smooth.bounded(outputs, targets)[0].sum()


def _is_passthrough(preprocessor: Any) -> bool:
    return isinstance(preprocessor, str) and bool(
        checks.one_of("preprocessor", preprocessor, ["passthrough"])
    )


def _dtype(X: Any) -> Any:
    """Text columns are allowed in a DataFrame, where their type says that they are meant."""
    return None if hasattr(X, "iloc") else "numeric"
