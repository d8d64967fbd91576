"""`quantize.compress`: the stages, in order."""

import functools

from quantize.compression.analyse import analyse
from quantize.compression.candidate import Candidate
from quantize.compression.constraints import constrain
from quantize.compression.palette import FittedPalette, fit_palette
from quantize.compression.prepare import output_format, prepare
from quantize.compression.rate_control import needs_search, search, starting_point
from quantize.compression.remap import default_parameters, remap, remap_exactly
from quantize.compression.result import Compressed
from quantize.errors import naming
from quantize.formats.decoding.reader import ImageLike, read_picture
from quantize.formats.picture import Picture
from quantize.options import CompressOptions
from quantize.options.base import with_options


@with_options(CompressOptions)
def compress(image: ImageLike, options: CompressOptions) -> Compressed:
    """Rebuild an image from a palette. The keywords are the options of `quantize compress`."""
    with naming(image):
        return compress_picture(read_picture(image, options, with_source=True), options)


def compress_picture(picture: Picture, options: CompressOptions) -> Compressed:
    best = quantise(picture, options.replaced(format=output_format(picture, options)))
    return Compressed(picture, options, best, functools.partial(compress_picture, picture))


def quantise(picture: Picture, options: CompressOptions) -> Candidate:
    image = prepare(picture, options)
    constraints = constrain(image, options)
    lossless = remap_exactly(image, constraints)
    exact = lossless and Candidate(image, lossless, options, image.pixels)
    if exact and not needs_search(exact, options):
        return exact
    stats = analyse(image, options)

    def fit(k: int) -> FittedPalette:
        return fit_palette(image, stats, constraints._replace(k=k), options)

    def render(lambda_: float, palette: FittedPalette, bounded: bool) -> Candidate:
        tone_first = default.mixing and lambda_ <= default.lambda_
        parameters = default._replace(lambda_=0 if tone_first else lambda_)
        remapped = remap(
            image, stats, constraints, palette.entries, parameters, options, bounded=bounded
        )
        return Candidate(image, remapped, options, stats.pixels)

    full = fit(constraints.k)
    default = default_parameters(full, stats, options)
    start = starting_point(default.lambda_, full, stats, constraints)
    return search(fit, render, start, exact, options)
