"""Writing indexed BMP in the plain form that display drivers read: 1, 4 or 8 bits, bottom up."""

import struct

import numpy as np
from PIL import Image

from quantize.formats.picture import METRES_IN_INCH, Appearance, IndexedImage
from quantize.pixels import unpack

_FILE_HEADER, _INFO_HEADER = 14, 40


def encode_bmp(indexed: IndexedImage, appearance: Appearance) -> bytes:
    """The colour table is padded to its full size, since many drivers assume that."""
    height, width = indexed.indices.shape
    bits = next(bits for bits in (1, 4, 8) if len(indexed.palette) <= 1 << bits)
    table = np.zeros((1 << bits, 4), np.uint8)
    table[: len(indexed.palette), :3] = unpack(indexed.palette)[:, 2::-1]
    image = Image.fromarray(np.ascontiguousarray(indexed.indices)).convert("P")
    rows = image.tobytes("raw", "P" if bits == 8 else f"P;{bits}", -(-width * bits // 32) * 4, -1)
    density = appearance.density if appearance.density and appearance.absolute else (0, 0)
    per_metre = (min(round(dots / METRES_IN_INCH), 2**31 - 1) for dots in density)
    start = _FILE_HEADER + _INFO_HEADER + table.nbytes
    info = _INFO_HEADER, width, height, 1, bits, 0, len(rows), *per_metre, len(table), 0
    headers = struct.pack("<2sI4xII2i2H2I2i2I", b"BM", start + len(rows), start, *info)
    return headers + table.tobytes() + rows
