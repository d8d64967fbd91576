"""Decoding TIFF. Pages are found here, since Pillow takes masks and thumbnails for pages."""

import contextlib
from typing import IO, Any, NamedTuple

import numpy as np
from PIL import ExifTags, Image

from quantize.errors import InputError
from quantize.formats.containers.tiff import ORIENTATION, SUB_IFDS, Directory, Tiff
from quantize.formats.decoding import to_rgba
from quantize.formats.decoding.decoder import Content, Decoded, Decoder, Frame
from quantize.formats.decoding.metadata import describe, iptc_resource, stated_by
from quantize.formats.decoding.pillow import check_size, identify, plugin
from quantize.formats.picture import Header
from quantize.pixels import OPAQUE

_SUBFILE_TYPE, _WIDTH, _HEIGHT, _BITS, _PHOTOMETRIC, _SAMPLES = 254, 256, 257, 258, 262, 277
_PLANAR, _EXTRA_SAMPLES, _SAMPLE_FORMAT, _IPTC = 284, 338, 339, 33723
_REDUCED, _MASK = 1, 4  # Bits of the subfile type.
_BLACK_IS_ZERO, _RGB, _TRANSPARENCY_MASK = 1, 2, 4
_SENSOR_DATA = (32803, 34892)  # Colour filter array, and linear raw.
_UNASSOCIATED = 2
# What a TIFF says of its subject, as opposed to how its pixels are laid out.
_DESCRIPTIVE = (270, 271, 272, 305, 306, 315, 33432, ExifTags.IFD.Exif, ExifTags.IFD.GPSInfo)


class _Page(NamedTuple):
    image: Directory
    mask: Directory | None = None


class _StartingAt:
    """A file as if its header pointed to another directory."""

    def __init__(self, file: IO[bytes], header: bytes) -> None:
        self._file, self._header = file, header

    def read(self, size: int = -1) -> bytes:
        header = self._header[self._file.tell() :]
        data = self._file.read(size)
        return header[: len(data)] + data[len(header) :] if header else data

    def __getattr__(self, name: str) -> Any:
        return getattr(self._file, name)


class _TiffImage(plugin("Tiff").TiffImageFile):  # type: ignore[misc]
    """Reads two kinds of pixel that Pillow has no mode for, as others of the same size."""

    wide_grey_alpha = False

    def _setup(self) -> None:
        tags = self.tag_v2
        if tags.get(_PHOTOMETRIC) == _TRANSPARENCY_MASK:
            tags[_PHOTOMETRIC] = _BLACK_IS_ZERO
        layout = tags.get(_BITS), tags.get(_PHOTOMETRIC), tags.get(_EXTRA_SAMPLES)
        if layout == ((16, 16), _BLACK_IS_ZERO, (_UNASSOCIATED,)) and tags.get(_PLANAR, 1) == 1:
            tags.update({_BITS: (8,) * 4, _PHOTOMETRIC: _RGB, _SAMPLES: 4, _SAMPLE_FORMAT: (1,)})
            self.wide_grey_alpha = True
        super()._setup()


class TiffDecoder(Decoder):
    def __init__(self, content: Content, limit: int) -> None:
        self._file, self._tiff = content.file, Tiff(content.file)
        self._pages = self._find_pages()
        pixels = max(self._area(page.image) for page in self._pages)
        check_size(pixels, limit)
        self.header = Header("tiff", pixels, pages=len(self._pages))

    def _area(self, directory: Directory) -> int:
        return self._tiff.value(directory, _WIDTH) * self._tiff.value(directory, _HEIGHT)

    def _find_pages(self) -> list[_Page]:
        tiff, pages = self._tiff, list[_Page]()
        for directory in tiff.directories():
            kind = tiff.value(directory, _SUBFILE_TYPE)
            if kind & _REDUCED:  # The whole picture may hang from its thumbnail.
                inner = map(tiff.directory, tiff.values(directory, SUB_IFDS))
                whole = (one for one in inner if not tiff.value(one, _SUBFILE_TYPE) & 5)
                pages += map(_Page, whole)
            elif not (kind & _MASK and pages):
                pages.append(_Page(directory))
            elif self._area(directory) == self._area(pages[-1].image):
                pages[-1] = pages[-1]._replace(mask=directory)
        return pages or list(map(_Page, tiff.directories()))

    def decode(self, page: int, jobs: int) -> Decoded:
        directory, mask = self._pages[page]
        image = self._open(directory)
        frame = self._pixels(image, jobs)
        if mask:
            cover = self._pixels(self._open(mask, directory), jobs).pixels << 24
            colours = frame.pixels & ~np.uint32(OPAQUE)
            frame = frame._replace(pixels=colours | np.minimum(cover, frame.pixels & OPAQUE))
        appearance, metadata = stated_by(image)
        records = (
            self._tiff.read(directory.fields[_IPTC].value) if _IPTC in directory.fields else b""
        )
        metadata = metadata._replace(exif=_exif(image), iptc=iptc_resource(records))
        return Decoded(describe(appearance, metadata), [frame])  # Pillow has turned it upright.

    def _open(self, directory: Directory, parent: Directory | None = None) -> Any:
        tiff = self._tiff
        formats = tiff.values(directory, _SAMPLE_FORMAT)
        if 3 in formats:
            raise InputError(to_rgba.FLOATING)
        if 2 in formats or tiff.value(directory, _BITS) > 16:
            raise InputError(to_rgba.SIGNED)
        if tiff.value(directory, _PHOTOMETRIC) in _SENSOR_DATA:
            raise InputError("a camera's raw data has to be developed first")
        header = tiff.header[: tiff.offset.size] + tiff.offset.pack(directory.offset)
        view: Any = _StartingAt(self._file, header)
        if (image := identify(_TiffImage, view)) is None:
            raise InputError("damaged TIFF, or one with a kind of pixel that cannot be read")
        if parent:
            image.getexif()[ORIENTATION] = tiff.value(parent, ORIENTATION, 1)
        return image

    def _pixels(self, image: Any, jobs: int) -> Frame:
        if not image.wide_grey_alpha:
            return to_rgba.from_pillow(image, jobs)
        order = "=" if image.use_load_libtiff else self._tiff.order
        return to_rgba.from_16_bits(np.asarray(image).view(f"{order}u2"))


def _exif(image: Image.Image) -> bytes | None:
    with contextlib.suppress(Exception):  # As in a browser, damaged tags count for nothing.
        stated, tags = image.getexif(), Image.Exif()
        for tag in stated.keys() & _DESCRIPTIVE:
            tags[tag] = stated.get_ifd(tag) if tag in list(ExifTags.IFD) else stated[tag]
        return tags.tobytes() if tags else None
    return None
