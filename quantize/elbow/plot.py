"""Drawing the curve, the image at a few values of k, and the colours with their centroids."""

import io
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from quantize.clustering.core import Points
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


def thumbnail(pixels: np.ndarray) -> np.ndarray:
    step = -(-max(pixels.shape) // _THUMBNAIL_SIDE)
    return pixels[::step, ::step].copy()


def draw_plot(k: int, inertias: Sequence[float], fits: Fits, format: str) -> bytes:
    try:
        from matplotlib.figure import Figure
    except ImportError:
        raise missing_extra("a plot", "plot") from None
    figure = Figure(figsize=(11, 4.5 if fits.image is None else 7.5), layout="constrained")
    heights = [3] if fits.image is None else [3, 2]
    top, *below = figure.subfigures(len(heights), squeeze=False, height_ratios=heights)[:, 0]
    _curve(top.add_subplot(1, 2, 1), k, inertias)
    _scatter(top.add_subplot(1, 2, 2, projection="3d", computed_zorder=False), k, fits)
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


def _curve(axes: Any, k: int, inertias: Sequence[float]) -> None:
    axes.plot(range(1, len(inertias) + 1), inertias, ".-", color=_LINE)
    axes.plot(k, inertias[k - 1], "o", color=_MARK, markersize=10, label=f"elbow: k = {k}")
    axes.set(xlabel="k", ylabel="inertia", yscale="log" if min(inertias) > 0 else "linear")
    axes.spines[["top", "right"]].set_visible(False)
    axes.legend(frameon=False)


def _scatter(axes: Any, k: int, fits: Fits) -> None:
    planes = fits.points.planes[:, :: 1 + fits.points.planes.shape[1] // _DOTS]
    dots, centroids = planes.T, fits.centroids[k - 1]
    if fits.image is None:
        inks, centre_inks = (
            [f"C{label % 10}" for label in assign(planes.copy(), centroids)[0]],
            "white",
        )
        axes.set(title="points and centroids", xticks=[], yticks=[], zticks=[])
    else:
        dots, centroids = (
            unpack(to_pixels(a, SPACES[fits.space]))[:, :3] for a in (dots, centroids)
        )
        inks, centre_inks = dots / 255, centroids / 255
        axes.set(title="pixels and centroids", xlabel="red", ylabel="green", zlabel="blue")
        axes.locator_params(nbins=4)
        axes.set_box_aspect(None, zoom=0.88)
    axes.scatter(*dots.T[:3], c=inks, s=5, linewidths=0, depthshade=False)
    axes.scatter(*centroids.T[:3], c=centre_inks, s=130, edgecolors="black", depthshade=False)


def _rebuilt(image: np.ndarray, centroids: np.ndarray, space: str) -> np.ndarray:
    labels = assign(project(image.reshape(-1) | OPAQUE, SPACES[space]), centroids)[0]
    colours = to_pixels(centroids, SPACES[space])[labels].reshape(image.shape)
    return unpack(colours & (image | ~np.uint32(OPAQUE)))
