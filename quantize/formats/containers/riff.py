"""WebP's chunks."""

import struct
from collections.abc import Iterable, Iterator

from quantize.formats.picture import Chunk

HEADER_BYTES = 12
HAS_PROFILE, HAS_ALPHA, HAS_EXIF, HAS_XMP, ANIMATED = 0x20, 0x10, 0x08, 0x04, 0x02
IMAGE_CHUNKS = (b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF", b"ICCP")
FRAME_HEADER_BYTES = 16


def stated_size(file: bytes) -> int:
    return 8 + int.from_bytes(file[4:8], "little")


def read_chunks(file: bytes) -> list[Chunk]:
    return list(inner_chunks(file[: stated_size(file)], HEADER_BYTES))


def inner_chunks(data: bytes, place: int) -> Iterator[Chunk]:
    while place + 8 <= len(data):
        kind, length = struct.unpack_from("<4sI", data, place)
        if place + 8 + length > len(data):
            raise EOFError("the file ends inside a chunk")
        yield kind, data[place + 8 : place + 8 + length]
        place += 8 + length + length % 2


def chunk(kind: bytes, data: bytes) -> bytes:
    return struct.pack("<4sI", kind, len(data)) + data + bytes(len(data) % 2)


def write_chunks(chunks: Iterable[Chunk]) -> bytes:
    return chunk(b"RIFF", b"WEBP" + b"".join(chunk(*one) for one in chunks))
