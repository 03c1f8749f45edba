"""A user's script, which mypy must see with real types. It is checked, and never run."""

from typing import assert_type

import qiskit_genbound as gb
from qiskit_genbound import certify

model = gb.paper_model(4)
assert_type(model, gb.Model)
assert_type(certify(model, [], [], gb.Simulator()).risk_bound, float)
assert_type(gb.analyze("iris").advice, list[gb.Advice])
assert_type(gb.QuantumClassifier().fit([], []).certificate_, gb.Certificate)
assert_type(gb.bounds.holdout(2, 200), gb.Bound)
assert_type(gb.methods.PacBayes(shape="qfim").shape, str)
assert_type(gb.qfim(model, [], [], gb.Aer()).rank, int)

# An ignore that is not needed is an error too.
gb.paper_model("four")  # type: ignore[arg-type]
gb.plots.qfim_heatmap(model)  # type: ignore[arg-type]
gb.certfy(model)  # type: ignore[attr-defined]
