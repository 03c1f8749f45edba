"""Checks on the scalars and arrays that users pass in."""

import difflib
import numbers
from collections.abc import Collection
from typing import Any

import numpy as np

from qiskit_genbound.errors import GenboundError

Array = np.ndarray[Any, Any]


def whole(name: str, value: Any, least: int = 1) -> int:
    """`value` as an int of at least `least`."""
    is_number = isinstance(value, numbers.Real) and not isinstance(value, bool)
    if not (is_number and value >= least and value % 1 == 0):
        raise GenboundError(f"{name} must be a whole number of at least {least}, not {value!r}")
    return int(value)


def fraction(name: str, value: Any, *, closed: bool = False) -> float:
    """`value` as a float between 0 and 1, the ends allowed only if `closed`."""
    number = float(value) if isinstance(value, numbers.Real) else np.nan
    if not (0 <= number <= 1 if closed else 0 < number < 1):
        ends = "from 0 to 1" if closed else "strictly between 0 and 1"
        raise GenboundError(f"{name} must be a number {ends}, not {value!r}")
    return number


def non_negative(name: str, value: Any) -> float:
    """`value` as a float that is neither negative nor NaN."""
    if not (isinstance(value, numbers.Real) and float(value) >= 0):
        raise GenboundError(f"{name} must be a number of at least 0, not {value!r}")
    return float(value)


def interval(name: str, value: Any) -> tuple[float, float]:
    """`value` as a finite pair (low, high)."""
    ends = finite(name, value)
    if ends.shape != (2,) or ends[0] >= ends[1]:
        raise GenboundError(f"{name} must be a pair (low, high) with low < high, not {value!r}")
    return float(ends[0]), float(ends[1])


def flag(name: str, value: Any) -> bool:
    """`value`, which must be true or false: the text "false" would pass for true."""
    if not isinstance(value, bool | np.bool_):
        raise GenboundError(f"{name} must be true or false, not {value!r}")
    return bool(value)


def one_of(name: str, value: Any, options: Collection[str]) -> str:
    """`value`, which must be among `options`."""
    if not isinstance(value, str) or value not in options:
        listed = ", ".join(options)
        raise GenboundError(
            f"{name} must be one of {listed}, not {value!r}{nearest(value, options)}"
        )
    return value


def nearest(name: Any, known: Collection[str]) -> str:
    """The end of a message that offers the known name nearest to a mistyped one, if any is near."""
    near = difflib.get_close_matches(str(name), list(known), 1)
    return f"; did you mean {near[0]}?" if near else ""


def finite(name: str, values: Any, largest: float = np.finfo(float).max) -> Array:
    """`values` as a C-ordered float array with no NaN and nothing past `largest`."""
    try:
        array = np.asarray(values)
        if array.dtype.kind == "c":
            raise TypeError("some are complex")
        array = np.asarray(array, dtype=float, order="C")
    except (TypeError, ValueError) as error:
        raise GenboundError(f"{name} must hold real numbers only: {error}") from None
    # On a few numbers, one product is far quicker than a minimum and a maximum.
    if array.size < 1024 and np.vdot(array, array) ** 0.5 <= largest:
        return array
    if array.size and not -largest <= array.min() <= array.max() <= largest:
        where = [int(i) for i in np.argwhere(~(np.abs(np.atleast_1d(array)) <= largest))[0]]
        value = np.atleast_1d(array)[tuple(where)]
        if np.isfinite(value):
            raise GenboundError(f"{name} holds {value:g} at {where}, past the limit of {largest:g}")
        raise GenboundError(f"{name} holds {'NaN' if np.isnan(value) else 'infinity'} at {where}")
    return array


def unused(reason: str, **options: Any) -> None:
    """Refuse any of the options that was given, which here means any that is not None."""
    for name, value in options.items():
        if value is not None:
            raise GenboundError(f"{name} has no meaning {reason}")
