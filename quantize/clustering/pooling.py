"""Pooling the colours of many pictures, in bounded memory and whatever their order."""

from collections import Counter
from typing import NamedTuple

import numpy as np

from quantize.clustering.summary import LARGE_FLAT, ColourSummary, from_histogram, true_flats
from quantize.pixels import OPAQUE, VISIBLE

_SAMPLE = 1 << 14  # Colours that stand for one picture.
_MOST_COLOURS = 1 << 18  # Beyond these the pool rounds its colours, a bit at a time.
_UNIT = 1 << 20  # Weights are whole numbers of these parts, so that order cannot change a sum.
_WEIGHT_POWER = 0.25  # A picture's weight grows only so with its area, lest a small one be drowned.


class Contribution(NamedTuple):
    """One picture's part: small enough to send between machines."""

    colours: np.ndarray
    weights: np.ndarray  # n x 2 whole numbers: each colour's weight in the fit, and its area.
    flats: dict[int, int]


def contribution(colours: ColourSummary) -> Contribution:
    sample, weights = colours.sample(_SAMPLE)
    area = max(float(weights.sum()), 1e-9)
    total = _UNIT * area**_WEIGHT_POWER
    both = np.ceil(np.outer(weights, [total / area, _UNIT]))
    if colours.transparent:
        sample, both = np.append(sample, np.uint32(0)), np.vstack([both, [1, 1]])
    flats = zip(colours.flats.colours.tolist(), colours.flats.shares, strict=True)
    large = {colour: int(share * total) for colour, share in flats if share >= LARGE_FLAT}
    return Contribution(sample, both.astype(np.int64), large)


class Pool:
    def __init__(self) -> None:
        self._colours, self._weights = [np.empty(0, np.uint32)], [np.empty((0, 2), np.int64)]
        self._flats: Counter[int] = Counter()
        self._waiting = self._dropped_bits = 0

    def add(self, part: Contribution) -> None:
        self._colours.append(part.colours)
        self._weights.append(part.weights)
        self._flats.update(part.flats)
        self._waiting += len(part.colours) + 64  # An array's own size counts too.
        if self._waiting > _MOST_COLOURS:
            self._merge()

    def areas(self) -> tuple[np.ndarray, np.ndarray]:
        """The visible colours, and the pixels of each."""
        colours, weights = self._merge()
        return colours[colours >= VISIBLE], weights[colours >= VISIBLE, 1] / _UNIT

    def summary(self, seed: int) -> ColourSummary:
        colours, weights = self._merge()
        flats = np.array(sorted(self._flats.items()), np.int64).reshape(-1, 2)
        true = true_flats(flats[:, 0].astype(np.uint32), flats[:, 1], max(1, weights[:, 0].sum()))
        return from_histogram(colours, weights[:, 0] / _UNIT, true, seed)

    def _merge(self) -> tuple[np.ndarray, np.ndarray]:
        every = np.concatenate(self._colours)
        while (
            len((found := np.unique(self._rounded(every), return_inverse=True))[0]) > _MOST_COLOURS
        ):
            self._dropped_bits += 1
        weights = np.zeros((len(found[0]), 2), np.int64)
        np.add.at(weights, found[1], np.concatenate(self._weights))
        self._colours, self._weights, self._waiting = [found[0]], [weights], 0
        return found[0], weights

    def _rounded(self, colours: np.ndarray) -> np.ndarray:
        """To the middle of their cells. Alpha 0 and alpha 255 stay as they are."""
        if not self._dropped_bits:
            return colours
        step = 1 << self._dropped_bits
        rounded = colours & ~np.uint32((step - 1) * 0x01010101) | np.uint32(step // 2 * 0x01010101)
        rounded = np.where(
            colours >= OPAQUE, rounded | OPAQUE, rounded - (rounded >= OPAQUE) * VISIBLE
        )
        return np.where(colours >= VISIBLE, rounded, 0).astype(np.uint32)
