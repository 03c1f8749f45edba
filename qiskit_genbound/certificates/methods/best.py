"""Several methods at once, each with a share of delta that the rows play no part in."""

from dataclasses import dataclass

from qiskit_genbound import checks
from qiskit_genbound.certificates.methods.base import (
    Method,
)
from qiskit_genbound.certificates.methods.holdout import Holdout
from qiskit_genbound.certificates.methods.net import Net
from qiskit_genbound.certificates.methods.occam import Occam
from qiskit_genbound.certificates.methods.pac_bayes import PacBayes
from qiskit_genbound.certificates.methods.progressive import Progressive
from qiskit_genbound.certificates.problem import Call
from qiskit_genbound.models.angles import Range


@dataclass(frozen=True)
class Best(Method):
    """Returns the smallest certificate, with its own predictor.

    Attributes:
        input_range: For `Net`, which takes part if weights that saw the rows are given.
        weight_range: The same.
    """

    name = "best"
    input_range: Range = None
    weight_range: Range = None

    def parts(self, call: Call) -> list[tuple[Method, float]]:
        if call.has_weights and call.seen and call.exact:
            net = Net(self.input_range, self.weight_range)
            return [(PacBayes(), 0.45), (Occam(), 0.45), (net, 0.1)]
        checks.unused('for method "best" where "net" takes no part', **self.options())
        if not call.has_weights:
            return [(Holdout(), 0.6), (Progressive(), 0.3), (Occam(), 0.05), (PacBayes(), 0.05)]
        return [(PacBayes(), 0.5), (Occam(), 0.5)] if call.seen else [(Holdout(), 1.0)]
