"""What `--in-place` must not replace, and what it must not lose."""

import io
import os
import subprocess
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import quantize
from quantize.batch.jobs import in_place as job
from quantize.compression import candidate
from tests.compression.test_graphics import screenshot
from tests.files import apng_of, gif_of, png_of, read, with_chunks
from tests.samples import COMMAND, animated, encoded, moving_square, noise, photo, tree, write

posix = pytest.mark.skipif(os.name != "posix", reason="it takes POSIX files")


def full_gamut():
    y, x = np.indices((256, 256))
    grain = np.random.default_rng(0).integers(0, 2, (256, 256, 3))
    return (np.dstack([x, y, (x * 3 + y * 2) % 256]) ^ grain).astype(np.uint8)


def scenes():
    ramp = np.add.outer(np.arange(64), np.arange(96)) + noise(64, 96)[..., 0] // 3
    palettes = [np.sort(noise(1, 256, n), axis=1) ^ np.uint8([n * 60, 0, n * 20]) for n in range(4)]
    return gif_of((96, 64), [(ramp.astype(np.uint8), 0, 0, 1, None, p) for p in palettes])


OPAQUE_PHOTO = np.dstack([photo(), np.full((96, 128), 255, np.uint8)])
LEFT = {
    "16 bits": lambda: png_of(noise(64, 64, channels=1) * np.uint16(4)),
    "score only": lambda: encoded(full_gamut()),
    "palette image": scenes,
    "default image": lambda: apng_of([(OPAQUE_PHOTO, 0, 0, 0, 0)] * 2, poster=OPAQUE_PHOTO[::-1]),
    "after its end": lambda: encoded(photo()) + b"PK an archive",
    "Fireworks": lambda: with_chunks(encoded(photo()), (b"mkTS", b"layers")),
}


@pytest.mark.parametrize("reason", LEFT)
def test_nothing_is_lost_unasked(cli, reason):
    source = write("a", LEFT[reason]()).read_bytes()
    (record,) = cli("compress", "a", "--in-place", "--json").records
    if record["status"] == "ok":  # It was only packed again.
        assert np.array_equal(Image.open("a").convert("RGB"), Image.open(io.BytesIO(source)))
        source = Path("a").read_bytes()
        (record,) = cli("compress", "a", "--in-place", "--json").records
    assert (record["status"], Path("a").read_bytes()) == ("kept", source)
    assert reason in record["reason"]


@pytest.mark.parametrize("reason", ["16 bits", "score only", "palette image"])
def test_a_number_of_colours_asks_for_the_loss(cli, reason):
    write("a", LEFT[reason]())
    assert cli("compress", "a", "--in-place", "-k", 16, "--json").records[0]["status"] == "ok"


@pytest.mark.parametrize("kind", ["png", "gif", "webp"])
def test_loss_is_measured_against_all_16_bits(kind):
    values = noise(64, 64, channels=1) * np.uint16(4)
    result = quantize.compress(png_of(values), format=kind)
    error = np.mean((result.palette[result.indices] - values / 257) ** 2)
    assert result.psnr == pytest.approx(10 * np.log10(255**2 / error), abs=0.05)
    assert result.quality < 99
    assert quantize.compress(png_of(noise(8, 8, channels=1) * np.uint16(257))).quality == 100


def test_an_animation_is_measured_against_all_16_bits_too():
    values = np.pad(
        noise(64, 64) // 64 * np.uint16(100), [(0, 0), (0, 0), (0, 1)], constant_values=65535
    )
    result = quantize.compress(apng_of([(np.roll(values, n, 1), 0, 0, 0, 0) for n in range(2)]))
    assert result.psnr < 70


def test_a_streamed_animation_keeps_its_frames(cli):
    frames = [(np.roll(OPAQUE_PHOTO, n, 1), 0, 0, 0, 0) for n in range(3)]
    write("a.png", apng_of(frames, count=2**32 - 1))
    assert cli("compress", "a.png", "--in-place", "--json").records[0]["status"] == "ok"
    assert len(read("a.png")) == 3


