"""Decoding the commonest large input, an 8-bit RGB or RGBA PNG, through libdeflate.

It takes under half of Pillow's time, which on a large image is time that only one core can use.
"""

from typing import IO, Any

import deflate
import numpy as np

from quantize.formats.containers.png import read_chunks
from quantize.jit.simd import WIDTH
from quantize.kernels.png_unfilter import unfilter

_LEAST_PIXELS, _LEAST_ROWS = 1 << 12, 32
_LAST_FILTER = 4


def decode_quickly(image: Any, file: IO[bytes]) -> np.ndarray | None:
    """Packed pixels as stored, or None for any other kind of image, or for an unusual stream."""
    plain = image.format == "PNG" and not image.info.keys() & {"interlace", "transparency", "bbox"}
    if (
        not (plain and image.tile and image.tile[0].args in ("RGB", "RGBA"))
        or image.width * image.height < _LEAST_PIXELS
        or image.height < _LEAST_ROWS
    ):
        return None
    stream, shape = bytearray(), (image.height, image.width * len(image.mode) + 1)
    for _, data in read_chunks(file, (b"IDAT",)):
        stream += data
    try:
        lines = deflate.zlib_decompress(stream, shape[0] * shape[1])
    except deflate.DeflateError:  # Pillow forgives spare data, as viewers do, or names the fault.
        return None
    del stream
    if len(lines) < shape[0] * shape[1]:
        raise EOFError("its pixels end early")
    rows, pixels = (
        np.frombuffer(lines, np.uint8).reshape(shape),
        np.empty(image.size[::-1], np.uint32),
    )
    if rows[:, 0].max() > _LAST_FILTER:
        raise ValueError("a row has no valid filter")
    unfilter(rows, np.zeros((image.width + WIDTH) * WIDTH, np.int32), pixels)
    return pixels
