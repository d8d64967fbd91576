"""Palettes as style sheets. tinycss2 parses them, and ColorAide reads the colours."""

from collections.abc import Sequence
from typing import Any

from quantize.formats.palettes.text import Rgba, as_hex, hex_colour
from quantize.options.checks import Rgb

_NO_COLOURS = ("transparent", "currentcolor")
# After this comment, these are no entries of the palette.
_ROLES_COMMENT = " Roles, not entries "
_ROLES = ("--color-dominant", "--color-accent", "--color-background", "--color-text")


def read_css(text: str) -> list[Rgba]:
    """Every declaration whose whole value is a colour, at any depth."""
    import tinycss2

    colours, roles = [], set[str]()
    try:
        waiting = tinycss2.parse_blocks_contents(text)[::-1]
        while waiting:
            node = waiting.pop()
            if node.type == "comment" and node.value.split() == _ROLES_COMMENT.split():
                roles = set(_ROLES)
            elif node.type == "declaration" and node.name in roles:
                roles.remove(node.name)
            elif node.type == "declaration":
                colours.append(_colour([part for part in node.value if part.type != "comment"]))
            elif getattr(node, "content", None):
                waiting += tinycss2.parse_blocks_contents(node.content)[::-1]
    except RecursionError:
        raise ValueError("it is nested too deeply") from None
    return list(filter(None, colours))


def _colour(tokens: list[Any]) -> Rgba | None:
    """One beyond sRGB is clipped, as browsers do."""
    import tinycss2
    from coloraide import Color

    value = tinycss2.serialize(tokens).replace("/**/", "").strip().lower()
    if len(value) >= 6 and not value.isdigit() and (bare := hex_colour(value)):
        return bare
    if value in _NO_COLOURS or not (found := Color.match(value, fullmatch=True)):
        return None
    colour = found.color.convert("srgb").clip()
    levels = (*colour.coords(nans=False), colour.alpha(nans=False))
    return tuple(int(255 * level + 0.5 + 1e-9) for level in levels)


def write_css(colours: Sequence[Rgb], roles: dict[str, str]) -> str:
    rows = [f"  --color-{number}: {as_hex(colour)};\n" for number, colour in enumerate(colours, 1)]
    rows += [f"  /*{_ROLES_COMMENT}*/\n"] * bool(roles)
    rows += [f"  --color-{name}: {colour};\n" for name, colour in roles.items()]
    return ":root {\n" + "".join(rows) + "}\n"
