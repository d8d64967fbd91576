"""Headless Chromium, on local files only."""

import base64
import shutil

import numpy as np
import pytest

CHROMIUM = shutil.which("chromium") or shutil.which("chromium-browser")
_DECODE = """async ([text, type]) => {
    const data = Uint8Array.from(atob(text), letter => letter.charCodeAt(0));
    const decoder = new ImageDecoder({data, type});
    await decoder.tracks.ready;
    await decoder.completed;
    const track = decoder.tracks.selectedTrack, frames = [];
    for (let frameIndex = 0; frameIndex < track.frameCount; frameIndex++) {
        const {image} = await decoder.decode({frameIndex});
        const [width, height] = [image.displayWidth, image.displayHeight];
        const context = new OffscreenCanvas(width, height).getContext("2d");
        context.drawImage(image, 0, 0);
        const levels = context.getImageData(0, 0, width, height).data;
        frames.push({width, height, levels: [...levels], delay: (image.duration ?? 0) / 1000});
        image.close();
    }
    return [frames, track.repetitionCount == Infinity ? 0 : track.repetitionCount + 1];
}"""


@pytest.fixture(scope="module")
def chromium():
    if not CHROMIUM:
        pytest.skip("there is no Chromium on the PATH")
    from playwright.sync_api import sync_playwright

    with sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=CHROMIUM, args=["--disable-quic"])
        yield browser
        browser.close()


@pytest.fixture
def page(chromium, tmp_path):
    """An empty page of our own."""
    (blank := tmp_path / "blank.html").write_text("<!doctype html>")
    page = chromium.new_page()
    page.goto(blank.as_uri())
    yield page
    page.close()


def drawn(page, data, kind):
    """A file's frames as Chromium draws them, their delays, and how often it plays."""
    frames, plays = page.evaluate(_DECODE, [base64.b64encode(data).decode(), f"image/{kind}"])
    pixels = [np.uint8(f["levels"]).reshape(f["height"], f["width"], 4) for f in frames]
    return np.stack(pixels), [frame["delay"] for frame in frames], plays
