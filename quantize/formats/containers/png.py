"""PNG's chunks."""

import contextlib
import re
import struct
import zlib
from collections.abc import Iterable, Iterator
from typing import NamedTuple

import deflate

from quantize.formats.picture import Chunk

SIGNATURE = b"\x89PNG\r\n\x1a\n"
GREY, RGB, INDEXED, GREY_ALPHA, RGBA = 0, 2, 3, 4, 6  # Colour types.
COLOUR_CHUNKS = (b"cICP", b"sRGB", b"gAMA", b"cHRM")
TEXT_CHUNKS = (b"tEXt", b"zTXt", b"iTXt")
XMP_KEYWORD = b"XML:com.adobe.xmp"
MOST_INFLATED = 1 << 25  # Bytes of one text or profile.

Buffer = bytes | bytearray | memoryview
_ITXT_HEAD = re.compile(rb"([\0\1])\0[^\0]*\0[^\0]*\0")


class StoredChunk(NamedTuple):
    kind: bytes
    data: memoryview
    crc: int
    end: int  # Its offset in the file.

    @property
    def intact(self) -> bool:
        return bool(deflate.crc32(self.data, deflate.crc32(self.kind)) == self.crc)


def read_chunks(file: bytes) -> Iterator[StoredChunk]:
    """Up to the end marker. A file cut short raises."""
    view, place, kind = memoryview(file), len(SIGNATURE), b""
    while kind != b"IEND" and place != len(file):  # Viewers forgive a missing end marker.
        length, kind = struct.unpack(">I4s", file[place : place + 8].ljust(8, b"\xff"))
        if not file[place : place + 8].strip(b"\0"):  # Padding in its place.
            return
        start, place = place + 8, place + length + 12
        if place > len(file):
            raise EOFError("the file ends inside a chunk")
        crc = int.from_bytes(file[place - 4 : place])
        yield StoredChunk(kind, view[start : place - 4], crc, place)


def chunk(kind: bytes, *parts: Buffer) -> list[Buffer]:
    """A chunk whose data is `parts`, in pieces that are joined once, with the rest of the file."""
    crc = deflate.crc32(kind)
    for part in parts:
        crc = deflate.crc32(part, crc)
    return [struct.pack(">I4s", sum(map(len, parts)), kind), *parts, struct.pack(">I", crc)]


def write_chunks(chunks: Iterable[tuple[bytes, Buffer]]) -> bytes:
    return b"".join([SIGNATURE, *(piece for kind, data in chunks for piece in chunk(kind, data))])


def is_safe_to_copy(kind: bytes) -> bool:
    """Whether an editor that does not know the chunk may keep it when it changes the pixels."""
    return kind[3:].islower()


def inflated(stream: Buffer) -> bytes | None:
    """None if it is damaged or over the limit."""
    with contextlib.suppress(zlib.error):
        inflater = zlib.decompressobj()
        data = inflater.decompress(stream, MOST_INFLATED)
        return data if inflater.eof else None
    return None


def keyword_of(data: bytes) -> bytes:
    return data[:80].partition(b"\0")[0]


def text_of(kind: bytes, data: bytes) -> bytes | None:
    """The text of a text chunk, or None if it cannot be read."""
    rest = data[len(keyword_of(data)) + 1 :]
    if kind != b"iTXt":
        return rest if kind == b"tEXt" else inflated(rest[1:])
    if not (head := _ITXT_HEAD.match(rest)):
        return None
    return inflated(rest[head.end() :]) if head[1] == b"\1" else rest[head.end() :]


def text_chunk(keyword: bytes, text: bytes, *, compressed: bool = False) -> Chunk:
    """Of UTF-8 text."""
    body = bytes(deflate.zlib_compress(text, 9)) if compressed else text
    return b"iTXt", keyword + bytes([0, compressed, 0, 0, 0]) + body
