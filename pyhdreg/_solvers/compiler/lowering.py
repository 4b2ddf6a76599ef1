"""Short LLVM code for what kernels do most: arithmetic, and access to the elements of arrays."""

import operator
from collections import Counter
from typing import Any

from llvmlite.ir import MDValue, MetaDataString
from numba.core import cgutils, ir, lowering, types

from .references import Reference


class Lower(lowering.Lower):
    """numba's translation of one function, which takes all the cases that are not handled here."""

    def pre_lower(self) -> None:
        super().pre_lower()
        self._loops: dict[int, Any] = {}
        # What is set only on entry, as most arrays are, needs no room on the stack.
        steps = (step for block in self.blocks.values() for step in block.find_insts(ir.Assign))
        assignments = Counter(step.target.name for step in steps)
        for step in self.blocks[self.firstblk].find_insts(ir.Assign):
            name = step.target.name
            if assignments[name] == 1 and not self._is_counted(name):
                self._singly_assigned_vars.add(name)
        for kind, argument in zip(self.fndesc.argtypes, self.fnargs, strict=True):
            if isinstance(kind, Reference):  # so that its fields can be read outside loops
                size = self.context.get_abi_sizeof(self.context.get_value_type(kind.target))
                argument.add_attribute("noalias")
                argument.attributes.align, argument.attributes.dereferenceable = 8, size
        # Each copy of a loop is vectorised and compiled anew. Only the shortest gain from that.
        loops = sum(any(block.find_exprs("getiter")) for block in self.blocks.values())
        if loops > 1 and not self.fndesc.inline:
            self.function.attributes.add("noinline")

    def post_block(self, block: Any) -> None:
        """Unroll only loops of a fixed length. For others that adds code and gains no speed."""
        super().post_block(block)
        jump = block.terminator
        if isinstance(jump, ir.Jump) and self.blkmap[jump.target].is_terminated:  # a jump back
            if jump.target not in self._loops:
                self._loops[jump.target] = _loop_hint(self.module, "unroll.runtime.disable")
            self.builder.block.terminator.set_metadata("llvm.loop", self._loops[jump.target])

    def lower_binop(self, resty: Any, expr: Any, op: Any) -> Any:
        """Use the signature that typing found, without a second search. A square is a product."""
        signature = self.fndesc.calltypes[expr]
        is_real = all(isinstance(kind, types.Integer | types.Float) for kind in signature.args)
        operands = expr.lhs, expr.rhs
        if is_real and op is operator.pow and self.typeof(expr.rhs.name) == types.literal(2):
            kind = signature.return_type
            op, operands, signature = operator.mul, (expr.lhs, expr.lhs), kind(kind, kind)
        if not is_real or op in (operator.pow, operator.ipow):
            return super().lower_binop(resty, expr, op)
        values = list(map(self._cast_var, operands, signature.args))
        result = self.context.get_function(op, signature)(self.builder, values)
        return self.context.cast(self.builder, result, signature.return_type, resty)

    def lower_getitem(self, resty: Any, expr: Any, array: Any, index: Any, signature: Any) -> Any:
        if (address := self._address(array, index)) is None:
            return super().lower_getitem(resty, expr, array, index, signature)
        value = self.builder.load(address)
        return self.context.cast(self.builder, value, signature.return_type, resty)

    def lower_setitem(self, array: Any, index: Any, value: Any, signature: Any) -> None:
        if (address := self._address(array, index)) is None:
            super().lower_setitem(array, index, value, signature)
        else:
            self.builder.store(self._cast_var(value, signature.args[0].dtype), address)

    def delvar(self, name: str) -> None:
        """Clear only the variables that count references."""
        if self._is_counted(name):
            super().delvar(name)

    def alloca_lltype(self, name: str, lltype: Any, datamodel: Any = None) -> Any:
        """Make room for a variable, without measuring it for a debugger."""
        return cgutils.alloca_once(self.builder, lltype, name=name)

    def _is_counted(self, name: str) -> Any:
        model = self.context.data_model_manager[self.typeof(name)]
        return self.context.enable_nrt and model.contains_nrt_meminfo()

    def _address(self, array: Any, index: Any) -> Any:
        """Return the address of one number in a C-ordered array, or None for any other access."""
        kind, given = self.typeof(array.name), self.typeof(index.name)
        indices: Any = [given] if isinstance(given, types.Integer) else getattr(given, "types", ())
        if (
            self.context.enable_boundscheck
            or not (isinstance(kind, types.Array) and kind.layout == "C" and kind.aligned)
            or not isinstance(kind.dtype, types.Number)
            or [isinstance(each, types.Integer) for each in indices] != [True] * kind.ndim
        ):
            return None
        builder, fields, at = self.builder, self.loadvar(array.name), self.loadvar(index.name)
        place, offset = self.context.data_model_manager[kind].get_field_position, None
        for axis, each in enumerate(indices):
            i = at if each is given else builder.extract_value(at, axis)
            i = self.context.cast(builder, i, each, types.intp if each.signed else types.uintp)
            length = builder.extract_value(fields, [place("shape"), axis])
            if each.signed:
                is_negative = builder.icmp_signed("<", i, i.type(0))
                i = builder.add(i, builder.select(is_negative, length, i.type(0)))
            offset = i if offset is None else builder.add(builder.mul(offset, length), i)
        return builder.gep(builder.extract_value(fields, place("data")), [offset])


def _loop_hint(module: Any, name: str) -> Any:
    """Return metadata for one loop. LLVM wants it to start with itself."""
    hint = module.add_metadata([MetaDataString(module, f"llvm.loop.{name}")])
    loop = MDValue(module, [], str(len(module.metadata)))
    loop.operands = loop, hint
    return loop
