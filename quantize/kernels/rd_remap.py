"""Choosing each pixel's entry for looks and for file size, a row at a time.

A row is prepared for the search in `lattice`, and the path that it finds is then played back. The
result is PNG's own stream, each row led by a zero filter byte, and for each byte the distance that
it was copied from, or 0.
"""

from typing import NamedTuple

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import (
    Bytes,
    Floats,
    Floats2,
    Out,
    Pixels,
    Pixels2,
    Shorts,
    helper,
)
from quantize.jit.simd import (
    WIDTH,
    floats,
    gather,
    ints,
    lane_numbers,
    load,
    maximum,
    minimum,
    recast,
    select,
    store,
)
from quantize.kernels.colour import Space, f32, project_row
from quantize.kernels.histogram import Table, Weights, number_of
from quantize.kernels.literals import (
    AIM,
    BARRED,
    BUCKET,
    DISTANCE,
    LENGTH,
    MASK,
    PIN,
    RUN,
    STEP,
    WANT,
    Entries,
    Row,
    best_literal,
    four,
    log2,
)
from quantize.kernels.optimal_parse import WINDOW, Search, search_row
from quantize.pixels import OPAQUE

REACH = WINDOW + 2 * WIDTH  # What the history keeps when it slides.
HASH_BITS = 11
_ALPHA_BYTE = -1 << 24
_STRETCH = 8 * WIDTH  # Pixels prepared at a time, or passed over if they share a pin.
_RECALL = 0.98  # How much of the literal counts lasts from one row to the next.
_TINY = 1e-9  # Added to every error, so that none decays into slow denormals.


class Shaping(NamedTuple):
    """How features become costs. Arrays have a row for each feature."""

    gains: Floats  # The root of the cost, in bits, of one unit of error where it shows most.
    origin: Floats  # The feature at level 0,
    unit: Floats  # and the size of a level.
    above: Floats2  # The shares of error taken from above left, above and above right.
    limit: float  # The most error, in feature units, that goes on to the next row.
    hashing: Floats  # Hash steps in a unit of cost: of luma's slope, then of each feature's sum.
    guarded: int  # Whether any pixel can be pinned, or must be kept opaque.
    solid: int  # Whether the palette has an entry that is opaque.


class Work(NamedTuple):
    """Zeroed scratch. Planes are as wide as the row's."""

    features: Out[Floats2]  # 4
    stretch: Out[Floats2]  # 4
    scales: Out[Floats2]  # 2: the root of the pixel's weight, and the root of that for chroma.
    spills: Out[Floats2]  # 4: the errors of the row above, moved one to the right.
    counts: Out[Floats]  # 257: recent literals of each entry, then all tokens.


@helper
def _mark(pixels: Pixels, pins: Table, entries: Entries, solid: int, marks: np.ndarray) -> None:
    pin, last, run, mask, want = -1, -1, 0, 0, 0
    for back in range(len(pixels)):
        x = np.uint64(len(pixels) - 1 - back)
        if pixels[x] != last:
            last, before = pixels[x], pin
            pin = number_of(pins, last)
            run = run if pin == before else 0
            mask = -1 if pin >= 0 else (_ALPHA_BYTE if solid and last >= OPAQUE else 0)
            want = entries.packed[pin] if pin >= 0 else mask
        run += pin >= 0
        marks[PIN, x], marks[RUN, x], marks[MASK, x], marks[WANT, x] = pin, run, mask, want


@helper
def _aim(start: int, stop: int, shaping: Shaping, row: Row, work: Work) -> None:
    """Fill the row's values from the features in `work.stretch` and the errors above."""
    for axis in range(4 if row.alpha else 3):
        spills, taps = work.spills[axis], shaping.above[axis]
        scales, gain = work.scales[1 if 0 < axis < 3 else 0], shaping.gains[axis]
        for x in range(start, stop, WIDTH):
            feature, scale = load(work.stretch[axis], x - start), load(scales, x) * gain
            spill = load(spills, x) * taps[0] + load(spills, x + 1) * taps[1] + _TINY
            spill += load(spills, x + 2) * taps[2]
            most = scale * shaping.limit
            aim = (feature - shaping.origin[axis]) * scale + maximum(minimum(spill, most), 0 - most)
            # An opaque pixel's alpha is settled as surely as a pinned pixel's colour.
            free = load(row.marks[MASK], x) == 0 if axis == 3 else load(row.marks[PIN], x) < 0
            store(row.values[AIM + axis], x, select(free, aim, 0))
            store(row.values[STEP + axis], x, select(free, scale * shaping.unit[axis], 0))
            store(work.features[axis], x, feature)


@helper
def _hash(start: int, stop: int, shaping: Shaping, search: Search, row: Row, work: Work) -> None:
    """Key each place by its next few pixels, as coarsely as its weight allows."""
    for x in range(start, stop, WIDTH):
        exponent = recast(load(work.scales[0], x) * shaping.gains[0]) & 0x7F800000
        key = (exponent >> 20) + ((lane_numbers() + x) & (search.per_byte - 1))
        for part in range(5):
            plane = work.features[max(part - 1, 0)]
            first, second = (
                load(plane, x) + load(plane, x + 1),
                load(plane, x + 2) + load(plane, x + 3),
            )
            value = (first + second if part else first - second) * recast(exponent)
            key = (key + ints(value * shaping.hashing[part] + 4096.5)) * 0x61C88647
        store(row.marks[BUCKET], x, (key >> (32 - HASH_BITS)) * (search.bucket + WIDTH))


