"""Writing GIF, still or animated, from a palette whose alpha is all or nothing."""

import struct
from collections.abc import Iterator

import numpy as np
from PIL import Image

from quantize.errors import OutputError
from quantize.formats.encoding.frame_diff import clear_entry
from quantize.formats.picture import Indexed, Notes, Timing
from quantize.pixels import VISIBLE, bounding_box, unpack

_LONGEST = 0xFFFF  # A side, a delay or a loop count.
_LEAVE, _CLEAR = 1, 2  # What becomes of a frame's box before the next is drawn.


def encode_gif(indexed: Indexed, notes: Notes, timing: Timing | None) -> bytes:
    _, height, width = indexed.frames.shape
    if max(width, height) > _LONGEST:
        raise OutputError(f"a GIF can be at most {_LONGEST} pixels wide and high")
    bits = max(1, (len(indexed.palette) - 1).bit_length())
    pieces = [
        b"GIF89a",
        struct.pack("<HHBBx", width, height, 0xF0 | bits - 1, clear_entry(indexed.palette) or 0),
    ]
    pieces.append(unpack(indexed.palette)[:, :3].tobytes().ljust(3 << bits, b"\0"))
    if timing and timing.plays != 1:
        pieces.append(
            b"!\xff\x0bNETSCAPE2.0"
            + struct.pack("<BBHx", 3, 1, min(max(timing.plays - 1, 0), _LONGEST))
        )
    if notes.comment:
        parts = [notes.comment[start : start + 255] for start in range(0, len(notes.comment), 255)]
        pieces += [b"!\xfe", *(bytes([len(part)]) + part for part in parts), b"\0"]
    # Delays are in hundredths. Rounding the times, not the delays, keeps the pace.
    times = np.rint(np.cumsum([0, *(timing.delays if timing else [0])]) / 10)
    return b"".join(
        [*pieces, *_frames(indexed, np.diff(times).clip(0, _LONGEST), max(2, bits)), b";"]
    )


def _frames(indexed: Indexed, delays: np.ndarray, bits: int) -> Iterator[bytes]:
    """A pixel can turn transparent only by clearing the whole box of the frame before."""
    frames, clear = indexed.frames, clear_entry(indexed.palette)
    hidden = indexed.palette < VISIBLE
    if hidden.sum() > 1:  # Only one entry can be transparent.
        frames = np.where(hidden[frames], np.uint8(hidden.argmax()), frames)
    canvas = np.full(frames.shape[1:], -1, np.int16)
    for number, frame in enumerate(frames):
        changed = frame != canvas
        fading = (frames[(number + 1) % len(frames)] == clear) & (frame != clear)
        box = bounding_box(changed | fading)
        ways = [frame[box]]
        if number and clear is not None:
            ways.append(np.where(changed[box], frame[box], np.uint8(clear)))
        part, data = min(((way, _lzw(way, bits)) for way in ways), key=lambda pair: len(pair[1]))
        disposal, holes = _CLEAR if fading.any() else _LEAVE, bool((part == clear).any())
        holes |= disposal == _CLEAR  # Some viewers clear to transparent only for such a frame.
        yield struct.pack(
            "<3sBHBx", b"!\xf9\x04", disposal << 2 | holes, int(delays[number]), clear or 0
        )
        yield (
            struct.pack("<c4HxB", b",", box[1].start, box[0].start, *part.shape[::-1], bits)
            + data
            + b"\0"
        )
        canvas[:] = frame
        if disposal == _CLEAR:
            canvas[box] = clear or 0


def _lzw(indices: np.ndarray, bits: int) -> bytes:
    return Image.fromarray(np.ascontiguousarray(indices)).tobytes("gif", "L", bits)
