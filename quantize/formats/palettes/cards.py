"""A palette as a picture: swatches labelled with their hex values and shares."""

import io
from collections.abc import Iterator, Sequence

from PIL import Image, ImageDraw, ImageFont, PngImagePlugin

from quantize.formats.palettes.text import as_hex, write_hex
from quantize.options.checks import Rgb

KEYWORD = "Palette"  # A PNG card lists its colours under this, so its labels are not taken for any.
_SIDE, _FONT_SIZE = 120, 18
_BASELINES = (84, 106)


def _size(count: int) -> tuple[int, int]:
    columns = max(1, min(count, 8 if count <= 64 else 16))
    return columns * _SIDE, max(1, -(-count // columns)) * _SIDE


def _swatches(
    colours: Sequence[Rgb], shares: Sequence[float]
) -> Iterator[tuple[int, int, str, str, dict[int, str]]]:
    """Each one's corner, fill, ink, and lines of text by their height."""
    columns = _size(len(colours))[0] // _SIDE
    for place, (colour, share) in enumerate(zip(colours, shares, strict=True)):
        x, y = place % columns * _SIDE, place // columns * _SIDE
        light = 0.3 * colour[0] + 0.6 * colour[1] + 0.1 * colour[2] > 125
        lines = {y + _BASELINES[0]: as_hex(colour), y + _BASELINES[1]: f"{share:.1%}"}
        yield x, y, as_hex(colour), "black" if light else "white", lines


def write_svg(colours: Sequence[Rgb], shares: Sequence[float]) -> str:
    width, height = _size(len(colours))
    rows = [
        f'<svg xmlns="http://www.w3.org/2000/svg" width="{width}" height="{height}" '
        f'viewBox="0 0 {width} {height}" font-family="sans-serif" font-size="{_FONT_SIZE}" '
        'text-anchor="middle">'
    ]
    for x, y, fill, ink, lines in _swatches(colours, shares):
        rows.append(f'<rect x="{x}" y="{y}" width="{_SIDE}" height="{_SIDE}" fill="{fill}"/>')
        for baseline, text in lines.items():
            rows.append(f'<text x="{x + _SIDE // 2}" y="{baseline}" fill="{ink}">{text}</text>')
    return "\n".join([*rows, "</svg>", ""])


def write_png(colours: Sequence[Rgb], shares: Sequence[float]) -> bytes:
    card = Image.new("RGBA", _size(len(colours)))
    draw, font = ImageDraw.Draw(card), ImageFont.load_default(_FONT_SIZE)
    for x, y, fill, ink, lines in _swatches(colours, shares):
        draw.rectangle((x, y, x + _SIDE - 1, y + _SIDE - 1), fill)
        for baseline, text in lines.items():
            draw.text((x + _SIDE // 2, baseline), text, ink, font, anchor="ms")
    file, notes = io.BytesIO(), PngImagePlugin.PngInfo()
    notes.add_text(KEYWORD, write_hex(colours))
    card.save(file, "PNG", pnginfo=notes)
    return file.getvalue()
