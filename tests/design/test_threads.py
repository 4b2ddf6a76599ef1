"""Passes in pieces can be interrupted, keep to BLAS's limit on threads, and show progress."""

import gc
import io
import signal
import threading
import time

import pytest
from threadpoolctl import threadpool_limits

from pyhdreg import progress
from pyhdreg.design.threads import each_piece


@pytest.mark.parametrize("limit", [1, 2])
def test_interrupt_drops_the_remaining_pieces(limit, request):
    # hypothesis has a callback in the garbage collector, which would swallow the interrupt.
    gc.disable()
    request.addfinalizer(gc.enable)
    # A shell starts its background jobs with the interrupt ignored.
    previous = signal.signal(signal.SIGINT, signal.default_int_handler)
    request.addfinalizer(lambda: signal.signal(signal.SIGINT, previous))
    done = []

    def work(piece):
        done.append(piece)
        if piece == 3:
            signal.raise_signal(signal.SIGINT)
        time.sleep(0.01)

    with threadpool_limits(limit), pytest.raises(KeyboardInterrupt):
        list(each_piece(work, range(2000)))
    assert len(done) < 2000


@pytest.mark.parametrize("limit", [1, 2])
def test_threads_follow_the_limit_of_blas(limit):
    meeting = threading.Barrier(limit, timeout=60)

    def work(piece):
        meeting.wait()
        return piece, threading.get_ident()

    with threadpool_limits(limit):
        pieces, threads = zip(*each_piece(work, range(6)), strict=True)
    assert pieces == tuple(range(6))
    assert len(set(threads)) == limit


@pytest.mark.parametrize(("patience", "is_terminal"), [(-1, True), (-1, False), (600, True)])
def test_bar_shows_only_on_a_long_job_in_a_terminal(patience, is_terminal, monkeypatch):
    screen = io.StringIO()
    screen.isatty = lambda: is_terminal
    monkeypatch.setattr("sys.stderr", screen)
    monkeypatch.setattr(progress, "PATIENCE", patience)
    assert list(each_piece(abs, range(5), threaded=False)) == list(range(5))
    assert ("pass over X" in screen.getvalue()) == (patience < 0 and is_terminal)
