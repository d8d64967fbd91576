"""Adobe's binary palettes: Swatch Exchange, Color Swatch and Color Table. All are big-endian.

Readers raise `ValueError`, or `struct.error` where the file ends early.
"""

import colorsys
import struct
from collections.abc import Sequence

from PIL import Image

from quantize.formats.palettes.text import Rgba, as_hex
from quantize.formats.profiles import convert
from quantize.options.checks import Rgb

_COLOUR_BLOCK, _NORMAL_SWATCH = 1, 2
_ASE_CHANNELS = {"RGB": 3, "CMYK": 4, "LAB": 3, "GRAY": 1}
_TABLE_BYTES, _NO_ENTRY = 768, 0xFFFF


def _in_srgb(model: str, values: Sequence[float]) -> Rgba:
    """Values run from 0 to 1, but for Lab's a and b. No profile says what the inks look like."""
    if not all(abs(value) <= 128 for value in values):
        raise ValueError("a colour's values are out of range")
    if model == "LAB":
        lightness, *axes = min(max(values[0], 0), 1) * 255, *(min(a, 127) for a in values[1:])
        lab = Image.frombytes("LAB", (1, 1), struct.pack("Bbb", *map(round, (lightness, *axes))))
        return (*convert(lab, None).tobytes(), 255)
    if model == "CMYK":
        values = [(1 - ink) * (1 - values[3]) for ink in values[:3]]
    return (*(round(255 * min(max(value, 0), 1)) for value in ([*values] * 3)[:3]), 255)


def _name(colour: Rgb) -> bytes:
    return f"{as_hex(colour)}\0".encode("utf-16-be")


def read_ase(data: bytes) -> list[Rgba]:
    signature, count = struct.unpack_from(">4s4xI", data)
    if signature != b"ASEF":
        raise ValueError("it does not begin as an Adobe Swatch Exchange file does")
    colours: list[Rgba] = []
    place = 12
    for _ in range(count):
        kind, length = struct.unpack_from(">HI", data, place)
        (block,) = struct.unpack_from(f"{length}s", data, place + 6)
        place += 6 + length
        if kind == _COLOUR_BLOCK:
            start = 2 + 2 * struct.unpack_from(">H", block)[0]
            model = block[start : start + 4].decode("latin-1").strip().upper()
            if model not in _ASE_CHANNELS:
                raise ValueError(f"colour {len(colours) + 1} has the unknown model {model!r}")
            values = struct.unpack_from(f">{_ASE_CHANNELS[model]}f", block, start + 4)
            colours.append(_in_srgb(model, values))
    return colours


def write_ase(colours: Sequence[Rgb]) -> bytes:
    pieces = [struct.pack(">4sHHI", b"ASEF", 1, 0, len(colours))]
    for colour in colours:
        values = struct.pack(">4s3fH", b"RGB ", *(level / 255 for level in colour), _NORMAL_SWATCH)
        block = struct.pack(">H", len(_name(colour)) // 2) + _name(colour) + values
        pieces.append(struct.pack(">HI", _COLOUR_BLOCK, len(block)) + block)
    return b"".join(pieces)


def read_aco(data: bytes) -> list[Rgba]:
    """Version 2 adds names, and usually repeats a version 1 section, so the first will do."""
    version, count = struct.unpack_from(">HH", data)
    if version not in (1, 2):
        raise ValueError("it does not begin as an Adobe Color Swatch file does")
    colours, place = [], 4
    for number in range(1, count + 1):
        space, *words = struct.unpack_from(">5H", data, place)
        units = [word / 65535 for word in words]
        if space in (0, 1):
            colours.append(_in_srgb("RGB", colorsys.hsv_to_rgb(*units[:3]) if space else units[:3]))
        elif space == 2:
            colours.append(_in_srgb("CMYK", [1 - unit for unit in units]))
        elif space == 7:
            lightness, a, b = struct.unpack_from(">Hhh", data, place + 2)
            colours.append(_in_srgb("LAB", (lightness / 10_000, a / 100, b / 100)))
        elif space == 8:  # A share of black ink.
            colours.append(_in_srgb("GRAY", [1 - words[0] / 10_000]))
        else:
            raise ValueError(
                f"colour {number} is from a colour book (space {space}), with no values"
            )
        place += 10 if version == 1 else 14 + 2 * struct.unpack_from(">I", data, place + 10)[0]
    return colours


def write_aco(colours: Sequence[Rgb]) -> bytes:
    plain = [struct.pack(">2x3H2x", *(level * 257 for level in colour)) for colour in colours]
    names = [struct.pack(">I", len(name) // 2) + name for name in map(_name, colours)]
    sections = {1: plain, 2: list(map(bytes.__add__, plain, names))}
    return b"".join(
        struct.pack(">HH", v, len(rows)) + b"".join(rows) for v, rows in sections.items()
    )


def read_act(data: bytes) -> list[Rgba]:
    if len(data) not in (_TABLE_BYTES, _TABLE_BYTES + 4):
        raise ValueError(f"an Adobe Color Table has 768 or 772 bytes, not {len(data)}")
    count, clear = struct.unpack(">HH", data[_TABLE_BYTES:]) if data[_TABLE_BYTES:] else (256, -1)
    if count > 256:
        raise ValueError(f"it claims {count} colours, and has room for 256")
    return [(*data[3 * i : 3 * i + 3], 0 if i == clear else 255) for i in range(count)]


def write_act(colours: Sequence[Rgb]) -> bytes:
    table = b"".join(map(bytes, colours)).ljust(_TABLE_BYTES, b"\0")
    return table + struct.pack(">HH", len(colours), _NO_ENTRY)
