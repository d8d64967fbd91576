"""Using Pillow under our own size limit, in silence, and with one-line errors.

Pillow's limit and Python's warning filters are global, and belong to the host program. So neither
is changed. Pillow's check and its calls to `warn` are wrapped instead, and act as ever outside
`guarded`.
"""

import contextlib
import functools
import importlib
import logging
import struct
import warnings
from collections.abc import Iterator
from contextvars import ContextVar
from typing import IO, Any

from PIL import Image

from quantize.errors import InputError, QuantizeError, cause

_limit: ContextVar[int | None] = ContextVar("limit", default=None)
_pillows_check = Image._decompression_bomb_check


def check_size(pixels: int, limit: int) -> None:
    if pixels > limit:
        raise InputError(
            f"{pixels:,} pixels is over the limit of {limit:,}, which --max-pixels raises"
        )
    if pixels == 0:
        raise InputError("the image has no pixels")


def _check(size: tuple[int, int], **settings: Any) -> None:
    if (limit := _limit.get()) is None:
        _pillows_check(size, **settings)
    else:
        check_size(max(1, size[0] * size[1]), limit)


class _Warnings:
    """Stands for the `warnings` module in Pillow's."""

    def warn(self, message: Any, category: Any = None, stacklevel: int = 1, **more: Any) -> None:
        if _limit.get() is None:
            warnings.warn(message, category, stacklevel + 1, **more)

    def __getattr__(self, name: str) -> Any:
        return getattr(warnings, name)


vars(Image).update(_decompression_bomb_check=_check, warnings=_Warnings())
logging.getLogger("PIL").addHandler(logging.NullHandler())  # Else it prints what it then raises.


@functools.cache
def plugin(name: str) -> Any:
    """One of Pillow's formats. `Image.open` would first import five others."""
    module = importlib.import_module(f"PIL.{name}ImagePlugin")
    if hasattr(module, "warnings"):
        vars(module)["warnings"] = _Warnings()
    if name in ("Jpeg", "Avif"):  # They read EXIF with it.
        plugin("Tiff")
    return module


def identify(factory: Any, file: IO[bytes]) -> Any:
    """The image with only its header read, or None if that is not of the factory's format."""
    file.seek(0)
    with contextlib.suppress(SyntaxError, IndexError, TypeError, struct.error):
        return factory(file, "")
    return None


@contextlib.contextmanager
def guarded(limit: int, kind: str = "image") -> Iterator[None]:
    """Apply `limit`, and turn whatever a decoder raises into one line."""
    token = _limit.set(limit)
    try:
        yield
    except QuantizeError:
        raise
    except MemoryError as error:
        raise InputError("there is not enough memory to decode it") from error
    except Exception as error:  # Decoders raise nearly every type there is.
        if isinstance(error, OSError) and error.errno:
            raise InputError(cause(error)) from error
        raise InputError(f"truncated or damaged {kind}: {cause(error)}") from error
    finally:
        _limit.reset(token)
