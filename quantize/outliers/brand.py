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
from quantize.outliers.regions import connected
from quantize.pixels import HALF_OPAQUE, OPAQUE, pack, unpack

_PLAIN = 5  # Levels by which the smoothed picture may change from a pixel to its neighbours.
_LEAST_AREA = 24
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
        visible = pixels >= HALF_OPAQUE
        image = Image.fromarray(unpack(pixels | OPAQUE)).filter(ImageFilter.BoxBlur(1))
        smooth = pack(np.array(image))
        plain = visible.copy()
        for here, there in _NEIGHBOURS:
            plain[here] &= (_gaps(smooth[here], smooth[there]) <= _PLAIN) & visible[there]
        scores, judged = np.zeros(pixels.shape, np.float32), pixels | OPAQUE
        # What is not plain is judged against mixtures.
        mixed = clipped(smooth, Target(self.palette, SPACES["rgb"], self.palette), False, jobs)
        stray = visible & (_gaps(smooth, mixed) > _PLAIN)
        scores[stray] = np.minimum(
            ciede2000(_lab(smooth[stray]), _lab(mixed[stray])) - _EDGE_NOISE,
            self.nearest(judged[stray])[1],
        ).clip(0)
        places, starts = connected(plain)
        if len(places):
            sizes = np.diff(starts, append=len(places))
            sums = np.add.reduceat(unpack(smooth.take(places)), starts, dtype=np.int64)
            means = pack(np.rint(sums / sizes[:, None]).astype(np.uint8))
            whole = (
                (self.nearest(means)[1] - _EDGE_NOISE * (sizes < _LEAST_AREA)).clip(0).repeat(sizes)
            )
            own = self.nearest(smooth.take(places))[1] - _PLAIN_NOISE
            # In a gradient, the mean stands for no pixel.
            apart = _gaps(smooth.take(places), means.repeat(sizes)) > _ALIKE
            scores.put(places, np.where(apart, own.clip(0), whole))
            judged.put(places, np.where(apart, smooth.take(places), means.repeat(sizes)))
        for here, there in _NEIGHBOURS * _RIM:
            takes = plain[there] & ~plain[here] & visible[here]
            takes &= _gaps(pixels[here], judged[there]) <= _ALIKE
            scores[here][takes], judged[here][takes] = scores[there][takes], judged[there][takes]
            plain[here] |= takes
        return scores, judged


_NEIGHBOURS: list[tuple[Any, Any]] = [
    (np.s_[1:], np.s_[:-1]),
    (np.s_[:-1], np.s_[1:]),
    (np.s_[:, 1:], np.s_[:, :-1]),
    (np.s_[:, :-1], np.s_[:, 1:]),
]


def _lab(colours: np.ndarray) -> np.ndarray:
    return to_lab(unpack(colours)[..., :3])


def _gaps(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    """The greatest difference of a level."""
    one, other = unpack(first), unpack(second)
    gaps = np.maximum(one, other) - np.minimum(one, other)
    return np.asarray(np.maximum(np.maximum(gaps[..., 0], gaps[..., 1]), gaps[..., 2]))
