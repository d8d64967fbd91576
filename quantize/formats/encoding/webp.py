"""Writing lossless WebP, still or animated.

Pillow codes each picture. The container is written here, because libwebp's own merges equal frames.
"""

import io
import struct

import numpy as np
from PIL import ExifTags, Image

from quantize.errors import OutputError
from quantize.formats.encoding.frame_diff import smallest_patches
from quantize.formats.picture import Appearance, Indexed, Notes, Timing
from quantize.formats.profiles import profile_of
from quantize.pixels import is_opaque, unpack

_LONGEST_SIDE = 16383
_HAS_PROFILE, _HAS_ALPHA, _HAS_EXIF, _HAS_XMP, _ANIMATED = 0x20, 0x10, 0x08, 0x04, 0x02
_REPLACE = 0x02
_RIFF_HEADER = 12
# libwebp's method and quality.
_EFFORTS = {1: (1, 25), 2: (2, 50), 3: (3, 75), 4: (4, 90), 5: (5, 100)}


def encode_webp(
    indexed: Indexed, appearance: Appearance, notes: Notes, timing: Timing | None, effort: int
) -> bytes:
    _, height, width = indexed.frames.shape
    if max(width, height) > _LONGEST_SIDE:
        raise OutputError(f"a WebP can be at most {_LONGEST_SIDE} pixels wide and high")
    method, quality = _EFFORTS[effort]

    def encode(indices: np.ndarray) -> bytes:
        file, image = io.BytesIO(), Image.fromarray(unpack(indexed.palette[indices]))
        image.save(file, "WEBP", lossless=True, exact=True, method=method, quality=quality)
        return file.getvalue()[_RIFF_HEADER:]

    if timing:
        body = [_chunk(b"ANIM", struct.pack("<IH", 0, min(timing.plays, 0xFFFF)))]
        delays = np.diff(np.rint(np.cumsum([0, *timing.delays]))).clip(0, 0xFFFFFF)
        for (patch, data), delay in zip(
            smallest_patches(indexed, encode, align=2), delays, strict=True
        ):
            rows, columns = patch.indices.shape
            place = _triples(patch.left // 2, patch.top // 2, columns - 1, rows - 1, int(delay))
            body.append(_chunk(b"ANMF", place + bytes([0 if patch.over else _REPLACE]) + data))
    else:
        body = [encode(indexed.indices)]
    icc, exif, flags = profile_of(appearance), notes.exif or _density_as_exif(appearance), 0
    for flag, name, content in (
        (_HAS_PROFILE, b"ICCP", icc),
        (_HAS_EXIF, b"EXIF", exif),
        (_HAS_XMP, b"XMP ", notes.xmp),
    ):
        if content:
            flags |= flag
            body.insert(0 if flag == _HAS_PROFILE else len(body), _chunk(name, content))
    if flags or timing:
        flags |= _ANIMATED * bool(timing) | _HAS_ALPHA * (not is_opaque(indexed.palette))
        body.insert(0, _chunk(b"VP8X", struct.pack("<I", flags) + _triples(width - 1, height - 1)))
    return _chunk(b"RIFF", b"WEBP" + b"".join(body))


def _chunk(name: bytes, data: bytes) -> bytes:
    return struct.pack("<4sI", name, len(data)) + data + bytes(len(data) % 2)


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
