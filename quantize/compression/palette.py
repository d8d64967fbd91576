"""The palette of one picture or of many, with its transparent entry and in a good order."""

from typing import NamedTuple

import numpy as np

from quantize.clustering import core
from quantize.clustering.elbow import palette_size
from quantize.clustering.grid import assign
from quantize.clustering.palette import distinct, fit_entries
from quantize.clustering.pooling import Pool
from quantize.clustering.summary import ColourSummary
from quantize.colour.spaces import SPACES, project
from quantize.compression.analyse import Statistics
from quantize.compression.constraints import Constraints, elbow_options, transparent_entry
from quantize.compression.palette_order import ordered
from quantize.errors import InputError
from quantize.formats.picture import Picture
from quantize.options import CompressOptions
from quantize.options.checks import MAX_COLORS
from quantize.pixels import NO_COLOURS, pack_colours

# From so many colours an animation spares a transparent entry for "as in the frame before".
_SPARE_FROM = 32
_BESIDE_SHADOW = 24  # A shadow has entries of its own while so many are left for the rest.
_REFINED = 0.85  # What the k-means leaves of the error that merging entries adds.
_LEAST_DETAIL = 0.02  # The share of a picture that is taken not to be flat, at the least.


class FittedPalette(NamedTuple):
    entries: np.ndarray  # Packed pixels.
    error: float  # The weighted squared error of the nearest entry, for a pixel that is not flat.
    features: np.ndarray  # Entries x 4.
    weights: np.ndarray  # What each serves, in the same units.

    def error_curve(self) -> np.ndarray:
        """For k from 1 up: about the error that a palette of that size would have."""
        return self.error + _REFINED * core.ward_costs(self.features, self.weights)


def fit_palette(
    image: Picture, stats: Statistics, constraints: Constraints, options: CompressOptions
) -> FittedPalette:
    """Of `constraints.k` entries, or the given one."""
    keep, entries, k, _ = constraints
    if entries is None:
        spare = image.timing and k >= _SPARE_FROM and k > len(keep)
        clear = (
            transparent_entry(image.pixels) if spare or stats.colours.transparent else NO_COLOURS
        )
        if len(keep) + len(stats.shadow) + _BESIDE_SHADOW <= k:
            keep = distinct(keep, stats.shadow)
        entries = ordered(_fit(stats.colours, k, keep, clear, options), image.pixels)
    features = project(entries, SPACES[options.space]).T
    labels, squares = assign(stats.sample.planes, features)
    weights = stats.sample.weights / (image.pixels.size * max(1 - stats.flat_share, _LEAST_DETAIL))
    served = np.bincount(labels, weights, len(entries))
    return FittedPalette(entries, float(np.dot(squares, weights)), features, served)


def shared_palette(pool: Pool, options: CompressOptions) -> np.ndarray:
    colours, keep = pool.summary(options.seed), pack_colours(options.keep)
    clear = np.zeros(int(colours.transparent), np.uint32)
    k = options.colors or MAX_COLORS
    if k == "auto":
        k = palette_size(colours, elbow_options(options), len(keep)) + len(clear)
    return ordered(_fit(colours, k, keep, clear, options), np.zeros((1, 1), np.uint32))


def _fit(
    colours: ColourSummary, k: int, keep: np.ndarray, clear: np.ndarray, options: CompressOptions
) -> np.ndarray:
    """Transparency counts inside k, unless it would be all that is left of a visible picture."""
    if len(clear) and k == len(keep):
        raise InputError(f"{k} kept colours leave no entry for its transparent pixels")
    visible = fit_entries(colours, max(1, k - len(clear)), options, keep)
    return np.concatenate([visible, clear])[:k]
