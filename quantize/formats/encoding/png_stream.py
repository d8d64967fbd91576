"""From rows of indices to PNG's zlib stream."""

import struct
from typing import NamedTuple

import deflate
import numpy as np

from quantize.formats.containers.png import Buffer
from quantize.kernels import deflate_blocks
from quantize.threads import parallel_map, parse_strips, strips

_UP, _SUB, _AVERAGE = 2, 1, 3
_TRIAL_LEVEL, _TRIAL_BYTES, _TRIAL_ROWS = 3, 1 << 16, 16
_CLEAR_WIN = 0.95  # A filter must beat none by this much in the trial, whose short view favours it.
_BAND_BYTES = 1 << 20
_BLOCK_TOKENS = 1 << 14  # Symbols that share a Huffman code.
_ZLIB_HEADER, _FINAL_BLOCK = b"\x78\x9c", b"\x03\0"


class Deflating(NamedTuple):
    level: int  # libdeflate's.
    parse: np.ndarray | None  # The distances of the matches that the indices were chosen for.
    search_below: float  # libdeflate runs too if that parse takes no more bytes a pixel than this.
    jobs: int


def compress_rows(indices: np.ndarray, depth: int, deflating: Deflating) -> list[Buffer]:
    """The stream, in pieces."""
    level, parse, streams = deflating.level, deflating.parse, list[list[Buffer]]()
    if parse is not None and len(parse) and depth == 8:
        blocks = parallel_map(
            lambda rows: _write_parse(_scanlines(indices[rows], 0), parse[rows].reshape(-1)),
            parse_strips(indices),
            deflating.jobs,
        )
        streams.append([_ZLIB_HEADER, *blocks, _FINAL_BLOCK, _checksum(indices)])
        if sum(map(len, blocks)) > deflating.search_below * indices.size:
            return streams[0]
    streams.append([searched_stream(indices, depth, level, filters=parse is None)])
    return min(streams, key=lambda pieces: sum(map(len, pieces)))


def _write_parse(stream: np.ndarray, distances: np.ndarray) -> bytes:
    coder = deflate_blocks.Coder(
        tokens=np.empty(_BLOCK_TOKENS, np.int32),
        header=np.empty(deflate_blocks.SYMBOLS, np.int32),
        tables=np.empty((deflate_blocks.TABLES, 2 * deflate_blocks.SYMBOLS), np.int32),
        state=np.zeros(3, np.int64),
        output=np.empty(2 * len(stream) + 1024, np.uint8),  # No byte takes more than 15 bits.
    )
    return coder.output[: deflate_blocks.write(stream, distances, coder)].tobytes()


def _checksum(indices: np.ndarray) -> bytes:
    check = 1
    for rows in strips(indices, _BAND_BYTES):
        check = deflate.adler32(_scanlines(indices[rows], 0).data, check)
    return struct.pack(">I", check)


def searched_stream(
    indices: np.ndarray, depth: int, level: int, *, filters: bool = False
) -> bytearray:
    """Filters only help where the palette is close to a ramp, so they must win a trial first."""
    rows, chosen = _packed(indices, depth), 0
    if filters:
        every = max(1, rows.size // _TRIAL_BYTES)
        sample = rows[np.arange(len(rows)) // _TRIAL_ROWS % every == every // 2]
        sample = sample if len(sample) else rows[:_TRIAL_ROWS]

        def size(kind: int) -> float:
            packed = deflate.deflate_compress(_scanlines(sample, kind).data, _TRIAL_LEVEL)
            return len(packed) * (1 if kind else _CLEAR_WIN)

        chosen = min((0, _SUB, _UP, _AVERAGE), key=size)
    return deflate.zlib_compress(_scanlines(rows, chosen).data, level)


def _packed(indices: np.ndarray, depth: int) -> np.ndarray:
    if depth == 8:
        return indices
    count = 8 // depth
    rows = np.zeros((len(indices), -(-indices.shape[1] // count)), np.uint8)
    for place in range(count):
        column = indices[:, place::count]
        rows[:, : column.shape[1]] |= column << (8 - depth * (place + 1))
    return rows


def _scanlines(rows: np.ndarray, kind: int) -> np.ndarray:
    """Rows of bytes, filtered, each led by its filter's number; as one flat array."""
    lines = np.empty((len(rows), rows.shape[1] + 1), np.uint8)
    lines[:, 0], lines[:, 1:] = kind, rows
    if kind == _SUB:
        lines[:, 2:] -= rows[:, :-1]
    elif kind == _UP:
        lines[1:, 1:] -= rows[:-1]
    elif kind == _AVERAGE:
        left, above = np.pad(rows[:, :-1], ((0, 0), (1, 0))), np.pad(rows[:-1], ((1, 0), (0, 0)))
        lines[:, 1:] -= (left & above) + ((left ^ above) >> 1)
    return lines.reshape(-1)
