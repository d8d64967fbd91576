"""The palette as the mappers need it."""

from typing import NamedTuple

import numpy as np

from quantize.clustering.grid import assign, make_grid, typical_gap
from quantize.colour.histogram import table_of
from quantize.colour.spaces import project
from quantize.kernels.colour import Space
from quantize.kernels.histogram import Table
from quantize.kernels.nearest import Grid
from quantize.pixels import NO_COLOURS, OPAQUE, among

_LIMIT, _LIMIT_PER_GAP = 12.0, 0.6


class Target(NamedTuple):
    palette: np.ndarray  # Packed pixels.
    space: Space
    pinned: np.ndarray  # Colours that take their own entry, if they have one, and pass on no error.
    undithered: np.ndarray = NO_COLOURS  # The same, but with none they take the nearest.
    learnt: bool = False  # Whether it was fitted to this picture.

    @property
    def features(self) -> np.ndarray:
        """k x 4"""
        return project(self.palette, self.space).T

    @property
    def has_opaque(self) -> bool:
        """Whether there is an entry to keep opaque pixels opaque."""
        return bool(self.palette.max() >= OPAQUE)

    @property
    def error_limit(self) -> float:
        """Error that the palette cannot pay off would pile up as speckle, so it is capped."""
        return max(_LIMIT, _LIMIT_PER_GAP * typical_gap(self.features))

    def pins(self) -> Table:
        """Wholly transparent pixels are always pinned."""
        chosen = among(self.palette, self.pinned) | (self.palette >> 24 == 0)
        strays, numbers = (
            self.undithered[~among(self.undithered, self.palette)],
            np.flatnonzero(chosen),
        )
        if len(strays):
            nearest = assign(project(strays, self.space), self.features, self._floor)[0]
            numbers = np.append(numbers, nearest)
        return table_of(np.append(self.palette[chosen], strays), numbers)

    def grid(self) -> Grid:
        return make_grid(self.features, self._floor)

    @property
    def _floor(self) -> float:
        return 0.0 if self.has_opaque else np.inf
