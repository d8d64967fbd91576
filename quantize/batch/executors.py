"""Who runs the jobs: threads, forked processes or a cluster."""

import contextlib
import sys
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

from quantize.batch.scheduling import Workers

_MANY_FILES = 64  # From so many, processes repay their start. Only Linux forks safely.


def workers_for(files: int, jobs: int, scheduler: str | None) -> AbstractContextManager[Workers]:
    if scheduler:
        from quantize.batch.dask import dask_workers

        return dask_workers(scheduler)
    if jobs > 1 and files >= _MANY_FILES and sys.platform == "linux":
        from quantize.batch.forking import forked_workers

        return forked_workers(jobs)
    return _threads(jobs)


@contextlib.contextmanager
def _threads(jobs: int) -> Iterator[Workers]:
    """Even one file runs on a thread, which leaves the main one free to hear Ctrl-C."""
    executor = ThreadPoolExecutor(jobs)
    try:
        yield Workers(executor, jobs)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
