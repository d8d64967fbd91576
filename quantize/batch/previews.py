"""The small pictures of a report, as WebP."""

import io
from typing import TYPE_CHECKING, Any

import numpy as np
from PIL import Image

from quantize.formats.picture import Picture
from quantize.formats.profiles import profile_of
from quantize.options.checks import fitted_size
from quantize.pixels import unpack, without_hidden

if TYPE_CHECKING:
    from quantize.compression.candidate import Candidate

_CROP = 176  # Twice this fits a phone.


def thumbnail(picture: np.ndarray | Image.Image, side: int) -> bytes:
    image = Image.fromarray(unpack(picture)) if isinstance(picture, np.ndarray) else picture
    return _webp(image.resize(fitted_size(image.size, (side, side)), reducing_gap=2), quality=85)


def before_and_after(
    picture: Picture, result: "Candidate", side: int
) -> tuple[list[bytes], dict[str, Any]]:
    """The place of greatest error in each, pixel for pixel and without loss, and then an overview.
    Also where that place is."""
    from quantize.compression.clips.survey import block_errors  # Most runs make no report.
    from quantize.kernels.frames import SHIFT

    if picture.timing or picture.frames.shape != result.image.frames.shape:
        picture = result.image
    palette, frames = result.indexed
    worst = -1.0
    for number, ((old, _), indices) in enumerate(zip(picture.shown(), frames, strict=True)):
        new = palette[indices]
        errors = block_errors(without_hidden(old), without_hidden(new))
        if errors.max() > worst:
            worst, found = errors.max(), (number, old, new, errors)
    number, old, new, errors = found
    middle = (np.array(np.unravel_index(errors.argmax(), errors.shape)) * 2 + 1) << SHIFT - 1
    size = np.minimum(old.shape, min(side, _CROP))
    (top, left), (bottom, right) = (
        (corner := np.clip(middle - size // 2, 0, old.shape - size)).tolist(),
        (corner + size).tolist(),
    )
    crops = [
        _webp(
            Image.fromarray(unpack(pixels[top:bottom, left:right].copy())),
            lossless=True,
            quality=20,
            icc_profile=profile_of(whose.appearance) or b"",
        )
        for pixels, whose in ((old, picture), (new, result.image))
    ]
    spot = {
        "box": [left, top, right, bottom],
        "size": old.shape[::-1],
        "frame": number + 1,
        "frames": len(frames),
    }
    return [*crops, thumbnail(new, side // 2)], spot


def _webp(image: Image.Image, **settings: object) -> bytes:
    file = io.BytesIO()
    image.save(file, "WEBP", method=1, **settings)
    return file.getvalue()
