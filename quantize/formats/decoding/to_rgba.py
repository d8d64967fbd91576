"""From samples of any kind to packed 8-bit RGBA."""

import numpy as np
from PIL import Image

from quantize.errors import InputError
from quantize.formats import profiles
from quantize.formats.decoding.decoder import Frame
from quantize.pixels import OPAQUE, pack, unpack
from quantize.threads import parallel_map, strips

_BAND_PIXELS = 1 << 16  # Small enough that the copies on the way stay in the processor's cache.
_THREADED_PIXELS = 1 << 20
_BITS_PER_SAMPLE, _PHOTOMETRIC, _SAMPLE_FORMAT = 258, 262, 339
SIGNED = "signed or 32-bit pixels have no set black and white, so cannot be read rightly"
FLOATING = "floating-point pixels cannot be read rightly"


def _as_colour(values: np.ndarray) -> np.ndarray:
    channels = values.shape[2]
    return values if channels > 2 else values[..., [0, 0, 0, 1][: channels + 2]]


def from_levels(levels: np.ndarray) -> np.ndarray:
    """Height x width x 1..4 bytes: grey, grey and alpha, RGB or RGBA."""
    return pack(_as_colour(levels))


def from_16_bits(values: np.ndarray) -> Frame:
    """The same for 16-bit samples. Colours keep their high bytes, as in Pillow and browsers."""
    pixels, residual = np.empty((2, *values.shape[:2]), np.uint32)
    for rows in strips(pixels, _BAND_PIXELS):
        wide = _as_colour(values[rows]).astype(np.int32)
        levels = wide >> 8 if values.shape[2] > 2 else (wide + 128) // 257
        pixels[rows] = pack(levels.astype(np.uint8))
        lost = wide - 257 * levels
        halves = np.clip(np.sign(lost) * ((np.abs(lost) + 1) // 2), -128, 127)
        residual[rows] = pack(halves.astype(np.int8).view(np.uint8))
    if values.shape[2] % 2:
        residual ^= OPAQUE
    return Frame(pixels, residual=residual if residual.any() else None)


def grey_in_srgb(pixels: np.ndarray, icc: bytes | None) -> np.ndarray:
    """The same array, unless the profile is a grey one."""
    if profiles.profile_space(icc) != "L":
        return pixels
    ramp = profiles.convert(Image.fromarray(np.arange(256, dtype=np.uint8)[None]), icc)
    return pack(np.asarray(ramp))[0][unpack(pixels)[..., 0]] & (pixels | ~np.uint32(OPAQUE))


def from_pillow(image: Image.Image, jobs: int) -> Frame:
    """The current frame of an image of any mode."""
    if image.mode == "F":
        raise InputError(FLOATING)
    image.load()
    icc = image.info.get("icc_profile")
    frame = _wide_grey(image) if image.mode.startswith("I") else Frame(_by_bands(image, jobs))
    if Image.getmodebase(image.mode) == "L":
        frame = frame._replace(pixels=grey_in_srgb(frame.pixels, icc))
    return frame._replace(delay=float(image.info.get("duration") or 0))


def _by_bands(image: Image.Image, jobs: int) -> np.ndarray:
    pixels, icc = np.empty(image.size[::-1], np.uint32), image.info.get("icc_profile")
    inks = image.mode == profiles.profile_space(icc) == "CMYK"

    def work(rows: slice) -> None:
        part = image.crop((0, rows.start, image.width, rows.stop))
        if inks or image.mode == "LAB":
            part = profiles.convert(part, icc if inks else None)
        elif image.mode == "La":
            part = part.convert("LA")
        pixels[rows] = pack(np.asarray(part if part.mode == "RGBA" else part.convert("RGBA")))

    parallel_map(work, strips(pixels, _BAND_PIXELS), jobs if pixels.size > _THREADED_PIXELS else 1)
    return pixels


def _wide_grey(image: Image.Image) -> Frame:
    tags, values = getattr(image, "tag_v2", {}), np.asarray(image)
    bits = tags.get(_BITS_PER_SAMPLE, (16,))[0]
    if bits > 16 or tags.get(_SAMPLE_FORMAT, (1,))[0] != 1:
        raise InputError(SIGNED)
    white = (1 << bits) - 1
    if values.min() < 0 or values.max() > white:
        raise InputError("integer pixels must be from 0 to 65535")
    if image.mode == "I" and not tags and 0 < values.max() <= 255:
        raise InputError("mode I levels up to 255 may be of 8 or 16 bits: convert it to L or I;16")
    levels = np.rint(np.linspace(0, 65535, white + 1)).astype(np.uint16)
    planes = [levels[:: -1 if tags.get(_PHOTOMETRIC) == 0 else 1][values]]
    if (key := image.info.get("transparency")) is not None:
        planes.append((values != key) * np.uint16(65535))
    return from_16_bits(np.dstack(planes))
