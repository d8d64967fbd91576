"""`--style theme`: the colours that a person would name.

The k-means finds many shades, and a few of them are picked to stand for all (k-medoids). A vivid
shade can stand for its duller kin, but not they for it, and area counts for little.
"""

import numpy as np

from quantize.clustering.palette import distinct
from quantize.clustering.summary import ColourSummary
from quantize.colour.cie import chroma, to_lab
from quantize.options import ImageOptions
from quantize.palettes.shades import MAJORITY, shades_of
from quantize.pixels import unpack

_ALL = 1 << 18
_AREA_POWER, _CHROMA_UNIT = 0.45, 30.0
_LEAST_SHARE = 0.0003  # Below this a shade is a speck.
# How a difference counts: in lightness, in hue, and in chroma that is gained or lost.
_LIGHTNESS, _HUE, _MORE_VIVID, _DULLER = 0.42, 2.3, 0.46, 1.7
_GREY_LIGHTNESS = 0.6  # More of it, for white and black are not shades of one surface.
_HUE_POWER, _POWER = 0.68, 0.88
_GREY, _RICHER, _LIGHTER = 9.0, 0.12, 5.0  # A chroma, a share of chroma, and a lightness.
_DISTINCT, _DISTINCT_FLATS = 14.0, 3.0  # CIE76.
_DISTINCT_RARE = 24.0  # JPEG smears the colour of a small thing about so far.
# A surface is plain if this share of the shades near a colour lie within the noise. It then has its
# middle colour, not a vivid one.
_NOISE, _PLAIN = 8.0, 0.85
_ONE_HUE, _RARE = 0.9, 0.02  # A cosine, and a share of the picture.
_DULL = 0.8  # A share of the greatest chroma in a hue.
_COMMONER = 3
_LARGE = 0.25  # A flat area of this share has its very colour.


def fit_theme(
    colours: ColourSummary, k: int, keep: np.ndarray, options: ImageOptions, *, fill: bool
) -> np.ndarray:
    """Up to k entries, the kept ones first. To `fill` k, colours may be less than distinct."""
    sample, weights = colours.sample(_ALL)
    if not len(sample) or len(keep) >= k:
        return keep
    order = np.argsort(sample, kind="stable")
    shades = shades_of(
        sample[order], weights[order].astype(float), colours.flats.colours, k, options
    )
    every = np.append(keep, shades.colours)
    shares = np.append(np.zeros(len(keep)), shades.shares)
    flat = np.append(np.ones(len(keep), bool), shades.flat)
    lab = to_lab(unpack(every)[:, :3])
    gaps = np.linalg.norm(lab[:, None] - lab, axis=2)
    around = (gaps < _DISTINCT) @ shares
    speck = (around < _LEAST_SHARE) & ~flat
    speck |= _fringes(lab, shares * ~speck) & ~flat
    # Neighbouring shades share one weight, so that it does not matter how finely they were cut.
    needs = (
        shares / np.maximum(around, 1e-9) ** (1 - _AREA_POWER) * (1 + chroma(lab) / _CHROMA_UNIT)
    )
    costs = _losses(lab) * (needs * ~speck)
    # A flat colour outranks the shades around it.
    rare = (gaps < _DISTINCT_RARE) @ shares < _RARE
    alike = gaps < np.where(rare[:, None] & rare, _DISTINCT_RARE, _DISTINCT)
    eclipsed = ~flat & (alike & flat).any(axis=1)
    clashes = np.where(flat[:, None] & flat, gaps < _DISTINCT_FLATS, alike)
    large = np.flatnonzero(flat & (shares > _LARGE))
    fixed = [
        *range(len(keep)),
        *(int(one) for one in large if not clashes[one, : len(keep)].any()),
    ][:k]
    chosen = _medoids(costs, clashes, speck | eclipsed, fixed, k)
    if fill and len(chosen) < k:
        tight = gaps < np.where(flat[:, None] | flat, _DISTINCT_FLATS, 1e-6)
        chosen = _medoids(costs, tight, np.zeros_like(speck), chosen, k)
    # A thin shade beside a much commoner one, of nearly its chroma, is only that one's fringe.
    density, vividness = (gaps < _NOISE / 2) @ shares, chroma(lab)
    for place, one in enumerate(chosen):
        kin = (gaps[one] < _DISTINCT) & (vividness > 0.85 * vividness[one])
        kin &= ~clashes[[other for other in chosen if other != one]].any(axis=0)
        if not flat[one] and (density * kin).max() > _COMMONER * density[one]:
            chosen[place] = int((density * kin).argmax())
    entries = every[chosen]
    for place, one in enumerate(chosen):
        close = gaps[one] < _NOISE
        if not flat[one] and shares @ close > _PLAIN * (shares @ (gaps[one] < 3 * _NOISE)):
            members = close[len(keep) :][shades.labels]
            entries[place] = _middle(sample[order][members], weights[order][members])
    return distinct(entries) if len(distinct(entries)) == len(chosen) else distinct(every[chosen])


