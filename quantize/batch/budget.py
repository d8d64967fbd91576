"""Bounding memory by the pixels in flight, however many cores there are."""

import contextlib
import threading
from collections.abc import Iterator
from types import SimpleNamespace
from typing import Any

PIXELS_IN_FLIGHT = 48_000_000  # A larger image waits until it is alone.

_state = SimpleNamespace(
    held=SimpleNamespace(value=0), turn=threading.Lock(), changed=threading.Condition()
)


def share(context: Any) -> None:
    """Make the budget one for this process and those that a multiprocessing `context` forks."""
    _state.held, _state.turn, _state.changed = (
        context.RawValue("q"),
        context.Lock(),
        context.Condition(),
    )


@contextlib.contextmanager
def holding(pixels: int) -> Iterator[None]:
    held, changed = _state.held, _state.changed
    with _state.turn, changed:  # One waits at a time, so small images cannot starve a large one.
        changed.wait_for(lambda: not held.value or held.value + pixels <= PIXELS_IN_FLIGHT)
        held.value += pixels
    try:
        yield
    finally:
        with changed:
            held.value -= pixels
            changed.notify()