def test_a_search_leaves_hidden_folders_and_backups(cli):
    spared = [".git/lfs/objects/ab", ".venv/x.png", "web/node_modules/x.png", "a.png.bak", "b.gif"]
    for name in ["a.png", *spared]:
        source = write(name, photo()).read_bytes()
    summary = cli("compress", ".", "--in-place").lines[0]
    assert [name for name, data in tree(".").items() if data != source] == ["a.png"]
    assert "3 skipped (a hidden folder" in summary
    assert "2 skipped (its suffix" in summary
    cli("compress", ".venv", "a.png.bak", "--in-place")
    cli("compress", "web", "--in-place", "--hidden")
    assert [name for name, data in tree(".").items() if data == source] == [spared[0], "b.gif"]


@pytest.mark.parametrize("change", ["saved", "renamed", "swapped"])
def test_a_file_that_changes_meanwhile_is_left(cli, monkeypatch, change):
    path, newer = write("a.png", photo()), encoded(photo(seed=1))
    after, quantise = {}, job.quantise

    def meanwhile(*arguments):
        if change != "saved":
            path.rename("b.png")
        if change != "renamed":
            path.write_bytes(newer)
        after.update(tree("."))
        return quantise(*arguments)

    monkeypatch.setattr(job, "quantise", meanwhile)
    ran = cli("compress", "a.png", "--in-place")
    assert (ran.code, tree(".")) == (1, after)
    assert "changed or moved" in ran.errors[0]


