"""The value of an angle in OpenQASM: a number, or an expression in the inputs."""

import math
import operator
from collections.abc import Callable
from typing import Any

from openqasm3 import ast
from qiskit.circuit import ParameterExpression

from qiskit_genbound.errors import GenboundError

_OPERATORS = {"+": operator.add, "-": operator.sub, "*": operator.mul, "/": operator.truediv}
# For each method of `ParameterExpression`, the same function of a number.
_FUNCTIONS: dict[str, Callable[[float], float]] = {
    "sin": math.sin,
    "cos": math.cos,
    "tan": math.tan,
    "arcsin": math.asin,
    "arccos": math.acos,
    "arctan": math.atan,
    "exp": math.exp,
    "log": math.log,
    "abs": abs,
    "sign": lambda value: (value > 0) - (value < 0),
    "conjugate": float,
}
# Qiskit writes these names, and the language has those above.
_SPELLINGS = {"asin": "arcsin", "acos": "arccos", "atan": "arctan", "conj": "conjugate"}


def evaluate(node: ast.Expression, look_up: Callable[[ast.Identifier], Any]) -> Any:
    """The expression's value, with each name's value from `look_up`."""
    match node:
        case ast.IntegerLiteral() | ast.FloatLiteral():
            return node.value
        case ast.Identifier():
            return look_up(node)
        case ast.UnaryExpression() if node.op.name == "-":
            return -evaluate(node.expression, look_up)
        case ast.BinaryExpression() if node.op.name in (*_OPERATORS, "**"):
            return _combine(node.op.name, evaluate(node.lhs, look_up), evaluate(node.rhs, look_up))
        case ast.BinaryExpression():
            raise GenboundError(f"an angle cannot use {node.op.name}; a power is written **")
        case ast.FunctionCall() if len(node.arguments) == 1:
            return _apply(node.name.name, evaluate(node.arguments[0], look_up))
    raise GenboundError("an angle may hold only numbers, inputs, + - * / ** and functions like sin")


def _combine(sign: str, left: Any, right: Any) -> Any:
    if sign == "**":
        symbolic = isinstance(left, ParameterExpression) or isinstance(right, ParameterExpression)
        return left**right if symbolic else math.pow(left, right)
    if sign == "/" and isinstance(left, int) and isinstance(right, int) and left % right:
        raise GenboundError(
            f"OpenQASM 3 rounds {left}/{right} to a whole number; write {left}.0/{right} for the "
            "fraction"
        )
    return _OPERATORS[sign](left, right)


def _apply(name: str, value: Any) -> Any:
    if name == "sqrt":
        return _combine("**", value, 0.5)
    method = _SPELLINGS.get(name, name)
    if method not in _FUNCTIONS:
        raise GenboundError(f"an angle cannot use {name}(); it can use {', '.join(_FUNCTIONS)}")
    if isinstance(value, ParameterExpression):
        return getattr(value, method)()
    return float(_FUNCTIONS[method](value))
