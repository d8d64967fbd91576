"""From indices to the bytes of a file, as hard as the effort says."""

from quantize.formats.encoding.gif import encode_gif
from quantize.formats.encoding.png import encode_png
from quantize.formats.encoding.webp import encode_webp
from quantize.formats.picture import Indexed, Picture
from quantize.options import CompressOptions

# libdeflate's level by effort. From 10 it parses nearly optimally, at ten times the cost.
_LEVELS = {1: 2, 2: 6, 3: 8, 4: 10, 5: 12}
_THOROUGH = 10
# Copies that were chosen along with the pixels beat all but a thorough search for them, except in
# graphics. Those are known by taking fewer bytes a pixel than this, and are quick to search.
_GRAPHIC_BYTES = {1: 0.0, 2: 0.05, 3: 0.15, 4: 2.0, 5: 2.0}


def encode(indexed: Indexed, picture: Picture, options: CompressOptions) -> bytes:
    """`picture` gives all but the pixels."""
    appearance, notes, timing = picture.appearance, picture.notes, picture.timing
    if options.format == "gif":
        return encode_gif(indexed, notes, timing)
    if options.format == "webp":
        return encode_webp(indexed, appearance, notes, timing, options.effort)
    level: int | None = _LEVELS[options.effort]
    if options.effort == 3 and options.quality is not None:
        level = _THOROUGH
    elif sum(map(len, indexed.blocks or ())) > _GRAPHIC_BYTES[options.effort] * indexed.frames.size:
        level = None
    return encode_png(indexed, appearance, notes, timing, level)
