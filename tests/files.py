"""Files put together by hand, of kinds that Pillow does not write."""

import struct
import zlib

import numpy as np
from PIL import ExifTags, Image

from quantize.formats.containers.png import read_chunks, write_chunks
from quantize.formats.decoding.reader import read_picture
from quantize.options import ImageOptions
from quantize.pixels import unpack

ADAM7 = [(0, 0, 8, 8), (4, 0, 8, 8), (0, 4, 4, 8), (2, 0, 4, 4), (0, 2, 2, 4), (1, 0, 2, 2)]
ADAM7 += [(0, 1, 1, 2)]


def picture_of(source, **options):
    return read_picture(source, ImageOptions(**options))


def read(source, **options):
    """Every frame's levels."""
    return unpack(picture_of(source, **options).frames)


def scanlines(values, interlaced=False):
    passes = ADAM7 if interlaced else [(0, 0, 1, 1)]
    parts = [values[top::down, left::across] for left, top, across, down in passes]
    rows = [row for part in parts if part.size for row in part]
    return zlib.compress(
        b"".join(b"\0" + row.astype(row.dtype.newbyteorder(">")).tobytes() for row in rows)
    )


def png_header(values, interlaced=False):
    height, width, channels = values.shape
    kind = {1: 0, 2: 4, 3: 2, 4: 6}[channels]
    return b"IHDR", struct.pack(">IIBB2xB", width, height, 8 * values.itemsize, kind, interlaced)


def png_of(values, *extra, interlaced=False):
    """From height x width x 1..4 samples of 8 or 16 bits."""
    pixels = b"IDAT", scanlines(values, interlaced)
    return write_chunks([png_header(values, interlaced), *extra, pixels, (b"IEND", b"")])


def apng_of(frames, *, count=None, poster=None, interlaced=False, delay=(1, 10)):
    """Each frame is its RGBA levels, left, top, disposal and blending. The first is whole."""
    chunks = [png_header(frames[0][0], interlaced)]
    chunks.append((b"acTL", struct.pack(">II", count or len(frames), 0)))
    chunks += [] if poster is None else [(b"IDAT", scanlines(poster, interlaced))]
    sequence = iter(range(99))
    for number, (levels, left, top, disposal, over) in enumerate(frames):
        place = (next(sequence), *levels.shape[1::-1], left, top, *delay, disposal, over)
        chunks.append((b"fcTL", struct.pack(">5I2H2B", *place)))
        if number or poster is not None:
            chunks.append((b"fdAT", next(sequence).to_bytes(4) + scanlines(levels, interlaced)))
        else:
            chunks.append((b"IDAT", scanlines(levels, interlaced)))
    return write_chunks([*chunks, (b"IEND", b"")])


def with_chunks(png, *early, late=()):
    first, *middle, last = chunks_of(png)
    return write_chunks([first, *early, *middle, *late, last])


def chunks_of(png):
    return [(chunk.kind, bytes(chunk.data)) for chunk in read_chunks(png)]


def gif_of(size, frames, extensions=b""):
    """Each frame is its indices, left, top, disposal, transparent index and 256 colours."""
    pieces = [b"GIF89a", struct.pack("<HHBBx", *size, 0xF7, 3), frames[0][5].tobytes(), extensions]
    for indices, left, top, disposal, clear, palette in frames:
        flags = disposal << 2 | (clear is not None)
        pieces.append(struct.pack("<3sBHBx", b"!\xf9\4", flags, 10, clear or 0))
        pieces.append(struct.pack("<c4HB", b",", left, top, *indices.shape[::-1], 0x87))
        coded = Image.fromarray(indices).tobytes("gif", "L", 8)
        pieces += [palette.tobytes(), b"\x08", coded, b"\0"]
    return b"".join([*pieces, b";"])


def tiff_of(*directories, child=None):
    """Uncompressed. A directory is its samples and further tags; `child` hangs from the first."""
    data, following = bytearray(b"II*\0\0\0\0\0"), 0

    def add(values, tags, following):
        height, width, channels = values.shape
        pixels = np.packbits(values, axis=1) if values.dtype == bool else values
        bits = [1 if values.dtype == bool else 8 * values.itemsize] * channels
        usual = {256: [width], 257: [height], 258: bits, 262: [1 + (channels > 2)], 277: [channels]}
        tags = {**usual, 273: [len(data)], 278: [height], 279: [pixels.nbytes], **tags}
        data.extend(pixels.tobytes())
        entries = []
        for tag, numbers in sorted(tags.items()):
            value = len(data) if len(numbers) > 1 else numbers[0]
            entries.append(struct.pack("<HHII", tag, 4, len(numbers), value))
            data.extend(np.uint32(numbers).tobytes())
        start = len(data)
        data.extend(struct.pack("<H", len(tags)) + b"".join(entries) + struct.pack("<I", following))
        return start

    for number, (values, tags) in reversed(list(enumerate(directories))):
        inner = {330: [add(*child, 0)]} if child and not number else {}
        following = add(values, tags | inner, following)
    data[4:8] = struct.pack("<I", following)
    return bytes(data)


def located(gps=None):
    exif = Image.Exif()
    exif[ExifTags.Base.Artist] = "An artist"
    exif[ExifTags.IFD.GPSInfo] = gps or {
        1: "N",
        2: (48, 51, 29),
        3: "E",
        4: (2, 17, 40),
        18: "SPOT",
    }
    return exif


XMP = b"""<x:xmpmeta xmlns:x="adobe:ns:meta/">
<rdf:RDF xmlns:rdf="http://www.w3.org/1999/02/22-rdf-syntax-ns#">
<rdf:Description rdf:about="" xmlns:dc="http://purl.org/dc/elements/1.1/"
 xmlns:exif="http://ns.adobe.com/exif/1.0/" xmlns:drone="http://example.com/drone/"
 drone:Where="SPOT" exif:GPSLatitude="48,51.5N"><drone:Home>SPOT</drone:Home>
<dc:rights><rdf:Alt><rdf:li xml:lang="x-default">A holder</rdf:li></rdf:Alt></dc:rights>
</rdf:Description></rdf:RDF></x:xmpmeta>"""
