"""JPEG files, with the further images of a stereo pair or an HDR gain map."""

import struct

from quantize.formats.containers import jpeg
from quantize.formats.containers.jpeg import Segment
from quantize.formats.containers.tiff import Tiff
from quantize.formats.scrubbing.text import is_harmless, scrub_resources, scrub_xmp
from quantize.formats.scrubbing.tiff import scrub_exif

_MPF = b"MPF\0"  # CIPA DC-007's index of further images.
_JFIF, _JFIF_BYTES = b"JFIF\0", 12
_MP_ENTRIES = 0xB002
_FOR_VIEWERS = {
    jpeg.APP2: (b"ICC_PROFILE\0", _MPF, b"urn:iso:std:iso:ts:21496"),
    jpeg.APP14: (b"Adobe",),
}


def scrub_jpeg(data: bytes, strip: bool) -> bytes:
    """Nothing stays after the last image: a motion photo's video has its own position."""
    further = _further_images(data)
    result = _scrub_image(data, 0, strip, padded=bool(further))
    for offset in sorted(further):
        # An editor that has added a segment may have left the offset a little short.
        start = data.find(jpeg.START + b"\xff", max(offset, len(result)))
        if start >= 0:
            result = result.ljust(start, b"\0") + _scrub_image(data, start, strip, padded=True)
    return result


def _further_images(data: bytes) -> list[int]:
    for segment in jpeg.read_segments(data)[0]:
        if segment.marker == jpeg.APP2 and segment.payload.startswith(_MPF):
            index = Tiff(segment.payload[len(_MPF) :])
            field = index.directory(index.first).fields.get(_MP_ENTRIES)
            entries = struct.iter_unpack(
                index.order + "8xI4x", index.read(field.value) if field else b""
            )
            return [segment.start + 4 + len(_MPF) + offset for (offset,) in entries if offset]
    return []


def _scrub_image(data: bytes, start: int, strip: bool, *, padded: bool) -> bytes:
    """If `padded`, each segment keeps its length, so that the index of images stays true."""
    segments, end = jpeg.read_segments(data, start)
    if not data.startswith(jpeg.END, end - len(jpeg.END)):
        raise ValueError(
            "it has no end marker, so what follows its pixels cannot be told from them"
        )
    pieces = []
    for segment in segments:
        if jpeg.APP0 <= segment.marker <= jpeg.APP15 or segment.marker == jpeg.COMMENT:
            marker, kept = segment.marker, _payload(segment, strip)
            if kept is None or len(kept) > len(segment.payload):
                marker, kept = jpeg.APP15, b""
            if padded:
                kept = kept.ljust(
                    len(segment.payload), b" " if kept.startswith(jpeg.XMP) else b"\0"
                )
            pieces += [data[start : segment.start], jpeg.segment(marker, kept) if kept else b""]
            start = segment.end
    return b"".join([*pieces, data[start:end]])


def _payload(segment: Segment, strip: bool) -> bytes | None:
    marker, payload = segment.marker, segment.payload
    if marker == jpeg.APP0 and payload.startswith(_JFIF):
        return payload[:_JFIF_BYTES] + bytes(2)  # The size of its thumbnail.
    if payload.startswith(_FOR_VIEWERS.get(marker, ())):
        return payload
    if marker == jpeg.COMMENT:
        return payload if not strip and is_harmless(payload) else None
    kept = None
    if marker == jpeg.APP1 and payload.startswith(prefix := jpeg.EXIF):
        kept = scrub_exif(payload.removeprefix(prefix), strip)
    elif marker == jpeg.APP1 and payload.startswith(prefix := jpeg.XMP):
        kept = scrub_xmp(payload.removeprefix(prefix), strip)
    elif marker == jpeg.APP13 and payload.startswith(prefix := jpeg.PHOTOSHOP) and not strip:
        kept = scrub_resources(payload.removeprefix(prefix))
    return prefix + kept if kept else None
