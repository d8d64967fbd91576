"""Palettes and the elbow, in process."""

import io
from functools import partial
from pathlib import Path

import fast_colorthief
import numpy as np
import pylette
from PIL import Image, ImageColor, ImageEnhance
from scipy.optimize import linear_sum_assignment

import quantize
from benchmarks.planted import planted_colours
from benchmarks.tools import geometric_mean, levels, race, squared_error, table
from quantize.colour.cie import to_lab
from quantize.formats.palettes.files import read_palette
from quantize.options import ImageOptions
from quantize.pixels import unpack


def distance(found, designed):
    """The mean CIE76 distance of the best one-to-one match."""
    gaps = np.linalg.norm(to_lab(np.array(found))[:, None] - to_lab(designed), axis=2)
    return gaps[linear_sum_assignment(gaps)].mean()


def material(path, k):
    from materialyoucolor.quantize import QuantizeCelebi
    from materialyoucolor.score.score import Score, ScoreOptions

    counts = QuantizeCelebi(levels(path)[::2, ::2].reshape(-1, 3).tolist(), 128)
    return [
        list(argb.to_bytes(4, "big")[1:])
        for argb in Score.score(counts, ScoreOptions(desired=k, filter=False))
    ]


MAKERS = {
    "quantize": lambda path, k: quantize.extract_palette(path, k).colors,
    "Pylette": lambda path, k: [colour.rgb for colour in pylette.extract_colors(path, k).colors],
    "`materialyoucolor`": material,
    "Color Thief": lambda path, k: fast_colorthief.get_palette(path, k)[:k],
}


def designers(bench, make):
    distances = []
    for path in bench.files("themes"):
        designed = unpack(read_palette(path.with_suffix(".hex"), ImageOptions()))[:, :3]
        distances.append(distance(make(str(path), len(designed)), designed))
    return np.mean(distances)


def patches_found(bench):
    """A vivid square of 0.3% in each photo, made dull."""
    random, found = np.random.default_rng(0), 0
    for path in (paths := bench.files("kodak")):
        image = ImageEnhance.Color(Image.open(path).convert("RGB")).enhance(0.4)
        vivid = ImageColor.getrgb(f"hsv({random.integers(360)},90%,{random.integers(70, 100)}%)")
        side, (x, y) = (
            round((0.003 * image.width * image.height) ** 0.5),
            random.integers(0, 400, 2),
        )
        image.paste(vivid, (x, y, x + side, y + side))
        image.save(file := io.BytesIO(), "JPEG", quality=85)
        found += (
            distance(quantize.extract_palette(file.getvalue(), 6).colors, np.array([vivid])) < 10
        )
    return f"{found} of {len(paths)}"


def run(bench):
    table(
        ["Distance to the designer's palettes", "CIE76"],
        [[name, designers(bench, make)] for name, make in MAKERS.items()],
    )
    table(["Vivid patches found"], [[patches_found(bench)]])
    if bench.figures:
        quantize.extract_palette(Path(__file__).parents[1] / "images/scene.png").save(
            bench.figures / "palette.png"
        )
    makers = {
        "quantize": lambda path: quantize.extract_palette(path).colors,
        "quantize, `accurate`": lambda path: (
            quantize.extract_palette(path, style="accurate").colors
        ),
        "`fast-colorthief`": lambda path: fast_colorthief.get_palette(path, 8),
        "Pylette": lambda path: [colour.rgb for colour in pylette.extract_colors(path, 8).colors],
    }
    results = []
    for source in bench.files("large"):
        Image.open(source).resize((1936, 1291), Image.Resampling.LANCZOS).save(
            path := str(bench.scratch / "a.jpg"), quality=90
        )
        *quick, slow = (partial(make, path) for make in makers.values())
        times = race(*quick, rounds=21) + race(slow)  # Pylette's threads spin on after it returns.
        results.append(
            [
                [1e3 * seconds, squared_error(levels(path), make(path))]
                for seconds, make in zip(times, makers.values(), strict=True)
            ]
        )
    table(
        ["8 colours from a 2.5 MP JPEG", "ms", "Squared error"],
        [[name, *row] for name, row in zip(makers, geometric_mean(results), strict=True)],
    )

    costs = []
    for image in map(levels, bench.files("kodak")[::6]):
        curve, single = race(
            partial(quantize.choose_k, image), partial(quantize.extract_palette, image, colors=32)
        )
        costs.append(curve / single)
    trials = [(count, seed) for count in range(2, 13) for seed in range(100, 120)]
    right = sum(
        quantize.choose_k(planted_colours(count, seed)).k == count for count, seed in trials
    )
    table(
        ["The curve to k 32, in palettes of 32", "2 to 12 planted colours found"],
        [[geometric_mean(costs), f"{right} of {len(trials)}"]],
    )
