"""The order of a palette's entries, which costs or saves bytes."""

import numpy as np

from quantize.colour.spaces import LUMA
from quantize.formats.picture import IndexedImage
from quantize.kernels import histogram
from quantize.pixels import OPAQUE, VISIBLE, among, unpack

_SMALL = 1 << 17  # Pixels up to which unused entries are worth looking for.


def ordered(palette: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """Translucent entries first, for a short tRNS; then dark to light, which suits PNG's filters.

    The commonest colour at the sides leads, since index 0 joins runs across the filter byte.
    """
    sides, counts = np.unique(pixels[:, [0, -1]], return_counts=True)
    leads = (palette == sides[counts.argmax()]) & (counts.max() > len(pixels) // 2)
    luma = unpack(palette)[:, :3] @ LUMA
    return palette[np.lexsort((palette, luma, palette >> 24, ~leads, palette >= OPAQUE))]


def in_use(indices: np.ndarray, entries: int) -> np.ndarray:
    """Whether any pixel takes each entry."""
    used = np.zeros(entries, bool)
    histogram.mark_used(indices.ravel(), used.view(np.uint8))
    return used


def compacted(
    indexed: IndexedImage, keep: np.ndarray, pixels: np.ndarray, *, thoroughly: bool
) -> IndexedImage:
    """In order again, and without the entries that no pixel took, but for `keep`.

    In a large photo those are few and make no difference, so are not looked for.
    """
    palette, indices = indexed.palette, indexed.indices
    if indices.size > _SMALL and len(palette) > 32 and not thoroughly:
        return indexed
    used = in_use(flat := np.ascontiguousarray(indices).reshape(-1), len(palette))
    # A transparent entry marks where a frame repeats the last.
    used |= among(palette, keep) | ((palette < VISIBLE) & (len(indexed.frames) > 1))
    kept = ordered(palette[used], pixels)
    if np.array_equal(kept, palette):
        return indexed
    numbers, result = (
        (palette[:, None] == kept).argmax(axis=1).astype(np.uint8),
        np.empty_like(flat),
    )
    histogram.renumber(flat, numbers, result)
    return IndexedImage(kept, result.reshape(indexed.frames.shape))
