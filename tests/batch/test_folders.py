import os
import threading
import time
from pathlib import Path

import pytest

from quantize.atomic import replace_source
from quantize.batch import budget
from tests.samples import animated, decoded, encoded, moving_square, opened, photo, tree, write


def statuses(ran):
    return {Path(record["input"]).as_posix(): record["status"] for record in ran.records}


def test_a_tree_is_mirrored(cli):
    for name in ("a/x.png", "b/x.png", "é 1.PNG"):
        write(f"in/{name}", photo())
    write("in/b/x.jpg", encoded(photo(seed=1), "JPEG", quality=100, subsampling=0))
    write("in/cut.png", encoded(photo())[:500])
    write("in/notes.txt", b"words")
    os.symlink("..", "in/a/loop")
    os.symlink("self", "in/self")
    for _ in range(2):
        ran = cli("compress", "in", "-o", "in/out", "--force")
        assert ran.code == 1
        assert list(tree("in/out")) == ["a/x.png", "b/x.jpg.png", "b/x.png", "é 1.png"]
        assert len(ran.errors) == 1
        assert "in/cut.png: truncated" in ran.errors[0]
        assert "4 done, 1 failed" in ran.lines[0]
        assert "1 skipped (not an image)" in ran.lines[0]


@pytest.mark.parametrize(
    "options", [[], ["--quality", 60], ["-k", "auto"], ["--shared-palette"], ["--max-size", "3KB"]]
)
def test_in_place_changes_nothing_the_second_time(cli, options):
    write("in/a.png", photo()).chmod(0o640)
    write("in/b.gif", animated(moving_square(), "GIF"))
    write("in/c.webp", encoded(photo(), "WEBP", lossless=True))
    jpeg = write("in/d.jpg", encoded(photo(), "JPEG", quality=100)).read_bytes()
    states = []
    for _ in range(3):
        assert cli("compress", "in", "--in-place", *options).code == 0
        states.append(
            (tree("in"), {path: path.stat().st_mtime_ns for path in Path("in").iterdir()})
        )
    assert states[0] == states[1] == states[2]
    assert [opened(f"in/{name}").format for name in tree("in")] == ["PNG", "GIF", "WEBP", "JPEG"]
    assert (opened("in/a.png").mode, Path("in/a.png").stat().st_mode & 0o777) == ("P", 0o640)
    assert states[0][0]["d.jpg"] == jpeg


def test_clashes_are_settled_the_same_way_in_any_order(cli):
    names = ["p/x.png", "q/x.png", "q/X.PNG", "q/x-2.png", "q/x.bmp", "q/x.bmp.png"]
    for width, name in enumerate(names, 40):
        write(name, encoded(photo(40, width), "BMP" if name.endswith("bmp") else "PNG"))
    assert (
        cli("compress", *names, "-o", "one").code
        == cli("compress", *names[::-1], "-o", "two").code
        == 0
    )
    assert tree("one") == tree("two")
    assert len({name.casefold() for name in tree("one")}) == len(names)
    assert opened("one/x-2.png").width == 43


def test_a_mirror_is_complete_and_an_animation_keeps_its_name(cli):
    small = write("shots/small.jpg", encoded(photo(), "JPEG", quality=20))
    write("shots/deep/a.gif", animated(moving_square(), "GIF"))
    assert cli("compress", "shots/").code == 0
    assert list(tree("shots-quantized")) == ["deep/a.gif", "small.jpg"]
    assert tree("shots-quantized")["small.jpg"] == small.read_bytes()
    assert set(statuses(cli("compress", "shots", "--json")).values()) == {"failed"}
    assert set(statuses(cli("compress", "shots", "--json", "--skip-existing")).values()) == {
        "skipped"
    }


