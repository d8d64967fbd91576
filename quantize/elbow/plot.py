"""Drawing the curve, the image at a few values of k, and the colours with their centroids."""

import io
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from quantize.clustering.core import Points, nearest
from quantize.clustering.grid import assign
from quantize.colour.spaces import SPACES, project, to_pixels
from quantize.errors import missing_extra
from quantize.pixels import OPAQUE, unpack

_THUMBNAIL_SIDE = 400
_DOTS = 2500
_LINE, _MARK = "#33658a", "#d1495b"


class Fits(NamedTuple):
    points: Points
    centroids: list[np.ndarray]  # For k from 1 up.
    image: np.ndarray | None  # Small, and absent for plain points.
    space: str
    restored: Callable[[np.ndarray], np.ndarray] | None  # For plain points: to their own units.


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    step = -(-max(pixels.shape) // _THUMBNAIL_SIDE)
    return pixels[::step, ::step].copy()


def draw_plot(k: int, found: bool, inertias: Sequence[float], fits: Fits, format: str) -> bytes:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise missing_extra("a plot", "plot") from None
    figure = Figure(figsize=(11, 4.5 if fits.image is None else 7.5), layout="constrained")
    heights = [3] if fits.image is None else [3, 2]
    top, *below = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    _curve(top.add_subplot(1, 2, 1), k, found, inertias)
    (_scatter_points if fits.image is None else _scatter_colours)(top, k, fits)
    if fits.image is not None:
        wanted = dict.fromkeys(
            min(count, len(inertias)) for count in (k, len(inertias), 2, 2 * k, 4, 8)
        )
        for column, count in enumerate(sorted(list(wanted)[:4])):
            axes = below[0].add_subplot(1, 4, column + 1)
            axes.imshow(_rebuilt(fits.image, fits.centroids[count - 1], fits.space))
            axes.set_title(f"k = {count}", color=_MARK if count == k else "black")
            axes.set_axis_off()
    file = io.BytesIO()
    figure.savefig(
        file, format=format, dpi=110, metadata={"Date": None} if format == "svg" else None
    )
    return file.getvalue()


def _curve(axes: Any, k: int, found: bool, inertias: Sequence[float]) -> None:
    axes.plot(range(1, len(inertias) + 1), inertias, ".-", color=_LINE)
    axes.plot(
        k,
        inertias[k - 1],
        "o",
        color=_MARK,
        markersize=10,
        label=f"elbow: k = {k}" if found else "no elbow",
    )
    axes.set(xlabel="k", ylabel="inertia", yscale="log" if min(inertias) > 0 else "linear")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)


def _dots(fits: Fits) -> np.ndarray:
    return fits.points.planes[:, :: 1 + fits.points.planes.shape[1] // _DOTS].copy()


def _scatter_points(figure: Any, k: int, fits: Fits) -> None:
    """More than two features are shown along their two principal axes."""
    assert fits.restored
    labels = nearest(_dots(fits), fits.centroids[k - 1])[0]
    dots, centroids = fits.restored(_dots(fits).T), fits.restored(fits.centroids[k - 1])
    names = "feature 1", "feature 2"
    if dots.shape[1] == 1:
        dots, centroids = np.column_stack([dots, labels]), np.column_stack([centroids, range(k)])
        names = "value", "cluster"
    elif dots.shape[1] > 2:
        mean, directions = (
            dots.mean(axis=0),
            np.linalg.eigh(np.cov(dots.T, bias=True))[1][:, :-3:-1],
        )
        dots, centroids = (dots - mean) @ directions, (centroids - mean) @ directions
        names = "principal axis 1", "principal axis 2"
    axes = figure.add_subplot(
        1, 2, 2, title="points and centroids", xlabel=names[0], ylabel=names[1]
    )
    axes.scatter(*dots.T, c=[f"C{label % 10}" for label in labels], s=8, linewidths=0)
    axes.scatter(*centroids.T, c="white", s=130, edgecolors="black")


def _scatter_colours(figure: Any, k: int, fits: Fits) -> None:
    axes = figure.add_subplot(1, 2, 2, projection="3d", computed_zorder=False)
    both = _dots(fits).T, fits.centroids[k - 1]
    dots, centroids = (unpack(to_pixels(one, SPACES[fits.space]))[:, :3] for one in both)
    axes.set(title="pixels and centroids", xlabel="red", ylabel="green", zlabel="blue")
    axes.locator_params(nbins=4)
    axes.set_box_aspect(None, zoom=0.88)
    axes.scatter(*dots.T, c=dots / 255, s=5, linewidths=0, depthshade=False)
    axes.scatter(*centroids.T, c=centroids / 255, s=130, edgecolors="black", depthshade=False)


def _rebuilt(image: np.ndarray, centroids: np.ndarray, space: str) -> np.ndarray:
    labels = assign(project(image.reshape(-1) | OPAQUE, SPACES[space]), centroids)[0]
    colours = to_pixels(centroids, SPACES[space])[labels].reshape(image.shape)
    return unpack(colours & (image | ~np.uint32(OPAQUE)))
