"""What texture is made of: the energies of gradients and of spots, summed over cells."""

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import Floats2, Floats3, Out, Pixels2
from quantize.kernels.colour import channel, f32

ENERGIES = 6  # Four directions, bright spots and dark ones.
CELL = 4  # Pixels to a side.


@kernel
def split_colours(pixels: Pixels2, luma: Out[Floats2], sums: Out[Floats3]) -> None:
    """Fill `luma`, and add luma and two axes of chroma to the cells of `sums`."""
    for y in range(len(luma)):
        row, line = pixels[y], luma[y]
        for x in range(len(line)):
            line[x] = f32(2 * channel(row[x], 0) + 5 * channel(row[x], 1) + channel(row[x], 2)) / 8
        for cell in range(sums.shape[2]):
            red = green = blue = np.int32(0)
            for offset in range(CELL):
                pixel = row[np.uint64(CELL * cell + offset)]
                red, green = red + channel(pixel, 0), green + channel(pixel, 1)
                blue += channel(pixel, 2)
            sums[0, y // CELL, cell] += f32(2 * red + 5 * green + blue) * f32(1 / 8)
            sums[1, y // CELL, cell] += f32(red - green)
            sums[2, y // CELL, cell] += f32(red + green - 2 * blue) * f32(0.5)


@kernel
def add_energies(luma: Floats2, side: int, lines: Out[Floats2], sums: Out[Floats3]) -> None:
    """For cells of `side` pixels. `lines` is zeroed scratch, ENERGIES x the width."""
    height, width = luma.shape
    for y in range(height):
        middle = min(max(y, 1), height - 2)
        above, here, below = luma[middle - 1], luma[middle], luma[middle + 1]
        across, down, falling = lines[0, 1:], lines[1, 1:], lines[2, 1:]
        rising, bright, dark = lines[3, 1:], lines[4, 1:], lines[5, 1:]
        for x in range(width - 2):
            across[x] += (here[x + 2] - here[x]) ** 2
            down[x] += (below[x + 1] - above[x + 1]) ** 2
        for x in range(width - 2):
            falling[x] += (below[x + 2] - above[x]) ** 2
            rising[x] += (below[x] - above[x + 2]) ** 2
        for x in range(width - 2):
            ring = above[x] + above[x + 1] + above[x + 2] + here[x] + here[x + 2]
            spot = here[x + 1] - (ring + below[x] + below[x + 1] + below[x + 2]) * f32(1 / 8)
            bright[x] += max(spot, f32(0)) ** 2 * f32(4)
            dark[x] += min(spot, f32(0)) ** 2 * f32(4)
        for kind in range(ENERGIES if y % side == side - 1 else 0):
            line, cells = lines[kind], sums[kind, y // side]
            line[0], line[width - 1] = line[1], line[width - 2]
            for offset in range(side):
                for cell in range(len(cells)):
                    cells[cell] += line[np.uint64(cell * side + offset)]
            for x in range(width):
                line[x] = 0
