"""Packed pixels: one uint32 each, whose bytes in memory are red, green, blue and alpha."""

from typing import Any

import numpy as np

OPAQUE = 0xFF000000  # The alpha byte of a packed pixel.
VISIBLE = 1 << 24  # The least packed pixel that is not wholly transparent.
HALF_OPAQUE = 128 << 24  # The least that counts as shown, where alpha is all or nothing.
NO_COLOURS = np.empty(0, np.uint32)


def pack(colours: np.ndarray) -> np.ndarray:
    """... x 3 or ... x 4 levels as packed pixels. Contiguous RGBA is viewed, not copied."""
    if colours.shape[-1] == 4:
        return np.require(np.require(colours, np.uint8, "C").view(np.uint32)[..., 0], None, "A")
    levels = np.require(colours, np.uint8, "C").reshape(-1)
    pixels = np.empty(len(levels) // 3, np.uint32)
    if len(pixels):  # Read four bytes at every third, and overwrite the stray one with alpha.
        np.bitwise_or(
            np.ndarray(len(pixels) - 1, np.uint32, levels, strides=3), OPAQUE, pixels[:-1]
        )
        pixels[-1] = int.from_bytes(levels[-3:].tobytes(), "little") | OPAQUE
    return pixels.reshape(colours.shape[:-1])


def pack_colours(colours: Any) -> np.ndarray:
    """Any sequence of red, green and blue levels, even an empty one."""
    return pack(np.array(colours, np.uint8).reshape(-1, 3))


def unpack(pixels: np.ndarray) -> np.ndarray:
    """Packed pixels as ... x 4 levels."""
    return pixels[..., None].view(np.uint8)


def is_opaque(pixels: np.ndarray) -> bool:
    return bool(pixels.min(initial=OPAQUE) >= OPAQUE)


def without_hidden(pixels: np.ndarray) -> np.ndarray:
    """With 0 for every wholly transparent pixel, whatever colour it hides."""
    return pixels if pixels.min(initial=VISIBLE) >= VISIBLE else pixels * (pixels >= VISIBLE)


def among(colours: np.ndarray, others: np.ndarray) -> np.ndarray:
    """`np.isin` for palettes, without the time that it takes to import `numpy.ma`."""
    return np.logical_or.reduce(colours[:, None] == others, axis=1)


def to_hex(pixel: int) -> str:
    """`#rrggbb`, and `aa` after it unless the colour is opaque."""
    return "#" + int(pixel).to_bytes(4, "little")[: 3 if pixel >= OPAQUE else 4].hex()


def bounding_box(mask: np.ndarray, align: int = 1) -> tuple[slice, slice]:
    """Around all that is set, or around the first pixel if nothing is."""

    def extent(across: int) -> slice:
        flags = mask.any(axis=across)
        places = np.flatnonzero(flags) if flags.any() else [0]
        return slice(int(places[0]) // align * align, int(places[-1]) + 1)

    return extent(1), extent(0)


def per_byte(entries: int) -> int:
    """How many pixels of a palette with so many entries fit in a byte."""
    return next(count for count in (8, 4, 2, 1) if entries <= 1 << 8 // count)
