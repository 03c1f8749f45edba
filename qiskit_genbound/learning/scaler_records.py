"""Fitted preprocessors as plain numbers."""

from typing import Any

import numpy as np

from qiskit_genbound import checks
from qiskit_genbound.errors import GenboundError

_AFFINE = {
    "StandardScaler",
    "MinMaxScaler",
    "MaxAbsScaler",
    "RobustScaler",
    "PCA",
    "TruncatedSVD",
    "LinearDiscriminantAnalysis",
}
_ARRAYS = ("mean_", "gain_", "components_", "offset_")


def scaler_to_record(preprocessor: Any) -> list[dict[str, Any]]:
    """One record for each step, in the form of a fitted `AngleScaler`."""
    if preprocessor is None or isinstance(preprocessor, str):
        return []
    from qiskit_genbound.learning.preprocessing import AngleScaler

    kind = type(preprocessor)
    if isinstance(preprocessor, AngleScaler):
        return [
            {name: getattr(preprocessor, name) for name in (*_ARRAYS, "categories_", "standardize")}
        ]
    if kind.__name__ == "Pipeline":
        return [record for _, step in preprocessor.steps for record in scaler_to_record(step)]
    if (
        not kind.__module__.startswith("sklearn.")
        or kind.__name__ not in _AFFINE
        or getattr(preprocessor, "clip", False)
    ):
        raise GenboundError(
            f"{kind.__name__} cannot be saved without pickle; these can: AngleScaler, "
            f"{', '.join(sorted(_AFFINE))}"
        )
    # An affine map is known by its values at one point and one step along each axis from it.
    width = preprocessor.n_features_in_
    origin = getattr(preprocessor, "mean_", None)
    origin = np.zeros(width) if origin is None else origin
    probes: Any = origin + np.vstack([np.zeros(width), np.eye(width)])
    if hasattr(preprocessor, "feature_names_in_"):
        import pandas as pd

        probes = pd.DataFrame(probes, columns=preprocessor.feature_names_in_)
    values = np.asarray(preprocessor.transform(probes))
    arrays = dict(zip(_ARRAYS, (origin, np.ones(width), values[1:] - values[0], values[0])))
    return [{**arrays, "categories_": [None] * width, "standardize": False}]


def scaler_from_record(records: list[dict[str, Any]]) -> Any:
    """The inverse of `scaler_to_record`."""
    if not records:
        return None
    from sklearn.pipeline import make_pipeline

    from qiskit_genbound.learning.preprocessing import AngleScaler

    steps = []
    for record in records:
        steps.append(step := AngleScaler(standardize=record["standardize"]))
        step.categories_, step.n_features_in_ = record["categories_"], len(record["categories_"])
        for name in _ARRAYS:
            setattr(step, name, checks.finite(name, record[name]))
    return steps[0] if len(steps) == 1 else make_pipeline(*steps)
