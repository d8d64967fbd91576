"""Where deflate blocks should end: neighbours merge while one Huffman code serves them better."""

import numpy as np

from quantize.jit.dispatch import kernel
from quantize.jit.signatures import Floats, Ints, Ints2, Out, helper
from quantize.kernels.deflate_tokens import (
    FIRST_CODE_LENGTH,
    FIRST_DISTANCE,
    FIRST_LENGTH,
    LONGEST_MATCH,
    SHORTEST_MATCH,
)

_HEADER_BITS, _BITS_PER_SYMBOL = 130, 3.6  # About what a block's description of its code takes.


@helper
def _bits(first: Ints, second: Ints, entropies: Floats) -> float:
    """Of one block with the symbols of both. `entropies[n]` is n log n."""
    bits = float(_HEADER_BITS)
    for start, stop in ((0, FIRST_DISTANCE), (FIRST_DISTANCE, FIRST_CODE_LENGTH)):
        total = 0
        for symbol in range(start, stop):
            count = first[symbol] + second[symbol]
            known = (
                entropies[np.uint64(count)] if count < len(entropies) else count * np.log2(count)
            )
            bits += (count > 0) * _BITS_PER_SYMBOL - known
            total += count
        bits += total * np.log2(max(total, 1))
    return bits


@helper
def _length_of(token: int) -> int:
    """The bytes that a token stands for. A distance stands for none."""
    symbol, extra = (token & 511) - FIRST_LENGTH, token >> 24
    if symbol < 0 or symbol >= FIRST_DISTANCE - 1 - FIRST_LENGTH:
        return 1 if symbol < 0 else LONGEST_MATCH * (token & 511 < FIRST_DISTANCE)
    return SHORTEST_MATCH + (symbol - 4 * extra << extra) + (token >> 9 & 31)


@kernel
def split(
    tokens: Ints,
    piece: int,
    entropies: Floats,
    counts: Out[Ints2],
    ends: Out[Ints2],
    bits: Out[Floats],
    gains: Out[Floats],
) -> int:
    """Start from pieces of so many tokens, and return the number of blocks.

    The zeroed `counts` gets a row of symbols for each, and has one to spare. `ends` gets the token
    and the byte at which each ends. `bits` and `gains` are scratch, one for each piece.
    """
    blocks, done, size, nothing = 0, 0, 0, counts[-1]
    while done < len(tokens):
        stop = min(done + piece, len(tokens))
        stop += stop < len(tokens) and tokens[stop] & 511 >= FIRST_DISTANCE
        for token in tokens[done:stop]:
            counts[blocks, np.uint64(token & 511)] += 1
            size += _length_of(token)
        ends[0, blocks], ends[1, blocks], done = stop, size, stop
        bits[blocks] = _bits(counts[blocks], nothing, entropies)
        blocks += 1
    stale, last = 0, blocks
    while blocks > 1:
        for block in range(max(stale, 0), min(last, blocks - 1)):
            joined = _bits(counts[block], counts[block + 1], entropies)
            gains[block] = bits[block] + bits[block + 1] - joined
        best = 0
        for block in range(blocks - 1):
            best = block if gains[block] > gains[best] else best
        if gains[best] < 0:
            break
        bits[best + 1] += bits[best] - gains[best]
        for symbol in range(FIRST_CODE_LENGTH):
            counts[best + 1, symbol] += counts[best, symbol]
        blocks -= 1
        for block in range(best, blocks):
            ends[0, block], ends[1, block] = ends[0, block + 1], ends[1, block + 1]
            bits[block], gains[block] = bits[block + 1], gains[block + 1]
            for symbol in range(FIRST_CODE_LENGTH):
                counts[block, symbol] = counts[block + 1, symbol]
        stale, last = best - 1, best + 1
    return blocks
