"""Real defects, and real tables."""

from functools import partial

import numpy as np
from sklearn import datasets
from sklearn.cluster import KMeans
from sklearn.metrics import roc_auc_score

import quantize
from benchmarks.tools import levels, race, table


def by_pixel(folder, paths, results):
    masks = [levels(folder / "masks" / f"{path.stem}.png", "L")[::3, ::3] > 0 for path in paths]
    scores = [found.score[::3, ::3] / found.threshold for found in results]
    return roc_auc_score(
        *(np.concatenate([one.ravel() for one in some]) for some in (masks, scores))
    )


def material(folder):
    """Where there are good images, each third of them is tried against the rest."""
    bad, good = (sorted((folder / kind).glob("*.*g")) for kind in ("bad", "good"))
    if not good:
        found = [quantize.find_outliers(path) for path in bad]
        return [by_pixel(folder, bad, found), "", np.mean([bool(one.regions) for one in found]), ""]
    rows = []
    for fold in range(3):
        normal = quantize.learn_reference([path for path in good if path not in good[fold::3]])
        found = [quantize.find_outliers(path, reference=normal) for path in bad + good[fold::3]]
        truth, worst = (
            np.arange(len(found)) < len(bad),
            np.array([one.score.max() for one in found]),
        )
        flagged = worst > found[0].threshold
        rows.append(
            [
                by_pixel(folder, bad, found[: len(bad)]),
                roc_auc_score(truth, worst),
                flagged[truth].mean(),
                flagged[~truth].mean(),
            ]
        )
    return np.mean(rows, axis=0)


def materials(bench):
    folders = sorted(path for path in (bench.corpus / "defects").iterdir() if path.is_dir())
    table(
        ["Material", "AUROC by pixel", "By image", "Bad parts flagged", "Good parts flagged"],
        [[folder.name, *material(folder)] for folder in folders],
    )


def tables():
    rows = []
    for name, points, k, restarts in (
        ("iris", datasets.load_iris().data, 3, 10),
        ("wine", datasets.load_wine().data, 3, 10),
        ("digits", datasets.load_digits().data, 10, 10),
        (
            "100,000 x 32 blobs",
            datasets.make_blobs(100_000, 32, centers=20, random_state=0)[0],
            20,
            1,
        ),
    ):
        ours = partial(quantize.kmeans, points, k, restarts=restarts)
        theirs = partial(KMeans(k, n_init=restarts, random_state=0).fit, points)
        (mine,), (peer,) = race(ours), race(theirs)  # Its threads spin on after it returns.
        rows.append([name, restarts, f"{ours().inertia / theirs().inertia_:.4f}", peer / mine])
    table(["Beside `KMeans`", "Restarts", "Inertia, as a share", "Times faster"], rows)


def run(bench):
    materials(bench)
    tables()
