"""A palette as a picture: swatches labelled with their hex values and shares."""

import io
from collections.abc import Sequence
from typing import NamedTuple

from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from quantize.formats.palettes.text import as_hex, write_hex
from quantize.options.checks import Rgb

KEYWORD = "Palette"  # A PNG card lists its colours under this, so its labels are not taken for any.
_SIDE, _FONT_SIZE = 120, 18
_BASELINES = (84, 106)


class _Swatch(NamedTuple):
    x: int
    y: int
    fill: str
    ink: str
    lines: dict[int, str]  # By their height.


def _layout(
    colours: Sequence[Rgb], shares: Sequence[float], roles: dict[str, str]
) -> tuple[tuple[int, int], list[_Swatch]]:
    """The card's size and its swatches. The roles start a row of their own."""
    columns = max(1, min(len(colours), 8 if len(colours) <= 64 else 16))
    labelled = dict(enumerate(zip(map(as_hex, colours), map("{:.1%}".format, shares), strict=True)))
    labelled |= enumerate(
        ((fill, name) for name, fill in roles.items()), -(-len(colours) // columns) * columns
    )
    swatches = []
    for place, (fill, label) in labelled.items():
        x, y = place % columns * _SIDE, place // columns * _SIDE
        red, green, blue = bytes.fromhex(fill[1:])
        ink = "black" if 0.3 * red + 0.6 * green + 0.1 * blue > 125 else "white"
        swatches.append(
            _Swatch(x, y, fill, ink, {y + _BASELINES[0]: fill, y + _BASELINES[1]: label})
        )
    return (columns * _SIDE, (max(labelled, default=0) // columns + 1) * _SIDE), swatches


def write_svg(colours: Sequence[Rgb], shares: Sequence[float], roles: dict[str, str]) -> str:
    (width, height), swatches = _layout(colours, shares, roles)
    rows = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="{_FONT_SIZE}" '
        'text-anchor="middle">'
    ]
    for x, y, fill, ink, lines in swatches:
        rows.append(f'<rect x="{x}" y="{y}" width="{_SIDE}" height="{_SIDE}" fill="{fill}"/>')
        for baseline, text in lines.items():
            rows.append(f'<text x="{x + _SIDE // 2}" y="{baseline}" fill="{ink}">{text}</text>')
    return "\n".join([*rows, "</svg>", ""])


def write_png(colours: Sequence[Rgb], shares: Sequence[float], roles: dict[str, str]) -> bytes:
    size, swatches = _layout(colours, shares, roles)
    card = Image.new("RGBA", size)
    draw, font = ImageDraw.Draw(card), ImageFont.load_default(_FONT_SIZE)
    for x, y, fill, ink, lines in swatches:
        draw.rectangle((x, y, x + _SIDE - 1, y + _SIDE - 1), fill)
        for baseline, text in lines.items():
            draw.text((x + _SIDE // 2, baseline), text, ink, font, anchor="ms")
    file, notes = io.BytesIO(), PngImagePlugin.PngInfo()
    notes.add_text(KEYWORD, write_hex(colours))
    card.save(file, "PNG", pnginfo=notes)
    return file.getvalue()
