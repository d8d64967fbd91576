"""Bringing a picture into the terms of the file that it will become."""

import numpy as np
from PIL import Image

from quantize.formats.picture import Metadata, Picture
from quantize.formats.profiles import in_srgb
from quantize.options import FORMATS, CompressOptions
from quantize.options.checks import Rgb
from quantize.pixels import OPAQUE, is_opaque, pack, unpack
from quantize.threads import strips

_HALF_ALPHA = 128 << 24
# In hundredths of a second. Browsers play a GIF's shorter delays, and any delay of 0, as the last.
_SHORTEST_DELAY, _STAND_IN_DELAY = 2, 10


def output_format(picture: Picture, options: CompressOptions) -> str:
    """An animation keeps its format, and anything else becomes a PNG, unless told otherwise."""
    own = picture.source.header.format if picture.source and picture.timing else None
    return options.format or (own if own in FORMATS else "png")


def prepare(picture: Picture, options: CompressOptions) -> Picture:
    """The very same frames, unless the format or the options call for a change."""
    if options.format == "gif":
        picture = _at_gif_pace(picture)
    if options.format == "gif" or options.palette is not None or options.keep:
        picture = in_srgb(picture)
    if options.metadata != "keep":
        picture = picture._replace(metadata=Metadata())
    if (options.format == "gif" or options.matte) and not is_opaque(picture.pixels):
        pixels = np.empty_like(picture.pixels)
        for rows in strips(pixels):
            pixels[rows] = _binary_alpha(picture.pixels[rows], options.matte)
        if not np.array_equal(pixels, picture.pixels):
            picture = picture._replace(frames=pixels.reshape(picture.frames.shape))
    return picture


def _binary_alpha(pixels: np.ndarray, matte: Rgb | None) -> np.ndarray:
    """Without partial alpha: blended onto the matte, or else cut at one half."""
    if matte is None:
        return np.where(pixels >= _HALF_ALPHA, pixels | OPAQUE, pixels * (pixels >> 24 == 0))
    image = Image.fromarray(unpack(pixels))
    blended = Image.alpha_composite(Image.new("RGBA", image.size, matte), image)
    return np.where(pixels >> 24, pack(np.asarray(blended)), pixels)


def _at_gif_pace(picture: Picture) -> Picture:
    """Delays that browsers honour, and the same length. Frames that find no time are dropped."""
    if not picture.timing or picture.timing.from_gif:
        return picture
    delays = [delay / 10 or _STAND_IN_DELAY for delay in picture.timing.delays]
    times = np.rint(np.cumsum([0, *delays])).tolist()  # Rounding times, not delays, keeps the pace.
    shown, starts = [0], [0.0]
    for number in range(1, len(delays)):
        start = max(times[number], starts[-1] + _SHORTEST_DELAY)
        if start < times[number + 1] and start + _SHORTEST_DELAY <= times[-1]:
            shown.append(number)
            starts.append(start)
    kept = 10 * np.diff([*starts, max(times[-1], _SHORTEST_DELAY)])
    timing = picture.timing._replace(delays=tuple(kept.tolist()), from_gif=True)
    if len(shown) == len(delays):
        return picture._replace(timing=timing)
    residual = None if picture.residual is None else picture.residual[shown]
    return picture._replace(frames=picture.frames[shown], timing=timing, residual=residual)
