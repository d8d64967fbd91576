import struct
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import pytest

import quantize
from quantize.formats.palettes.files import read_palette
from quantize.options import PALETTE_FORMATS, ImageOptions
from quantize.pixels import to_hex
from tests.samples import noise, write

RELEASED = ["#c3bcbc", "#e5d3c9", "#635b5b", "#6b94a1", "#c17662", "#e9bd68"]
COLOURS = ["#ff0000", "#00aa55", "#112233"]


def read(path):
    return [to_hex(pixel) for pixel in read_palette(path, ImageOptions())]


def palette(count):
    return quantize.Palette(noise(1, count)[0], np.full(count, 1 / count))


@pytest.mark.parametrize("kind", sorted(set(PALETTE_FORMATS) - {"svg"}))
@pytest.mark.parametrize("count", [1, 9, 256])
def test_export_then_import(kind, count, tmp_path):
    palette(count).save(path := tmp_path / f"ü b.{kind.upper()}")
    assert read(path) == palette(count).hex


def test_a_card_and_a_name_stay_well_formed():
    texts = [node.text for node in ElementTree.fromstring(palette(4).to_bytes("svg"))]
    assert {*palette(4).hex, "25.0%"} < set(texts)
    assert palette(1).to_bytes("gpl", "a\n1 2 3").splitlines()[1] == b"Name: a 1 2 3"


@pytest.mark.parametrize(
    "dress",
    [
        str,
        str.upper,
        lambda text: "\ufeff" + text.replace("\n", " \r\n\r\n"),
        lambda text: text.replace(" ", "\t"),
    ],
)
@pytest.mark.parametrize(
    ("suffix", "text"),
    [
        (
            "gpl",
            "GIMP Palette\nName: 色\nColumns: 2\n#note\n"
            "255 0 0 красный\n  0 170 85\n17 34 51 4 seasons",
        ),
        ("pal", "JASC-PAL\n0100\n3\n255 0 0\n# note\n0 170 85 255\n17 34 51\n"),
        ("hex", "# my colours\n#f00\n00aa55 ; green\n// note\n#123 navy blue\n"),
        ("hex", "#ff0000, #00aa55, #112233"),
        ("txt", "; note\nffff0000\n#ff00aa55\n112233\n"),
        (
            "css",
            "a:hover, #fade { --a: #F00; /* --b: #fff; */\n"
            " --gap: 4px; --c: rgb(0 170 85); color: #123 !important }",
        ),
    ],
)
def test_files_as_people_save_them(suffix, text, dress, tmp_path):
    assert read(write(tmp_path / f"a.{suffix}", dress(text).encode())) == COLOURS


@pytest.mark.parametrize(
    "text",
    [
        '\ufeff["f00", "#00AA55", [17, 34, 51]]',
        '{"a": "#f00", "b": {"rgb": [0, 170, 85]}, "c": "123"}',
    ],
)
def test_json_in_its_usual_shapes(text, tmp_path):
    assert read(write(tmp_path / "a.json", text.encode())) == COLOURS


@pytest.mark.parametrize(
    ("name", "data", "cause"),
    [
        ("a.gpl", b"GIMP Palette\n\n1 2 300", "line 3"),
        ("a.gpl", b"1 2 3", "line 1"),
        ("a.pal", b"JASC-PAL\n0100\n2\n1 2 3", "line 3: 2 colours are promised"),
        ("a.hex", b"ff0000\n#gg0000", "line 2"),
        ("a.hex", b"ff0000\n#12345", "line 2"),
        ("a.hex", b"#ff0000 #12345", "line 1"),
        ("a.txt", b"255 128 100", "line 1"),
        ("a.json", b'[\n"#fff",]', "line 2"),
        ("a.json", b"[[1, 2, 999]]", "colour 1"),
        ("a.json", b"[" * 100_000, "nested"),
        ("a.hex", "ff0000".encode("utf-16"), "UTF-8"),
        ("a.hex", b"", "0 colours"),
        ("a.hex", b"ff0000\n" * 257, "257 colours"),
        ("a.hex", b" " * 2_000_000, "at most"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_a_bad_file_is_refused_by_name_and_line(name, data, cause, tmp_path):
    with pytest.raises(quantize.InputError, match=f"{name}.*{cause}"):
        read(write(tmp_path / name, data))


def test_adobe_colour_models(tmp_path):
    rows = [
        (1, 21845, 65535, 65535, 0),
        (2, 65535, 0, 0, 65535),
        (8, 10_000, 0, 0, 0),
        (7, 5429, 8081, 6989, 0),
    ]
    data = struct.pack(">HH", 1, 4) + b"".join(struct.pack(">5H", *row) for row in rows)
    *exact, lab = read(write(tmp_path / "a.aco", data))
    assert exact == ["#00ff00", "#ff0000", "#000000"]
    np.testing.assert_allclose(list(bytes.fromhex(lab[1:])), [255, 0, 0], atol=8)


@pytest.mark.parametrize("kind", ["ase", "aco", "act"])
def test_fuzzed_binary_files_raise_only_our_error(kind, tmp_path):
    random, good, refused = np.random.default_rng(0), palette(6).to_bytes(kind), 0
    for _ in range(600):
        data = np.frombuffer(good, np.uint8).copy()
        data[random.integers(0, len(data), 4)] = random.choice([0, 1, 2, 7, 8, 127, 128, 255], 4)
        try:
            read(write(tmp_path / f"a.{kind}", data[: random.integers(2 * len(data))].tobytes()))
        except quantize.QuantizeError:
            refused += 1
    assert 0 < refused < 600


def test_real_files(corpus):
    found = {
        path.name: read(path) for path in (corpus / "palettes").iterdir() if path.stem != "SOURCE"
    }
    assert found["nord.aco"] == found["nord.ase"] == found["nord.gpl"]
    assert found["nord.gpl"][0] == "#2e3440"
    assert found["creative-commons.gpl"] == found["creative-commons.pal"]
    assert found["creative-commons.aco"] == found["creative-commons.ase"]
    assert {len(found[name]) for name in ("16pal_v20.act", "pico-8.hex", "db16-comments.gpl")} == {
        16
    }


def test_css_is_read_as_a_browser_reads_it(tmp_path):
    text = """@import url(a.css);
    @media print { a { color: hsl(210 50% 40%); & b { color: teal } } }
    p { background: #fff url("a;b.png"); border: #12345; fill: rgb(100% 50% 0% / 50%);
        --a: oklch(62.8% 0.2577 29.23); --b: var(--a);
        content: "x: #123;"; --c: color(srgb 0 0 1) }"""
    found = read(write(tmp_path / "a.css", text.encode()))
    assert found == ["#336699", "#008080", "#ff800080", "#ff0000", "#0000ff"]


@pytest.mark.parametrize("kind", sorted(set(PALETTE_FORMATS) - {"svg"}))
def test_files_of_release_0_1_still_open(kind):
    stored = Path(__file__).parents[2] / "released" / f"palette.{kind}"
    assert read(stored) == RELEASED
