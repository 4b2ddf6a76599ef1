"""The decorators that every kernel uses.

Where one goes beyond numba's public interface, it says what that buys. Because of those places
pyproject.toml bounds numba's version; tests/test_jit.py checks each of them against a new release.
"""

import gc
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import numba
import numpy as np

from .cache import KernelCache
from .compiler import Callee, Compiler

#: Casts for kernels. A bare literal would make numba compile its callees once more, and an
#: unsigned index spares the check for negative ones, which keeps loops from being vectorised.
signed: Any = np.intp
unsigned: Any = np.uintp

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS: dict[str, Any] = {
    "nogil": True,
    # Reassociation lets sums vectorise. Full fastmath would also assume away NaN and infinity.
    "fastmath": {"reassoc", "contract"},
    "error_model": "numpy",
    "pipeline_class": Compiler,
    # Undocumented: drops the entry for callers in C.
    "no_cfunc_wrapper": True,
}


@contextmanager
def _collector_paused() -> Iterator[None]:
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()


def _callee(function: Function, **options: Any) -> Callee | None:
    """Return the version that kernels call, without the code that takes Python's arguments."""
    options["no_cpython_wrapper"] = True
    compiled = numba.njit(**_OPTIONS | options)(function)
    return None if compiled is function else Callee(compiled)


def kernel(function: Function, **options: Any) -> Function:
    """Compile `function` on first use, and keep the result on disk if anywhere is writable."""
    options = {"_nrt": True} | options
    compiled: Any = numba.njit(**_OPTIONS | options)(function)
    if compiled is function:  # NUMBA_DISABLE_JIT is set
        return function
    compiled.callee = _callee(function, **options)
    # Private: `cache=True` would put here a cache that is not safe across processes.
    compiled._cache = KernelCache(function)
    # Pickled by name: numba would send a copy that has neither the cache nor the compiler.
    compiled.__reduce_ex__ = lambda protocol: function.__qualname__
    # A patched method: the garbage collector would take a tenth of the time of compiling.
    compiled.compile = _collector_paused()(compiled.compile)
    return compiled


def scalar_kernel(function: Function) -> Function:
    """Like `kernel`, for sums over scattered values, which are slower as vectors of gathers."""
    return kernel(function, fastmath={"contract"})


def lean_kernel(function: Function) -> Function:
    """Like `kernel`, for a function that neither allocates nor returns an array.

    With the private option `_nrt`, numba counts no references, which can halve the time of a loop
    that calls small kernels.
    """
    return kernel(function, _nrt=False)


def inner_kernel(function: Function, forceinline: bool = False) -> Function:
    """Like `lean_kernel`, for a function that only kernels call: Python would interpret it."""
    vars(function)["callee"] = _callee(function, _nrt=False, forceinline=forceinline)
    return function


def inline_kernel(function: Function) -> Function:
    """Like `inner_kernel`, for loops so short that a call would cost as much as the work."""
    return inner_kernel(function, forceinline=True)
