"""Every option's default and check, written once for the command line and for Python.

Nothing here imports NumPy or Pillow, so help and usage errors stay instant.
"""

import os
from collections.abc import Iterable
from typing import Any, Literal

from quantize.errors import OptionError
from quantize.options.base import Option, Options
from quantize.options.checks import (
    MAX_COLORS,
    Box,
    Rgb,
    box,
    byte_count,
    colour_count,
    colour_list,
    number,
    one_of,
    parse_colour,
)
from quantize.threads import usable_cores

MAX_K = 32  # Where the search for an elbow ends.
MAX_PIXELS = 500_000_000
MAX_STREAMED_PIXELS = 8_000_000_000  # A minute of 1080p, at 60 frames a second.
SPACES = ("rgb", "weighted", "oklab")
ALGORITHMS = ("minibatch", "lloyd")
INITS = ("split", "kmeans++", "random")
DITHERS = ("auto", "none", "floyd-steinberg", "atkinson", "ordered", "blue-noise")
OWN_FORMATS = ("png", "gif", "webp")  # That a file keeps: in place, or if it is an animation.
FORMATS = (*OWN_FORMATS, "bmp")
PALETTE_FORMATS = ("gpl", "ase", "aco", "act", "pal", "hex", "txt", "json", "css", "svg", "png")
PLOT_FORMATS = ("png", "svg")
STYLES = ("theme", "accurate")
USUAL_COLOURS, MOST_THEME_COLOURS = 8, 16  # In a palette, and in one that is a theme by default.
METADATA = ("keep", "strip")
METHODS = ("distance", "cluster", "both", "texture", "all")

Colour = str | Iterable[int]
Count = int | Literal["auto"]


class FitOptions(Options):
    """The k-means controls. `None` leaves a value to `effort`."""

    effort: Option[int, int] = Option(number(int, 1, 5), default=3)
    seed: Option[int, int] = Option(number(int, 0), default=0)
    jobs: Option[int, int | None] = Option(number(int, 1), default=None)
    algorithm: Option[str, str] = Option(one_of(ALGORITHMS), default="minibatch")
    init: Option[str, str] = Option(one_of(INITS), default="split")
    restarts: Option[int, int] = Option(number(int, 1), default=1)
    max_iter: Option[int, int | None] = Option(number(int, 1, 2**31), default=None)
    tol: Option[float, float] = Option(number(float, 0, 1), default=1e-6)
    batch_size: Option[int, int | None] = Option(number(int, 1), default=None)

    @property
    def threads(self) -> int:
        return self.jobs or usable_cores()


class KMeansOptions(FitOptions):
    k: Option[int, int] = Option(number(int, 1), kw_only=False)
    weights: Option[Any, Any] = Option(default=None, kw_only=False)  # One for each point.


class ImageOptions(FitOptions):
    space: Option[str, str] = Option(one_of(SPACES), default="rgb")
    max_pixels: Option[int, int] = Option(number(int, 1), default=MAX_PIXELS)
    page: Option[int, int | None] = Option(number(int, 1), default=None)  # None is the first.


class ElbowOptions(ImageOptions):
    max_k: Option[int, int] = Option(number(int, 1, MAX_COLORS), default=MAX_K)


class ColourOptions(ImageOptions):
    """What every search for a palette takes."""

    colors: Option[Count, Count | None] = Option(colour_count, default=None, kw_only=False)
    keep: Option[str | Iterable[Colour], tuple[Rgb, ...]] = Option(colour_list, default=())

    def _check_together(self) -> None:
        room = self.colors if isinstance(self.colors, int) else MAX_COLORS
        if len(self.keep) > room:
            raise OptionError(f"{len(self.keep)} kept colours do not fit in {room} colours")


class PaletteOptions(ColourOptions):
    style: Option[str, str | None] = Option(one_of(STYLES), default=None)
    drop_outliers: Option[bool, bool] = Option(bool, default=False)
    shared_palette: Option[bool, bool] = Option(bool, default=False)  # A list of images implies it.

    @property
    def count(self) -> int:
        return self.colors if isinstance(self.colors, int) else max(USUAL_COLOURS, len(self.keep))

    @property
    def is_theme(self) -> bool:
        return self.style == "theme" if self.style else self.count <= MOST_THEME_COLOURS


class CompressOptions(ColourOptions):
    quality: Option[float, float | None] = Option(number(float, 0, 100), default=None)
    min_quality: Option[float, float | None] = Option(number(float, 0, 100), default=None)
    max_size: Option[int | str, int | None] = Option(byte_count, default=None)
    dither: Option[str, str] = Option(one_of(DITHERS), default="auto")
    dither_strength: Option[float, float] = Option(number(float, 0, 1), default=1.0)
    linear_light: Option[bool, bool] = Option(bool, default=False)
    palette: Option[Any, Any] = Option(default=None)  # A file, a name, a `Palette` or colours.
    resize: Option[str | tuple[int | None, int | None], Box | None] = Option(box, default=None)
    fps: Option[float, float | None] = Option(number(float, 0.01, 1000), default=None)
    alpha_threshold: Option[int, int | None] = Option(number(int, 0, 255), default=None)
    format: Option[str, str | None] = Option(one_of(FORMATS), default=None)
    metadata: Option[str, str | None] = Option(one_of(METADATA), default=None)
    matte: Option[Colour, Rgb | None] = Option(parse_colour, default=None)
    space: Option[str, str] = Option(one_of(SPACES), default="weighted")

    def _check_together(self) -> None:
        super()._check_together()
        if self.palette is not None and self.colors is not None:
            raise OptionError(
                "a palette sets the number of colours: give palette or colors, not both"
            )
        if self.quality is not None and self.quality < (self.min_quality or 0):
            raise OptionError("min_quality must not be above the quality")


class ReferenceOptions(ImageOptions):
    """What learning the normal colours takes."""

    colors: Option[Count, Count] = Option(colour_count, default=24)
    method: Option[str, str] = Option(one_of(METHODS), default="all")
    tolerance: Option[float, float] = Option(number(float, 0), default=2.0)  # For a palette.
    threshold: Option[float, float | None] = Option(number(float, 0), default=None)
    hidden: Option[bool, bool] = Option(bool, default=False)  # For a folder of references.


class OutlierOptions(ReferenceOptions):
    reference: Option[Any, Any] = Option(default=None)  # Images, a folder of them or a palette.


def is_path(value: object) -> bool:
    return isinstance(value, str | os.PathLike)


def format_of(path: str | os.PathLike[str]) -> str:
    """A path's suffix, in lower case and without the dot."""
    suffix = os.path.splitext(path)[1][1:].lower()
    return "png" if suffix == "apng" else suffix


def format_named(path: str | os.PathLike[str], choices: tuple[str, ...]) -> str:
    """The format that an output's suffix names."""
    if format_of(path) not in choices:
        raise OptionError(f"cannot write {os.fspath(path)}: use .{', .'.join(choices)}")
    return format_of(path)
