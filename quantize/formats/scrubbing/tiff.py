"""TIFF files and EXIF blocks.

What may stay is copied into zeros of the same length, so that no offset changes, and nothing
survives that no listed field points to.
"""

import struct

from quantize.formats.containers import tiff
from quantize.formats.containers.tiff import Directory, Field, Tiff
from quantize.formats.scrubbing.text import is_harmless, scrub_iptc, scrub_xmp

_FOR_VIEWERS = {tiff.ORIENTATION, tiff.X_RESOLUTION, tiff.Y_RESOLUTION, tiff.RESOLUTION_UNIT}
# How a TIFF's pixels are laid out, coded and coloured (TIFF 6.0 and libtiff), and its layers.
_OF_PIXELS = {
    *range(254, 267), 273, *range(277, 282), 284, *range(290, 294), 297, 301, *range(317, 326),
    tiff.SUB_IFDS, 332, 334, 336, *range(338, 343), 347, *range(529, 533), *range(32995, 32999),
    34675, 37724, 42113, 50674,
}  # fmt: skip
_DATA = {273: 279, 324: 325}  # The offsets of strips and tiles, and their lengths.
_COMPRESSION, _OLD_JPEG = 259, 6
_XMP, _IPTC = 700, 33723
# Titles, credits, dates, the camera and its settings (CIPA DC-008). No maker's note, which is
# opaque and may hold a position.
_TEXT = {269, 270, 271, 272, 285, 305, 306, 315, 316, 33432, 37510, *range(40091, 40096)}
_DESCRIPTIVE = {
    *_TEXT, 1, 2, 531, _XMP, 18246, 18249, 33434, 33437, _IPTC, tiff.EXIF_IFD, 34850, 34852,
    *range(34855, 34857), *range(34864, 34870), *range(36864, 36883), 37121, 37122,
    *range(37377, 37387), 37396, *range(37520, 37523), *range(40960, 40964), tiff.INTEROP_IFD,
    *range(41486, 41496), 41728, 41729, *range(41985, 41997), 42016, *range(42032, 42038), 42080,
}  # fmt: skip
_POINTERS = (tiff.SUB_IFDS, tiff.EXIF_IFD, tiff.INTEROP_IFD)
EMPTY_EXIF = b"II*\0\x08\0\0\0" + bytes(6)


def scrub_tiff(data: bytes, strip: bool) -> bytes:
    copy = _Copy(data, _FOR_VIEWERS | _OF_PIXELS | (set() if strip else _DESCRIPTIVE))
    for directory in copy.source.directories():
        copy.add(directory, directory.next)
    return bytes(copy.result)


def scrub_exif(data: bytes, strip: bool) -> bytes | None:
    """Without its thumbnail, and no longer than it was. None if nothing stays."""
    try:
        copy = _Copy(data, _FOR_VIEWERS if strip else _FOR_VIEWERS | _DESCRIPTIVE)
        kept = copy.add(copy.source.directory(copy.source.first), 0)
    except (ValueError, struct.error):
        return None
    if not kept:
        return None
    return data if copy.result == data else bytes(copy.result[: copy.end])


class _Copy:
    def __init__(self, data: bytes, allowed: set[int]) -> None:
        self.source, self._allowed, self._seen = Tiff(data), allowed, set[int]()
        self.result, self.end = bytearray(len(data)), 0
        self._put(0, self.source.header)

    def _put(self, start: int, data: bytes) -> None:
        data = data[: max(0, len(self.result) - start)]
        self.result[start : start + len(data)] = data
        self.end = max(self.end, start + len(data))

    def add(self, directory: Directory, following: int) -> int:
        """Copy a directory, and all that it leads to. Returns how many fields stay."""
        source = self.source
        if directory.offset in self._seen:
            return 0
        self._seen.add(directory.offset)
        if source.value(directory, _COMPRESSION) == _OLD_JPEG and _COMPRESSION in self._allowed:
            raise ValueError("old-style JPEG data cannot be told from its metadata")
        entries = [self._entry(directory, field) for field in directory.fields.values()]
        kept = [entry for entry in entries if entry]
        table = source.count.pack(len(kept)), *kept, source.offset.pack(following)
        self._put(directory.offset, b"".join(table))
        return len(kept)

    def _entry(self, directory: Directory, field: Field) -> bytes | None:
        source, tag = self.source, field.tag
        if tag not in self._allowed:
            return None
        value = source.read(field.value)
        if tag in (_XMP, _IPTC):
            kept = scrub_xmp(value, False) if tag == _XMP else scrub_iptc(value)
            if not kept or len(kept) > len(value):
                return None
            value = kept.ljust(len(value), b" " if tag == _XMP else b"\0")
        elif tag in _TEXT and not is_harmless(value):
            return None
        elif tag in _POINTERS:
            for offset in source.values(directory, tag):
                self.add(source.directory(int(offset)), 0)
        elif tag in _DATA:
            starts, lengths = source.values(directory, tag), source.values(directory, _DATA[tag])
            for start, length in zip(starts, lengths, strict=True):
                self._put(start, source.read(slice(start, start + length)))
        if field.value.stop > field.entry.stop or field.value.start < field.entry.start:
            self._put(field.value.start, value)
        return source.read(field.entry)
