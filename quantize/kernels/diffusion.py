"""Dithering: error diffusion with any small stencil, and a threshold pattern."""

from typing import NamedTuple

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import Bytes2, Floats, Floats2, Floats3, Out, Pixels2
from quantize.kernels.colour import Space, f32, project_row
from quantize.kernels.histogram import Table, number_of
from quantize.kernels.nearest import Grid, cell_key, nearest, point_at

PATTERN_SIDE = 8
_BARELY_CLEAR = -1e-3  # Error must not make a translucent pixel pass for an opaque one.


class Dither(NamedTuple):
    # The shares of error that go right, two right, down left, down, down right, and two down.
    stencil: Floats
    pattern: Floats3  # 4 x PATTERN_SIDE x PATTERN_SIDE: added to each feature.
    bounds: Floats2  # 2 x 4: the least and the greatest feature that a pixel may ask for.


@kernel
def diffuse(
    pixels: Pixels2,
    top: int,
    space: Space,
    grid: Grid,
    pins: Table,
    dither: Dither,
    features: Out[Floats2],
    errors: Out[Floats3],
    indices: Out[Bytes2],
) -> None:
    """Dither rows that begin at row `top` of the picture. `indices` takes the last of them: any
    before those only warm up the errors.

    Scratch: `features` is 4 x width, and `errors` is 2 x 4 x (width + 3), zeroed.
    """
    (height, width), stencil = pixels.shape, dither.stencil
    for y in range(height):
        row, chosen = pixels[y], indices[max(y - height + len(indices), 0)]
        above, here = errors[(y + 1) % 2], errors[y % 2]  # Pixel x is at x + 2.
        project_row(row, space, features)
        for axis in range(4):
            pattern = dither.pattern[axis, (top + y) % PATTERN_SIDE]
            for x in range(width):
                diffused = above[axis, x + 3] * stencil[2] + above[axis, x + 2] * stencil[3]
                diffused += above[axis, x + 1] * stencil[4] + here[axis, x + 2] * stencil[5]
                here[axis, x + 2] = features[axis, x] + diffused + pattern[x & (PATTERN_SIDE - 1)]
        pin, last = -1, -1
        for x in range(width):
            if row[x] != last:
                pin, last = number_of(pins, row[x]), row[x]
            if pin >= 0:
                chosen[x] = pin
                for axis in range(4):
                    here[axis, x + 2] = 0
                continue
            for axis in range(4):
                wanted = (
                    here[axis, x + 2] + here[axis, x + 1] * stencil[0] + here[axis, x] * stencil[1]
                )
                wanted = min(max(wanted, dither.bounds[0, axis]), dither.bounds[1, axis])
                if axis == 3:
                    wanted = min(wanted, f32(_BARELY_CLEAR)) if features[3, x] else f32(0)
                features[axis, x] = wanted
            point = point_at(features, x)
            chosen[x], _ = nearest(grid, point, cell_key(grid, point))
            for axis in range(4):
                here[axis, x + 2] = point[axis] - grid.centroids[axis, np.uint64(chosen[x])]
