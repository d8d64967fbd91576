"""Packed pixels: one uint32 each, whose bytes in memory are red, green, blue and alpha."""

import numpy as np

from quantize.kernels.colour import OPAQUE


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


def unpack(pixels: np.ndarray) -> np.ndarray:
    """Packed pixels as ... x 4 levels."""
    return pixels[..., None].view(np.uint8)


def is_opaque(pixels: np.ndarray) -> bool:
    return bool(pixels.min(initial=OPAQUE) >= OPAQUE)


def to_hex(pixel: int) -> str:
    """`#rrggbb`, and `aa` after it unless the colour is opaque."""
    return "#" + int(pixel).to_bytes(4, "little")[: 3 if pixel >= OPAQUE else 4].hex()
