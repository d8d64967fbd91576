"""Taking the GPS position out of a file that is otherwise copied as it is."""

import contextlib
import io
import re
import struct
import zlib

from quantize.formats.containers.png import SIGNATURE, chunk, read_chunks

_GPS_POINTER, _LATITUDE, _LONGITUDE = 0x8825, 2, 4
_TYPE_SIZES = {3: 2, 4: 4, 5: 8, 8: 2, 9: 4, 10: 8, 11: 4, 12: 8}  # Others take a byte.
_XMP_POSITION = re.compile(
    rb"""(?:GPS|Gps)(?:Dest)?(?:Lat|Long?t?|Alt)itude\s*(?:=\s*["']|>)([^"'<]+)"""
)
_TEXT_POSITION = re.compile(rb"GPS(?:Dest)?L(?:at|ong)itude")
_TEXT_BYTES = 1 << 22


def without_location(data: bytes) -> bytes:
    """The same picture and notes, less any position. The very same bytes if there is none."""
    if not data.startswith(SIGNATURE):
        return _blanked(data)
    before = list(read_chunks(io.BytesIO(data)))
    after = [
        (kind, _blanked(content) if kind == b"eXIf" else content)
        for kind, content in before
        if kind not in (b"tEXt", b"zTXt", b"iTXt") or not _text_has_position(content)
    ]
    return data if after == before else SIGNATURE + b"".join(b"".join(chunk(*c)) for c in after)


def _text_has_position(content: bytes) -> bool:
    """In XMP, in a tag copied out as text, or in a whole block that is written out in hex."""
    text = content
    if packed := re.match(rb"[^\0]*\0(?:\0|\1\0[^\0]*\0[^\0]*\0)(x.*)", content, re.DOTALL):
        with contextlib.suppress(zlib.error):
            text += b"\n" + zlib.decompressobj().decompress(packed[1], _TEXT_BYTES)
    if content.startswith(b"Raw profile type"):
        digits = b"".join(re.findall(rb"(?m)^(?:[0-9a-f]{2})+$", text))
        text = bytes.fromhex(digits.decode())
        if _blanked(text) != text:
            return True
    return _TEXT_POSITION.search(text) is not None


def _blanked(data: bytes) -> bytes:
    """Every container holds EXIF and XMP verbatim, so they are overwritten where they lie."""
    blank = bytearray(data)
    for header in re.finditer(rb"II\*\0|MM\0\*", data):
        with contextlib.suppress(struct.error):  # The four bytes were there by chance.
            for start, stop in _gps_spans(memoryview(data)[header.start() :]):
                blank[header.start() + start : header.start() + stop] = bytes(stop - start)
    for value in _XMP_POSITION.finditer(data):
        blank[value.start(1) : value.end(1)] = b" " * len(value[1])
    return bytes(blank)


def _gps_spans(block: memoryview) -> list[tuple[int, int]]:
    """Where a TIFF block keeps its GPS directory and that directory's values."""
    order = "<" if block[0] == ord("I") else ">"

    def directory(start: int) -> list[tuple[int, ...]]:
        (count,) = struct.unpack_from(order + "H", block, start)
        return [struct.unpack_from(order + "HHII", block, start + 2 + 12 * i) for i in range(count)]

    for tag, kind, count, start in directory(struct.unpack_from(order + "I", block, 4)[0]):
        if tag == _GPS_POINTER and kind in (4, 13) and count == 1:
            entries = directory(start)
            if any(entry[0] in (_LATITUDE, _LONGITUDE) for entry in entries):
                values = [(at, at + n * _TYPE_SIZES.get(form, 1)) for _, form, n, at in entries]
                outside = [(at, end) for at, end in values if at + 4 < end <= len(block)]
                return [(start, start + 2 + 12 * len(entries)), *outside]
    return []
