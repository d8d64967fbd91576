"""Forked workers, for the many small files on which threads would queue for the GIL."""

import contextlib
import multiprocessing
import multiprocessing.connection
import os
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ProcessPoolExecutor

from quantize.atomic import abandon_writes
from quantize.batch import budget
from quantize.batch.scheduling import Crew
from quantize.jit import cache


@contextlib.contextmanager
def forked_crew(jobs: int) -> Iterator[Crew]:
    context = multiprocessing.get_context("fork")
    cache.load_declared()  # Once, not in every worker.
    budget.share(context)
    # The workers leave when this pipe closes, which it also does if we are killed.
    lifeline, ours = os.pipe()
    executor = ProcessPoolExecutor(jobs, context, _follow, (lifeline, ours))
    try:
        yield Crew(executor, jobs)
    finally:
        workers = [worker.sentinel for worker in multiprocessing.active_children()]
        os.close(ours)
        os.close(lifeline)
        for worker in workers:
            multiprocessing.connection.wait([worker], timeout=0.5)


def _follow(lifeline: int, theirs: int) -> None:
    def watch() -> None:
        os.read(lifeline, 1)
        abandon_writes()
        os._exit(0)

    os.close(theirs)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    threading.Thread(target=watch, daemon=True).start()
