"""Writing the blocks of a GIF, from palettes whose alpha is all or nothing and from LZW codes."""

import struct
from typing import NamedTuple

import numpy as np

from quantize.errors import OutputError
from quantize.formats.containers import gif
from quantize.formats.picture import Metadata, Timing
from quantize.kernels import lzw
from quantize.pixels import unpack

_LONGEST = 0xFFFF  # A side, a delay or a loop count.
_LEAVE, _CLEAR = 1, 2  # What becomes of a frame's box before the next is drawn.
_HAS_TABLE = 0x80


class CodedFrame(NamedTuple):
    box: tuple[slice, slice]
    codes: np.ndarray
    palette: np.ndarray
    clear: int  # The entry that is transparent, or -1. It may be one past the palette.
    delay: float  # Milliseconds, in whole hundredths of a second.
    cleared: bool  # Whether its box is made transparent before the next frame.


def table_bits(entries: int) -> int:
    return max(1, (entries - 1).bit_length())


def encode_head(
    shape: tuple[int, ...], palette: np.ndarray, metadata: Metadata, timing: Timing | None
) -> bytes:
    if max(shape) > _LONGEST:
        raise OutputError(f"a GIF can be at most {_LONGEST} pixels wide and high")
    flags, background = 0xF0 | table_bits(len(palette)) - 1, int((palette >> 24).argmin())
    pieces = [b"GIF89a", struct.pack("<HHBBx", *shape[::-1], flags, background), _table(palette)]
    if timing and timing.plays != 1:
        pieces.append(gif.loop_block(min(max(timing.plays - 1, 0), _LONGEST)))
    if metadata.comment:
        pieces.append(gif.COMMENT + gif.sub_blocks(metadata.comment))
    if metadata.xmp:
        pieces.append(gif.xmp_block(metadata.xmp))
    return b"".join([*pieces, *metadata.gif_extensions])


def encode_frame(frame: CodedFrame, shared: bool, relabel: bool) -> bytes:
    """With the file's table if the palette is that `shared` one, or with a table of just the
    entries in use if it may `relabel` them and that is smaller."""
    # Some viewers clear to transparent only after a frame that names a transparent entry.
    roots = np.append(frame.codes[frame.codes < lzw.CLEAR], [frame.clear] * frame.cleared)
    counts = np.bincount(roots.astype(int), minlength=256)
    used, numbers = np.flatnonzero(counts), np.arange(256, dtype=np.uint8)
    keyed, ways = frame.clear >= 0 and counts[frame.clear] > 0, []
    if shared:
        ways.append(_image(frame, keyed, numbers, table_bits(int(used[-1]) + 1), b""))
    if not shared or (relabel and table_bits(len(used)) < table_bits(int(used[-1]) + 1)):
        numbers[used] = np.arange(len(used))
        table = _table(frame.palette.take(used, mode="clip"))
        ways.append(_image(frame, keyed, numbers, table_bits(len(used)), table))
    return min(ways, key=len)


def _image(frame: CodedFrame, keyed: bool, labels: np.ndarray, bits: int, table: bytes) -> bytes:
    flags = (_CLEAR if frame.cleared else _LEAVE) << 2 | int(keyed)
    hundredths = min(round(frame.delay / 10), _LONGEST)
    control = struct.pack("<BBHBx", 4, flags, hundredths, labels[frame.clear] * keyed)
    rows, columns = frame.box
    size = columns.stop - columns.start, rows.stop - rows.start
    place = struct.pack(
        "<4HB", columns.start, rows.start, *size, (_HAS_TABLE | bits - 1) * bool(table)
    )
    stream = np.empty(2 * len(frame.codes) + 4, np.uint8)
    data = stream[: lzw.pack(frame.codes, labels, max(2, bits), stream)].tobytes()
    head = gif.CONTROL + control if keyed or hundredths else b""
    return head + gif.IMAGE + place + table + bytes([max(2, bits)]) + gif.sub_blocks(data)


def _table(palette: np.ndarray) -> bytes:
    return unpack(palette)[:, :3].tobytes().ljust(3 << table_bits(len(palette)), b"\0")
