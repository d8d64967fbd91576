"""How a long job tells whoever listens how far it is."""

from collections.abc import Callable, Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

# Each is given the name of the pass, the frames done, and about how many there are.
listeners: list[Callable[[str, int, int], None]] = []


def tracked(frames: Iterable[T], title: str, total: int) -> Iterator[T]:
    for done, frame in enumerate(frames, 1):
        yield frame
        for listener in listeners:
            listener(title, done, max(done, total))
