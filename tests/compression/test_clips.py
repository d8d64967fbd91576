import gc
import io
import pickle
import re
import shutil
import subprocess
import sys
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image, ImageSequence

import quantize
from quantize import progress
from quantize.formats.timing import at_gif_pace
from tests.compression.test_graphics import screenshot
from tests.samples import encoded, noise, photo, write


def played(data):
    """By Pillow, which shares no code with our coder."""
    frames = ImageSequence.Iterator(Image.open(io.BytesIO(data)))
    frames, delays = zip(
        *((np.array(f.convert("RGB")), f.info.get("duration")) for f in frames), strict=True
    )
    return np.stack(frames), list(delays)


def scroll(count=8):
    page = screenshot(300, 120 + 10 * count)
    return [page[10 * step : 10 * step + 120] for step in range(count)]


def video(name, frames, rate=24):
    av = pytest.importorskip("av")
    with av.open(name, "w") as container:
        stream = container.add_stream("mpeg4", rate)
        codec = stream.codec_context
        codec.height, codec.width = frames[0].shape[:2]
        codec.bit_rate = 8_000_000
        for frame in frames:
            container.mux(stream.encode(av.VideoFrame.from_ndarray(frame, "rgb24")))
        container.mux(stream.encode())
    return name


@given(
    k=st.integers(1, 256),
    height=st.integers(1, 130),
    width=st.integers(1, 130),
    seed=st.integers(0, 99),
)
def test_few_colours_come_back_exactly(k, height, width, seed):
    random = np.random.default_rng(seed)
    indices = random.integers(0, k, (3, height, width))
    for number in (1, 2):
        np.copyto(
            indices[number], indices[number - 1], where=random.random((height, width)) < seed / 99
        )
    frames = noise(1, k, seed)[0][indices]
    assert np.array_equal(played(quantize.compress(list(frames), fps=10).to_bytes())[0], frames)


@pytest.mark.parametrize(
    "options",
    [{}, {"quality": 50}, {"colors": 4}, {"colors": 40}, {"effort": 5}, {"palette": "pico-8"}],
)
def test_the_palette_and_indices_rebuild_every_frame(options):
    frames = [photo(150, 400)[:, 20 * step : 20 * step + 300] for step in range(4)]
    result = quantize.compress(frames, fps=10, **options)
    assert np.array_equal(result.palette[result.indices][..., :3], played(result.to_bytes())[0])


