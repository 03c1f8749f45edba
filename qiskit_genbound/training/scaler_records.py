"""Fitted preprocessors as plain numbers: what was fitted, applied in the same order."""

from dataclasses import dataclass
from typing import Any

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
lazy from qiskit_genbound.training.scaler import AngleScaler  # it imports scikit-learn

_ANGLE_ARRAYS = ("mean_", "gain_", "components_")


@dataclass(frozen=True, eq=False)
class Affine:
    """A stored transformer: clip((((X - subtract) * multiply) @ matrix + add) / divide).

    A part that is None is skipped. Each stays apart, and `matrix` keeps its order in memory,
    because beside a large offset any other rounding is another map.
    """

    n_features_in_: int
    subtract: Any = None
    multiply: Any = None
    matrix: Any = None
    by_columns: bool = False
    add: Any = None
    divide: Any = None
    clip: Any = None

    def transform(self, X: Any) -> Array:
        """The rows, mapped."""
        rows = X.toarray() if hasattr(X, "toarray") else np.asarray(X)
        if rows.ndim != 2 or rows.shape[1] != self.n_features_in_:
            raise GenboundError(f"X has shape {rows.shape}, not (rows, {self.n_features_in_})")
        checks.finite("X", rows)
        rows = rows.astype(float, copy=False)
        matrix = np.asfortranarray(self.matrix) if self.by_columns else self.matrix
        for apply, part in (
            (np.subtract, self.subtract),
            (np.multiply, self.multiply),
            (np.matmul, matrix),
            (np.add, self.add),
            (np.divide, self.divide),
        ):
            rows = rows if part is None else apply(rows, part)
        return rows if self.clip is None else rows.clip(*self.clip)


@dataclass(frozen=True)
class Chain:
    """Stored transformers, one after the other. `steps` is as a `Pipeline` has it."""

    steps: list[tuple[str, Any]]

    def transform(self, X: Any) -> Array:
        """The rows through each step."""
        for _, step in self.steps:
            X = step.transform(X)
        return X


def steps_of(preprocessor: Any) -> list[Any]:
    """The transformers of a preprocessor, with its pipelines opened."""
    if preprocessor is None or isinstance(preprocessor, str):
        return []
    if isinstance(preprocessor, Chain) or type(preprocessor).__name__ == "Pipeline":
        return [inner for _, step in preprocessor.steps for inner in steps_of(step)]
    return [preprocessor]


def scaler_to_record(preprocessor: Any) -> list[dict[str, Any]]:
    """One record for each step."""
    return list(map(_step_to_record, steps_of(preprocessor)))


def scaler_from_record(records: list[dict[str, Any]]) -> Any:
    """The inverse of `scaler_to_record`."""
    steps = [(record["kind"], _step_from_record(record)) for record in records]
    return Chain(steps) if len(steps) > 1 else steps[0][1] if steps else None


def _step_to_record(step: Any) -> dict[str, Any]:
    if isinstance(step, AngleScaler):
        names = getattr(step, "feature_names_in_", None)
        fitted = {
            name: getattr(step, name) for name in (*_ANGLE_ARRAYS, "categories_", "marks_gaps_")
        }
        return {
            "kind": "angles",
            **fitted,
            "standardize": step.standardize,
            "for_head": step.for_head,
            "constant": step.constant,
            "names": names,
        }
    if isinstance(step, Affine):
        return {"kind": "affine", **vars(step)}
    kind = type(step)
    if not kind.__module__.startswith("sklearn.") or kind.__name__ not in _PARTS:
        raise GenboundError(
            f"{kind.__name__} cannot be saved without pickle; these can: AngleScaler, "
            f"{', '.join(sorted(_PARTS))}"
        )
    parts = _PARTS[kind.__name__](step)
    strides = getattr(parts.get("matrix"), "strides", (0, 0))
    by_columns = abs(strides[0]) < abs(strides[1])
    return _step_to_record(Affine(step.n_features_in_, by_columns=by_columns, **parts))


def _step_from_record(record: dict[str, Any]) -> Any:
    if checks.one_of("a preprocessor's kind", record["kind"], ("affine", "angles")) == "affine":
        parts: dict[str, Any] = {
            k: checks.finite(k, v) if isinstance(v, list) else v for k, v in record.items()
        }
        del parts["kind"]
        return Affine(**parts)
    step = AngleScaler(
        standardize=record["standardize"],
        for_head=record.get("for_head", False),
        constant=record.get("constant", False),
    )
    step.categories_, step.n_features_in_ = record["categories_"], len(record["categories_"])
    step.marks_gaps_ = record.get("marks_gaps_", False)  # before format 3, None was a word
    for name in _ANGLE_ARRAYS:
        setattr(step, name, checks.finite(name, record[name]))
    if record["names"] is not None:
        step.feature_names_in_ = np.array(record["names"], dtype=object)
    return step


def _principal_parts(pca: Any) -> dict[str, Any]:
    scale = np.sqrt(pca.explained_variance_).clip(np.finfo(float).eps)
    return {
        "matrix": pca.components_.T,
        "add": -(pca.mean_.reshape(1, -1) @ pca.components_.T)[0],
        "divide": scale if pca.whiten else None,
    }


def _discriminant_parts(lda: Any) -> dict[str, Any]:
    most = lda.n_components or min(len(lda.classes_) - 1, lda.n_features_in_)
    return {
        "subtract": lda.xbar_ if lda.solver == "svd" else None,
        "matrix": lda.scalings_[:, :most],
    }


# The parts of an `Affine`, from the public attributes that each class's `transform` uses.
_PARTS = {
    "StandardScaler": lambda s: {"subtract": s.mean_ if s.with_mean else None, "divide": s.scale_},
    "RobustScaler": lambda s: {"subtract": s.center_, "divide": s.scale_},
    "MinMaxScaler": lambda s: {
        "multiply": s.scale_,
        "add": s.min_,
        "clip": s.feature_range if s.clip else None,
    },
    "MaxAbsScaler": lambda s: {
        "divide": s.scale_,
        "clip": (-1, 1) if getattr(s, "clip", False) else None,
    },
    "PCA": _principal_parts,
    "TruncatedSVD": lambda s: {"matrix": s.components_.T},
    "LinearDiscriminantAnalysis": _discriminant_parts,
}
