"""The k-means and plain quantisation, in process."""

from functools import partial

import imagequant
import numpy as np
from sklearn.cluster import KMeans, MiniBatchKMeans

import quantize
from benchmarks.tools import geometric_mean, levels, race, table


def liq(rgba, dither):
    return imagequant.quantize_raw_rgba_bytes(
        rgba.tobytes(), *rgba.shape[1::-1], dithering_level=dither
    )


def against_scikit_learn(path):
    points = levels(path).reshape(-1, 3).astype(float)
    inertias = [
        quantize.kmeans(points, k).inertia / KMeans(k, random_state=0).fit(points).inertia_
        for k in (16, 256)
    ]
    ours, theirs = race(
        lambda: quantize.kmeans(points, 256),
        lambda: MiniBatchKMeans(256, random_state=0).fit(points),
        rounds=3,
    )
    return *inertias, ours * 1e3, theirs * 1e3


def error_share(path):
    rgba = levels(path, "RGBA")
    indices, palette = liq(rgba, 0)
    theirs = np.reshape(palette, (-1, 4))[np.frombuffer(indices, np.uint8), :3]
    result = quantize.compress(rgba, space="rgb", dither="none")
    pixels = rgba[..., :3].reshape(-1, 3).astype(float)
    return np.mean((result.palette[result.indices.ravel()] - pixels) ** 2) / np.mean(
        (theirs - pixels) ** 2
    )


def times(path, dither):
    rgba = levels(path, "RGBA")
    return race(
        partial(quantize.compress, rgba, dither=dither), partial(liq, rgba, int(dither != "none"))
    )


def run(bench):
    photos = bench.files("kodak")[::3]
    small, large, ours, theirs = geometric_mean([against_scikit_learn(path) for path in photos])
    table(
        ["As a share of the peer's", "Peer", "Ours"],
        [
            ["Inertia, k 16", "`KMeans`", small],
            ["Inertia, k 256", "`KMeans`", large],
            [
                "Squared error, 256 colours, `rgb`, no dither",
                "`imagequant`",
                geometric_mean(list(map(error_share, photos))),
            ],
        ],
    )
    rows = [["`kmeans`, k 256, 0.4 MP", "`MiniBatchKMeans`", ours, theirs, theirs / ours]]
    for size, paths in (("0.4", photos), ("2.5", [bench.photo(2.5)])):
        for dither in ("none", "floyd-steinberg"):
            ours, theirs = 1e3 * geometric_mean([times(path, dither) for path in paths])
            rows.append(
                [f"To indices, `{dither}`, {size} MP", "`imagequant`", ours, theirs, theirs / ours]
            )
    table(["Job", "Peer", "Our ms", "Peer's ms", "Times faster"], rows)
