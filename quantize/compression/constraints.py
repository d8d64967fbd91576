"""What a picture's palette has to hold, and how large it may be."""

from typing import NamedTuple

import numpy as np

from quantize.clustering.elbow import palette_size
from quantize.clustering.palette import distinct
from quantize.clustering.summary import summarise_visible
from quantize.errors import InputError
from quantize.formats.picture import Picture
from quantize.options import CompressOptions
from quantize.options.checks import MAX_COLORS
from quantize.pixels import NO_COLOURS, OPAQUE, VISIBLE, among, pack_colours
from quantize.threads import strips

_BLACK, _RED, _WHITE = OPAQUE, OPAQUE | 0xFF, 0xFFFFFFFF


class Constraints(NamedTuple):
    keep: np.ndarray  # Colours that have entries of their own.
    given: np.ndarray | None  # The whole palette, if it is not ours to fit.
    k: int
    keep_hidden: bool = True  # Whether an exact result keeps the colours under alpha 0 apart.

    def least_k(self, transparent: bool) -> int:
        """The fewest entries that keep every promise."""
        fitted = min(self.k, max(1, len(self.keep)) + transparent)
        return fitted if self.given is None else self.k


def constrain(image: Picture, options: CompressOptions) -> Constraints:
    keep, marks = pack_colours(options.keep), _nine_patch_marks(image)
    room = options.colors if isinstance(options.colors, int) else MAX_COLORS
    if len(marks) and len(keep) + len(marks) + 1 < room:
        keep = distinct(keep, marks)
    if (given := given_palette(options)) is not None:
        given = _completed(given, keep, image.pixels)
        return Constraints(keep, given, len(given))
    if options.colors != "auto":
        return Constraints(
            keep, None, room, options.colors is not None or options.metadata == "keep"
        )
    measured = elbow_options(options)
    summary = summarise_visible(image.pixels, measured)
    return Constraints(keep, None, palette_size(summary, measured, len(keep)) + summary.transparent)


def elbow_options(options: CompressOptions) -> CompressOptions:
    """So that `-k auto` finds the k that `quantize elbow` shows."""
    return options.replaced(space="rgb") if options.space == "weighted" else options


def given_palette(options: CompressOptions) -> np.ndarray | None:
    if options.palette is None:
        return None
    from quantize.formats.palettes.files import read_palette  # Most runs need none of its readers.

    return read_palette(options.palette, options)


def transparent_entry(pixels: np.ndarray) -> np.ndarray:
    """An array of one entry. It has the colour under alpha 0, if there is only one."""
    least = pixels.min()
    parts = (pixels[rows] for rows in strips(pixels))
    mixed = least >= VISIBLE or any(((part < VISIBLE) & (part != least)).any() for part in parts)
    return np.array([0 if mixed else least], np.uint32)


def _completed(given: np.ndarray, keep: np.ndarray, pixels: np.ndarray) -> np.ndarray:
    """As given, then any kept colours and any transparent entry that it lacks."""
    palette = np.append(given, keep[~among(keep, given)])
    if given.min() >= VISIBLE > pixels.min():
        palette = np.append(palette, transparent_entry(pixels))
    if len(palette) > MAX_COLORS:
        raise InputError("the palette has no room left for transparency or for kept colours")
    return palette


def _nine_patch_marks(image: Picture) -> np.ndarray:
    """The colours in the border of an Android nine-patch, which its tools need to be exact.

    Such a border is transparent or white, with black marks along the top and the left, and perhaps
    red ones.
    """
    pixels = image.pixels
    if min(pixels.shape) < 3 or image.timing or VISIBLE <= pixels[0, 0] < _WHITE:
        return NO_COLOURS
    sides = pixels[0], pixels[:, 0], pixels[-1], pixels[:, -1]
    if not all((side == _BLACK).any() for side in sides[:2]):
        return NO_COLOURS
    border = np.concatenate(sides)
    marks = np.array([_BLACK, _RED, _WHITE if pixels[0, 0] == _WHITE else _RED], np.uint32)
    if not among(border[border >= VISIBLE], marks).all():
        return NO_COLOURS
    return distinct(marks[among(marks, border)])
