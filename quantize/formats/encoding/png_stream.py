"""From rows of bytes to PNG's zlib stream, with the filter that suits them."""

from typing import NamedTuple

import deflate
import numpy as np

from quantize.formats.containers.png import Buffer
from quantize.formats.encoding.deflate import empty_stream, from_parse, searched
from quantize.kernels.deflate_tokens import PADDING
from quantize.threads import strips

NONE, SUB, UP, AVERAGE, PAETH = FILTERS = range(5)
_TRIAL_LEVEL, _TRIAL_BYTES, _TRIAL_ROWS = 6, 1 << 18, 24
_QUICK = (4,)
_TINY = 1 << 11  # Up to so many bytes libdeflate's best level is as quick, and has fixed codes.


class Deflating(NamedTuple):
    # Of each pass of the search for matches. With none, `parse` is followed.
    depths: tuple[int, ...]
    jobs: int
    parse: np.ndarray | None = None  # The matches that indices were chosen for.
    filters: tuple[int, ...] = tuple(FILTERS)  # Those worth a trial.
    level: int = 0  # Unless it is 0, libdeflate does the work at this level.


def compress_rows(rows: np.ndarray, deflating: Deflating, kind: int, step: int = 1) -> list[Buffer]:
    """The stream, in pieces. `kind` is the filter, and `step` the bytes in a pixel."""
    stream = _filtered(rows, kind, step)
    if level := 12 if len(stream) - PADDING <= _TINY else deflating.level:
        return [deflate.zlib_compress(stream[:-PADDING].data, level)]
    parse = deflating.parse
    fits = parse is not None and kind == NONE and parse.size == len(stream) - PADDING
    distances = parse.reshape(-1) if parse is not None and fits else None
    if distances is not None and not deflating.depths:
        return from_parse(stream, distances, deflating.jobs)
    depths = deflating.depths or _QUICK
    return searched(stream, rows.shape[1] + 1, depths, deflating.jobs, distances)


def trial_rows(height: int, row_bytes: int) -> np.ndarray:
    """The numbers of a few bands of rows, spread over a picture."""
    every, numbers = max(1, height * row_bytes // _TRIAL_BYTES), np.arange(height)
    chosen = numbers[numbers // _TRIAL_ROWS % every == min(every, height // _TRIAL_ROWS + 1) // 2]
    return chosen if len(chosen) else numbers[:_TRIAL_ROWS]


def trial_size(sample: np.ndarray, kind: int, step: int) -> int:
    """Of some rows, after a filter and a quick deflate."""
    return len(
        deflate.deflate_compress(_filtered(sample, kind, step)[:-PADDING].data, _TRIAL_LEVEL)
    )


def packed(indices: np.ndarray, depth: int) -> np.ndarray:
    if depth == 8:
        return indices
    count = 8 // depth
    rows = np.zeros((len(indices), -(-indices.shape[1] // count)), np.uint8)
    for place in range(count):
        column = indices[:, place::count]
        rows[:, : column.shape[1]] |= column << (8 - depth * (place + 1))
    return rows


def _filtered(rows: np.ndarray, kind: int, step: int) -> np.ndarray:
    """Each row led by its filter's number, as one padded stream."""
    stream = empty_stream(rows.size + len(rows))
    lines = stream[:-PADDING].reshape(len(rows), -1)
    lines[:, 0], lines[:, 1:] = kind, rows
    if kind == SUB:
        lines[:, 1 + step :] -= rows[:, :-step]
    elif kind == UP:
        lines[1:, 1:] -= rows[:-1]
    for band in strips(rows, 1 << 17) if kind > UP else ():
        top = int(band.start == 0)
        around = np.pad(rows[band.start - 1 + top : band.stop], ((top, 0), (step, 0))).astype("i2")
        left, above, corner = around[1:, :-step], around[:-1, step:], around[:-1, :-step]
        guess = (left + above) >> 1 if kind == AVERAGE else _paeth(left, above, corner)
        lines[band, 1:] -= guess.astype(np.uint8)
    return stream


def _paeth(left: np.ndarray, above: np.ndarray, corner: np.ndarray) -> np.ndarray:
    low, high, pivot = np.minimum(left, above), np.maximum(left, above), 3 * corner - above - left
    return np.where(pivot <= low, high, np.where(high <= pivot, low, corner))
