import os
import re
import subprocess
import sys
from pathlib import Path

import pytest
from PIL.PngImagePlugin import PngInfo

import quantize
from tests.samples import COMMAND, IMAGES, encoded, photo, tree, write


def test_one_line_tells_what_happened(cli):
    source = write("a.png", photo()).read_bytes()
    ran = cli("compress", "a.png", "--colours", 16)
    assert (ran.code, ran.errors) == (0, [])
    (line,) = ran.lines
    assert re.fullmatch(
        r"a.png -> a-quantized.png: .* KB -> .* KB \(\d+% smaller\), 16 colours, [\d.]+ s", line
    )
    assert tree(".") == {
        "a.png": source,
        "a-quantized.png": quantize.compress(source, colors=16).to_bytes(),
    }


def test_json_records(cli):
    write("a.png", photo())
    keys = {
        "compress": "output bytes_in bytes_out colors psnr seconds",
        "palette": "colors",
        "elbow": "k curve",
        "outliers": "mask overlay flagged threshold regions",
    }
    records = {command: cli(command, "a.png", "--json").records[0] for command in keys}
    for command, record in records.items():
        assert record.keys() >= {"input", "status", *keys[command].split()}
    assert records["compress"]["bytes_out"] == Path("a-quantized.png").stat().st_size
    assert list(records["palette"]["colors"][0]) == ["hex", "rgb", "share"]
    assert list(records["elbow"]["curve"][0]) == ["k", "inertia", "explained", "dunn"]


def test_a_pipe():
    run = subprocess.run(
        [*COMMAND, "compress", "-"], input=encoded(photo()), capture_output=True, check=True
    )
    assert run.stdout == quantize.compress(photo()).to_bytes()


def test_an_existing_output_is_an_error(cli):
    write("a.png", photo())
    output = write("b.png", b"precious")
    assert cli("compress", "a.png", "-o", "b.png").code == 1
    assert cli("compress", "a.png", "-o", "b.png", "--skip-existing").code == 0
    assert output.read_bytes() == b"precious"
    assert cli("compress", "a.png", "-o", "b.png", "--force", "-q") == (0, b"", [])
    assert output.read_bytes().startswith(b"\x89PNG")


@pytest.mark.parametrize("command", ["compress", "palette", "elbow", "outliers"])
@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (None, "No such file"),
        (b"", "empty"),
        (b"words", "not an image"),
        (encoded(photo())[:-200], "truncated"),
    ],
    ids=["missing", "empty", "text", "cut"],
)
def test_bad_input_gets_one_line(cli, command, content, cause):
    if content is not None:
        write("a.png", content)
    ran = cli(command, "a.png")
    assert (ran.code, ran.data, len(ran.errors)) == (1, b"", 1)
    assert re.match(f"quantize: a.png: .*{cause}", ran.errors[0])
    assert set(tree(".")) <= {"a.png"}


def test_an_unwritable_output_gets_one_line(cli):
    write("a.png", photo())
    assert cli("compress", "a.png", "-o", "a.png/b.png").errors == [
        "quantize: a.png: cannot write a.png/b.png: Not a directory"
    ]


@pytest.mark.parametrize(
    "arguments",
    [
        "compress",
        "compress a.png -k 0",
        "compress a.png --max-size much",
        "compress a.png -o b.jpg",
        "compress a.png -o b.gif --format png",
        "compress a.png b.png -o c.png",
        "compress a.png --in-place -o b.png",
        "compress a.png --json -o -",
        "compress a.png --force --skip-existing",
        "palette a.png -o b.doc",
        "outliers a.png --fail-above 7",
        "paint a.png",
    ],
)
def test_wrong_usage(cli, arguments):
    ran = cli(*arguments.split())
    assert (ran.code, ran.data, len(ran.errors)) == (2, b"", 1)


def imported(*arguments):
    run = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments],
        capture_output=True,
        text=True,
    )
    return set(re.findall(r"\| +(\w+)", run.stderr))


@pytest.mark.parametrize(
    "arguments",
    [
        "--help",
        "--version",
        "compress --help",
        "compress a -k 0",
        "palette a -o b.doc",
        "compress a b -o c.png",
    ],
)
def test_help_and_usage_errors_import_nothing_heavy(arguments):
    assert imported(*arguments.split()) & {"click", "numpy", "PIL"} == {"click"}


