"""Rate-distortion remapping: choosing each pixel's entry for its error and for the file's size.

Each row gets its targets, is parsed by `optimal_parse`, and is backtracked. The result is PNG's own
stream, each row led by a zero filter byte, and for each byte the distance of its match, or 0.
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
    bitcast,
    floats,
    gather,
    ints,
    lane_numbers,
    load,
    maximum,
    minimum,
    select,
    store,
)
from quantize.kernels.colour import Space, f32, project_row
from quantize.kernels.deflate_tokens import WINDOW
from quantize.kernels.histogram import Table, Weights, number_of
from quantize.kernels.literals import (
    BUCKET,
    DISTANCE,
    ENTRY,
    FORBIDDEN,
    LENGTH,
    MASK,
    PIN,
    RUN,
    STEP,
    TARGET,
    WANT,
    Entries,
    Row,
    best_literal,
    four,
    log2,
)
from quantize.kernels.optimal_parse import Parser, parse_row
from quantize.pixels import OPAQUE

REACH = WINDOW + 2 * WIDTH  # What the history keeps when it slides.
HASH_BITS = 11
_ALPHA_BYTE = -1 << 24
_CHUNK = 8 * WIDTH  # Pixels prepared at a time, or passed over if they share a pin.
_DECAY = 0.98  # How much of the literal counts lasts from one row to the next.
_TINY = 1e-9  # Added to every error, so that none decays into slow denormals.


class NoiseShaping(NamedTuple):
    """How features become costs. Arrays have a row for each feature."""

    gains: Floats  # The root of the cost, in bits, of one unit of error where it shows most.
    origin: Floats  # The feature at level 0,
    unit: Floats  # and the size of a level.
    above: Floats2  # The shares of error taken from above left, above and above right.
    limit: float  # The most error, in feature units, that goes on to the next row.
    hashing: Floats  # Hash steps in a unit of cost: of luma's slope, then of each feature's sum.
    constrained: int  # Whether any pixel can be pinned, or must be kept opaque.
    has_opaque: int  # Whether the palette has an entry that is opaque.


class Scratch(NamedTuple):
    """Zeroed scratch. Planes are as wide as the row's."""

    features: Out[Floats2]  # 4
    chunk: Out[Floats2]  # 4
    scales: Out[Floats2]  # 2: the root of the pixel's weight, and the root of that for chroma.
    errors_above: Out[Floats2]  # 4: the errors of the row above, moved one to the right.
    counts: Out[Floats]  # 256: recent literals of each entry.
    tokens: Out[Floats]  # 1: recent tokens of any kind.


@helper
def _constrain(
    pixels: Pixels, pins: Table, entries: Entries, has_opaque: int, marks: np.ndarray
) -> None:
    pin, last, run, mask, want = -1, -1, 0, 0, 0
    for back in range(len(pixels)):
        x = np.uint64(len(pixels) - 1 - back)
        if pixels[x] != last:
            last, before = pixels[x], pin
            pin = number_of(pins, last)
            run = run if pin == before else 0
            mask = -1 if pin >= 0 else (_ALPHA_BYTE if has_opaque and last >= OPAQUE else 0)
            want = entries.packed[pin] if pin >= 0 else mask
        run += pin >= 0
        marks[PIN, x], marks[RUN, x], marks[MASK, x], marks[WANT, x] = pin, run, mask, want


@helper
def _set_targets(start: int, stop: int, shaping: NoiseShaping, row: Row, scratch: Scratch) -> None:
    """Fill the row's values from the features in `scratch.chunk` and the errors above."""
    for axis in range(4 if row.alpha else 3):
        errors_above, taps = scratch.errors_above[axis], shaping.above[axis]
        scales, gain = scratch.scales[1 if 0 < axis < 3 else 0], shaping.gains[axis]
        for x in range(start, stop, WIDTH):
            feature, scale = load(scratch.chunk[axis], x - start), load(scales, x) * gain
            diffused = load(errors_above, x) * taps[0] + load(errors_above, x + 1) * taps[1] + _TINY
            diffused += load(errors_above, x + 2) * taps[2]
            most = scale * shaping.limit
            target = (feature - shaping.origin[axis]) * scale + maximum(
                minimum(diffused, most), 0 - most
            )
            # An opaque pixel's alpha is settled as surely as a pinned pixel's colour.
            free = load(row.marks[MASK], x) == 0 if axis == 3 else load(row.marks[PIN], x) < 0
            store(row.values[TARGET + axis], x, select(free, target, 0))
            store(row.values[STEP + axis], x, select(free, scale * shaping.unit[axis], 0))
            store(scratch.features[axis], x, feature)


