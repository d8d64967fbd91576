"""Bytes at equal quality, default against default, and CPU time, beside pngquant 3."""

import resource
import time
from concurrent.futures import ProcessPoolExecutor
from dataclasses import dataclass
from multiprocessing import get_context

import flip_evaluator
import numpy as np

import quantize
from benchmarks import figures
from benchmarks.looks import streaks
from benchmarks.tools import (
    geometric_mean,
    on_backgrounds,
    pngquant,
    race,
    share_at_equal_score,
    ssimulacra2,
    table,
)


@dataclass
class Measured:
    name: str
    theirs: list  # (score, bytes) at 256, 128 and 64 colours.
    curves: dict  # By effort: the same for our results around those scores.
    misses: list  # Each score less the quality that was asked for, where that is in reach.
    default: tuple  # Our score and bytes.
    flips: tuple  # Our default's mean FLIP error, and theirs.
    streaks: float  # Our default's, as a share of theirs.

    def shares(self, effort):
        """Our bytes at each of their scores, as a share of theirs."""
        return [share_at_equal_score(self.curves[effort], *point) for point in self.theirs]


def flip(original, other):
    return max(flip_evaluator.evaluate(*pair, "LDR")[1] for pair in on_backgrounds(original, other))


def measure(path):
    data, photo = path.read_bytes(), path.parent.name in ("kodak", "photos")

    def point(output):
        return ssimulacra2(data, output), len(output)

    outputs = [pngquant(data, colours) for colours in (256, 128, 64)]
    theirs, curves, misses = list(map(point, outputs)), {3: [], 5: []}, []
    for effort, curve in curves.items():
        for quality in {min(max(score, 0) + 0.1, 100) for score, _ in theirs}:
            result = quantize.compress(data, quality=quality, effort=effort, jobs=1)
            curve.append(point(result.to_bytes()))
            if effort == 3 and result.quality >= quality:
                misses.append(curve[-1][0] - quality)
    default = quantize.compress(data, jobs=1).to_bytes()
    return Measured(
        path.stem,
        theirs,
        curves,
        misses,
        point(default),
        (flip(data, default), flip(data, outputs[0])),
        streaks(data, default) / streaks(data, outputs[0]) if photo else np.nan,
    )


def cpu_seconds():
    return time.process_time() + sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])


def cpu_shares(path):
    data = path.read_bytes()
    *ours, theirs = race(
        lambda: quantize.compress(data).to_bytes(),
        lambda: quantize.compress(data, quality=75).to_bytes(),
        lambda: pngquant(data),
        rounds=3,
        clock=cpu_seconds,
    )
    return np.divide(ours, theirs)


def filled(path):
    data = path.read_bytes()
    budget = len(quantize.compress(data).to_bytes()) * 6 // 10
    return len(quantize.compress(data, max_size=budget).to_bytes()) / budget


def column(images, paths):
    flips, misses = (
        np.mean([image.flips for image in images], axis=0),
        np.concatenate([i.misses for i in images]),
    )
    lead = np.mean([i.default[0] - i.theirs[0][0] for i in images])
    ratios = [image.streaks for image in images if np.isfinite(image.streaks)]
    hits = ((misses >= -2) & (misses <= 4)).sum()
    default_time, search_time = geometric_mean(list(map(cpu_shares, paths)))
    return {
        "Bytes at equal score": geometric_mean(np.ravel([image.shares(3) for image in images])),
        "The same at effort 5": geometric_mean(np.ravel([image.shares(5) for image in images])),
        "Default against default: bytes": geometric_mean(
            [i.default[1] / i.theirs[0][1] for i in images]
        ),
        "Default: mean score, less pngquant's": f"{lead:+.1f}",
        "Default: mean FLIP error, ours and pngquant's": f"{flips[0]:.4f}, {flips[1]:.4f}",
        "Default: streaks, mean and most": f"{geometric_mean(ratios):.2f}, {max(ratios):.2f}"
        if ratios
        else "",
        "Default: CPU time": default_time,
        "`--quality 75`: CPU time": search_time,
        "`--quality Q` scores from Q - 2 to Q + 4": f"{hits} of {len(misses)}",
        "`--max-size`: least share of the budget used": min(map(filled, paths)),
    }


def run(bench):
    kinds = {
        "Photos": bench.photos,
        "Screens": bench.files("screens"),
        "Alpha": bench.files("alpha"),
    }
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        measured = {kind: list(pool.map(measure, paths)) for kind, paths in kinds.items()}
    columns = [column(measured[kind], paths) for kind, paths in kinds.items()]
    table(
        ["As a share of pngquant 3's", *kinds],
        [[row, *(c[row] for c in columns)] for row in columns[0]],
    )
    rows = [
        [
            i.name,
            max(i.shares(3)),
            i.default[1] / i.theirs[0][1],
            f"{i.default[0] - i.theirs[0][0]:+.1f}",
        ]
        for images in measured.values()
        for i in images
        if max(i.shares(3)) >= 1
        or i.default[1] >= i.theirs[0][1]
        or i.default[0] < i.theirs[0][0] - 0.25
    ]
    table(["Where we lose", "Worst bytes at equal score", "Default: bytes", "Default: score"], rows)
    if bench.figures:
        figures.draw(measured, bench.figures)
