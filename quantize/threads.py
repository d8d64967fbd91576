"""Running the pieces of one job on all the cores.

Callers cut work into pieces whose size does not depend on the core count, so results do not either.
"""

import contextvars
import os
import threading
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

if TYPE_CHECKING:
    import numpy as np

T = TypeVar("T")
R = TypeVar("R")

# Strips are remapped apart, one to a thread. Each costs a few bytes, since no match leaves it.
STRIP_PIXELS = 600_000
LEAST_STRIP = 1 << 17  # Pixels that make a thread worth starting.


def usable_cores() -> int:
    if hasattr(os, "sched_getaffinity"):
        return len(os.sched_getaffinity(0))
    return os.cpu_count() or 1


def parallel_map(work: Callable[[T], R], pieces: Sequence[T], jobs: int) -> list[R]:
    """`work` of each piece, in order, on up to `jobs` threads, the caller's among them.

    The threads last for one call, which keeps nested calls and forked children safe.
    """
    results: dict[int, R] = {}
    errors: list[BaseException] = []
    waiting = iter(range(len(pieces)))

    def drain() -> None:
        try:
            for place in waiting:
                if not errors:
                    results[place] = work(pieces[place])
        except BaseException as error:
            errors.append(error)

    contexts = (contextvars.copy_context() for _ in range(min(jobs, len(pieces)) - 1))
    helpers = [threading.Thread(target=context.run, args=[drain]) for context in contexts]
    for helper in helpers:
        helper.start()
    drain()
    for helper in helpers:
        helper.join()
    if errors:
        raise errors[0]
    return [results[place] for place in range(len(pieces))]


def spans(length: int, size: int, multiple: int = 1) -> list[slice]:
    """Cut `range(length)` into near-equal slices of about `size`, each starting on a `multiple`.

    Their number is one or even, so that two cores finish together.
    """
    count = 1 if length <= size else -(-length // (2 * size)) * 2
    step = max(1, -(-length // (count * multiple))) * multiple
    return [slice(start, min(start + step, length)) for start in range(0, length, step)]


def strips(pixels: "np.ndarray", size: int = STRIP_PIXELS) -> list[slice]:
    """Bands of rows, of about `size` pixels."""
    return spans(len(pixels), max(1, size // pixels.shape[1]))
