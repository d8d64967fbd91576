import re
from pathlib import Path

import numpy as np
import pytest

from quantize.batch.tasks import Outcome
from quantize.cli.page import Page
from tests.samples import IMAGES, noise, photo, write

HOSTILE = "<img src=x onerror=document.title='run'><!--<script>&amp;.png"


def asked(page, report, script):
    page.goto(report.resolve().as_uri())
    return page.evaluate(f"() => {{{script}}}")


def test_the_table_sorts_the_slider_moves_and_names_stay_text(cli, page):
    write(f"in/{HOSTILE}", photo(40, 40))
    write("in/b.png", photo())
    write("in/c.png", b"bad")
    cli("compress", "in", "--report", "report.html")
    names, resorted, clip, widths, title = asked(
        page,
        Path("report.html"),
        """
        const names = () => [...find("tbody").rows].map(row => row.cells[0].textContent);
        const first = names();
        const widths = [...document.images].map(image => image.naturalWidth);
        find("thead tr").cells[2].click();
        Object.assign(find("[type=range]"), {value: 20}).oninput();
        const clip = getComputedStyle(find("img + img")).clipPath;
        return [first, names(), clip, widths, document.title];
        """,
    )
    assert names == [f"in/{HOSTILE}", "in/b.png", "in/c.png"]
    assert resorted == ["in/b.png", f"in/{HOSTILE}", "in/c.png"]
    assert (clip, widths, title) == ("inset(0px 80% 0px 0px)", [40, 40, 40], "quantize report")
    assert not re.search(r"https?:|url\(", Path("report.html").read_text())


@pytest.mark.parametrize(("command", "chips"), [("palette", 12), ("outliers", 4)])
def test_swatches_and_overlays(cli, page, command, chips):
    cli(
        command,
        IMAGES / "fabric.png",
        "-o",
        "out",
        *(["-k", 8] if command == "palette" else []),
        "--report",
        "report.html",
    )
    script = 'return [document.querySelectorAll(".chip").length, document.images[0].naturalWidth]'
    assert asked(page, Path("report.html"), script) == [chips, 450]


def test_ten_thousand_files(page, tmp_path):
    report = Page("compress", 10_000)
    for number in range(10_000):
        record = {
            "input": f"{number:05}.png",
            "status": "ok",
            "bytes_in": 9000,
            "bytes_out": number,
        }
        report.add(Outcome(record, previews=[bytes(15_000)] * 2))
    path = write(tmp_path / "report.html", report.render([]))
    assert path.stat().st_size < 40_000_000
    script = """
    find("#forth").click();
    return [find("tbody").rows.length, find("td").textContent, find("#range").textContent];
    """
    assert asked(page, path, script) == [100, "00100.png", "101\u2013200 of 10000"]


@pytest.fixture
def report(cli, page):
    image = np.full((700, 900, 3), 240, np.uint8)
    image[500:650, 700:880] = noise(150, 180)
    for number in range(30):
        write(f"in/a-rather-long-name-{number}.png", photo(30, 30) if number else image)
    write("in/broken.png", b"\x89PNG")
    cli("compress", "in", "-k", "4", "--quality", "95", "--report", "report.html")
    page.goto(Path("report.html").resolve().as_uri())
    return page


def test_each_end_of_the_slider_shows_its_own_side(report):
    before, after = (
        report.locator(f".compare img >> nth={n}").get_attribute("src") for n in (0, 1)
    )
    for key, source in (("End", after), ("Home", before)):
        report.locator("[type=range]").press(key)
        box = report.locator(".compare").bounding_box()
        middle = [box["x"] + box["width"] / 2, box["y"] + box["height"] / 2]
        script = "([x, y]) => document.elementsFromPoint(x, y).find(one => one.src).src"
        assert report.evaluate(script, middle) == source
    report.mouse.click(*middle)
    assert report.locator("[type=range]").input_value() == "50"


@pytest.mark.parametrize("width", [390, 1400])
def test_the_worst_place_is_drawn_at_a_whole_multiple(report, width):
    report.set_viewport_size({"width": width, "height": 800})
    report.reload()
    drawn, own = report.locator(".compare img").first.evaluate(
        "one => [one.width, one.naturalWidth]"
    )
    assert drawn % own == 0 < drawn
    assert report.evaluate("document.documentElement.scrollWidth") <= width
    assert report.locator(".compare").bounding_box()["y"] < 400
    assert report.locator("td").first.bounding_box()["height"] < 60
    assert int(re.search(r"at (\d+),", report.locator("aside").inner_text())[1]) > 400


def test_the_keyboard_reaches_the_slider_and_rows_tell_their_trouble(report):
    report.locator("tbody tr").first.focus()
    report.keyboard.press("ArrowDown")
    name = report.locator("h2").inner_text()
    report.keyboard.press("Tab")
    assert report.evaluate("document.activeElement.type") == "range"
    assert report.locator("h2").inner_text() == name == "in/a-rather-long-name-1.png"
    assert "short of the target" in report.locator("tbody").inner_text()
    assert "damaged" in report.locator("tr.failed").inner_text()


@pytest.mark.parametrize("command", ["compress", "palette", "outliers"])
@pytest.mark.parametrize("shape", [(1, 900), (900, 1)])
def test_a_thin_picture_is_reported(cli, command, shape):
    assert cli(command, write("a.png", noise(*shape)), "--report", "r.html").code == 0