@helper
def _hash(
    start: int, stop: int, shaping: NoiseShaping, parser: Parser, row: Row, scratch: Scratch
) -> None:
    """Key each place by its next few pixels, as coarsely as its weight allows."""
    for x in range(start, stop, WIDTH):
        exponent = bitcast(load(scratch.scales[0], x) * shaping.gains[0]) & 0x7F800000
        key = (exponent >> 20) + ((lane_numbers() + x) & (parser.per_byte - 1))
        for part in range(5):
            plane = scratch.features[max(part - 1, 0)]
            first, second = (
                load(plane, x) + load(plane, x + 1),
                load(plane, x + 2) + load(plane, x + 3),
            )
            value = (first + second if part else first - second) * bitcast(exponent)
            key = (key + ints(value * shaping.hashing[part] + 4096.5)) * 0x61C88647
        store(row.marks[BUCKET], x, (key >> (32 - HASH_BITS)) * (parser.bucket + WIDTH))


@helper
def _cost_literals(entries: Entries, parser: Parser, counts: Floats, tokens: Floats) -> None:
    token_costs, every = parser.token_costs, log2(floats(tokens[0]))
    for first in range(0, entries.bits.shape[1], WIDTH):
        counted = load(counts, first)
        store(counts, first, counted * _DECAY + (1 - _DECAY))
    tokens[0] = tokens[0] * _DECAY + (1 - _DECAY) * len(entries.packed)
    for first in range(0, entries.bits.shape[1], WIDTH):
        counted = gather(counts, load(entries.numbers, first))
        cost = maximum(every - log2(counted), 0) * token_costs.entropy + token_costs.literal
        for bits in (entries.bits[0], entries.bits[1]):
            store(bits, first, select(load(bits, first) < FORBIDDEN, cost, FORBIDDEN))


@helper
def _backtrack(
    width: int,
    position: int,
    here: int,
    parser: Parser,
    row: Row,
    entries: Entries,
    scratch: Scratch,
    stream: Bytes,
    distances: Shorts,
) -> None:
    """Write out the best path, and leave its errors for the next row."""
    marks, end = row.marks, width
    while end > 0:
        distance, length = marks[DISTANCE, end - 1], marks[LENGTH, end - 1]
        if distance == 0:
            stream[position + end - 1] = marks[ENTRY, end - 1]
            scratch.counts[marks[ENTRY, end - 1]] += 1
            length = 1
        for i in range(end - length, end):
            distances[np.uint64(position + i)] = distance
        scratch.tokens[0] += 1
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
            target, step = four(row.values, TARGET, x), four(row.values, STEP, x)
            # A match from this same row was judged by a guess at what it would hold.
            if marks[MASK, x] and entries.packed[entry] & _ALPHA_BYTE != _ALPHA_BYTE:
                entry, distances[at] = (
                    best_literal(entries, target, step, True, f32(FORBIDDEN))[1],
                    0,
                )
            levels = entries.levels[np.uint64(entry)]
            carry = (
                target[0] - levels[0] * step[0] + carry[0] * left[0],
                target[1] - levels[1] * step[1] + carry[1] * left[1],
                target[2] - levels[2] * step[2] + carry[2] * left[2],
                target[3] - levels[3] * step[3] + carry[3] * left[3],
            )
        stream[at], parser.history[np.uint64(here + i)] = entry, entries.packed[np.uint64(entry)]
        for axis in range(4):
            scratch.errors_above[axis, x + np.uint64(1)] = carry[axis]


@kernel
def remap_rows(
    pixels: Pixels2,
    top: int,
    space: Space,
    weights: Weights,
    pins: Table,
    shaping: NoiseShaping,
    entries: Entries,
    parser: Parser,
    row: Row,
    scratch: Scratch,
    stream: Out[Bytes],
    distances: Out[Shorts],
) -> None:
    """Choose entries for a strip that begins at row `top` of the picture that `weights` covers."""
    width, history, origin = pixels.shape[1], parser.history, REACH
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
                scratch.scales[0, x] = blocks[np.uint64(x >> weights.shift)]
            for x in range(width):
                scratch.scales[0, x] = np.sqrt(scratch.scales[0, x])
                scratch.scales[1, x] = np.sqrt(scratch.scales[0, x])
        if shaping.constrained:
            _constrain(pixels[y], pins, entries, shaping.has_opaque, row.marks)
        for start in range(0, width, _CHUNK):
            stop = min(start + _CHUNK, width)
            # The parse skips the inside of a pinned run, and so needs nothing of it.
            if start < WIDTH or row.marks[RUN, start - WIDTH] < _CHUNK + 4 * WIDTH:
                project_row(pixels[y, start:stop], space, scratch.chunk)
                _set_targets(start, stop, shaping, row, scratch)
        if parser.bucket:
            _hash(0, width, shaping, parser, row, scratch)
        _cost_literals(entries, parser, scratch.counts, scratch.tokens)
        parse_row(parser, row, entries, width, position, origin)
        _backtrack(
            width, position, position + origin, parser, row, entries, scratch, stream, distances
        )
