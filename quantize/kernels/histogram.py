"""Passes over every pixel: exact colour counts, flat areas, and a sample that misses no colour.

Pixel weights come as a map of blocks: pixel (y, x) weighs `weights[y >> shift, x >> shift]`.
"""

from typing import NamedTuple

import numpy as np

from quantize.jit.dispatch import kernel, rare_kernel
from quantize.jit.signatures import (
    Bytes,
    Doubles,
    Floats,
    Floats2,
    Ints,
    Longs,
    Out,
    Pixels,
    Pixels2,
    helper,
)
from quantize.pixels import VISIBLE

CELLS = 1 << 16  # Four bits a channel: a colour in a cell of its own is one worth keeping.
FLAT_SIDE = 4  # Of a block that counts as flat when it has one colour.
_GOLDEN = 0x9E3779B97F4A7C15  # 2**64 divided by the golden ratio.


class Weights(NamedTuple):
    blocks: Floats2
    shift: int


class Table(NamedTuple):
    """A hash table from colours to small numbers. Its length is a power of two, never full."""

    colours: Out[Pixels]
    numbers: Out[Ints]  # -1 marks a free slot.
    hidden: int  # Masks wholly transparent pixels: 0 makes them one colour, -1 keeps them apart.


@helper
def fibonacci_hash(key: int, bits: int) -> int:
    """Fibonacci hashing. Unsigned, since Numba leaves signed overflow undefined."""
    return np.int64(np.uint64(key) * np.uint64(_GOLDEN) >> np.uint64(64 - bits))  # type: ignore[return-value]


@helper
def _key(table: Table, pixel: int) -> int:
    return pixel if pixel >= VISIBLE else pixel & table.hidden


@helper
def _slot(table: Table, key: int) -> int:
    mask = len(table.numbers) - 1
    slot = fibonacci_hash(key, 24) & mask
    while table.numbers[slot] >= 0 and table.colours[slot] != key:
        slot = (slot + 1) & mask
    return slot


@helper
def number_of(table: Table, pixel: int) -> int:
    """The number that `table` holds for a colour, or -1."""
    return table.numbers[_slot(table, _key(table, pixel))]


@kernel
def count_colours(
    pixels: Pixels2, weights: Weights, table: Table, colours: Out[Pixels], totals: Out[Doubles]
) -> int:
    """Number the distinct colours as met and add up their weights. -1 if `colours` is too short."""
    found, number, last = 0, 0, -1
    for y in range(pixels.shape[0]):
        row, row_weights = pixels[y], weights.blocks[y >> weights.shift]
        run = 0.0
        for x in range(len(row)):
            if row[x] != last:
                totals[number] += run
                run, last = 0.0, row[x]
                key = _key(table, last)
                slot = _slot(table, key)
                if table.numbers[slot] < 0:
                    if found == len(colours):
                        return -1
                    table.colours[slot] = colours[found] = key
                    table.numbers[slot] = found
                    found += 1
                number = table.numbers[slot]
            run += row_weights[np.uint64(x >> weights.shift)]
        totals[number] += run
    return found


@rare_kernel
def look_up(pixels: Pixels, table: Table, missing: int, numbers: Out[Bytes]) -> None:
    number, last = 0, -1
    for i in range(len(pixels)):
        if pixels[i] != last:
            last = pixels[i]
            number = number_of(table, last)
        numbers[i] = missing if number < 0 else number


@rare_kernel
def mark_used(indices: Bytes, used: Out[Bytes]) -> None:
    for index in indices:
        used[index] = 1


@rare_kernel
def renumber(indices: Bytes, numbers: Bytes, result: Out[Bytes]) -> None:
    for i in range(len(indices)):
        result[i] = numbers[indices[i]]


@kernel
def find_flat_blocks(pixels: Pixels2, colours: Out[Pixels], counts: Out[Ints]) -> int:
    """List the visible blocks of one colour, as runs. Returns how many runs there are."""
    runs = 0
    for y in range(0, pixels.shape[0] - FLAT_SIDE + 1, FLAT_SIDE):
        for x in range(0, pixels.shape[1] - FLAT_SIDE + 1, FLAT_SIDE):
            colour = pixels[y, x]
            if colour != pixels[y, x + FLAT_SIDE - 1] or colour < VISIBLE:
                continue
            differing = 0
            for row in range(FLAT_SIDE):
                for column in range(FLAT_SIDE):
                    differing |= colour ^ pixels[y + row, x + column]
            if differing:
                continue
            if runs == 0 or colours[runs - 1] != colour:
                colours[runs], counts[runs] = colour, 0
                runs += 1
            counts[runs - 1] += 1
    return runs


