"""Named tuples that kernels pass to each other by address.

numba passes a tuple field by field, and an array as seven numbers or more. A solver's state would
be hundreds of arguments at each call, which are slow to compile and to copy. So inside a kernel a
named tuple that came as an argument is a `Reference`. It can be passed on, unpacked, or read by
the names of its fields, but not indexed or returned.
"""

from typing import Any

from numba.core import cgutils, types
from numba.core.imputils import impl_ret_borrowed
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import infer_getattr, lower_cast, lower_getattr_generic, models, register_model


class Reference(types.Type):
    """The address of a named tuple, which a caller keeps alive and never changes."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"&{target}")

    def can_convert_from(self, context: Any, other: Any) -> Any:
        return Conversion.safe if other == self.target else None

    def can_convert_to(self, context: Any, other: Any) -> Any:
        return self.can_convert_from(context, other)

    @property
    def mangling_args(self) -> Any:
        return f"{self.target.instance_class.__name__}{self.target._code}", ()


def by_reference(kind: Any) -> Any:
    """Return the type that a value of this type has when it is passed to a kernel."""
    return Reference(kind) if isinstance(kind, types.BaseNamedTuple) else kind


def argument_types(function: Any, given: Any) -> dict[str, Any]:
    """Return the types of a function's named tuples: references, but for those that it unpacks."""
    blocks = function.blocks.values()
    unpacked = {use.value.name for block in blocks for use in block.find_exprs("exhaust_iter")}
    kinds = zip(function.arg_names, map(by_reference, given), strict=True)
    return {
        name: kind.target if name in unpacked else kind
        for name, kind in kinds
        if isinstance(kind, Reference)
    }


@register_model(Reference)
class _Model(models.OpaqueModel):
    pass


@infer_getattr
class _Fields(AttributeTemplate):
    key = Reference

    def generic_resolve(self, kind: Any, name: str) -> Any:  # type: ignore[override]
        fields = kind.target.fields
        return by_reference(kind.target[fields.index(name)]) if name in fields else None


@lower_getattr_generic(Reference)
def _read_field(context: Any, builder: Any, kind: Reference, address: Any, name: str) -> Any:
    place = kind.target.fields.index(name)
    whole = builder.bitcast(address, context.get_value_type(kind.target).as_pointer())
    field = cgutils.gep_inbounds(builder, whole, 0, place)
    if isinstance(kind.target[place], types.BaseNamedTuple):
        return builder.bitcast(field, address.type)
    return impl_ret_borrowed(context, builder, kind.target[place], builder.load(field))


@lower_cast(types.BaseNamedTuple, Reference)
def _take_address(context: Any, builder: Any, source: Any, kind: Reference, value: Any) -> Any:
    return builder.bitcast(cgutils.alloca_once_value(builder, value), context.get_value_type(kind))


@lower_cast(Reference, types.BaseNamedTuple)
def _read_whole(context: Any, builder: Any, source: Any, kind: Any, address: Any) -> Any:
    return builder.load(builder.bitcast(address, context.get_value_type(kind).as_pointer()))
