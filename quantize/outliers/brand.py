"""A palette as reference: which areas have none of its colours, by CIEDE2000.

A plain area is judged by its mean, which JPEG keeps. Along edges any mixture of the palette passes.
"""

from typing import Any, NamedTuple

import numpy as np
from PIL import Image, ImageFilter

from quantize.colour.cie import ciede2000, to_lab
from quantize.colour.spaces import SPACES
from quantize.mapping.gamut import clipped
from quantize.mapping.target import Target
from quantize.outliers.regions import connected, mean_colours
from quantize.pixels import HALF_OPAQUE, OPAQUE, pack, unpack
from quantize.threads import parallel_map, strips

_PLAIN = 5  # Levels by which the smoothed picture may change from a pixel to its neighbours.
_LEAST_AREA = 24
_STRIP_PIXELS = 1 << 16
# In CIEDE2000: what a pixel of a plain area, and one of an edge, may stray beyond the tolerance.
_PLAIN_NOISE, _EDGE_NOISE = 6.0, 14.0
_RIM, _ALIKE = 3, 16  # An area's verdict goes so many pixels out, to those within so many levels.


class Brand(NamedTuple):
    palette: np.ndarray

    def nearest(self, colours: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """For packed colours: the nearest of the palette, and the distance."""
        own, which = np.unique(colours, return_inverse=True)
        lab, entries = _lab(own), _lab(self.palette)
        best, least = np.zeros(len(own), int), np.full(len(own), np.inf)
        for number, entry in enumerate(entries):
            distances = ciede2000(lab, entry)
            best[distances < least], least = number, np.minimum(distances, least)
        return self.palette[best][which], least[which]

    def scores(self, pixels: np.ndarray, jobs: int) -> tuple[np.ndarray, np.ndarray]:
        """Each pixel's distance, and the colour by which it was judged."""
        judged, visible = pixels | OPAQUE, pixels >= HALF_OPAQUE
        smooth = pack(np.array(Image.fromarray(unpack(judged)).filter(ImageFilter.BoxBlur(1))))
        plain = visible.copy()
        for here, there in _NEIGHBOURS[::2]:
            alike = _gaps(smooth[here], smooth[there]) <= _PLAIN
            plain[here] &= alike & visible[there]
            plain[there] &= alike & visible[here]
        scores = self._from_mixtures(judged, smooth, visible & ~plain, jobs)
        self._judge_areas(smooth, plain, scores, judged)
        _extend_verdicts(pixels, plain, visible, scores, judged)
        return scores, judged

    def _from_mixtures(
        self, pixels: np.ndarray, smooth: np.ndarray, edges: np.ndarray, jobs: int
    ) -> np.ndarray:
        mixed = clipped(smooth, Target(self.palette, SPACES["rgb"], self.palette), False, jobs)
        scores = np.zeros(pixels.shape, np.float32)

        def work(rows: slice) -> None:
            stray = np.flatnonzero(edges[rows] & (_gaps(smooth[rows], mixed[rows]) > _PLAIN))
            pair = (_lab(colours[rows].take(stray)) for colours in (smooth, mixed))
            far = (distances := ciede2000(*pair) - _EDGE_NOISE) > 0
            own = self.nearest(pixels[rows].take(stray[far]))[1]
            scores[rows].put(stray[far], np.minimum(distances[far], own))

        parallel_map(work, strips(pixels, _STRIP_PIXELS), jobs)
        return scores

    def _judge_areas(
        self, smooth: np.ndarray, plain: np.ndarray, scores: np.ndarray, judged: np.ndarray
    ) -> None:
        places, starts = connected(plain)
        if not len(places):
            return
        sizes, colours = np.diff(starts, append=len(places)), smooth.take(places)
        means = mean_colours(colours, starts)
        distances = (self.nearest(means)[1] - _EDGE_NOISE * (sizes < _LEAST_AREA)).clip(0)
        scores.put(places, distances.astype(np.float32).repeat(sizes))
        judged.put(places, means := means.repeat(sizes))
        apart = _gaps(colours, means) > _ALIKE  # In a gradient, the mean stands for no pixel.
        scores.put(places[apart], (self.nearest(colours[apart])[1] - _PLAIN_NOISE).clip(0))
        judged.put(places[apart], colours[apart])


def _extend_verdicts(
    pixels: np.ndarray,
    plain: np.ndarray,
    visible: np.ndarray,
    scores: np.ndarray,
    judged: np.ndarray,
) -> None:
    """From the plain areas to the like pixels at their rims."""
    for here, there in _NEIGHBOURS * _RIM:
        rim = np.nonzero(plain[there] & ~plain[here] & visible[here])
        alike = _gaps(pixels[here][rim], judged[there][rim]) <= _ALIKE
        rim = rim[0][alike], rim[1][alike]
        scores[here][rim], judged[here][rim] = scores[there][rim], judged[there][rim]
        plain[here][rim] = True


_NEIGHBOURS: list[tuple[Any, Any]] = [
    (np.s_[1:], np.s_[:-1]),
    (np.s_[:-1], np.s_[1:]),
    (np.s_[:, 1:], np.s_[:, :-1]),
    (np.s_[:, :-1], np.s_[:, 1:]),
]


def _lab(colours: np.ndarray) -> np.ndarray:
    return to_lab(unpack(colours)[..., :3]).astype(np.float32)


def _gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The greatest difference of a level."""
    one, other = unpack(first), unpack(second)
    gaps = np.maximum(one, other) - np.minimum(one, other)
    return np.asarray(np.maximum(np.maximum(gaps[..., 0], gaps[..., 1]), gaps[..., 2]))