@helper
def _cell(pixel: int) -> np.uint64:
    nibbles = (pixel >> 4) & 0x0F0F0F0F
    pairs = nibbles | (nibbles >> 4)
    return np.uint64((pairs & 0xFF) | ((pairs >> 8) & 0xFF00) if pixel >= VISIBLE else CELLS)


class CellHistogram(NamedTuple):
    """A coarse histogram of the occupied cells, numbered as met."""

    numbers: Out[Ints]  # CELLS + 1, zeroed: each cell's number plus one. The last is transparent.
    totals: Out[Doubles]  # The weight in each.
    members: Out[Longs]  # The place of one pixel of each.


class Sample(NamedTuple):
    places: Out[Longs]
    colours: Out[Pixels]
    weights: Out[Floats]


@kernel
def histogram_cells(
    pixels: Pixels2, top: int, bottom: int, weights: Weights, coarse: CellHistogram
) -> int:
    """Weigh every pixel of some rows into its cell. Returns how many cells are occupied."""
    occupied = 0
    for y in range(top, bottom):
        row, row_weights = pixels[y], weights.blocks[y >> weights.shift]
        for x in range(len(row)):
            cell = _cell(row[x])
            if coarse.numbers[cell] == 0:
                coarse.totals[occupied], coarse.members[occupied] = 0, y * len(row) + x
                occupied += 1
                coarse.numbers[cell] = occupied
            coarse.totals[np.uint32(coarse.numbers[cell] - 1)] += row_weights[
                np.uint64(x >> weights.shift)
            ]
    return occupied


@kernel
def draw_sample(
    pixels: Pixels2,
    weights: Weights,
    coarse: CellHistogram,
    stride: int,
    seed: int,
    cells: Out[Floats2],
    sample: Sample,
) -> int:
    """Visit one pixel in each `stride`, and take it if its weight ends a step of its cell.

    `cells` has a row (steps in a unit of weight, 0, 0) for each occupied cell. One that gives no
    pixel that way gives its member, and a cell's sample carries its whole weight. Returns the
    sample's size.
    """
    width, room = pixels.shape[1], len(sample.places) - len(cells) - 1
    count, y, row_start = 0, 0, 0
    for visit in range((pixels.size + stride - 1) // stride):
        # The offsets follow a golden-ratio sequence, which no pattern in an image lines up with.
        place = min(
            visit * stride + (fibonacci_hash(visit + seed, 24) * stride >> 24), pixels.size - 1
        )
        while place >= row_start + width:
            y, row_start = y + 1, row_start + width
        x = place - row_start
        colour = pixels[np.uint64(y), np.uint64(x)]
        cell = cells[np.uint32(coarse.numbers[_cell(colour)] - 1)]
        weight = weights.blocks[np.uint64(y >> weights.shift), np.uint64(x >> weights.shift)]
        before, steps = cell[1], weight * cell[0]
        cell[1] = before + steps
        end = np.uint64(count)
        sample.places[end], sample.colours[end] = place, colour
        sample.weights[end] = max(steps, np.float32(1))
        count += (np.int32(before + steps) != np.int32(before)) & (count < room)
    for i in range(count):
        cells[coarse.numbers[_cell(sample.colours[i])] - 1, 2] += sample.weights[i]
    for i in range(count):
        number = coarse.numbers[_cell(sample.colours[i])] - 1
        sample.weights[i] *= coarse.totals[number] / cells[number, 2]
    for number in range(len(cells)):
        if cells[number, 2] == 0 and coarse.totals[number] > 0:
            place = coarse.members[number]
            sample.places[count], sample.colours[count] = (
                place,
                pixels[place // width, place % width],
            )
            sample.weights[count] = coarse.totals[number]
            count += 1
    return count
