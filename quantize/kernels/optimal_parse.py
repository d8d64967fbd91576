"""The cheapest parse of a row into deflate's literals and matches, where matches may be inexact.

With e(x, i) the distortion of entry i at pixel x, over lambda, and s(x) the entry that position x
holds, the least cost of the first x pixels is

    best(x) = min(best(x - 1) + min over i of (literal bits of i + e(x, i)),
                  min over d of (open(x, d) + bits of that match's length))

    open(x, d) = min(open(x - 1, d), best(x - 1) + bits of distance d) + e(x, s(x - d))

where open(x, d) is the cost of the best path that is inside a match from distance d, and a match
can end only from its third byte. Each d is one SIMD lane, so the work for a pixel is constant. The
first eight lanes repeat the last pixel or match the seven above. The others follow distances from
a hash table of positions that look alike.

It falls short of the optimum in three ways. A lane keeps only its cheapest path, whatever the
length of its match. A run can repeat only the entry that ends the best path. And diffused error
makes e depend on the path.
"""

from typing import NamedTuple

import numpy as np

from quantize.jit.signatures import Floats, Ints, Ints2, Out, Whole, helper
from quantize.jit.simd import (
    WIDTH,
    Lanes,
    bitcast,
    bitmask,
    floats,
    gather,
    lane_numbers,
    load,
    minimum,
    reduce_min,
    select,
    store,
)
from quantize.kernels.colour import f32
from quantize.kernels.deflate_tokens import LONGEST_MATCH, SHORTEST_MATCH, WINDOW
from quantize.kernels.literals import (
    BUCKET,
    DISTANCE,
    ENTRY,
    FORBIDDEN,
    INFINITE,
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
    tagged,
)
from quantize.kernels.nearest import Point

_COMMIT_EVERY = 8  # Pixels, at the least.
_DISTANCE_BITS = 10
SPAN = 4  # The pixels whose look a hash key sums up.

# The registers of a group of lanes. In `Parser.lanes`, where the error takes four:
_COST, _LENGTH, _ERROR = range(0, 3 * WIDTH, WIDTH)
REGISTERS = 8 * WIDTH  # With room to spare, for a power of two.
_FROM, _PACKED = 0, WIDTH  # In `Parser.sources`: the distance, and the entry just matched.


class TokenCosts(NamedTuple):
    """What the parse expects tokens to cost, in bits."""

    run: float
    above: float  # Plus the logarithm of the distance, as for `far`.
    far: float
    length: float  # For each doubling of a match's length.
    literal: float  # Plus `entropy` times the information in the entry.
    entropy: float
    pinned: float  # A literal that a pixel has to take.
    skip_literals_below: float  # While a match ends for less than this, no literal is looked for.


class Parser(NamedTuple):
    token_costs: TokenCosts
    per_byte: int  # Pixels in a byte of the file. Matches have to line up with bytes.
    bucket: (
        int  # Positions in a hash bucket, one for each lane: none, or a power of two from WIDTH.
    )
    lanes: Out[Floats]  # REGISTERS for each group.
    sources: Out[Ints]  # The same.
    history: Out[Ints]  # A sliding window of packed entries. In this row they are a best guess.
    positions: Out[Ints]  # The hash table of stream positions, bucket + WIDTH to a bucket.


@helper
def _insert(parser: Parser, marks: Ints2, start: int, stop: int, position: int) -> None:
    """Put part of a row into the hash table.

    A position's slot follows from its remainder, so that one distance always meets one lane. The
    first slots are repeated after the last, so that a load never has to wrap.
    """
    x = start
    while x < stop:
        bucket, run = marks[BUCKET, np.uint64(x)], marks[RUN, np.uint64(x)]
        slot = -(position + x) & (parser.bucket - 1)
        parser.positions[np.uint64(bucket + slot)] = position + x
        parser.positions[np.uint64(bucket + slot + (parser.bucket if slot < WIDTH else 0))] = (
            position + x
        )
        x += max(1, run - SPAN)


