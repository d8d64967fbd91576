"""Every option's default and check, written once for the command line and for Python.

Nothing here imports NumPy or Pillow, so help and usage errors stay instant.
"""

import copy
import functools
import math
import numbers
import os
import re
from collections.abc import Callable
from typing import Any, Literal, NamedTuple, Self

from quantize.errors import OptionError
from quantize.threads import usable_cores

MAX_COLORS = 256
MAX_K = 32  # Where the search for an elbow ends.
MAX_PIXELS = 500_000_000
SPACES = ("rgb", "weighted", "oklab")
ALGORITHMS = ("minibatch", "lloyd")
INITS = ("split", "kmeans++", "random")
DITHERS = ("auto", "none", "floyd-steinberg", "atkinson", "ordered")
FORMATS = ("png", "gif", "webp")
PALETTE_FORMATS = ("gpl", "ase", "aco", "act", "pal", "hex", "txt", "json", "css", "svg", "png")
PLOT_FORMATS = ("png", "svg")
METADATA = ("keep", "strip")
METHODS = ("distance", "cluster", "both")

Rgb = tuple[int, int, int]
Check = Callable[[Any], Any]

_SIZE_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


def _number(kind: type, low: float, high: float = math.inf) -> Check:
    noun, accepted = ("whole number", numbers.Integral) if kind is int else ("number", numbers.Real)
    span = f"of {low} or more" if high == math.inf else f"from {low} to {high}"

    def check(value: Any) -> Any:
        try:
            number = kind(value) if isinstance(value, accepted | str) else math.nan
        except ValueError:
            number = math.nan
        if isinstance(value, bool) or not low <= number <= high or number == math.inf:
            raise ValueError(f"must be a {noun} {span}")
        return number

    return check


def _one_of(choices: tuple[str, ...]) -> Check:
    def check(value: Any) -> str:
        if not isinstance(value, str) or value.lower() not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return value.lower()

    return check


def _colour_count(value: Any) -> int | str:
    try:
        return "auto" if str(value).lower() == "auto" else int(_number(int, 1, MAX_COLORS)(value))
    except ValueError as error:
        raise ValueError(f"{error}, or auto") from None


def _byte_count(value: Any) -> int:
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([kmg]i?|)b?", str(value).strip().lower())
    size = int(float(found[1]) * _SIZE_UNITS[found[2]]) if found else 0
    if size < 1:
        raise ValueError("must be a size such as 50000, 100KB or 1.5MiB")
    return size


def parse_share(value: Any) -> float:
    """A share from 0 to 1, or a percentage with its sign."""
    text = str(value).strip()
    try:
        return float(_number(float, 0, 1)(float(text[:-1]) / 100 if text[-1:] == "%" else text))
    except ValueError:
        raise ValueError("must be a share from 0 to 1, or a percentage such as 0.5%") from None


def parse_colour(value: Any) -> Rgb:
    """`#rrggbb` or `#rgb`, with or without the `#`, or three levels."""
    if isinstance(value, str):
        if found := re.fullmatch(r"#?([0-9a-f]{3}|[0-9a-f]{6})", value.strip().lower()):
            digits = found[1] if len(found[1]) == 6 else "".join(2 * digit for digit in found[1])
            value = bytes.fromhex(digits)
        else:
            value = ()
    try:
        red, green, blue = map(_number(int, 0, 255), value)
    except (TypeError, ValueError):
        raise ValueError("must be a colour such as '#e4002b'") from None
    return red, green, blue


def _colour_list(value: Any) -> tuple[Rgb, ...]:
    items = [value] if isinstance(value, str | numbers.Number) else value
    parts = [item.split(",") if isinstance(item, str) else [item] for item in items]
    return tuple(dict.fromkeys(parse_colour(colour) for part in parts for colour in part))


class _Option(NamedTuple):
    default: Any
    check: Check


def _option(default: Any, check: Check = lambda value: value) -> Any:
    return _Option(default, check)


