import numpy as np
import pytest

from quantize.colour import score
from quantize.colour.spaces import XYB
from quantize.pixels import pack
from tests.samples import photo, sample


def scored(original, other):
    return score.score(pack(original), lambda rows: pack(other)[rows])


def blurred(plane):
    """With black beyond the edges."""
    window = np.exp(-0.5 * (np.arange(-5, 6) / 1.5) ** 2)
    for axis in (0, 1):
        plane = np.apply_along_axis(np.convolve, axis, plane, window / window.sum())
        plane = plane.take(range(5, plane.shape[axis] - 5), axis)
    return plane


def as_xyb(light):
    long, medium, short = np.cbrt(np.moveaxis(light @ XYB.cones[:, :3].T + XYB.cones[:, 3], 2, 0))
    luma = (long + medium) / 2
    return 7 * (long - medium) + 0.42, luma + 0.01 - np.cbrt(XYB.cones[0, 3]), short - luma + 0.55


def halved(light):
    even = np.pad(light, [(0, side % 2) for side in light.shape[:2]] + [(0, 0)], "edge")
    return even.reshape(len(even) // 2, 2, -1, 2, 3).mean(axis=(1, 3))


def by_definition(original, other):
    pair, norms = [XYB.linear[levels].astype(float) for levels in (original, other)], []
    while len(norms) < 6 and min(pair[0].shape[:2]) >= 8:
        pair = list(map(halved, pair)) if norms else pair
        norms.append([])
        for a, b in zip(*map(as_xyb, pair), strict=True):
            mean_a, mean_b = blurred(a), blurred(b)
            shared = 2 * (blurred(a * b) - mean_a * mean_b) + 0.0009
            energy = blurred(a * a) - mean_a**2 + blurred(b * b) - mean_b**2 + 0.0009
            edges = (1 + abs(b - mean_b)) / (1 + abs(a - mean_a)) - 1
            maps = np.maximum(
                [1 - (1 - (mean_a - mean_b) ** 2) * shared / energy, edges, -edges], 0
            )
            norms[-1].append([maps.mean(axis=(1, 2)), (maps**4).mean(axis=(1, 2)) ** 0.25])
    norms = np.swapaxes(norms, 0, 1).ravel()
    error = 0.95623826 * norms @ score._WEIGHTS[: len(norms)]
    return (
        100 - 10 * (2.32676564 * error - 0.02088452 * error**2 + 6.2485e-5 * error**3) ** 0.62763365
    )


@pytest.mark.parametrize("shape", [(8, 9), (16, 16), (32, 32), (57, 100), (113, 120), (230, 140)])
def test_every_size_scores_as_the_metric_is_defined(shape):
    image = photo(*shape)
    assert scored(image, image // 8 * 8) == pytest.approx(
        by_definition(image, image // 8 * 8), abs=0.05
    )


@pytest.mark.parametrize(
    ("name", "step", "expected"),
    [("scene", 4, 88.44), ("scene", 16, 12.24), ("chart", 8, 72.8), ("fabric", 32, 66.32)],
)
def test_it_tracks_another_implementation(name, step, expected):
    """The expected values are the `ssimulacra2` package's."""
    assert scored(sample(name), sample(name) // step * step) == pytest.approx(expected, abs=0.1)