def _fringes(lab: np.ndarray, shares: np.ndarray) -> np.ndarray:
    """The duller shades of a rare hue, as around coloured text: most of them are its blends."""
    vividness = chroma(lab)
    hues = lab[:, 1:] / (vividness[:, None] + 1e-9)
    family = (hues @ hues.T > _ONE_HUE) & (vividness > _GREY) & (shares > 0)
    strongest = (family * vividness).max(axis=1)
    return np.asarray(
        (family @ shares < _RARE) & (vividness > _GREY / 2) & (vividness < _DULL * strongest)
    )


def _middle(colours: np.ndarray, weights: np.ndarray) -> np.uint32:
    if weights.max() > MAJORITY * weights.sum():  # As the ink of thin text does.
        return np.uint32(colours[weights.argmax()])
    levels = unpack(colours).astype(np.float32)
    return np.uint32(
        colours[np.square(levels - weights @ levels / weights.sum()).sum(axis=1).argmin()]
    )


def _losses(lab: np.ndarray) -> np.ndarray:
    """What is lost when the colour of a row stands for that of a column, as that is remembered:
    more vivid and a little lighter, unless it is a grey."""
    vividness = chroma(lab)
    hued = np.clip(vividness / _GREY - 1, 0, 1)
    lighter = lab[:, :1] - (lab[:, 0] + _LIGHTER * hued)
    gained = vividness[:, None] - vividness * (1 + _RICHER * hued)
    # Hue counts nearly as much in a dull colour as in a vivid one.
    hues = lab[:, 1:] / (vividness[:, None] + 1e-9)
    turns = (2 - 2 * hues @ hues.T).clip(0) * np.outer(vividness, vividness) ** _HUE_POWER
    gained *= np.where(gained > 0, 1 + (_MORE_VIVID - 1) * hued, _DULLER)
    return (
        np.asarray(
            ((_LIGHTNESS + (1 - hued) * _GREY_LIGHTNESS) * lighter) ** 2
            + turns * (_HUE * 30 ** (1 - _HUE_POWER)) ** 2
            + gained**2
        )
        ** _POWER
    )


def _medoids(
    costs: np.ndarray, clashes: np.ndarray, barred: np.ndarray, fixed: list[int], k: int
) -> list[int]:
    """Rows whose least costs have a small sum: picked greedily, then each picked again."""

    def best(others: list[int]) -> int | None:
        served = costs[others].min(axis=0, initial=np.inf)
        totals = np.minimum(costs, served).sum(axis=1)
        totals[barred | clashes[others].any(axis=0)] = np.inf
        return int(place) if totals[place := totals.argmin()] < np.inf else None

    chosen = list(fixed)
    for _ in range(3):
        while len(chosen) < k and (new := best(chosen)) is not None:
            chosen.append(new)
        before = list(chosen)
        for place in range(len(fixed), len(chosen)):
            again = best(chosen[:place] + chosen[place + 1 :])
            chosen[place] = chosen[place] if again is None else again
        if chosen == before:
            break
    return chosen
