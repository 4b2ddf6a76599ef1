"""Long work on threads and on joblib's workers, such that Ctrl-C is answered meanwhile."""

import contextvars
import threading
import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from functools import cache
from typing import Any, TypeVar

import numpy as np
from joblib import cpu_count, effective_n_jobs, parallel_config
from sklearn.utils.parallel import Parallel, delayed
from threadpoolctl import ThreadpoolController

from .._typing import Floats
from ..progress import progress

Result = TypeVar("Result")

# On fewer values than a matrix of order 500 holds, even a cubic algorithm takes under 0.1 s.
_QUICK = 250_000
# A product of fewer multiplications takes under a quarter of a second.
_QUICK_PRODUCT = 2**32
# Seconds between two looks at signals, which on Windows do not wake a waiting thread.
_POLL = 0.1
# A task on so many bytes seldom holds the GIL. Those under way work on no more than the second.
_HEAVY, _AT_ONCE = 2**25, 2**31


def in_parallel(
    function: Callable[..., Result],
    tasks: Iterable[tuple[Any, ...]],
    label: str,
    total: int,
    n_jobs: int | None = None,
    nbytes: int = 0,
) -> list[Result]:
    """Return ``function(*task)`` for each task, from joblib's present backend, or else threads.

    Workers get scikit-learn's configuration and the warning filters. A bar shows the tasks begun.
    If no workers were asked for, tasks that each work on many `nbytes` share the threads of BLAS.
    """
    if n_jobs is None and nbytes >= _HEAVY and effective_n_jobs(None) == 1:
        threads = _thread_count()
        if (workers := min(threads, total, _AT_ONCE // nbytes)) > 1:
            with _blas().limit(limits=threads // workers), parallel_config("threading"):
                return in_parallel(function, tasks, label, total, workers)
    tasks = progress(tasks, label, total)
    if n_jobs in (None, 1) and effective_n_jobs(n_jobs) == 1:
        return [function(*task) for task in tasks]
    # scikit-learn swaps the global filters in each thread, and the last to end may not undo it.
    with warnings.catch_warnings():
        return Parallel(n_jobs, prefer="threads")(delayed(function)(*task) for task in tasks)


def interruptible(function: Callable[..., Any], *arguments: Any, **options: Any) -> Any:
    """Make a call that cannot be cut into pieces, such as a kernel's or one of `numpy.linalg`.

    Python answers signals only between calls. So if the arguments hold large arrays, the call runs
    on another thread while this one waits. After Ctrl-C it runs on to its end, and is discarded.
    The function must release the GIL, which most of `scipy.linalg` does not.
    """
    if _size(arguments) < _QUICK or threading.current_thread() is not threading.main_thread():
        return function(*arguments, **options)
    outcome: Future[Any] = Future()
    context = contextvars.copy_context()  # it holds numpy's handling of floating-point errors

    def call() -> None:
        try:
            outcome.set_result(context.run(function, *arguments, **options))
        except BaseException as error:
            outcome.set_exception(error)

    # An executor's thread would keep Python from exiting until the call has ended.
    thread = threading.Thread(target=call, daemon=True)
    thread.start()
    while thread.is_alive():
        thread.join(_POLL)
    return outcome.result()


def matmul(left: Floats, right: Floats) -> Floats:
    """Return ``left @ right``, for matrices that may be large enough to keep Ctrl-C waiting."""
    is_quick = left.size * right.shape[-1] < _QUICK_PRODUCT
    return left @ right if is_quick else interruptible(np.matmul, left, right)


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


def _size(arguments: tuple[Any, ...]) -> int:
    """Count the values in the arrays among `arguments`, and in their named tuples."""
    total = 0
    for each in arguments:
        if isinstance(each, np.ndarray):
            total += each.size
        elif isinstance(each, tuple):
            total += _size(each)
    return total


def _thread_count() -> int:
    if threading.current_thread() is not threading.main_thread():
        return 1  # joblib or Dask has shared out the cores
    return min([library.num_threads for library in _blas().lib_controllers] or [cpu_count()])


@cache
def _blas() -> ThreadpoolController:
    return ThreadpoolController().select(user_api="blas")
