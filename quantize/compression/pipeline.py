"""`quantize.compress`."""

import functools
from typing import Any

from quantize.compression.prepare import output_format, prepared
from quantize.compression.rate_control import Search
from quantize.compression.remap import Drawer
from quantize.compression.result import Compressed
from quantize.errors import naming
from quantize.formats.decoding.reader import ImageLike, read_picture
from quantize.formats.picture import Picture
from quantize.options import CompressOptions


def compress(image: ImageLike, **options: Any) -> Compressed:
    """Rebuild an image from a palette. The keywords are the options of `quantize compress`."""
    settings = CompressOptions(**options)
    with naming(image):
        return compress_picture(read_picture(image, settings), settings)


def compress_picture(picture: Picture, options: CompressOptions) -> Compressed:
    options = options.replaced(format=output_format(picture, options))
    drawer = Drawer(prepared(picture, options), options)
    trial = Search(drawer).best()
    return Compressed(picture, drawer, trial, functools.partial(compress_picture, picture))
