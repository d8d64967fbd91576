"""Checks of single values. Each returns the value in one form, or raises `ValueError`."""

import contextlib
import math
import numbers
import re
from collections.abc import Callable
from typing import Any

MAX_COLORS = 256

Rgb = tuple[int, int, int]
Box = tuple[int | None, int | None]  # A width and a height. None is any.
Check = Callable[[Any], Any]

_SIZE_UNITS = {"": 1, "k": 10**3, "m": 10**6, "g": 10**9, "ki": 2**10, "mi": 2**20, "gi": 2**30}


def number(kind: type, low: float, high: float = math.inf) -> Check:
    noun, accepted = ("whole number", numbers.Integral) if kind is int else ("number", numbers.Real)
    span = f"of {low} or more" if high == math.inf else f"from {low} to {high}"

    def check(value: Any) -> Any:
        try:
            parsed = kind(value) if isinstance(value, accepted | str) else math.nan
        except ValueError:
            parsed = math.nan
        if isinstance(value, bool) or not low <= parsed <= high or parsed == math.inf:
            raise ValueError(f"must be a {noun} {span}")
        return parsed

    return check


def one_of(choices: tuple[str, ...]) -> Check:
    def check(value: Any) -> str:
        if not isinstance(value, str) or value.lower() not in choices:
            raise ValueError(f"must be one of {', '.join(choices)}")
        return value.lower()

    return check


def colour_count(value: Any) -> int | str:
    try:
        return "auto" if str(value).lower() == "auto" else int(number(int, 1, MAX_COLORS)(value))
    except ValueError as error:
        raise ValueError(f"{error}, or auto") from None


def byte_count(value: Any) -> int:
    found = re.fullmatch(r"(\d+\.?\d*|\.\d+) *([kmg]i?|)b?", str(value).strip().lower())
    size = int(float(found[1]) * _SIZE_UNITS[found[2]]) if found else 0
    if size < 1:
        raise ValueError("must be a size such as 50000, 100KB or 1.5MiB")
    return size


def box(value: Any) -> Box:
    sides = (
        re.split("[x\N{MULTIPLICATION SIGN}]", value.lower()) if isinstance(value, str) else value
    )
    with contextlib.suppress(TypeError, ValueError):
        width, height = (None if side in ("", None) else number(int, 1)(side) for side in sides)
        if width or height:
            return width, height
    raise ValueError("must be a box such as 800x480, 800x or x480")


def parse_share(value: Any) -> float:
    """A share from 0 to 1, or a percentage with its sign."""
    text = str(value).strip()
    try:
        return float(number(float, 0, 1)(float(text[:-1]) / 100 if text[-1:] == "%" else text))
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
        red, green, blue = map(number(int, 0, 255), value)
    except (TypeError, ValueError):
        raise ValueError("must be a colour such as '#e4002b'") from None
    return red, green, blue


def colour_list(value: Any) -> tuple[Rgb, ...]:
    items = [value] if isinstance(value, str | numbers.Number) else value
    parts = [item.split(",") if isinstance(item, str) else [item] for item in items]
    return tuple(dict.fromkeys(parse_colour(colour) for part in parts for colour in part))


def fitted_size(size: tuple[int, ...], box: Box | None) -> tuple[int, int]:
    """The width and height that fit the box, in the same shape and no larger."""
    (width, height), (wide, high) = size, box or (None, None)
    scale = min(1, (wide or width) / width, (high or height) / height)
    return max(1, round(width * scale)), max(1, round(height * scale))
