"""Writing lossless WebP, still or animated.

Pillow codes each picture. The container is written here, because libwebp's own merges equal frames.
"""

import io
import struct

import numpy as np
from PIL import ExifTags, Image

from quantize.errors import OutputError
from quantize.formats.containers import riff
from quantize.formats.encoding.frame_diff import smallest_patches
from quantize.formats.picture import Appearance, IndexedImage, Picture
from quantize.formats.profiles import profile_of
from quantize.pixels import is_opaque, unpack

_LONGEST_SIDE = 16383
_REPLACE = 0x02
# libwebp's method and quality.
_EFFORTS = {1: (1, 25), 2: (2, 50), 3: (3, 75), 4: (4, 90), 5: (5, 100)}


def encode_webp(indexed: IndexedImage | None, picture: Picture, effort: int) -> bytes:
    """`picture` gives all but the pixels, or without `indexed` those of a still picture too."""
    appearance, metadata, timing = picture.appearance, picture.metadata, picture.timing
    _, height, width = picture.frames.shape
    if max(width, height) > _LONGEST_SIDE:
        raise OutputError(f"a WebP can be at most {_LONGEST_SIDE} pixels wide and high")
    method, quality = _EFFORTS[effort]

    def encode(values: np.ndarray) -> bytes:
        pixels = indexed.palette.take(values, mode="clip") if indexed else values
        file, image = io.BytesIO(), Image.fromarray(unpack(pixels))
        image.save(file, "WEBP", lossless=True, exact=True, method=method, quality=quality)
        return file.getvalue()[riff.HEADER_BYTES :]

    if timing and indexed:
        body = [riff.chunk(b"ANIM", struct.pack("<IH", 0, min(timing.plays, 0xFFFF)))]
        delays = np.diff(np.rint(np.cumsum([0, *timing.delays]))).clip(0, 0xFFFFFF)
        for patch, delay in zip(smallest_patches(indexed, encode, align=2), delays, strict=True):
            rows, columns = patch.indices.shape
            place = _triples(patch.left // 2, patch.top // 2, columns - 1, rows - 1, int(delay))
            blending = bytes([0 if patch.over else _REPLACE])
            body.append(riff.chunk(b"ANMF", place + blending + patch.data))
    else:
        body = [encode(indexed.indices if indexed else picture.pixels)]
    flags = 0
    for flag, name, content in (
        (riff.HAS_PROFILE, b"ICCP", profile_of(appearance)),
        (riff.HAS_EXIF, b"EXIF", metadata.exif or _density_as_exif(appearance)),
        (riff.HAS_XMP, b"XMP ", metadata.xmp),
    ):
        if content:
            flags |= flag
            body.insert(0 if flag == riff.HAS_PROFILE else len(body), riff.chunk(name, content))
    body += [riff.chunk(*one) for one in metadata.webp_chunks]
    if timing or len(body) > 1:
        opaque = is_opaque(indexed.palette if indexed else picture.pixels)
        flags |= riff.ANIMATED * bool(timing) | riff.HAS_ALPHA * (not opaque)
        canvas = struct.pack("<I", flags) + _triples(width - 1, height - 1)
        body.insert(0, riff.chunk(b"VP8X", canvas))
    return riff.chunk(b"RIFF", b"WEBP" + b"".join(body))


def _triples(*values: int) -> bytes:
    return b"".join(value.to_bytes(3, "little") for value in values)


def _density_as_exif(appearance: Appearance) -> bytes | None:
    """WebP has no other place for it."""
    if not (appearance.density and appearance.absolute):
        return None
    exif, tag = Image.Exif(), ExifTags.Base
    exif[tag.XResolution], exif[tag.YResolution] = (round(value, 1) for value in appearance.density)
    exif[tag.ResolutionUnit] = 2
    return exif.tobytes()[6:]