@helper
def _commit(parser: Parser, marks: Ints2, start: int, stop: int, first: int) -> None:
    """Write the best path so far into the history of a row that begins at `history[first]`.

    Paths seldom part across a flat area, so text that repeats within a row can then be copied.
    """
    history = parser.history
    while stop > start:
        distance = marks[DISTANCE, stop - 1]
        begin = max(start, stop - marks[LENGTH, stop - 1]) if distance else stop - 1
        for here in range(first + begin, first + stop - 1):
            history[np.uint64(here)] = history[
                np.uint64(first + stop - 1 if distance == 1 else here - distance)
            ]
        stop = begin


@helper
def _advance(
    parser: Parser,
    group: int,
    row: Row,
    x: Whole,
    carry: Point,
    fresh: Lanes,
    costs: Lanes,
    packed: Lanes,
) -> Lanes:
    """Take a group through pixel x. Returns what it costs to end each match there, tagged."""
    lanes, base = parser.lanes, group * REGISTERS
    target, step = four(row.values, TARGET, x), four(row.values, STEP, x)
    for axis in range(4):
        if axis < 3 or row.alpha:
            register = base + _ERROR + axis * WIDTH
            error = target[axis] - floats(packed >> 8 * axis & 255) * step[axis]
            error += select(fresh, carry[axis], load(lanes, register)) * row.left[axis]
            store(lanes, register, error)
            costs += error * error
    if row.marks[MASK, x]:
        costs = select((packed & row.marks[MASK, x]) == row.marks[WANT, x], costs, FORBIDDEN)
    lengths = select(fresh, 1, load(lanes, base + _LENGTH) + 1)
    store(lanes, base + _COST, costs)
    store(lanes, base + _LENGTH, lengths)
    store(parser.sources, base + _PACKED, packed)
    enough = lengths >= SHORTEST_MATCH * parser.per_byte
    return tagged(
        costs + select(enough, log2(lengths) * parser.token_costs.length, INFINITE), group * WIDTH
    )


