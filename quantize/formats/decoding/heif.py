"""Decoding AVIF and HEIC, with what their libraries' Python bindings leave in the container."""

import importlib
import re
import struct
from collections.abc import Iterator
from typing import Any

import numpy as np

from quantize.errors import InputError
from quantize.formats import profiles
from quantize.formats.containers import isobmff
from quantize.formats.decoding import to_rgba
from quantize.formats.decoding.decoder import Content, Decoded, Decoder, Description, Frame
from quantize.formats.decoding.metadata import describe, stated_by
from quantize.formats.decoding.pillow import check_size, identify, plugin
from quantize.formats.picture import Header, Timing

_HEIC_READERS = ("pi_heif", "pillow_heif")  # They have one interface.
_AVIF_BRANDS = (b"avif", b"avis")
_MOST_AVIF_PIXELS = 16384**2  # libavif's own limit.


def is_avif(head: bytes) -> bool:
    """Among the brands that follow the size of the first box."""
    brands = head[8 : int.from_bytes(head[:4])]
    return any(brands[at : at + 4] in _AVIF_BRANDS for at in range(0, len(brands), 4))


class AvifDecoder(Decoder):
    def __init__(self, content: Content, limit: int) -> None:
        self._data = content.whole()
        self._image = image = identify(plugin("Avif").AvifImageFile, content.file)
        if image is None:
            raise ValueError("its header is not valid")
        check_size(pixels := image.width * image.height * image.n_frames, limit)
        self.header = Header("avif", pixels, image.n_frames, lossy=True)

    def decode(self, page: int, jobs: int) -> Decoded:
        timing = Timing((), _plays(self._data)) if self.header.frames > 1 else None
        stated = {
            self._data[box.body : box.body + 4]: self._data[box.body + 4 : box.body + 8]
            for box in isobmff.primary_properties(self._data)
            if box.kind == b"colr"
        }.get(b"nclx")
        if stated is None and timing and (found := re.search(rb"(?s)colrnclx(....)", self._data)):
            stated = found[1]  # A sequence says it in its track.
        description = _describe(self._image, struct.unpack(">HH", stated) if stated else None)
        return Decoded(description, self._frames(), timing)

    def _frames(self) -> Iterator[Frame]:
        """Pillow's own `load` would apply the host program's size limit."""
        width, height = self._image.size
        shown = _clean_aperture(self._data, width, height)
        for number in range(self.header.frames):
            data, scale, _, ticks = self._image._decoder.get_frame(number, _MOST_AVIF_PIXELS)
            levels = np.frombuffer(data, np.uint8).reshape(height, width, -1)
            yield Frame(to_rgba.from_levels(levels[shown]), 1000 * ticks / scale)


def _clean_aperture(data: bytes, width: int, height: int) -> tuple[slice, slice]:
    """The crop that the file asks for. As in Chromium, only one at the top left corner counts."""
    for box in isobmff.primary_properties(data):
        if box.kind == b"clap":
            numbers = struct.unpack_from(">IIIIiIiI", data, box.body)
            if all(numbers[1::2]):
                across, down, x, y = (numbers[at] / numbers[at + 1] for at in range(0, 8, 2))
                at_corner = 2 * x + width - across == 0 == 2 * y + height - down
                if at_corner and across >= 1 and down >= 1:
                    return slice(int(down)), slice(int(across))
    return slice(None), slice(None)


def _plays(data: bytes) -> int:
    """A track's edit list says whether it repeats, and its duration for how long."""
    for track in isobmff.find(data, "moov/trak")[:1]:
        for box in isobmff.find(data, "edts/elst", track):
            edits = isobmff.Fields(data, box)
            if not edits.flags & 1:
                return 1
            edits.take(4)
            once = edits.take(8 if edits.version else 4)
            head = isobmff.Fields(data, isobmff.find(data, "tkhd", track)[0])
            size = 8 if head.version else 4
            head.take(2 * size + 8)
            plays = -(-(whole := head.take(size)) // max(once, 1))
            return 0 if whole == (1 << 8 * size) - 1 or plays >= 1 << 31 else plays
    return 0


class HeicDecoder(Decoder):
    """Each of a file's images is a page, the main one first."""

    def __init__(self, content: Content, limit: int) -> None:
        reader, data = _heic_reader(), content.whole()
        for table in isobmff.find(data, "meta/iinf"):  # The reader crashes unless types are UTF-8.
            for name in re.findall(rb"(?:mime|uri )[^\0]*\0([^\0]*)", data[table.body : table.end]):
                name.decode()
        file = reader.open_heif(data, remove_stride=False)
        self._pages = [file[file.primary_index]]
        self._pages += [one for number, one in enumerate(file) if number != file.primary_index]
        check_size(pixels := max(one.size[0] * one.size[1] for one in self._pages), limit)
        self.header = Header("heif", pixels, pages=len(self._pages), lossy=True)

    def decode(self, page: int, jobs: int) -> Decoded:
        stated = self._pages[page].info.get("nclx_profile")
        code_points = stated and (stated["color_primaries"], stated["transfer_characteristics"])
        image = self._pages[page].to_pillow()  # Upright, and its EXIF says so.
        return Decoded(_describe(image, code_points), [to_rgba.from_pillow(image, jobs)])


def _heic_reader() -> Any:
    for name in _HEIC_READERS:
        try:
            return importlib.import_module(name)
        except ImportError:
            continue
    raise InputError("HEIC needs a reader: install pillow-heif, whose wheels are under the GPL")


def _describe(image: Any, code_points: tuple[int, ...] | None) -> Description:
    appearance, metadata = stated_by(image)
    if code_points:
        implied = profiles.from_code_points(*code_points)
        appearance = appearance._replace(icc=appearance.icc or implied)
    elif appearance.icc and (tag := re.search(rb"(?s)cicp\0\0\0\0.(.)", appearance.icc)):
        profiles.refuse_hdr(tag[1][0])
    return describe(appearance, metadata)
