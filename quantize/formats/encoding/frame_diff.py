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
    cleared: bool  # Whether its box is made transparent before the next frame.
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
    can_replace: bool = True,
) -> Iterator[Patch]:
    """Each frame as the box of its changes, whole or with the rest transparent if that is smaller.

    Where a patch cannot replace what is under it, as in a GIF, a pixel turns transparent only if
    the frame before covers it and is then cleared.
    """
    frames, clear = indexed.frames, transparent_index(indexed.palette)
    canvas = np.full(frames.shape[1:], -1, np.int16)
    for number, frame in enumerate(frames):
        changed, vanishing = frame != canvas, np.False_
        if not can_replace and clear is not None:
            vanishing = (frames[(number + 1) % len(frames)] == clear) & (frame != clear)
        box = bounding_box(changed | vanishing, align)
        ways = [(frame[box], False)]
        if number and clear is not None and (indexed.palette[frame[changed]] >= OPAQUE).all():
            ways.append((np.where(changed[box], frame[box], np.uint8(clear)), True))
        corner, cleared = (box[1].start, box[0].start), bool(vanishing.any())
        patches = (Patch(*corner, part, over, cleared, encode(part)) for part, over in ways)
        yield min(patches, key=lambda patch: len(patch.data))
        canvas[:] = frame
        if cleared:
            canvas[box] = clear or 0
