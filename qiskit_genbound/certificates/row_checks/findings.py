"""Runs the checks on a split."""

from dataclasses import dataclass

from qiskit_genbound.certificates.row_checks.copies import are_copied, first_sightings
from qiskit_genbound.certificates.row_checks.near_copies import are_clumped
from qiskit_genbound.certificates.row_checks.order import are_ordered
from qiskit_genbound.certificates.split import TURN_OFF, Split
from qiskit_genbound.data.labels import distinct_labels

_SERIES = (
    "neighbouring rows are far more alike than chance, as in a time series; pass subjects or "
    f"separate stretches of time as groups= (--groups), or {TURN_OFF}"
)
_CLUMPS = (
    "most rows have near copies, as repeated measurements do; pass their subjects as groups= "
    f"(--groups), or {TURN_OFF}"
)
_GLANCE = 10_000
COPIES = 'many rows are copies of others; remove them, use method="holdout", or ' + TURN_OFF


@dataclass(frozen=True)
class Findings:
    """Why the certificate is withheld, if it is, and whether its bound must allow for copies."""

    doubt: str | None = None
    copies: bool = False

    @classmethod
    def of(cls, split: Split, by_class: bool) -> Findings:
        """From one row of each group, since rows within a group may be as alike as they please."""
        if split.independent or split.doubt:
            return cls(split.doubt)
        if not split.rows.X.size:  # a circuit with no inputs
            return cls()
        units = split.thinned(0)
        rows, places, copies = units.rows, units.order, are_copied(units.rows)
        if copies:  # a copy beside its original is no sign of anything more
            first = first_sightings(rows)
            rows, places = rows[first], places[first]
        if are_ordered(rows, places, by_class):
            return cls(_SERIES, copies)
        classes = len(distinct_labels(rows.y[:_GLANCE])) if by_class else 0
        return cls(_CLUMPS if are_clumped(rows, classes) else None, copies)
