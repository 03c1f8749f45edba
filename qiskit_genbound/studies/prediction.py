"""Applies a certified predictor to a file of new rows."""

from pathlib import Path

import numpy as np
import pandas as pd

from qiskit_genbound.data.tables import read_columns
from qiskit_genbound.learning.certificate import Certificate


def predict_file(
    certificate: Certificate, path: Path, decimal: str | None, sheet: str | None
) -> pd.DataFrame:
    """Each row's line number and its prediction, which is None if a value is missing."""
    predictor = certificate.predictor
    first = getattr(predictor.preprocessor, "steps", [(None, predictor.preprocessor)])[0][1]
    categories = getattr(first, "categories_", [None] * predictor.model.n_inputs)
    rows = read_columns(
        path, predictor.columns, [known is not None for known in categories], decimal, sheet
    )
    complete = rows.notna().all(axis=1).to_numpy()
    predictions = np.full(len(rows), None)
    if complete.any():
        predictions[complete] = certificate.predict(rows[complete]).tolist()
    return pd.DataFrame({"line": rows.index, "prediction": pd.Series(predictions, dtype=object)})
