"""The fewest bytes that say what an ICC profile says of a picture's colours.

A screenshot carries its monitor's profile, most of which is names and calibration tables.
"""

import contextlib
import functools
import struct

import numpy as np

from quantize.errors import InputError
from quantize.formats import profiles
from quantize.formats.picture import Appearance

_MATRIX_TAGS = (b"rXYZ", b"gXYZ", b"bXYZ", b"wtpt", b"chad", b"cicp")
_CURVE_TAGS = (b"rTRC", b"gTRC", b"bTRC")
_SRGB_CHUNK = (b"sRGB", b"\0")
_SAME_CURVE = 2.5 / 65535  # The rounding of a table.


def compact(appearance: Appearance) -> Appearance:
    """With PNG's sRGB chunk for any vendor's sRGB, or else with only the tags that viewers use."""
    if appearance.icc:
        with contextlib.suppress(InputError, struct.error, KeyError, ValueError):
            if not appearance.chunks and profiles.is_srgb(appearance.icc):
                return appearance._replace(icc=None, chunks=(_SRGB_CHUNK,))
            return appearance._replace(
                icc=min(appearance.icc, _matrix_only(appearance.icc), key=len)
            )
    elif _SRGB_CHUNK[0] in dict(appearance.chunks):  # It overrides gAMA and cHRM.
        kept = (chunk for chunk in appearance.chunks if chunk[0] not in (b"gAMA", b"cHRM"))
        return appearance._replace(chunks=tuple(kept))
    return appearance


@functools.lru_cache(8)
def _matrix_only(icc: bytes) -> bytes:
    table = struct.iter_unpack(">4sII", icc[132 : 132 + 12 * int.from_bytes(icc[128:132])])
    tags = {name: icc[start : start + size] for name, start, size in table}
    if any(name[:3] in (b"A2B", b"D2B") for name in tags):  # Its tables outrank its matrix.
        return icc
    kept = {name: tags[name] for name in _MATRIX_TAGS if name in tags}
    kept |= {name: _short_curve(tags[name]) for name in _CURVE_TAGS}
    return profiles.assembled(icc[:84], kept)


def _short_curve(curve: bytes) -> bytes:
    """The formula of sRGB's curve in place of its table."""
    if curve[:4] == b"curv" and (count := int.from_bytes(curve[8:12])) > 2:
        values, levels = np.frombuffer(curve, ">u2", count, 12) / 65535, np.linspace(0, 1, count)
        gamma, scale, offset, slope, knee = profiles.SRGB_CURVE
        srgb = np.where(levels < knee, slope * levels, (scale * levels + offset) ** gamma)
        if np.abs(values - srgb).max() <= _SAME_CURVE:
            return profiles.curve_tag(None)
    return curve
