"""Given palettes: the colour that the eye blends, beside Pillow's Floyd-Steinberg."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter
from skimage.color import rgb2lab

import quantize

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