def test_no_output_replaces_an_input(cli):
    write("top/sub/x.png", photo())
    write("top/sub/sub/x.png", photo(seed=1))
    before = tree("top/sub")
    assert cli("compress", "top/sub", "-o", "top/sub", "--force").code == 1
    assert cli("compress", "top/sub/x.png", "-o", "top/sub/x.png", "--force").code == 1
    assert cli("compress", "top/sub", "-o", "top", "--force").code == 0
    assert before.items() <= tree("top/sub").items()


def test_earlier_outputs_among_the_inputs_are_passed_over(cli):
    write("a.png", photo())
    cli("compress", "a.png")
    ran = cli("compress", "a.png", "a-quantized.png", "--force", "--json")
    assert statuses(ran) == {"a.png": "ok", "a-quantized.png": "skipped"}


def test_patterns_and_a_dry_run(cli):
    for name in ("a.png", "B.PNG", "c.bmp", "old/d.png", "new/e.png"):
        write(f"in/{name}", photo(8, 8))
    ran = cli(
        "compress",
        "in",
        "--include",
        "*.png",
        "--exclude",
        "old",
        "--exclude",
        "a.*",
        "--dry-run",
        "--json",
    )
    assert sorted(record["output"] for record in ran.records) == [
        "in-quantized/B.png",
        "in-quantized/new/e.png",
    ]
    assert os.listdir() == ["in"]


def test_palettes_and_outliers_mirror_too(cli):
    write("in/deep/a.png", photo())
    write("in/deep/a.bmp", photo())
    assert (
        cli("palette", "in", "-o", "out", "--format", "gpl").code == cli("outliers", "in").code == 0
    )
    assert list(tree("out")) == ["deep/a.bmp.gpl", "deep/a.gpl"]
    assert len(tree("in-outliers")) == 4
    assert decoded("in-outliers/deep/a-mask.png", "L").shape == (96, 128)


def test_pixels_in_flight_are_bounded():
    sizes, flying, peaks = (
        [budget.PIXELS_IN_FLIGHT // 3] * 9 + [budget.PIXELS_IN_FLIGHT * 2],
        [],
        [],
    )

    def work(size):
        with budget.holding(size):
            flying.append(size)
            peaks.append(list(flying))
            time.sleep(0.02)
            flying.remove(size)

    threads = [threading.Thread(target=work, args=[size]) for size in sizes]
    for step in (threading.Thread.start, threading.Thread.join):
        for thread in threads:
            step(thread)
    assert len(peaks) == len(sizes)
    assert all(len(peak) == 1 or sum(peak) <= budget.PIXELS_IN_FLIGHT for peak in peaks)


@pytest.mark.parametrize("link", [os.symlink, os.link])
def test_force_follows_no_link_to_another_input(cli, link):
    write("in/a.png", photo())
    write("in/b.png", photo(seed=1))
    before = tree("in")
    os.mkdir("out")
    link(os.path.abspath("in/b.png"), "out/a.png")
    ran = cli("compress", "in", "-o", "out", "--force")
    assert (ran.code, tree("in")) == (1, before)
    assert "would replace the input in/b.png" in ran.errors[0]


def test_a_report_is_replaced_only_by_force(cli):
    write("in/a.png", photo())
    report = write("in/r.html", b"precious")
    assert cli("compress", "in", "--report", report, "--skip-existing").code == 0
    assert report.read_bytes() == b"precious"
    assert cli("compress", "in", "--report", report, "--force").code == 0
    assert b"a.png" in report.read_bytes()


def test_wildcards_that_the_shell_has_left_are_expanded(cli):
    for name in ("a[1].png", "b.png", "c.bmp"):
        write(name, photo(8, 8))
    assert list(statuses(cli("palette", "*.png", "--json", "-j", 1))) == ["a[1].png", "b.png"]
    assert list(statuses(cli("palette", "a[1].*", "--json"))) == ["a[1].png"]
    assert "No such file" in cli("palette", "*.gif").errors[0]


def test_a_sweep_spares_a_write_that_is_under_way(cli):
    path = write("in/a.png", b"old")
    replace_source(path, b"new", lambda: cli("palette", "in"))
    assert tree("in") == {"a.png": b"new"}
