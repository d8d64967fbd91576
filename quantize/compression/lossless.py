"""The picture without a palette and without loss, which a smooth synthetic one can make smaller."""

from quantize.compression.candidate import Candidate
from quantize.compression.encode import deflating_for, with_compact_profile
from quantize.formats.encoding.png import encode_direct_png
from quantize.formats.encoding.png_layout import direct_layout, ranked
from quantize.formats.encoding.png_stream import PAETH, SUB, UP
from quantize.formats.encoding.webp import encode_webp

# How many times smaller than a quick trial of PNG the real file may come out.
_HEADROOM = {"png": 1.6, "webp": 3.5}


def lossless_under(size: int, result: Candidate) -> bytes | None:
    """In the result's format, if that takes fewer bytes than `size`."""
    image, options = result.image, result.options
    if options.format not in _HEADROOM or image.timing or image.residual is not None:
        return None
    trial = ranked(image.pixels, [direct_layout(image.pixels[::32], False)], (SUB, UP, PAETH))
    if trial[0].size > _HEADROOM[options.format] * size:
        return None
    image = with_compact_profile(image, options)
    if options.format == "webp":
        data = encode_webp(None, image, options.effort)
    else:
        data = encode_direct_png(image, deflating_for(options))
    return data if len(data) < size else None
