"""What the fit and the remap need to know of a picture, whatever the size of the palette."""

from typing import NamedTuple

import numpy as np

from quantize.clustering.core import Points
from quantize.clustering.summary import ColourSummary, summarise
from quantize.colour.histogram import UNIFORM
from quantize.colour.masking import masking_weights
from quantize.colour.spaces import SPACES, project
from quantize.formats.picture import Picture
from quantize.kernels.histogram import Weights
from quantize.options import CompressOptions
from quantize.pixels import VISIBLE

_ERROR_SAMPLE = 1024


class Statistics(NamedTuple):
    weights: Weights  # How much an error shows in each place.
    colours: ColourSummary
    flat_share: float  # How much of the picture is flat or wholly transparent.
    sample: Points  # On which a palette's error is measured.


def analyse(image: Picture, options: CompressOptions) -> Statistics:
    pixels = image.pixels
    weights = masking_weights(pixels, options.threads) if options.space == "weighted" else UNIFORM
    colours = summarise(pixels, options, weights)
    transparent_share = np.mean(pixels[::7, ::5] < VISIBLE) if colours.transparent else 0
    flat_share = float(min(1, colours.flat_shares.sum() + transparent_share))
    sample, sample_weights = colours.sample(_ERROR_SAMPLE)
    points = Points(project(sample, SPACES[options.space]), sample_weights)
    return Statistics(weights, colours, flat_share, points)
