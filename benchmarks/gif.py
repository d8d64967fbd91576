"""Screen recordings beside gifsicle, and clips beside gifski."""

import io
import shutil

import numpy as np
from PIL import Image, ImageSequence

import quantize
from benchmarks.tools import (
    QUANTIZE,
    command,
    geometric_mean,
    peak_megabytes,
    race,
    share_at_equal_score,
    table,
)
from quantize.colour.score import score
from quantize.pixels import pack

GIFSICLES = (("--lossy=40",), ("--lossy=80", "--colors", "64"))
GIFSKIS = (90, 70)
FPS, CLIP_FRAMES, CLIP_WIDTH, TIMES = (
    12,
    46,
    640,
    5,
)  # None of those times is near a change of frame.


def at_times(data):
    """The frames that show at a few even times."""
    image = Image.open(io.BytesIO(data))
    ends = np.cumsum([frame.info.get("duration") or 100 for frame in ImageSequence.Iterator(image)])
    places = np.searchsorted(ends, (np.arange(TIMES) + 0.4) / TIMES * ends[-1])
    return [(image.seek(int(place)), np.asarray(image.convert("RGB")))[1] for place in places]


def point(originals, data):
    pairs = zip(originals, at_times(data), strict=True)
    return np.mean([score(pack(old), pack(new).__getitem__) for old, new in pairs]), len(data)


def shares(originals, peers, source, **options):
    """Our bytes at each peer's score."""
    theirs = [point(originals, data) for data in peers]
    qualities = {np.clip(one + offset, 0, 99) for one, _ in theirs for offset in (3, -4)}
    results = (quantize.compress(source, quality=quality, **options) for quality in qualities)
    curve = [point(originals, result.to_bytes()) for result in results]
    return [share_at_equal_score(curve, *one) for one in theirs]


def frames_of(video, folder):
    import av

    folder.mkdir(exist_ok=True)
    with av.open(video) as container:
        frames = zip(range(2 * CLIP_FRAMES), container.decode(video=0), strict=False)
        for number, frame in frames:
            if number % 2 == 0:
                image = frame.to_image()
                image.thumbnail((CLIP_WIDTH, CLIP_WIDTH))
                image.save(folder / f"{number:03}.png")
    return sorted(folder.glob("*.png"))


def screens(bench):
    rows = []
    for path in sorted((bench.corpus / "animations").glob("*.gif")):
        data = path.read_bytes()
        exact, *lossy = (
            command("gifsicle", "-O3", *more, input=data)().stdout for more in ((), *GIFSICLES)
        )
        lossless = len(quantize.compress(data, quality=100).to_bytes()) / len(exact)
        rows.append([path.stem, lossless, *shares(at_times(data), lossy, data)])
    rows.append(["Mean", *geometric_mean([row[1:] for row in rows])])
    table(
        [
            "Bytes, as a share of `gifsicle -O3`",
            "Lossless",
            "`--lossy=40`",
            "`--lossy=80`, 64 colours",
        ],
        rows,
    )


def clips(bench):
    rows, output = [], bench.scratch / "clip.gif"
    for path in sorted((bench.corpus / "animations").glob("*.mp4")):
        frames = frames_of(path, bench.scratch / path.stem)
        gifskis = [
            command(shutil.which("gifski"), "-r", FPS, "-Q", q, "-o", "-", *frames) for q in GIFSKIS
        ]
        places = (np.arange(TIMES) + 0.4) / TIMES * len(frames)
        originals = [np.asarray(Image.open(frames[int(place)])) for place in places]
        ours = command(
            QUANTIZE, "compress", frames[0].parent, "--fps", FPS, "-o", output, "--force"
        )
        mine, theirs = race(ours, gifskis[0], rounds=3)
        peers = [gifski().stdout for gifski in gifskis]
        (our_score, size), (their_score, their_size) = (
            point(originals, data) for data in (output.read_bytes(), peers[0])
        )
        rows.append(
            [
                path.stem,
                *shares(originals, peers, frames, fps=FPS),
                size / their_size,
                f"{our_score - their_score:+.1f}",
                mine / theirs,
            ]
        )
    table(
        [
            "As a share of gifski's",
            "Bytes at quality 90",
            "At 70",
            "Default: bytes",
            "Score",
            "Time",
        ],
        rows,
    )


def memory(bench):
    photo, rows = Image.open(bench.photo(2.5)).crop((0, 0, 1250, 800)), []
    (folder := bench.scratch / "long").mkdir()
    for number in range(20):
        frame = photo.copy()
        frame.paste(photo.crop((600, 300, 800, 500)), (40 * number, 100))
        frame.save(folder / f"{number}.bmp")
    for count in (200, 2000):
        for number in range(20, count):
            if not (link := folder / f"{number}.bmp").exists():
                link.hardlink_to(folder / f"{number % 20}.bmp")
        output = bench.scratch / f"long-{count}.gif"
        peak = peak_megabytes(QUANTIZE, "compress", folder, "--fps", FPS, "-o", output)
        rows.append([count, peak, output.stat().st_size / 1e6])
    table(["Frames of 1 MP", "Peak MB", "The GIF's MB"], rows)


def run(bench):
    screens(bench)
    clips(bench)
    memory(bench)
