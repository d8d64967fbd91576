"""The search along one row for the cheapest mix of literals and copies: a Viterbi parse.

Each lane follows one copy in progress, from some distance back. At every pixel a lane is offered a
fresh copy that starts from the best path so far, and takes it if that is cheaper than going on. The
work for a pixel is then constant, however long the copies are. The first eight lanes repeat the
last pixel or copy from the seven above; the others copy from places that look like what comes next.
"""

from typing import NamedTuple

import numpy as np

from quantize.jit.signatures import Floats, Ints, Ints2, Out, Whole, helper
from quantize.jit.simd import (
    WIDTH,
    Lanes,
    bitmask,
    floats,
    gather,
    lane_numbers,
    least,
    load,
    minimum,
    recast,
    select,
    store,
)
from quantize.kernels.colour import f32
from quantize.kernels.literals import (
    AIM,
    BARRED,
    BUCKET,
    DISTANCE,
    LENGTH,
    MASK,
    NEVER,
    PIN,
    RUN,
    STEP,
    WANT,
    Entries,
    Row,
    best_literal,
    four,
    log2,
    tagged,
)
from quantize.kernels.nearest import Point

WINDOW = 32768  # Deflate's longest distance.
SHORTEST_COPY = 3
LONGEST_COPY = 258
_SETTLE_EVERY = 8  # Pixels, at the least.
_DISTANCE_BITS = 10
SPAN = 4  # The pixels whose look a hash key sums up.

# A group of lanes keeps these registers in `Search.lanes`. FROM and PACKED hold integers: the
# distance, and the entry just copied. ERROR takes four.
_COST, _LENGTH, _FROM, _PACKED, _ERROR = range(0, 5 * WIDTH, WIDTH)
REGISTERS = 8 * WIDTH


class Prices(NamedTuple):
    """What the parse expects tokens to cost, in bits."""

    run: float
    above: float  # Plus the logarithm of the distance, as for `elsewhere`.
    elsewhere: float
    length: float  # For each doubling of a copy's length.
    literal: float  # Plus `surprise` times the information in the entry.
    surprise: float
    hopeless: float  # While a copy ends for less than this, no literal is looked for.


class Search(NamedTuple):
    prices: Prices
    per_byte: int  # Pixels in a byte of the file. Copies have to line up with bytes.
    bucket: int  # Places in a hash bucket, one for each lane: none, or a power of two from WIDTH.
    lanes: Out[Floats]  # REGISTERS for each group.
    history: Out[Ints]  # A sliding window of packed entries. In this row they are a best guess.
    places: Out[Ints]  # The hash table of stream positions, bucket + WIDTH to a bucket.


@helper
def _remember(search: Search, marks: Ints2, start: int, stop: int, position: int) -> None:
    """Put part of a row into the hash table.

    A position's slot follows from its remainder, so that one distance always meets one lane. The
    first slots are repeated after the last, so that a load never has to wrap.
    """
    x = start
    while x < stop:
        bucket, run = marks[BUCKET, np.uint64(x)], marks[RUN, np.uint64(x)]
        slot = -(position + x) & (search.bucket - 1)
        search.places[np.uint64(bucket + slot)] = position + x
        search.places[np.uint64(bucket + slot + (search.bucket if slot < WIDTH else 0))] = (
            position + x
        )
        x += max(1, run - SPAN)


@helper
def _settle(search: Search, marks: Ints2, start: int, stop: int, first: int) -> None:
    """Write the best path so far into the history of a row that begins at `history[first]`.

    Paths seldom part across a flat area, so text that repeats within a row can then be copied.
    """
    history = search.history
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
    search: Search,
    group: int,
    row: Row,
    x: Whole,
    carry: Point,
    fresh: Lanes,
    costs: Lanes,
    packed: Lanes,
) -> Lanes:
    """Take a group through pixel x. Returns what it costs to end each copy there, tagged."""
    lanes, base = search.lanes, group * REGISTERS
    aim, step = four(row.values, AIM, x), four(row.values, STEP, x)
    for axis in range(4):
        if axis < 3 or row.alpha:
            register = base + _ERROR + axis * WIDTH
            error = aim[axis] - floats(packed >> 8 * axis & 255) * step[axis]
            error += select(fresh, carry[axis], load(lanes, register)) * row.left[axis]
            store(lanes, register, error)
            costs += error * error
    if row.marks[MASK, x]:
        costs = select((packed & row.marks[MASK, x]) == row.marks[WANT, x], costs, BARRED)
    lengths = select(fresh, 1, load(lanes, base + _LENGTH) + 1)
    store(lanes, base + _COST, costs)
    store(lanes, base + _LENGTH, lengths)
    store(lanes, base + _PACKED, recast(packed))
    enough = lengths >= SHORTEST_COPY * search.per_byte
    return tagged(
        costs + select(enough, log2(lengths) * search.prices.length, NEVER), group * WIDTH
    )


