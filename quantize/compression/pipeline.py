"""`quantize.compress`: the stages, in order."""

import functools
from collections.abc import Sequence

import numpy as np

from quantize.compression.candidate import Candidate
from quantize.compression.palette import FittedPalette, fit_palette
from quantize.compression.prepare import output_format, prepare
from quantize.compression.rate_control import Sample, needs_search, search, starting_point
from quantize.compression.remap import default_parameters
from quantize.compression.result import Compressed
from quantize.compression.stages import Stages, stages_of
from quantize.errors import InputError, naming
from quantize.formats.decoding.reader import ImageLike, stream_picture
from quantize.formats.picture import Picture
from quantize.jit import cache
from quantize.options import CompressOptions
from quantize.options.base import with_options

_GRAPHIC_KERNELS = (
    "ssimulacra2.compare",
    "deflate_search.parse",
    "deflate_search.link",
    "local_error.measure_blocks",
    "local_error.combine",
    "histogram.mark_used",
    "histogram.renumber",
)


@with_options(CompressOptions)
def compress(image: ImageLike | Sequence[ImageLike], options: CompressOptions) -> Compressed:
    """Rebuild an image from a palette. The keywords are the options of `quantize compress`.

    With `fps`, a list of images is the frames of an animation.
    """
    if isinstance(image, list | tuple) or (isinstance(image, np.ndarray) and image.ndim == 4):
        from quantize.formats.decoding.sequence import join_frames

        if options.fps is None:
            raise InputError("a list is the frames of an animation, and needs fps")
        return compress_picture(join_frames(list(image), options.fps, options), options)
    with naming(image):
        return compress_picture(stream_picture(image, options), options)


def compress_picture(picture: Picture, options: CompressOptions) -> Compressed:
    best = quantise(picture, options.replaced(format=output_format(picture, options)))
    return Compressed(picture, options, best, compress_picture)


def quantise(picture: Picture, options: CompressOptions) -> Candidate:
    stages = stages_of(prepare(picture, options), options)
    exact = stages.exact()
    if exact and not needs_search(exact, options):
        return exact
    image, constraints, stats = stages.image, stages.constraints, stages.stats

    if stats.graphic and options.format != "gif":
        cache.expect(*_GRAPHIC_KERNELS)

    def fit(k: int) -> FittedPalette:
        return fit_palette(image, stats, constraints._replace(k=k), options)

    def render(part: Stages, lambda_: float, palette: FittedPalette, bounded: bool) -> Candidate:
        tone_first = default.mixing and lambda_ <= default.lambda_
        parameters = default._replace(lambda_=0 if tone_first else lambda_)
        return part.render(palette.entries, parameters, bounded)

    def sample() -> Sample | None:
        if not (part := stages.sample()):
            return None
        return Sample(functools.partial(render, part), part.image.pixels.size / image.pixels.size)

    full = fit(constraints.k)
    default = default_parameters(image, full, stats, options)
    start = starting_point(default.lambda_, full, stats, constraints)
    return search(fit, functools.partial(render, stages), sample, start, exact, options)
