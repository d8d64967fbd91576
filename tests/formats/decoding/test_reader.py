import struct
import subprocess
import sys
import threading
import warnings
import zlib
from types import SimpleNamespace

import numpy as np
import pytest
from PIL import ExifTags, Image, ImageOps, PngImagePlugin

import quantize
from quantize.formats.containers.png import write_chunks
from quantize.formats.decoding import to_rgba
from quantize.formats.profiles import from_code_points
from tests import files
from tests.files import located
from tests.samples import (
    COMMAND,
    animated,
    decoded,
    encoded,
    moving_square,
    noise,
    opened,
    photo,
    tree,
    write,
)

P3 = from_code_points(12, 13)


def read(source):
    return files.read(source)[0]


def png(width, height, depth, kind, rows, *extra):
    chunks = [(b"IHDR", struct.pack(">IIBB3x", width, height, depth, kind)), *extra]
    chunks += [(b"IDAT", zlib.compress(b"".join(b"\0" + row for row in rows))), (b"IEND", b"")]
    return write_chunks(chunks)


def position(source):
    return opened(source).getexif().get_ifd(ExifTags.IFD.GPSInfo).get(2)


@pytest.mark.parametrize(
    "kind", ["PNG", "JPEG", "GIF", "WEBP", "AVIF", "BMP", "TGA", "TIFF", "ICO"]
)
def test_the_content_decides_not_the_suffix(kind, tmp_path):
    data = encoded(photo(32, 32), kind)
    assert np.array_equal(read(write(tmp_path / "a.dat", data)), decoded(data))


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "TIFF", "WEBP"])
def test_orientation_is_applied_once(orientation, kind):
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = orientation
    data = encoded(photo(64, 80), kind, exif=exif)
    assert np.array_equal(read(data), ImageOps.exif_transpose(opened(data)).convert("RGBA"))
    output = opened(quantize.compress(data, colors=8, metadata="keep").to_bytes())
    assert output.size == ((64, 80) if orientation >= 5 else (80, 64))
    assert output.getexif().get(ExifTags.Base.Orientation, 1) == 1


def test_density_profile_and_gamma_travel():
    data = encoded(photo(), "JPEG", dpi=(144, 144), icc_profile=P3)
    output = opened(quantize.compress(data).to_bytes())
    assert output.info["dpi"] == pytest.approx((144, 144), abs=0.1)
    assert (
        output.info["icc_profile"]
        == opened(quantize.compress(data, format="webp").to_bytes()).info["icc_profile"]
        == P3
    )
    linear = png(1, 1, 8, 0, [b"\x80"], (b"gAMA", struct.pack(">I", 100_000)))
    assert (
        opened(quantize.compress(linear, palette=None, format="png").to_bytes()).info["gamma"] == 1
    )
    assert quantize.extract_palette(linear).hex == ["#bcbcbc"]
    assert decoded(quantize.compress(linear, format="gif").to_bytes(), "L")[0, 0] == 0xBC


def test_sixteen_bits_are_scaled():
    levels = (np.arange(256) * 257).astype(">u2")
    tiff = encoded(Image.frombytes("I;16B", (256, 1), levels.tobytes()), "TIFF")
    for data in (png(256, 1, 16, 0, [levels.tobytes()]), tiff):
        assert read(data)[0, :, 0].tolist() == list(range(256))


@pytest.mark.parametrize(
    ("depth", "kind", "row", "key"),
    [
        (8, 0, b"\7\10", b"\0\7"),
        (4, 0, b"\x78", b"\0\7"),
        (16, 0, b"\7\1\7\2", b"\7\1"),
        (8, 2, b"\1\2\3\1\2\4", b"\0\1\0\2\0\3"),
        (16, 2, b"\1\1\2\2\3\3\1\1\2\2\3\4", b"\1\1\2\2\3\3"),
    ],
)
def test_only_keyed_pixels_are_transparent(depth, kind, row, key):
    assert read(png(2, 1, depth, kind, [row], (b"tRNS", key)))[0, :, 3].tolist() == [0, 255]


def test_floating_point_is_refused_with_the_cause():
    with pytest.raises(quantize.InputError, match="floating-point"):
        read(encoded(np.zeros((4, 4), np.float32), "TIFF"))


def test_each_page_gets_its_own_output(cli):
    pages = [photo(20, 30), photo(40, 10)]
    write("a.tif", animated(pages, "TIFF"))
    (record,) = cli("compress", "a.tif", "-o", "out", "--json").records
    assert [opened(page["output"]).size for page in record["pages"]] == [(30, 20), (10, 40)]
    assert list(tree("out")) == ["a.page1.png", "a.page2.png"]
    assert (
        cli("compress", "a.tif", "-o", "out", "--skip-existing", "--json").records[0]["status"]
        == "skipped"
    )
    assert quantize.compress("a.tif", page=2).indices.shape == (40, 10)


def test_metadata_is_stripped_from_new_files_and_kept_in_place(cli):
    text = PngImagePlugin.PngInfo()
    text.add_text("Title", "secret")
    write("a.png", encoded(photo(), exif=located(), pnginfo=text))
    cli("compress", "a.png", "-o", "new.png")
    cli("compress", "a.png", "-o", "kept.webp", "--metadata", "keep")
    cli("compress", "a.png", "--in-place")
    assert not opened("new.png").info
    assert position("kept.webp") == position("a.png") == (48, 51, 29)
    assert (opened("a.png").mode, opened("a.png").info["Title"]) == ("P", "secret")


