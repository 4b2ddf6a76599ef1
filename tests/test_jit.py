"""The decorators of kernels."""

import gc

import numba
import pytest
from numba.core import event

from pyhdreg._solvers import jit


@pytest.mark.parametrize("is_enabled", [True, False])
def test_compiling_leaves_the_garbage_collector_as_it_was(is_enabled):
    good, bad = jit.kernel(lambda x: x + 1), jit.kernel(lambda x: x.missing)
    gc.enable() if is_enabled else gc.disable()
    try:
        assert good(1) == 2
        with pytest.raises(numba.TypingError):
            bad(1)
        assert gc.isenabled() == is_enabled
    finally:
        gc.enable()


def test_an_inner_kernel_compiles_once_and_runs_from_python():
    double = jit.inner_kernel(lambda x: 2 * x)
    middle = jit.inline_kernel(lambda x: double(x) + 1)
    with event.install_recorder("numba:compile") as compiled:
        assert numba.njit(lambda x: double(x) + middle(x))(1.0) == 5.0
    assert sum(each.is_start for _, each in compiled.buffer) == 3
    assert double("a") == "aa"
