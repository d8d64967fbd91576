"""Showing outliers: an overlay and a heat map."""

from collections.abc import Sequence

import numpy as np
from PIL import Image, ImageDraw, ImageFont

from quantize.outliers.regions import Region
from quantize.pixels import OPAQUE, pack, unpack
from quantize.threads import strips

_DIMMING = 0.4
_MARK, _MARK_EDGE = (255, 224, 0), (0, 0, 0)
_MOST_MARKS = 30  # More would hide the picture. The other flagged pixels stay bright.
_HEAT = ((0, 0, 12), (50, 20, 110), (210, 50, 60), (255, 190, 40), (255, 255, 230))


def draw_overlay(pixels: np.ndarray, mask: np.ndarray, regions: Sequence[Region]) -> Image.Image:
    """The picture dimmed, but for flagged pixels, with a numbered box around each region."""
    image = Image.new("RGB", pixels.shape[::-1])
    for rows in strips(pixels):
        part = Image.fromarray(unpack(pixels[rows]))
        dimmed = Image.new("RGB", part.size, (128, 128, 128))
        dimmed.paste(part, mask=part)
        shown = pack(
            np.asarray(dimmed.point([round(level * _DIMMING) for level in range(256)] * 3))
        )
        np.copyto(shown, pixels[rows] | OPAQUE, where=mask[rows])
        image.paste(Image.fromarray(unpack(shown)), (0, rows.start))
    draw, line = ImageDraw.Draw(image), max(1, round(max(image.size) / 500))
    font = ImageFont.load_default(max(11, 8 * line))
    for number, region in reversed(list(enumerate(regions[:_MOST_MARKS], 1))):
        left, top, right, bottom = np.add(region.box, np.array([-4, -4, 3, 3]) * line).tolist()
        for ink, grow in ((_MARK_EDGE, 1), (_MARK, 0)):
            draw.rectangle(
                (left - grow, top - grow, right + grow, bottom + grow),
                outline=ink,
                width=line + 2 * grow,
            )
        place = min(max(left, 1), image.width - 16 * line), max(top - 2, 9 * line + 3)
        draw.text(place, str(number), _MARK, font, "ls", stroke_width=1, stroke_fill=_MARK_EDGE)
    return image


def draw_heat(scores: np.ndarray, threshold: float) -> Image.Image:
    """From black at 0, through red at the threshold, to white at twice that."""
    levels = np.empty(scores.shape, np.uint8)
    for rows in strips(scores):
        levels[rows] = np.minimum(scores[rows] * (127.5 / max(threshold, 1e-6)), 255)
    image, stops = Image.fromarray(levels), np.linspace(0, 255, len(_HEAT))
    ramp = [np.interp(np.arange(256), stops, channel) for channel in np.transpose(_HEAT)]
    image.putpalette(np.transpose(ramp).astype(np.uint8).tobytes())
    return image
