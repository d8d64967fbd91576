"""AVIF and HEIC files. They are full of offsets, so metadata is overwritten where it lies."""

from quantize.formats.containers import isobmff
from quantize.formats.containers.isobmff import Box, Item
from quantize.formats.containers.jpeg import EXIF
from quantize.formats.scrubbing.text import EMPTY_XMP, scrub_xmp
from quantize.formats.scrubbing.tiff import EMPTY_EXIF, scrub_exif

_IMAGE_ITEMS = (b"av01", b"hvc1", b"avc1", b"grid", b"iovl", b"iden", b"tmap", b"sato", b"jpeg")
_IMAGE_TRACKS = (b"pict", b"vide", b"auxv")
# What may stay in each kind of box, from the top down.
_ALLOWED = {
    b"": (b"ftyp", b"meta", b"moov", b"mdat"),
    b"moov": (b"mvhd", b"trak", b"meta"),
    b"trak": (b"tkhd", b"tref", b"edts", b"mdia", b"meta"),
    b"meta": (b"hdlr", b"dinf", b"pitm", b"iloc", b"iinf", b"iref", b"iprp", b"idat", b"grpl"),
}


def scrub_heif(data: bytes, strip: bool) -> bytes:
    for handler in isobmff.find(data, "moov/trak/mdia/hdlr"):
        if data[handler.body + 8 : handler.body + 12] not in _IMAGE_TRACKS:
            raise ValueError("it has a track that is not of pictures")
    top = list(isobmff.children(data))
    result = bytearray(data[: max(box.end for box in top if box.kind in _ALLOWED[b""])])
    items = _scrub_boxes(data, None, result)
    if not isobmff.find(data, "moov"):  # Then whatever no item points to can go too.
        for box in isobmff.find(data, "mdat"):
            result[box.body : box.end] = bytes(box.end - box.body)
    for box in isobmff.find(data, "meta/iprp/ipco/udes"):  # A description in words.
        _blank(box, result)
    for item in items:
        content = b"".join(data[extent] for extent in item.extents)
        content = _content(item, content, strip)
        for extent in item.extents:
            size = len(result[extent])
            result[extent], content = content[:size], content[size:]
    return bytes(result)


def _scrub_boxes(data: bytes, parent: Box | None, result: bytearray) -> list[Item]:
    """Blank the boxes that may not stay, and return the items of the others."""
    items = isobmff.items(data, parent) if parent and parent.kind == b"meta" else []
    for box in isobmff.children(data, parent):
        if box.kind not in _ALLOWED[parent.kind if parent else b""]:
            _blank(box, result)
        elif box.kind in _ALLOWED:
            items += _scrub_boxes(data, box, result)
    return items


def _blank(box: Box, result: bytearray) -> None:
    if box.end <= len(result):
        result[box.start + 4 : box.start + 8] = b"free"
        result[box.body : box.end] = bytes(box.end - box.body)


def _content(item: Item, content: bytes, strip: bool) -> bytes:
    """Of the same length."""
    if item.kind in _IMAGE_ITEMS:
        return content
    kept, padding = b"", b"\0"
    if item.kind == b"Exif":  # It begins with the offset of its TIFF header.
        start = 4 + int.from_bytes(content[:4])
        head = content[:start] if content[4:start] in (b"", EXIF) else bytes(4)
        kept = head + (scrub_exif(content[start:], strip) or EMPTY_EXIF)
    elif item.kind == b"mime":
        kept, padding = scrub_xmp(content, strip) or EMPTY_XMP, b" "
    return (kept if len(kept) <= len(content) else b"").ljust(len(content), padding)