class FitOptions:
    """The k-means controls. `None` leaves a value to `effort`."""

    effort: int = _option(3, _number(int, 1, 5))
    seed: int = _option(0, _number(int, 0))
    jobs: int | None = _option(None, _number(int, 1))
    algorithm: str = _option("minibatch", _one_of(ALGORITHMS))
    init: str = _option("split", _one_of(INITS))
    restarts: int = _option(1, _number(int, 1))
    max_iter: int | None = _option(None, _number(int, 1, 2**31))
    tol: float = _option(1e-6, _number(float, 0, 1))
    batch_size: int | None = _option(None, _number(int, 1))

    def __init__(self, /, **given: Any) -> None:
        if "colours" in given:
            given["colors"] = given.pop("colours")
        vars(self).update({name: option.default for name, option in self.declared().items()})
        self._set(given)

    def __setattr__(self, name: str, value: Any) -> None:
        raise AttributeError("options do not change; `replaced` makes others")

    def replaced(self, **changes: Any) -> Self:
        other = copy.copy(self)
        other._set(changes)
        return other

    @classmethod
    @functools.cache
    def declared(cls) -> dict[str, _Option]:
        members = {name: getattr(cls, name) for name in dir(cls)}
        return {name: member for name, member in members.items() if isinstance(member, _Option)}

    def _set(self, given: dict[str, Any]) -> None:
        for name, value in given.items():
            if (option := self.declared().get(name)) is None:
                raise OptionError(
                    f"unknown option {name}; choose from {', '.join(self.declared())}"
                )
            try:
                vars(self)[name] = option.default if value is None else option.check(value)
            except (TypeError, ValueError) as error:
                shown = value[0] if isinstance(value, tuple) and len(value) == 1 else value
                raise OptionError(f"{name} {error}, not {shown!r}") from None
        self._check_together()

    def _check_together(self) -> None:
        """Refuse a combination that makes no sense."""

    @property
    def threads(self) -> int:
        return self.jobs or usable_cores()


class ImageOptions(FitOptions):
    space: str = _option("rgb", _one_of(SPACES))
    max_pixels: int = _option(MAX_PIXELS, _number(int, 1))
    page: int | None = _option(None, _number(int, 1))  # Of a multi-page TIFF. None is the first.


class ElbowOptions(ImageOptions):
    max_k: int = _option(MAX_K, _number(int, 1, MAX_COLORS))


class ColourOptions(ImageOptions):
    """What every search for a palette takes."""

    colors: int | Literal["auto"] | None = _option(None, _colour_count)
    keep: tuple[Rgb, ...] = _option((), _colour_list)

    def _check_together(self) -> None:
        room = self.colors if isinstance(self.colors, int) else MAX_COLORS
        if len(self.keep) > room:
            raise OptionError(f"{len(self.keep)} kept colours do not fit in {room} colours")


class PaletteOptions(ColourOptions):
    colors: int | Literal["auto"] = _option(8, _colour_count)
    drop_outliers: bool = _option(False, bool)


class CompressOptions(ColourOptions):
    space: str = _option("weighted", _one_of(SPACES))
    dither: str = _option("auto", _one_of(DITHERS))
    dither_strength: float = _option(1.0, _number(float, 0, 1))
    quality: float | None = _option(None, _number(float, 0, 100))
    min_quality: float | None = _option(None, _number(float, 0, 100))
    max_size: int | None = _option(None, _byte_count)
    palette: Any = _option(None)  # A file, a `Palette` or a list of colours.
    format: str | None = _option(None, _one_of(FORMATS))
    metadata: str | None = _option(None, _one_of(METADATA))
    matte: Rgb | None = _option(None, parse_colour)

    def _check_together(self) -> None:
        super()._check_together()
        if self.palette is not None and self.colors is not None:
            raise OptionError(
                "a palette sets the number of colours: give palette or colors, not both"
            )
        if self.quality is not None and self.quality < (self.min_quality or 0):
            raise OptionError("min_quality must not be above the quality")


class OutlierOptions(ImageOptions):
    colors: int | Literal["auto"] = _option(24, _colour_count)
    method: str = _option("both", _one_of(METHODS))
    threshold: float | None = _option(None, _number(float, 0))
    reference: Any = _option(None)  # An image, a folder of them, a palette or a list of those.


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
