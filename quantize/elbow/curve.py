"""`quantize.choose_k`: how well each k does, and the k at the elbow."""

import dataclasses
import importlib.util
import os
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from PIL import Image

from quantize import notebook
from quantize.atomic import write_atomically
from quantize.clustering import core
from quantize.clustering.core import Points
from quantize.clustering.elbow import elbow, elbow_of_points, fit_every_k, sample_of
from quantize.clustering.grid import dunn_index
from quantize.clustering.points import PointSet
from quantize.clustering.summary import summarise_visible
from quantize.elbow.plot import Fits, draw_plot, thumbnail
from quantize.errors import naming
from quantize.formats.decoding.reader import ImageFile, read_picture
from quantize.formats.profiles import in_srgb
from quantize.options import PLOT_FORMATS, ElbowOptions, format_named, is_path
from quantize.options.base import with_options


@dataclass(frozen=True)
class Step:
    k: int
    inertia: float
    explained: float
    dunn: float


@dataclass(frozen=True, eq=False)
class Elbow:
    k: int
    curve: tuple[Step, ...]
    has_elbow: bool  # If not, the points are one cloud, and k is 1.
    _fits: Fits = dataclasses.field(repr=False)

    def _repr_html_(self) -> str:
        caption = f"k = {self.k}" if self.has_elbow else "no elbow"
        if importlib.util.find_spec("matplotlib"):
            return notebook.figures({caption: self.to_bytes()})
        head = [field.name for field in dataclasses.fields(Step)]
        return notebook.table(caption, head, map(dataclasses.astuple, self.curve))

    def to_bytes(self, format: str = "png") -> bytes:
        """The plot, as PNG or SVG. It needs the `plot` extra."""
        return draw_plot(
            self.k, self.has_elbow, [step.inertia for step in self.curve], self._fits, format
        )

    def save(self, path: str | os.PathLike[str]) -> None:
        write_atomically(Path(path), self.to_bytes(format_named(path, PLOT_FORMATS)))


@with_options(ElbowOptions)
def choose_k(image_or_points: Any, options: ElbowOptions) -> Elbow:
    """Fit every k up to `max_k` (32) to an image's colours, or to n x 1..64 points."""
    with naming(image_or_points):
        return trace_curve(image_or_points, options)


def trace_curve(source: Any, options: ElbowOptions) -> Elbow:
    image, data, scale = None, None, 1.0
    max_k = telling = options.max_k
    if _is_image(source):
        picture = in_srgb(read_picture(source, options))
        points = sample_of(summarise_visible(picture.pixels, options), max_k, options)
        image = thumbnail(picture.frames[0])
    else:
        data = PointSet(source)
        (points,) = data.samples([core.sample_size(max_k, options)], options.seed)
        scale, max_k = data.scale, min(max_k, len(data.values))
        telling = len(data.values) // 2 + 1  # A cluster for nearly every point is no finding.
    if not len(points.weights):  # Nothing is visible, which one entry can say.
        points = Points(np.zeros((4, 1), np.float32), np.ones(1, np.float32))
    fits, inertias = fit_every_k(points, max_k, options)
    curve = tuple(
        Step(
            k=len(centroids),
            inertia=float(inertia) / scale**2,
            explained=float(1 - inertia / inertias[0]) if inertias[0] else 1.0,
            dunn=dunn_index(
                centroids, float(core.nearest(points.planes, centroids)[1].max()) ** 0.5
            ),
        )
        for centroids, inertia in zip(fits, inertias, strict=True)
    )
    k = elbow_of_points(points, fits, inertias[:telling]) if data else elbow(inertias)
    drawn = Fits(points, fits, image, options.space, data.restored if data else None)
    return Elbow(k or 1, curve, k is not None, drawn)


def _is_image(source: Any) -> bool:
    """A uint8 array of two dimensions is points if it has up to four columns, and else grey."""
    if isinstance(source, np.ndarray):
        return source.ndim > 2 or (source.dtype == np.uint8 and source.shape[1:] > (4,))
    return is_path(source) or isinstance(
        source, bytes | bytearray | memoryview | Image.Image | ImageFile
    )
