"""Colour profiles: making one from what a file says of its colours, and converting to sRGB."""

import functools
import io
import struct
from typing import Any

import numpy as np
from PIL import Image

from quantize.errors import InputError, cause
from quantize.formats.picture import Appearance, Picture
from quantize.pixels import pack, unpack
from quantize.threads import strips

# White, red, green and blue as x, y, by their code points in ITU-T H.273.
_D65 = (0.3127, 0.3290)
_PRIMARIES = {
    1: (*_D65, 0.64, 0.33, 0.30, 0.60, 0.15, 0.06),
    4: (0.310, 0.316, 0.67, 0.33, 0.21, 0.71, 0.14, 0.08),
    5: (*_D65, 0.64, 0.33, 0.29, 0.60, 0.15, 0.06),
    6: (*_D65, 0.630, 0.340, 0.310, 0.595, 0.155, 0.070),
    9: (*_D65, 0.708, 0.292, 0.170, 0.797, 0.131, 0.046),
    11: (0.314, 0.351, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
    12: (*_D65, 0.680, 0.320, 0.265, 0.690, 0.150, 0.060),
}
# By transfer code point. Viewers take the other SDR ones as sRGB.
_GAMMAS = {4: 2.2, 5: 2.8, 8: 1.0}
_UNSPECIFIED = 2  # For such code points, viewers go on to the other chunks.
_HDR_TRANSFERS = {16: "PQ", 18: "HLG"}
SRGB_CURVE = (2.4, 1 / 1.055, 0.055 / 1.055, 1 / 12.92, 0.04045)
_NEAR_SRGB = 0.05  # Viewers take a gAMA that is this close to 1 / 2.2 as sRGB.
_D50 = np.array([0.9642, 1.0, 0.8249])
_BRADFORD = np.array(
    [[0.8951, 0.2664, -0.1614], [-0.7502, 1.7135, 0.0367], [0.0389, -0.0685, 1.0296]]
)
_BAND_PIXELS = 1 << 20


def refuse_hdr(transfer: int) -> None:
    if transfer in _HDR_TRANSFERS:
        raise InputError(
            f"HDR pixels ({_HDR_TRANSFERS[transfer]}) cannot be shown rightly in 8 bits"
        )


def from_code_points(primaries: int, transfer: int) -> bytes | None:
    """The profile that H.273 code points stand for. None is sRGB."""
    refuse_hdr(transfer)
    return _matrix_profile(_PRIMARIES.get(primaries, _PRIMARIES[1]), _GAMMAS.get(transfer))


def profile_of(appearance: Appearance) -> bytes | None:
    """The one profile that says it all, by PNG's order of precedence. None is sRGB."""
    chunks = dict(appearance.chunks)
    if (stated := chunks.get(b"cICP")) and stated[0] in _PRIMARIES and stated[1] != _UNSPECIFIED:
        return from_code_points(*stated[:2])
    if appearance.icc or b"sRGB" in chunks or b"gAMA" not in chunks:
        return appearance.icc
    gamma, primaries = 1e5 / struct.unpack(">I", chunks[b"gAMA"])[0], _PRIMARIES[1]
    if b"cHRM" in chunks:
        points = np.array(struct.unpack(">8I", chunks[b"cHRM"])) / 1e5
        if not np.allclose(points, primaries, atol=1e-3) and points[1::2].all():
            primaries = tuple(points)
    usual = primaries == _PRIMARIES[1] and abs(gamma / 2.2 - 1) < _NEAR_SRGB
    return _matrix_profile(primaries, None if usual else gamma)


def _matrix_profile(primaries: tuple[float, ...], gamma: float | None) -> bytes | None:
    """An ICC v4 display profile, with sRGB's curve if there is no gamma."""
    if primaries == _PRIMARIES[1] and gamma is None:
        return None
    x, y = np.reshape(primaries, (4, 2)).T
    white, *inks = np.stack([x / y, np.ones(4), (1 - x - y) / y], axis=1)
    to_xyz = np.transpose(inks) * np.linalg.lstsq(np.transpose(inks), white)[0]
    adapted = (
        np.linalg.inv(_BRADFORD) * (_BRADFORD @ _D50 / (_BRADFORD @ white)) @ _BRADFORD @ to_xyz
    )

    tags = {b"wtpt": b"XYZ \0\0\0\0" + _fixed(_D50)}
    for letter, column in zip((b"r", b"g", b"b"), adapted.T, strict=True):
        tags[letter + b"XYZ"] = b"XYZ \0\0\0\0" + _fixed(column)
        tags[letter + b"TRC"] = curve_tag(gamma)
    fields = 0x04300000, b"mntrRGB XYZ ", 2026, 1, 1, 0, 0, 0, b"acsp"
    return assembled(struct.pack(">8xI12s6H4s28x", *fields) + _fixed(_D50), tags)


def _fixed(values: Any) -> bytes:
    return np.rint(np.atleast_1d(values) * 65536).clip(-(2**31), 2**31 - 1).astype(">i4").tobytes()


def curve_tag(gamma: float | None) -> bytes:
    """None is sRGB's curve."""
    return struct.pack(">4s4xH2x", b"para", 0 if gamma else 3) + _fixed(gamma or SRGB_CURVE)


def assembled(header: bytes, tags: dict[bytes, bytes]) -> bytes:
    """A profile of these tags, and of the name that it must have. Equal tags share their data."""
    name = struct.pack(">4s4xII4sII", b"mluc", 1, 12, b"enUS", 8, 28) + "RGB ".encode("utf-16-be")
    names = name, name
    if header[8] < 4:
        names = b"desc\0\0\0\0\0\0\0\4RGB\0" + bytes(78), b"text\0\0\0\0RGB\0"
    tags = {b"desc": names[0], b"cprt": names[1], **tags}
    table, body, places = struct.pack(">I", len(tags)), b"", dict[bytes, int]()
    for signature, data in tags.items():
        if data not in places:
            places[data] = 132 + 12 * len(tags) + len(body)
            body += data + bytes(-len(data) % 4)
        table += struct.pack(">4sII", signature, places[data], len(data))
    return (128 + len(table + body)).to_bytes(4) + header[4:].ljust(124, b"\0") + table + body


def profile_space(icc: bytes | None) -> str | None:
    """The Pillow mode that a profile describes. None, too, for bytes that are no profile."""
    if not icc or icc[36:40] != b"acsp":
        return None
    return {b"RGB ": "RGB", b"GRAY": "L", b"CMYK": "CMYK"}.get(icc[16:20])


def convert(image: Image.Image, icc: bytes | None) -> Image.Image:
    """A grey, RGBA or CMYK image with its profile, or a Lab one without, in sRGB."""
    converted: Image.Image = _transform(icc, image.mode).apply(image)
    return converted


@functools.lru_cache(8)
def _transform(icc: bytes | None, mode: str) -> Any:
    from PIL import ImageCms

    try:
        source = ImageCms.ImageCmsProfile(io.BytesIO(icc) if icc else ImageCms.createProfile("LAB"))
        target, flags = ImageCms.createProfile("sRGB"), ImageCms.Flags.NOCACHE  # Safe in threads.
        return ImageCms.buildTransform(
            source, target, mode, "RGBA" if mode == "RGBA" else "RGB", flags=flags
        )
    except (OSError, ImageCms.PyCMSError) as error:
        raise InputError(f"its colour profile is damaged: {cause(error)}") from error


@functools.lru_cache(8)
def is_srgb(icc: bytes) -> bool:
    """Most profiles are some vendor's sRGB, and converting from those only adds rounding."""
    probe = unpack(pack(np.indices((6, 6, 6)).reshape(3, 1, -1).T * 51))
    converted = np.asarray(convert(Image.fromarray(probe), icc))
    return bool(np.abs(converted - probe.astype(int)).max() <= 1)


def pixels_in_srgb(pixels: np.ndarray, appearance: Appearance) -> np.ndarray:
    """Rows of packed pixels as sRGB: the same array if they already are."""
    if (icc := profile_of(appearance)) is None or is_srgb(icc):
        return pixels
    converted = np.empty_like(pixels)
    for rows in strips(pixels, _BAND_PIXELS):
        converted[rows] = pack(np.asarray(convert(Image.fromarray(unpack(pixels[rows])), icc)))
    return converted


def in_srgb(picture: Picture) -> Picture:
    before = picture.pixels
    after = pixels_in_srgb(before, picture.appearance)
    frames = picture.frames if after is before else after.reshape(picture.frames.shape)
    appearance = picture.appearance._replace(icc=None, chunks=())
    return picture._replace(frames=frames, appearance=appearance)
