"""LZW as GIF has it, with each pixel chosen for its error and for the codes that it saves.

A phrase costs one code, whatever its length. So a beam search walks the dictionary for the phrase
with the least cost a pixel: the code's bits, and its error beyond that of the nearest entries.
"""

from typing import NamedTuple

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import (
    Bytes,
    Floats,
    Floats2,
    Ints,
    Ints2,
    Out,
    Pixels,
    Shorts,
    Shorts2,
    helper,
)
from quantize.jit.simd import bitcast
from quantize.kernels.colour import f32
from quantize.kernels.histogram import Table, number_of
from quantize.kernels.nearest import Grid, cell_key, nearest, point_at
from quantize.pixels import VISIBLE

# Codes here do not depend on the size of the colour table: an entry, CLEAR, or a later phrase.
CLEAR, CODES = 256, 4096 + 256
STATE = 6  # In the beam: the cost, the code, three errors and the rank.
_FREE, _NONE = -1, -2  # In place of an entry that a pixel has to take.
_BARRED = 1e9
_WINDOW = 192  # Once the dictionary is full, it is judged after every so many codes.
_PATIENCE = 2  # A phrase is followed while this many more pixels could still make it the best.


class Coder(NamedTuple):
    colours: Floats2  # Entries x 4 features.
    neighbours: Ints2  # For each entry, itself and those near it.
    clear: int  # The entry that shows the frame before, or -1.
    room: int  # For phrases in the dictionary.
    reach: int  # Beyond this length, a phrase goes through pinned pixels without a beam.
    promise: float  # In the beam, the bits that it is worth to have twice as many sequels.
    renewal: float  # A full one stays while its phrases are so many times as long as on the way.
    bits: float  # That a code is taken to cost.
    taps: Floats  # The shares of error from the left, above left, above and above right.
    limit: float  # The most error that is passed on.
    # What a pixel that stays as it was may be: 0, either entry; 1, its own; 2, the clear one.
    policy: int


class Strip(NamedTuple):
    """Pixels in the order of coding."""

    width: int
    pixels: Pixels
    canvas: Pixels  # What shows before this frame is drawn.
    still: Bytes  # Whether that has to stay.
    weights: Floats  # Bits for each unit of squared error.
    wanted: Floats2  # The features of `pixels`, or none if all are exact,
    shown: Floats2  # and of `canvas`.


class Scratch(NamedTuple):
    pins: Out[Ints]  # A pixel each.
    nearest: Out[Bytes]  # The same.
    least: Out[Floats2]  # Pixels x 2: the error that cannot be helped, and any bar on keeping.
    errors: Out[Floats2]  # (Pixels + width + 1) x 4, zeroed.
    trie: Out[Shorts2]  # CODES x 4: the first child, the next sibling, the entry and the parent.
    children: Out[Shorts2]  # CODES x 256, zeroed: the phrase that each entry makes, or 0.
    uses: Out[Floats]  # CODES: how many phrases have begun with each.
    beams: Out[Floats2]  # 2 x (the width of the beam x STATE).


@helper
def _constrain(
    strip: Strip, coder: Coder, pinned: Table, own: Table, grid: Grid, scratch: Scratch
) -> None:
    last, pin, near, least = -1, 0, 0, f32(0)
    for i in range(len(strip.pixels)):
        still, before = strip.still[i], strip.canvas[i]
        pixel = before if still else strip.pixels[i]
        if pixel + (np.int64(still) << 32) != last:
            last, least = pixel + (np.int64(still) << 32), f32(0)
            pin = number_of(own if still else pinned, pixel)
            near = max(pin, 0)
            if pin < 0 and (still or not strip.wanted.shape[1]):
                pin = _NONE
            elif pin < 0:
                point = point_at(strip.wanted, i)
                near, least = nearest(grid, point, cell_key(grid, point))
        keeps = coder.clear >= 0 and (before >= VISIBLE if pin == _FREE else pixel == before)
        scratch.pins[i] = _NONE if keeps and pin >= 0 and coder.policy == 2 else pin
        scratch.nearest[i], scratch.least[i, 0] = near, least
        scratch.least[i, 1] = (
            0 if keeps and not (coder.policy == 1 and 0 <= pin != coder.clear) else _BARRED
        )
        if keeps and pin == _FREE:
            squares = f32(0)
            for axis in range(3):
                squares += (strip.wanted[axis, i] - strip.shown[axis, i]) ** 2
            scratch.least[i, 0] = min(least, squares)


@helper
def _target(strip: Strip, coder: Coder, errors: Floats2, i: int, axis: int) -> np.float32:
    """With the errors of the row above, as far as that is settled."""
    at, taps = np.uint64(i), coder.taps
    diffused = errors[at, axis] * taps[1] + errors[at + np.uint64(1), axis] * taps[2]
    return strip.wanted[axis, at] + diffused + errors[at + np.uint64(2), axis] * taps[3]


