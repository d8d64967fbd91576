"""Writing indexed PNG and APNG."""

import struct
from collections.abc import Iterator
from fractions import Fraction

import deflate
import numpy as np

from quantize.formats.containers.png import SIGNATURE, XMP_KEYWORD, chunk
from quantize.formats.encoding.frame_diff import smallest_patches
from quantize.formats.picture import Appearance, Chunk, Indexed, Notes, Timing
from quantize.mapping.target import per_byte
from quantize.pixels import unpack
from quantize.threads import strips

_INDEXED = 3
_METRES_IN_INCH = 0.0254
_UP, _SUB, _AVERAGE = 2, 1, 3
_TRIAL_LEVEL, _TRIAL_BYTES, _TRIAL_ROWS = 3, 1 << 16, 16
_CLEAR_WIN = 0.95  # A filter must beat none by this much in the trial, whose short view favours it.
_BAND_BYTES = 1 << 20


def encode_png(
    indexed: Indexed, appearance: Appearance, notes: Notes, timing: Timing | None, level: int | None
) -> bytes:
    """`level` is libdeflate's. With none, the image's own deflate blocks are used as they are."""
    _, height, width = indexed.frames.shape
    depth, colours = 8 // per_byte(len(indexed.palette)), unpack(indexed.palette)
    alphas = colours[:, 3].tobytes().rstrip(b"\xff")
    head = [
        (b"IHDR", struct.pack(">IIBB3x", width, height, depth, _INDEXED)),
        *_appearance(appearance),
    ]
    head += [
        (b"PLTE", colours[:, :3].tobytes()),
        *([(b"tRNS", alphas)] if alphas else []),
        *_notes(notes),
    ]
    pieces = [SIGNATURE, *(piece for kind, data in head for piece in chunk(kind, data))]
    if timing:
        pieces += _animation(indexed, timing, depth, level or _TRIAL_LEVEL)
    else:
        streams: list[list[bytes | bytearray]] = []
        if indexed.blocks:  # A zlib header, the blocks, an empty final block and the checksum.
            streams.append([b"\x78\x9c", *indexed.blocks, b"\x03\0", _checksum(indexed.indices)])
        if level:
            streams.append(
                [_compress(indexed.indices, depth, level, filters=indexed.blocks is None)]
            )
        pieces += chunk(b"IDAT", *min(streams, key=lambda parts: sum(map(len, parts))))
    return b"".join([*pieces, *chunk(b"IEND")])


def _appearance(appearance: Appearance) -> Iterator[Chunk]:
    yield from appearance.chunks
    if appearance.icc:
        yield b"iCCP", b"ICC\0\0" + deflate.zlib_compress(appearance.icc, 9)
    if appearance.density:
        scale = 1 / _METRES_IN_INCH if appearance.absolute else 1
        across, down = (round(value * scale) for value in appearance.density)
        yield b"pHYs", struct.pack(">II?", across, down, appearance.absolute)


def _notes(notes: Notes) -> Iterator[Chunk]:
    if notes.exif:
        yield b"eXIf", notes.exif
    if notes.xmp:
        yield b"iTXt", XMP_KEYWORD + bytes(4) + notes.xmp
    if notes.comment:
        yield (
            b"iTXt",
            b"Comment"
            + bytes(5)
            + notes.comment.decode(errors="replace").replace("\0", "").encode(),
        )
    yield from notes.chunks


def _animation(
    indexed: Indexed, timing: Timing, depth: int, level: int
) -> Iterator[bytes | bytearray]:
    yield from chunk(b"acTL", struct.pack(">II", len(indexed.frames), timing.plays))
    patches, sequence = smallest_patches(indexed, lambda part: _compress(part, depth, level)), 0
    for (patch, data), delay in zip(patches, timing.delays, strict=True):
        seconds = Fraction(min(delay / 1000, 0xFFFF)).limit_denominator(
            int(0xFFFF / max(1, min(delay / 1000, 0xFFFF)))
        )
        height, width = patch.indices.shape
        place = struct.pack(">5I", sequence, width, height, patch.left, patch.top)
        yield from chunk(
            b"fcTL", place, struct.pack(">HHx?", *seconds.as_integer_ratio(), patch.over)
        )
        yield from (
            chunk(b"fdAT", struct.pack(">I", sequence + 1), data)
            if sequence
            else chunk(b"IDAT", data)
        )
        sequence += 2 if sequence else 1


def _checksum(indices: np.ndarray) -> bytes:
    check = 1
    for rows in strips(indices, _BAND_BYTES):
        check = deflate.adler32(_scanlines(indices[rows], 0).data, check)
    return struct.pack(">I", check)


def _compress(indices: np.ndarray, depth: int, level: int, *, filters: bool = False) -> bytearray:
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
