"""Who runs the jobs: threads, forked processes or a cluster."""

import contextlib
import sys
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import AbstractContextManager

from quantize.batch.scheduling import Crew
from quantize.batch.tasks import Task

_MANY_FILES = 64  # From so many, processes repay their start. Only Linux forks safely.


def crew_for(
    tasks: Sequence[Task], jobs: int, scheduler: str | None
) -> AbstractContextManager[Crew]:
    if scheduler:
        from quantize.batch.dask import cluster_crew

        return cluster_crew(scheduler)
    if jobs > 1 and len(tasks) >= _MANY_FILES and sys.platform == "linux":
        from quantize.batch.forking import forked_crew

        return forked_crew(jobs)
    return _threaded_crew(jobs)


@contextlib.contextmanager
def _threaded_crew(jobs: int) -> Iterator[Crew]:
    """Even one file runs on a thread, which leaves the main one free to hear Ctrl-C."""
    executor = ThreadPoolExecutor(jobs)
    try:
        yield Crew(executor, jobs)
    finally:
        executor.shutdown(wait=False, cancel_futures=True)
