"""Running a job for each task on an executor, with few of them in flight."""

import contextlib
import os
import queue
import time
from collections.abc import Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import Any, NamedTuple

from quantize.atomic import is_partial
from quantize.batch.job import Job
from quantize.batch.tasks import Outcome, Task, unprocessed
from quantize.errors import QuantizeError, cause

_WRITE_SECONDS = 0.5  # A partial file that lasts longer than this is not being written.


class Crew(NamedTuple):
    executor: Executor
    hands: int  # How many jobs it runs at once.
    base: str = ""  # Our working folder, if it may not be theirs.

    def run(self, job: Job[Any], tasks: Sequence[Task]) -> Iterator[Outcome]:
        """The outcomes, as they come."""
        job = job.under(crowded=len(tasks) >= self.hands > 1 or bool(self.base), base=self.base)
        flying: dict[Future[Outcome], Task] = {}
        landed: queue.SimpleQueue[Future[Outcome]] = queue.SimpleQueue()

        def land() -> Outcome:
            task = flying.pop(future := landed.get())
            try:
                return future.result()
            except Exception as error:  # Jobs raise nothing, so a worker was lost.
                return unprocessed(task, "failed", f"its worker failed: {cause(error)}")

        for task in tasks:
            if outcome := job.screen(task):
                yield outcome
                continue
            try:
                flying[future := self.executor.submit(job, task)] = task
            except BrokenExecutor as error:
                raise QuantizeError(
                    "a worker was killed; --skip-existing finishes the job"
                ) from error
            future.add_done_callback(landed.put)
            while len(flying) >= 3 * self.hands or not landed.empty():
                yield land()
        while flying:
            yield land()


def sweep(tasks: Sequence[Task]) -> None:
    """Remove what killed writes left in the folders that a search has filled."""
    places = {task.place for task in tasks if task.place.walked}
    remains = []
    for folder in {place.target or place.source for place in places}:
        with contextlib.suppress(OSError), os.scandir(folder) as listing:
            remains += [entry.path for entry in listing if is_partial(entry.name)]
    if remains:
        time.sleep(_WRITE_SECONDS)
    for path in remains:
        with contextlib.suppress(OSError):
            os.unlink(path)
