"""From one zlib stream of PNG rows to packed pixels.

8-bit RGB and RGBA go through libdeflate and a kernel, in under half of Pillow's time. Pillow undoes
the filters and the interlacing of the rest.
"""

import struct
import zlib
from typing import NamedTuple

import deflate
import numpy as np
from PIL import Image

from quantize.formats.containers.png import GREY, GREY_ALPHA, INDEXED, RGB, RGBA, Buffer
from quantize.formats.decoding import to_rgba
from quantize.formats.decoding.decoder import Frame
from quantize.jit.simd import WIDTH
from quantize.kernels.png_unfilter import unfilter
from quantize.pixels import OPAQUE, pack

DEPTHS = {
    GREY: (1, 2, 4, 8, 16),
    RGB: (8, 16),
    INDEXED: (1, 2, 4, 8),
    GREY_ALPHA: (8, 16),
    RGBA: (8, 16),
}
_CHANNELS = {GREY: 1, RGB: 3, INDEXED: 1, GREY_ALPHA: 2, RGBA: 4}
_MODES = {1: "L", 2: "LA", 3: "RGB", 4: "RGBA"}  # By bytes in a pixel.
# Each pass's first column and row, and its steps across and down.
_ADAM7 = ((0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2))
_ADAM7_LAST, _WHOLE = (0, 1, 1, 2), (0, 0, 1, 1)
_LEAST_PIXELS, _LEAST_ROWS = 1 << 12, 32  # For the kernel to be quicker.
_LAST_FILTER = 4


class Layout(NamedTuple):
    """How pixels are stored, which all frames share."""

    depth: int
    colour_type: int
    interlaced: bool
    palette: bytes
    transparency: bytes

    def stream_bytes(self, width: int, height: int) -> int:
        bits, total = self.depth * _CHANNELS[self.colour_type], 0
        for left, top, across, down in (*_ADAM7, _ADAM7_LAST) if self.interlaced else (_WHOLE,):
            if columns := len(range(left, width, across)):
                total += len(range(top, height, down)) * (1 + (columns * bits + 7) // 8)
        return total


def decode_pixels(parts: list[memoryview], layout: Layout, width: int, height: int) -> Frame:
    channels = _CHANNELS[layout.colour_type]
    lines = inflate(b"".join(parts), layout.stream_bytes(width, height))
    plain = layout.depth == 8 and channels > 2 and not (layout.interlaced or layout.transparency)
    if plain and width * height >= _LEAST_PIXELS and height >= _LEAST_ROWS:
        return Frame(_unfiltered(np.frombuffer(lines, np.uint8).reshape(height, -1), width))
    stored = bytes(deflate.zlib_compress(lines, 0))
    del lines

    def samples(mode: str, packing: str) -> np.ndarray:
        image = Image.frombytes(mode, (width, height), stored, "zip", packing, layout.interlaced)
        return np.atleast_3d(np.asarray(image))

    if channels == 1 and layout.depth <= 8:
        indices = samples("P", "P" if layout.depth == 8 else f"P;{layout.depth}")
        return Frame(entries_of(layout)[indices[..., 0]])
    if layout.depth == 8:
        values = samples(_MODES[channels], _MODES[channels])
    elif channels <= 2:
        values = samples(_MODES[2 * channels], _MODES[2 * channels]).view(">u2")
    else:  # Pillow gives the bytes that it takes for the high ones.
        mode = _MODES[channels]
        values = samples(mode, f"{mode};16B").astype(np.uint16) << 8 | samples(mode, f"{mode};16L")
    if channels in (1, 3) and len(layout.transparency) == 2 * channels:
        keyed = (values == struct.unpack(f">{channels}H", layout.transparency)).all(axis=2)
        values = np.dstack([values, ~keyed * values.dtype.type((1 << layout.depth) - 1)])
    return Frame(to_rgba.from_levels(values)) if layout.depth == 8 else to_rgba.from_16_bits(values)


def inflate(stream: bytes, size: int) -> Buffer:
    lines: Buffer
    try:
        lines = deflate.zlib_decompress(stream, size)
    except deflate.DeflateError:  # zlib forgives spare data, as viewers do, or names the fault.
        lines = zlib.decompressobj().decompress(stream, size)
    if len(lines) < size:
        raise EOFError("its pixels end early")
    return lines


def _unfiltered(rows: np.ndarray, width: int) -> np.ndarray:
    if rows[:, 0].max() > _LAST_FILTER:
        raise ValueError("a row has no valid filter")
    pixels = np.empty((len(rows), width), np.uint32)
    unfilter(rows, np.zeros((width + WIDTH) * WIDTH, np.int32), pixels)
    return pixels


def entries_of(layout: Layout) -> np.ndarray:
    """The packed colour of each index or grey level. As in browsers, a stray index is black."""
    entries, alphas = np.full(256, OPAQUE, np.uint32), layout.transparency
    if layout.colour_type == INDEXED:
        colours = np.frombuffer(layout.palette[: min(len(layout.palette), 768) // 3 * 3], np.uint8)
        entries[: len(colours) // 3] = pack(colours.reshape(-1, 3))
        entries.view(np.uint8)[3::4][: len(alphas)] = list(alphas[:256])
        return entries
    white = (1 << layout.depth) - 1
    entries[: white + 1] |= np.arange(white + 1, dtype=np.uint32) * (255 // white * 0x010101)
    if len(alphas) == 2:
        entries[int.from_bytes(alphas) & white] ^= OPAQUE
    return entries
