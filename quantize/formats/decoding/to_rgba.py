"""From a Pillow image of any mode to upright, packed 8-bit RGBA, a band at a time."""

from collections.abc import Callable
from pathlib import Path

import numpy as np
from PIL import Image

from quantize.errors import InputError
from quantize.formats import profiles
from quantize.formats.decoding.pillow import stream_of
from quantize.pixels import pack
from quantize.threads import parallel_map, strips

_BAND_PIXELS = 1 << 16  # Small enough that the copies on the way stay in the processor's cache.
_THREADED_PIXELS = 1 << 20
_BITS_PER_SAMPLE, _PHOTOMETRIC, _SAMPLE_FORMAT = 258, 262, 339

Band = Callable[[tuple[int, int, int, int]], Image.Image]


def as_stored(upright: np.ndarray, orientation: int) -> np.ndarray:
    """A view of upright rows in the order in which a file of this EXIF orientation holds them."""
    view = upright.T if orientation >= 5 else upright
    return view[
        :: -1 if orientation in (3, 4, 6, 7) else 1, :: -1 if orientation in (2, 3, 7, 8) else 1
    ]


def fill(target: np.ndarray, image: Image.Image, band: Band, jobs: int) -> None:
    """Write the pixels that `band` gives for each box of the image into `target`."""

    def work(rows: slice) -> None:
        part = band((0, rows.start, image.width, rows.stop))
        target[rows] = pack(np.asarray(part if part.mode == "RGBA" else part.convert("RGBA")))

    bands = strips(target, _BAND_PIXELS)
    parallel_map(work, bands, jobs if target.size > _THREADED_PIXELS else 1)


def band_reader(image: Image.Image, content: bytes | Path | None) -> Band:
    """Load the current frame, and say how its parts become RGB or RGBA."""
    if image.mode == "F":
        raise InputError("floating-point pixels cannot be read rightly")
    tile = getattr(image, "tile", None)
    stored_as = tile[0].args if tile and image.format == "PNG" else None
    image.load()
    key, icc = image.info.get("transparency"), image.info.get("icc_profile")
    band: Band = image.crop
    if image.mode.startswith("I"):
        band = _wide_grey(image, key)
    elif key is not None and stored_as in ("L;2", "L;4") and key < 16:
        # Pillow 12 scales the pixels but not the key. A scaled key is 0, or 17 and up.
        image.info["transparency"] = key * (85 if stored_as == "L;2" else 17) & 255
    elif key is not None and stored_as == "RGB;16B" and content is not None:
        band = _wide_keyed(image, key, content)
    elif image.mode == "La":
        return lambda box: image.crop(box).convert("LA")
    space = profiles.profile_space(icc)
    if image.mode == "LAB" or image.mode == space == "CMYK":
        return lambda box: profiles.convert(band(box), icc if space == "CMYK" else None)
    if space == "L" and Image.getmodebase(image.mode) == "L":
        return lambda box: _grey_in_srgb(band(box).convert("RGBA"), icc)
    return band


def _wide_grey(image: Image.Image, key: int | None) -> Band:
    tags = getattr(image, "tag_v2", {})
    bits = tags.get(_BITS_PER_SAMPLE, (16,))[0]
    if bits > 16 or tags.get(_SAMPLE_FORMAT, (1,))[0] != 1:
        raise InputError(
            "signed or 32-bit pixels have no set black and white, so cannot be read rightly"
        )
    if image.mode == "I" and not tags and 0 < np.max(image.getextrema()) <= 255:
        raise InputError("mode I levels up to 255 may be of 8 or 16 bits: convert it to L or I;16")
    white = (1 << bits) - 1

    def band(box: tuple[int, int, int, int]) -> Image.Image:
        values = np.asarray(image.crop(box)).astype(np.int32)
        if values.min() < 0 or values.max() > white:
            raise InputError("integer pixels must be from 0 to 65535")
        grey = (
            (white - values if tags.get(_PHOTOMETRIC) == 0 else values) * 255 + white // 2
        ) // white
        return Image.fromarray(np.dstack([grey, (values != key) * 255]).astype(np.uint8))

    return band


def _wide_keyed(image: Image.Image, key: tuple[int, ...], content: bytes | Path) -> Band:
    """Pillow keeps only the high bytes, but a key names all 16 bits: decode the low ones too."""
    with stream_of(content) as file:
        low = Image.open(file, formats=["PNG"])
        low.tile = [low.tile[0]._replace(args="RGB;16L")]
        low.load()

    def band(box: tuple[int, int, int, int]) -> Image.Image:
        high = np.asarray(image.crop(box))
        keyed = ((high.astype(np.uint16) << 8 | np.asarray(low.crop(box))) == key).all(axis=2)
        return Image.fromarray(np.dstack([high, ~keyed * np.uint8(255)]))

    return band


def _grey_in_srgb(image: Image.Image, icc: bytes | None) -> Image.Image:
    converted = profiles.convert(image.getchannel("R"), icc)
    converted.putalpha(image.getchannel("A"))
    return converted
