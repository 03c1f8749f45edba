"""Runs the checks on a split."""

from dataclasses import dataclass

from qiskit_genbound.certificates.row_checks.copies import are_copied, first_sightings
from qiskit_genbound.certificates.row_checks.order import are_ordered
from qiskit_genbound.certificates.split import TURN_OFF, Split

_SERIES = (
    "neighbouring rows are far more alike than chance, as in a time series; pass subjects or "
    f"separate stretches of time as groups= (--groups), or {TURN_OFF}"
)
COPIES = 'many rows are copies of others; remove them, use method="holdout", or ' + TURN_OFF


@dataclass(frozen=True)
class Findings:
    """Why the certificate is withheld, if it is, and whether its bound must allow for copies."""

    doubt: str | None = None
    copies: bool = False

    @classmethod
    def of(cls, split: Split, by_class: bool) -> "Findings":
        """From one row of each group, since rows within a group may be as alike as they please."""
        if split.independent or split.doubt:
            return cls(split.doubt)
        if not split.rows.X.size:  # a circuit with no inputs
            return cls()
        units = split.thinned(0)
        if not are_copied(units.rows):
            return cls(_SERIES if are_ordered(units.rows, units.order, by_class) else None)
        # A copy beside its original is no sign of a series.
        first = first_sightings(units.rows)
        return cls(
            _SERIES if are_ordered(units.rows[first], units.order[first], by_class) else None, True
        )
