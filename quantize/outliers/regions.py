"""Flagged pixels that lie together, as regions."""

from dataclasses import dataclass

import numpy as np

from quantize.kernels.mahalanobis import join_regions
from quantize.pixels import pack, to_hex, unpack

_CELLS = 64  # Along the longer side. Specks that are about a cell apart are one defect.


@dataclass(frozen=True, slots=True)
class Region:
    box: tuple[int, int, int, int]  # Left, top, right and bottom, as Pillow crops.
    pixels: int
    hex: str  # The mean colour.
    score: float  # Of the worst pixel.
    nearest: str | None = None  # With a palette as reference: its nearest colour,
    distance: float | None = None  # and how far that is, in CIEDE2000.


def connected(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The places that are set, group by group, and where each group starts among them."""
    count = np.count_nonzero(mask)
    places, starts = np.empty(count, np.int64), np.empty(count, np.int64)
    return places, starts[: join_regions(mask.astype(np.uint8), places, starts)]


def mean_colours(colours: np.ndarray, starts: np.ndarray) -> np.ndarray:
    """Of each group of packed colours. They are opaque."""
    sums = [np.add.reduceat(plane, starts, dtype=np.int64) for plane in unpack(colours).T[:3]]
    return pack(np.rint(sums / np.diff(starts, append=len(colours))).T.astype(np.uint8))


def _gathered(mask: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """The same, where a group is all that lies in cells that touch."""
    places, side = np.flatnonzero(mask), max(2, max(mask.shape) // _CELLS)
    cells = np.zeros([-(-length // side) for length in mask.shape], bool)
    cells[own := tuple(axis // side for axis in np.divmod(places, mask.shape[1]))] = True
    filled, starts = connected(cells)
    groups = np.zeros(cells.shape, np.int32)
    groups.put(filled, np.arange(len(starts)).repeat(np.diff(starts, append=len(filled))))
    order = np.argsort(labels := groups[own], kind="stable")
    return places[order], np.searchsorted(labels[order], np.arange(len(starts)))


def find_regions(mask: np.ndarray, scores: np.ndarray, pixels: np.ndarray) -> list[Region]:
    """The worst first."""
    if not (flagged := np.count_nonzero(mask)):
        return []
    places, starts = _gathered(mask)
    corners = np.column_stack(np.divmod(places, mask.shape[1])[::-1])
    boxes = np.hstack(
        [np.minimum.reduceat(corners, starts), np.maximum.reduceat(corners, starts) + 1]
    )
    sizes, worst = np.diff(starts, append=flagged), np.maximum.reduceat(scores.take(places), starts)
    colours = mean_colours(pixels.take(places), starts)
    order = np.lexsort((-sizes, -worst))
    rows = zip(*(column[order].tolist() for column in (boxes, sizes, colours, worst)), strict=True)
    return [Region(tuple(box), size, to_hex(colour), score) for box, size, colour, score in rows]
