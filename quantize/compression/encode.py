"""From indices to the bytes of a file, as hard as the effort says."""

from quantize.compression.remap import Remapped
from quantize.formats.encoding.gif import encode_gif
from quantize.formats.encoding.png import encode_png
from quantize.formats.encoding.png_stream import Deflating
from quantize.formats.encoding.webp import encode_webp
from quantize.formats.picture import Picture
from quantize.options import CompressOptions

# libdeflate's level by effort. From 10 it parses nearly optimally, at ten times the cost.
_LEVELS = {1: 2, 2: 6, 3: 8, 4: 10, 5: 12}
_THOROUGH = 10
# Writing out the remap's own parse is far quicker than searching again, and about as small, except
# in graphics. Those are known by taking fewer bytes a pixel than this, and are quick to search.
_GRAPHIC_BYTES = {1: 0.0, 2: 0.05, 3: 0.15, 4: 2.0, 5: 2.0}


def encode(remapped: Remapped, image: Picture, options: CompressOptions) -> bytes:
    """`image` gives all but the pixels."""
    indexed, appearance, metadata = remapped.indexed, image.appearance, image.metadata
    if options.format == "gif":
        return encode_gif(indexed, metadata, image.timing)
    if options.format == "webp":
        return encode_webp(indexed, appearance, metadata, image.timing, options.effort)
    deflating = Deflating(
        _LEVELS[options.effort], remapped.parse, _GRAPHIC_BYTES[options.effort], options.threads
    )
    if options.effort == 3 and options.quality is not None:
        deflating = deflating._replace(level=_THOROUGH, search_below=float("inf"))
    return encode_png(indexed, appearance, metadata, image.timing, deflating)
