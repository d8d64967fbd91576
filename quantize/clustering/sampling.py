"""Standing a few weighted pixels in for many, without losing a rare colour."""

import functools

import numpy as np

from quantize.kernels import histogram
from quantize.kernels.histogram import CellHistogram, Sample, Weights
from quantize.threads import parallel_map, strips

# The best centroids crowd as density to the power 3/5 (Zador, 1982). Sampling alike gives each
# about as many points, where a plain sample starves those of rare colours.
_DENSITY_POWER = 0.6
_VISITS = 2  # Pixels looked at for each one taken, at the least.
_BAND_PIXELS = 1 << 21


class Sampler:
    """Draws samples of any size from one histogram pass over every pixel."""

    def __init__(self, pixels: np.ndarray, weights: Weights, seed: int, jobs: int = 1) -> None:
        self.pixels, self._weights, self._seed = pixels, weights, seed * 1_000_003 % 2**40
        bands = strips(pixels, _BAND_PIXELS)
        self._histogram = functools.reduce(_joined, parallel_map(self._histogram_of, bands, jobs))
        self.transparent = bool(self._histogram.numbers[histogram.CELLS])

    def _histogram_of(self, rows: slice) -> CellHistogram:
        room = histogram.CELLS + 1
        coarse = CellHistogram(np.zeros(room, np.int32), np.empty(room), np.empty(room, np.int64))
        occupied = histogram.histogram_cells(
            self.pixels, rows.start, rows.stop, self._weights, coarse
        )
        return CellHistogram(coarse.numbers, coarse.totals[:occupied], coarse.members[:occupied])

    def draw(self, size: int) -> Sample:
        """About `size` pixels, with weights that sum to the whole image's."""
        totals = np.maximum(self._histogram.totals, 1e-30)
        stride = max(1, self.pixels.size // (size * _VISITS))
        shares = totals**_DENSITY_POWER
        cells = np.zeros((len(totals), 3), np.float32)
        cells[:, 0] = size * shares / shares.sum() * stride / totals
        room = size + size // 4 + 2 * len(totals)
        sample = Sample(*(np.empty(room, dtype) for dtype in (np.int64, np.uint32, np.float32)))
        count = histogram.draw_sample(
            self.pixels, self._weights, self._histogram, stride, self._seed, cells, sample
        )
        return Sample(*(column[:count] for column in sample))


def _joined(first: CellHistogram, second: CellHistogram) -> CellHistogram:
    """It takes over the numbers of the first."""
    cells = np.flatnonzero(second.numbers)
    new = cells[first.numbers[cells] == 0]
    first.numbers[new] = len(first.totals) + 1 + np.arange(len(new))
    totals = np.pad(first.totals, (0, len(new)))
    totals[first.numbers[cells] - 1] += second.totals[second.numbers[cells] - 1]
    members = np.append(first.members, second.members[second.numbers[new] - 1])
    return CellHistogram(first.numbers, totals, members)
