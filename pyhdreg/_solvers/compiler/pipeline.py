"""The passes that compile a kernel."""

import copy
import sys
from contextlib import suppress
from functools import cache
from inspect import isroutine
from typing import Any

from numba.core import compiler, typed_passes, types, untyped_passes
from numba.core.compiler_machinery import register_pass
from numba.extending import models, register_model

from .libraries import Part, Whole
from .lowering import Lower
from .primitives import STAND_INS
from .references import argument_types, by_reference


class Callee(types.Dispatcher):
    """The type of a kernel that another one calls."""

    def __init__(self, dispatcher: Any) -> None:
        super().__init__(dispatcher)
        self._kept = dispatcher  # numba holds it only weakly

    def get_call_type(self, context: Any, args: Any, kws: Any) -> Any:
        return super().get_call_type(context, tuple(map(by_reference, args)), kws)


register_model(Callee)(models.OpaqueModel)


@cache
def _for_kernels(context: Any) -> Any:
    """Return a typing context that knows callees and stand-ins, and remembers operations."""

    @cache
    def builtin_type(function: Any) -> Any:
        return context.resolve_value_type(STAND_INS.get(function, function))

    def value_type(value: Any) -> Any:
        callee = getattr(value, "callee", None)
        if isinstance(callee, Callee):
            return callee
        return (builtin_type if isroutine(value) else context.resolve_value_type)(value)

    @cache  # numba would try dozens of templates at each use, in each round of inference
    def operation_type(operator: Any, *args: Any) -> Any:
        return context.resolve_function_type(operator, args, {})

    def function_type(function: Any, args: Any, kws: Any) -> Any:
        if getattr(getattr(function, "typing_key", function), "__module__", "") != "_operator":
            return context.resolve_function_type(function, args, kws)
        return operation_type(function, *args)

    own = copy.copy(context)
    own.resolve_value_type, own.resolve_function_type = value_type, function_type
    return own


@register_pass(mutates_CFG=True, analysis_only=False)
class _Typing(typed_passes.NopythonTypeInference):
    _name = "pyhdreg_typing"

    def run_pass(self, state: Any) -> Any:
        state.locals = argument_types(state.func_ir, state.args)
        context, state.typingctx = state.typingctx, _for_kernels(state.typingctx)
        try:
            return super().run_pass(state)
        finally:
            state.typingctx = context


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "pyhdreg_lowering"
    lowering_class = Lower

    def run_pass(self, state: Any) -> Any:
        is_part = state.flags.no_compile = state.flags.no_cpython_wrapper
        kind = Part if is_part else Whole
        state.library = library = kind(state.targetctx.codegen(), state.func_id.func_qualname)
        library.enable_object_caching()
        super().run_pass(state)
        # These would keep every object of the translation, for the garbage collector to go over.
        state.cr = state.cr._replace(call_helper=None)
        state.cr.fndesc.typemap = state.cr.fndesc.calltypes = None
        if is_part:  # numba finds a function by its entry point: any built-in of its own will do
            state.cr = state.cr._replace(cfunc=library.__sizeof__)
            state.targetctx.insert_user_function(state.cr.cfunc, state.cr.fndesc, [library])
        return True


# Those dropped serve closures and expressions of arrays, which kernels avoid, and `inspect_types`.
_REPLACED = {
    typed_passes.NopythonTypeInference: _Typing,
    typed_passes.NativeLowering: _Lowering,
    untyped_passes.InlineClosureLikes: None,
    typed_passes.NopythonRewrites: None,
    typed_passes.AnnotateTypes: None,
}


@cache
def _announce() -> None:
    with suppress(AttributeError, OSError, ValueError):  # there is no stream, or it is closed
        sys.stderr.write("pyhdreg: compiling solvers for their first use; this takes seconds.\n")
        sys.stderr.flush()


class Compiler(compiler.CompilerBase):
    """The ``pipeline_class`` of every kernel."""

    def define_pipelines(self) -> list[Any]:
        _announce()
        manager = compiler.DefaultPassBuilder.define_nopython_pipeline(self.state)
        passes = [(_REPLACED.get(step, step), label) for step, label in manager.passes]
        manager.passes = [(step, label) for step, label in passes if step]
        manager.finalize()
        return [manager]
