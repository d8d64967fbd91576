"""Which of a picture's colours form tiny islands, and how far those lie from the rest."""

from typing import NamedTuple

import numpy as np

from quantize.clustering.grid import to_planes
from quantize.colour.spaces import SPACES, project
from quantize.kernels import modes
from quantize.kernels.modes import CELLS, COLUMNS, COUNT, TILES
from quantize.pixels import pack

# Colours that cover less than this share are tiny. Grout and threads cover less too, but they are
# a pattern if they reach the second share and turn up in this many of the 64 tiles.
_TINY, _PATTERN, _PATTERN_TILES = 0.025, 0.005, 20
_DEPTH = 24  # How many times fuller than the pass to its neighbour an island's peak is.
_NATURAL_GAP = 20.0  # In RGB levels. The rare colours of a photograph lie up to this far apart.
_ROUNDS = 6  # Of following a chain of such colours.


class Cells(NamedTuple):
    """The occupied cells of a histogram."""

    numbers: np.ndarray
    colours: np.ndarray  # The mean of each, packed.
    counts: np.ndarray
    tiles: np.ndarray

    def are_usual(self, groups: np.ndarray, size: int, tiny: float = _TINY) -> np.ndarray:
        """For each of `size` groups of cells: whether it is too common to be a blemish."""
        shares, tiles = (
            np.bincount(groups, self.counts, size) / self.counts.sum(),
            np.zeros(size, np.uint64),
        )
        np.bitwise_or.at(tiles, groups, self.tiles.view(np.uint64))
        widespread = (shares >= _PATTERN) & (np.bitwise_count(tiles) >= _PATTERN_TILES)
        # Where every group is tiny, as in a chart of swatches, the ordinary ones are not.
        return widespread | (shares >= min(tiny, _half_mass_share(shares) / 4))

    def only(self, chosen: np.ndarray) -> "Cells":
        return Cells(
            self.numbers[chosen], self.colours[chosen], self.counts[chosen], self.tiles[chosen]
        )


def _half_mass_share(shares: np.ndarray) -> float:
    """The share of the group in which the median pixel lies."""
    rising = np.sort(shares[shares > 0])
    return float(rising[np.searchsorted(np.cumsum(rising), 0.5)])


class Histogram:
    def __init__(self) -> None:
        self._table = np.zeros((CELLS, COLUMNS), np.int64)

    def add(self, pixels: np.ndarray) -> "Histogram":
        modes.add_to_histogram(pixels, self._table)
        return self

    def cells(self) -> Cells:
        numbers = np.flatnonzero(self._table[:, COUNT])
        rows = self._table[numbers]
        means = np.rint(rows[:, :COUNT] / rows[:, COUNT, None]).astype(np.uint8)
        return Cells(numbers, pack(means), rows[:, COUNT].copy(), rows[:, TILES].copy())


def find_islands(cells: Cells) -> tuple[np.ndarray, np.ndarray]:
    """For each cell: whether its island is tiny, and that island's gap beyond a natural one."""
    counts, peaks = np.zeros(CELLS, np.int64), np.full(CELLS, -1, np.int32)
    counts[cells.numbers] = cells.counts
    modes.find_islands(
        cells.numbers[np.argsort(-cells.counts, kind="stable")], counts, _DEPTH, peaks
    )
    names, groups = np.unique(peaks[cells.numbers], return_inverse=True)
    tiny = ~cells.are_usual(groups, len(names))[groups]
    gaps, apart, shore = np.zeros(len(groups)), np.flatnonzero(tiny), cells.colours[~tiny]
    distances = np.full(len(groups), np.inf)
    for _ in range(_ROUNDS):
        if not (len(shore) and len(apart)):
            break
        distances[apart] = np.minimum(distances[apart], _distances(cells.colours[apart], shore))
        which, weights = groups[apart], cells.counts[apart]
        means = (
            np.bincount(which, weights * distances[apart])[which]
            / np.bincount(which, weights)[which]
        )
        gaps[apart] = np.maximum(means - _NATURAL_GAP, 0)
        shore, apart = cells.colours[apart[gaps[apart] == 0]], apart[gaps[apart] > 0]
    return tiny, gaps


def gaps_from(cells: Cells, known: Cells) -> np.ndarray:
    """How far each cell lies from any known one, beyond a natural gap."""
    gaps, new = np.zeros(len(cells.numbers)), ~np.isin(cells.numbers, known.numbers)
    gaps[new] = np.maximum(_distances(cells.colours[new], known.colours) - _NATURAL_GAP, 0)
    return gaps


def _distances(colours: np.ndarray, others: np.ndarray) -> np.ndarray:
    squares, rgb = np.full(len(colours), np.inf, np.float32), SPACES["rgb"]
    modes.measure_gaps(project(colours, rgb), to_planes(project(others, rgb).T), squares)
    return np.sqrt(squares)