@pytest.mark.parametrize(
    ("lost", "spoil"),
    [
        ("frames", lambda frames: encoded(frames[0])),
        ("size", lambda frames: animated(frames[:, 1:], "PNG")),
        ("timing", lambda frames: animated(frames // 64, "PNG", duration=90)),
        ("pixels", lambda frames: animated(frames // 64, "PNG", duration=50)),
        ("read back", lambda frames: b"\x89PNG"),
    ],
)
def test_a_faulty_encoder_replaces_nothing(cli, monkeypatch, lost, spoil):
    source = write("a.png", animated(moving_square(), "PNG", duration=50)).read_bytes()
    monkeypatch.setattr(candidate, "encode", lambda *_: spoil(moving_square()))
    ran = cli("compress", "a.png", "--in-place", "-k", 8)
    assert (ran.code, Path("a.png").read_bytes()) == (1, source)
    assert lost in ran.errors[0]


@posix
@pytest.mark.parametrize(
    ("protect", "reason"),
    [(lambda path: path.chmod(0o444), "read-only"), (lambda path: os.link(path, "b"), "hard link")],
)
def test_a_protected_file_is_left_with_the_reason(cli, protect, reason):
    protect(path := write("a.png", photo()))
    before = tree(".")
    assert reason in cli("compress", path, "--in-place", "--json").records[0]["reason"]
    assert tree(".") == before


@pytest.mark.skipif(not hasattr(os, "setxattr"), reason="it takes extended attributes")
def test_attributes_and_the_group_stay_or_the_file_does(cli, monkeypatch):
    for name in ("a.png", "b.png"):
        source = write(name, photo()).read_bytes()
        try:
            os.setxattr(name, "user.origin", b"camera")
        except OSError:
            pytest.skip("this file system has no extended attributes")
    group = 4321 if os.geteuid() == 0 else os.getgroups()[-1]
    os.chown("a.png", -1, group)
    assert cli("compress", "a.png", "--in-place", "--json").records[0]["status"] == "ok"
    assert (os.getxattr("a.png", "user.origin"), os.stat("a.png").st_gid) == (b"camera", group)

    def refuse(*_):
        raise PermissionError(1, "Operation not permitted")

    monkeypatch.setattr(os, "setxattr", refuse)
    assert "attributes" in cli("compress", "b.png", "--in-place", "--json").records[0]["reason"]
    assert (Path("b.png").read_bytes(), sorted(os.listdir())) == (source, ["a.png", "b.png"])


def test_two_runs_in_one_folder_both_finish(tmp_path):
    for number in range(40):
        write(tmp_path / f"{number}.png", photo(seed=number))
    runs = [subprocess.Popen([*COMMAND, "compress", tmp_path, "--in-place", "-q"]) for _ in "ab"]
    assert [run.wait(120) for run in runs] == [0, 0]
    assert np.array_equal(
        Image.open(tmp_path / "7.png").convert("RGB"), quantize.compress(photo(seed=7))
    )


def test_a_palette_image_keeps_its_indices(cli):
    labels = np.uint8([3, 7, 200])[noise(20, 30)[..., 0] % 3].repeat(4, 0).repeat(4, 1)
    mask = Image.fromarray(labels)
    mask.putpalette([0, 0, 0] * 8 + [9, 200, 9] * 248)  # Two classes share a colour.
    write("a.png", encoded(mask, compress_level=0))
    assert cli("compress", "a.png", "--in-place", "--json").records[0]["status"] == "ok"
    assert np.array_equal(Image.open("a.png"), labels)
    assert Image.open("a.png").getpalette() == mask.getpalette()[: 3 * 201]


def test_16_bits_are_packed_again_whole(cli):
    values = np.add.outer(np.arange(64) * 3, np.arange(64) * 500).astype(np.uint16)
    write("a.png", encoded(Image.fromarray(values), compress_level=0))
    assert cli("compress", "a.png", "--in-place", "--json").records[0]["status"] == "ok"
    assert np.array_equal(Image.open("a.png"), values)
    assert cli("compress", "a.png", "--check").code == 0


@pytest.mark.parametrize("quality", [60, 80, 90])
def test_a_second_run_takes_no_more_from_a_grey_picture(cli, quality):
    write("a.png", encoded(Image.fromarray(screenshot()).convert("L"), compress_level=1))
    assert cli("compress", "a.png", "--in-place", "--quality", quality).code == 0
    assert cli("compress", "a.png", "--check", "--quality", quality, "--min-saving", "0").code == 0


@posix
def test_a_file_that_stays_has_no_say_in_a_shared_palette(cli):
    for seed in range(3):
        write(f"in/{seed}.png", np.roll(photo(seed=seed), seed, axis=2))
    os.link("in/0.png", "elsewhere.png")
    assert cli("compress", "in", "--in-place", "--shared-palette").code == 0
    assert cli("compress", "in", "--check", "--shared-palette").code == 0


@pytest.mark.parametrize("width", [100, 250])
def test_a_resize_is_carried_out_where_no_palette_is_best(cli, width):
    y, x = np.indices((256, 256), np.uint8)
    write("a.png", encoded(np.dstack([x, y, x]), optimize=True))
    assert cli("compress", "a.png", "--in-place", "--resize", f"{width}x").code == 0
    assert Image.open("a.png").size == (width, width)


def test_a_kept_colour_does_not_stop_a_repack(cli):
    indexed = encoded(Image.fromarray(photo()).quantize(9), compress_level=0)
    before = read(write("a.png", with_chunks(indexed, (b"gAMA", (100_000).to_bytes(4)))))
    assert cli("compress", "a.png", "--in-place", "--keep", "#ff0000").code == 0
    assert np.array_equal(read("a.png"), before)


def test_a_file_of_another_format_is_not_even_decoded(cli):
    write("in/cut.jpg", encoded(photo(), "JPEG")[:-200])
    assert cli("compress", "in", "--check").code == 0


def test_overlapping_inputs_count_once(cli):
    write("in/deep/a.png", photo())
    assert len(cli("compress", "in", "in/deep", "in/deep/a.png", "--check", "--json").records) == 1


def test_a_quantised_image_may_have_its_palette_put_in_order(cli):
    levels = (np.add.outer(np.arange(200), np.arange(200)) ** 2 // 640).astype(np.uint8)
    order = np.random.default_rng(0).permutation(levels.max() + 1).astype(np.uint8)
    image = Image.fromarray(order[levels])
    image.putpalette(np.argsort(order).astype(np.uint8).repeat(3).tobytes())
    before = read(write("a.png", encoded(image)))
    assert cli("compress", "a.png", "--in-place").code == 0
    assert np.array_equal(read("a.png"), before)
    assert not np.array_equal(Image.open("a.png"), image)
