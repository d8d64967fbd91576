import numpy as np
import pytest

import quantize
from benchmarks.planted import planted_colours
from quantize.clustering.core import Points
from quantize.clustering.elbow import fit_every_k
from quantize.options import FitOptions
from tests.samples import IMAGES, noise, opened, photo, ramp, squared_distances


@pytest.mark.parametrize("count", range(1, 13))
def test_every_command_finds_the_planted_count(count):
    image = planted_colours(count, seed=count)
    assert quantize.choose_k(image).k == count
    assert quantize.choose_k(image.reshape(-1, 3).astype(float)).k == count
    assert len(quantize.extract_palette(image, colors="auto")) == count
    assert len(quantize.compress(image, colors="auto").palette) == count


@pytest.mark.parametrize(
    "image",
    [photo(), noise(50, 50), ramp(4, 20, [0] * 3, [255] * 3), np.zeros((3, 3, 4), np.uint8)],
)
def test_each_step_has_the_inertia_of_its_own_centroids(image):
    points = image.reshape(-1, image.shape[2])[:2000, :3].astype(np.float32)
    planes = np.vstack([points.T, np.zeros(len(points), np.float32)]).copy()
    fits, inertias = fit_every_k(Points(planes, np.ones(len(points), np.float32)), 32, FitOptions())
    true = [squared_distances(planes.T, centroids).min(axis=1).sum() for centroids in fits]
    assert [len(centroids) for centroids in fits] == list(range(1, 33))
    np.testing.assert_allclose(inertias, true, rtol=1e-4, atol=1e-3)
    assert (np.diff(true) <= 1e-3).all()


def test_a_shaded_picture_gets_enough_colours():
    found = quantize.choose_k(IMAGES / "scene.png")
    assert found.curve[found.k - 2].explained < 0.95 <= found.curve[found.k - 1].explained


def test_the_curve_is_near_single_fits():
    points = photo(200, 300).reshape(-1, 3)
    for step in quantize.choose_k(points).curve[::5]:
        assert step.inertia == pytest.approx(quantize.kmeans(points, step.k).inertia, rel=0.1)


def test_few_points_end_the_curve_early():
    elbow = quantize.choose_k([[0.0], [0.1], [5], [5.1], [9], [9.1]])
    assert len(elbow.curve) == 6
    assert elbow.k == 3


def test_plots(tmp_path):
    quantize.choose_k(photo()).save(tmp_path / "a.png")
    quantize.choose_k(photo().reshape(-1, 3)[:, :2]).save(tmp_path / "a.svg")
    assert opened(tmp_path / "a.png").width > 1000
    assert "elbow: k =" in (tmp_path / "a.svg").read_text()