@helper
def _skip(parser: Parser, want: int, here: int, count: int) -> None:
    """Pass `count` pixels inside a pinned run, ending the matches that do not match it."""
    history, lanes = parser.history, parser.lanes
    for offset in range(0, count, WIDTH):
        store(history, here + offset, want)
    for lane in range(WIDTH + parser.bucket):
        place = np.uint64(lane // WIDTH * REGISTERS + lane % WIDTH)
        lanes[place + np.uint64(_LENGTH)] += count
        if lanes[place] < FORBIDDEN / 2:
            source = here - parser.sources[place + np.uint64(_FROM)]
            if lane:  # A long match is cut into pieces, and each pays for its distance.
                lanes[place] += count * f32(_DISTANCE_BITS / LONGEST_MATCH)
            for offset in range(0, count, WIDTH):
                if bitmask(load(history, source + min(offset, count - WIDTH)) != want):
                    lanes[place] = FORBIDDEN
                    break


@helper
def parse_row(
    parser: Parser, row: Row, entries: Entries, width: int, position: int, origin: int
) -> None:
    """Find the best path through a row that starts at a stream `position`.

    Position p is at `history[p + origin]`. The path is left in the marks.
    """
    lanes, history, marks, token_costs = parser.lanes, parser.history, row.marks, parser.token_costs
    sources = parser.sources
    is_run, shifts = lane_numbers() == 0, WIDTH // 2 - lane_numbers()
    nearby = select(is_run, 1, shifts + (width + 1))
    usable = (
        (nearby <= min(position, WINDOW)) & (nearby > 0) & ((shifts & (parser.per_byte - 1)) == 0)
    )
    offers = select(
        is_run, token_costs.run, select(usable, log2(floats(nearby)) + token_costs.above, INFINITE)
    )
    farthest = min(width + 1 + WIDTH // 2, WINDOW + WIDTH // 2)
    for group in range(1 + parser.bucket // WIDTH):
        store(lanes, group * REGISTERS + _COST, FORBIDDEN)
        store(sources, group * REGISTERS + _FROM, select(usable, nearby, 1))
    if width + 1 > WINDOW:
        offers = select(is_run, offers, INFINITE)

    nothing = f32(0), f32(0), f32(0), f32(0)
    carry, spent, last, x, committed = nothing, f32(0), entries.packed[0], 0, 0
    while x < width:
        at, here = np.uint64(x), position + x + origin
        run = marks[RUN, at]
        if run and parser.bucket and x >= committed + _COMMIT_EVERY:
            _commit(parser, marks, committed, x, position + origin)
            _insert(parser, marks, committed, x, position)
            committed = x
        if run >= WIDTH + SPAN and x >= SPAN and marks[RUN, at - np.uint64(SPAN)] == run + SPAN:
            count = run - SPAN + 1
            _skip(parser, last, here, count)
            x += count
            marks[LENGTH, x - 1], marks[DISTANCE, x - 1] = count, 1
            continue

        best = floats(INFINITE)
        for group in range(1, 1 + parser.bucket // WIDTH):
            slot = (group * WIDTH - position - x) & (parser.bucket - 1)
            offered = position + x - load(parser.positions, marks[BUCKET, at] + slot)
            offer = select(offered <= WINDOW, log2(floats(offered)) + token_costs.far, INFINITE)
            costs = load(lanes, group * REGISTERS + _COST)
            fresh = offer + spent < costs
            distances = select(fresh, offered, load(sources, group * REGISTERS + _FROM))
            store(sources, group * REGISTERS + _FROM, distances)
            costs, packed = minimum(offer, costs - spent), gather(history, here - distances)
            if committed:  # A match from this row stops where the committed part ends.
                costs = select(distances > x - committed, costs, FORBIDDEN)
            best = minimum(_advance(parser, group, row, at, carry, fresh, costs, packed), best)
        costs = load(lanes, _COST) - spent
        fresh = offers < costs
        repeated = select(fresh, last, load(sources, _PACKED))
        packed = select(is_run, repeated, load(history, here - farthest))
        ending = _advance(parser, 0, row, at, carry, fresh, minimum(offers, costs), packed)
        spent = reduce_min(minimum(ending, best))

        literal, entry = f32(INFINITE), int(marks[PIN, at])
        if spent > token_costs.skip_literals_below:
            target, step, left = four(row.values, TARGET, at), four(row.values, STEP, at), row.left
            target = (
                target[0] + carry[0] * left[0],
                target[1] + carry[1] * left[1],
                target[2] + carry[2] * left[2],
                target[3] + carry[3] * left[3],
            )
            if entry >= 0:
                literal = f32(token_costs.pinned)
            else:
                literal, entry = best_literal(entries, target, step, marks[MASK, at] != 0, spent)
        if literal < spent:
            spent, last, levels = literal, entries.packed[entry], entries.levels[entry]
            marks[ENTRY, at], marks[DISTANCE, at] = entry, 0
            carry = (
                target[0] - levels[0] * step[0],
                target[1] - levels[1] * step[1],
                target[2] - levels[2] * step[2],
                target[3] - levels[3] * step[3],
            )
        else:
            lane = bitcast(spent) & 255
            place = np.uint64((lane >> 3) * REGISTERS + (lane & 7))
            state, source = lanes[place:], sources[place:]
            marks[LENGTH, at], marks[DISTANCE, at] = state[_LENGTH], source[_FROM]
            last = source[_PACKED]
            carry = (
                state[_ERROR],
                state[_ERROR + WIDTH],
                state[_ERROR + 2 * WIDTH],
                state[_ERROR + 3 * WIDTH],
            )
        history[np.uint64(here)] = last
        x += 1
    if parser.bucket:
        _insert(parser, marks, committed, width, position)
