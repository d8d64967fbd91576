import re
from pathlib import Path

import pytest

from quantize.batch.tasks import Outcome
from quantize.cli.page import Page
from tests.samples import IMAGES, photo, write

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
    assert (clip, widths, title) == ("inset(0px 0px 0px 20%)", [40, 40], "quantize report")
    assert not re.search(r"https?:|url\(", Path("report.html").read_text())


@pytest.mark.parametrize(("command", "chips"), [("palette", 8), ("outliers", 4)])
def test_swatches_and_overlays(cli, page, command, chips):
    cli(command, IMAGES / "fabric.png", "-o", "out", "--report", "report.html")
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
