"""The one reader of images, for files, bytes, Pillow images and arrays."""

import contextlib
import importlib
import io
import itertools
import math
import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from quantize.errors import InputError, NotAnImageError
from quantize.formats.decoding import to_rgba
from quantize.formats.decoding.decoder import Content, Decoded, Decoder
from quantize.formats.decoding.pillow import check_size, guarded, plugin
from quantize.formats.picture import Header, Picture, Shown, SourceFile
from quantize.options import MAX_PIXELS, MAX_STREAMED_PIXELS, CompressOptions, ImageOptions, is_path

ImageLike = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

# Each format's decoder, and what stands at some offset in such a file. TGA has no signature.
_FORMATS = {
    "PNG": ("png.PngDecoder", 0, (b"\x89PNG",)),
    "JPEG": ("generic.JpegDecoder", 0, (b"\xff\xd8\xff",)),
    "GIF": ("gif.GifDecoder", 0, (b"GIF87a", b"GIF89a")),
    "WEBP": ("generic.WebpDecoder", 8, (b"WEBP",)),
    "AVIF": ("heif.AvifDecoder", 4, (b"ftypavif", b"ftypavis")),
    "HEIF": ("heif.HeicDecoder", 4, (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")),
    "video": ("video.VideoDecoder", 4, (b"ftyp", b"moov", b"mdat", b"wide")),
    "TIFF": ("tiff.TiffDecoder", 0, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")),
    "BMP": ("generic.BmpDecoder", 0, (b"BM",)),
    "ICO": ("generic.IcoDecoder", 0, (b"\0\0\1\0",)),
    "TGA": ("generic.TgaDecoder", 0, (b"",)),
}
_OTHER_VIDEOS = re.compile(rb"\x1a\x45\xdf\xa3|RIFF....AVI |OggS|FLV\x01|\0\0\x01\xba", re.DOTALL)
_STREAMED = ("PNG", "GIF", "WEBP", "AVIF", "video")
_HEAD_BYTES = 64
_OUTSIDE = "a frame lies outside the animation's canvas"
_ROUNDING = 1e-3  # By which arithmetic may leave a float image beyond its range.
_SMALL_FILE = 1 << 23  # Up to this it is read at once. A larger one may be refused first.


class ImageFile:
    """An open file whose header has been read."""

    def __init__(
        self, content: Content, limit: int, status: os.stat_result | None, streams: bool
    ) -> None:
        self.status = status  # When it was opened, if it is on a disk.
        if not (head := content.head(_HEAD_BYTES)):
            raise NotAnImageError("the file is empty")
        kind = next(
            name for name, (_, at, signs) in _FORMATS.items() if head[at:].startswith(signs)
        )
        if kind == "HEIF" and _module("heif").is_avif(head):  # The two share some brands.
            kind = "AVIF"
        if _OTHER_VIDEOS.match(head):
            kind = "video"
        if kind == "video" and not streams:
            raise NotAnImageError(
                "it is a video, which is read only if it is named to compress into a new file"
            )
        module, name = _FORMATS[kind][0].split(".")
        self._content, self._limit, self._kind = content, limit, kind
        self.size = content.size
        total = stream_limit(limit) if streams and kind in _STREAMED else limit
        with guarded(limit, kind):
            self._decoder: Decoder = getattr(_module(module), name)(content, total)
        self.header: Header = self._decoder.header
        check_size(self.header.pixels // self.header.frames, limit)

    def read(self, options: ImageOptions, *, enough: int | None = None) -> Picture:
        """One page. A JPEG may be shrunk while it keeps `enough` pixels."""
        header, page = self.header, options.page or 1
        if page > header.pages:
            raise InputError(f"it has no page {page}, only {header.pages}")
        check_size(header.pixels, self._limit)
        with guarded(self._limit, self._kind):
            if enough and (factor := math.isqrt(header.pixels // enough)) > 1:
                self._decoder.reduce(factor)
            return _assembled(self._decoder.decode(page - 1, options.threads), header.frames)

    def read_with_source(self, options: ImageOptions, *, every_page: bool = False) -> Picture:
        """The same, with the file's own bytes, for when they may be the better result.

        They cannot stand for one page of several, so are then left out unless `every_page` is set.
        """
        with guarded(self._limit):
            data = self._content.whole() if self.header.pages == 1 or every_page else None
        return self.read(options)._replace(source=SourceFile(self.header, self.size, data))

    def stream(self, options: CompressOptions) -> Picture:
        """As `read_with_source`, but an animation's frames are decoded whenever they are needed."""
        if self.header.frames == 1 or options.page not in (None, 1):
            return self.read_with_source(options)
        decoder, limit, kind = self._decoder, self._limit, self._kind
        decoder.hint(options.fps, options.resize)
        with guarded(limit, kind):
            data = None if kind == "video" else self._content.whole()
            decoded = decoder.decode(0, options.threads)
            first = _assembled(decoded._replace(frames=itertools.islice(decoded.frames, 1)), 1)
        if first.residual is not None:  # A stream has no place for it.
            return self.read_with_source(options)

        def frames() -> Iterator[Shown]:
            with guarded(limit, kind):
                decoded = decoder.decode(0, options.threads)
            rest, count = iter(decoded.frames), 0
            while True:
                with guarded(limit, kind):
                    if (frame := next(rest, None)) is None:
                        break
                pixels, count = _upright(frame.pixels, decoded.description.orientation), count + 1
                if pixels.shape != first.frames.shape[1:]:
                    raise InputError(_OUTSIDE)
                yield pixels.copy(), float(frame.delay)
            if kind != "video":  # Its header gives only an estimate.
                _check_count(count, self.header.frames)

        source = SourceFile(self.header, self.size, data)
        return first._replace(frames=first.frames.copy(), source=source, stream=frames)


def stream_limit(limit: int) -> int:
    """The most pixels in all the frames of a clip that is not held in memory."""
    return limit if limit < MAX_PIXELS else max(limit, MAX_STREAMED_PIXELS)


def _module(name: str) -> Any:
    return importlib.import_module(f"{__package__}.{name}")


@contextlib.contextmanager
def open_image(source: bytes | Path, limit: int, *, streams: bool = False) -> Iterator[ImageFile]:
    """If it `streams`, it may be a video, or a longer animation."""
    with contextlib.ExitStack() as stack:
        with guarded(limit, "file"):
            if isinstance(source, Path):
                file = stack.enter_context(source.open("rb"))
                status = os.fstat(file.fileno())
                large = status.st_size > _SMALL_FILE and file.seekable()
                content = Content(
                    file if large else io.BytesIO(file.read()), source.absolute() if large else None
                )
            else:
                content, status = Content(io.BytesIO(source)), None
        yield ImageFile(content, limit, status, streams)


def read_picture(image: Any, options: ImageOptions, *, enough: int | None = None) -> Picture:
    """Decode an image, or one page of it. The picture shares no memory with the argument."""
    if isinstance(image, ImageFile):
        return image.read(options, enough=enough)
    if isinstance(image, np.ndarray):
        return _from_array(image, options)
    if isinstance(image, Image.Image):
        return _from_pillow(image, options)
    with open_image(_file(image), options.max_pixels) as file:
        return file.read(options, enough=enough)


def stream_picture(image: Any, options: CompressOptions) -> Picture:
    """The same, but a file is read as by `ImageFile.stream`."""
    if isinstance(image, np.ndarray | Image.Image):
        return read_picture(image, options)
    with open_image(_file(image), options.max_pixels, streams=True) as file:
        return file.stream(options)


def _file(image: Any) -> Path | bytes:
    if not (is_path(image) or isinstance(image, bytes | bytearray | memoryview)):
        kind = type(image).__name__
        raise InputError(f"an image is a path, bytes, a Pillow image or an array, not {kind}")
    return Path(image) if is_path(image) else bytes(image)


def _from_array(array: np.ndarray, options: ImageOptions) -> Picture:
    if array.dtype.kind == "f" and array.size:
        if not -_ROUNDING <= array.min() <= array.max() <= 1 + _ROUNDING:
            raise InputError(
                f"a float image runs from 0 to 1, not from {array.min():g} to {array.max():g}: use "
                "image.clip(0, 1), or image.round().astype('uint8') for levels up to 255"
            )
        array = np.rint(array * np.float32(255)).astype(np.uint8)
    if array.dtype != np.uint8 or array.ndim < 2 or array.shape[2:] not in [(), *zip(range(1, 5))]:
        raise InputError(
            f"an image array is uint8 or float, height x width x 1..4, "
            f"not {array.dtype} {array.shape}"
        )
    check_size(array.shape[0] * array.shape[1], options.max_pixels)
    pixels = to_rgba.from_levels(np.atleast_3d(array))
    return Picture((pixels.copy() if np.may_share_memory(pixels, array) else pixels)[None])


def _from_pillow(image: Image.Image, options: ImageOptions) -> Picture:
    """The image is left on the frame that it was on."""
    generic = _module("generic")
    if image.format == "TIFF":
        plugin("Tiff")
    with guarded(options.max_pixels), contextlib.ExitStack() as restore:
        count = len(generic.frame_numbers(image))
        check_size(image.width * image.height * count, options.max_pixels)
        restore.callback(image.seek, image.tell())
        return _assembled(generic.decode_image(image, options.threads), count)


def _upright(stored: np.ndarray, orientation: int) -> np.ndarray:
    """A view of pixels that are stored in an EXIF orientation."""
    rows = -1 if orientation in (3, 4, 6, 7) else 1
    columns = -1 if orientation in (2, 3, 7, 8) else 1
    return stored[::rows, ::columns].T if orientation >= 5 else stored[::rows, ::columns]


def _check_count(decoded: int, count: int) -> None:
    if decoded != count:
        raise InputError(f"only {decoded} of its {count} frames can be decoded")


def _assembled(decoded: Decoded, count: int) -> Picture:
    """`count` is the container's number of frames, which the decoder has to deliver."""
    orientation, appearance, metadata = decoded.description
    frames, residual, delays = np.empty(0, np.uint32), None, list[float]()
    for number, frame in enumerate(decoded.frames):
        pixels = _upright(frame.pixels, orientation)
        if count == 1:
            frames = np.ascontiguousarray(pixels)[None]
        else:
            frames = frames if number else np.empty((count, *pixels.shape), np.uint32)
            if pixels.shape != frames.shape[1:]:
                raise InputError(_OUTSIDE)
            frames[number] = pixels
        if frame.residual is not None and frame.residual.any():
            residual = np.zeros_like(frames) if residual is None else residual
            residual[number] = _upright(frame.residual, orientation)
        delays.append(float(frame.delay))
    _check_count(len(delays), count)
    timing = decoded.timing and decoded.timing._replace(delays=tuple(delays))
    return Picture(frames, appearance, metadata, timing, residual)
