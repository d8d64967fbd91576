"""Decoding GIF as browsers do. Pillow undoes the LZW, but its compositing differs from theirs."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np
from PIL import Image

from quantize.formats.containers import gif
from quantize.formats.decoding.compositing import Canvas, Disposal
from quantize.formats.decoding.decoder import Content, Decoded, Decoder, Frame
from quantize.formats.decoding.metadata import describe
from quantize.formats.decoding.pillow import check_size
from quantize.formats.picture import Appearance, Header, Metadata, Timing
from quantize.pixels import OPAQUE, pack

_DISPOSALS = {2: Disposal.CLEAR, 3: Disposal.RESTORE, 4: Disposal.RESTORE}  # Old writers used 4.
_INTERLACED = 0x40
_NO_CONTROL = bytes(4)


class _Image(NamedTuple):
    control: bytes  # Flags, the delay, and the transparent index.
    block: bytes
    left: int
    top: int
    width: int
    height: int


class GifDecoder(Decoder):
    def __init__(self, content: Content, limit: int) -> None:
        width, height = struct.unpack_from("<HH", content.head(10), 6)
        check_size(max(1, width * height), limit)
        self._head, self._blocks, tail = gif.read_blocks(content.whole())
        self._images, control = [], _NO_CONTROL
        for block in self._blocks:
            if block.startswith(gif.CONTROL):
                control = gif.payload(block).ljust(4, b"\0")
            elif block.startswith(gif.IMAGE):
                self._images.append(_Image(control, block, *struct.unpack_from("<4H", block, 1)))
                control = _NO_CONTROL
        if not self._images:
            raise ValueError("it has no image")
        first = self._images[0]  # Only the first frame can widen the screen.
        self._size = max(width, first.left + first.width), max(height, first.top + first.height)
        pixels = self._size[0] * self._size[1] * len(self._images)
        check_size(pixels, limit)
        check_size(max(1, sum(image.width * image.height for image in self._images)), limit)
        extra = "data after its end" if tail.strip(b"\0\r\n;") else None
        if any(block.startswith(gif.PLAIN_TEXT) for block in self._blocks):
            extra = "a plain text block"
        self.header = Header("gif", pixels, len(self._images), indexed=True, extra=extra)

    def decode(self, page: int, jobs: int) -> Decoded:
        plays, xmp, comments, others = 1, None, [], []
        for block in self._blocks:
            if block.startswith(gif.LOOPS):
                if (data := gif.payload(block, len(gif.LOOPS[0])))[:1] == b"\1":
                    repeats = int.from_bytes(data[1:3], "little")
                    plays = repeats and repeats + 1
            elif block.startswith(gif.XMP) and xmp is None:
                xmp = gif.xmp_of(block)
            elif block.startswith(gif.COMMENT):
                comments.append(gif.payload(block))
            elif not block.startswith((gif.IMAGE, gif.CONTROL, gif.PLAIN_TEXT)):
                others.append(block)
        comment = b"\n".join(comments) or None
        metadata = Metadata(xmp=xmp, comment=comment, gif_extensions=tuple(others))
        timing = Timing((), plays, from_gif=True) if len(self._images) > 1 else None
        return Decoded(describe(Appearance(), metadata), self._composited(), timing)

    def _composited(self) -> Iterator[Frame]:
        canvas = Canvas(*self._size)
        for number, image in enumerate(self._images):
            flags, delay, clear = struct.unpack_from("<BHB", image.control)
            part = self._pixels(image, clear if flags & 1 else None)
            disposal = _DISPOSALS.get(flags >> 2 & 7, Disposal.LEAVE)
            yield Frame(canvas.draw(part, image.left, image.top, number > 0, disposal), 10 * delay)

    def _pixels(self, image: _Image, clear: int | None) -> np.ndarray:
        flags, size = image.block[9], (image.width, image.height)
        start = 10 + gif.palette_bytes(flags)
        colours = np.frombuffer(image.block[10:start] or self._head[13:], np.uint8).reshape(-1, 3)
        entries = np.full(256, OPAQUE, np.uint32)
        entries[: len(colours)] = pack(colours)
        if clear is not None:
            entries[clear] ^= OPAQUE
        if 0 in size:
            return np.empty(size[::-1], np.uint32)
        coding = image.block[start], bool(flags & _INTERLACED), -1
        return entries[
            np.asarray(Image.frombytes("L", size, image.block[start + 1 :], "gif", coding))
        ]
