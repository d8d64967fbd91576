"""Palettes as text: GIMP, JASC, hex lists, Paint.NET and JSON.

Readers take the text and give RGBA levels. A `ValueError` says what is wrong, and on which line.
"""

import json
import re
from collections.abc import Iterator, Sequence
from typing import Any

from quantize.options.checks import Rgb, parse_colour

Rgba = tuple[int, ...]

_HEX = re.compile(r"(?:#|0x)?([0-9a-f]{3}|[0-9a-f]{6}|[0-9a-f]{8})", re.IGNORECASE)
# A leading `#` opens a comment unless what follows could be a mistyped colour.
_COMMENT = re.compile(r";|//|#(?:$|\W|(?![0-9a-f]{3,8}\b)\D+\s|[^\x00-\x7f])", re.IGNORECASE)
_LEVELS = re.compile(r"(\d{1,3})[\s,;]+(\d{1,3})[\s,;]+(\d{1,3})(?:$|[\s,;#])(.*)")


def as_hex(colour: Rgb) -> str:
    return "#" + bytes(colour).hex()


def as_records(colours: Sequence[Rgb], shares: Sequence[float]) -> list[dict[str, Any]]:
    pairs = zip(colours, shares, strict=True)
    return [{"hex": as_hex(colour), "rgb": list(colour), "share": share} for colour, share in pairs]


def _lines(text: str) -> Iterator[tuple[int, str]]:
    """Numbered lines, without blanks and comments."""
    for number, line in enumerate(re.split(r"\r\n?|\n", text), 1):
        if (line := line.strip()) and not _COMMENT.match(line):
            yield number, line


def _refusal(number: int, line: str, expected: str) -> ValueError:
    return ValueError(f"line {number}: expected {expected}, not {line[:40]!r}")


def hex_colour(word: str, alpha_first: bool = False) -> Rgba | None:
    if not (found := _HEX.fullmatch(word)):
        return None
    if len(found[1]) < 8:
        return (*parse_colour(found[1]), 255)
    levels = bytes.fromhex(found[1])
    return tuple(levels[1:] + levels[:1] if alpha_first else levels)


def _levels(number: int, line: str, with_alpha: bool) -> Rgba:
    if found := _LEVELS.match(line):
        alpha = re.match(r"\s*(\d{1,3})\b", found[4]) if with_alpha else None
        colour = (*map(int, found.groups()[:3]), int(alpha[1]) if alpha else 255)
        if max(colour) <= 255:
            return colour
    raise _refusal(number, line, "red, green and blue from 0 to 255")


def _after_title(text: str, title: str) -> list[tuple[int, str]]:
    lines = [(number, line) for number, line in _lines(text) if line[0] != "#"]
    number, first = lines[0] if lines else (1, "")
    if first.lower().split() != title.lower().split():
        raise _refusal(number, first, repr(title))
    return lines[1:]


def read_gpl(text: str) -> list[Rgba]:
    colours, with_alpha = [], False
    for number, line in _after_title(text, "GIMP Palette"):
        if field := re.match(r"(name|columns|channels)\s*:(.*)", line.lower()):
            with_alpha |= field[1] == "channels" and "rgba" in field[2]  # As Aseprite writes it.
        else:
            colours.append(_levels(number, line, with_alpha))
    return colours


def write_gpl(colours: Sequence[Rgb], name: str) -> str:
    rows = [f"{r:3} {g:3} {b:3}\t{as_hex((r, g, b))}\n" for r, g, b in colours]
    name = " ".join("".join(c if c.isprintable() else " " for c in name).split())
    return f"GIMP Palette\nName: {name}\nColumns: 0\n#\n" + "".join(rows)


def read_pal(text: str) -> list[Rgba]:
    lines = _after_title(text, "JASC-PAL")
    number, count = lines[1] if len(lines) > 1 else (3, "")
    if not (stated := re.match(r"(\d{1,9})\s*(?:$|[#;/])", count)):
        raise _refusal(number, count, "the number of colours")
    colours = [_levels(number, line, with_alpha=True) for number, line in lines[2:]]
    if len(colours) != int(stated[1]):
        raise ValueError(f"line {number}: {stated[1]} colours are promised, {len(colours)} follow")
    return colours


def write_pal(colours: Sequence[Rgb]) -> str:
    rows = [f"{red} {green} {blue}" for red, green, blue in colours]
    return "\r\n".join(["JASC-PAL", "0100", str(len(colours)), *rows, ""])


def read_hex(text: str, alpha_first: bool = False) -> list[Rgba]:
    """A line is a colour, perhaps with a name after it, or several colours."""
    colours: list[Rgba] = []
    for number, line in _lines(text):
        words = re.findall(r"""[^\s,;"']+""", re.split(r"\s;|//|\s#\s", line)[0]) or [line]
        found = [hex_colour(word, alpha_first) for word in words]
        decimal = len(words) == 3 and all(word.isdigit() and len(word) < 4 for word in words)
        marked = all(word[0] == "#" for word in words)
        several = all(found) and (marked or len(set(map(len, words))) == 1)
        if found[0] is None or decimal or (marked and not several and re.search(r"\d", words[-1])):
            raise _refusal(number, line, "a hex colour such as e4002b")
        colours += filter(None, found if several else found[:1])
    return colours


def write_hex(colours: Sequence[Rgb]) -> str:
    return "".join(f"{as_hex(colour)[1:]}\n" for colour in colours)


def write_txt(colours: Sequence[Rgb]) -> str:
    rows = [f"FF{as_hex(colour)[1:].upper()}" for colour in colours]
    return "\r\n".join(["; paint.net Palette File", *rows, ""])


def read_list(items: Any) -> list[Rgba]:
    """Each item is a hex colour, three or four levels, or an object with `hex` or `rgb`."""
    colours = []
    for number, item in enumerate(items, 1):
        value = item.get("hex", item.get("rgb")) if isinstance(item, dict) else item
        colour = hex_colour(value.strip()) if isinstance(value, str) else None
        if isinstance(value, list | tuple) and len(value) in (3, 4):
            colour = (*value, 255)[:4] if all(level in range(256) for level in value) else None
        if colour is None:
            raise ValueError(
                f"colour {number} is neither hex nor levels from 0 to 255: {item!r:.40}"
            )
        colours.append(colour)
    return colours


def read_json(text: str) -> list[Rgba]:
    try:
        content = json.loads(text)
    except json.JSONDecodeError as error:
        raise ValueError(f"line {error.lineno}: not valid JSON ({error.msg})") from None
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    if isinstance(content, dict):
        content = content.get("colors", content.get("colours", content))
    if not isinstance(content, list | dict):
        raise ValueError("line 1: expected a list of colours")
    return read_list(content.values() if isinstance(content, dict) else content)


def write_json(colours: Sequence[Rgb], shares: Sequence[float], roles: dict[str, str]) -> str:
    rows = ",\n".join(f"  {json.dumps(record)}" for record in as_records(colours, shares))
    return f'{{"colors": [\n{rows}\n], "roles": {json.dumps(roles)}}}\n'
