"""Bounds on the diagonal of the QFIM, with nothing known of the rest."""

from dataclasses import dataclass
from typing import NoReturn

import numpy as np

from qiskit_genbound.checks import Array
from qiskit_genbound.errors import GenboundError
from qiskit_genbound.geometry.fisher import Fisher


@dataclass(frozen=True, repr=False, kw_only=True)
class FisherDiagonal(Fisher):
    """What `method="windows"` gives. `value` has the lower ends on its diagonal, and zeros.

    `trace` is thus a lower end too. The zeros are not measured, so there is no spectrum or rank.

    Attributes:
        upper: For each weight, the upper end.
        upper_stderr: Its standard error from shots.
        trace_upper_stderr: That of their sum.
    """

    upper: Array
    upper_stderr: Array
    trace_upper_stderr: float

    @classmethod
    def of(
        cls, lower: tuple[Array, Array], upper: tuple[Array, Array], rows: int, shots: int
    ) -> FisherDiagonal:
        """From each end, with independent parts of its error in rows."""
        return cls(
            np.diag(lower[0]),
            np.diag(np.linalg.norm(lower[1], axis=0)),
            "windows",
            rows,
            shots,
            float(np.linalg.norm(lower[1].sum(axis=1))),
            upper=upper[0],
            upper_stderr=np.linalg.norm(upper[1], axis=0),
            trace_upper_stderr=float(np.linalg.norm(upper[1].sum(axis=1))),
        )

    @property
    def lower(self) -> Array:
        """For each weight, the lower end."""
        return self.value.diagonal()

    @property
    def lower_stderr(self) -> Array:
        """Its standard error from shots."""
        return self.stderr.diagonal()

    @property
    def trace_upper(self) -> float:
        """The upper end of the trace."""
        return float(self.upper.sum())

    @property
    def _spectrum(self) -> NoReturn:
        raise GenboundError(
            'method="windows" bounds the diagonal alone, which gives no eigenvalues or rank; read '
            "lower, upper, trace and trace_upper"
        )

    def findings(self) -> list[str]:
        ends = (self.trace, self.trace_stderr), (self.trace_upper, self.trace_upper_stderr)
        low, high = (
            f"{end:.4g}" + (f" +- {error:.2g}" if self.shots else "") for end, error in ends
        )
        return [f"the trace over {len(self.value)} weights is at least {low} and at most {high}"]
