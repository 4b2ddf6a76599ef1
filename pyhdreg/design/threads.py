"""Long passes in pieces, on as many threads as BLAS may use."""

import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

from joblib import cpu_count
from threadpoolctl import ThreadpoolController

from ..progress import progress

Result = TypeVar("Result")


def each_piece(
    function: Callable[[Any], Result], pieces: Sequence[Any], threaded: bool = True
) -> Iterator[Result]:
    """Yield ``function(piece)`` in order. Between two pieces, Ctrl-C is answered and a bar moves.

    If `threaded`, the pieces take the threads of BLAS, which is left with one meanwhile.
    """
    if not threaded or len(pieces) < 2 or (count := _thread_count()) < 2:
        yield from progress(map(function, pieces), "pass over X", len(pieces))
        return
    with _blas().limit(limits=1), ThreadPoolExecutor(count) as pool:
        try:
            yield from progress(pool.map(function, pieces), "pass over X", len(pieces))
        finally:
            pool.shutdown(cancel_futures=True)


def _thread_count() -> int:
    if threading.current_thread() is not threading.main_thread():
        return 1  # joblib or Dask has shared out the cores
    return min([library.num_threads for library in _blas().lib_controllers] or [cpu_count()])


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
