"""The one reader of images, for files, bytes, Pillow images and arrays."""

import contextlib
import math
import os
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np
from PIL import Image

from quantize.errors import InputError
from quantize.formats.decoding import to_rgba
from quantize.formats.decoding.metadata import describe
from quantize.formats.decoding.pillow import check_size, fetch, guarded, opened, stream_of
from quantize.formats.decoding.png import decode_quickly
from quantize.formats.picture import Original, Picture, Timing
from quantize.options import ImageOptions, is_path
from quantize.pixels import pack

ImageLike = str | os.PathLike[str] | bytes | Image.Image | np.ndarray

_ANIMATED = ("GIF", "PNG", "WEBP", "AVIF")  # In other formats, further frames are pages or aids.
_SUBFILE_TYPE = 254  # Its lowest bit marks a TIFF's thumbnail.


class Header(NamedTuple):
    format: str
    animated: bool
    pages: int
    pixels: int  # In all frames, or in the largest page.


def read_header(content: bytes | Path, limit: int) -> Header:
    with opened(content, limit) as image:
        return _header(image, limit)


def read_picture(source: Any, options: ImageOptions, *, enough: int | None = None) -> Picture:
    """Decode an image, or one page of it. A JPEG may be shrunk while it keeps `enough` pixels."""
    if isinstance(source, Picture):
        return source
    if isinstance(source, np.ndarray):
        return _from_array(source, options)
    if isinstance(source, Image.Image):
        with guarded(options.max_pixels):
            return _from_pillow(source, options)
    if not (is_path(source) or isinstance(source, bytes | bytearray | memoryview)):
        kind = type(source).__name__
        raise InputError(f"an image is a path, bytes, a Pillow image or a uint8 array, not {kind}")
    content, size = fetch(Path(source) if is_path(source) else bytes(source))
    with opened(content, options.max_pixels) as image:
        header = _header(image, options.max_pixels)
        indexed, flickers = image.mode in ("P", "1"), header.animated and _is_lossy(image, content)
        original = Original(content, size, header.format, indexed, header.pages, flickers)
        if (options.page or 1) > header.pages:
            raise InputError(f"it has no page {options.page}, only {header.pages}")
        if image.format == "TIFF":
            image.seek(_pages(image)[(options.page or 1) - 1])
        if enough and (shrink := math.isqrt(header.pixels // enough)) > 1:
            image.draft(None, (max(1, image.width // shrink), max(1, image.height // shrink)))
        return _decode(image, options, header.animated, original)


def _is_lossy(image: Image.Image, content: bytes | Path) -> bool:
    with stream_of(content) as file:
        return image.format == "AVIF" or (image.format == "WEBP" and b"VP8 " in file.read(1 << 20))


def _header(image: Image.Image, limit: int) -> Header:
    kind, pixels, pages = str(image.format).lower(), image.width * image.height, 1
    check_size(pixels, limit)
    count = len(_frames(image)) if image.format in _ANIMATED else 1
    if image.format == "TIFF":
        pages = len(numbers := _pages(image))
        for number in numbers:
            image.seek(number)
            pixels = max(pixels, image.width * image.height)
    check_size(pixels * count, limit)
    return Header("jpeg" if kind == "mpo" else kind, count > 1, pages, pixels * count)


def _frames(image: Image.Image) -> range:
    """An APNG may begin with a picture that stands in for the animation and is no part of it."""
    count = getattr(image, "n_frames", 1)
    return range(1 if count > 1 and getattr(image, "default_image", False) else 0, count)


def _pages(image: Any) -> list[int]:
    def is_page(number: int) -> bool:
        image.seek(number)
        return not image.tag_v2.get(_SUBFILE_TYPE, 0) & 1

    return [number for number in range(image.n_frames) if is_page(number)] or [0]


def _from_array(array: np.ndarray, options: ImageOptions) -> Picture:
    if (
        array.dtype != np.uint8
        or array.ndim not in (2, 3)
        or array.shape[2:] > (4,)
        or 0 in array.shape[2:]
    ):
        raise InputError(
            f"an image array is uint8, height x width x 1..4, not {array.dtype} {array.shape}"
        )
    check_size(array.shape[0] * array.shape[1], options.max_pixels)
    array = np.atleast_3d(array)
    if array.shape[2] < 3:
        array = array[..., [0, 0, 0, 1][: array.shape[2] + 2]]
    return Picture(pack(array)[None])


def _from_pillow(image: Image.Image, options: ImageOptions) -> Picture:
    """Every frame of an animation, or else the current one, on which the image is left."""
    check_size(image.width * image.height, options.max_pixels)
    if not (image.format in _ANIMATED and len(_frames(image)) > 1):
        image.load()
        return _decode(image, options, False, None)
    with contextlib.ExitStack() as restore:
        restore.callback(image.seek, image.tell())
        image.seek(0)
        return _decode(image, options, _header(image, options.max_pixels).animated, None)


def _decode(
    image: Image.Image, options: ImageOptions, animated: bool, original: Original | None
) -> Picture:
    content = original.content if original else None
    with stream_of(content) if content else contextlib.nullcontext() as file:
        stored = decode_quickly(image, file) if file else None
        band = to_rgba.band_reader(image, content) if stored is None else image.crop
        orientation, appearance, notes = describe(image, file)
    if stored is not None and orientation == 1:
        return Picture(stored[None], appearance, notes, None, original)
    numbers, loop = _frames(image) if animated else range(1), image.info.get("loop")
    width, height = image.size[::-1] if orientation >= 5 else image.size
    frames, delays = np.empty((len(numbers), height, width), np.uint32), []
    canvas = _Canvas(image.size) if animated and original and image.format == "PNG" else None
    for frame, number in zip(frames, numbers, strict=True):
        if number:
            image.seek(number)
        if canvas:
            band = canvas.draw(image).crop
        elif number:
            band = to_rgba.band_reader(image, None)
        target = to_rgba.as_stored(frame, orientation)
        if target.shape != image.size[::-1]:
            raise InputError("a frame lies outside the animation's canvas")
        if stored is None:
            to_rgba.fill(target, image, band, options.threads)
        else:
            target[:] = stored
        delays.append(float(image.info.get("duration") or 0))
    if image.format == "GIF":  # It counts repeats, and has no count if there are none.
        loop = 1 if loop is None else loop and loop + 1
    timing = Timing(tuple(delays), loop or 0) if animated else None
    return Picture(frames, appearance, notes, timing, original)


class _Canvas:
    """Lays an APNG's frames over each other. Pillow's own blend is wrong for partial alpha."""

    _CLEAR, _RESTORE = 1, 2

    def __init__(self, size: tuple[int, int]) -> None:
        self._next = Image.new("RGBA", size)

    def draw(self, image: Any) -> Image.Image:
        box, over, image.blend_op = image.info["bbox"], image.info["blend"], 0
        patch, shown = to_rgba.band_reader(image, None)(box).convert("RGBA"), self._next.copy()
        if over:
            shown.alpha_composite(patch, box[:2])
        else:
            shown.paste(patch, box)
        if image.info["disposal"] != self._RESTORE:
            self._next = shown.copy()
        if image.info["disposal"] == self._CLEAR:
            self._next.paste(0, box)
        return shown
