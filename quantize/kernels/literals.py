"""A row's targets, the palette's entries, and the cheapest literal between them.

Costs are in bits: R + D / lambda. The distortion D is the squared error of a noise-shaping loop,
which makes it dear at the low frequencies that the eye sees and cheap at the high ones.
"""

from typing import NamedTuple

import numpy as np

from quantize.jit.signatures import Floats, Floats2, Ints, Ints2, Out, Whole, helper
from quantize.jit.simd import WIDTH, Lanes, bitcast, floats, lane_numbers, load, minimum, reduce_min
from quantize.kernels.colour import f32
from quantize.kernels.nearest import Point

FORBIDDEN = 1e15  # The cost of a choice that breaks a guarantee.
INFINITE = 1e30
_NEIGHBOURS = 6 * WIDTH  # Entries of like luma that are tried before all the others.

# Rows of `Row.values`, four each. An entry leaves the error TARGET - STEP * its levels + the carry
# from the left.
TARGET, STEP, VALUES = 0, 4, 8
# Rows of `Row.marks`:
MASK, WANT = 0, 1  # A packed entry p may serve a pixel only if p & MASK == WANT.
PIN, RUN = 2, 3  # The entry that a pixel must take, or -1; how many from there on have that pin.
BUCKET = 4  # Where the hash table lists positions that look alike.
# The last token of the best path that ends at a pixel: a match, or at distance 0 a literal's entry.
DISTANCE, LENGTH, ENTRY, MARKS = 5, 6, 7, 8


class Row(NamedTuple):
    """The row being worked on. Planes have a few registers to spare at the end."""

    values: Out[Floats2]
    marks: Out[Ints2]
    left: Floats  # 4: the share of an error that is carried to the right.
    alpha: int  # Whether the fourth feature varies at all.


class Entries(NamedTuple):
    """The palette. A feature is held as a level from 0 to 255 across the palette's range."""

    packed: Ints  # The four levels, rounded to a byte each.
    levels: Floats2  # k x 4
    # The rest are in order of luma, and padded to whole registers.
    numbers: Ints
    planes: Floats2  # 4 x k levels.
    below: Ints  # For each luma level, how many entries are darker.
    bits: Out[Floats2]  # The cost of each as a literal: for any pixel, then for an opaque one.


@helper
def log2(values: Lanes) -> Lanes:
    """Within 0.05, read straight off the exponent and mantissa."""
    return floats(bitcast(values)) * (1 / 2**23) - 126.95


@helper
def tagged(costs: Lanes, first: int) -> Lanes:
    """Costs whose lowest byte numbers the lane, so that one minimum finds both."""
    return bitcast((bitcast(costs) & -256) | (lane_numbers() + first))


@helper
def four(values: Floats2, first: int, x: Whole) -> Point:
    return values[first, x], values[first + 1, x], values[first + 2, x], values[first + 3, x]


@helper
def best_literal(
    entries: Entries, target: Point, step: Point, opaque: bool, rival: np.float32
) -> tuple[np.float32, int]:
    """The cheapest entry and its cost, if that is below `rival`; else something no cheaper."""
    planes, bits = entries.planes, entries.bits[np.uint64(opaque)]
    count = len(bits)
    middle = entries.below[np.uint64(min(max(target[0] / step[0], f32(0)), f32(255)))]
    start = max(min(middle - _NEIGHBOURS // 2, count - _NEIGHBOURS), 0)
    stop = min(start + _NEIGHBOURS, count)
    while True:
        costs = floats(INFINITE)
        for first in range(start, stop, WIDTH):
            cost = load(bits, first)
            for axis in range(4):
                error = target[axis] - load(planes[axis], first) * step[axis]
                cost += error * error
            costs = minimum(tagged(cost, first), costs)
        best = reduce_min(costs)
        darker = target[0] - planes[0, np.uint64(start)] * step[0] if start else f32(FORBIDDEN)
        lighter = (
            planes[0, np.uint64(stop - 1)] * step[0] - target[0] if stop < count else f32(FORBIDDEN)
        )
        gap = min(darker, lighter)
        if stop - start == count or gap * gap + f32(4) >= min(best, rival):
            return best, entries.numbers[np.uint64(bitcast(best) & 255)]
        start, stop = 0, count
