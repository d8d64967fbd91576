"""Writing tokens as deflate blocks, each with Huffman codes of its own (RFC 1951)."""

from typing import NamedTuple

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import Bytes, Ints, Ints2, Longs, Out, helper
from quantize.kernels.deflate_tokens import (
    END_OF_BLOCK,
    FIRST_CODE_LENGTH,
    FIRST_DISTANCE,
    FIRST_LENGTH,
    SYMBOLS,
)

_LENGTH_CODE_ORDER = (16, 17, 18, 0, 8, 7, 9, 6, 10, 5, 11, 4, 12, 3, 13, 2, 14, 1, 15)
_DYNAMIC = 2
_COUNTS, _LENGTHS, _CODES, _ORDER, _WEIGHTS, _PARENTS, _DEPTHS, TABLES = range(8)


class Coder(NamedTuple):
    header: Out[Ints]  # Scratch for the tokens of a block's code lengths: SYMBOLS.
    tables: Out[Ints2]  # TABLES x (2 * SYMBOLS)
    state: Out[Longs]  # Zeroed: bytes written, the bits in waiting, and their number.
    output: Out[Bytes]


@helper
def _put(coder: Coder, value: int, bits: int) -> None:
    written, waiting, count = coder.state[0], coder.state[1], coder.state[2] + bits
    waiting |= value << coder.state[2]
    for byte in range(5):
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
        header[count] = token + FIRST_CODE_LENGTH
        count, place = count + 1, place + run
    return count


@kernel
def write(tokens: Ints, ends: Ints, counts: Ints2, last: int, coder: Coder) -> int:
    """Write a block up to each of `ends`, whose symbols are counted. Returns the size in bytes.

    The output ends on a byte, so that unless it is the `last` of a stream, more can follow.
    """
    tables, lengths = coder.tables, coder.tables[_LENGTHS]
    for block in range(len(ends)):
        for symbol in range(SYMBOLS):
            tables[_COUNTS, symbol] = counts[block, symbol]
        tables[_COUNTS, END_OF_BLOCK] = 1
        literals, distances, header = (
            FIRST_DISTANCE,
            FIRST_CODE_LENGTH - FIRST_DISTANCE,
            coder.header[:0],
        )
        for first, stop, longest in (
            (0, FIRST_DISTANCE, 15),
            (FIRST_DISTANCE, FIRST_CODE_LENGTH, 15),
            (FIRST_CODE_LENGTH, SYMBOLS, 7),
        ):
            if first == FIRST_CODE_LENGTH:  # Unused symbols at the end of an alphabet are left out.
                while literals > FIRST_LENGTH and not lengths[literals - 1]:
                    literals -= 1
                while not lengths[FIRST_DISTANCE + distances - 1]:
                    distances -= 1
                sent = tables[_ORDER, : literals + distances]
                for place in range(len(sent)):
                    sent[place] = lengths[place + (place >= literals) * (FIRST_DISTANCE - literals)]
                header = coder.header[: _describe_lengths(sent, coder.header)]
                for token in header:
                    tables[_COUNTS, np.uint64(token & 511)] += 1
            _build_code(tables, first, stop - first, longest)
        code_lengths = len(_LENGTH_CODE_ORDER)
        while not lengths[FIRST_CODE_LENGTH + _LENGTH_CODE_ORDER[code_lengths - 1]]:
            code_lengths -= 1
        sizes = literals - FIRST_LENGTH | (distances - 1) << 5 | (code_lengths - 4) << 10
        _put(coder, (last and block == len(ends) - 1) | _DYNAMIC << 1 | sizes << 3, 17)
        for place in range(code_lengths):
            _put(coder, lengths[FIRST_CODE_LENGTH + _LENGTH_CODE_ORDER[place]], 3)
        for part in range(2):
            _put_tokens(
                coder, tokens[ends[block - 1] if block else 0 : ends[block]] if part else header
            )
        _put(coder, tables[_CODES, END_OF_BLOCK], lengths[END_OF_BLOCK])
    if not last:  # An empty stored block brings it to a byte.
        _put(coder, 0, 3 + (5 - coder.state[2]) % 8)
        _put(coder, 0xFFFF0000, 32)
    return coder.state[0] + (coder.state[2] > 0)
