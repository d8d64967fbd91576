"""Decoding PNG and APNG.

Pillow's reader miscounts and misplaces frames, takes text for settings, and fills in missing rows.
So the chunks are read here.
"""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import deflate
import numpy as np

from quantize.errors import InputError
from quantize.formats.containers import png
from quantize.formats.containers.png import GREY, GREY_ALPHA, INDEXED, StoredChunk
from quantize.formats.decoding import to_rgba
from quantize.formats.decoding.compositing import Canvas
from quantize.formats.decoding.decoder import Content, Decoded, Decoder, Description, Frame
from quantize.formats.decoding.metadata import describe
from quantize.formats.decoding.pillow import check_size
from quantize.formats.decoding.png_pixels import (
    DEPTHS,
    Layout,
    decode_pixels,
    entries_of,
    inflate,
)
from quantize.formats.picture import (
    METRES_IN_INCH,
    Appearance,
    Chunk,
    Header,
    IndexedImage,
    Metadata,
    Timing,
)

_START = png.SIGNATURE + b"\0\0\0\x0dIHDR"
_CRITICAL = (b"IHDR", b"PLTE", b"IDAT", b"IEND")
_OF_PIXELS = (*_CRITICAL, b"tRNS", b"acTL", b"fcTL", b"fdAT")
_SIZES = {b"cICP": 4, b"sRGB": 1, b"gAMA": 4, b"cHRM": 32, b"pHYs": 9, b"tIME": 7}
# Not marked as safe to copy, but known not to depend on how the pixels are coded.
_STILL_TRUE = (b"tIME", b"sCAL", b"sTER", b"mDCV", b"cLLI")
_VALUABLE = {b"mkBT": "Fireworks layers", b"mkTS": "Fireworks layers", b"caBX": "a C2PA signature"}


class _Control(NamedTuple):
    """An fcTL chunk."""

    sequence: int
    width: int
    height: int
    left: int
    top: int
    numerator: int
    denominator: int
    disposal: int
    over: int


