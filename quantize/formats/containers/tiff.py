"""The directories of a TIFF or BigTIFF file, and of an EXIF block, which is laid out the same."""

import io
import struct
from collections.abc import Iterator
from typing import IO, NamedTuple

SUB_IFDS, EXIF_IFD, INTEROP_IFD = 330, 34665, 40965
ORIENTATION, X_RESOLUTION, Y_RESOLUTION, RESOLUTION_UNIT = 274, 282, 283, 296
# By field type. A rational is two of its code.
_CODES = dict(enumerate("BBHIIbBhiifdI", 1)) | {16: "Q", 17: "q", 18: "Q"}
_RATIONALS = (5, 10)
_BIG = 43


class Field(NamedTuple):
    tag: int
    type: int
    entry: slice  # Where its entry in the directory lies,
    value: slice  # and its value, which may be inside the entry.


class Directory(NamedTuple):
    offset: int
    fields: dict[int, Field]
    next: int


class Tiff:
    """Raises `ValueError` or `struct.error` where the structure is damaged."""

    def __init__(self, source: bytes | IO[bytes]) -> None:
        self._file = io.BytesIO(source) if isinstance(source, bytes) else source
        self._size = self._file.seek(0, io.SEEK_END)
        head = self.read(slice(0, 4))
        if head[:2] not in (b"II", b"MM"):
            raise ValueError("it has no byte order mark")
        self.order = "<" if head[:2] == b"II" else ">"
        big = _BIG in head[2:]
        self.offset = struct.Struct(self.order + ("Q" if big else "I"))
        self.count = struct.Struct(self.order + ("Q" if big else "H"))
        self.header = self.read(slice(0, 2 * self.offset.size))
        (self.first,) = self.offset.unpack(self.header[self.offset.size :])

    def read(self, span: slice) -> bytes:
        if span.stop > self._size:
            raise ValueError("a directory points past the end")
        self._file.seek(span.start)
        return self._file.read(span.stop - span.start)

    def directory(self, offset: int) -> Directory:
        """Fields of unknown type, or that lie past the end, are passed over."""
        word, start = self.offset.size, offset + self.count.size
        (count,) = self.count.unpack(self.read(slice(offset, start)))
        entry = struct.Struct(f"{self.order}HH2{self.offset.format[1]}")
        end = start + count * entry.size
        fields: dict[int, Field] = {}
        rows = entry.iter_unpack(self.read(slice(start, end)))
        for place, (tag, kind, number, pointer) in zip(
            range(start, end, entry.size), rows, strict=True
        ):
            if kind in _CODES:
                size = number * struct.calcsize("<" + _CODES[kind]) * (1 + (kind in _RATIONALS))
                at = pointer if size > word else place + entry.size - word
                if at + size <= self._size:
                    own = slice(place, place + entry.size)
                    fields.setdefault(tag, Field(tag, kind, own, slice(at, at + size)))
        following = self.read(slice(end, end + word)) if end + word <= self._size else bytes(word)
        return Directory(offset, fields, self.offset.unpack(following)[0])

    def directories(self) -> Iterator[Directory]:
        """The main chain."""
        seen, offset = {0}, self.first
        while offset not in seen:
            seen.add(offset)
            yield (directory := self.directory(offset))
            offset = directory.next

    def values(self, directory: Directory, tag: int) -> list[int]:
        """A field's numbers, or none. A rational gives two."""
        if (field := directory.fields.get(tag)) is None:
            return []
        rows = struct.iter_unpack(self.order + _CODES[field.type], self.read(field.value))
        return [value for (value,) in rows]

    def value(self, directory: Directory, tag: int, default: int = 0) -> int:
        return next(iter(self.values(directory, tag)), default)
