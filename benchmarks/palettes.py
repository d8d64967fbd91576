"""Palettes and the elbow, in process."""

from functools import partial

import fast_colorthief
import pylette
from PIL import Image

import quantize
from benchmarks.planted import planted_colours
from benchmarks.tools import geometric_mean, levels, race, squared_error, table


def run(bench):
    makers = {
        "quantize": lambda path: quantize.extract_palette(path).colors,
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
