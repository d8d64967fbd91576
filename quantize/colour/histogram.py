"""Exact colours: which ones a picture has, and looking them up."""

import numpy as np

from quantize.kernels import histogram
from quantize.kernels.histogram import Table, Weights

UNIFORM = Weights(np.ones((1, 1), np.float32), 62)


def count_colours(
    pixels: np.ndarray, limit: int, weights: Weights = UNIFORM, *, keep_hidden: bool = False
) -> tuple[np.ndarray, np.ndarray] | None:
    """The distinct colours of a picture and the weight of each, or None if there are over `limit`.

    Wholly transparent pixels are the one colour 0, unless `keep_hidden` tells them apart.
    """
    return _count(pixels, _empty_table(limit, keep_hidden), limit, weights)


def table_of(colours: np.ndarray, numbers: np.ndarray, *, keep_hidden: bool = False) -> Table:
    """A table from each colour to its number. Of repeated colours the first counts."""
    table = _empty_table(len(colours), keep_hidden)
    keys = colours if keep_hidden else np.where(colours >> 24, colours, np.uint32(0))
    firsts = np.sort(np.unique(keys, return_index=True)[1])
    _count(keys[None, firsts], table, len(colours) + 1, UNIFORM)
    taken = table.numbers >= 0
    table.numbers[taken] = numbers[firsts][table.numbers[taken]]
    return table


def look_up(pixels: np.ndarray, table: Table, missing: int = 0) -> np.ndarray:
    numbers = np.empty(pixels.shape, np.uint8)
    histogram.look_up(pixels.reshape(-1), table, missing, numbers.reshape(-1))
    return numbers


def _empty_table(colours: int, keep_hidden: bool) -> Table:
    slots = max(64, 4 << colours.bit_length())
    return Table(np.empty(slots, np.uint32), np.full(slots, -1, np.int32), -keep_hidden)


def _count(
    pixels: np.ndarray, table: Table, limit: int, weights: Weights
) -> tuple[np.ndarray, np.ndarray] | None:
    colours, totals = np.empty(limit, np.uint32), np.zeros(limit)
    found = histogram.count_colours(pixels, weights, table, colours, totals)
    return None if found < 0 else (colours[:found], totals[:found])
