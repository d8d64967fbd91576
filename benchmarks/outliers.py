"""Planted blemishes, beside RX, CBLOF and an isolation forest."""

from functools import partial

import numpy as np
import spectral
from pyod.models.cblof import CBLOF
from sklearn.ensemble import IsolationForest
from sklearn.metrics import average_precision_score

import quantize
from benchmarks.planted import SURFACES, blemished, f1, surface
from benchmarks.tools import levels, race, table

SMALL = (0, 0, 0, 0, 1, 1, 2, 3, 6)


def radius(image, share):
    return int((share * image.shape[0] * image.shape[1] / np.pi) ** 0.5)


def large(image):
    return radius(image, 0.01), radius(image, 0.003)


def cblof(image):
    return CBLOF(random_state=0).fit(image.reshape(-1, 3) * 1.0).decision_scores_


def forest(image):
    return (
        -IsolationForest(random_state=0)
        .fit(image.reshape(-1, 3))
        .score_samples(image.reshape(-1, 3))
    )


DETECTORS = {
    "quantize": lambda image: quantize.find_outliers(image).score,
    "RX (`spectral`)": lambda image: spectral.rx(image * 1.0),
    "CBLOF (`pyod`)": cblof,
    "Isolation forest": forest,
}


def mean_of(measure, cases):
    """Over the cases for which a foreign colour could be found."""
    return np.mean([measure(*case) for case in cases if case[1].any()])


def run(bench):
    photos = [levels(path) for path in bench.photos if levels(path).std(axis=2).any()]
    planted = [
        [blemished(image, seed, radii(image)) for seed, image in enumerate(photos)]
        for radii in (lambda _: SMALL, large)
    ]
    times = race(*(partial(detect, photos[0]) for detect in DETECTORS.values()), rounds=3)
    rows = []
    for (name, detect), seconds in zip(DETECTORS.items(), times, strict=True):

        def precision(image, truth, detect=detect):
            return average_precision_score(truth.ravel(), detect(image).ravel())

        rows.append([name, *(mean_of(precision, cases) for cases in planted), 1e3 * seconds])
    table(["Average precision on photos", "Small", "Large", "ms at 0.4 MP"], rows)

    def found(image, truth, reference=None):
        return f1(quantize.find_outliers(image, reference=reference).mask, truth)

    pieces = [
        (surface(kind, seed), surface(kind, seed, grain=1))
        for kind in SURFACES
        for seed in range(100, 110)
    ]
    surfaces = list(enumerate(image for image, _ in pieces))
    referred = [
        (*blemished(image, seed, [radius(image, 0.2)]), good)
        for seed, (image, good) in enumerate(pieces)
    ]
    flagged = [100 * quantize.find_outliers(image).flagged for image in photos]
    table(
        ["Default settings", "Result"],
        [
            [
                "Surfaces, small blemishes: F1",
                mean_of(found, [blemished(i, seed, SMALL) for seed, i in surfaces]),
            ],
            [
                "Surfaces, large blemishes: F1",
                mean_of(found, [blemished(i, seed, large(i)) for seed, i in surfaces]),
            ],
            ["Surfaces with `--reference`, 20% blemished: F1", mean_of(found, referred)],
            [
                "Clean surfaces: most flagged",
                f"{max(quantize.find_outliers(i).flagged for _, i in surfaces):.3%}",
            ],
            [
                "Clean photos: median and most flagged",
                f"{np.median(flagged):.3f}%, {max(flagged):.1f}%",
            ],
        ],
    )
