"""Writing indexed PNG and APNG."""

import struct
from collections.abc import Iterator
from fractions import Fraction

import deflate

from quantize.formats.containers import png
from quantize.formats.containers.png import Buffer, chunk
from quantize.formats.encoding.frame_diff import smallest_patches
from quantize.formats.encoding.png_stream import Deflating, compress_rows, searched_stream
from quantize.formats.picture import Appearance, Chunk, IndexedImage, Metadata, Timing
from quantize.pixels import per_byte, unpack

_INDEXED = 3
_METRES_IN_INCH = 0.0254
_LONG_XMP = 1 << 16  # Up to this it stays plain text, as Adobe advises.


def encode_png(
    indexed: IndexedImage,
    appearance: Appearance,
    metadata: Metadata,
    timing: Timing | None,
    deflating: Deflating,
) -> bytes:
    _, height, width = indexed.frames.shape
    depth, colours = 8 // per_byte(len(indexed.palette)), unpack(indexed.palette)
    alphas = colours[:, 3].tobytes().rstrip(b"\xff")
    head = [
        (b"IHDR", struct.pack(">IIBB3x", width, height, depth, _INDEXED)),
        *_appearance(appearance),
        (b"PLTE", colours[:, :3].tobytes()),
        *([(b"tRNS", alphas)] if alphas else []),
        *_metadata(metadata),
    ]
    pieces = [png.SIGNATURE, *(piece for one in head for piece in chunk(*one))]
    if timing:
        pieces += _animation(indexed, timing, depth, deflating.level)
    else:
        pieces += chunk(b"IDAT", *compress_rows(indexed.indices, depth, deflating))
    tail = (*metadata.late_png_chunks, (b"IEND", b""))
    return b"".join([*pieces, *(piece for one in tail for piece in chunk(*one))])


def _appearance(appearance: Appearance) -> Iterator[Chunk]:
    yield from appearance.chunks
    if appearance.icc:
        yield b"iCCP", b"ICC\0\0" + deflate.zlib_compress(appearance.icc, 9)
    if appearance.density:
        scale = 1 / _METRES_IN_INCH if appearance.absolute else 1
        across, down = (round(value * scale) for value in appearance.density)
        yield b"pHYs", struct.pack(">II?", across, down, appearance.absolute)


def _metadata(metadata: Metadata) -> Iterator[Chunk]:
    if metadata.exif:
        yield b"eXIf", metadata.exif
    if xmp := metadata.xmp:
        yield png.text_chunk(png.XMP_KEYWORD, xmp, compressed=len(xmp) > _LONG_XMP)
    if iptc := metadata.iptc:  # As ImageMagick and ExifTool store it.
        text = f"\nIPTC profile\n{len(iptc):8}\n{iptc.hex(chr(10), -36)}\n".encode()
        yield b"zTXt", b"Raw profile type iptc\0\0" + deflate.zlib_compress(text, 9)
    if metadata.comment:
        comment = metadata.comment.decode(errors="replace").replace("\0", "")
        yield png.text_chunk(b"Comment", comment.encode())
    yield from metadata.png_chunks


def _animation(indexed: IndexedImage, timing: Timing, depth: int, level: int) -> Iterator[Buffer]:
    yield from chunk(b"acTL", struct.pack(">II", len(indexed.frames), timing.plays))
    patches = smallest_patches(indexed, lambda part: bytes(searched_stream(part, depth, level)))
    sequence = 0
    for patch, delay in zip(patches, timing.delays, strict=True):
        seconds = min(delay / 1000, 0xFFFF)
        ratio = Fraction(seconds).limit_denominator(int(0xFFFF / max(1, seconds)))
        height, width = patch.indices.shape
        place = struct.pack(">5I", sequence, width, height, patch.left, patch.top)
        yield from chunk(
            b"fcTL", place, struct.pack(">HHx?", *ratio.as_integer_ratio(), patch.over)
        )
        if sequence:
            yield from chunk(b"fdAT", struct.pack(">I", sequence + 1), patch.data)
        else:
            yield from chunk(b"IDAT", patch.data)
        sequence += 2 if sequence else 1
