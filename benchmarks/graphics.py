"""Screenshots, charts and sprites, beside pngquant 3 followed by oxipng."""

import shutil
from concurrent.futures import ProcessPoolExecutor
from multiprocessing import get_context
from typing import NamedTuple

import numpy as np

import quantize
from benchmarks.folders import versus
from benchmarks.looks import looks
from benchmarks.tools import (
    geometric_mean,
    levels,
    oxipng,
    pngquant,
    share_at_equal_score,
    table,
    without_profile,
)
from quantize.colour.score import score
from quantize.pixels import pack

KINDS = ("screens", "charts", "sprites")


class Measured(NamedTuple):
    name: str
    of_pair: float
    of_oxipng: float
    looks_right: bool
    oxipng_saves: float
    equal_score: float


def _score(first, second):
    """Our own SSIMULACRA2. The package takes minutes over these files."""
    return score(pack(first), pack(second).__getitem__)


def quick_score(original, other):
    return _score(levels(original, "RGBA"), levels(other, "RGBA"))


def measure(path):
    data = path.read_bytes()
    ours, pair = quantize.compress(data, jobs=1).to_bytes(), oxipng(pngquant(data))
    undithered = oxipng(pngquant(data, "--nofs"))
    theirs = quick_score(data, undithered)
    near = {
        quantize.compress(data, quality=min(theirs + more, 100)).to_bytes() for more in (-0.7, 0.3)
    }
    curve = [(quick_score(data, output), len(output)) for output in near]
    return Measured(
        path.stem,
        len(ours) / len(pair),
        len(ours) / len(oxipng(data)),
        looks(data, ours, _score).is_right(looks(data, pair, _score)),
        1 - len(oxipng(ours)) / len(ours),
        share_at_equal_score(curve, theirs, len(undithered)),
    )


def column(files):
    _, of_pair, of_oxipng, right, saved, equal = zip(*files, strict=True)
    return {
        "Bytes, as a share of the pair's": geometric_mean(of_pair),
        "The largest share": max(of_pair),
        "The largest share of oxipng's alone": max(of_oxipng),
        "Files that look right": f"{sum(right)} of {len(right)}",
        "What oxipng saves after us: mean and most": f"{np.mean(saved):.1%}, {max(saved):.1%}",
        "Bytes at equal score, of `pngquant --nofs` and oxipng": geometric_mean(equal),
    }


def run(bench):
    paths = {kind: bench.files(f"graphics/{kind}") for kind in KINDS}
    with ProcessPoolExecutor(mp_context=get_context("spawn")) as pool:
        measured = {kind: list(pool.map(measure, paths[kind])) for kind in KINDS}
    columns = list(map(column, measured.values()))
    rows = [[row, *(one[row] for one in columns)] for row in columns[0]]
    table(["Default settings", *map(str.title, KINDS)], rows)
    losses = [
        one for kind in KINDS for one in measured[kind] if one.of_pair > 1 or not one.looks_right
    ]
    rows = [[one.name, one.of_pair, "yes" if one.looks_right else "no"] for one in losses]
    table(["Where we lose", "Share of the pair's bytes", "Looks right"], rows)
    (folder := bench.scratch / "graphics").mkdir()
    for path in (path for kind in KINDS for path in paths[kind]):
        (folder / path.name).write_bytes(without_profile(path.read_bytes()))
    table(
        ["Folder", "Our s", "pngquant's s", "Times faster", "Bytes"],
        [versus("All of them", folder)],
    )
    shutil.rmtree(folder)
