"""What a palette can mix: its convex hull, tabulated at the nodes of a lattice of sRGB levels.

A node's mixture is the least-norm point of a polytope, by Wolfe's (1976) algorithm. Between nodes,
interpolation is tetrahedral, which keeps greys on the lattice's diagonal.
"""

import numpy as np

from quantize.jit.dispatch import kernel, rare_kernel
from quantize.jit.signatures import (
    Bytes,
    Bytes2,
    Doubles2,
    Floats,
    Floats2,
    Ints,
    Ints2,
    Out,
    Pixels,
    Pixels2,
    helper,
)
from quantize.kernels.colour import channel, f32
from quantize.kernels.histogram import Table, number_of
from quantize.pixels import OPAQUE

CELLS = 45  # To a side. Every multiple of 17, as in #123, is then a node.
SIDE = CELLS + 1
SUPPORT = 5  # The most entries in a mixture.
# A fourth coordinate grows with an entry's squared distance. Of the mixtures that give a colour,
# it picks the one with least grain, and it moves that colour by a fraction of a level.
_GRAIN = 1e-5
_MOST_STEPS = 40
_UNMOVED = 0.3  # In levels.


@helper
def _place(level: int) -> tuple[int, np.float32]:
    cell = min(level * CELLS // 255, CELLS - 1)
    return cell, f32(level * CELLS - 255 * cell) * f32(1 / 255)


@helper
def _corners(pixel: int) -> tuple[tuple[int, ...], tuple[np.float32, ...]]:
    """The four nodes around a colour, and their weights."""
    (r, red), (g, green) = _place(pixel & 255), _place(pixel >> 8 & 255)
    b, blue = _place(pixel >> 16 & 255)
    most, least = max(red, green, blue), min(red, green, blue)
    middle = red + green + blue - most - least
    first = SIDE**2 if red == most else (SIDE if green == most else 1)
    last = 1 if blue == least else (SIDE if green == least else SIDE**2)
    low = (r * SIDE + g) * SIDE + b
    high = low + SIDE**2 + SIDE + 1
    return (low, low + first, high - last, high), (
        f32(1) - most,
        most - middle,
        middle - least,
        least,
    )


@kernel
def mark_nodes(pixels: Pixels, needed: Out[Bytes]) -> None:
    for i in range(len(pixels)):
        for node in _corners(pixels[i])[0]:
            needed[np.uint64(node)] = 1


@helper
def _dot(points: Doubles2, first: int, second: int) -> float:
    total = 0.0
    for axis in range(4):
        total += points[axis, first] * points[axis, second]
    return total


@helper
def _solve_affine(points: Doubles2, support: Ints, count: int, system: Doubles2) -> None:
    """Leave the weights of the least-norm point of the support's affine hull in the last column."""
    for row in range(count):
        for column in range(count):
            system[row, column] = _dot(points, support[row], support[column]) + 1
        system[row, SUPPORT] = 1
    total = 0.0
    for pivot in range(count):
        system[pivot, pivot] = max(system[pivot, pivot], 1e-12)
        for row in range(count):
            factor = system[row, pivot] / system[pivot, pivot] * (row != pivot)
            for column in range(SUPPORT + 1):
                system[row, column] -= factor * system[pivot, column]
    for row in range(count):
        system[row, SUPPORT] /= system[row, row]
        total += system[row, SUPPORT]
    for row in range(count):
        system[row, SUPPORT] /= total


@helper
def _settle(points: Doubles2, support: Ints, weights: Floats, count: int, system: Doubles2) -> int:
    """Move towards that point, dropping entries whose weights reach 0. Returns how many stay."""
    while True:
        _solve_affine(points, support, count, system)
        step, leaving = 1.0, -1
        for i in range(count):
            aim = system[i, SUPPORT]
            if aim < 0 and weights[i] / (weights[i] - aim) <= step:
                step, leaving = weights[i] / (weights[i] - aim), i
        for i in range(count):
            system[i, SUPPORT] = weights[i] + step * (system[i, SUPPORT] - weights[i])
            weights[i] = system[i, SUPPORT]
        if leaving < 0:
            return count
        count -= 1
        support[leaving], weights[leaving], weights[count] = support[count], weights[count], 0


@kernel
def mix(
    colours: Doubles2,
    entries: Doubles2,
    points: Out[Doubles2],
    system: Out[Doubles2],
    supports: Out[Ints2],
    shares: Out[Floats2],
) -> None:
    """For n x 6 colours and 6 x k entries, fill the zeroed n x SUPPORT `supports` and `shares`.

    Three features measure how far a mixture is from its colour, and three its grain.
    Scratch: `points` is 4 x (k + 1), and `system` is SUPPORT x (SUPPORT + 1).
    """
    k = entries.shape[1]
    for node in range(len(colours)):
        support, weights, count = supports[node], shares[node], 1
        for entry in range(k):
            squares = 0.0
            for axis in range(3):
                points[axis, entry] = entries[axis, entry] - colours[node, axis]
                squares += (entries[3 + axis, entry] - colours[node, 3 + axis]) ** 2
            points[3, entry] = 1 + _GRAIN * squares
            if points[3, entry] < points[3, support[0]]:
                support[0] = entry
        weights[0] = system[0, SUPPORT] = 1
        for _ in range(_MOST_STEPS):
            for axis in range(4):  # The mixture so far is the last of the points.
                points[axis, k] = 0
                for i in range(count):
                    points[axis, k] += system[i, SUPPORT] * points[axis, support[i]]
            least, best = _dot(points, k, k) - 1e-6, -1
            for entry in range(k):
                product = _dot(points, k, entry)
                if product < least:
                    least, best = product, entry
            if best < 0 or count == SUPPORT:
                break
            support[count], weights[count] = best, 0
            count = _settle(points, support, weights, count + 1, system)


@kernel
def clip(pixels: Pixels, moves: Floats2, own: Table, clipped: Out[Pixels]) -> None:
    """Move each opaque pixel as its nodes move, unless it is one of the palette's `own`.

    Rounding errors are carried along, lest a flat colour stay just outside the hull.
    """
    carry = f32(0), f32(0), f32(0)
    for i in range(len(pixels)):
        clipped[i] = pixel = pixels[i]
        nodes, weights = _corners(pixel)
        red = green = blue = f32(0)
        for corner in range(4):
            node = np.uint64(nodes[corner])
            red += weights[corner] * moves[node, 0]
            green += weights[corner] * moves[node, 1]
            blue += weights[corner] * moves[node, 2]
        if max(abs(red), abs(green), abs(blue)) < _UNMOVED or pixel < OPAQUE:
            continue
        if number_of(own, pixel) < 0:
            red += carry[0] + f32(channel(pixel, 0))
            green += carry[1] + f32(channel(pixel, 1))
            blue += carry[2] + f32(channel(pixel, 2))
            levels = np.rint(red), np.rint(green), np.rint(blue)
            carry = red - levels[0], green - levels[1], blue - levels[2]
            result = OPAQUE
            for axis in range(3):
                result |= min(max(int(levels[axis]), 0), 255) << 8 * axis
            clipped[i] = result


@rare_kernel
def threshold(
    pixels: Pixels2,
    pattern_rows: Ints,
    pattern: Floats2,
    rows: Ints,
    totals: Floats2,
    order: Bytes,
    pins: Table,
    indices: Out[Bytes2],
) -> None:
    """Give each opaque pixel the entry at which its mixture's running total passes the pattern.

    `totals` has a row for each node, found through `rows`, and a column for each of `order`. Its
    width and the pattern's are powers of two.
    """
    for y in range(len(pixels)):
        limits, last, pin = pattern[pattern_rows[y]], -1, -1
        for x in range(pixels.shape[1]):
            pixel = pixels[y, x]
            if pixel != last:
                pin, last = number_of(pins, pixel), pixel
            if pin >= 0:
                indices[y, x] = pin
            elif pixel >= OPAQUE:
                nodes, weights = _corners(pixel)
                limit, place, step = limits[x & (len(limits) - 1)], 0, totals.shape[1] >> 1
                while step:
                    total = f32(0)
                    for corner in range(4):
                        row = np.uint64(rows[np.uint64(nodes[corner])])
                        total += weights[corner] * totals[row, np.uint64(place + step - 1)]
                    place += step * (total <= limit)
                    step >>= 1
                indices[y, x] = order[np.uint64(place)]
