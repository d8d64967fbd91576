"""Local statistics of a picture, from which follows how well each part hides errors."""

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import Floats, Floats2, Out, Pixels2
from quantize.kernels.colour import channel, f32

BLOCK_SHIFT = 2
BLOCK = 1 << BLOCK_SHIFT
_SHARE = 1 / BLOCK**2  # Of a pixel in its block.


@kernel
def block_moments(
    pixels: Pixels2, columns: Out[Floats2], means: Out[Floats2], variances: Out[Floats2]
) -> None:
    """The mean and variance of luma, as seen on mid grey, in each block.

    `columns` is scratch: 2 x the width rounded up to whole blocks.
    """
    height, width = pixels.shape
    sums, squares = columns[0], columns[1]
    for row in range(len(means)):
        for x in range(width):
            sums[x] = squares[x] = 0
        for y in range(row * BLOCK, (row + 1) * BLOCK):
            line = pixels[min(y, height - 1)]
            for x in range(width):
                pixel = line[x]
                luma = f32(channel(pixel, 0)) * f32(0.27) + f32(channel(pixel, 1)) * f32(0.65)
                luma += f32(channel(pixel, 2)) * f32(0.08) - f32(128)
                luma *= f32(channel(pixel, 3)) * f32(1 / 255)
                sums[x] += luma
                squares[x] += luma * luma
        for x in range(width, len(sums)):
            sums[x], squares[x] = sums[width - 1], squares[width - 1]
        for column in range(means.shape[1]):
            mean = square = f32(0)
            for offset in range(BLOCK):
                mean += sums[column * BLOCK + offset] * f32(_SHARE)
                square += squares[column * BLOCK + offset] * f32(_SHARE)
            means[row, column], variances[row, column] = mean, max(square - mean * mean, f32(0))


@kernel
def blur(plane: Floats2, window: Floats, line: Out[Floats], blurred: Out[Floats2]) -> None:
    """A separable blur that repeats the edges. `line` is scratch: the width plus len(window)."""
    (height, width), radius = plane.shape, len(window) // 2
    middle = line[radius : radius + width]
    for y in range(height):
        for x in range(width):
            middle[x] = blurred[y, x] = 0
        for tap in range(len(window)):
            source, weight = plane[min(max(y + tap - radius, 0), height - 1)], window[tap]
            for x in range(width):
                middle[x] += source[x] * weight
        for x in range(radius):
            line[x], line[radius + width + x] = middle[0], middle[width - 1]
        for tap in range(len(window)):
            source, weight = line[tap:], window[tap]
            for x in range(width):
                blurred[y, x] += source[x] * weight
