"""Running a job for each task on an executor, with few of them in flight."""

import contextlib
import os
import queue
import time
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import BrokenExecutor, Executor, Future
from typing import Any, NamedTuple

from quantize.atomic import is_partial, remove_if_abandoned
from quantize.batch.job import Job
from quantize.batch.tasks import InputFiles, Outcome, Task, unprocessed
from quantize.errors import QuantizeError, cause

_LOCK_SECONDS = 0.2  # Within this, whoever makes a partial file has locked it.
_CHECK_SECONDS = 1


class Workers(NamedTuple):
    executor: Executor
    size: int  # How many jobs they run at once.
    base: str = ""  # Our working folder, if it may not be theirs.
    check: Callable[[], object] = lambda: None  # Raises if waiting for them is in vain.


def run_tasks(workers: Workers, job: Job[Any], tasks: Sequence[Task]) -> Iterator[Outcome]:
    """The outcomes, as they come."""
    crowded = len(tasks) >= workers.size > 1 or bool(workers.base)
    job, inputs = job.under(crowded=crowded, base=workers.base), InputFiles(tasks)
    running: dict[Future[Outcome], Task] = {}
    finished: queue.SimpleQueue[Future[Outcome]] = queue.SimpleQueue()

    def next_outcome() -> Outcome:
        while True:
            with contextlib.suppress(queue.Empty):
                future = finished.get(timeout=_CHECK_SECONDS)
                break
            workers.check()
        task = running.pop(future)
        try:
            return future.result()
        except BrokenExecutor:
            raise
        except Exception as error:  # Jobs raise nothing, so a worker was lost.
            workers.check()
            return unprocessed(task, "failed", f"its worker failed: {cause(error)}")

    try:
        for task in tasks:
            if outcome := job.screen(task) or _overwrites_input(job, task, inputs):
                yield outcome
                continue
            running[future := workers.executor.submit(job, task)] = task
            future.add_done_callback(finished.put)
            while len(running) >= 3 * workers.size or not finished.empty():
                yield next_outcome()
        while running:
            yield next_outcome()
    except BrokenExecutor as error:
        raise QuantizeError("a worker was killed; --skip-existing finishes the job") from error
    except QuantizeError:
        raise
    except Exception:
        workers.check()
        raise


def _overwrites_input(job: Job[Any], task: Task, inputs: InputFiles) -> Outcome | None:
    for path in job.possible_outputs(task) if job.policy.force else ():
        if (other := inputs.at(path)) and other is not inputs.at(task.input):
            return unprocessed(task, "failed", f"{path} would replace the input {other.input}")
    return None


def sweep(tasks: Sequence[Task]) -> None:
    """Remove what killed writes left in the folders that a search has filled."""
    places = {task.place for task in tasks if task.place.walked}
    partials = []
    for folder in {place.target or place.source for place in places}:
        with contextlib.suppress(OSError), os.scandir(folder) as listing:
            partials += [entry.path for entry in listing if is_partial(entry.name)]
    if partials:
        time.sleep(_LOCK_SECONDS)
    for path in partials:
        remove_if_abandoned(path)
