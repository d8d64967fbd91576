"""Every command and main option, by the command line and by Python, to find the slow corners."""

import numpy as np
from PIL import Image

import quantize
from benchmarks.tools import QUANTIZE, command, race, table, tiled

FUNCTIONS = {
    "compress": lambda path, **options: quantize.compress(path, **options).to_bytes(),
    "palette": quantize.extract_palette,
    "elbow": quantize.choose_k,
    "outliers": lambda path, **options: quantize.find_outliers(path, **options).regions,
}
JOBS = [
    *((name, {}) for name in FUNCTIONS),
    *(
        ("compress", {name: value})
        for name, value in (
            ("effort", 1),
            ("effort", 5),
            ("colors", 16),
            ("quality", 75),
            ("max_size", 0.2),  # Bytes a pixel.
            ("dither", "none"),
            ("dither", "floyd-steinberg"),
            ("dither", "blue-noise"),
            ("linear_light", True),
            ("palette", "epaper-6"),
            ("resize", "800x"),
            ("alpha_threshold", 128),
            ("format", "gif"),
            ("format", "webp"),
            ("format", "bmp"),
            ("algorithm", "lloyd"),
        )
    ),
    ("palette", {"style": "accurate"}),
    ("outliers", {"method": "texture"}),
    ("outliers", {"reference": "epaper-bwr"}),
]


def inputs(bench, megapixels):
    photo = bench.photo(megapixels)
    size = Image.open(photo).size
    yield "photo", photo
    noise = Image.fromarray(np.random.default_rng(0).integers(0, 256, (*size[::-1], 3), np.uint8))
    screen = Image.open(max(bench.files("screens"), key=lambda path: path.stat().st_size)).convert(
        "RGB"
    )
    cutout = Image.open(max(bench.files("alpha"), key=lambda path: path.stat().st_size)).convert(
        "RGBA"
    )
    for name, image in (("screen", screen), ("alpha", cutout), ("noise", noise)):
        tiled([image], size).save(path := bench.scratch / f"{name}.png", compress_level=1)
        yield name, path


def timed(bench, path, megapixels, name, options):
    if "max_size" in options:
        options = {"max_size": 3000 + int(options["max_size"] * megapixels * 1e6)}
    flags = [
        f"--{key.replace('_', '-')}" + f"={value}" * (value is not True)
        for key, value in options.items()
    ]
    flags += ["-o", bench.scratch / "doors", "--force"] if name in ("compress", "outliers") else []
    doors = command(QUANTIZE, name, path, *flags), lambda: FUNCTIONS[name](path, **options)
    return " / ".join(
        f"{1e3 * seconds:,.0f}" for seconds in race(*doors, rounds=1, warm=megapixels < 0.1)
    )


def run(bench):
    Image.MAX_IMAGE_PIXELS = None
    for megapixels in (0.004, 0.4, 2.5, 24, 240):
        jobs = JOBS if megapixels < 100 else JOBS[: len(FUNCTIONS)]
        columns = {
            kind: [timed(bench, path, megapixels, *job) for job in jobs]
            for kind, path in inputs(bench, megapixels)
        }
        titles = [
            " ".join([name, *(f"{key}={value}" for key, value in options.items())])
            for name, options in jobs
        ]
        table(
            [f"{megapixels} MP: ms by command / by Python", *columns],
            zip(titles, *columns.values(), strict=True),
        )
