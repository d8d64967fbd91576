"""Undoing PNG's row filters, straight into packed pixels."""

import numpy as np

from quantize.kernels.declare import Bytes2, Out, Pixels2, helper, kernel
from quantize.kernels.lanes import Lanes, ints, lane_numbers, maximum, minimum, select, total

_SUB, _UP, _AVERAGE, _PAETH = range(1, 5)


@helper
def _paeth(left: Lanes, above: Lanes, corner: Lanes) -> Lanes:
    """Whichever is nearest to left + above - corner, by one threshold instead of three distances."""
    low, high, pivot = minimum(left, above), maximum(left, above), corner * 3 - above - left
    return select(pivot <= low, high, select(high <= pivot, low, corner))


@kernel
def unfilter(lines: Bytes2, pixels: Out[Pixels2]) -> int:
    """From 8-bit RGB or RGBA rows, each led by its filter. Returns how many filters are invalid."""
    width, invalid = pixels.shape[1], 0
    channels, shifts = (lines.shape[1] - 1) // width, (lane_numbers() & 3) << 3
    masks, filler = (
        select(lane_numbers() < channels, ints(255), 0),
        255 << 24 if channels == 3 else 0,
    )
    for y in range(len(pixels)):
        line, kind, row, before = lines[y], lines[y, 0], pixels[y], pixels[max(y - 1, 0)]
        left = corner = ints(0)
        invalid += kind > _PAETH
        for x in range(width):
            stored = line[np.uint64(x * channels + 1) :]
            word = (
                stored[0] | stored[1] << 8 | stored[2] << 16 | stored[np.uint64(channels - 1)] << 24
            )
            above, guess = ints(before[x] if y else 0) >> shifts & 255, ints(0)
            if kind == _PAETH:
                guess = _paeth(left, above, corner)
            elif kind == _AVERAGE:
                guess = (left + above) >> 1
            elif kind:
                guess = left if kind == _SUB else above
            left, corner = ((ints(word) >> shifts) + guess) & masks, above
            row[x] = total(left << shifts) | filler
    return invalid
