"""From indices to the bytes of a file, as hard as the effort says."""

from quantize.compression.remap import Remapped
from quantize.formats.encoding.bmp import encode_bmp
from quantize.formats.encoding.png import encode_png
from quantize.formats.encoding.png_stream import NONE, UP, Deflating
from quantize.formats.encoding.webp import encode_webp
from quantize.formats.picture import Picture
from quantize.options import CompressOptions

# The depth of each pass of deflate's search, by effort.
_DEPTHS = {1: (2,), 2: (2, 6), 3: (2, 12), 4: (4, 16, 48), 5: (8, 16, 64, 256)}
_THOROUGH = 4  # From this effort on every filter is tried, and a photo's own parse is not enough.
_SMALL_PROFILE = 1024  # Up to this a profile stays as it came.


def encode(remapped: Remapped, image: Picture, options: CompressOptions) -> bytes:
    """`image` gives all but the pixels. A GIF is coded as it is remapped, in `clips`."""
    indexed = remapped.indexed
    if options.format == "bmp":
        return encode_bmp(indexed, image.appearance)
    image = with_compact_profile(image, options)
    if options.format == "webp":
        return encode_webp(indexed, image, options.effort)
    deflating = deflating_for(options)._replace(parse=remapped.parse)
    asked = options.colors is not None or options.palette is not None or options.keep
    if options.effort < _THOROUGH and remapped.parse is not None:
        # Indices that were chosen for unfiltered rows gain from a filter only in a shadow.
        deflating = deflating._replace(filters=(NONE, UP) if remapped.shadow else (NONE,))
        quick = options.quality is None or options.effort < 3
        if remapped.photo and quick and len(indexed.palette) > 16 and not image.timing:
            deflating = deflating._replace(depths=())
    return encode_png(indexed, image, deflating, any_layout=not (asked or remapped.photo))


def deflating_for(options: CompressOptions) -> Deflating:
    return Deflating(_DEPTHS[options.effort], options.threads)


def with_compact_profile(image: Picture, options: CompressOptions) -> Picture:
    icc = image.appearance.icc
    if options.metadata == "keep" or not (
        image.appearance.chunks or (icc and len(icc) > _SMALL_PROFILE)
    ):
        return image
    from quantize.formats.profile_size import compact

    return image._replace(appearance=compact(image.appearance))
