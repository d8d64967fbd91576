"""GIF's blocks."""

import re
import struct
from collections.abc import Iterator
from typing import NamedTuple

IMAGE, CONTROL, COMMENT, APPLICATION, PLAIN_TEXT = b",", b"!\xf9", b"!\xfe", b"!\xff", b"!\x01"
LOOPS = (APPLICATION + b"\x0bNETSCAPE2.0", APPLICATION + b"\x0bANIMEXTS1.0")
XMP = APPLICATION + b"\x0bXMP DataXMP"
PROFILE = APPLICATION + b"\x0bICCRGBG1012"
TRAILER = b";"
# XMP is not cut into sub-blocks. Wherever a reader lands in this ramp, it is led to the end.
_XMP_RAMP = b"\1" + bytes(range(255, -1, -1)) + b"\0"
_INTRODUCER = re.compile(rb"[!,;]")
_SCREEN_BYTES, _DESCRIPTOR_BYTES = 13, 10


class Blocks(NamedTuple):
    head: bytes  # The signature, the screen's descriptor and the global palette.
    blocks: list[bytes]  # Extensions and images, each whole.
    tail: bytes  # Whatever follows the trailer.


def palette_bytes(flags: int) -> int:
    return 3 << (flags & 7) + 1 if flags & 0x80 else 0


def read_blocks(file: bytes) -> Blocks:
    """Stray bytes between blocks are passed over. A block that is cut short is closed, and is found
    out when it is decoded."""
    place = first = _SCREEN_BYTES + palette_bytes(file[10])
    blocks: list[bytes] = []
    while (found := _INTRODUCER.search(file, place)) and found[0] != TRAILER:
        start, flags = found.start(), int.from_bytes(file[found.start() + 9 : found.start() + 10])
        place = start + (_DESCRIPTOR_BYTES + palette_bytes(flags) + 1 if found[0] == IMAGE else 2)
        while place < len(file) and (size := file[place]) and place + size < len(file):
            place += size + 1
        if place >= len(file) or file[place]:
            whole = found[0] == IMAGE
            return Blocks(
                file[:first], [*blocks, file[start:place] + b"\0"][: len(blocks) + whole], b""
            )
        place += 1
        blocks.append(file[start:place])
    return Blocks(file[:first], blocks, file[found.end() :] if found else b"")


def _sub_blocks(block: bytes, place: int) -> Iterator[bytes]:
    while size := block[place]:
        yield block[place + 1 : place + 1 + size]
        place += size + 1


def payload(block: bytes, start: int = 2) -> bytes:
    """The joined sub-blocks from an offset on."""
    return b"".join(_sub_blocks(block, start))


def sub_blocks(data: bytes) -> bytes:
    parts = (data[start : start + 255] for start in range(0, len(data), 255))
    return b"".join(bytes([len(part)]) + part for part in parts) + b"\0"


def xmp_of(block: bytes) -> bytes:
    """Some writers cut it into sub-blocks all the same."""
    if block.endswith(_XMP_RAMP):
        return block[len(XMP) : -len(_XMP_RAMP)]
    return payload(block, len(XMP))


def xmp_block(xmp: bytes) -> bytes:
    return XMP + xmp.replace(b"\0", b"") + _XMP_RAMP


def loop_block(repeats: int) -> bytes:
    return LOOPS[0] + struct.pack("<BBHx", 3, 1, repeats)
