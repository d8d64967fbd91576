"""Folders, whole process, beside pngquant under `xargs -P` on all cores."""

import shutil
import time
from functools import partial

import numpy as np
from PIL import Image

from benchmarks.tools import PNGQUANTS, QUANTIZE, command, peak_megabytes, race, table
from quantize.threads import usable_cores


def fill(folder, count, make):
    for number in range(count):
        (folder / str(number // 1000)).mkdir(parents=True, exist_ok=True)
        make(number).save(folder / str(number // 1000) / f"{number}.png")
    return folder


def ours(folder, *options):
    output = folder.with_name("out")
    shutil.rmtree(output, ignore_errors=True)
    return QUANTIZE, "compress", folder, "-o", output, *options


def versus(name, folder, *options):
    copy = shutil.copytree(folder, folder.with_name("peer"))  # pngquant writes beside its inputs.
    listing = b"\0".join(map(bytes, sorted(copy.rglob("*.png"))))
    peers = [
        command(
            "xargs", "-0", f"-P{usable_cores()}", "-n10", peer, "-f", "--ext=.peer", input=listing
        )
        for peer in PNGQUANTS
    ]
    own, *theirs = race(
        lambda: command(*ours(folder, *options))(), *reversed(peers), rounds=3, warm=False
    )
    sizes = [
        sum(file.stat().st_size for file in found)
        for found in (folder.with_name("out").rglob("*.png"), copy.rglob("*.peer"))
    ]
    shutil.rmtree(copy)
    return [name, own, min(theirs), min(theirs) / own, sizes[0] / sizes[1]]


def run(bench):
    random, kodak = np.random.default_rng(0), bench.files("kodak")
    logos = [Image.open(path).convert("RGBA") for path in bench.files("alpha")]

    def icon(number):
        turned = logos[number % len(logos)].rotate(
            random.uniform(-20, 20), Image.Resampling.BICUBIC
        )
        return turned.resize((int(random.integers(64, 257)),) * 2, Image.Resampling.LANCZOS)

    photos = fill(
        bench.scratch / "photos", 100, lambda number: Image.open(kodak[number % len(kodak)])
    )
    command(*ours(photos))()
    rows = [
        versus("100 photos of 0.4 MP", photos),
        versus("The same at `--effort 1`", photos, "--effort", 1),
    ]
    rows.append(versus("2,000 icons of 64 to 256 px", fill(bench.scratch / "icons", 2000, icon)))
    table(["Folder", "Our s", "pngquant's s", "Times faster", "Bytes, as a share"], rows)

    one, two = race(
        *(partial(lambda jobs: command(*ours(photos, "-j", jobs))(), jobs) for jobs in (1, 2)),
        rounds=3,
    )
    table(["100 photos, one core, s", "Two cores", "Ratio"], [[one, two, one / two]])

    rows = []
    for count in (10_000, 100_000):
        tiny = fill(
            bench.scratch / f"tiny{count}",
            count,
            lambda _: Image.fromarray(random.integers(0, 256, (8, 8, 3), np.uint8)),
        )
        arguments, started = ours(tiny), time.perf_counter()
        peak = peak_megabytes(*arguments)
        rows.append([count, (time.perf_counter() - started) / count * 1e3, peak])
    table(["Files of 8 x 8", "ms a file", "Peak MB of the largest process"], rows)
