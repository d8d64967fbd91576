"""Writing GIF, still or animated, from a palette whose alpha is all or nothing."""

import struct
from collections.abc import Iterator

import numpy as np
from PIL import Image

from quantize.errors import OutputError
from quantize.formats.containers import gif
from quantize.formats.encoding.frame_diff import smallest_patches, transparent_index
from quantize.formats.picture import IndexedImage, Metadata, Timing
from quantize.pixels import VISIBLE, unpack

_LONGEST = 0xFFFF  # A side, a delay or a loop count.
_LEAVE, _CLEAR = 1, 2  # What becomes of a frame's box before the next is drawn.


def encode_gif(indexed: IndexedImage, metadata: Metadata, timing: Timing | None) -> bytes:
    """Delays are in whole hundredths of a second by now."""
    _, height, width = indexed.frames.shape
    if max(width, height) > _LONGEST:
        raise OutputError(f"a GIF can be at most {_LONGEST} pixels wide and high")
    bits = max(1, (len(indexed.palette) - 1).bit_length())
    background = transparent_index(indexed.palette) or 0
    pieces = [b"GIF89a", struct.pack("<HHBBx", width, height, 0xF0 | bits - 1, background)]
    pieces.append(unpack(indexed.palette)[:, :3].tobytes().ljust(3 << bits, b"\0"))
    if timing and timing.plays != 1:
        pieces.append(gif.loop_block(min(max(timing.plays - 1, 0), _LONGEST)))
    if metadata.comment:
        pieces.append(gif.COMMENT + gif.sub_blocks(metadata.comment))
    if metadata.xmp:
        pieces.append(gif.xmp_block(metadata.xmp))
    frames = _frames(indexed, timing.delays if timing else (0,), max(2, bits))
    return b"".join([*pieces, *metadata.gif_extensions, *frames, gif.TRAILER])


def _frames(indexed: IndexedImage, delays: tuple[float, ...], bits: int) -> Iterator[bytes]:
    clear, hidden = transparent_index(indexed.palette), indexed.palette < VISIBLE
    if hidden.sum() > 1:  # Only one entry can be transparent.
        frames = np.where(hidden[indexed.frames], np.uint8(hidden.argmax()), indexed.frames)
        indexed = indexed._replace(frames=frames)

    def lzw(indices: np.ndarray) -> bytes:
        return Image.fromarray(np.ascontiguousarray(indices)).tobytes("gif", "L", bits)

    for patch, delay in zip(smallest_patches(indexed, lzw, can_replace=False), delays, strict=True):
        # Some viewers clear to transparent only after a frame that names a transparent entry.
        keyed = patch.cleared or bool((patch.indices == clear).any())
        flags = (_CLEAR if patch.cleared else _LEAVE) << 2 | keyed
        hundredths = min(round(delay / 10), _LONGEST)
        yield gif.CONTROL + struct.pack("<BBHBx", 4, flags, hundredths, clear or 0)
        place = struct.pack("<4HxB", patch.left, patch.top, *patch.indices.shape[::-1], bits)
        yield gif.IMAGE + place + patch.data + b"\0"