@helper
def _offer(beam: Floats, count: int, state: tuple[np.float32, ...]) -> int:
    """Add a state, in place of the worst if the beam is full. Returns how many it holds."""
    place = STATE * count
    if place == len(beam):
        place = 0
        for other in range(STATE, len(beam), STATE):
            place = other if beam[np.uint64(other + 5)] > beam[np.uint64(place + 5)] else place
        if beam[np.uint64(place + 5)] <= state[5]:
            return count
        count -= 1
    own = beam[place:]
    own[0], own[1], own[2], own[3], own[4], own[5] = state
    return count + 1


@helper
def _error(
    strip: Strip, coder: Coder, i: int, entry: int, aim: tuple[np.float32, ...]
) -> tuple[np.float32, ...]:
    at, number = np.uint64(i), np.uint64(entry)
    if entry == coder.clear:
        return aim[0] - strip.shown[0, at], aim[1] - strip.shown[1, at], aim[2] - strip.shown[2, at]
    colour = coder.colours[number]
    return aim[0] - colour[0], aim[1] - colour[1], aim[2] - colour[2]


@helper
def _child(scratch: Scratch, code: int, entry: int) -> int:
    return int(scratch.children[np.uint64(code), np.uint64(entry)])


@helper
def _pinned_child(coder: Coder, scratch: Scratch, code: int, i: int) -> int:
    """Of the two that a pinned pixel may allow, the one with more sequels, or 0."""
    pin, kept, own = scratch.pins[np.uint64(i)], 0, 0
    if scratch.least[np.uint64(i), 1] == 0:
        kept = _child(scratch, code, coder.clear)
    if pin >= 0:
        own = _child(scratch, code, pin)
    if own and kept:
        return own if scratch.uses[np.uint64(own)] > scratch.uses[np.uint64(kept)] else kept
    return own | kept


@helper
def _best_phrase(strip: Strip, coder: Coder, scratch: Scratch, start: int) -> tuple[int, int]:
    """Its code and its length."""
    trie, errors, left = scratch.trie, scratch.errors, coder.taps[0]
    old, new, before = scratch.beams[0], scratch.beams[1], errors[start + strip.width]
    count = _offer(old, 0, (f32(coder.bits), f32(CLEAR), before[0], before[1], before[2], f32(0)))
    best, length, best_rate, i, size = 0, 0, f32(_BARRED), start, len(strip.pixels)
    while count and i < size:
        pin, bar = scratch.pins[np.uint64(i)], scratch.least[np.uint64(i), 1]
        if count == 1 and pin != _FREE and i > start + coder.reach:  # Along a run, without a beam.
            code = int(old[1])
            while i < size and scratch.pins[np.uint64(i)] != _FREE:
                child = _pinned_child(coder, scratch, code, i)
                if not child:
                    count = 0
                    break
                code, i = child, i + 1
            old[1], old[2], old[3], old[4] = code, 0, 0, 0
            if old[0] < best_rate * f32(i - start):
                best, length, best_rate = code, i - start, old[0] / f32(i - start)
            continue
        least, weight, found = scratch.least[np.uint64(i), 0], strip.weights[np.uint64(i)], 0
        steps, target = f32(i - start + 1), (f32(0), f32(0), f32(0))
        most = min(best_rate * (steps + f32(_PATIENCE)), f32(_BARRED))
        if pin == _FREE:
            target = (
                _target(strip, coder, errors, i, 0),
                _target(strip, coder, errors, i, 1),
                _target(strip, coder, errors, i, 2),
            )
        beam = new if pin == _FREE or i < start + coder.reach else new[:STATE]
        for at in range(0, STATE * count, STATE):
            aim = (
                target[0] + left * old[at + 2],
                target[1] + left * old[at + 3],
                target[2] + left * old[at + 4],
            )
            parent, choice = int(old[at + 1]), 0
            code, listed = int(trie[np.uint64(parent), 0]), i == start or pin != _FREE
            choices = coder.neighbours.shape[1] if pin == _FREE else int(pin >= 0)
            while choice <= choices if listed else code != 0:
                if listed:  # The clear entry, and then the nearest few or the pinned one.
                    near = scratch.nearest[np.uint64(i)]
                    entry = int(coder.neighbours[near, choice - 1]) if choice else coder.clear
                    choice += 1
                    if entry < 0:
                        continue
                    child = entry if i == start else _child(scratch, parent, entry)
                    if i > start and not child:
                        continue
                else:
                    child, entry = code, int(trie[np.uint64(code), 2])
                    code = int(trie[np.uint64(code), 1])
                cost = old[at] + (bar if entry == coder.clear else f32(0))
                error: tuple[np.float32, ...] = f32(0), f32(0), f32(0)
                if pin == _FREE:
                    error = _error(strip, coder, i, entry, aim)
                    cost += weight * max(
                        error[0] ** 2 + error[1] ** 2 + error[2] ** 2 - least, f32(0)
                    )
                if cost >= most:
                    continue
                if cost < best_rate * steps:
                    best, length, best_rate = child, i - start + 1, cost / steps
                if trie[np.uint64(child), 0]:
                    uses = f32(bitcast(scratch.uses[np.uint64(child)])) * f32(2**-23)  # Its log.
                    rank = cost - f32(coder.promise) * uses
                    found = _offer(
                        beam, found, (cost, f32(child), error[0], error[1], error[2], rank)
                    )
        old, new, count, i = new, old, found, i + 1
    return best, length


