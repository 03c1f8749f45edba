"""Angles that are not affine in the parameters, evaluated for whole batches at once."""

import math
from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any

import numpy as np
from qiskit.circuit import Parameter, ParameterExpression
lazy import sympy  # slow to import, and most circuits are affine
lazy from mpmath import iv

from qiskit_genbound.checks import Array


@dataclass(frozen=True)
class Formula:
    """A function of numbered arguments, and its partial derivatives."""

    value: Callable[..., Any]
    partials: tuple[Callable[..., Any], ...]
    symbols: tuple[Any, ...]
    body: Any
    symbolic_partials: tuple[Any, ...]

    def steepest(self, argument: int, ranges: list[tuple[float, float] | None]) -> float:
        """A proved Lipschitz constant in one argument over the ranges; None is the whole line."""
        functions = {"sin": iv.sin, "cos": iv.cos, "tan": iv.tan, "exp": iv.exp, "log": iv.log}
        functions |= {"sqrt": iv.sqrt, "Abs": abs, "unit": lambda _: iv.mpf([-1, 1])}
        functions |= {"atan": lambda value: iv.atan2(value, 1)}
        boxes = [iv.mpf(list(ends or (-np.inf, np.inf))) for ends in ranges]

        def enclosure(expression: Any) -> Any:
            expression = expression.replace(sympy.sign, sympy.Function("unit"))
            return iv.mpf(sympy.lambdify(self.symbols, expression, [functions, "math"])(*boxes))

        try:
            # A bounded derivative proves nothing across a jump, and atan(tan(w)) has slope 1.
            parts = (
                p for p in sympy.preorder_traversal(self.body) if p.has(self.symbols[argument])
            )
            if not all(_is_continuous(part, enclosure) for part in parts):
                return np.inf
            return float(abs(enclosure(self.symbolic_partials[argument])).b)
        except TypeError, ValueError, ArithmeticError, NameError:
            # No interval version of some function, or a pole in the range: no finite proof.
            return np.inf

    def __call__(self, arguments: list[Array], partial: int | None = None) -> Array:
        with np.errstate(all="ignore"):
            return (self.value if partial is None else self.partials[partial])(*arguments)


def _is_continuous(part: Any, enclosure: Callable[[Any], Any]) -> bool:
    """Whether the outermost function of `part` is continuous wherever its arguments can lie."""
    name = type(part).__name__
    if name in ("Symbol", "Add", "Mul", "sin", "cos", "exp", "atan", "Abs"):
        return True
    if name == "Pow" and part.exp.is_number and float(part.exp) % 1 == 0:
        return bool(part.exp >= 0) or 0 not in enclosure(part.base)
    inner = enclosure(part.args[0])
    if name == "tan":
        return math.isfinite(float(abs(enclosure(part)).b))
    if name in ("asin", "acos"):
        return bool(abs(inner).b <= 1)
    return bool(inner.a > 0) if name in ("Pow", "log") else name == "sign" and 0 not in inner


def formula_of(expression: ParameterExpression, arguments: list[Parameter]) -> Formula:
    """`expression` as a function of `arguments`. Expressions of one shape share one `Formula`."""
    # Our own names go in first, so no text of the user's reaches sympy's code generator.
    renamed = expression.subs({old: _placeholder(k) for k, old in enumerate(arguments)})
    return _compile(_Shape(str(renamed), len(arguments), renamed))


@dataclass(frozen=True, eq=False)
class _Shape:
    text: str
    arity: int
    expression: ParameterExpression

    def __hash__(self) -> int:
        return hash(self.text)

    def __eq__(self, other: object) -> bool:
        return isinstance(other, _Shape) and (self.text, self.arity) == (other.text, other.arity)


@cache
def _placeholder(index: int) -> Parameter:
    return Parameter(f"genbound_argument_{index}")


@lru_cache(maxsize=1024)
def _compile(shape: _Shape) -> Formula:
    names = [_placeholder(k).name for k in range(shape.arity)]
    symbols = tuple(sympy.Symbol(name, real=True) for name in names)
    body = sympy.sympify(shape.expression.sympify())
    body = body.subs(dict(zip(map(sympy.Symbol, names), symbols)))
    # Printed at the default 15 digits, pi would lose its last bits.
    body = body.xreplace({number: sympy.Float(number, 18) for number in body.atoms(sympy.Float)})
    partials = tuple(body.diff(symbol) for symbol in symbols)
    away_from_jumps = {"DiracDelta": np.zeros_like}
    value, *slopes = (sympy.lambdify(symbols, f, [away_from_jumps, np]) for f in (body, *partials))
    return Formula(value, tuple(slopes), symbols, body, partials)
