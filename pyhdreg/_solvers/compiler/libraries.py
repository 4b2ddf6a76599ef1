"""LLVM code that is optimised once.

numba makes machine code of every function, and does so again inside each of its callers. Here a
function that only kernels call stays a `Part`, until a `Whole` that Python calls takes it in.
"""

from typing import Any

import llvmlite.binding as llvm
from numba.core.codegen import JITCodeLibrary


class Part(JITCodeLibrary):
    """The code of one function, without that of its callees."""

    def finalize(self) -> None:
        self._finalized = True

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_simplify_cfg_pass()
        passes.run(module, self._pass_builder())

    def _pass_builder(self) -> Any:
        options = llvm.create_pipeline_tuning_options(speed_level=2)
        options.loop_vectorization = options.loop_unrolling = True
        options.slp_vectorization = False
        return llvm.create_pass_builder(self._codegen._tm, options)


class Whole(Part):
    """The machine code of a function and of all that it calls."""

    def add_ir_module(self, module: Any) -> None:
        for function in module.functions:
            if function.name.startswith("_ZN7cpython"):  # it only unpacks Python's arguments
                function.attributes.add("noinline")
                function.attributes.add("optnone")
        super().add_ir_module(module)

    def finalize(self) -> None:
        self._exported = {function.name for function in self.get_defined_functions()}
        needed = list(dict.fromkeys(self._linking_libraries))
        for library in needed:
            if isinstance(library, Part):
                self._final_module.link_in(library._final_module, preserve=True)
                needed += [x for x in dict.fromkeys(library._linking_libraries) if x not in needed]
        self._linking_libraries = [library for library in needed if not isinstance(library, Part)]
        JITCodeLibrary.finalize(self)

    def _optimize_final_module(self) -> None:
        # Private copies lose their unused arguments, and no other kernel's can take their place.
        for function in self.get_defined_functions():
            if function.name.startswith("_ZN") and function.name not in self._exported:
                function.linkage = "internal"
        builder = self._pass_builder()
        passes = builder.getModulePassManager()
        passes.add_refprune_pass()
        passes.run(self._final_module, builder)
