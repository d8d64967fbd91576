"""Still images as the frames of one animation."""

import os
from collections.abc import Iterator, Sequence
from typing import Any

from quantize.errors import InputError, naming
from quantize.formats.decoding.pillow import check_size
from quantize.formats.decoding.reader import read_picture, stream_limit
from quantize.formats.picture import Header, Picture, Shown, SourceFile, Timing
from quantize.formats.profiles import in_srgb
from quantize.options import ImageOptions, is_path


def join_frames(images: Sequence[Any], fps: float, options: ImageOptions) -> Picture:
    """They are read as they are needed, in sRGB, and loop for ever."""
    if not len(images):
        raise InputError("there are no frames")

    def read(number: int) -> Picture:
        image = images[number]
        with naming(image if is_path(image) else f"frame {number + 1}"):
            picture = in_srgb(read_picture(image, options))
            if picture.timing:
                raise InputError("it is an animation, and a frame has to be still")
            if number and (shape := picture.frames.shape) != first.frames.shape:
                sizes = (f"{width} x {height}" for _, height, width in (shape, first.frames.shape))
                raise InputError("it is {}, but the first frame is {}".format(*sizes))
            return picture

    def stream() -> Iterator[Shown]:
        return ((read(number).frames[0], 1000 / fps) for number in range(len(images)))

    first = read(0)
    check_size(pixels := first.frames.size * len(images), stream_limit(options.max_pixels))
    size = sum(
        os.path.getsize(image) for image in images if is_path(image) and os.path.isfile(image)
    )
    source = SourceFile(Header("frames", pixels, len(images)), size, None)
    return Picture(first.frames, timing=Timing((), 0), source=source, stream=stream)
