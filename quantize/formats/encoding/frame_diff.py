"""Storing only what changes from one frame to the next."""

from collections.abc import Callable, Iterator
from typing import NamedTuple

import numpy as np

from quantize.formats.picture import IndexedImage
from quantize.pixels import OPAQUE, VISIBLE, bounding_box


class Patch(NamedTuple):
    left: int
    top: int
    indices: np.ndarray
    over: bool  # Whether its transparent pixels show the frame before, or replace it.
    data: bytes


def transparent_index(palette: np.ndarray) -> int | None:
    """The first wholly transparent entry."""
    clear = np.flatnonzero(palette < VISIBLE)
    return int(clear[0]) if len(clear) else None


def smallest_patches(
    indexed: IndexedImage,
    encode: Callable[[np.ndarray], bytes],
    *,
    align: int = 1,
) -> Iterator[Patch]:
    """Each frame as the box of its changes, with the rest transparent if that is smaller."""
    frames, clear = indexed.frames, transparent_index(indexed.palette)
    for number, frame in enumerate(frames):
        changed = frame != frames[number - 1] if number else np.ones(frame.shape, bool)
        box = bounding_box(changed, align)
        ways = [(frame[box], False)]
        if number and clear is not None and (indexed.palette[frame[changed]] >= OPAQUE).all():
            ways.append((np.where(changed[box], frame[box], np.uint8(clear)), True))
        patches = (
            Patch(box[1].start, box[0].start, part, over, encode(part)) for part, over in ways
        )
        yield min(patches, key=lambda patch: len(patch.data))