@helper
def _skip(search: Search, want: int, here: int, count: int) -> None:
    """Pass `count` pixels inside a pinned run, ending the copies that do not match it."""
    history, lanes = search.history, search.lanes
    for offset in range(0, count, WIDTH):
        store(history, here + offset, want)
    for lane in range(WIDTH + search.bucket):
        place = np.uint64(lane // WIDTH * REGISTERS + lane % WIDTH)
        lanes[place + np.uint64(_LENGTH)] += count
        if lanes[place] < BARRED / 2:
            source = here - recast(lanes[place + np.uint64(_FROM)])
            if lane:  # A long copy is cut into pieces, and each pays for its distance.
                lanes[place] += count * f32(_DISTANCE_BITS / LONGEST_COPY)
            for offset in range(0, count, WIDTH):
                if bitmask(load(history, source + min(offset, count - WIDTH)) != want):
                    lanes[place] = BARRED
                    break


@helper
def search_row(
    search: Search, row: Row, entries: Entries, width: int, position: int, origin: int
) -> None:
    """Find the best path through a row that starts at a stream `position`.

    Position p is at `history[p + origin]`. The path is left in the LENGTH and DISTANCE marks.
    """
    lanes, history, marks, prices = search.lanes, search.history, row.marks, search.prices
    is_run, shifts = lane_numbers() == 0, WIDTH // 2 - lane_numbers()
    nearby = select(is_run, 1, shifts + (width + 1))
    usable = (
        (nearby <= min(position, WINDOW)) & (nearby > 0) & ((shifts & (search.per_byte - 1)) == 0)
    )
    offers = select(is_run, prices.run, select(usable, log2(floats(nearby)) + prices.above, NEVER))
    farthest = min(width + 1 + WIDTH // 2, WINDOW + WIDTH // 2)
    for group in range(1 + search.bucket // WIDTH):
        store(lanes, group * REGISTERS + _COST, BARRED)
        store(lanes, group * REGISTERS + _FROM, recast(select(usable, nearby, 1)))
    if width + 1 > WINDOW:
        offers = select(is_run, offers, NEVER)

    nothing = f32(0), f32(0), f32(0), f32(0)
    carry, spent, last, x, settled = nothing, f32(0), entries.packed[0], 0, 0
    while x < width:
        at, here = np.uint64(x), position + x + origin
        run = marks[RUN, at]
        if run and search.bucket and x >= settled + _SETTLE_EVERY:
            _settle(search, marks, settled, x, position + origin)
            _remember(search, marks, settled, x, position)
            settled = x
        if run >= WIDTH + SPAN and x >= SPAN and marks[RUN, at - np.uint64(SPAN)] == run + SPAN:
            count = run - SPAN + 1
            _skip(search, last, here, count)
            x += count
            marks[LENGTH, x - 1], marks[DISTANCE, x - 1] = count, 1
            continue

        best = floats(NEVER)
        for group in range(1, 1 + search.bucket // WIDTH):
            slot = (group * WIDTH - position - x) & (search.bucket - 1)
            offered = position + x - load(search.places, marks[BUCKET, at] + slot)
            offer = select(offered <= WINDOW, log2(floats(offered)) + prices.elsewhere, NEVER)
            costs = load(lanes, group * REGISTERS + _COST)
            fresh = offer + spent < costs
            distances = select(fresh, offered, recast(load(lanes, group * REGISTERS + _FROM)))
            store(lanes, group * REGISTERS + _FROM, recast(distances))
            costs, packed = minimum(offer, costs - spent), gather(history, here - distances)
            if settled:  # A copy from this row stops where the guess is no longer settled.
                costs = select(distances > x - settled, costs, BARRED)
            best = minimum(_advance(search, group, row, at, carry, fresh, costs, packed), best)
        costs = load(lanes, _COST) - spent
        fresh = offers < costs
        repeated = select(fresh, last, recast(load(lanes, _PACKED)))
        packed = select(is_run, repeated, load(history, here - farthest))
        ending = _advance(search, 0, row, at, carry, fresh, minimum(offers, costs), packed)
        spent = least(minimum(ending, best))

        literal, entry = f32(NEVER), int(marks[PIN, at])
        if spent > prices.hopeless:
            aim, step, left = four(row.values, AIM, at), four(row.values, STEP, at), row.left
            aim = (
                aim[0] + carry[0] * left[0],
                aim[1] + carry[1] * left[1],
                aim[2] + carry[2] * left[2],
                aim[3] + carry[3] * left[3],
            )
            if entry >= 0:
                literal = f32(prices.hopeless)
            else:
                literal, entry = best_literal(entries, aim, step, marks[MASK, at] != 0, spent)
        if literal < spent:
            spent, last, levels = literal, entries.packed[entry], entries.levels[entry]
            marks[LENGTH, at], marks[DISTANCE, at] = entry, 0
            carry = (
                aim[0] - levels[0] * step[0],
                aim[1] - levels[1] * step[1],
                aim[2] - levels[2] * step[2],
                aim[3] - levels[3] * step[3],
            )
        else:
            lane = recast(spent) & 255
            state = lanes[np.uint64((lane >> 3) * REGISTERS + (lane & 7)) :]
            marks[LENGTH, at], marks[DISTANCE, at] = state[_LENGTH], recast(state[_FROM])
            last = recast(state[_PACKED])
            carry = (
                state[_ERROR],
                state[_ERROR + WIDTH],
                state[_ERROR + 2 * WIDTH],
                state[_ERROR + 3 * WIDTH],
            )
        history[np.uint64(here)] = last
        x += 1
    if search.bucket:
        _remember(search, marks, settled, width, position)