def test_too_many_pixels_are_refused_from_the_header(tmp_path):
    resource = pytest.importorskip("resource")
    bomb = write(tmp_path / "a.png", png(30_000, 30_000, 8, 2, [b""]))
    run = subprocess.run(
        [*COMMAND, "compress", bomb],
        capture_output=True,
        text=True,
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (2**30, 2**30)),
    )
    assert (run.returncode, len(run.stderr.splitlines())) == (1, 1)
    assert "over the limit of 500,000,000" in run.stderr


def test_frames_add_up_towards_the_limit():
    data = animated(moving_square(), "GIF")
    with pytest.raises(quantize.InputError, match="30,720 pixels"):
        quantize.compress(data, max_pixels=30_000)


@pytest.mark.parametrize("kind", ["TIFF", "AVIF", "WEBP", "ICO", "GIF", "JPEG"])
def test_only_our_own_limit_applies(monkeypatch, recwarn, kind):
    data = encoded(noise(64, 64), kind)
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 100)
    assert files.read(data, max_pixels=64 * 64).shape == (1, 64, 64, 4)
    assert len(recwarn) == 0
    with pytest.raises(Image.DecompressionBombError):
        opened(data)


def test_the_hosts_settings_are_left_alone_during_a_decode(monkeypatch):
    data = encoded(photo(), "JPEG")
    seen, from_pillow = [], to_rgba.from_pillow
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 5000)

    def host():
        seen.append((Image.MAX_IMAGE_PIXELS, warnings.filters[0]))
        Image.MAX_IMAGE_PIXELS = 77
        warnings.filterwarnings("error", "mine")

    def meanwhile(*arguments):
        (thread := threading.Thread(target=host)).start()
        thread.join()
        return from_pillow(*arguments)

    monkeypatch.setattr(to_rgba, "from_pillow", meanwhile)
    first = warnings.filters[0]
    read(data)
    assert seen == [(5000, first)]
    assert (Image.MAX_IMAGE_PIXELS, warnings.filters[0][1].pattern) == (77, "mine")


def test_a_damaged_exif_block_is_passed_over_in_silence(recwarn):
    assert read(encoded(photo(), "JPEG", exif=located().tobytes()[:30])).shape == (96, 128, 4)
    assert len(recwarn) == 0


@pytest.mark.parametrize(("tags", "dpi"), [({271: "x"}, None), ({282: 200, 283: 100}, (200, 100))])
def test_a_jpegs_density_is_what_it_states(tags, dpi):
    exif = Image.Exif()
    exif.update(tags)
    info = quantize.compress(encoded(photo(), "JPEG", exif=exif)).to_pil().info
    assert info.get("dpi") == dpi


def test_the_deepest_icon_is_read():
    image = Image.fromarray(photo(16, 16))
    data = encoded(
        image.convert("1"), "ICO", sizes=[(16, 16)], bitmap_format="bmp", append_images=[image]
    )
    assert np.array_equal(read(data)[..., :3], image)


def test_heic_without_a_reader_is_refused_by_name(monkeypatch):
    for name in ("pi_heif", "pillow_heif"):
        monkeypatch.setitem(sys.modules, name, None)
    with pytest.raises(quantize.InputError, match="HEIC needs a reader"):
        read(b"\0\0\0\x10ftypheic\0\0\0\0")


def test_each_image_of_a_heic_is_a_page(monkeypatch, cli):
    class File(list):
        primary_index = 1

    def one(side):
        return SimpleNamespace(
            size=(side, side), info={}, to_pillow=lambda: Image.new("RGB", (side, side))
        )

    reader = SimpleNamespace(open_heif=lambda *_, **__: File([one(4), one(9)]))
    monkeypatch.setitem(sys.modules, "pi_heif", reader)
    cli("compress", write("a.heic", b"\0\0\0\x10ftypheic\0\0\0\0"), "-o", "out")
    assert {name: opened(data).width for name, data in tree("out").items()} == {
        "a.page1.png": 9,
        "a.page2.png": 4,
    }


def test_two_thousand_damaged_files(cli):
    random, image, frames = np.random.default_rng(0), photo(64, 64), moving_square(3)[:, ::3, ::3]
    tagged = {"exif": located(), "icc_profile": P3}
    good = [encoded(image, kind, **tagged) for kind in ("PNG", "JPEG", "WEBP", "AVIF")]
    good += [encoded(image, kind) for kind in ("BMP", "TGA", "ICO")] + [
        encoded(image, "TIFF", compression="tiff_lzw")
    ]
    good += [animated(frames, kind) for kind in ("GIF", "PNG", "WEBP", "TIFF")]
    for number in range(2000):
        data = np.frombuffer(good[number % len(good)], np.uint8).copy()
        if random.random() < 0.4:
            data = data[: random.integers(len(data))]
        else:
            data[random.integers(0, random.choice([60, 400, len(data)]), 3) % len(data)] = (
                random.integers(0, 256, 3)
            )
        write(f"in/{number}.png", data.tobytes())
    ran = cli("compress", "in", "-o", "out", "--json", "--effort", 1, "--max-pixels", 10**6)
    assert len(ran.records) == 2000
    assert [
        record["error"] for record in ran.records if "internal" in record.get("error", "")
    ] == []
    done = [
        page
        for record in ran.records
        if record["status"] != "failed"
        for page in record.get("pages", [record])
    ]
    assert {f"out/{name}" for name in tree("out")} == {record["output"] for record in done}
    assert all(read(record["output"]).size for record in done)


def test_mode_i_is_not_guessed_to_be_nearly_black():
    with pytest.raises(quantize.InputError, match="8 or 16 bits"):
        quantize.compress(Image.new("I", (4, 4), 200))
    assert quantize.compress(Image.new("I", (4, 4), 200 * 257)).palette.tolist() == [[200] * 3]
