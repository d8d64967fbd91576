"""Undoing PNG's row filters, straight into packed pixels.

A pixel needs those to its left and above, so eight rows go at once, each a pixel behind the last.
"""

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import Bytes2, Ints, Out, Pixels2, helper
from quantize.jit.simd import (
    WIDTH,
    Lanes,
    ints,
    lane_numbers,
    load,
    maximum,
    minimum,
    select,
    shift_in,
    store,
)

_SUB, _UP, _AVERAGE, _PAETH = range(1, 5)


@helper
def _guess(kinds: Lanes, left: Lanes, above: Lanes, corner: Lanes) -> Lanes:
    """Paeth's choice takes one threshold here, instead of three distances."""
    low, high, pivot = minimum(left, above), maximum(left, above), corner * 3 - above - left
    paeth = select(pivot <= low, high, select(high <= pivot, low, corner))
    plain = select(kinds == _SUB, left, select(kinds == _UP, above, 0))
    return select(kinds == _PAETH, paeth, select(kinds == _AVERAGE, (left + above) >> 1, plain))


@kernel
def unfilter(lines: Bytes2, skewed: Out[Ints], pixels: Out[Pixels2]) -> None:
    """From 8-bit RGB or RGBA rows, each led by a valid filter.

    `skewed` is zeroed scratch, of a register for each of the width + WIDTH steps.
    """
    height, width = pixels.shape
    channels = (lines.shape[1] - 1) // width
    filler = 255 << 24 if channels == 3 else 0
    for top in range(0, height, WIDTH):
        rows = min(WIDTH, height - top)
        for lane in range(rows):
            line = lines[top + lane]
            skewed[lane] = line[0]
            for x in range(width):
                at = line[np.uint64(x * channels + 1) :]
                word = at[0] | at[1] << 8 | at[2] << 16 | at[np.uint64(channels - 1)] << 24
                skewed[np.uint64((x + lane + 1) * WIDTH + lane)] = word
        kinds, left, corner = load(skewed, 0), ints(0), ints(0)
        for step in range(width + WIDTH - 1):
            above = shift_in(left, pixels[top - 1, step] if top and step < width else 0)
            stored, done = load(skewed, (step + 1) * WIDTH), ints(0)
            for shift in range(0, 32, 8):
                guess = _guess(
                    kinds, left >> shift & 255, above >> shift & 255, corner >> shift & 255
                )
                done |= ((stored >> shift) + guess & 255) << shift
            left, corner = select(lane_numbers() <= step, done, 0), above
            store(skewed, (step + 1) * WIDTH, left)
        for lane in range(rows):
            row = pixels[top + lane]
            for x in range(width):
                row[x] = skewed[np.uint64((x + lane + 1) * WIDTH + lane)] | filler
