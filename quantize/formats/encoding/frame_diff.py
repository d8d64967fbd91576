"""Storing only what changes from one frame to the next."""

import itertools
from collections.abc import Callable, Iterator
from typing import NamedTuple, TypeVar

import numpy as np

from quantize.formats.picture import Indexed
from quantize.pixels import OPAQUE, VISIBLE, bounding_box

Encoded = TypeVar("Encoded", bytes, bytearray)


class Patch(NamedTuple):
    left: int
    top: int
    indices: np.ndarray
    over: bool  # Whether its transparent pixels show the frame before, or replace it.


def clear_entry(palette: np.ndarray) -> int | None:
    """The first wholly transparent entry."""
    clear = np.flatnonzero(palette < VISIBLE)
    return int(clear[0]) if len(clear) else None


def smallest_patches(
    indexed: Indexed, encode: Callable[[np.ndarray], Encoded], align: int = 1
) -> Iterator[tuple[Patch, Encoded]]:
    """Each frame as a box that replaces what was there or has holes, whichever is smaller."""
    frames, clear = indexed.frames, clear_entry(indexed.palette)
    yield Patch(0, 0, frames[0], False), encode(frames[0])
    for before, frame in itertools.pairwise(frames):
        changed = before != frame
        box = bounding_box(changed, align)
        ways = [Patch(box[1].start, box[0].start, frame[box], False)]
        if clear is not None and (indexed.palette[frame[changed]] >= OPAQUE).all():
            holed = np.where(changed[box], frame[box], np.uint8(clear))
            ways.append(Patch(box[1].start, box[0].start, holed, True))
        yield min(((way, encode(way.indices)) for way in ways), key=lambda pair: len(pair[1]))
