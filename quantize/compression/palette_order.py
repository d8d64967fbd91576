"""The order of a palette's entries, which costs or saves bytes."""

import numpy as np

from quantize.formats.picture import IndexedImage
from quantize.pixels import OPAQUE, VISIBLE, among, per_byte, unpack
from quantize.threads import strips

_LUMA = np.array([2, 5, 1, 0])
_SMALL = 1 << 17  # Pixels up to which unused entries are worth looking for.


def ordered(palette: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Translucent entries first, for a short tRNS; then dark to light, which suits PNG's filters.

    The commonest colour at the sides leads, since index 0 joins runs across the filter byte.
    """
    sides, counts = np.unique(pixels[:, [0, -1]], return_counts=True)
    leads = (palette == sides[counts.argmax()]) & (counts.max() > len(pixels) // 2)
    luma = unpack(palette) @ _LUMA
    return palette[np.lexsort((palette, luma, palette >> 24, ~leads, palette >= OPAQUE))]


def without_unused(indexed: IndexedImage, keep: np.ndarray) -> IndexedImage:
    """Drop the entries that no pixel took, but for `keep`, where that shows in the size."""
    indices, count = indexed.indices, len(indexed.palette)
    if indices.size > _SMALL and count > 32:
        return indexed
    counts = [np.bincount(indices[rows].ravel(), minlength=count) for rows in strips(indices)]
    used = np.any(counts, axis=0) | among(indexed.palette, keep)
    if len(indexed.frames) > 1:
        used |= indexed.palette < VISIBLE  # It marks where a frame repeats the last.
    if used.all() or (indices.size > _SMALL and per_byte(int(used.sum())) == per_byte(count)):
        return indexed
    frames = (np.cumsum(used) - 1).astype(np.uint8)[indexed.frames]
    return IndexedImage(indexed.palette[used], frames)