@helper
def _price_literals(entries: Entries, search: Search, counts: Floats) -> None:
    prices, every = search.prices, log2(floats(counts[256]))
    for first in range(0, entries.bits.shape[1], WIDTH):
        counted = load(counts, first)
        store(counts, first, counted * _RECALL + (1 - _RECALL))
    counts[256] = counts[256] * _RECALL + (1 - _RECALL) * len(entries.packed)
    for first in range(0, entries.bits.shape[1], WIDTH):
        counted = gather(counts, load(entries.numbers, first))
        cost = maximum(every - log2(counted), 0) * prices.surprise + prices.literal
        for bits in (entries.bits[0], entries.bits[1]):
            store(bits, first, select(load(bits, first) < BARRED, cost, BARRED))


@helper
def _play(
    width: int,
    position: int,
    here: int,
    search: Search,
    row: Row,
    entries: Entries,
    work: Work,
    stream: Bytes,
    distances: Shorts,
) -> None:
    """Write out the best path, and leave its errors for the next row."""
    marks, end = row.marks, width
    while end > 0:
        distance, length = marks[DISTANCE, end - 1], marks[LENGTH, end - 1]
        if distance == 0:
            stream[position + end - 1] = length
            work.counts[length] += 1
            length = 1
        for i in range(end - length, end):
            distances[np.uint64(position + i)] = distance
        work.counts[256] += 1
        end -= length
    left, carry = row.left, (f32(0), f32(0), f32(0), f32(0))
    for i in range(width):
        x, at = np.uint64(i), np.uint64(position + i)
        entry = int(stream[at - np.uint64(distances[at])])
        if marks[PIN, x] >= 0:
            if entry != marks[PIN, x]:
                entry, distances[at] = marks[PIN, x], 0
            carry = f32(0), f32(0), f32(0), f32(0)
        else:
            aim, step = four(row.values, AIM, x), four(row.values, STEP, x)
            # A copy from this same row was judged by a guess at what it would hold.
            if marks[MASK, x] and entries.packed[entry] & _ALPHA_BYTE != _ALPHA_BYTE:
                entry, distances[at] = best_literal(entries, aim, step, True, f32(BARRED))[1], 0
            levels = entries.levels[np.uint64(entry)]
            carry = (
                aim[0] - levels[0] * step[0] + carry[0] * left[0],
                aim[1] - levels[1] * step[1] + carry[1] * left[1],
                aim[2] - levels[2] * step[2] + carry[2] * left[2],
                aim[3] - levels[3] * step[3] + carry[3] * left[3],
            )
        stream[at], search.history[np.uint64(here + i)] = entry, entries.packed[np.uint64(entry)]
        for axis in range(4):
            work.spills[axis, x + np.uint64(1)] = carry[axis]


@kernel
def remap_rows(
    pixels: Pixels2,
    top: int,
    space: Space,
    weights: Weights,
    pins: Table,
    shaping: Shaping,
    entries: Entries,
    search: Search,
    row: Row,
    work: Work,
    stream: Out[Bytes],
    distances: Out[Shorts],
) -> None:
    """Choose entries for a strip that begins at row `top` of the picture that `weights` covers."""
    width, history, origin = pixels.shape[1], search.history, REACH
    for y in range(len(pixels)):
        position = y * (width + 1) + 1
        if position + origin + width + 2 * WIDTH > len(history):
            kept = history[position + origin - REACH :]
            for i in range(REACH):
                history[i] = kept[i]
            origin = REACH - position
        stream[position - 1] = distances[position - 1] = 0
        history[position - 1 + origin] = entries.packed[0]
        if y == 0 or (top + y) >> weights.shift != (top + y - 1) >> weights.shift:
            blocks = weights.blocks[(top + y) >> weights.shift]
            for x in range(width):
                work.scales[0, x] = blocks[np.uint64(x >> weights.shift)]
            for x in range(width):
                work.scales[0, x] = np.sqrt(work.scales[0, x])
                work.scales[1, x] = np.sqrt(work.scales[0, x])
        if shaping.guarded:
            _mark(pixels[y], pins, entries, shaping.solid, row.marks)
        for start in range(0, width, _STRETCH):
            stop = min(start + _STRETCH, width)
            # The search skips the inside of a pinned run, and so needs nothing of it.
            if start < WIDTH or row.marks[RUN, start - WIDTH] < _STRETCH + 4 * WIDTH:
                project_row(pixels[y, start:stop], space, work.stretch)
                _aim(start, stop, shaping, row, work)
        if search.bucket:
            _hash(0, width, shaping, search, row, work)
        _price_literals(entries, search, work.counts)
        search_row(search, row, entries, width, position, origin)
        _play(width, position, position + origin, search, row, entries, work, stream, distances)
