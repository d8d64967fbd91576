"""From indices to the bytes of a file, as hard as the effort says."""

from quantize.compression.remap import LARGE_PHOTO, Remapped
from quantize.formats.encoding.bmp import encode_bmp
from quantize.formats.encoding.png import encode_png
from quantize.formats.encoding.png_stream import NONE, UP, Deflating
from quantize.formats.encoding.webp import encode_webp
from quantize.formats.picture import Picture
from quantize.options import CompressOptions

# The depth of each pass of deflate's search, by effort.
_DEPTHS = {1: (2,), 2: (2, 6), 3: (2, 12), 4: (4, 16, 48), 5: (8, 16, 64, 256)}
_LARGE_DEPTHS = (3,)
_LEVELS = {1: 2, 2: 5, 3: 7, 4: 10, 5: 12}  # Of libdeflate, which is the quicker on a photo.
_THOROUGH = 4  # From this effort on every filter is tried, and a photo's own parse is not enough.
_SMALL_PROFILE = 1024  # Up to this a profile stays as it came.


def encode(remapped: Remapped, image: Picture, options: CompressOptions) -> bytes:
    """`image` gives all but the pixels. A GIF is coded as it is remapped, in `clips`."""
    indexed = remapped.indexed
    if options.format == "bmp":
        return encode_bmp(indexed, image.appearance)
    image = with_compact_profile(image, options)
    if options.format == "webp":
        large = remapped.photo and indexed.frames[0].size > LARGE_PHOTO
        effort = options.effort - 2 * (large and options.effort < _THOROUGH)
        return encode_webp(indexed, image, max(effort, 1))
    asked = options.colors is not None or options.palette is not None or options.keep
    deflating = _deflating(remapped, image.timing is not None, options)
    # What has lost something stays indexed, so that a later run in place takes no more from it.
    free = not (asked or remapped.photo)
    return encode_png(indexed, image, deflating, any_depth=free, may_be_grey=remapped.exact)


def _deflating(remapped: Remapped, animated: bool, options: CompressOptions) -> Deflating:
    deflating, effort = deflating_for(options)._replace(parse=remapped.parse), options.effort
    if effort < _THOROUGH and (remapped.photo or remapped.parse is not None):
        # A dither, or indices that were chosen for unfiltered rows, gain only in a shadow.
        deflating = deflating._replace(filters=(NONE, UP) if remapped.shadow else (NONE,))
    if not remapped.photo:
        return deflating
    if remapped.parse is None or effort >= _THOROUGH:
        return deflating._replace(depths=(), level=_LEVELS[effort])
    if (
        len(remapped.indexed.palette) > 16
        and not animated
        and (options.quality is None or effort < 3)
    ):
        return deflating._replace(depths=())
    return (
        deflating._replace(depths=_LARGE_DEPTHS) if remapped.parse.size > LARGE_PHOTO else deflating
    )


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
