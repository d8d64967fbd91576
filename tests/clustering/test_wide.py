import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import quantize


def blobs(count, centres, seed=0):
    return np.asarray(centres)[np.arange(count) % len(centres)] + np.random.default_rng(
        seed
    ).normal(size=(count, len(centres[0])))


@given(features=st.integers(5, 64), k=st.integers(1, 9), count=st.sampled_from([60, 999, 20_000]))
def test_blobs_are_found_and_measured_as_by_numpy(features, k, count):
    points = blobs(count, np.random.default_rng(k).normal(0, 30, (k, features)))
    result = quantize.kmeans(points, k)
    squares = np.square(points[:, None] - result.centroids).sum(axis=2)
    assert np.array_equal(result.labels, squares.argmin(axis=1))
    assert np.array_equal(result.predict(points), result.labels)
    assert result.inertia == pytest.approx(squares.min(axis=1).sum())
    assert result.inertia < 1.3 * points.size


@pytest.mark.parametrize(("k", "inertia"), [(2, 2), (3, 0.5), (4, 0)])
def test_one_far_point_does_not_merge_the_others(k, inertia):
    assert quantize.kmeans([0, 1, 2, 1e8], k).inertia == pytest.approx(inertia, abs=1e-6)


def test_the_elbow_of_points_or_none():
    close = quantize.choose_k(blobs(600, [[0, 0], [3, 0], [1.5, 2.6]]))
    assert (close.k, close.has_elbow) == (3, True)
    assert b"feature 2" in close.to_bytes("svg")
    assert quantize.choose_k(blobs(900, 8 * np.eye(12)[:5])).k == 5
    for cloud in (blobs(300, [[0] * 10]), np.random.default_rng(0).random((2000, 2))):
        assert not quantize.choose_k(cloud).has_elbow
