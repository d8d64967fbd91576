"""The README's pictures. The crops are of our own samples."""

import io
from pathlib import Path

import numpy as np
from matplotlib.figure import Figure
from PIL import Image, ImageDraw

import quantize
from benchmarks.tools import geometric_mean, pngquant, ssimulacra2

IMAGES = Path(__file__).parents[1] / "images"
OURS, THEIRS, LOSS = "#33658a", "#888888", "#d1495b"


def size_plot(measured):
    """Each image's bytes at pngquant's three scores, as a share of its bytes at 256 colours."""
    figure = Figure(figsize=(11, 6), layout="constrained")
    for (kind, images), (top, bottom) in zip(
        measured.items(), figure.subplots(2, 3, sharey="row").T, strict=True
    ):
        scores, sizes = np.array([image.theirs for image in images]).transpose(2, 0, 1)
        shares = np.array([image.shares(3) for image in images])
        for label, values, ink in (
            ("pngquant 3", sizes, THEIRS),
            ("quantize", sizes * shares, OURS),
        ):
            top.plot(
                scores.mean(axis=0),
                geometric_mean(values / sizes[:, :1]),
                "o-",
                color=ink,
                label=label,
            )
        top.set(title=kind, xlabel="mean SSIMULACRA2", ylim=(0, 1.05))
        bottom.scatter(
            scores.ravel(), shares.ravel(), s=14, c=np.where(shares.ravel() < 1, OURS, LOSS)
        )
        bottom.axhline(1, color=THEIRS)
        bottom.set(xlabel="SSIMULACRA2 of each image", ylim=(0, 1.15))
        for axes in (top, bottom):
            axes.spines[["top", "right"]].set_visible(False)
    figure.axes[0].set_ylabel("bytes (pngquant's default = 1)")
    figure.axes[0].legend(frameon=False)
    figure.axes[3].set_ylabel("our bytes / pngquant's")
    file = io.BytesIO()
    figure.savefig(file, format="png", dpi=90)
    return file.getvalue()


def crops():
    data = (IMAGES / "scene.png").read_bytes()
    versions = {
        "original": data,
        "pngquant 3": pngquant(data),
        "quantize": quantize.compress(data).to_bytes(),
    }
    sheet = Image.new("RGB", (3 * 330 - 6, 276), "white")
    for place, (name, version) in enumerate(versions.items()):
        crop = Image.open(io.BytesIO(version)).convert("RGB").crop((170, 100, 278, 180))
        sheet.paste(crop.resize((324, 240), Image.Resampling.NEAREST), (330 * place, 0))
        score = "" if version is data else f", score {ssimulacra2(data, version):.1f}"
        label = f"{name}: {len(version) / 1000:.0f} KB{score}"
        ImageDraw.Draw(sheet).text((330 * place + 4, 248), label, "black", font_size=18)
    return sheet


def draw(measured, folder):
    quantize.compress(size_plot(measured)).save(folder / "size.png")
    crops().save(folder / "crops.png", optimize=True)
    quantize.compress(quantize.find_outliers(IMAGES / "fabric.png").overlay()).save(
        folder / "outliers.png"
    )
