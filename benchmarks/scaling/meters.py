"""What a call costs: time, passes over X, memory, and the wait for Ctrl-C."""

import signal
import tracemalloc
from collections.abc import Callable
from contextlib import ExitStack
from time import perf_counter
from typing import Any
from unittest.mock import patch

import numpy as np

from pyhdreg.design import Storage

Call = Callable[[], Any]

_TICK = 0.02


def seconds(call: Call, runs: int = 1) -> float:
    """The least time of some runs."""
    times = []
    for _ in range(runs):
        start = perf_counter()
        call()
        times.append(perf_counter() - start)
    return min(times)


def seconds_and_wait(call: Call) -> tuple[float, float]:
    """The time of one run, and the longest stretch of it in which no signal was answered."""
    answers = [perf_counter()]
    previous = signal.signal(signal.SIGALRM, lambda *_: answers.append(perf_counter()))
    signal.setitimer(signal.ITIMER_REAL, _TICK, _TICK)
    try:
        call()
    finally:
        signal.setitimer(signal.ITIMER_REAL, 0)
        signal.signal(signal.SIGALRM, previous)
    answers.append(perf_counter())
    return answers[-1] - answers[0], float(np.diff(answers).max())


def peak_bytes(call: Call) -> int:
    """The most memory that a run holds at once in this process, beyond what it was given."""
    tracemalloc.start()
    try:
        call()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def passes(call: Call, kind: type[Storage]) -> int:
    """How often a run asks a kind of storage for an operation on all of its columns."""
    count = 0

    def counted(name: str) -> Callable[..., Any]:
        operation = getattr(kind, name)

        def run(storage: Storage, *arguments: Any) -> Any:
            nonlocal count
            count += name != "gram" or arguments[3].size == storage.shape[1]
            return operation(storage, *arguments)

        return run

    with ExitStack() as stack:
        for name in ("moments", "correlate", "gram", "group_grams", "row_gram"):
            stack.enter_context(patch.object(kind, name, counted(name)))
        call()
    return count
