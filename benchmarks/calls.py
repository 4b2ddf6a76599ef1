"""The kinds of call that can be timed. Each is timed by the interpreter that runs it."""

import os
import pickle
import re
import subprocess
import sys
import tempfile
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from time import perf_counter
from types import SimpleNamespace
from typing import Any, NamedTuple

from r_reference import session

ROOT = Path(__file__).resolve().parents[1]
ADELIE_PYTHON = ROOT / ".envs" / "adelie" / "bin" / "python"


class Runner(NamedTuple):
    """A call that has been given its data."""

    run: Callable[[int], tuple[float, Any]]  # From a thread count to the seconds and the result.
    read: Callable[[Any], Any]  # From a result to the output whose accuracy is measured.
    serial: bool = False  # Whether the call is known to use one thread only.


@dataclass(frozen=True)
class Python:
    """``call(d)`` is timed, and ``read(d, result)`` is not. A bare function stands for this."""

    call: Callable[[SimpleNamespace], Any]
    read: Callable[[SimpleNamespace, Any], Any] = lambda d, result: result

    def bind(self, variables: dict[str, Any]) -> Runner:
        d = SimpleNamespace(**variables)

        def run(threads: int) -> tuple[float, Any]:
            d.threads = threads
            start = perf_counter()
            result = self.call(d)
            return perf_counter() - start, result

        return Runner(run, lambda result: self.read(d, result))


@dataclass(frozen=True)
class R:
    """R `code`, timed inside R. `read` is untimed R code, in which `fit` is the result.

    Write ``package::function``: those packages are loaded before the clock starts. With `serial`,
    code that calls no BLAS is spared the runs on two threads.
    """

    code: str
    read: str = "fit"
    serial: bool = False

    def bind(self, variables: dict[str, Any]) -> Runner:
        for package in re.findall(r"([\w.]+)::", self.code):
            session.evaluate("loadNamespace(package)", package=package)
        timed = session.timer(self.code, **_named_in(self.code, variables))
        return Runner(
            lambda threads: timed(),
            lambda fit: session.call(self.read, **_named_in(self.read, variables) | {"fit": fit}),
            self.serial,
        )


@dataclass(frozen=True)
class Adelie:
    """Python `code` for adelie, which needs an environment of its own.

    The statements see the variables (arrays and numbers), ``ad``, ``np``, ``sparse`` and
    ``threads``, and assign ``fit``. `read` is an untimed expression that gives arrays.
    """

    code: str
    read: str = "None"

    def bind(self, variables: dict[str, Any]) -> Runner:
        used = _named_in(f"{self.code} {self.read}", variables)
        scope = ask_adelie("load", used)
        return Runner(
            lambda threads: (ask_adelie("run", scope, self.code, threads), None),
            lambda result: ask_adelie("read", scope, self.read),
        )


@dataclass(frozen=True)
class Process:
    """Python `code` in a new interpreter, start-up included; `cold` gives it no numba cache."""

    code: str
    cold: bool = False

    def bind(self, variables: dict[str, Any]) -> Runner:
        def run(threads: int) -> tuple[float, None]:
            with tempfile.TemporaryDirectory() as empty:
                settings = {"OPENBLAS_NUM_THREADS": str(threads)}
                settings |= {"NUMBA_CACHE_DIR": empty} if self.cold else {}
                start = perf_counter()
                command = [sys.executable, "-c", self.code]
                subprocess.run(command, env=os.environ | settings, cwd=ROOT, check=True)
                return perf_counter() - start, None

        return Runner(run, lambda result: result)


Call = Python | R | Adelie | Process | Callable[[SimpleNamespace], Any]


@dataclass(frozen=True)
class Tightened:
    """A peer to be timed at our accuracy, in a case that measures the `objective_gap`.

    ``at(tolerance)`` gives its call. `tolerances` starts with its default, and decreases.
    """

    at: Callable[[float], Call]
    tolerances: Sequence[float]


def bind(call: Call, variables: dict[str, Any]) -> Runner:
    """Hand a call its data."""
    return (Python(call) if callable(call) else call).bind(variables)


def ask_adelie(*request: Any) -> Any:
    """Send one request to adelie_worker.py, and return its answer."""
    worker = _adelie_worker()
    # With protocol 5, numpy 2 writes arrays that numpy 1 cannot read.
    pickle.dump(request, worker.stdin, protocol=4)
    worker.stdin.flush()
    answer, failure = pickle.load(worker.stdout)
    if failure:
        raise RuntimeError(f"adelie failed:\n{failure}")
    return answer


@cache
def _adelie_worker() -> Any:
    """Start the worker once. It ends when this process closes its input."""
    command = [ADELIE_PYTHON, "-I", Path(__file__).with_name("adelie_worker.py")]
    return subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)


def _named_in(code: str, variables: dict[str, Any]) -> dict[str, Any]:
    """Only the variables that `code` names are worth copying to another interpreter."""
    words = set(re.findall(r"\w+", code))
    return {name: value for name, value in variables.items() if name in words}
