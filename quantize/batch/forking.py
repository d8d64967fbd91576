"""Forked workers, for the many small files on which threads would queue for the GIL."""

import contextlib
import multiprocessing
import multiprocessing.connection
import os
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent.futures import ProcessPoolExecutor

from quantize.atomic import abandon_writes
from quantize.batch import budget
from quantize.batch.scheduling import Workers
from quantize.jit import cache


@contextlib.contextmanager
def forked_workers(jobs: int) -> Iterator[Workers]:
    context = multiprocessing.get_context("fork")
    cache.load_declared()  # Once, not in every worker.
    budget.share(context)
    # The workers leave when this pipe closes, which it also does if we are killed.
    lifeline, ours = os.pipe()
    executor = ProcessPoolExecutor(jobs, context, _follow, (lifeline, ours))
    try:
        yield Workers(executor, jobs)
    finally:
        sentinels = [worker.sentinel for worker in multiprocessing.active_children()]
        os.close(ours)
        os.close(lifeline)
        for sentinel in sentinels:
            multiprocessing.connection.wait([sentinel], timeout=0.5)


def _follow(lifeline: int, theirs: int) -> None:
    def leave_after(wait: Callable[[], object]) -> None:
        wait()
        abandon_writes()
        os._exit(0)

    os.close(theirs)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    # The executor ends the others this way when one worker dies, and waits for them.
    signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGTERM})
    for wait in (lambda: os.read(lifeline, 1), lambda: signal.sigwait({signal.SIGTERM})):
        threading.Thread(target=leave_after, args=[wait], daemon=True).start()
