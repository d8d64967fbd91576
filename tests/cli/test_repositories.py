from pathlib import Path

import numpy as np
from PIL import Image

from tests.compression.test_clips import played, scroll
from tests.compression.test_graphics import screenshot
from tests.samples import decoded, encoded, noise, photo, write


def contents():
    return {path.name: path.read_bytes() for path in Path("in").iterdir()}


def test_check_lists_what_would_change_and_passes_afterwards(cli):
    write("in/photo.png", photo(300, 400))
    write("in/screen.png", screenshot())
    write("in/photo.jpg", encoded(photo(), "JPEG"))
    before, checked = contents(), cli("compress", "in", "--check")
    assert (checked.code, contents()) == (3, before)
    assert sorted(line.split(":")[0] for line in checked.lines if "would" in line) == [
        "in/photo.png",
        "in/screen.png",
    ]
    assert cli("compress", "in", "--in-place", "--min-saving", "0").code == 0
    after = contents()
    assert cli("compress", "in", "--check", "--min-saving", "0").code == 0
    assert (cli("compress", "in", "--in-place").code, contents()) == (0, after)


def test_a_small_saving_is_left(cli):
    write("in/a.png", photo())
    before = contents()
    assert cli("compress", "in", "--in-place", "--min-saving", "99%").code == 0
    assert contents() == before


def test_what_must_lose_nothing_is_packed_again(cli):
    Path("in").mkdir()
    Image.fromarray(screenshot()).quantize().save("in/indexed.png", compress_level=1)
    first, *rest = (Image.fromarray(frame).quantize() for frame in scroll())
    first.save(
        "in/clip.gif", save_all=True, append_images=rest, duration=80, disposal=2, optimize=False
    )
    poor = noise(40, 40).repeat(8, 0).repeat(8, 1)
    write("in/poor.png", encoded(poor, compress_level=0))
    before = contents()
    assert cli("compress", "in", "--in-place", "--min-saving", "0").code == 0
    for name, data in contents().items():
        assert len(data) < len(before[name])
        assert np.array_equal(played(data)[0], played(before[name])[0])
    assert np.array_equal(decoded("in/poor.png", "RGB"), poor)


def test_a_kept_jpeg_says_what_to_do_next(cli):
    (line,) = cli("compress", write("a.jpg", encoded(photo(), "JPEG", quality=30))).lines
    assert "-k" in line
    assert "jpegtran" in line
