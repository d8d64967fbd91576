"""Deflate's tokens (RFC 1951), and making them from matches that are already chosen.

A token is `symbol | extra value << 9 | extra bits << 24`. A match is two: its length, then its
distance. The alphabets of literals and lengths, of distances and of code lengths are numbered one
after the other.
"""

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import Bytes, Ints, Out, Shorts, helper
from quantize.jit.simd import PREFIX_BYTES, bitcast, common_prefix

WINDOW = 32768  # The longest distance.
SHORTEST_MATCH, LONGEST_MATCH = 3, 258
END_OF_BLOCK, FIRST_LENGTH, FIRST_DISTANCE, FIRST_CODE_LENGTH, SYMBOLS = 256, 257, 286, 316, 335
PADDING = LONGEST_MATCH + PREFIX_BYTES  # Bytes after a stream, which comparisons may read.
_LONG_RUN = 4  # From here on a run beats the literals that the remap chose.


@helper
def _token(value: int, first_symbol: int, fine_bits: int) -> int:
    """Of a length or a distance, counted from 0: 2**fine_bits symbols to an octave."""
    extra = max(0, (bitcast(np.float32(value)) >> 23) - 127 - fine_bits)
    symbol = first_symbol + (extra << fine_bits) + (value >> extra)
    return symbol | (value & ((1 << extra) - 1)) << 9 | extra << 24


@helper
def length_token(length: int) -> int:
    longest = length == LONGEST_MATCH
    return FIRST_DISTANCE - 1 if longest else _token(length - SHORTEST_MATCH, FIRST_LENGTH, 2)


@helper
def distance_token(distance: int) -> int:
    return _token(distance - 1, FIRST_DISTANCE, 1)


@helper
def match_length(stream: Bytes, start: int, distance: int, most: int) -> int:
    """How many bytes from `start` equal those `distance` before, up to `most`."""
    length = 0
    while True:
        equal = common_prefix(stream, start + length, start + length - distance)
        length += equal
        if equal < PREFIX_BYTES or length >= most:
            return min(length, most)


@kernel
def follow_parse(stream: Bytes, start: int, distances: Shorts, tokens: Out[Ints]) -> int:
    """Tokenise the bytes from `start`, given the distance of each one's match, or 0.

    A match runs on for as long as the bytes agree, which also joins rows across the filter byte.
    Returns the number of tokens.
    """
    count, done, size = 0, 0, len(distances)
    while done < size:
        here, most = start + done, min(LONGEST_MATCH, size - done)
        distance, length = int(distances[done]), 0
        if distance:
            length = match_length(stream, here, distance, most)
        if here and stream[here - 1] == stream[here]:  # A run is the cheapest match.
            run = match_length(stream, here, 1, most)
            if run >= length and (distance or run > _LONG_RUN):
                distance, length = 1, run
        end = done + length
        if length and end < size and 0 != distances[end] != distance:
            # Give back what the next match needs in order to remain one.
            rest = match_length(stream, start + end, int(distances[end]), SHORTEST_MATCH)
            while rest < SHORTEST_MATCH < length and distances[done + length - 1] == distances[end]:
                length, rest = length - 1, rest + 1
        if length < SHORTEST_MATCH:
            tokens[count] = stream[here]
            count, done = count + 1, done + 1
        else:
            tokens[count], tokens[count + 1] = length_token(length), distance_token(distance)
            count, done = count + 2, done + length
    return count