def test_a_run_imports_only_what_it_needs(tmp_path):
    found = imported("compress", IMAGES / "logo.png", "-o", tmp_path, "-v")
    assert found & {"llvmlite", "numba", "rich", "matplotlib", "distributed"} == {"llvmlite"}


def test_shell_completion():
    settings = {
        **os.environ,
        "_QUANTIZE_COMPLETE": "bash_complete",
        "COMP_WORDS": "quantize compress --dither f",
        "COMP_CWORD": "3",
    }
    assert (
        subprocess.run(COMMAND, env=settings, capture_output=True, text=True).stdout
        == "plain,floyd-steinberg\n"
    )


def test_names_stay_text_on_a_terminal(cli):
    write("in/\x1b[31m\n.png", b"bad")
    assert cli("compress", "in").errors[0].startswith(r"quantize: in/\x1b[31m\n.png: ")


def on_a_terminal(*arguments):
    pty = pytest.importorskip("pty")
    ours, theirs = pty.openpty()
    settings = {**os.environ, "TERM": "xterm", "NO_COLOR": ""}
    with (
        subprocess.Popen([*COMMAND, *arguments], stdout=theirs, stderr=theirs, env=settings),
        open(ours, "rb", 0) as screen,
    ):
        os.close(theirs)
        shown = b""
        try:
            while part := screen.read(4096):
                shown += part
        except OSError:  # The other end has closed.
            pass
    return shown.decode()


def test_swatches_on_a_terminal_and_hex_in_a_pipe(cli):
    assert "\x1b[48;2;255;255;255m" in on_a_terminal("palette", IMAGES / "chart.png")
    assert (
        cli("palette", IMAGES / "chart.png").lines
        == quantize.extract_palette(IMAGES / "chart.png").hex
    )


def test_progress_shows_on_a_terminal(tmp_path):
    assert "left" in on_a_terminal("compress", IMAGES, "-o", tmp_path)


def test_the_elbow_is_marked(cli):
    k = quantize.choose_k(IMAGES / "fabric.png").k
    ran = cli("elbow", IMAGES / "fabric.png", "-o", "plot.svg")
    assert [int(line.split()[0]) for line in ran.lines if "<- elbow" in line] == [k]
    assert list(tree(".")) == ["plot.svg"]


def test_in_place_follows_no_link_that_it_finds(cli):
    original = write("outside/a.png", photo()).read_bytes()
    Path("in").mkdir()
    Path("in/link.png").symlink_to("../outside/a.png")
    assert cli("compress", "in", "--in-place", "--json").records[0]["status"] == "skipped"
    assert Path("outside/a.png").read_bytes() == original


def test_an_original_of_another_format_is_mirrored_but_fills_no_named_file(cli):
    jpeg = write("in/a.jpg", encoded(photo(), "JPEG")).read_bytes()
    ran = cli("compress", "in/a.jpg", "-k", 4, "--min-quality", 95, "-o", "a.png")
    assert (ran.code, Path("a.png").exists()) == (1, False)
    assert "out of reach" in ran.errors[0]
    cli("compress", "in", "-k", 4, "--min-quality", 95, "--format", "png", "-o", "out")
    assert tree("out") == {"a.jpg": jpeg}


def test_an_express_strip_reaches_a_file_that_would_be_kept(cli):
    notes = PngInfo()
    notes.add_text("Author", "somebody")
    write("a.png", encoded(quantize.compress(photo()).to_pil(), "PNG", pnginfo=notes))
    strip = "compress", "a.png", "--in-place", "--metadata", "strip", "--json"
    assert [cli(*strip).records[0]["status"] for _ in range(2)] == ["ok", "kept"]
    assert b"somebody" not in Path("a.png").read_bytes()


def test_a_format_without_an_output_is_printed(cli):
    assert cli("palette", IMAGES / "logo.png", "--format", "gpl").lines[0] == "GIMP Palette"


@pytest.mark.skipif(os.name != "posix", reason="it takes a POSIX shell")
def test_closed_streams(tmp_path):
    arguments = *COMMAND, "compress", IMAGES / "logo.png", "-o", tmp_path / "a.png"
    subprocess.run(["sh", "-c", '"$@" <&- >&- 2>&-', "sh", *arguments], check=True)
    assert (tmp_path / "a.png").read_bytes() == quantize.compress(IMAGES / "logo.png").to_bytes()
