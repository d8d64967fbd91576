"""JPEG's segments."""

import re
from typing import NamedTuple

START, END = b"\xff\xd8", b"\xff\xd9"
APP0, APP1, APP2, APP13, APP14, APP15, COMMENT = 0xE0, 0xE1, 0xE2, 0xED, 0xEE, 0xEF, 0xFE
EXIF, XMP, PHOTOSHOP = b"Exif\0\0", b"http://ns.adobe.com/xap/1.0/\0", b"Photoshop 3.0\0"
# Any marker that has a length, or the end. Coded data has only stuffed bytes and restarts.
_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")


class Segment(NamedTuple):
    marker: int
    start: int
    end: int
    payload: bytes


def read_segments(file: bytes, start: int = 0) -> tuple[list[Segment], int]:
    """The segments of the image that begins at an offset, and where it ends."""
    segments, place = list[Segment](), start + len(START)
    while found := _MARKER.search(file, place):
        if found[0] == END:
            return segments, found.end()
        place = found.end() + max(2, int.from_bytes(file[found.end() : found.end() + 2]))
        segments.append(Segment(found[0][1], found.start(), place, file[found.end() + 2 : place]))
    return segments, len(file)


def segment(marker: int, payload: bytes) -> bytes:
    return bytes([0xFF, marker]) + (len(payload) + 2).to_bytes(2) + payload
