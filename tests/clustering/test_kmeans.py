import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import quantize
from tests.samples import noise, photo, squared_distances


def blobs(count=4, each=200, axes=3):
    random = np.random.default_rng(0)
    centres = np.arange(count)[:, None] * 50.0 + random.uniform(0, 9, (count, axes))
    return centres, (centres[:, None] + random.normal(size=(count, each, axes))).reshape(-1, axes)


def test_a_case_to_check_by_hand():
    fit = quantize.kmeans([[0.0], [2.0], [10.0], [12.0]], 2)
    assert sorted(fit.centroids[:, 0]) == [1, 11]
    assert (fit.inertia, fit.explained, fit.dunn) == pytest.approx((4, 100 / 104, 5))
    assert fit.stop_reason in ("no-change", "tolerance")


@given(
    count=st.integers(1, 3000),
    axes=st.integers(1, 4),
    k=st.integers(1, 300),
    scale=st.sampled_from([1e-9, 1, 1e9]),
    offset=st.sampled_from([0, 1e6]),
    algorithm=st.sampled_from(["minibatch", "lloyd"]),
    init=st.sampled_from(["split", "kmeans++", "random"]),
)
def test_labels_and_figures_agree_with_brute_force(count, axes, k, scale, offset, algorithm, init):
    points = (np.random.default_rng(count).normal(size=(count, axes)) + offset) * scale
    before, k = points.copy(), min(k, count)
    fit = quantize.kmeans(points, k, algorithm=algorithm, init=init)
    squares = squared_distances(points, fit.centroids)
    own, total = squares[np.arange(count), fit.labels], points.var(axis=0).sum() * count
    np.testing.assert_allclose(own, squares.min(axis=1), rtol=1e-3, atol=1e-8 * scale**2)
    assert fit.inertia == pytest.approx(own.sum(), rel=1e-6, abs=0)
    assert fit.explained == pytest.approx(1 - own.sum() / total if total else 1, abs=1e-6)
    assert len(set(fit.labels)) == k
    assert np.array_equal(points, before)


@pytest.mark.parametrize("init", ["split", "kmeans++", "random"])
@pytest.mark.parametrize("algorithm", ["minibatch", "lloyd"])
def test_planted_centres_are_found(init, algorithm):
    centres, points = blobs()
    fit = quantize.kmeans(points, 4, init=init, algorithm=algorithm, restarts=20)
    assert squared_distances(centres, fit.centroids).min(axis=1).max() < 0.2


def test_lloyd_ends_where_each_centroid_is_its_mean():
    points = noise(40, 40).reshape(-1, 3)
    fit = quantize.kmeans(points, 7, algorithm="lloyd", tol=0)
    assert fit.stop_reason == "no-change"
    means = [points[fit.labels == label].mean(axis=0) for label in range(7)]
    np.testing.assert_allclose(fit.centroids, means, atol=1e-3)


def test_it_says_why_it_stopped():
    points = noise(60, 60).reshape(-1, 3)
    capped = quantize.kmeans(points, 20, max_iter=2, tol=0)
    assert (capped.stop_reason, capped.n_iter) == ("max-iter", 2)
    assert quantize.kmeans(points, 20, tol=0.5).stop_reason == "tolerance"


def test_weights_equal_repeats():
    _, points = blobs(each=30)
    weights = np.arange(len(points)) % 4
    weighted = quantize.kmeans(points, 4, weights)
    assert weighted.inertia == pytest.approx(
        quantize.kmeans(points.repeat(weights, axis=0), 4).inertia
    )


def test_restarts_keep_the_lowest_inertia():
    _, points = blobs(9, 20)
    fits = [
        quantize.kmeans(points, 9, init="random", restarts=count).inertia for count in (1, 4, 30)
    ]
    assert fits[0] >= fits[1] >= fits[2] < fits[0]


def test_mini_batches_come_near_lloyd_whatever_the_threads():
    points = photo(600, 600).reshape(-1, 3)
    one, two = (quantize.kmeans(points, 64, jobs=jobs) for jobs in (1, 2))
    assert np.array_equal(one.labels, two.labels)
    assert (
        one.inertia
        == two.inertia
        < 1.03 * quantize.kmeans(points, 64, algorithm="lloyd", max_iter=60).inertia
    )


def test_fewer_distinct_points_than_k():
    fit = quantize.kmeans([[1.0, 1]] * 5 + [[2, 2]] * 5, 4)
    assert (fit.inertia, fit.explained) == (0, 1)
    assert np.isfinite(fit.centroids).all()


@pytest.mark.parametrize(
    ("points", "k", "cause"),
    [
        ([[np.nan], [1]], 1, "NaN"),
        ([[np.inf], [1]], 1, "infinity"),
        ([], 1, "no points"),
        ([[1], [2]], 3, "only 2 points"),
        ([[1], [2]], 0, "1 or more"),
        (np.ones((9, 65)), 2, "n x 1..64"),
        ([[1], [2, 3]], 1, "rectangular"),
    ],
)
def test_bad_points_get_a_clear_error(points, k, cause):
    with pytest.raises(quantize.QuantizeError, match=cause):
        quantize.kmeans(points, k)
