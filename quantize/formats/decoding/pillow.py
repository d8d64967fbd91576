"""Opening a file with Pillow: by its content, within a size limit, and with one-line errors."""

import contextlib
import functools
import importlib
import io
import logging
import os
import struct
import threading
import warnings
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from PIL import Image

from quantize.errors import InputError, NotAnImageError, QuantizeError, cause

# Each format's Pillow plugin, and what stands at some offset in such a file. TGA has no signature.
_FORMATS = {
    "PNG": ("Png", 0, (b"\x89PNG",)),
    "JPEG": ("Jpeg", 0, (b"\xff\xd8\xff",)),
    "GIF": ("Gif", 0, (b"GIF87a", b"GIF89a")),
    "WEBP": ("WebP", 8, (b"WEBP",)),
    "AVIF": ("Avif", 4, (b"ftypavif", b"ftypavis")),
    "HEIF": ("Avif", 4, (b"ftyphei", b"ftyphev", b"ftypmif1", b"ftypmsf1")),
    "TIFF": ("Tiff", 0, (b"II*\0", b"MM\0*", b"II+\0", b"MM\0+")),
    "BMP": ("Bmp", 0, (b"BM",)),
    "ICO": ("Ico", 0, (b"\0\0\1\0",)),
    "TGA": ("Tga", 0, ()),
}
_WEAK_SIGNATURES = ("BMP", "ICO", "TGA")  # Other files begin like these by chance.
_HELD_BYTES = 1 << 23  # A larger file is streamed from disk.


class _PillowSettings:
    """Pillow's size limit and its warnings are global, so they change only while files are open."""

    def __init__(self) -> None:
        self._lock, self._users = threading.Lock(), 0
        self._undo = contextlib.ExitStack()

    @contextlib.contextmanager
    def allowing(self, pixels: int) -> Iterator[None]:
        with self._lock:
            if not self._users:
                self._undo.enter_context(warnings.catch_warnings())
                self._undo.callback(setattr, Image, "MAX_IMAGE_PIXELS", Image.MAX_IMAGE_PIXELS)
                warnings.filterwarnings("ignore", module=r"PIL\.")
            self._users += 1
            if Image.MAX_IMAGE_PIXELS is not None:  # Pillow refuses twice this many.
                Image.MAX_IMAGE_PIXELS = max(Image.MAX_IMAGE_PIXELS, pixels // 2 + 1)
        try:
            yield
        finally:
            with self._lock:
                self._users -= 1
                if not self._users:
                    self._undo.close()


_settings = _PillowSettings()
logging.getLogger("PIL").addHandler(logging.NullHandler())  # Else it prints what it then raises.


def check_size(pixels: int, limit: int) -> None:
    if pixels > limit:
        raise InputError(
            f"{pixels:,} pixels is over the limit of {limit:,}, which --max-pixels raises"
        )
    if pixels == 0:
        raise InputError("the image has no pixels")


def fetch(source: bytes | Path, hold: int = _HELD_BYTES) -> tuple[bytes | Path, int]:
    """A file's bytes, or its path if it has more than `hold`; and its size."""
    if isinstance(source, Path):
        try:
            if (size := source.stat().st_size) > hold and source.is_file():
                return source, size
            source = source.read_bytes()
        except (OSError, ValueError) as error:
            raise InputError(cause(error)) from error
    return source, len(source)


def stream_of(content: bytes | Path) -> IO[bytes]:
    return io.BytesIO(content) if isinstance(content, bytes) else content.open("rb")


@contextlib.contextmanager
def guarded(limit: int, kind: str = "image") -> Iterator[None]:
    """Turn whatever a decoder raises into one line."""
    with _settings.allowing(limit):
        try:
            yield
        except QuantizeError:
            raise
        except Image.DecompressionBombError as error:
            message = f"the image is over the limit of {limit:,} pixels, which --max-pixels raises"
            raise InputError(message) from error
        except MemoryError as error:
            raise InputError("there is not enough memory to decode it") from error
        except Exception as error:  # Decoders raise nearly every type there is.
            if getattr(error, "errno", None):
                raise InputError(cause(error)) from error
            raise InputError(f"truncated or damaged {kind}: {cause(error)}") from error


@contextlib.contextmanager
def opened(content: bytes | Path, limit: int) -> Iterator[Image.Image]:
    """The image, with only its header read."""
    with guarded(limit), stream_of(content) as file:
        head = file.read(16)
        if not head:
            raise NotAnImageError("the file is empty")
        kind = next(
            (name for name, (_, at, signs) in _FORMATS.items() if head[at:].startswith(signs)),
            "TGA",
        )
        with guarded(limit, kind):
            image = _identify(file, kind)
            if image is None and kind in _WEAK_SIGNATURES:
                raise NotAnImageError(f"not an image that can be read ({', '.join(_FORMATS)})")
            if image is None:
                raise InputError(_why_unreadable(kind, file))
            with contextlib.closing(image):
                yield image


def _identify(file: IO[bytes], kind: str) -> Image.Image | None:
    """As `Image.open` does, but without first importing the plugins of five other formats."""
    for reader in _readers(kind):
        factory, accepts = Image.OPEN[reader]
        file.seek(0)
        if accepts is None or accepts(file.read(16)) is True:
            file.seek(0)
            with contextlib.suppress(SyntaxError, IndexError, TypeError, struct.error):
                return factory(file, "")
    return None


@functools.cache
def _readers(kind: str) -> list[str]:
    importlib.import_module(f"PIL.{_FORMATS[kind][0]}ImagePlugin")
    if kind != "HEIF":
        return [kind]
    import pi_heif

    # Leaves the plugin's options, and a host program's own plugin, as they are.
    if kind not in Image.OPEN:
        pi_heif.register_heif_opener()
    return ["AVIF", kind]  # The two share some brands.


def _why_unreadable(kind: str, file: IO[bytes]) -> str:
    if kind == "TIFF":
        from PIL.TiffImagePlugin import SAMPLEFORMAT, ImageFileDirectory_v2

        file.seek(0)
        tags = ImageFileDirectory_v2(file.read(8))
        if tags.next < file.seek(0, os.SEEK_END):
            file.seek(tags.next)
            tags.load(file)
            if 3 in tags.get(SAMPLEFORMAT, ()):
                return "floating-point pixels cannot be read rightly"
            return "damaged TIFF, or one with a kind of pixel that cannot be read"
    return f"truncated or damaged {kind}: its header is not valid"
