"""What a file says besides its pixels: orientation, density, colour space and notes."""

import contextlib
import math
import re
import struct
from typing import IO, Any

from PIL import ExifTags, Image

from quantize.formats import profiles
from quantize.formats.containers.png import COLOUR_CHUNKS, TEXT_CHUNKS, XMP_KEYWORD, read_chunks
from quantize.formats.picture import Appearance, Chunk, Notes

_TAG = ExifTags.Base
_INCH_IN_METRES = 0.0254
_CHUNK_SIZES = {b"cICP": 4, b"sRGB": 1, b"gAMA": 4, b"cHRM": 32, b"pHYs": 9, b"tIME": 7}
_HEADER_BYTES = 1 << 18  # Within which AVIF and HEIF describe their colours.
_XMP_ORIENTATION = re.compile(rb"""(tiff:Orientation\s*(?:=\s*["']|>))[2-8]""")
# What a TIFF says of its subject, as opposed to how its pixels are laid out.
_TIFF_NOTES = (270, 271, 272, 305, 306, 315, 33432, ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo)


def describe(image: Image.Image, file: IO[bytes] | None) -> tuple[int, Appearance, Notes]:
    """The EXIF orientation still to be applied, and the rest as it is once that is done."""
    chunks = _png_chunks(file) if file and image.format == "PNG" else []
    tags, exif = _exif(image, dict(chunks).get(b"eXIf"))
    orientation = tags.get(_TAG.Orientation, 1)
    if orientation not in range(2, 9):
        orientation = 1
    elif exif:
        exif = _upright(exif)
    density, absolute = _density(image, tags, dict(chunks))
    if density and orientation >= 5:
        density = density[1], density[0]
    colours = tuple({kind: data for kind, data in chunks if kind in COLOUR_CHUNKS}.items())
    icc = image.info.get("icc_profile")
    if file and image.format in ("AVIF", "HEIF"):
        file.seek(0)
        icc = _container_profile(file.read(_HEADER_BYTES), icc)
    elif code_points := dict(colours).get(b"cICP"):
        profiles.refuse_hdr(code_points[1])
    if profiles.profile_space(icc) != "RGB":  # Pixels in any other space are converted to sRGB.
        icc, colours = None, (() if profiles.profile_space(icc) else colours)
    elif colours:
        colours = tuple(chunk for chunk in colours if chunk[0] == b"cICP")  # The rest yield to it.
    xmp = _as_bytes(image.info.get("xmp"))
    notes = Notes(
        exif=exif,
        xmp=xmp and _XMP_ORIENTATION.sub(rb"\g<1>1", xmp),
        comment=None if image.format == "PNG" else _as_bytes(image.info.get("comment")),
        chunks=tuple(
            c for c in chunks if c[0] in TEXT_CHUNKS and not (xmp and c[1].startswith(XMP_KEYWORD))
        ),
    )
    return int(orientation), Appearance(icc, colours, density, absolute), notes


def _as_bytes(value: Any) -> bytes | None:
    return value.encode() if isinstance(value, str) else value if isinstance(value, bytes) else None


def _png_chunks(file: IO[bytes]) -> list[Chunk]:
    """The chunks that can travel, less those that a viewer would pass over as invalid.

    The pixels' own chunks are read for their checksums, which Pillow does not look at.
    """
    return [
        (kind, data)
        for kind, data in read_chunks(
            file, (*COLOUR_CHUNKS, *TEXT_CHUNKS, b"pHYs", b"eXIf", b"IDAT")
        )
        if kind != b"IDAT"
        and len(data) == _CHUNK_SIZES.get(kind, len(data))
        and (kind != b"gAMA" or any(data))
    ]


def _exif(image: Image.Image, raw: bytes | None) -> tuple[dict[int, Any], bytes | None]:
    """The main tags and the raw block. As in a browser, a damaged one counts for nothing."""
    with contextlib.suppress(Exception):
        tags = Image.Exif()
        if image.format == "TIFF":
            stated = image.getexif()
            for tag in stated.keys() & _TIFF_NOTES:
                tags[tag] = stated.get_ifd(tag) if tag in list(ExifTags.IFD) else stated[tag]
            return {}, tags.tobytes()[6:] if tags else None  # Pillow has turned a TIFF already.
        if raw := raw or image.info.get("exif"):
            tags.load(raw)
            return dict(tags), raw.removeprefix(b"Exif\0\0")
    return {}, None


def _upright(exif: bytes) -> bytes:
    """Reset the orientation in place, which leaves every offset in the block valid."""
    order = "<" if exif.startswith(b"II") else ">"
    for kind, form in ((3, "H2x"), (4, "I")):
        entry = struct.pack(f"{order}HHI", _TAG.Orientation, kind, 1)
        if (place := exif.find(entry) + len(entry)) >= len(entry):
            return exif[:place] + struct.pack(order + form, 1) + exif[place + 4 :]
    return exif


def _density(
    image: Image.Image, tags: dict[int, Any], chunks: dict[bytes, bytes]
) -> tuple[tuple[float, float] | None, bool]:
    stated, absolute = image.info.get("dpi"), True
    if b"pHYs" in chunks:
        across, down, absolute = struct.unpack(">II?", chunks[b"pHYs"])
        stated = (across * _INCH_IN_METRES, down * _INCH_IN_METRES) if absolute else (across, down)
    elif image.format == "TIFF" and _TAG.XResolution not in image.getexif():
        stated = None  # Pillow says 1 x 1.
    elif stated is None and (per_inch := {2: 1, 3: 2.54}.get(tags.get(_TAG.ResolutionUnit, 2))):
        with contextlib.suppress(KeyError, TypeError):
            stated = tags[_TAG.XResolution] * per_inch, tags[_TAG.YResolution] * per_inch
    with contextlib.suppress(TypeError, ValueError, ZeroDivisionError):
        across, down = map(float, stated or ())
        if all(math.isfinite(value) and 1 <= value < 5e7 for value in (across, down)):
            return (across, down), absolute
    return None, True


def _container_profile(head: bytes, icc: bytes | None) -> bytes | None:
    """The first colour box of an AVIF or HEIF is the picture's; later ones describe its aids."""
    found = re.search(rb"colr(?:nclx(....)|prof|rICC)", head, re.DOTALL)
    if found and found[1]:
        return icc or profiles.from_code_points(*struct.unpack(">HH", found[1]))
    if icc and (tag := re.search(rb"cicp\0\0\0\0.(.)", icc, re.DOTALL)):
        profiles.refuse_hdr(tag[1][0])
    return icc
