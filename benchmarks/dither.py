"""Given palettes: the colour that the eye blends, beside Pillow's Floyd-Steinberg."""

from functools import partial
from pathlib import Path

import numpy as np
from PIL import Image, ImageDraw
from scipy.ndimage import gaussian_filter
from skimage.color import rgb2lab

import quantize
from benchmarks.tools import levels, race, table

NAMES = ("bw", "gray4", "gameboy", "epaper-bwr", "epaper-6", "epaper-7", "pico-8")
LEARNT = (4, 16, 32, 64)
DITHERS = ("auto", "floyd-steinberg", "ordered", "blue-noise")


def blurred_error(image, drawn):
    first, second = (rgb2lab(gaussian_filter(one / 255, (2, 2, 0))) for one in (image, drawn))
    return np.linalg.norm(first - second, axis=2).mean()


def by_pillow(image, palette):
    holder = Image.new("P", (1, 1))
    holder.putpalette(palette.tobytes())
    return Image.fromarray(image).quantize(palette=holder)


def errors(image, options, dithers=DITHERS):
    """Pillow's with the same palette, then ours."""
    results = [quantize.compress(image, dither=dither, **options) for dither in dithers]
    peer = np.asarray(by_pillow(image, results[0].palette).convert("RGB"))
    drawn = (result.palette[result.indices] for result in results)
    return [blurred_error(image, one) for one in (peer, *drawn)]


def run(bench):
    import epaper_dithering as epaper

    photos, rows = [levels(path) for path in bench.files("kodak")[1::3]], []
    for palette in (*NAMES, *LEARNT):
        options = {"palette" if palette in NAMES else "colors": palette}
        peer, *ours = np.mean([errors(photo, options) for photo in photos], axis=0)
        rows.append(
            [f"`{palette}`" if palette in NAMES else f"`-k {palette}`", peer, *(ours / peer)]
        )
    rows.append(["Mean", "", *np.mean([row[2:] for row in rows], axis=0)])
    table(["Palette", "Pillow's error", *(f"`{name}`" for name in DITHERS)], rows)
    rows = []
    for megapixels in (0.4, 2.5):
        image = levels(bench.photo(megapixels))
        inks = quantize.compress(image[:8, :8], palette="epaper-6").palette
        ours = [partial(quantize.compress, image, palette="epaper-6", dither=d) for d in DITHERS]
        scheme, mode = epaper.ColorScheme.BWGBRY, epaper.DitherMode.FLOYD_STEINBERG
        peer = partial(epaper.dither_image, Image.fromarray(image), scheme, mode=mode)
        rows.append(
            [megapixels, *1000 * np.array(race(*ours, partial(by_pillow, image, inks), peer))]
        )
    table(["ms at MP", *(f"`{name}`" for name in DITHERS), "Pillow", "`epaper-dithering`"], rows)
    if bench.figures:
        sheet().save(bench.figures / "dithers.png", optimize=True)


def sheet():
    """The sample scene in each dither, with three palettes."""
    names, palettes = ("none", "atkinson", *DITHERS), ("bw", "epaper-7", "pico-8")
    scene = Path(__file__).parents[1] / "images/scene.png"
    height, width = quantize.compress(scene, 2, resize="200x200").indices.shape
    page = Image.new("RGB", (3 * (width + 4), len(names) * (height + 16)), "white")
    for row, name in enumerate(names):
        ImageDraw.Draw(page).text((2, row * (height + 16) + 2), name, "black")
        for column, palette in enumerate(palettes):
            result = quantize.compress(scene, palette=palette, dither=name, resize="200x200")
            page.paste(result.to_pil(), (column * (width + 4), row * (height + 16) + 16))
    return page.resize((2 * page.width, 2 * page.height), Image.Resampling.NEAREST)
