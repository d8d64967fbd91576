"""Palettes that have names."""

import itertools


def _greys(count: int) -> str:
    return ",".join(f"#{f'{255 * step // (count - 1):02x}' * 3}" for step in range(count))


NAMED = {
    "bw": _greys(2),
    "gray4": _greys(4),
    "gray16": _greys(16),
    "web": ",".join("#" + "".join(digits) for digits in itertools.product("0369cf", repeat=3)),
    "gameboy": "#0f380f,#306230,#8bac0f,#9bbc0f",
    "pico-8": "#000000,#1d2b53,#7e2553,#008751,#ab5236,#5f574f,#c2c3c7,#fff1e8,"
    "#ff004d,#ffa300,#ffec27,#00e436,#29adff,#83769c,#ff77a8,#ffccaa",
    "epaper-bwr": "#000,#fff,#f00",
    "epaper-6": "#000,#fff,#ff0,#f00,#00f,#0f0",
    "epaper-7": "#000,#fff,#0f0,#00f,#f00,#ff0,#ff8000",
}
