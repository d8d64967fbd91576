"""What a file says besides its pixels: orientation, density, colour space and metadata."""

import contextlib
import math
import re
import struct
from typing import Any

from PIL import Image

from quantize.formats import profiles
from quantize.formats.containers import tiff
from quantize.formats.containers.jpeg import EXIF
from quantize.formats.decoding.decoder import Description
from quantize.formats.picture import Appearance, Metadata

_XMP_ORIENTATION = re.compile(rb"""(tiff:Orientation\s*(?:=\s*["']|>))[2-8]""")
_PER_INCH = {2: 1, 3: 2.54}  # By EXIF's resolution unit.
_JFIF_LENGTHS = (1, 2)  # Its units that are no mere ratio.
IPTC_RESOURCE = 0x0404


def describe(appearance: Appearance, metadata: Metadata) -> Description:
    """From what a file states, which may be invalid or may disagree."""
    exif = metadata.exif and metadata.exif.removeprefix(EXIF)
    orientation, density = 1, appearance.density
    if exif:
        # As in a browser, a damaged block counts for nothing.
        with contextlib.suppress(ValueError, struct.error, ZeroDivisionError):
            block = tiff.Tiff(exif)
            main = block.directory(block.first)
            if (stated := block.value(main, tiff.ORIENTATION)) in range(2, 9):
                orientation, exif = int(stated), _upright(exif, block, main)
            density = density or _density(block, main)
    if density and not all(math.isfinite(value) and 1 <= value < 5e7 for value in density):
        density = None
    if density and orientation >= 5:
        density = density[1], density[0]
    icc, colours = appearance.icc, appearance.chunks
    if code_points := dict(colours).get(b"cICP"):
        profiles.refuse_hdr(code_points[1])
    if profiles.profile_space(icc) != "RGB":  # Pixels in any other space are converted to sRGB.
        icc, colours = None, (() if profiles.profile_space(icc) else colours)
    else:
        colours = tuple(chunk for chunk in colours if chunk[0] == b"cICP")  # The rest yield to it.
    xmp = metadata.xmp and _XMP_ORIENTATION.sub(rb"\g<1>1", metadata.xmp)
    return Description(
        orientation,
        Appearance(icc, colours, density, appearance.absolute or not density),
        metadata._replace(exif=exif, xmp=xmp),
    )


def _upright(exif: bytes, block: tiff.Tiff, main: tiff.Directory) -> bytes:
    """Reset the orientation in place, which leaves every offset in the block valid."""
    span = main.fields[tiff.ORIENTATION].value
    one = (1).to_bytes(span.stop - span.start, "little" if block.order == "<" else "big")
    return exif[: span.start] + one + exif[span.stop :]


def _density(block: tiff.Tiff, main: tiff.Directory) -> tuple[float, float] | None:
    across, down = (block.values(main, tag) for tag in (tiff.X_RESOLUTION, tiff.Y_RESOLUTION))
    scale = _PER_INCH.get(block.value(main, tiff.RESOLUTION_UNIT, 2))
    if not scale or len(across) != 2 or len(down) != 2:
        return None
    return scale * across[0] / across[1], scale * down[0] / down[1]


def stated_by(image: Image.Image) -> tuple[Appearance, Metadata]:
    """What Pillow has read of a loaded image, less what it made up."""
    info, density = image.info, None
    if image.format in ("JPEG", "MPO"):  # Else it gives 72, or one of EXIF's two values.
        stated = info.get("jfif_unit") in _JFIF_LENGTHS
    else:
        stated = image.format != "TIFF" or tiff.X_RESOLUTION in image.getexif()
    with contextlib.suppress(TypeError, ValueError, ZeroDivisionError):
        across, down = map(float, info.get("dpi", ()) if stated else ())
        density = across, down
    metadata = Metadata(
        exif=_as_bytes(info.get("exif")),
        xmp=_as_bytes(info.get("xmp")),
        iptc=iptc_resource(info.get("photoshop", {}).get(IPTC_RESOURCE)),
        comment=None if image.format == "PNG" else _as_bytes(info.get("comment")),
    )
    return Appearance(_as_bytes(info.get("icc_profile")), (), density), metadata


def iptc_resource(records: Any) -> bytes | None:
    """IPTC records, as the Photoshop image resource in which files carry them."""
    if not (records and isinstance(records, bytes)):
        return None
    head = struct.pack(">4sH2xI", b"8BIM", IPTC_RESOURCE, len(records))
    return head + records + bytes(len(records) % 2)


def _as_bytes(value: Any) -> bytes | None:
    return value.encode() if isinstance(value, str) else value if isinstance(value, bytes) else None
