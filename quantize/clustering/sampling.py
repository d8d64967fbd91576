"""Standing a few weighted pixels in for many, without losing a rare colour."""

import numpy as np

from quantize.kernels import census
from quantize.kernels.census import Sample, Tally, Weights

# The best centroids crowd as density to the power 3/5 (Zador, 1982). Sampling alike gives each
# about as many points, where a plain sample starves those of rare colours.
_DENSITY_POWER = 0.6
_VISITS = 3  # Pixels looked at for each one taken, at the least.


class Sampler:
    """Draws samples of any size from one histogram pass over every pixel."""

    def __init__(self, pixels: np.ndarray, weights: Weights, seed: int) -> None:
        self._pixels, self._weights, self._seed = pixels, weights, seed * 1_000_003 % 2**40
        room = census.CELLS + 1
        tally = Tally(np.zeros(room, np.int32), np.empty(room), np.empty(room, np.int64))
        occupied = census.tally_cells(pixels, weights, tally)
        self._tally = Tally(tally.numbers, tally.totals[:occupied], tally.members)
        self.transparent = bool(tally.numbers[census.CELLS])

    def draw(self, size: int) -> Sample:
        """About `size` pixels, with weights that sum to the whole image's."""
        totals = np.maximum(self._tally.totals, 1e-30)
        stride = max(1, self._pixels.size // (size * _VISITS))
        shares = totals**_DENSITY_POWER
        cells = np.zeros((len(totals), 3), np.float32)
        cells[:, 0] = size * shares / shares.sum() * stride / totals
        room = size + size // 4 + 2 * len(totals)
        sample = Sample(*(np.empty(room, dtype) for dtype in (np.int64, np.uint32, np.float32)))
        count = census.draw_sample(
            self._pixels, self._weights, self._tally, stride, self._seed, cells, sample
        )
        return Sample(*(column[:count] for column in sample))
