"""The decorators of kernels, their compiler and their cache."""

import errno
import gc
import os
import pickle
import subprocess
import sys
import time
from pathlib import Path
from typing import NamedTuple

import numba
import numpy as np
import pytest
from numba.core import event
from numpy.testing import assert_array_equal

from pyhdreg._solvers import jit
from pyhdreg._solvers.compiler import pipeline
from tests.cache_race import first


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


def test_an_inner_kernel_compiles_once_and_runs_from_python(cache):
    double = jit.inner_kernel(lambda x: 2 * x)
    middle = jit.inline_kernel(lambda x: double(x) + 1)
    with event.install_recorder("numba:compile") as compiled:
        assert jit.kernel(lambda x: double(x) + middle(x))(1.0) == 5.0
    assert sum(each.is_start for _, each in compiled.buffer) == 3
    assert double("a") == "aa"


def test_a_lean_kernel_counts_no_references():
    assert jit.kernel(lambda n: np.ones(n).sum())(3) == 3
    with pytest.raises(numba.core.errors.NumbaError, match="NRT"):
        jit.lean_kernel(lambda n: np.ones(n).sum())(3)


def elements(x, i, j):
    x[i, j, -1] += x[jit.unsigned(1), np.int8(-2), np.uint8(0)] // 2
    x[0, 1, 2] = i < j
    return x[i, j, -1], x[-1][j, 0], x[:, 1][i, -1], x[0, 1, 2]


@pytest.mark.parametrize(("dtype", "order"), [("f8", "C"), ("f4", "F"), ("i2", "C")])
def test_elements_are_read_and_written_as_numpy_does(dtype, order):
    ours, theirs = (np.arange(60).reshape(3, 4, 5).astype(dtype, order) for _ in range(2))
    compiled = jit.kernel(elements)
    for i, j in [(0, 0), (2, 3), (-3, 1), (1, -4), (-1, -1)]:
        assert compiled(ours, i, j) == elements(theirs, i, j)
    assert_array_equal(ours, theirs)


def extremes(a, b):
    return min(a, b), max(a, b), min(a, 2, b), max((a, b)), max(*(a, b), 0), a**2, b**2, a**3


def test_min_max_and_powers_are_those_of_python():
    compiled = jit.kernel(extremes)
    for a, b in [(1.5, -3), (4.0, 7), (np.nan, 1), (-np.inf, 0)]:
        assert_array_equal(compiled(a, b), extremes(a, b))


def arrays(n):
    return np.zeros(n), np.zeros((2, n, 3), np.int32), np.empty((n, 0), dtype=np.bool_)


def test_arrays_are_made_as_numpy_does():
    compiled = jit.kernel(arrays)
    for ours, theirs in zip(compiled(5), arrays(5), strict=True):
        assert_array_equal(ours, theirs, strict=True)
        assert ours.flags.c_contiguous
    with pytest.raises(MemoryError):
        compiled(2**55)


class Pair(NamedTuple):
    values: np.ndarray
    scale: float


class Nest(NamedTuple):
    is_on: bool
    pair: Pair


@jit.inner_kernel
def scale_up(pair):
    values, scale = pair
    values[0] *= scale


@jit.kernel
def values_of(nest):
    return nest.pair.values


def test_a_kernel_is_pickled_by_name():
    assert b"numba" not in pickle.dumps(values_of)
    assert pickle.loads(pickle.dumps(values_of)) is values_of


def use_tuples(nest):
    own = Pair(np.zeros(1), 3.0)
    for _ in range(2 * nest.is_on):
        scale_up(nest.pair)
        own.values[0] += 1
        scale_up(own)
    return values_of(nest), own.values


def test_named_tuples_are_passed_on_unpacked_and_leak_nothing():
    compiled, nest = jit.kernel(use_tuples), Nest(True, Pair(np.ones(1), 2.0))
    assert_array_equal(compiled(nest), [[4], [12]])
    gc.collect()
    before = sys.getrefcount(nest.pair.values)
    assert_array_equal(compiled(nest), [[16], [12]])
    after = sys.getrefcount(nest.pair.values)
    assert after == before


