"""Text for people. Whatever a file is called, its name stays plain text on one line."""

import os
import sys
import unicodedata

import click

# Controls, marks that reorder text, and undecodable bytes.
_UNSAFE = ("Cc", "Cf", "Cs", "Zl", "Zp")


def plain(text: str) -> str:
    return "".join(ascii(c)[1:-1] if unicodedata.category(c) in _UNSAFE else c for c in text)


def print_line(text: str, *, aside: bool = False) -> None:
    """One line on standard output, or `aside` on standard error."""
    stream = sys.stderr if aside else sys.stdout
    encoding = stream.encoding or "utf-8"
    click.echo(plain(text).encode(encoding, "backslashreplace").decode(encoding), stream)


def print_error(text: str) -> None:
    print_line(f"quantize: {text}", aside=True)


def coloured() -> bool:
    return sys.stdout.isatty() and not os.environ.get("NO_COLOR")


def size(count: float) -> str:
    for unit, scale in (("GB", 1e9), ("MB", 1e6), ("KB", 1e3)):
        if abs(count) >= scale:
            return f"{count / scale:.1f} {unit}"
    return f"{count:.0f} B"


def counted(count: int, noun: str) -> str:
    return f"{count:,} {noun}{'' if count == 1 else 's'}"


def change(before: int, after: int) -> str:
    verdict = (
        f"{1 - after / before:.0%} smaller" if after <= before else f"grew {after / before - 1:.0%}"
    )
    return f"{size(before)} -> {size(after)} ({verdict})"