def test_a_new_scene_gets_a_palette_unless_one_is_asked_for():
    first = photo(200, 300)
    frames = [first, first[::-1], 255 - first[..., ::-1] // (1, 2, 3), first[..., [1, 2, 0]] // 2]
    frames = [frame.astype(np.uint8) for frame in frames]
    free, one = quantize.compress(frames, fps=5), quantize.compress(frames, 256, fps=5)
    assert len(one.palette) <= 256 < len(free.palette)
    assert free.indices.dtype == np.uint16
    assert free.quality > one.quality
    assert np.array_equal(
        np.asarray(free.to_pil().convert("RGBA"))[..., :3], played(free.to_bytes())[0][0]
    )


def test_noise_does_not_make_a_still_area_shimmer():
    random, image = np.random.default_rng(0), photo(100, 150).clip(1, 254)
    frames = [(image + random.integers(0, 2, image.shape)).astype(np.uint8) for _ in range(6)]
    shown = played(quantize.compress(frames, fps=10).to_bytes())[0]
    assert (shown != shown[0]).mean() < 0.001


def test_a_scroll_and_a_fade_leave_no_trail():
    blank = np.full((120, 300, 3), 250, np.uint8)
    fade = [
        (blank + share * (scroll()[-1] - 250.0)).astype(np.uint8) for share in (0.5, 0.1, 0.02, 0)
    ]
    shown = played(quantize.compress(scroll() + fade, fps=10).to_bytes())[0]
    assert np.abs(shown[-1].astype(int) - blank).max() <= 1


def test_a_laxer_target_never_gives_more():
    sizes = [
        len(quantize.compress(scroll(), fps=10, quality=q).to_bytes()) for q in range(45, 96, 5)
    ]
    assert sizes == sorted(sizes)


@pytest.mark.skipif(not shutil.which("gifsicle"), reason="needs gifsicle")
def test_without_loss_it_is_no_larger_than_gifsicles():
    first, *rest = (Image.fromarray(frame // 16 * 16) for frame in scroll())
    first.save(file := io.BytesIO(), "GIF", save_all=True, append_images=rest, duration=80)
    peer = subprocess.run(
        ["gifsicle", "-O3"], input=file.getvalue(), capture_output=True, check=True
    )
    assert len(quantize.compress(file.getvalue(), quality=100).to_bytes()) <= len(peer.stdout)


def test_frames_are_joined_in_natural_order(cli):
    for number in (1, 2, 10):
        write(f"frames/f{number}.png", encoded(np.full((8, 8, 3), number, np.uint8)))
    write("frames/notes.txt", b"no frame")
    for _ in range(2):  # The second time, the output lies among the frames.
        assert (
            cli("compress", "frames", "--fps", "12", "-o", "frames/demo.gif", "--force").code == 0
        )
        with open("frames/demo.gif", "rb") as file:
            frames, delays = played(file.read())
        assert (frames[:, 0, 0, 0].tolist(), delays) == ([1, 2, 10], [80, 90, 80])
    assert cli("compress", "frames", "--fps", "12", "-o", "frames/f1.png", "--force").code == 1


def test_frames_of_unequal_size_get_one_line(cli):
    write("a/1.png", encoded(noise(8, 8)))
    write("a/2.png", encoded(noise(8, 9)))
    (line,) = cli("compress", "a", "--fps", "5", "-o", "a.gif").errors
    assert "2.png: it is 9 x 8, but the first frame is 8 x 8" in line


@pytest.mark.parametrize("name", ["talk.mp4", "talk.mkv", "talk.avi"])
def test_a_named_video_is_resampled_and_resized(cli, name):
    video(name, [np.full((96, 128, 3), 10 * step, np.uint8) for step in range(24)])
    assert cli("compress", name, "--fps", "8", "--resize", "64x").code == 0
    with open("talk-quantized.gif", "rb") as file:
        frames, delays = played(file.read())
    assert (frames.shape, sum(delays)) == ((8, 48, 64, 3), 1000)
    assert np.abs(frames.mean(axis=(1, 2, 3)) - 30 * np.arange(8)).max() < 3


def test_a_search_passes_videos_over_and_a_missing_extra_is_named(cli, monkeypatch):
    write("in/a.png", encoded(photo()))
    video("in/talk.mp4", [photo(32, 32)] * 3)
    statuses = {
        record["input"][3:]: record["status"] for record in cli("compress", "in", "--json").records
    }
    assert statuses["talk.mp4"] == "skipped"
    monkeypatch.setitem(sys.modules, "av", None)
    with pytest.raises(quantize.InputError, match="video extra"):
        quantize.compress("in/talk.mp4")


def test_memory_does_not_follow_the_length(monkeypatch, tmp_path):
    monkeypatch.setattr("quantize.compression.clips.stages._HELD_PIXELS", 0)
    path, peaks = write(tmp_path / "a.png", encoded(screenshot(500, 400))), []
    for count in (10, 10, 100):
        gc.collect()
        tracemalloc.start()
        quantize.compress([path] * count, fps=10, jobs=1).to_bytes()
        peaks.append(tracemalloc.get_traced_memory()[1])
        tracemalloc.stop()
    assert peaks[2] - peaks[1] < 0.05 * 90 * 500 * 400 * 4


def test_each_pass_tells_its_progress(monkeypatch):
    told = []
    monkeypatch.setattr(progress, "listeners", [lambda *what: told.append(what)])
    quantize.compress(scroll(3), fps=10)
    assert {("reading", 3, 3), ("coding", 2, 3)} <= set(told)


@given(
    delays=st.lists(st.floats(0, 120).map(lambda delay: round(delay, 1)), min_size=1, max_size=12)
)
def test_a_gif_keeps_the_length_and_rests_on_the_last_frame(delays):
    frames, paced = zip(*at_gif_pace(enumerate(delays)), strict=True)
    assert list(frames) == sorted(set(frames))
    assert frames[-1] == len(delays) - 1
    assert min(paced) >= 20
    assert abs(sum(paced) - max(20, sum(delay or 100 for delay in delays))) <= 5.001


def test_frames_that_a_gif_can_show_all_keep_their_delays():
    assert list(at_gif_pace(zip("abcde", [20, 50, 20, 30, 20], strict=True))) == list(
        zip("abcde", [20, 50, 20, 30, 20], strict=True)
    )
    assert list(at_gif_pace(zip("abc", [500, 500, 10], strict=True))) == [
        ("a", 500),
        ("b", 490),
        ("c", 20),
    ]


@pytest.mark.parametrize("name", ["talk.mkv", "talk.mp4"])
def test_a_video_that_is_cut_short_is_refused(cli, name):
    data = Path(video(name, [photo(48, 64, seed) for seed in range(120)])).read_bytes()
    write(name, data[: len(data) // 3])
    ran = cli("compress", name)
    assert ran.code == 1
    assert re.search("cut short|truncated", ran.errors[0])


def test_a_frame_is_not_taken_for_an_earlier_output(cli):
    for number in range(3):
        source = write(f"in/{number}.gif", encoded(photo(seed=number), "GIF")).read_bytes()
    assert cli("compress", "in", "--fps", 5, "-o", "in/2.gif", "--force").code == 1
    assert Path("in/2.gif").read_bytes() == source


def test_mistakes_in_joining_are_named(cli):
    write("in/a.png", photo())
    assert "--fps" in cli("compress", "in", "-o", "a.gif").errors[0]
    assert "use .png" in cli("compress", "in", "--fps", 5, "-o", "a.mp4").errors[0]


@pytest.mark.parametrize("kind", ["gif", "png"])
def test_an_animated_result_can_be_sent_to_another_process(kind):
    result = quantize.compress(scroll(3), fps=5, format=kind)
    again = pickle.loads(pickle.dumps(result))
    assert again.to_bytes() == result.to_bytes()
    assert again.to_bytes("webp") == result.to_bytes("webp")
