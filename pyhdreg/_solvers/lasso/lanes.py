"""Eight floats that kernels hold in a register.

The loops of a triangular solve are short. LLVM's own vectorised versions of them spend more on
checks and remainders than on the work, and are slow to compile. Each function here is a few
instructions in a kernel, and its Python body says what they do.
"""

from collections.abc import Callable
from typing import Any

import numpy as np
from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, models, register_model, type_callable
from numpy.typing import NDArray

from ..._typing import Floats
from ..jit import Function
from ..rows import LANES

#: `integer_dot` takes so many entries at a time.
SHORTS = 32

_INT = ir.IntType(32)
_VECTOR = ir.VectorType(ir.DoubleType(), LANES)


class _Lanes(types.Type):
    pass


@register_model(_Lanes)
class _LanesModel(models.PrimitiveModel):
    def __init__(self, manager: Any, kind: Any) -> None:
        super().__init__(manager, kind, _VECTOR)


_LANES = _Lanes("pyhdreg.lanes")


def _compiled_as(result: Any, emit: Callable[..., Any]) -> Callable[[Function], Function]:
    """Have kernels run ``emit(builder, *arguments)``; a C-ordered matrix comes as its struct."""

    def lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        arguments = []
        for kind, value in zip(signature.args, values, strict=True):
            if isinstance(kind, types.Array):
                assert (kind.ndim, kind.layout) == (2, "C")
                value = context.make_array(kind)(context, builder, value)
            arguments.append(value)
        return emit(builder, *arguments)

    def register(function: Function) -> Function:
        def typer(a: Any = None, b: Any = None, c: Any = None, d: Any = None) -> Any:
            return result

        type_callable(function)(lambda _: typer)
        lower_builtin(function, types.VarArg(types.Any))(lower)
        return function

    return register


def _address(builder: Any, matrix: Any, i: Any, j: Any, kind: Any = _VECTOR) -> Any:
    offset = builder.add(builder.mul(i, builder.extract_value(matrix.shape, 1)), j)
    return builder.bitcast(builder.gep(matrix.data, [offset]), kind.as_pointer())


def _pick(builder: Any, vector: Any, places: Any) -> Any:
    mask = ir.Constant(ir.VectorType(_INT, len(places)), list(places))
    return builder.shuffle_vector(vector, vector, mask)


def _spread(builder: Any, value: Any) -> Any:
    if value.type == _VECTOR:
        return value
    return _pick(builder, builder.insert_element(_VECTOR(None), value, _INT(0)), [0] * LANES)


def _fold(builder: Any, vector: Any, add: Any) -> Any:
    while half := vector.type.count // 2:
        low, high = range(half), range(half, 2 * half)
        vector = add(_pick(builder, vector, low), _pick(builder, vector, high))
    return builder.extract_element(vector, _INT(0))


def _emit_multiply_add(builder: Any, *arguments: Any) -> Any:
    a, b, c = (_spread(builder, value) for value in arguments)
    return builder.fadd(builder.fmul(a, b, flags=["contract"]), c, flags=["contract"])


def _emit_with_lane(builder: Any, lanes: Any, i: Any, value: Any) -> Any:
    places = ir.Constant(ir.VectorType(ir.DoubleType(), LANES), list(map(float, range(LANES))))
    is_chosen = builder.fcmp_ordered("==", places, _spread(builder, builder.sitofp(i, value.type)))
    return builder.select(is_chosen, _spread(builder, value), lanes)


def _emit_transpose(builder: Any, source: Any, i: Any, j: Any, out: Any) -> None:
    starts = (builder.add(i, i.type(k)) for k in range(LANES))
    rows = [builder.load(_address(builder, source, start, j), align=8) for start in starts]
    halves = [
        ir.Constant(ir.VectorType(_INT, LANES), list(range(first, 2 * LANES, 2)))
        for first in range(2)
    ]
    for _ in range(3):  # each round deals the even entries of two rows apart from the odd ones
        rows = [
            builder.shuffle_vector(*rows[k : k + 2], half) for half in halves for k in (0, 2, 4, 6)
        ]
    for k, row in enumerate(rows):
        builder.store(row, _address(builder, out, i.type(k), i), align=8)


def _emit_integer_dot(builder: Any, rows: Any, i: Any, other: Any) -> Any:
    shorts, wide = ir.VectorType(ir.IntType(16), SHORTS), ir.VectorType(_INT, SHORTS)
    sums = cgutils.alloca_once_value(builder, ir.VectorType(_INT, SHORTS // 2)(None))
    width = builder.extract_value(rows.shape, 1)
    with cgutils.for_range_slice(builder, i.type(0), width, i.type(SHORTS)) as (j, _):
        a = builder.load(_address(builder, rows, i, j, shorts), align=2)
        b = builder.load(_address(builder, other, i.type(0), j, shorts), align=2)
        terms = builder.mul(builder.sext(a, wide), builder.sext(b, wide))
        even, odd = (_pick(builder, terms, range(first, SHORTS, 2)) for first in range(2))
        builder.store(builder.add(builder.load(sums), builder.add(even, odd)), sums)
    return _fold(builder, builder.load(sums), builder.add)


@_compiled_as(_LANES, lambda builder, *at: builder.load(_address(builder, *at), align=8))
def load(matrix: Floats, i: int, j: int) -> Floats:
    """Return the entries of row i from j on."""
    return matrix[i, j : j + LANES].copy()


@_compiled_as(types.none, lambda builder, x, *at: builder.store(x, _address(builder, *at), align=8))
def store(lanes: Floats, matrix: Floats, i: int, j: int) -> None:
    """Write the entries of row i from j on."""
    matrix[i, j : j + LANES] = lanes


@_compiled_as(_LANES, lambda _: _VECTOR(None))
def zeros() -> Floats:
    """Return a zero in every lane."""
    return np.zeros(LANES)


@_compiled_as(_LANES, _emit_multiply_add)
def multiply_add(a: Floats | float, b: Floats, c: Floats) -> Floats:
    """Return a·b + c."""
    return a * b + c


@_compiled_as(types.float64, lambda builder, lanes, i: builder.extract_element(lanes, i))
def lane(lanes: Floats, i: int) -> float:
    """Return one of the lanes."""
    return lanes[i]


@_compiled_as(_LANES, _emit_with_lane)
def with_lane(lanes: Floats, i: int, value: float) -> Floats:
    """Return a copy with one lane replaced."""
    return np.where(np.arange(LANES) == i, value, lanes)


@_compiled_as(types.none, _emit_transpose)
def transpose(source: Floats, i: int, j: int, out: Floats) -> None:
    """Copy the square of lanes at (i, j) to the first rows of `out`, transposed, at column i."""
    out[:LANES, i : i + LANES] = source[i : i + LANES, j : j + LANES].T


@_compiled_as(types.float64, lambda builder, lanes: _fold(builder, lanes, builder.fadd))
def total(lanes: Floats) -> float:
    """Return the sum of the lanes."""
    return float(lanes.sum())


@_compiled_as(types.int32, _emit_integer_dot)
def integer_dot(rows: NDArray[np.int16], i: int, other: NDArray[np.int16]) -> int:
    """Return the inner product of row i with the only row of `other`."""
    return int(rows[i].astype(np.int32) @ other[0])
