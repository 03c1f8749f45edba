"""What the estimators and the command line choose when the user does not."""

import math
from typing import Any

from qiskit_genbound import checks
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.learning.preprocessing import AngleScaler
from qiskit_genbound.models.library import reuploading_model
from qiskit_genbound.models.model import Model

LAYERS = 3
_MOST_INPUTS = 8


def default_model(
    columns: int, classes: int, qubits: int | None, layers: int, reduce: bool = True
) -> Model:
    """A re-uploading circuit, by default on 2 to 4 qubits, or more if the classes need them.

    With `reduce` it takes only a few inputs for each qubit, and expects PCA in front of it.
    """
    fitting = max(min(math.ceil(columns / 2), 4), 2, (classes - 1).bit_length())
    width = fitting if qubits is None else checks.whole("n_qubits", qubits)
    most = max(2 * width, min(3 * width, _MOST_INPUTS)) if reduce else columns
    return reuploading_model(width, min(columns, most), layers)


def default_scaler(model: Model, X: Any, standardize: bool = True) -> AngleScaler:
    """The scaler that feeds X to the model."""
    all_numeric = not hasattr(X, "dtypes") or all(kind.kind in "biuf" for kind in X.dtypes)
    if not model.inputs or (all_numeric and X.shape[1] < model.n_inputs):
        raise GenboundError(
            f"the circuit takes {model.n_inputs} inputs and the data has {X.shape[1]} feature(s)"
        )
    return AngleScaler.for_model(model, standardize)


def target_range(uncounted_targets: Array) -> tuple[float, float]:
    """A regression's `y_range`, with room for the values that these few rows missed."""
    low, high = float(uncounted_targets.min()), float(uncounted_targets.max())
    room = (high - low) / 4 or 1.0
    return low - room, high + room
