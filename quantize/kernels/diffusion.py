"""Error diffusion with any small stencil, and a pattern that sways its choices."""

from typing import NamedTuple

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import (
    Bytes2,
    Floats,
    Floats2,
    Floats3,
    Ints,
    Ints2,
    Out,
    Pixels2,
    helper,
)
from quantize.kernels.colour import Space, channel, f32, project_row
from quantize.kernels.histogram import Table, number_of
from quantize.kernels.nearest import Grid, Point, cell_key, nearest, point_at
from quantize.pixels import OPAQUE

_BARELY_CLEAR = -1e-3  # Error must not make a translucent pixel pass for an opaque one.
_GREY = 3  # The most spread in the levels of a grey pixel.


class Dither(NamedTuple):
    # The shares of error that go ahead, two ahead, down behind, down, down ahead, and two down.
    stencil: Floats
    serpentine: int  # Whether every other row runs from right to left.
    pattern: Floats2  # Its width is a power of two.
    swing: Floats  # What one unit of the pattern adds to each feature, for the choice alone.
    bounds: Floats2  # 2 x 4: the least and the greatest feature that a pixel may ask for.
    limit: float  # The most error that it takes on.
    greys: Ints2  # 256 x 2: the only entries that a grey of each level may take, or -1.


@helper
def _squares(point: Point, other: Point) -> np.float32:
    total = f32(0)
    for axis in range(4):
        total += (point[axis] - other[axis]) ** 2
    return total


@helper
def _grey_level(pixel: int) -> int:
    red, green, blue = channel(pixel, 0), channel(pixel, 1), channel(pixel, 2)
    grey = max(red, green, blue) - min(red, green, blue) <= _GREY and pixel >= OPAQUE
    return int(green) if grey else -1


@helper
def _bounded(dither: Dither, here: Floats2, axis: int, at: int, own: np.float32) -> np.float32:
    wanted = here[axis, np.uint64(at + 2)] + here[axis, np.uint64(at)] * dither.stencil[1]
    wanted += here[axis, np.uint64(at + 1)] * dither.stencil[0]
    wanted = min(max(wanted, own - dither.limit), own + dither.limit)
    return min(max(wanted, dither.bounds[0, axis]), dither.bounds[1, axis])


@kernel
def diffuse(
    pixels: Pixels2,
    pattern_rows: Ints,
    space: Space,
    grid: Grid,
    pins: Table,
    dither: Dither,
    features: Out[Floats2],
    errors: Out[Floats3],
    indices: Out[Bytes2],
) -> None:
    """`indices` takes the last of the rows: any before those only warm up the errors.

    Scratch: `features` is 4 x width, and `errors` is 2 x 4 x (width + 3), zeroed.
    """
    (height, width), stencil, swing = pixels.shape, dither.stencil, dither.swing
    for y in range(height):
        row, chosen = pixels[y], indices[max(y - height + len(indices), 0)]
        above, here = errors[(y + 1) % 2], errors[y % 2]  # The pixel at step i is at i + 2.
        pattern, backwards = dither.pattern[pattern_rows[y]], dither.serpentine and y % 2
        project_row(row, space, features)
        for axis in range(4):
            for i in range(width):
                j = np.uint64(width - 1 - i if dither.serpentine else i)
                diffused = above[axis, j + np.uint64(3)] * stencil[2]
                diffused += above[axis, j + np.uint64(2)] * stencil[3]
                diffused += (
                    above[axis, j + np.uint64(1)] * stencil[4] + here[axis, i + 2] * stencil[5]
                )
                here[axis, i + 2] = (
                    features[axis, np.uint64(width - 1 - i if backwards else i)] + diffused
                )
        pin, last, level = -1, -1, -1
        for i in range(width):
            x = np.uint64(width - 1 - i if backwards else i)
            if row[x] != last:
                pin, last, level = number_of(pins, row[x]), row[x], _grey_level(row[x])
            if pin >= 0:
                chosen[x] = pin
                for axis in range(4):
                    here[axis, i + 2] = 0
                continue
            alpha = (
                min(_bounded(dither, here, 3, i, features[3, x]), f32(_BARELY_CLEAR))
                if features[3, x]
                else f32(0)
            )
            wanted = (
                _bounded(dither, here, 0, i, features[0, x]),
                _bounded(dither, here, 1, i, features[1, x]),
                _bounded(dither, here, 2, i, features[2, x]),
                alpha,
            )
            sway = pattern[x & np.uint64(len(pattern) - 1)]
            point = (
                wanted[0] + sway * swing[0],
                wanted[1] + sway * swing[1],
                wanted[2] + sway * swing[2],
                alpha,
            )
            if level >= 0 and dither.greys[level, 0] >= 0:
                dark, light = dither.greys[level, 0], dither.greys[level, 1]
                low, high = point_at(grid.centroids, dark), point_at(grid.centroids, light)
                chosen[x] = entry = light if _squares(point, high) < _squares(point, low) else dark
                # Its own tint makes no error, since greys could never pay that off.
                own, length = point_at(features, x), max(_squares(low, high), f32(1e-9))
                along = (_squares(own, low) - _squares(own, high)) / (length + length)
                along += f32(0.5) - f32(entry == light)
                for axis in range(4):
                    here[axis, i + 2] = wanted[axis] - own[axis] + along * (high[axis] - low[axis])
                continue
            chosen[x], _ = nearest(grid, point, cell_key(grid, point))
            for axis in range(4):
                here[axis, i + 2] = wanted[axis] - grid.centroids[axis, np.uint64(chosen[x])]
