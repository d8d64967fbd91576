"""Writes deflate blocks (RFC 1951) from matches that are already chosen.

It searches for nothing, so it is several times quicker than a general compressor. The output ends
on a byte and has no final block, so strips can be written on all cores and joined.
"""

from typing import NamedTuple

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import Bytes, Ints, Ints2, Longs, Out, Shorts, helper
from quantize.jit.simd import bitcast
from quantize.kernels.optimal_parse import LONGEST_MATCH, SHORTEST_MATCH

_LONG_RUN = 4  # From here on a run beats the literals that the parse chose.
_END_OF_BLOCK = 256
_LITERALS, _DISTANCES, _LENGTH_CODES = 286, 30, 19
# All three alphabets share each table, in that order.
SYMBOLS = _LITERALS + _DISTANCES + _LENGTH_CODES
_FIRST_DISTANCE, _FIRST_LENGTH_CODE = _LITERALS, _LITERALS + _DISTANCES
_LENGTH_CODE_ORDER = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15)
_COUNTS, _LENGTHS, _CODES, _ORDER, _WEIGHTS, _PARENTS, _DEPTHS, TABLES = range(8)


class Coder(NamedTuple):
    tokens: Out[Ints]  # Scratch for one block: symbol | extra value << 9 | extra bits << 24.
    header: Out[Ints]  # The same for its code lengths: SYMBOLS.
    tables: Out[Ints2]  # TABLES x (2 * SYMBOLS)
    state: Out[Longs]  # Zeroed: bytes written, the bits in waiting, and their number.
    output: Out[Bytes]


@helper
def _put(coder: Coder, value: int, bits: int) -> None:
    written, waiting, count = coder.state[0], coder.state[1], coder.state[2] + bits
    waiting |= value << coder.state[2]
    for byte in range(4):
        coder.output[np.uint64(written + byte)] = waiting >> 8 * byte
    coder.state[0], coder.state[1], coder.state[2] = (
        written + (count >> 3),
        waiting >> (count & ~7),
        count & 7,
    )


@helper
def _put_tokens(coder: Coder, tokens: Ints) -> None:
    for token in tokens:
        symbol = np.uint64(token & 511)
        length = coder.tables[_LENGTHS, symbol]
        _put(
            coder,
            coder.tables[_CODES, symbol] | (token >> 9 & 0x7FFF) << length,
            length + (token >> 24),
        )


@helper
def _token(value: int, first_symbol: int, fine_bits: int) -> int:
    """The token of a length or distance, counted from 0: 2**fine_bits symbols to an octave."""
    extra = max(0, (bitcast(np.float32(value)) >> 23) - 127 - fine_bits)
    symbol = first_symbol + (extra << fine_bits) + (value >> extra)
    return symbol | (value & ((1 << extra) - 1)) << 9 | extra << 24


@helper
def _match_length(stream: Bytes, start: int, distance: int, most: int) -> int:
    """How many bytes from `start` equal those `distance` before, up to `most`."""
    ahead, behind, length = stream[start : start + most], stream[start - distance :], 0
    while length < len(ahead) and ahead[np.uint64(length)] == behind[np.uint64(length)]:
        length += 1
    return length


@helper
def _tokenise(stream: Bytes, distances: Shorts, start: int, tokens: Ints) -> tuple[int, int]:
    """Fill `tokens` from a position on. Returns how many there are, and the position reached.

    A match runs on for as long as the bytes agree, which also joins rows across the filter byte.
    """
    count = 0
    while start < len(stream) and count + 2 < len(tokens):
        distance, length = int(distances[start]), 0
        if distance:
            length = _match_length(stream, start, distance, LONGEST_MATCH)
        if start and stream[start - 1] == stream[start]:  # A run is the cheapest match.
            run = _match_length(stream, start, 1, LONGEST_MATCH)
            if run >= length and (distance or run > _LONG_RUN):
                distance, length = 1, run
        end = start + length
        if length and end < len(stream) and 0 != distances[end] != distance:
            # Give back what the next match needs in order to remain one.
            rest = _match_length(stream, end, int(distances[end]), SHORTEST_MATCH)
            while (
                rest < SHORTEST_MATCH < length and distances[start + length - 1] == distances[end]
            ):
                length, rest = length - 1, rest + 1
        if length < SHORTEST_MATCH:
            tokens[count] = stream[start]
            count, start = count + 1, start + 1
        else:
            tokens[count] = (
                _token(length - SHORTEST_MATCH, 257, 2) if length < LONGEST_MATCH else 285
            )
            tokens[count + 1] = _token(distance - 1, _FIRST_DISTANCE, 1)
            count, start = count + 2, start + length
    tokens[count] = _END_OF_BLOCK
    return count + 1, start


