"""Bringing a picture into the terms of the file that it will become."""

from collections.abc import Iterator

import numpy as np
from PIL import Image

from quantize.errors import OutputError
from quantize.formats.decoding.pillow import check_size
from quantize.formats.picture import Metadata, Picture, Shown
from quantize.formats.profiles import in_srgb
from quantize.formats.timing import at_gif_pace, resampled
from quantize.options import OWN_FORMATS, CompressOptions
from quantize.options.checks import Box, fitted_size
from quantize.pixels import HALF_OPAQUE, OPAQUE, VISIBLE, is_opaque, pack, unpack
from quantize.threads import parallel_map, strips

_WHITE = (255, 255, 255)
_REDUCING_GAP = 3.0  # From here on, Pillow's quick first step does not show.


def output_format(picture: Picture, options: CompressOptions) -> str:
    """An animation keeps its format, a video or frames become a GIF, and anything else a PNG."""
    own = picture.source.header.format if picture.source and picture.timing else None
    return options.format or animation_format(own)


def animation_format(own: str | None) -> str:
    return own if own in OWN_FORMATS else "gif" if own in ("video", "frames") else "png"


def prepare(picture: Picture, options: CompressOptions) -> Picture:
    """The very same frames, unless the format or the options call for a change.

    Only the frames of a GIF go on as a stream.
    """
    if not picture.timing:
        return _converted(picture, options)
    if options.format == "bmp":
        raise OutputError("a BMP cannot hold an animation")
    timing, paced = (
        picture.timing,
        options.format == "gif" and (options.fps or not picture.timing.from_gif),
    )
    if not (picture.stream or paced or options.fps):
        return _converted(picture, options)

    def stream() -> Iterator[Shown]:
        frames = picture.shown()
        if options.fps:
            frames = resampled(frames, options.fps, timing.from_gif)
        for frame, delay in at_gif_pace(frames) if paced else frames:
            yield _converted(picture._replace(frames=frame[None]), options).frames[0], delay

    first = _converted(picture._replace(frames=picture.frames[:1], residual=None), options)
    streamed = first._replace(
        stream=stream, timing=timing._replace(from_gif=bool(paced) or timing.from_gif)
    )
    return streamed if options.format == "gif" else in_memory(streamed, options.max_pixels)


def in_memory(picture: Picture, limit: int) -> Picture:
    if not (picture.stream and picture.timing):
        return picture
    levels, delays = bytearray(), []  # It grows in place, where a list would be copied at the end.
    for frame, delay in picture.stream():
        check_size(len(levels) // 4 + frame.size, limit)
        levels += frame.data
        delays.append(delay)
    frames = np.frombuffer(levels, np.uint32).reshape(-1, *picture.frames.shape[1:])
    return picture._replace(
        frames=frames, timing=picture.timing._replace(delays=tuple(delays)), stream=None
    )


def is_resized(picture: Picture, box: Box | None) -> bool:
    return fitted_size(size := picture.frames.shape[:0:-1], box) != size


def _converted(picture: Picture, options: CompressOptions) -> Picture:
    if is_resized(picture, options.resize):
        size = fitted_size(picture.frames.shape[:0:-1], options.resize)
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
        least = 1 if matte else HALF_OPAQUE >> 24
    visible, solid = pixels >> 24 >= least, pixels | OPAQUE
    if matte:
        image = Image.fromarray(unpack(pixels * visible))
        solid = pack(np.asarray(Image.alpha_composite(Image.new("RGBA", image.size, matte), image)))
    hidden = pixels * (pixels < VISIBLE) * (options.alpha_threshold is None)
    return solid if options.format == "bmp" else np.where(visible, solid, hidden)
