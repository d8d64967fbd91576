"""PNG's container."""

import os
import struct
from collections.abc import Container, Iterator
from typing import IO

import deflate

from quantize.formats.picture import Chunk

SIGNATURE = b"\x89PNG\r\n\x1a\n"
COLOUR_CHUNKS = (b"cICP", b"sRGB", b"gAMA", b"cHRM")
TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt", b"tIME")
XMP_KEYWORD = b"XML:com.adobe.xmp\0"


def chunk(kind: bytes, *parts: bytes | bytearray) -> list[bytes | bytearray]:
    """A chunk whose data is `parts`, in pieces that are joined once, with the rest of the file."""
    check = deflate.crc32(kind)
    for part in parts:
        check = deflate.crc32(part, check)
    return [struct.pack(">I4s", sum(map(len, parts)), kind), *parts, struct.pack(">I", check)]


def read_chunks(file: IO[bytes], kinds: Container[bytes] | None = None) -> Iterator[Chunk]:
    """The chunks of these kinds, checked, or else all, unchecked. A file cut short raises."""
    size, kind = file.seek(0, os.SEEK_END), b""
    place = len(SIGNATURE)
    while kind != b"IEND" and place != size:  # Viewers forgive a missing end marker.
        file.seek(place)
        length, kind = struct.unpack(">I4s", file.read(8).ljust(8, b"\xff"))
        place += length + 12
        if place > size:
            raise EOFError("the file ends inside a chunk")
        if kinds is None or kind in kinds:
            data = file.read(length)
            if kinds is not None and file.read(4) != chunk(kind, data)[-1]:
                raise ValueError(
                    f"the checksum of its {kind.decode('ascii', 'replace')} chunk is wrong"
                )
            yield kind, data
