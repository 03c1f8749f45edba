"""Applies a certified predictor to a file of new rows."""

from pathlib import Path

import numpy as np
import pandas as pd

from qiskit_genbound.certificates.certificate import Certificate
from qiskit_genbound.certificates.circuit_predictor import circuit_of
from qiskit_genbound.data.new_rows import Features, read_new_rows
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.training.scaler_records import steps_of


def predict_file(
    certificate: Certificate,
    path: Path,
    decimal: str | None = None,
    sheet: str | None = None,
    encoding: str | None = None,
) -> pd.DataFrame:
    """Each row's line number and its prediction, which is None if the row has too few cells.

    `attrs["notes"]` names the lines that are no rows, the gaps, and the unseen categories.
    """
    predictor = circuit_of(certificate.predictor)
    if predictor is None:
        raise GenboundError(
            "this predictor does not say which columns it takes; call its `predict`"
        )
    first = next(iter(steps_of(predictor.preprocessor)), None)
    width = getattr(first, "n_features_in_", predictor.model.n_inputs)
    categories = getattr(first, "categories_", [None] * width)
    features = Features(
        predictor.columns, categories, predictor.reading, predictor.fill is not None
    )
    rows, answered, notes = read_new_rows(path, features, decimal, sheet, encoding)
    predictions = np.full(len(rows), None)
    if answered.any():
        known = rows[answered] if predictor.columns else rows[answered].to_numpy()
        predictions[answered] = certificate.predict(known).tolist()
    table = pd.DataFrame({"line": rows.index, "prediction": pd.Series(predictions, dtype=object)})
    table.attrs["notes"] = notes
    return table
