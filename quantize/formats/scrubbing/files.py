"""A file of any format that is read, and the formats that are mere lists of chunks."""

import struct
from collections.abc import Iterator

from quantize.errors import InputError, cause
from quantize.formats.containers import gif, png, riff
from quantize.formats.containers.jpeg import EXIF
from quantize.formats.containers.png import Buffer
from quantize.formats.scrubbing.heif import scrub_heif
from quantize.formats.scrubbing.jpeg import scrub_jpeg
from quantize.formats.scrubbing.text import is_harmless, scrub_xmp
from quantize.formats.scrubbing.tiff import scrub_exif, scrub_tiff

_PNG_FOR_VIEWERS = {
    b"IHDR", b"PLTE", b"IDAT", b"IEND", b"tRNS", b"acTL", b"fcTL", b"fdAT", b"iCCP", b"sBIT",
    b"bKGD", b"pHYs", b"mDCV", b"cLLI", *png.COLOUR_CHUNKS,
}  # fmt: skip
# The time, offsets, scales, suggested palettes, Apple's row index and Android's stretch regions.
_PNG_DESCRIPTIVE = {
    b"tIME", b"oFFs", b"grAb", b"vpAg", b"caNv", b"orNT", b"sCAL", b"sTER", b"hIST", b"sPLT",
    b"gIFg", b"iDOT", b"npTc", b"npLb", b"npOl",
}  # fmt: skip
_PNG_KEYWORDS = (
    b"title", b"author", b"description", b"copyright", b"creation time", b"software", b"source",
    b"disclaimer", b"warning", b"comment", b"license", b"licence", b"palette", b"date:",
)  # fmt: skip
_BMP_INFO_HEADER = 40
_TGA_FOOTER = b"TRUEVISION-XFILE.\0"
_TGA_TEXT = slice(2, 467)  # In the extension area: the author, comments, dates and software.


def scrubbed(data: bytes, format: str, *, strip: bool) -> bytes:
    """The same bytes if there is nothing to take out."""
    scrub = {
        "png": _scrub_png,
        "gif": _scrub_gif,
        "webp": _scrub_webp,
        "jpeg": scrub_jpeg,
        "tiff": scrub_tiff,
        "avif": scrub_heif,
        "heif": scrub_heif,
        "ico": _scrub_ico,
        "tga": _scrub_tga,
        "bmp": _scrub_bmp,
    }[format]
    try:
        return scrub(data, strip)
    except (ValueError, EOFError, LookupError, TypeError, struct.error) as error:
        raise InputError(f"its metadata cannot be taken out: {cause(error)}") from error


def _scrub_png(data: bytes, strip: bool) -> bytes:
    stored = list(png.read_chunks(data))
    before = [(chunk.kind, chunk.data) for chunk in stored]
    after = [kept for chunk in before for kept in _png_chunk(*chunk, strip)]
    same = len(after) == len(before) and all(
        old[1] is new[1] for old, new in zip(before, after, strict=True)
    )
    return data[: stored[-1].end] if same else png.write_chunks(after)


def _png_chunk(kind: bytes, data: Buffer, strip: bool) -> Iterator[tuple[bytes, Buffer]]:
    """Yields the very same data if all of it stays."""
    if kind in _PNG_FOR_VIEWERS or (kind in _PNG_DESCRIPTIVE and not strip):
        yield kind, data
    elif kind == b"eXIf":
        if kept := scrub_exif(bytes(data).removeprefix(EXIF), strip):
            yield kind, data if kept == data else kept
    elif kind in png.TEXT_CHUNKS and not strip:
        keyword, text = png.keyword_of(bytes(data)), png.text_of(kind, bytes(data))
        if text and keyword == png.XMP_KEYWORD and (kept := scrub_xmp(text, strip)):
            compressed = len(data) < len(text)
            yield (
                (kind, data)
                if kept == text
                else png.text_chunk(keyword, kept, compressed=compressed)
            )
        elif text is not None and keyword.lower().startswith(_PNG_KEYWORDS) and is_harmless(text):
            yield kind, data


def _scrub_gif(data: bytes, strip: bool) -> bytes:
    head, blocks, _ = gif.read_blocks(data)
    kept = []
    for block in blocks:
        if block.startswith((gif.IMAGE, gif.CONTROL, gif.PROFILE, *gif.LOOPS)):
            kept.append(block)
        elif block.startswith(gif.XMP) and (xmp := scrub_xmp(gif.xmp_of(block), strip)):
            kept.append(block if xmp == gif.xmp_of(block) else gif.xmp_block(xmp))
        elif block.startswith(gif.COMMENT) and not strip and is_harmless(gif.payload(block)):
            kept.append(block)
    return b"".join([head, *kept, gif.TRAILER])


def _scrub_webp(data: bytes, strip: bool) -> bytes:
    kept, flags = [], 0
    for kind, body in riff.read_chunks(data):
        if kind in riff.IMAGE_CHUNKS:
            kept.append((kind, body))
        elif kind == b"EXIF" and (exif := scrub_exif(body.removeprefix(EXIF), strip)):
            kept.append((kind, body if body.endswith(exif) else exif))
            flags |= riff.HAS_EXIF
        elif kind == b"XMP " and (xmp := scrub_xmp(body, strip)):
            kept.append((kind, xmp))
            flags |= riff.HAS_XMP
    if kept[0][0] == b"VP8X":
        first = kept[0][1][0] & (flags | ~(riff.HAS_EXIF | riff.HAS_XMP))
        kept[0] = b"VP8X", bytes([first]) + kept[0][1][1:]
    return riff.write_chunks(kept)


def _scrub_bmp(data: bytes, strip: bool) -> bytes:
    """It has no place for any, but after its end. Some writers state no true size."""
    size, start, header = struct.unpack_from("<I4xII", data, 2)
    if header < _BMP_INFO_HEADER:
        return data
    width, height, bits, coded = struct.unpack_from("<ii2xH4xI", data, 18)
    pixels = coded or (width * bits + 31) // 32 * 4 * abs(height)
    return data[: max(size, start + pixels)]


def _scrub_ico(data: bytes, strip: bool) -> bytes:
    """An icon may be a whole PNG file."""
    result = bytearray(data)
    for number in range(int.from_bytes(data[4:6], "little")):
        size, start = struct.unpack_from("<II", data, 14 + 16 * number)
        if (icon := data[start : start + size]).startswith(png.SIGNATURE):
            if len(kept := _scrub_png(icon, strip)) > len(icon):
                kept = _scrub_png(icon, True)
            result[start : start + len(icon)] = kept.ljust(len(icon), b"\0")
    return bytes(result)


def _scrub_tga(data: bytes, strip: bool) -> bytes:
    result, texts = bytearray(data), [slice(18, 18 + data[0])]
    if data.endswith(_TGA_FOOTER):
        extension, developer = struct.unpack_from("<II", data, len(data) - len(_TGA_FOOTER) - 8)
        if developer:
            raise ValueError("it has a developer area")
        texts += [slice(extension + _TGA_TEXT.start, extension + _TGA_TEXT.stop)] * bool(extension)
    for span in texts:
        if strip or not is_harmless(data[span]):
            result[span] = bytes(len(data[span]))
    return bytes(result)
