"""The boxes of AVIF and HEIF files (ISO/IEC 14496-12 and 23008-12)."""

import struct
from collections.abc import Iterator
from typing import NamedTuple

_FULL_CONTAINERS = (b"meta",)  # A version and flags come before their children.


class Box(NamedTuple):
    kind: bytes
    start: int
    body: int
    end: int


class Item(NamedTuple):
    kind: bytes  # Such as b"av01", b"Exif" or b"mime".
    extents: list[slice]  # Its data in the file.


def children(file: bytes, parent: Box | None = None) -> Iterator[Box]:
    """The boxes in a box, or at the top. Bytes that are no box end them."""
    place = parent.body + 4 * (parent.kind in _FULL_CONTAINERS) if parent else 0
    stop = parent.end if parent else len(file)
    while place + 8 <= stop:
        size, kind = struct.unpack_from(">I4s", file, place)
        body = place + 8
        if size == 1:
            size, body = int.from_bytes(file[body : body + 8]), body + 8
        end = place + size if size else stop
        if not body <= end <= stop:
            return
        yield Box(kind, place, body, end)
        place = end


def find(file: bytes, path: str, parent: Box | None = None) -> list[Box]:
    """The boxes at a path such as "moov/trak"."""
    kind, _, rest = path.partition("/")
    found = [box for box in children(file, parent) if box.kind == kind.encode()]
    return [inner for box in found for inner in find(file, rest, box)] if rest else found


class Fields:
    """Reads the numbers of a full box in turn."""

    def __init__(self, file: bytes, box: Box) -> None:
        self._file, self.place, self._end = file, box.body, box.end
        self.version = self.take(1)
        self.flags = self.take(3)

    def take(self, size: int) -> int:
        self.place += size
        if self.place > self._end:
            raise EOFError("a box is cut short")
        return int.from_bytes(self._file[self.place - size : self.place])


def items(file: bytes, meta: Box) -> list[Item]:
    kinds = {}
    for table in find(file, "iinf", meta):
        fields = Fields(file, table)
        fields.take(4 if fields.version else 2)
        for entry in children(file, table._replace(body=fields.place)):
            fields = Fields(file, entry)
            number = fields.take(4 if fields.version > 2 else 2)
            fields.take(2)
            kinds[number] = fields.take(4).to_bytes(4) if fields.version >= 2 else b"mime"
    inline = next((box.body for box in find(file, "idat", meta)), 0)
    return [
        Item(kinds.get(number, b""), extents)
        for table in find(file, "iloc", meta)
        for number, extents in _locations(Fields(file, table), inline, len(file))
    ]


def _locations(fields: Fields, inline: int, size: int) -> Iterator[tuple[int, list[slice]]]:
    offset_size, length_size = divmod(fields.take(1), 16)
    base_size, index_size = divmod(fields.take(1), 16)
    width = 4 if fields.version >= 2 else 2
    for _ in range(fields.take(width)):
        number = fields.take(width)
        method = fields.take(2) & 15 if fields.version else 0
        fields.take(2)
        base, extents = fields.take(base_size) + (inline if method == 1 else 0), []
        for _ in range(fields.take(2)):
            fields.take(index_size if fields.version else 0)
            start, length = base + fields.take(offset_size), fields.take(length_size)
            extents.append(slice(start, start + length if length else size))
        yield number, extents if method < 2 else []


def primary_properties(file: bytes) -> list[Box]:
    """The property boxes of the main picture."""
    found: list[Box] = []
    for primary in find(file, "meta/pitm"):
        fields = Fields(file, primary)
        wanted = fields.take(4 if fields.version else 2)
        every = [box for store in find(file, "meta/iprp/ipco") for box in children(file, store)]
        for table in find(file, "meta/iprp/ipma"):
            fields = Fields(file, table)
            size = 1 + (fields.flags & 1)
            for _ in range(fields.take(4)):
                number = fields.take(4 if fields.version else 2)
                places = [fields.take(size) % (1 << 8 * size - 1) for _ in range(fields.take(1))]
                found += [every[place - 1] for place in places if place and number == wanted]
    return found
