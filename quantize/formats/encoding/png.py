"""Writing PNG and APNG."""

import struct
from collections.abc import Iterator
from fractions import Fraction

import deflate
import numpy as np

from quantize.formats.containers import png
from quantize.formats.containers.png import Buffer, chunk
from quantize.formats.encoding.frame_diff import smallest_patches
from quantize.formats.encoding.png_layout import (
    Choice,
    Layout,
    direct_layout,
    indexed_layout,
    layouts,
    ranked,
)
from quantize.formats.encoding.png_stream import NONE, Deflating, compress_rows
from quantize.formats.picture import (
    METRES_IN_INCH,
    Appearance,
    Chunk,
    IndexedImage,
    Metadata,
    Picture,
    Timing,
)

_NEAR = 1.25  # Within this, a trial cannot tell which is the smaller.
_LONG_XMP = 1 << 16  # Up to this it stays plain text, as Adobe advises.


def encode_png(
    indexed: IndexedImage,
    picture: Picture,
    deflating: Deflating,
    *,
    any_depth: bool = False,
    may_be_grey: bool = False,
) -> bytes:
    """`picture` gives all but the pixels. With `any_depth` it need not have the least, and then
    it `may_be_grey` instead of indexed."""
    if picture.timing:
        layout = indexed_layout(indexed.palette)
        return _file(picture, layout, [*_animation(indexed, picture.timing, layout, deflating)])
    ways = [indexed_layout(indexed.palette)]
    if any_depth:
        ways = list(layouts(indexed, may_be_grey and not picture.appearance.icc))
    return _still(indexed.indices, ways, picture, deflating)


def encode_direct_png(picture: Picture, deflating: Deflating) -> bytes:
    """A still picture as it is, without a palette."""
    layout = direct_layout(picture.pixels, not picture.appearance.icc)
    return _still(picture.pixels, [layout], picture, deflating)


def _still(values: np.ndarray, ways: list[Layout], picture: Picture, deflating: Deflating) -> bytes:
    def encoded(choice: Choice) -> bytes:
        layout = choice.layout
        stream = compress_rows(layout.rows(values), deflating, choice.filter, len(layout.channels))
        return _file(picture, layout, chunk(b"IDAT", *stream))

    best, *others = ranked(values, ways, deflating.filters)
    # A trial's short view favours filters, and packing. So their plainest rival runs too.
    plain = [one for one in others if one.filter == NONE and one.size < _NEAR * best.size]
    rivals = plain[:1] if best.filter != NONE or best.layout.depth < 8 else []
    thorough = others[:2] if len(deflating.depths) > 2 else []
    rivals += [
        one
        for one in thorough
        if one.size < _NEAR * best.size and all(one is not other for other in rivals)
    ]
    return min(map(encoded, [best, *rivals]), key=len)


def _file(picture: Picture, layout: Layout, body: list[Buffer]) -> bytes:
    _, height, width = picture.frames.shape
    header = b"IHDR", struct.pack(">IIBB3x", width, height, layout.depth, layout.colour_type)
    head = header, *_appearance(picture.appearance), *layout.chunks, *_metadata(picture.metadata)
    tail = *picture.metadata.late_png_chunks, (b"IEND", b"")
    before, after = ([piece for one in part for piece in chunk(*one)] for part in (head, tail))
    return b"".join([png.SIGNATURE, *before, *body, *after])


def _appearance(appearance: Appearance) -> Iterator[Chunk]:
    yield from appearance.chunks
    if appearance.icc:
        yield b"iCCP", b"ICC\0\0" + deflate.zlib_compress(appearance.icc, 9)
    if appearance.density:
        scale = 1 / METRES_IN_INCH if appearance.absolute else 1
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


def _animation(
    indexed: IndexedImage, timing: Timing, layout: Layout, deflating: Deflating
) -> Iterator[Buffer]:
    yield from chunk(b"acTL", struct.pack(">II", len(indexed.frames), timing.plays))
    patches = smallest_patches(
        indexed,
        lambda part: b"".join(
            compress_rows(layout.rows(part), deflating._replace(parse=None), NONE)
        ),
    )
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
