"""Stand-ins for functions that numba would compile anew for each kind of arguments.

These emit their few instructions in place.
"""

import operator
from functools import reduce
from typing import Any

import numpy as np
from numba.core import cgutils, types
from numba.core.typing.npydecl import parse_dtype, parse_shape
from numba.cpython.builtins import do_minmax
from numba.extending import lower_builtin, type_callable
from numba.np.arrayobj import populate_array


def _extreme(compare: Any) -> Any:
    """Return `min` or `max`, of up to four numbers or of a tuple."""

    def extreme() -> None: ...

    @type_callable(extreme)
    def _type(context: Any) -> Any:
        def result(a: Any, b: Any = None, c: Any = None, d: Any = None) -> Any:
            return context.unify_types(*(a if b is None else (t for t in (a, b, c, d) if t)))

        return result

    @lower_builtin(extreme, types.VarArg(types.Any))
    def _emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kinds = signature.args
        if len(kinds) == 1:
            kinds, values = list(kinds[0]), cgutils.unpack_tuple(builder, values[0])
        return do_minmax(context, builder, kinds, values, compare)

    return extreme


def _allocator(is_zeroed: bool) -> Any:
    """Return `np.zeros` or `np.empty`."""

    def allocate() -> None: ...

    @type_callable(allocate)
    def _type(context: Any) -> Any:
        def result(shape: Any, dtype: Any = None) -> Any:
            kind = types.float64 if dtype is None else parse_dtype(dtype)
            return types.Array(kind, parse_shape(shape), "C")

        return result

    @lower_builtin(allocate, types.VarArg(types.Any))
    def _emit(context: Any, builder: Any, signature: Any, values: Any) -> Any:
        kind, given = signature.return_type, signature.args[0]
        lengths = [(values[0], given)]
        if not isinstance(given, types.Integer):
            lengths = list(zip(cgutils.unpack_tuple(builder, values[0]), given, strict=True))
        shape = [context.cast(builder, *length, types.intp) for length in lengths]
        item = cgutils.intp_t(context.get_abi_sizeof(context.get_data_type(kind.dtype)))
        size, *strides = (reduce(builder.mul, shape[axis:], item) for axis in range(kind.ndim + 1))
        memory = context.nrt.meminfo_alloc_aligned(builder, size, 32)  # or raises MemoryError
        data = context.nrt.meminfo_data(builder, memory)
        if is_zeroed:
            cgutils.memset(builder, data, size, 0)
        array = context.make_array(kind)(context, builder)
        populate_array(array, builder.bitcast(data, array.data.type), shape, strides, item, memory)
        return array._getvalue()

    return allocate


STAND_INS: dict[Any, Any] = {
    min: _extreme(operator.lt),
    max: _extreme(operator.gt),
    np.empty: _allocator(is_zeroed=False),
    np.zeros: _allocator(is_zeroed=True),
}
