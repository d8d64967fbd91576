"""How much the error of each 4 x 4 block shows.

It is a model of butteraugli's maximum, fitted to 715 crops of graphics, which it predicts within
about a fifth. Errors are relative changes of the cone responses.
"""

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import Bytes2, Floats2, Floats3, Out, Pixels, Pixels2, Real, helper
from quantize.kernels.colour import Space, affine, affine_row, channel, f32
from quantize.kernels.texture import BLOCK

# A block's moments: the mean square, luma's worst row or column, and the three channels' means.
_ENERGY, _LINE, _LUMA, _RED_GREEN, _BLUE, MOMENTS = range(6)
_WEIGHTS = (17200.0, 2400.0, 21500.0, 907000.0, 13100.0)
_HUE = (30.0, 0.3)  # Chroma counts in the mean square too, so that a tiny mark keeps its hue.
_VEIL = 0.4  # Light that is added to every response, so that errors in the dark count less.
_MASKING = 0.19  # For each level of luma's standard deviation.
_POWER = 0.42
_TAPS = (0.21, 0.58, 0.21)


@helper
def _responses(pixel: int, background: Real, space: Space) -> tuple[np.float32, ...]:
    cover = f32(channel(pixel, 3)) * f32(1 / 255)
    under = background * (1 - cover) + f32(0.5)
    red = space.linear[np.uint8(f32(channel(pixel, 0)) * cover + under)]
    green = space.linear[np.uint8(f32(channel(pixel, 1)) * cover + under)]
    blue = space.linear[np.uint8(f32(channel(pixel, 2)) * cover + under)]
    return (
        affine(affine_row(space.cones, 0), red, green, blue) + f32(_VEIL),
        affine(affine_row(space.cones, 1), red, green, blue) + f32(_VEIL),
        affine(affine_row(space.cones, 2), red, green, blue) + f32(_VEIL),
    )


@kernel
def measure_blocks(
    pixels: Pixels2,
    palette: Pixels,
    indices: Bytes2,
    space: Space,
    wanted: Bytes2,
    lines: Out[Floats2],
    moments: Out[Floats3],
) -> None:
    """Fill the `wanted` blocks of `moments`, which has a border. `lines` is scratch, 2 x BLOCK.

    A translucent pixel counts on black or on white, whichever shows more of its error.
    """
    height, width = pixels.shape
    for row in range(len(wanted)):
        for column in range(wanted.shape[1]):
            if not wanted[row, column]:
                continue
            energy = luma = red_green = blue = line = f32(0)
            for y in range(row * BLOCK, min((row + 1) * BLOCK, height)):
                for x in range(column * BLOCK, min((column + 1) * BLOCK, width)):
                    old, new = (
                        pixels[np.uint64(y), np.uint64(x)],
                        palette[indices[np.uint64(y), np.uint64(x)]],
                    )
                    if old == new:
                        continue
                    most, errors = f32(-1), (f32(0), f32(0), f32(0))
                    for ground in range(1 if old & new >= 0xFF000000 else 2):
                        before = _responses(old, f32(255 * ground), space)
                        after = _responses(new, f32(255 * ground), space)
                        long = (after[0] - before[0]) / (after[0] + before[0])
                        medium = (after[1] - before[1]) / (after[1] + before[1])
                        short = (after[2] - before[2]) / (after[2] + before[2])
                        if abs(long + medium) > most:
                            most = abs(long + medium)
                            errors = (
                                long + medium,
                                f32(2) * (long - medium),
                                f32(2) * short - long - medium,
                            )
                    energy += (
                        errors[0] ** 2
                        + f32(_HUE[0]) * errors[1] ** 2
                        + f32(_HUE[1]) * errors[2] ** 2
                    )
                    luma += errors[0]
                    red_green, blue = red_green + errors[1], blue + errors[2]
                    lines[0, y % BLOCK] += errors[0]
                    lines[1, x % BLOCK] += errors[0]
            for place in range(BLOCK if energy else 0):
                line = max(line, lines[0, place] ** 2, lines[1, place] ** 2)
                lines[0, place] = lines[1, place] = 0
            for number, total in enumerate((energy, line, luma, red_green, blue)):
                moments[row + 1, column + 1, number] = total * f32(1 / BLOCK**2)


@kernel
def combine(moments: Floats3, contrast: Floats2, wanted: Bytes2, errors: Out[Floats2]) -> None:
    """The error of each `wanted` block that has any, from its moments and its neighbours'."""
    for row in range(len(wanted)):
        for column in range(wanted.shape[1]):
            if not wanted[row, column]:
                continue
            total = _WEIGHTS[_LINE] * moments[row + 1, column + 1, _LINE]
            for number in range(MOMENTS if total else 0):
                if number == _LINE:
                    continue
                mean = 0.0
                for down in range(3):
                    for across in range(3):
                        near = moments[row + down, column + across, number]
                        mean += _TAPS[down] * _TAPS[across] * near
                total += _WEIGHTS[number] * (mean if number == _ENERGY else mean * mean)
            masked = total / (1 + _MASKING * contrast[row, column])
            errors[row, column] = masked**_POWER if total else 0