@helper
def _settle(
    strip: Strip, coder: Coder, scratch: Scratch, start: int, stop: int, code: int, entries: Bytes
) -> None:
    """Write out a phrase, and leave its errors."""
    errors, limit = scratch.errors, f32(coder.limit)
    for i in range(stop - 1, start - 1, -1):
        scratch.uses[code] += 1
        entries[np.uint64(i)], code = scratch.trie[code, 2], int(scratch.trie[code, 3])
    for i in range(start, stop):
        if scratch.pins[i] == _FREE:
            before, left = errors[i + strip.width], coder.taps[0]
            aim = (
                _target(strip, coder, errors, i, 0) + left * before[0],
                _target(strip, coder, errors, i, 1) + left * before[1],
                _target(strip, coder, errors, i, 2) + left * before[2],
            )
            error = _error(strip, coder, i, entries[i], aim)
            for axis in range(3):
                errors[i + strip.width + 1, axis] = min(max(error[axis], -limit), limit)


@kernel
def parse(
    strip: Strip,
    coder: Coder,
    pinned: Table,
    own: Table,
    grid: Grid,
    scratch: Scratch,
    entries: Out[Bytes],
    codes: Out[Shorts],
) -> int:
    """Choose each pixel's entry, and return the number of codes. The first of them is CLEAR.

    `pinned` has the colours that must be exact, and `own` all those of the palette. The result
    is 0 if some pixel has no entry that it may take.
    """
    _constrain(strip, coder, pinned, own, grid, scratch)
    trie, start, count = scratch.trie, 0, 0
    used, last, since, began, judged, full, stale = 0, -1, 0, 0, 0, 0, True
    while start < len(entries):
        if stale:
            _forget(scratch, used)
            for entry in range(CLEAR + 1):
                trie[entry, 0], trie[entry, 2], scratch.uses[entry] = 0, entry, 1
            codes[count], count = CLEAR, count + 1
            used, last, since, began, judged, stale = 0, -1, count, start, start, False
        code, length = _best_phrase(strip, coder, scratch, start)
        if not length:
            _forget(scratch, used)
            return 0
        _settle(strip, coder, scratch, start, start + length, code, entries)
        if last >= 0 and used < coder.room:
            used += 1
            new = CLEAR + used
            trie[new, 0], trie[new, 1], scratch.uses[new] = 0, trie[last, 0], 1
            trie[new, 2], trie[new, 3], trie[last, 0] = entries[start], last, new
            scratch.children[last, entries[start]] = scratch.children[last, entries[start]] or new
            # The decoder knows this phrase already, so a run may use it at once.
            if coder.clear >= 0 or scratch.pins[start] != _FREE:
                longer = start + length < len(entries) and code == last
                if longer and _may_take(scratch, coder, start + length, entries[start]):
                    entries[start + length] = entries[start]
                    code, length = new, length + 1
        codes[count], count, last, start = code, count + 1, code, start + length
        if used < coder.room:
            full, judged = count, start
        elif count - full == _WINDOW:
            stale = (start - judged) * (count - since) < coder.renewal * _WINDOW * (start - began)
            if stale and not strip.wanted.shape[1]:  # Without loss, those codes can be taken back.
                count, start = full, judged
            full, judged = count, start
    _forget(scratch, used)
    return count


@helper
def _forget(scratch: Scratch, used: int) -> None:
    for code in range(CLEAR + 1, CLEAR + 1 + used):
        scratch.children[scratch.trie[code, 3], scratch.trie[code, 2]] = 0


@helper
def _may_take(scratch: Scratch, coder: Coder, i: int, entry: int) -> bool:
    if entry == coder.clear:
        return bool(scratch.pins[i] != _FREE and scratch.least[i, 1] == 0)
    return bool(scratch.pins[i] == entry)


@kernel
def pack(codes: Shorts, labels: Bytes, bits: int, stream: Out[Bytes]) -> int:
    """Write the codes for a colour table of `bits`, and the end code. Returns the bytes taken."""
    held, count, size, width, known = 0, 0, 0, bits + 1, 0
    for i in range(len(codes) + 1):
        code = int(codes[i]) if i < len(codes) else CLEAR + 1
        value = int(labels[code]) if code < CLEAR else code - CLEAR + (1 << bits)
        held |= (value + (code > CLEAR and i < len(codes))) << count
        count += width
        while count >= 8 or (count > 0 and i == len(codes)):
            stream[size], size, held, count = held & 255, size + 1, held >> 8, count - 8
        known += 1
        if code == CLEAR:
            width, known = bits + 1, (1 << bits) + 1
        elif known >= 1 << width and width < 12:
            width += 1
    return size
