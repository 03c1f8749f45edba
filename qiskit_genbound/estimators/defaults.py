"""What the estimators, the command line, specs and sweeps choose when the user does not."""

import math
from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from qiskit_genbound import checks, limits
from qiskit_genbound.certificates.class_list import list_classes
from qiskit_genbound.certificates.methods.base import Method, free_rows
from qiskit_genbound.certificates.problem import Call
from qiskit_genbound.certificates.split import Split
from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.models.library import amplitude_model, reuploading_model, scaled_model
from qiskit_genbound.models.model import Model
from qiskit_genbound.training.scaler import AngleScaler

LAYERS = 3
_FEWEST_QUBITS, _MOST_QUBITS = 2, 4
_MOST_INPUTS = 8
_HEAD_LAYERS, _MOST_HEAD_QUBITS, _MOST_HEAD_INPUTS = 2, 6, 24
_ROOM = 0.25


def default_model(
    columns: int, classes: int, qubits: int | None, layers: int | None, reduce: bool = True
) -> Model:
    """A re-uploading circuit, by default on 2 to 4 qubits, or more if the classes need them.

    With `reduce` it takes only a few inputs for each qubit, and expects PCA in front of it.
    """
    for_columns, for_classes = math.ceil(columns / 2), (classes - 1).bit_length()
    fitting = max(min(for_columns, _MOST_QUBITS), _FEWEST_QUBITS, for_classes)
    width = fitting if qubits is None else checks.whole("n_qubits", qubits)
    most = max(2 * width, min(3 * width, _MOST_INPUTS)) if reduce else columns
    return reuploading_model(width, min(columns, most), LAYERS if layers is None else layers)


def head_model(columns: int, qubits: int | None, layers: int | None, reduce: bool = True) -> Model:
    """The circuit for a head, by default with a qubit for every two columns, from 2 to 6."""
    fitting = int(np.clip(math.ceil(columns / 2), _FEWEST_QUBITS, _MOST_HEAD_QUBITS))
    width = fitting if qubits is None else checks.whole("n_qubits", qubits)
    most = max(2 * width, min(4 * width, _MOST_HEAD_INPUTS)) if reduce else columns
    return scaled_model(width, min(columns, most), _HEAD_LAYERS if layers is None else layers)


def encoded_model(
    columns: int, classes: int, qubits: int | None, layers: int | None, reduce: bool = True
) -> Model:
    """An amplitude encoding of the columns and a constant, by default on at most 4 qubits."""
    needed = columns.bit_length() if reduce else (columns - 1).bit_length()
    fitting = max(min(needed, _MOST_QUBITS) if reduce else needed, 1, (classes - 1).bit_length())
    width = fitting if qubits is None else checks.whole("n_qubits", qubits)
    limits.check_count(width, limits.AMPLITUDE_QUBITS, "qubits for amplitudes", "use fewer")
    return amplitude_model(
        2**width if reduce else columns, LAYERS if layers is None else layers, width
    )


def takes_a_head(method: Method, call: Call, training: Mapping[str, Any]) -> bool:
    """Whether every part of the method does, and the options of training allow for one."""
    if training.get("optimizer") == "natural" or training.get("loss") == "cross-entropy":
        return False
    return all(part.takes_a_head for part, _ in method.parts(call))


def coded_width(X: Any) -> int:
    """About how many columns X has once its text is one-hot coded. It reads no cell."""
    kinds = getattr(X, "dtypes", None)
    return X.shape[1] + (0 if kinds is None else 2 * sum(kind.kind not in "biuf" for kind in kinds))


def default_scaler(
    model: Model, X: Any, standardize: bool = True, for_head: bool = False
) -> AngleScaler:
    """The scaler that feeds X to the model."""
    all_numeric = not hasattr(X, "dtypes") or all(kind.kind in "biuf" for kind in X.dtypes)
    if not model.inputs or (all_numeric and X.shape[1] < model.n_inputs and not model.encodings):
        raise GenboundError(
            f"the circuit takes {model.n_inputs} inputs and the data has {X.shape[1]} feature(s)"
        )
    return AngleScaler.for_model(model, standardize, for_head)


def listed_classes(split: Split, method: Method, call: Call) -> Array:
    """The classes that a certificate on that split will list. They size the default circuit."""
    return list_classes(split, free_rows(method, split, call)).classes


def regression_options(split: Split, method: Method, call: Call) -> dict[str, Any]:
    """The options of `certify` for a regression, with a `y_range` from rows that stay free."""
    # As many as a preprocessor would get. Without one they have to be kept back by hand.
    aside = free_rows(method, split, replace(call, preprocessing=True))
    reserved = {} if call.preprocessing or split.uncounted is not None else {"uncounted": aside}
    targets = checks.finite("y", split.setting_aside(aside).free.labelled.y)
    if not len(targets):
        raise GenboundError("a regression needs uncounted, labelled rows to take its range from")
    room = _ROOM * float(np.ptp(targets)) or 1.0  # for the values that these few rows missed
    ends = (float(targets.min()) - room, float(targets.max()) + room)
    return {"task": "regression", "y_range": ends, **reserved}
