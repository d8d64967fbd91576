"""Real files. They run where QUANTIZE_CORPUS names the folder that holds them."""

import importlib.util

import numpy as np
import pytest
from PIL import Image

import quantize
from quantize.formats.decoding.reader import open_image, read_picture
from quantize.formats.scrubbing.files import scrubbed
from quantize.options import MAX_PIXELS, ImageOptions
from tests.files import read
from tests.samples import blurred, decoded, error, frames_of, opened, over, visible, write

NOT_FOR_BROWSERS = (".heic", ".heif", ".tif", ".tiff", ".tga", ".txt", "")
HDR = "libavif_seine_hdr_rec2020.avif"
SIDE = 96
HAS_HEIC = any(map(importlib.util.find_spec, ("pi_heif", "pillow_heif")))


def test_pngsuite(corpus):
    paths = sorted((corpus / "pngsuite").glob("*.png"))
    assert len(paths) > 170
    for path in paths:
        if path.name.startswith("x"):
            with pytest.raises(quantize.InputError):
                read(path)
            continue
        result, pixels = quantize.compress(path), visible(read(path)[0])
        if len(np.unique(pixels.reshape(-1, 4), axis=0)) <= 256:
            assert np.array_equal(visible(np.asarray(result.to_pil().convert("RGBA"))), pixels), (
                path
            )
        if not path.stem.endswith("16") and path.stem != "tbbn0g04":  # Pillow misreads that key.
            assert np.array_equal(pixels, visible(decoded(path))), path


def test_every_orientation_gives_the_upright_picture(corpus):
    first, *others = (read(path)[0, ::10, ::10] for path in sorted((corpus / "exif").glob("*.jpg")))
    assert max(error(first, other) for other in others) < 300  # Each shows its own number.


def test_only_hdr_is_refused(corpus, cli):
    ran = cli("compress", corpus / "formats", corpus / "icc", "-o", "out", "--json", "--effort", 1)
    failed = [record for record in ran.records if record["status"] == "failed"]
    (failure,) = [record for record in failed if HAS_HEIC or "HEIC needs" not in record["error"]]
    assert failure["input"].endswith(HDR)
    assert "HDR" in failure["error"]


@pytest.mark.parametrize(
    "name",
    [
        "pillow_chi.gif",
        "imagers_mixed-disposal.gif",
        "pillow_iss634.gif",
        "pillow_iss634.apng",
        "pillow_iss634.webp",
    ],
)
def test_real_animations(corpus, name):
    before = frames_of(corpus / "formats" / name)
    after = frames_of(quantize.compress(corpus / "formats" / name).to_bytes())
    assert before.shape == after.shape
    assert error(over(before, 128), over(after, 128)) < 3


@pytest.mark.parametrize("kind", ["png", "gif", "webp"])
def test_chromium_draws_outputs_as_it_draws_their_inputs(corpus, kind, page, tmp_path):
    paths = [
        *(corpus / "icc").iterdir(),
        *(corpus / "formats").iterdir(),
        *(corpus / "pngsuite").glob("g*"),
        corpus / "exif/Landscape_6.jpg",
    ]
    paths = [
        path
        for path in paths
        if path.suffix not in NOT_FOR_BROWSERS and path.name != HDR and len(read(path)) == 1
    ]
    paths = [path for path in paths if kind != "gif" or np.isin(read(path)[..., 3], (0, 255)).all()]
    shots = []
    for side in ("before", "after"):
        folder = tmp_path / side
        for number, path in enumerate(paths):
            write(
                folder / f"{number}.img",
                path.read_bytes()
                if side == "before"
                else quantize.compress(path, format=kind, colors=255).to_bytes(),
            )
        tags = "".join(
            f'<img src="{n}.img" width={SIDE} height={SIDE} style="float:left">'
            for n in range(len(paths))
        )
        text = f'<body style="margin:0;background:#888">{tags}'
        page.set_viewport_size({"width": 10 * SIDE, "height": 8 * SIDE})
        page.goto(write(folder / "page.html", text.encode()).as_uri())
        shots.append(opened(page.screenshot()).convert("RGB"))
    differences = {}
    for number, path in enumerate(paths):
        left, top = number % 10 * SIDE, number // 10 * SIDE
        before, after = (
            np.asarray(Image.Image.crop(shot, (left, top, left + SIDE, top + SIDE)))
            for shot in shots
        )
        differences[path.name] = np.abs(blurred(before) - blurred(after)).mean()
    assert np.asarray(shots[0]).std() > 20
    # Chromium takes another rendering intent for inks. Ignoring their profile would give 19.
    assert differences.pop("cmyk_swop.jpg") < 9
    assert {name: value for name, value in differences.items() if value > 4} == {}


@pytest.mark.parametrize("strip", [False, True])
def test_real_files_lose_their_metadata_and_no_pixel(corpus, strip):
    for path in [*(corpus / "formats").iterdir(), *(corpus / "exif").iterdir()]:
        try:
            with open_image(path, MAX_PIXELS) as file:
                picture = file.read_with_source(ImageOptions())
        except quantize.InputError:
            continue
        data = scrubbed(path.read_bytes(), picture.source.header.format, strip=strip)
        again = read_picture(data, ImageOptions())
        assert np.array_equal(again.frames, picture.frames), path
        assert again.appearance == picture.appearance, path
        assert b"GPSL" not in data, path
        exif = Image.Exif()
        exif.load(again.metadata.exif or b"")
        assert set(exif) <= {274, 282, 283, 296} if strip else 0x8825 not in exif, path
