"""The small pictures of a report, as WebP."""

import io

import numpy as np
from PIL import Image

from quantize.compression.candidate import Candidate
from quantize.formats.picture import Picture
from quantize.formats.profiles import profile_of
from quantize.pixels import unpack


def thumbnail(picture: np.ndarray | Image.Image, side: int) -> bytes:
    image = Image.fromarray(unpack(picture)) if isinstance(picture, np.ndarray) else picture.copy()
    image.thumbnail((side, side))
    return _webp(image, quality=85)


def before_and_after(picture: Picture, result: Candidate, side: int) -> list[bytes]:
    """The middle of each, pixel for pixel and without loss: shrinking would hide the difference."""
    if picture.frames.shape != result.image.frames.shape:
        picture = result.image
    box = tuple(
        slice(max(0, length - side) // 2, (length + side) // 2)
        for length in picture.frames.shape[1:]
    )
    palette, frames = result.indexed
    sides = (
        (picture.frames[0][box], profile_of(picture.appearance)),
        (palette[frames[0][box]], profile_of(result.image.appearance)),
    )
    return [
        _webp(
            Image.fromarray(unpack(np.ascontiguousarray(pixels))),
            lossless=True,
            quality=20,
            icc_profile=icc or b"",
        )
        for pixels, icc in sides
    ]


def _webp(image: Image.Image, **settings: object) -> bytes:
    file = io.BytesIO()
    image.save(file, "WEBP", method=1, **settings)
    return file.getvalue()
