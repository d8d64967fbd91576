"""Flagged pixels that touch, as regions."""

from dataclasses import dataclass

import numpy as np

from quantize.kernels.mahalanobis import join_regions
from quantize.pixels import pack, to_hex, unpack


@dataclass(frozen=True, slots=True)
class Region:
    box: tuple[int, int, int, int]  # Left, top, right and bottom, as Pillow crops.
    pixels: int
    hex: str  # The mean colour.
    score: float  # Of the worst pixel.


def find_regions(mask: np.ndarray, scores: np.ndarray, pixels: np.ndarray) -> list[Region]:
    """The worst first."""
    if not (flagged := np.count_nonzero(mask)):
        return []
    places, starts = np.empty(flagged, np.int64), np.empty(flagged, np.int64)
    starts = starts[: join_regions(mask.astype(np.uint8), places, starts)]
    corners = np.column_stack(np.divmod(places, mask.shape[1])[::-1])
    boxes = np.hstack(
        [np.minimum.reduceat(corners, starts), np.maximum.reduceat(corners, starts) + 1]
    )
    sizes, worst = np.diff(starts, append=flagged), np.maximum.reduceat(scores.take(places), starts)
    sums = np.add.reduceat(unpack(pixels.take(places))[:, :3], starts, dtype=np.int64)
    colours = pack(np.rint(sums / sizes[:, None]).astype(np.uint8))
    order = np.lexsort((-sizes, -worst))
    rows = zip(*(column[order].tolist() for column in (boxes, sizes, colours, worst)), strict=True)
    return [Region(tuple(box), size, to_hex(colour), score) for box, size, colour, score in rows]
