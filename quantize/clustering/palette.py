"""From a picture's colours to a palette: the k-means, and the promises that a palette keeps.

Kept colours and flat areas are exact, opaque pixels have opaque entries, and the entries are
distinct.
"""

import math

import numpy as np

from quantize.clustering import core
from quantize.clustering.core import Points
from quantize.clustering.grid import assign
from quantize.clustering.summary import ColourSummary, Flats
from quantize.colour.spaces import SPACES, project, to_pixels
from quantize.options import ImageOptions
from quantize.pixels import NO_COLOURS, OPAQUE, is_opaque

# A small picture repays only a small sample: by effort, this share of its pixels.
_SAMPLED, _LEAST_SAMPLE = {1: 0.03, 2: 0.05, 3: 0.075, 4: 0.5, 5: 1.0}, 4096
_FLAT_ENTRIES = 0.7  # Every flat colour is locked while they take at most this share of k.
_GRAPHIC_SAMPLE = 3  # Times as many for a graphic, whose rare colours matter more.
_MAJORITY = 0.6  # A colour becomes the entry of a cluster in which it has this much weight.
# During the fit, translucent colours lie this many levels of alpha further from the opaque ones,
# so that few clusters hold both. One that does is opaque from this share of its weight.
_ALPHA_GAP, _OPAQUE_SHARE = 5, 0.1
# The eye finds a small patch of a lone colour, whatever its area. In the weighted space, seeding
# raises light points towards this share of the mean weight, by up to this factor.
_ACCENT_WEIGHT, _ACCENT_GAIN = 0.25, 48.0
# One that is lost all the same is locked, if its squared error is above this and so many times the
# mean, and it has about ten pixels.
_ACCENT_ERROR, _ACCENT_RATIO, _LEAST_ACCENT, _ENTRIES_PER_ACCENT = 70.0**2, 50, 0.3, 8
_ACCENTS_UP_TO = 64  # With more entries, seeding is enough.


def fit_entries(
    colours: ColourSummary, k: int, options: ImageOptions, keep: np.ndarray = NO_COLOURS
) -> np.ndarray:
    """Up to k distinct entries for the visible pixels, the kept ones first."""
    if colours.exact is not None and len(every := distinct(keep, colours.exact)) <= k:
        return every
    if len(keep) >= k:
        return keep
    space, graphic = (
        SPACES[options.space],
        colours.exact is not None or len(colours.flats.colours) > 0,
    )
    room = k - len(keep)
    locked = distinct(keep, _flats_within(colours.flats, room, colours.flats.large[: room // 2]))

    def features(pixels: np.ndarray) -> np.ndarray:
        planes = project(pixels, space)
        planes[3] -= (pixels < OPAQUE) * np.float32(_ALPHA_GAP * space.alpha)
        return planes

    enough = max(
        _LEAST_SAMPLE,
        colours.pixels
        * _SAMPLED[options.effort]
        * (_GRAPHIC_SAMPLE if colours.flats.shares.sum() > 0.1 or colours.transparent else 1),
    )
    scale = 1 if options.algorithm == "lloyd" else min(1, enough / core.sample_size(k, options))
    seeding_size = int(core.seeding_size(k, options) * scale**0.5)
    sample, weights = colours.sample(int(core.sample_size(k, options) * scale))
    few, few_weights = colours.sample(seeding_size)
    if options.space == "weighted":
        floor = _ACCENT_WEIGHT * few_weights.sum() / seeding_size
        few_weights = np.maximum(few_weights, np.minimum(few_weights * _ACCENT_GAIN, floor))
    points = Points(features(sample), weights)
    fit = core.cluster(points, Points(features(few), few_weights), k, options, features(locked).T)
    if (
        options.space == "weighted"
        and k <= _ACCENTS_UP_TO
        and len(accents := _accents(points, fit.centroids, len(locked)))
    ):
        locked, few_points = distinct(locked, sample[accents]), Points(features(few), few_weights)
        fit = core.cluster(points, few_points, k, options, features(locked).T)
    centroids, opaque = fit.centroids.copy(), np.full(k, is_opaque(sample))
    if graphic or not opaque.all():
        labels = assign(points.planes, centroids)[0]
        totals = np.bincount(labels, weights, k) + 1e-30
    if not opaque.all():
        centroids[:, 3] = np.bincount(labels, weights * project(sample, space)[3], k) / totals
        shares = np.bincount(labels, weights * (sample >= OPAQUE), k) / totals
        opaque = shares >= _OPAQUE_SHARE
        if shares.any() and not ((locked >= OPAQUE).any() or opaque[len(locked) :].any()):
            opaque[len(locked) + shares[len(locked) :].argmax()] = True
    palette = to_pixels(centroids, space)
    if graphic:
        own, first, which = np.unique(sample, return_index=True, return_inverse=True)
        major = np.bincount(which, weights) >= _MAJORITY * totals[labels[first]]
        palette[labels[first][major]] = own[major]
    palette[opaque] |= OPAQUE
    return _filled(distinct(locked, palette[len(locked) :]), k, sample, options)


def _accents(points: Points, centroids: np.ndarray, locked: int) -> list[int]:
    """The places of small marks whose colours are far from every centroid."""
    squares, found = assign(points.planes, centroids)[1], list[int]()
    least = max(_ACCENT_ERROR, _ACCENT_RATIO * np.average(squares, weights=points.weights))
    far = np.flatnonzero(squares > least)
    for _ in range((len(centroids) - locked) // _ENTRIES_PER_ACCENT):
        if not len(far):
            break
        place = far[(squares[far] * points.weights[far]).argmax()]
        near = np.square(points.planes[:, far] - points.planes[:, [place]]).sum(axis=0) < least
        found += [int(place)] * bool(points.weights[far[near]].sum() >= _LEAST_ACCENT)
        far = far[~near]
    return found


def _flats_within(flats: Flats, k: int, otherwise: np.ndarray) -> np.ndarray:
    groups = np.concatenate([flats.colours, flats.steps]), flats.colours
    return next((group for group in groups if len(group) <= _FLAT_ENTRIES * k), otherwise)


def room_for_flats(colours: ColourSummary, most: int) -> int:
    """The least k that locks as many flat colours as `most` does."""
    return math.ceil(len(_flats_within(colours.flats, most, NO_COLOURS)) / _FLAT_ENTRIES)


def distinct(*groups: np.ndarray) -> np.ndarray:
    """The colours of all the groups, in order, each once."""
    return np.array(list(dict.fromkeys(np.concatenate(groups).tolist())), np.uint32)


def _filled(palette: np.ndarray, k: int, sample: np.ndarray, options: ImageOptions) -> np.ndarray:
    """Rounding can make entries equal. Their places go to the worst-served colours."""
    space = SPACES[options.space]
    if len(palette) < k:
        squares = assign(project(sample, space), project(palette, space).T)[1]
        colours, first = np.unique(sample, return_index=True)
        worst = colours[np.argsort(-squares[first], kind="stable")[:k]]
        palette = distinct(palette, worst)[:k]
    return palette
