"""Bringing a picture into the terms of the file that it will become."""

import numpy as np
from PIL import Image

from quantize.formats.picture import Notes, Picture
from quantize.formats.profiles import in_srgb
from quantize.options import FORMATS, CompressOptions, Rgb
from quantize.pixels import OPAQUE, is_opaque, pack, unpack
from quantize.threads import strips

_HALF_ALPHA = 128 << 24


def output_format(picture: Picture, options: CompressOptions) -> str:
    """An animation keeps its format, and anything else becomes a PNG, unless told otherwise."""
    own = picture.original.format if picture.original and picture.timing else None
    return options.format or (own if own in FORMATS else "png")


def must_strip(picture: Picture, options: CompressOptions) -> bool:
    """Whether it has metadata that the options expressly ask to lose."""
    return options.metadata == "strip" and any(picture.notes)


def is_matted(picture: Picture, ready: Picture, options: CompressOptions) -> bool:
    """Whether a matte was asked for, and `prepared` changed pixels."""
    return options.matte is not None and ready.frames is not picture.frames


def prepared(picture: Picture, options: CompressOptions) -> Picture:
    """The very same frames, unless the format or the options call for a change."""
    if options.format == "gif" or options.palette is not None or options.keep:
        picture = in_srgb(picture)
    if options.metadata != "keep":
        picture = picture._replace(notes=Notes())
    if (options.format == "gif" or options.matte) and not is_opaque(picture.pixels):
        pixels = np.empty_like(picture.pixels)
        for rows in strips(pixels):
            pixels[rows] = _hardened(picture.pixels[rows], options.matte)
        if not np.array_equal(pixels, picture.pixels):
            picture = picture._replace(frames=pixels.reshape(picture.frames.shape))
    return picture


def _hardened(pixels: np.ndarray, matte: Rgb | None) -> np.ndarray:
    """Without partial alpha: blended onto the matte, or else cut at one half."""
    if matte is None:
        return np.where(pixels >= _HALF_ALPHA, pixels | OPAQUE, pixels * (pixels >> 24 == 0))
    image = Image.fromarray(unpack(pixels))
    blended = Image.alpha_composite(Image.new("RGBA", image.size, matte), image)
    return np.where(pixels >> 24, pack(np.asarray(blended)), pixels)
