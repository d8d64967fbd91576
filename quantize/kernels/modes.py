"""A histogram of colours on a 32 x 32 x 32 grid, and the islands that its cells form."""

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import (
    Floats,
    Floats2,
    Ints,
    Longs,
    Longs2,
    Out,
    Pixels2,
    helper,
)
from quantize.jit.simd import WIDTH, floats, minimum, reduce_min
from quantize.kernels.colour import channel
from quantize.kernels.nearest import point_at, squared_distances

SIDE = 32
CELLS = SIDE**3
SEEN = 128 << 24  # The least packed pixel whose colour counts. Under less alpha it is unreliable.
# After the sums of red, green and blue. TILES has a bit for each of 8 x 8 parts of the picture.
COUNT, TILES, COLUMNS = range(3, 6)


@helper
def cell_of(pixel: int) -> np.uint64:
    return np.uint64(pixel >> 3 & 0x1F | pixel >> 6 & 0x3E0 | pixel >> 9 & 0x7C00)


@kernel
def add_to_histogram(pixels: Pixels2, cells: Out[Longs2]) -> None:
    """Add the pixels to `cells`, which is CELLS x COLUMNS."""
    height, width = pixels.shape
    for y in range(height):
        for column in range(8):
            tile = np.int64(np.uint64(1) << np.uint64(8 * (8 * y // height) + column))
            for pixel in pixels[y, column * width // 8 : (column + 1) * width // 8]:
                if pixel >= SEEN:
                    row = cells[cell_of(pixel)]
                    for number in range(3):
                        row[number] += channel(pixel, number)
                    row[COUNT] += 1
                    row[TILES] |= tile


@helper
def _peak(parents: Ints, cell: int) -> int:
    while parents[cell] != cell:
        parents[cell] = parents[parents[cell]]
        cell = parents[cell]
    return cell


@kernel
def find_islands(order: Longs, counts: Longs, depth: int, parents: Out[Ints]) -> None:
    """Point each cell in `order`, fullest first, at the peak of its island. `parents` starts as -1.

    Touching cells join, unless the lower of their peaks is `depth` times as full as the pass
    between them (Chazal et al., 2013). A thin bridge of blended pixels then joins nothing.
    """
    for cell in order:
        parents[cell], fullest = cell, 0
        for joining in range(2):  # First climb to the fullest neighbour, then look for passes.
            for step in range(27):
                red, green = cell % SIDE + step % 3 - 1, cell // SIDE % SIDE + step // 3 % 3 - 1
                blue = cell // SIDE**2 + step // 9 - 1
                other = red + SIDE * (green + SIDE * blue)
                if not 0 <= red | green | blue < SIDE or other == cell or parents[other] < 0:
                    continue
                if joining:
                    own, peak = _peak(parents, cell), _peak(parents, other)
                    low, high = (own, peak) if counts[own] < counts[peak] else (peak, own)
                    if counts[low] < depth * counts[cell]:
                        parents[low] = high
                elif counts[other] > fullest:
                    parents[cell], fullest = other, counts[other]
    for cell in order:
        parents[cell] = _peak(parents, cell)


@kernel
def measure_gaps(points: Floats2, others: Floats2, squares: Out[Floats]) -> None:
    """Lower each point's squared distance to that from the nearest of `others`, which is padded."""
    for i in range(len(squares)):
        best = floats(squares[i])
        for first in range(0, others.shape[1], WIDTH):
            best = minimum(squared_distances(others, first, point_at(points, i)), best)
        squares[i] = reduce_min(best)
