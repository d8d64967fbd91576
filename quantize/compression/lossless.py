"""The picture without a palette and without loss, which a smooth synthetic one can make smaller."""

import io

import numpy as np

from quantize.clustering.palette import distinct
from quantize.compression.candidate import Candidate
from quantize.compression.encode import deflating_for, with_compact_profile
from quantize.compression.palette_order import in_use
from quantize.compression.prepare import prepare
from quantize.compression.remap import LARGE_PHOTO
from quantize.compression.stages import stages_of
from quantize.formats.decoding.decoder import Content
from quantize.formats.decoding.png import PngDecoder
from quantize.formats.encoding.png import encode_direct_png, encode_png
from quantize.formats.encoding.png_layout import direct_layout, ranked
from quantize.formats.encoding.png_stream import PAETH, SUB, UP, trial_rows
from quantize.formats.encoding.webp import encode_webp
from quantize.formats.picture import IndexedImage, Picture
from quantize.options import CompressOptions

# How many times smaller than a quick trial on a few rows the real file may come out.
_HEADROOM = 1.6
# A large picture is tried on one band of so many rows in twelve, and may be this much too large.
_BAND_ROWS, _EVERY, _NEAR = 64, 12, 1.15
_FEW_ENTRIES, _USED = 32, 0.9
_DEEP_LEVEL = 10  # Of libdeflate, for 16 bits a channel.
_WEBP_GAIN = 2.2  # At most, over PNG.


def lossless_under(size: float, result: Candidate) -> bytes | None:
    """In the result's format, if that takes fewer bytes than `size`."""
    image, options = result.image, result.options
    if options.format not in ("png", "webp") or image.timing or image.residual is not None:
        return None
    pixels, webp = image.pixels, options.format == "webp"
    trial = ranked(pixels, [direct_layout(pixels[::32], False)], (SUB, UP, PAETH))[0].size
    if webp and _HEADROOM * size < trial <= _HEADROOM * _WEBP_GAIN * size:
        sample = pixels[trial_rows(len(pixels), pixels[0].nbytes)]
        trial = len(encode_webp(None, Picture(sample[None]), 1)) * len(pixels) / len(sample)
    if trial > _HEADROOM * size:
        return None

    def encoded(picture: Picture) -> bytes:
        if webp:
            return encode_webp(None, picture, options.effort)
        return encode_direct_png(picture, deflating_for(options))

    if pixels.size > LARGE_PHOTO:  # A second trial, by the real encoder, spares most of the work.
        bands = pixels[np.arange(len(pixels)) // _BAND_ROWS % _EVERY == 0]
        if len(encoded(Picture(bands[None]))) * len(pixels) / len(bands) > _NEAR * size:
            return None
    data = encoded(with_compact_profile(image, options))
    return data if len(data) < size else None


def repacked(picture: Picture, options: CompressOptions) -> bytes | None:
    """A PNG or a GIF packed again without loss. The bytes depend on its pixels and metadata alone,
    so to do that twice gains nothing.

    A still palette PNG keeps its indices where they may be labels or a sprite's slots.
    """
    assert picture.source and picture.source.data
    kind, data = picture.source.header.format, picture.source.data
    if kind not in ("png", "gif") or options.palette is not None:
        return None
    png = PngDecoder(Content(io.BytesIO(data)), options.max_pixels) if kind == "png" else None
    if picture.residual is not None:
        as_it_is = not picture.timing and options.metadata == "keep"
        return png.redeflated(_DEEP_LEVEL) if png and as_it_is else None
    plain = CompressOptions(
        format=kind,
        quality=100,
        metadata=options.metadata,
        effort=options.effort,
        jobs=options.jobs,
    )
    if (image := prepare(picture, plain)).frames is not picture.frames:
        return None
    found = list[bytes]()
    if png and (indexed := png.stored_indices()):
        if np.array_equal(indexed.palette.take(indexed.frames), image.frames):  # It is upright.
            compact = with_compact_profile(image, plain)
            found.append(encode_png(indexed, compact, deflating_for(plain), any_depth=True))
        if not _is_quantised(indexed):
            return found[0] if found else None
    if exact := stages_of(image, plain).exact():
        return min([*found, exact.data], key=len)
    if kind == "gif" or image.timing:
        return None
    return encode_direct_png(with_compact_profile(image, plain), deflating_for(plain))


def _is_quantised(indexed: IndexedImage) -> bool:
    """Whether its palette was made for its colours alone: many, distinct, and nearly all used."""
    used = indexed.palette[in_use(indexed.frames, len(indexed.palette))]
    many = len(used) > max(_FEW_ENTRIES, _USED * len(indexed.palette))
    return many and len(distinct(used)) == len(used)
