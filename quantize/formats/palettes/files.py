"""Reading and writing a palette in the format that its suffix names."""

import functools
import os
import struct
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from quantize.colour.histogram import count_colours
from quantize.errors import InputError, cause, naming
from quantize.formats.decoding.reader import read_picture
from quantize.formats.palettes import adobe, cards, css, text
from quantize.formats.palettes.named import NAMED
from quantize.formats.palettes.text import Rgba
from quantize.formats.profiles import in_srgb
from quantize.options import ImageOptions, format_of, is_path
from quantize.options.checks import MAX_COLORS, Rgb
from quantize.pixels import pack

_MOST_BYTES = 1 << 20
_BINARY = {"ase": adobe.read_ase, "aco": adobe.read_aco, "act": adobe.read_act}
_TEXT: dict[str, Callable[[str], list[Rgba]]] = {
    "gpl": text.read_gpl,
    "pal": text.read_pal,
    "hex": text.read_hex,
    "txt": functools.partial(text.read_hex, alpha_first=True),
    "json": text.read_json,
    "css": css.read_css,
}


def _is_palette_file(source: Any) -> bool:
    return is_path(source) and format_of(source) in (*_BINARY, *_TEXT)


def is_palette(source: Any) -> bool:
    """As opposed to an image or several: a palette file, a `Palette`, or a list of colours."""
    if isinstance(source, list | tuple) and source:
        return isinstance(source[0], list | tuple) or str(source[0]).startswith("#")
    if isinstance(source, np.ndarray):
        return source.ndim == 2 and source.shape[1] in (3, 4)
    return (
        _is_palette_file(source)
        or hasattr(source, "shares")
        or bool(_listed(source) and not os.path.isdir(source))
    )


def _listed(source: Any) -> list[str] | None:
    """The colours of a name or of an inline list. A file that exists wins."""
    if not isinstance(source, str) or os.path.isfile(source):
        return None
    listed = NAMED.get(source.strip().lower().replace("grey", "gray"), source)
    inline = "." not in listed and ("," in listed or listed.lstrip().startswith("#"))
    return listed.replace(",", " ").split() if inline else None


def read_palette(source: Any, options: ImageOptions) -> np.ndarray:
    """Packed colours, in order, of a palette file, an image, a name, a `Palette` or a list."""
    with naming(f"palette {source}" if is_path(source) else "palette"):
        try:
            colours = _colours(getattr(source, "colors", source), options)
        except struct.error:
            raise InputError("the file is cut short") from None
        except (OSError, ValueError) as error:
            raise InputError(cause(error)) from None
        if not 0 < len(colours) <= MAX_COLORS:
            raise InputError(f"it has {len(colours)} colours, and must have 1 to {MAX_COLORS}")
        return pack(np.array(colours, np.uint8))


def _colours(source: Any, options: ImageOptions) -> list[Rgba]:
    if isinstance(source, np.ndarray) and source.ndim == 2:
        return text.read_list(source.tolist())
    if isinstance(source, list | tuple):
        return text.read_list(source)
    if listed := _listed(source):
        return text.read_list(listed)
    if isinstance(source, str) and not (format_of(source) or os.path.exists(source)):
        raise ValueError(f"it is no file, no list of colours, and none of {', '.join(NAMED)}")
    if not _is_palette_file(source):
        return _of_image(source, options)
    with open(source, "rb") as file:
        data = file.read(_MOST_BYTES + 1)
    if len(data) > _MOST_BYTES:
        raise ValueError(f"a palette file has at most {_MOST_BYTES:,} bytes")
    if (kind := format_of(source)) in _BINARY:
        return _BINARY[kind](data)
    if b"\0" in data:
        raise ValueError("line 1: it is UTF-16 or binary, and must be saved as UTF-8 text")
    return _TEXT[kind](data.decode("utf-8-sig", "replace"))


def _of_image(source: Any, options: ImageOptions) -> list[Rgba]:
    picture = in_srgb(read_picture(source, options.replaced(page=None)))
    for _, data in picture.metadata.png_chunks + picture.metadata.late_png_chunks:
        if data.startswith(prefix := cards.KEYWORD.encode() + b"\0"):
            return text.read_hex(data.removeprefix(prefix).decode("latin-1"))
    if (counted := count_colours(picture.pixels, MAX_COLORS)) is None:
        raise ValueError(
            f"it has over {MAX_COLORS} colours; `quantize palette` makes a palette of it"
        )
    return [tuple(colour.tobytes()) for colour in counted[0]]


def encode_palette(
    colours: Sequence[Rgb], shares: Sequence[float], roles: dict[str, str], kind: str, name: str
) -> bytes:
    """`kind` is one of `options.PALETTE_FORMATS`."""
    writers: dict[str, Callable[[], str | bytes]] = {
        "gpl": lambda: text.write_gpl(colours, name),
        "ase": lambda: adobe.write_ase(colours),
        "aco": lambda: adobe.write_aco(colours),
        "act": lambda: adobe.write_act(colours),
        "pal": lambda: text.write_pal(colours),
        "hex": lambda: text.write_hex(colours),
        "txt": lambda: text.write_txt(colours),
        "json": lambda: text.write_json(colours, shares, roles),
        "css": lambda: css.write_css(colours, roles),
        "svg": lambda: cards.write_svg(colours, shares, roles),
        "png": lambda: cards.write_png(colours, shares, roles),
    }
    content = writers[kind]()
    return content.encode(errors="replace") if isinstance(content, str) else content
