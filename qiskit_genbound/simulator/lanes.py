"""A numba type that holds one float for each row of a tile, so kernels are SIMD by construction.

The width is the length of a `lanes` tuple that the kernel receives; numba compiles each width once.
A buffer holds one such vector at each index. LLVM maps any width onto the machine's registers.
"""

import math
import operator
from typing import Any

import numpy as np
from llvmlite import ir
from numba import njit, types
from numba.core import cgutils
from numba.extending import intrinsic, models, overload, register_model

_DOUBLE, _INT32, _INT64 = ir.DoubleType(), ir.IntType(32), ir.IntType(64)


class Lanes(types.Type):
    """`width` doubles."""

    def __init__(self, width: int) -> None:
        self.width = width
        super().__init__(name=f"Lanes({width})")


@register_model(Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Lanes) -> None:
        super().__init__(manager, kind, ir.VectorType(_DOUBLE, kind.width))


def _broadcast(builder: Any, value: Any, width: int) -> Any:
    if isinstance(value.type, ir.VectorType):
        return value
    one = builder.insert_element(ir.VectorType(_DOUBLE, width)(ir.Undefined), value, _INT32(0))
    return builder.shuffle_vector(one, one, ir.VectorType(_INT32, width)([0] * width))


def _address(context: Any, builder: Any, signature: Any, args: Any, width: int) -> Any:
    data = context.make_array(signature.args[0])(context, builder, args[0]).data
    start = builder.gep(data, [builder.mul(args[1], _INT64(width))])
    return builder.bitcast(start, ir.VectorType(_DOUBLE, width).as_pointer())


@intrinsic
def load(_typing: Any, buffer: Any, index: Any, lanes: Any) -> Any:
    """The vector at `index`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        return builder.load(_address(context, builder, signature, args, len(lanes)), align=8)

    return Lanes(len(lanes))(buffer, types.int64, lanes), build


@intrinsic
def store(_typing: Any, buffer: Any, index: Any, value: Any) -> Any:
    """Write the vector at `index`."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        builder.store(args[2], _address(context, builder, signature, args, value.width), align=8)
        return context.get_dummy_value()

    return types.void(buffer, types.int64, value), build


@intrinsic
def splat(_typing: Any, value: Any, lanes: Any) -> Any:
    """`value` in every lane."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return _broadcast(builder, args[0], len(lanes))

    return Lanes(len(lanes))(types.float64, lanes), build


@intrinsic
def gather(_typing: Any, table: Any, row: Any, last_row: Any, column: Any, lanes: Any) -> Any:
    """A column of a C-ordered table from `row` on. Lanes past `last_row` repeat it."""

    def build(context: Any, builder: Any, signature: Any, args: Any) -> Any:
        array = context.make_array(signature.args[0])(context, builder, args[0])
        stride = builder.extract_value(array.shape, 1)
        vector = ir.VectorType(_DOUBLE, len(lanes))(ir.Undefined)
        for lane in range(len(lanes)):
            index = builder.add(args[1], _INT64(lane))
            index = builder.select(builder.icmp_signed("<", index, args[2]), index, args[2])
            cell = builder.gep(array.data, [builder.add(builder.mul(index, stride), args[3])])
            vector = builder.insert_element(vector, builder.load(cell), _INT32(lane))
        return vector

    return Lanes(len(lanes))(table, types.int64, types.int64, types.int64, lanes), build


@intrinsic
def _nearest_integer(_typing: Any, value: Any) -> Any:
    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        kind = ir.FunctionType(args[0].type, [args[0].type])
        name = f"llvm.rint.v{value.width}f64"
        return builder.call(cgutils.get_or_insert_function(builder.module, kind, name), args)

    return value(value), build


@intrinsic
def parity(_typing: Any, bits: Any) -> Any:
    """1 if an odd number of bits is set, else 0."""

    def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
        return builder.and_(builder.ctpop(args[0]), _INT64(1))

    return types.int64(types.int64), build


def _define(symbol: Any, instruction: str) -> None:
    @intrinsic
    def apply(_typing: Any, left: Any, right: Any) -> Any:
        kind = left if isinstance(left, Lanes) else right

        def build(_context: Any, builder: Any, _signature: Any, args: Any) -> Any:
            operands = [_broadcast(builder, value, kind.width) for value in args]
            return getattr(builder, instruction)(*operands, flags=("contract",))

        return kind(*(t if isinstance(t, Lanes) else types.float64 for t in (left, right))), build

    @overload(symbol, jit_options={"forceinline": True})
    def _operator(left, right):  # type: ignore[no-untyped-def]  # noqa: ANN001, ANN202
        if isinstance(left, Lanes) or isinstance(right, Lanes):
            return lambda left, right: apply(left, right)
        return None


_define(operator.add, "fadd")
_define(operator.sub, "fsub")
_define(operator.mul, "fmul")

inlined = njit(forceinline=True, error_model="numpy")


def kernel(function: Any) -> Any:
    """Compiles on first use, and keeps the result on disk if any folder can be written."""
    try:
        return njit(cache=True, nogil=True, error_model="numpy")(function)
    except RuntimeError:  # numba found no place for its cache
        return njit(nogil=True, error_model="numpy")(function)


# Taylor series, highest term first. On [-pi/2, pi/2] the first term left out is below 2e-17.
_SINE = np.array([(-1) ** k / math.factorial(2 * k + 1) for k in range(10, -1, -1)])
_COSINE = np.array([(-1) ** k / math.factorial(2 * k) for k in range(10, -1, -1)])
# pi in three parts. The first has 24 bits, so its multiples are exact up to the limit on angles.
_PI_HIGH = float(np.float32(math.pi))
_PI_MIDDLE = math.pi - _PI_HIGH
_PI_LOW = math.sin(math.pi)


@inlined
def cos_sin(angle: Any, lanes: Any) -> Any:
    """The cosine and sine of every lane. libm has no vector form that numba can rely on."""
    turns = _nearest_integer(angle * (1 / math.pi))
    rest = angle - turns * _PI_HIGH - turns * _PI_MIDDLE - turns * _PI_LOW
    odd = turns - 2.0 * _nearest_integer(turns * 0.5)
    sign = 1.0 - 2.0 * odd * odd
    square = rest * rest
    cosine, sine = splat(_COSINE[0], lanes), splat(_SINE[0], lanes)
    for k in range(1, 11):
        cosine, sine = cosine * square + _COSINE[k], sine * square + _SINE[k]
    return sign * cosine, sign * rest * sine


@inlined
def new_buffer(vectors: int, lanes: Any) -> Any:
    """Room for that many vectors, on a cache-line boundary."""
    raw = np.empty(vectors * len(lanes) + 8)
    skip = (8 - np.int64(raw.ctypes.data) // 8 % 8) % 8
    return raw[skip : skip + vectors * len(lanes)]


@inlined
def clear(buffer: Any) -> None:
    """Set every number to zero."""
    for index in range(len(buffer)):
        buffer[index] = 0.0


@inlined
def scatter(buffer: Any, table: Any, row: int, rows: int, lanes: Any) -> None:
    """Write vector k of the buffer down column k of the table, from `row` on."""
    for lane in range(rows):
        for column in range(table.shape[1]):
            table[row + lane, column] = buffer[column * len(lanes) + lane]