class PngDecoder(Decoder):
    def __init__(self, content: Content, limit: int) -> None:
        head = content.head(len(_START) + 13)
        if head[12:16] == b"CgBI":
            raise InputError("Apple's CgBI variant of PNG, which Xcode writes, cannot be read")
        if not head.startswith(_START):
            raise ValueError("its header is not valid")
        width, height, depth, kind, methods, interlace = struct.unpack(
            ">IIBBHB", head[len(_START) :]
        )
        if depth not in DEPTHS.get(kind, ()) or methods or interlace > 1:
            raise ValueError("its header is not valid")
        check_size(width * height, limit)
        data = content.whole()
        self._size, self._chunks = (width, height), list(png.read_chunks(data))
        self._first = {chunk.kind: chunk.data for chunk in reversed(self._chunks)}
        for needed in (b"IDAT", b"PLTE")[: 1 + (kind == INDEXED)]:
            if needed not in self._first:
                raise ValueError(f"it has no {needed.decode()} chunk")
        tables = (bytes(self._first.get(name, b"")) for name in (b"PLTE", b"tRNS"))
        self._layout = Layout(depth, kind, bool(interlace), *tables)
        self._default, self._frames = self._split_frames()
        count = max(1, len(self._frames))
        check_size(pixels := width * height * count, limit)
        extra = self._extra(data[self._chunks[-1].end :])
        self.header = Header(
            "png", pixels, count, indexed=kind == INDEXED or depth == 1, extra=extra
        )

    def _split_frames(self) -> tuple[list[memoryview], list[tuple[_Control, list[memoryview]]]]:
        """The data of the default image, and each frame that is there, whatever acTL counts."""
        default: list[memoryview] = []
        frames: list[tuple[_Control, list[memoryview]]] = []
        animated = False
        for kind, data, *_ in self._chunks:
            if kind == b"IDAT":
                default.append(data)
            elif kind == b"acTL":
                animated |= not default
            elif kind == b"fcTL" and animated:
                control = _Control(*struct.unpack(">5I2H2B", data))
                frames.append((control, [] if default else default))
            elif kind == b"fdAT" and frames:
                frames[-1][1].append(data[4:])
        if len(frames) < (self._animation()[0] if animated else 0) < 1 << 31:
            raise EOFError(f"it has {len(frames)} of its {self._animation()[0]} frames")
        return default, frames

    def _animation(self) -> tuple[int, ...]:
        """The stated numbers of frames and of plays."""
        return struct.unpack(">II", self._first[b"acTL"])

    def _extra(self, tail: bytes) -> str | None:
        if self._frames and self._frames[0][1] is not self._default:
            return "a default image beside its frames"
        if not self._frames and b"fdAT" in self._first:
            return "frames that no viewer shows"
        valuable = next((_VALUABLE[kind] for kind in self._first if kind in _VALUABLE), None)
        return valuable or ("data after its end" if tail.strip(b"\0\r\n") else None)

    def decode(self, page: int, jobs: int) -> Decoded:
        before_pixels = True
        for chunk in self._chunks:
            name = chunk.kind.decode("ascii", "replace")
            before_pixels &= chunk.kind != b"IDAT"
            if chunk.kind in _OF_PIXELS and chunk.kind != b"IEND" and not chunk.intact:
                raise ValueError(f"the checksum of its {name} chunk is wrong")
            if before_pixels and name[0].isupper() and chunk.kind not in _CRITICAL:
                raise ValueError(f"it has an unknown critical chunk, {name!r}")
        icc = self._profile()
        frames = self._composited() if self._frames else self._still()
        if self._layout.colour_type in (GREY, GREY_ALPHA):
            frames = (one._replace(pixels=to_rgba.grey_in_srgb(one.pixels, icc)) for one in frames)
        timing = Timing((), self._animation()[1]) if self.header.frames > 1 else None
        return Decoded(self._describe(icc), frames, timing)

    def stored_indices(self) -> IndexedImage | None:
        """Of a still palette image: as in the file, with its entries up to the last used."""
        layout = self._layout
        if layout.colour_type != INDEXED or self._frames:
            return None
        ramp = np.arange(256, dtype=np.uint8).repeat(3).tobytes()
        numbers = decode_pixels(self._default, layout._replace(palette=ramp), *self._size).pixels
        indices = numbers.astype(np.uint8)
        return IndexedImage(entries_of(layout)[: int(indices.max()) + 1], indices[None])

    def redeflated(self, level: int) -> bytes:
        """A still image with every row and chunk as it is, by libdeflate at this level."""
        rows = inflate(b"".join(self._default), self._layout.stream_bytes(*self._size))
        kinds = [chunk.kind for chunk in self._chunks]
        chunks: list[tuple[bytes, png.Buffer]] = [
            (kind, data) for kind, data, *_ in self._chunks if kind != b"IDAT"
        ]
        chunks.insert(kinds.index(b"IDAT"), (b"IDAT", deflate.zlib_compress(rows, level)))
        return png.write_chunks(chunks)

    def _still(self) -> Iterator[Frame]:
        yield decode_pixels(self._default, self._layout, *self._size)

    def _composited(self) -> Iterator[Frame]:
        (width, height), canvas = self._size, Canvas(*self._size)
        residuals = Canvas(*self._size) if self._layout.depth == 16 else None
        for control, parts in self._frames:
            left, top = control.left, control.top
            if not (0 < control.width <= width - left and 0 < control.height <= height - top):
                raise ValueError("a frame lies outside the canvas")
            part = decode_pixels(parts, self._layout, control.width, control.height)
            pixels = canvas.draw(part.pixels, left, top, bool(control.over), control.disposal)
            lost = part.pixels * 0 if residuals and part.residual is None else part.residual
            if residuals and lost is not None:
                lost = residuals.draw(lost, left, top, False, control.disposal)
            yield Frame(pixels, 1000 * control.numerator / (control.denominator or 100), lost)

    def _profile(self) -> bytes | None:
        data = bytes(self._first.get(b"iCCP", b""))
        return png.inflated(data[len(png.keyword_of(data)) + 2 :]) if data else None

    def _describe(self, icc: bytes | None) -> Description:
        known: dict[bytes, bytes] = {}
        places: tuple[list[Chunk], list[Chunk]] = ([], [])
        late, xmp = False, None
        for chunk in self._chunks:
            late |= chunk.kind == b"IDAT"
            if chunk.kind in _OF_PIXELS or not _is_valid(chunk):
                continue
            kind, data = chunk.kind, bytes(chunk.data)
            is_xmp = kind in png.TEXT_CHUNKS and png.keyword_of(data) == png.XMP_KEYWORD
            if kind in (*png.COLOUR_CHUNKS, b"pHYs", b"eXIf"):
                known.setdefault(kind, data)
            elif is_xmp and xmp is None and (xmp := png.text_of(kind, data)):
                continue
            elif png.is_safe_to_copy(kind) or kind in _STILL_TRUE:
                places[late].append((kind, data))
        colours = tuple(chunk for chunk in known.items() if chunk[0] in png.COLOUR_CHUNKS)
        appearance = Appearance(icc, colours)
        if b"pHYs" in known:
            across, down, absolute = struct.unpack(">II?", known[b"pHYs"])
            scale = METRES_IN_INCH if absolute else 1
            appearance = Appearance(icc, colours, (across * scale, down * scale), absolute)
        early, after = map(tuple, places)
        metadata = Metadata(known.get(b"eXIf"), xmp, png_chunks=early, late_png_chunks=after)
        return describe(appearance, metadata)


def _is_valid(chunk: StoredChunk) -> bool:
    """Viewers pass over an ancillary chunk that is not."""
    size = len(chunk.data)
    sound = chunk.intact and chunk.kind[:1].islower() and size == _SIZES.get(chunk.kind, size)
    return sound and (chunk.kind != b"gAMA" or any(chunk.data))
