"""Bringing a picture into the terms of the file that it will become."""

import numpy as np
from PIL import Image

from quantize.errors import OutputError
from quantize.formats.picture import Metadata, Picture
from quantize.formats.profiles import in_srgb
from quantize.options import OWN_FORMATS, CompressOptions
from quantize.options.checks import Box
from quantize.pixels import OPAQUE, VISIBLE, is_opaque, pack, unpack
from quantize.threads import parallel_map, strips

_HALF_ALPHA, _WHITE = 128, (255, 255, 255)
_REDUCING_GAP = 3.0  # From here on, Pillow's quick first step does not show.
# In hundredths of a second. Browsers play a GIF's shorter delays, and any delay of 0, as the last.
_SHORTEST_DELAY, _STAND_IN_DELAY = 2, 10


def output_format(picture: Picture, options: CompressOptions) -> str:
    """An animation keeps its format, and anything else becomes a PNG, unless told otherwise."""
    own = picture.source.header.format if picture.source and picture.timing else None
    return options.format or (own if own in OWN_FORMATS else "png")


def prepare(picture: Picture, options: CompressOptions) -> Picture:
    """The very same frames, unless the format or the options call for a change."""
    if options.format == "gif":
        picture = _at_gif_pace(picture)
    if options.format == "bmp" and len(picture.frames) > 1:
        raise OutputError("a BMP cannot hold an animation")
    if (size := fitted_size(picture, options.resize)) != picture.frames.shape[:0:-1]:
        picture = _resized(picture, size, options.threads)
    if options.format in ("gif", "bmp") or options.palette is not None or options.keep:
        picture = in_srgb(picture)
    if options.metadata != "keep":
        picture = picture._replace(metadata=Metadata())
    cut = options.format in ("gif", "bmp") or options.matte or options.alpha_threshold is not None
    if cut and not is_opaque(picture.pixels):
        pixels = np.empty_like(picture.pixels)
        for rows in strips(pixels):
            pixels[rows] = _binary_alpha(picture.pixels[rows], options)
        if not np.array_equal(pixels, picture.pixels):
            picture = picture._replace(frames=pixels.reshape(picture.frames.shape))
    return picture


def fitted_size(picture: Picture, box: Box | None) -> tuple[int, int]:
    """The width and height that fit the box, in the same shape and no larger."""
    _, height, width = picture.frames.shape
    wide, high = box or (None, None)
    scale = min(1, (wide or width) / width, (high or height) / height)
    return max(1, round(width * scale)), max(1, round(height * scale))


def _resized(picture: Picture, size: tuple[int, int], jobs: int) -> Picture:
    frames = np.empty((len(picture.frames), *size[::-1]), np.uint32)

    def work(number: int) -> None:
        old = picture.frames[number]
        # Colours are weighted by alpha, so that those under alpha 0 leave no fringe.
        mode = "RGBX" if is_opaque(old) else "RGBA"
        image = Image.frombuffer(mode, old.shape[::-1], unpack(old), "raw", mode, 0, 1)
        image = image.resize(size, Image.Resampling.LANCZOS, reducing_gap=_REDUCING_GAP)
        frames[number] = pack(np.asarray(image.convert("RGBA")))

    parallel_map(work, range(len(frames)), jobs)
    return picture._replace(frames=frames, residual=None)


def _binary_alpha(pixels: np.ndarray, options: CompressOptions) -> np.ndarray:
    """Without partial alpha: cut at the threshold, and blended onto any matte."""
    matte, least = options.matte, options.alpha_threshold
    if options.format == "bmp":  # It has no transparency at all.
        matte = matte or _WHITE
    if least is None:
        least = 1 if matte else _HALF_ALPHA
    visible, solid = pixels >> 24 >= least, pixels | OPAQUE
    if matte:
        image = Image.fromarray(unpack(pixels * visible))
        solid = pack(np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, matte), image)))
    hidden = pixels * (pixels < VISIBLE) * (options.alpha_threshold is None)
    return solid if options.format == "bmp" else np.where(visible, solid, hidden)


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