@pytest.fixture
def cache(tmp_path, monkeypatch):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path / "chosen"))
    for name in ("HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path / "home"))
    return tmp_path / "chosen"


def count_compiled():
    """Call a kernel as a new process would, for two types, and check what it returns."""
    compiled = jit.kernel(first)
    assert [compiled(np.array([2], dtype)) for dtype in ("f8", "i8")] == [3, 3]
    return len(compiled.stats.cache_misses)


DAMAGE = {
    "empty": lambda own, other: b"",
    "truncated": lambda own, other: own[: len(own) // 2],
    "zeroed inside": lambda own, other: own[:500] + bytes(500) + own[1000:],
    "swapped": lambda own, other: other,
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_a_damaged_cache_costs_one_recompile(cache, damage):
    assert count_compiled() == 2
    paths = list(cache.glob("*/*"))
    contents = [path.read_bytes() for path in paths]
    for path, own, other in zip(paths, contents, contents[::-1], strict=True):
        path.write_bytes(DAMAGE[damage](own, other))
    assert [count_compiled(), count_compiled()] == [2, 0]


def test_a_full_disk_costs_a_recompile_and_leaves_no_file(cache, monkeypatch):
    def fill(path, content):
        path.write_text("half")
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(Path, "write_bytes", fill)
    assert [count_compiled(), count_compiled()] == [2, 2]
    assert not list(cache.glob("*/*"))


def test_files_that_can_be_neither_read_nor_replaced_go_to_the_users_folder(cache):
    count_compiled()
    for path in list(cache.glob("*/*")):
        path.unlink()
        path.mkdir()
    assert [count_compiled(), count_compiled()] == [2, 0]


def test_a_folder_that_cannot_be_written_is_still_read(cache, monkeypatch):
    def refuse(*arguments, **options):
        raise OSError(errno.EROFS, "Read-only file system")

    count_compiled()
    monkeypatch.setattr(os, "open", refuse)
    monkeypatch.setattr(os, "mkdir", refuse)
    assert count_compiled() == 0


def test_compiling_is_announced_once_and_loading_never(cache, capsys):
    for compiled, lines in [(2, 1), (0, 0)]:
        pipeline._announce.cache_clear()
        assert count_compiled() == compiled
        out, err = capsys.readouterr()
        assert (out, err.count("\n"), err.count("compiling")) == ("", lines, lines)


def test_compiling_needs_no_standard_error(cache, monkeypatch):
    pipeline._announce.cache_clear()
    monkeypatch.setattr(sys, "stderr", None)
    assert count_compiled() == 2


def test_only_our_own_files_from_before_this_installation_are_removed(cache):
    folder, code = Path(jit.kernel(first).stats.cache_path), "0123456789abcdef"
    stem = "cache_race.gone-7.py311"
    ends = [f"{code}.{code}.nbi", f"{code}.{code}.{code}", f"{code}.nbi", "nbi", "1.nbc"]
    foreign = {"cache_race.cpython-312.pyc", "notes.nbi", f"{stem}.txt"}
    in_use = f"cache_race.other-7.py311.{code}.{code}.nbi"
    folder.mkdir(parents=True)
    for name in [*(f"{stem}.{end}" for end in ends), *foreign, in_use]:
        (folder / name).touch()
        os.utime(folder / name, (0, time.time() if name == in_use else 0))
    assert [count_compiled(), count_compiled()] == [2, 0]
    left = {path.name for path in folder.iterdir() if ".first-" not in path.name}
    assert left == {*foreign, in_use}


@pytest.mark.skipif(sys.platform != "linux", reason="The trials fork.")
def test_two_processes_that_compile_at_once_leave_a_right_and_warm_cache():
    command = [sys.executable, "-m", "tests.cache_race", "8"]
    assert subprocess.check_output(command, cwd=Path(__file__).parents[1]).split() == [b"0"]