@helper
def _build_code(tables: Ints2, first: int, size: int, longest: int) -> None:
    """A canonical Huffman code for one alphabet. Counts are flattened until it is short enough."""
    counts, lengths = tables[_COUNTS, first : first + size], tables[_LENGTHS, first : first + size]
    order, weights, parents = tables[_ORDER], tables[_WEIGHTS], tables[_PARENTS]
    depths, used = tables[_DEPTHS], 0
    for symbol in range(size):
        lengths[symbol] = 0
        if counts[symbol] or size - symbol <= 2 - used:  # A complete code has two symbols.
            place = used
            while place and counts[order[place - 1]] > counts[symbol]:
                order[place] = order[place - 1]
                place -= 1
            order[place] = symbol
            used += 1
    floor, deepest = 1, longest + 1
    while deepest > longest:
        for leaf in range(used):
            weights[leaf] = max(counts[order[leaf]], floor)
        leaf, branch = 0, used  # Both queues are sorted, so the lightest is at the head of one.
        for node in range(used, 2 * used - 1):
            weights[node] = 0
            for _ in range(2):
                if leaf < used and (branch == node or weights[leaf] <= weights[branch]):
                    child, leaf = leaf, leaf + 1
                else:
                    child, branch = branch, branch + 1
                weights[node] += weights[child]
                parents[child] = node
        depths[2 * used - 2] = deepest = 0
        for node in range(2 * used - 3, -1, -1):
            depths[node] = depths[parents[node]] + 1
            deepest = max(deepest, depths[node])
        floor *= 2
    for leaf in range(used):
        lengths[order[leaf]] = depths[leaf]
    code = 0
    for length in range(1, deepest + 1):
        for symbol in range(size):
            if lengths[symbol] == length:
                mirrored = 0
                for bit in range(length):
                    mirrored = mirrored << 1 | code >> bit & 1
                tables[_CODES, first + symbol] = mirrored
                code += 1
        code <<= 1


@helper
def _describe_lengths(lengths: Ints, header: Ints) -> int:
    """Run-length code the code lengths. Returns the number of tokens."""
    count = place = 0
    while place < len(lengths):
        length, run = lengths[place], 1
        while place + run < len(lengths) and lengths[place + run] == length:
            run += 1
        if length == 0 and run >= 11:
            run = min(run, 138)
            token = 18 | (run - 11) << 9 | 7 << 24
        elif length == 0 and run >= 3:
            token = 17 | (run - 3) << 9 | 3 << 24
        elif run >= 3 and place and lengths[place - 1] == length:
            run = min(run, 6)
            token = 16 | (run - 3) << 9 | 2 << 24
        else:
            token, run = length, 1
        header[count] = token + _FIRST_LENGTH_CODE
        count, place = count + 1, place + run
    return count


@kernel
def write(stream: Bytes, distances: Shorts, coder: Coder) -> int:
    """Code `stream`, given the distance that each byte is a match from, or 0. Returns the size."""
    tables, start = coder.tables, 0
    while start < len(stream):
        count, start = _tokenise(stream, distances, start, coder.tokens)
        tokens = pending = coder.tokens[:count]
        for symbol in range(SYMBOLS):
            tables[_COUNTS, symbol] = 0
        for first, size, longest in (
            (0, _LITERALS, 15),
            (_FIRST_DISTANCE, _DISTANCES, 15),
            (_FIRST_LENGTH_CODE, _LENGTH_CODES, 7),
        ):
            if first == _FIRST_LENGTH_CODE:
                pending = coder.header[: _describe_lengths(tables[_LENGTHS, :first], coder.header)]
            if first != _FIRST_DISTANCE:  # Distances were counted along with the literals.
                for token in pending:
                    tables[_COUNTS, np.uint64(token & 511)] += 1
            _build_code(tables, first, size, longest)
        # Not final; dynamic codes; then the size of each alphabet, which is always whole.
        _put(
            coder,
            4 | (_LITERALS - 257) << 3 | (_DISTANCES - 1) << 8 | (_LENGTH_CODES - 4) << 13,
            17,
        )
        for symbol in _LENGTH_CODE_ORDER:
            _put(coder, tables[_LENGTHS, _FIRST_LENGTH_CODE + symbol], 3)
        for part in (pending, tokens):
            _put_tokens(coder, part)
    _put(coder, 0, 3 + (5 - coder.state[2]) % 8)  # An empty stored block brings it to a byte.
    _put(coder, 0xFFFF0000, 32)
    return coder.state[0]
