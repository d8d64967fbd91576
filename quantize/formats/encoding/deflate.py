"""Deflating on all cores. Strips are parsed apart, but their matches reach into each other.

libdeflate's near-optimal levels use one core, and on flat graphics take ten times as long.
"""

import functools
import struct
from collections.abc import Callable
from typing import NamedTuple

import deflate
import numpy as np

from quantize.formats.containers.png import Buffer
from quantize.jit.simd import WIDTH
from quantize.kernels import deflate_blocks, deflate_split, deflate_tokens
from quantize.kernels.deflate_tokens import (
    FIRST_CODE_LENGTH,
    FIRST_DISTANCE,
    LONGEST_MATCH,
    PADDING,
    SYMBOLS,
    WINDOW,
)
from quantize.threads import parallel_map, spans

_ZLIB_HEADER = b"\x78\xda"
_STRIP_BYTES = 1 << 21
_LEAST_PIECE, _MOST_PIECES = 512, 64  # Tokens that stay in one block, and such pieces in a strip.
_ENTROPIES = (np.arange(4096) * np.log2(np.arange(4096).clip(1))).astype(np.float32)
_FIRST_BITS = np.repeat([6.0, 7.0, 5.0], [256, 30, 30])  # Of a literal, a length and a distance.


class Blocks(NamedTuple):
    tokens: np.ndarray
    ends: np.ndarray  # 2 x n: the token and the byte at which each block ends.
    counts: np.ndarray  # n x SYMBOLS


def empty_stream(size: int) -> np.ndarray:
    """Room for so many bytes, with the padding that the kernels need after them."""
    stream = np.empty(size + PADDING, np.uint8)
    stream[size:] = 0
    return stream


def from_parse(stream: np.ndarray, distances: np.ndarray, jobs: int) -> list[Buffer]:
    """A zlib stream, in pieces, given the distance of each byte's match."""

    return _zlib(stream, functools.partial(_follow, stream, distances), _STRIP_BYTES // 8, jobs)


def _follow(stream: np.ndarray, distances: np.ndarray, part: slice) -> Blocks:
    tokens = np.empty(part.stop - part.start, np.int32)
    return _split(
        tokens[: deflate_tokens.follow_parse(stream, part.start, distances[part], tokens)]
    )


def searched(
    stream: np.ndarray,
    stride: int,
    depths: tuple[int, ...],
    jobs: int,
    distances: np.ndarray | None,
) -> list[Buffer]:
    """The same, by a search to each depth in turn. Each has the costs that the last one found.

    A parse that is known already stands in for the first, or comes before the only one.
    """
    from quantize.kernels import deflate_search as kernels  # Photos need not compile it.

    def tokenise(part: slice) -> Blocks:
        start, size = min(part.start, WINDOW), part.stop - part.start
        window, links = stream[part.start - start :], np.zeros((2, start + size), np.uint16)
        heads = np.full((2, 1 << kernels.HASH_BITS), -2 * WINDOW, np.int32)
        kernels.link(window, start + size, heads, links)
        costs, steps, tokens = np.empty((3, size + LONGEST_MATCH + 2 * WIDTH), np.int32)
        graph = kernels.Graph(costs, steps, np.empty(LONGEST_MATCH + 1, np.int32))
        ends, bits = np.array([size], np.int32), _FIRST_BITS[None]
        blocks = None if distances is None else _follow(stream, distances, part)
        for depth in depths[bool(blocks) and len(depths) > 1 :]:
            if blocks:
                ends, bits = blocks.ends[1].copy(), _information(blocks.counts)
            chains, prices = kernels.Chains(links, stride, depth), (bits * kernels.BIT).astype("i4")
            first = kernels.parse(window, start, size, chains, ends, prices, graph, tokens)
            blocks = _split(tokens[first:])
        assert blocks
        return blocks

    return _zlib(stream, tokenise, _STRIP_BYTES, jobs)


def _information(counts: np.ndarray) -> np.ndarray:
    """The bits that each symbol will take, about."""
    alphabets = np.split(counts[:, :FIRST_CODE_LENGTH] + 0.4, [FIRST_DISTANCE], axis=1)
    bits = [np.log2(one.sum(axis=1, keepdims=True) / one) for one in alphabets]
    return np.hstack(bits).clip(1, 15)


def _split(tokens: np.ndarray) -> Blocks:
    piece = max(_LEAST_PIECE, len(tokens) // _MOST_PIECES + 1)
    room = len(tokens) // piece + 2
    counts, ends = np.zeros((room, SYMBOLS), np.int32), np.empty((2, room), np.int32)
    scratch = np.empty((2, room), np.float32)
    count = deflate_split.split(tokens, piece, _ENTROPIES, counts, ends, *scratch)
    return Blocks(tokens, ends[:, :count], counts[:count])


def _zlib(
    stream: np.ndarray, tokenise: Callable[[slice], Blocks], strip: int, jobs: int
) -> list[Buffer]:
    size = len(stream) - PADDING

    def write(part: slice) -> bytes:
        tokens, ends, counts = tokenise(part)
        coder = deflate_blocks.Coder(
            header=np.empty(SYMBOLS, np.int32),
            tables=np.empty((deflate_blocks.TABLES, 2 * SYMBOLS), np.int32),
            state=np.zeros(3, np.int64),
            output=np.empty(4 * len(tokens) + 512 * len(counts), np.uint8),
        )
        length = deflate_blocks.write(tokens, ends[0].copy(), counts, part.stop == size, coder)
        return coder.output[:length].tobytes()

    pieces = parallel_map(write, spans(size, strip), jobs)
    return [_ZLIB_HEADER, *pieces, struct.pack(">I", deflate.adler32(stream[:size].data))]
