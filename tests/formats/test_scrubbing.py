"""What leaves a file that is copied, or stripped, without being compressed."""

import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import ExifTags, Image

import quantize
from quantize.formats.containers import gif, jpeg
from quantize.formats.containers.png import text_chunk
from quantize.formats.profiles import from_code_points
from quantize.formats.scrubbing.files import scrubbed
from tests.files import XMP, chunks_of, gif_of, located, read, with_chunks
from tests.samples import animated, encoded, noise, opened, photo, tree, write

PLACES = (b"SPOT", b"48,51.5", struct.pack(">6I", 48, 1, 51, 1, 29, 1), b"48.8583")
PLACES += (struct.pack("<6I", 48, 1, 51, 1, 29, 1),)
IMAGE = photo(48, 64)


def tiff(**settings):
    tags = {315: "An artist", 700: XMP, 33922: (48.8583, 2.2944), 34737: "SPOT"}
    return encoded(IMAGE, "TIFF", tiffinfo=tags, **settings)


def with_segment(data, marker, payload):
    return data[:2] + jpeg.segment(marker, payload) + data[2:]


TAGS = {"exif": located(), "xmp": XMP}
FILES = {
    "a.jpg": lambda: encoded(IMAGE, "JPEG", **TAGS),
    "progressive.jpg": lambda: encoded(IMAGE, "JPEG", progressive=True, **TAGS),
    "motion.jpg": lambda: encoded(IMAGE, "JPEG", **TAGS) + b"MotionPhoto\xa9xyz+48.8583+002.2944/",
    "vendor.jpg": lambda: with_segment(encoded(IMAGE, "JPEG", **TAGS), 0xE5, b"SPOT"),
    "comment.jpg": lambda: encoded(IMAGE, "JPEG", comment=b"48.8583, 2.2944", **TAGS),
    "minutes.jpg": lambda: encoded(IMAGE, "JPEG", comment=b"SPOT N48 51.504 E002 17.670", **TAGS),
    "notation.jpg": lambda: encoded(IMAGE, "JPEG", comment=b"SPOT 48,51.504N 2,17.670E", **TAGS),
    "thumbnail.jpg": lambda: with_segment(
        encoded(IMAGE, "JPEG", **TAGS), 0xE0, b"JFIF\0\1\1\0\0\1\0\1\2\1SPOT.."
    ),
    "destination.jpg": lambda: encoded(IMAGE, "JPEG", xmp=XMP, exif=located({20: (48, 51, 29)})),
    "pair.mpo": lambda: animated([IMAGE, IMAGE[::-1]], "MPO", **TAGS),
    "a.webp": lambda: encoded(IMAGE, "WEBP", **TAGS),
    "a.avif": lambda: encoded(IMAGE, "AVIF", **TAGS),
    "moving.avif": lambda: animated([IMAGE, IMAGE[::-1]], "AVIF", **TAGS),
    "a.png": lambda: with_chunks(
        encoded(IMAGE, exif=located()), text_chunk(b"XML:com.adobe.xmp", XMP), (b"prVt", b"SPOT")
    ),
    "a.gif": lambda: gif_of(
        (64, 48),
        [(noise(48, 64, n)[..., 0].copy(), 0, 0, 1, None, noise(1, 256, n)) for n in range(2)],
        gif.xmp_block(XMP),
    ),
    "a.tif": tiff,
    "lzw.tif": lambda: tiff(compression="tiff_lzw"),
    "big.tif": lambda: tiff(big_tiff=True),
}


@pytest.mark.parametrize("name", FILES)
def test_a_copy_keeps_its_credit_and_loses_its_place(cli, name):
    source = write(f"in/{name}", FILES[name]()).read_bytes()
    (record,) = cli("compress", "in", "-o", "out", "-k", 2, "--min-quality", 99, "--json").records
    copy = tree("out")[name]
    assert record["status"] == "kept"
    assert [place for place in PLACES if place in copy] == []
    assert b"A holder" in copy
    assert (b"An artist" in copy) == (b"An artist" in source)
    assert np.array_equal(read(copy), read(source))


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize("destination", [["--in-place"], ["-o", "out"], []])
def test_stripped_means_stripped(cli, name, destination):
    source = write(name, FILES[name]()).read_bytes()
    unreachable = "-k", 2, "--min-quality", 99
    ran = cli("compress", name, *destination, *unreachable, "--metadata", "strip", "--json")
    result = Path(ran.records[0]["output"]).read_bytes()
    assert ran.code == 0
    assert [text for text in (*PLACES, b"A holder", b"An artist") if text in result] == []
    assert np.array_equal(read(result), read(source))
    assert (
        scrubbed(result, opened(source).format.lower().replace("mpo", "jpeg"), strip=True) == result
    )


def test_a_further_image_survives_a_stale_offset():
    data = FILES["pair.mpo"]()
    place = data.index(b"\xff\xdb")
    edited = data[:place] + jpeg.segment(jpeg.COMMENT, b"hello") + data[place:]
    assert scrubbed(edited, "jpeg", strip=True).endswith(data[-300:])


def test_a_stray_byte_costs_a_gif_no_frame():
    data = FILES["a.gif"]()
    place = data.rindex(b"!\xf9\4")
    for odd in (data[:place] + b"\0" + data[place:], data[:-2], data[:-1] + b"!\xfe\x09cut"):
        assert np.array_equal(read(scrubbed(odd, "gif", strip=True)), read(data))


def test_the_second_image_of_a_pair_survives():
    after = opened(scrubbed(data := FILES["pair.mpo"](), "jpeg", strip=True))
    (before := opened(data)).seek(1)
    after.seek(1)
    assert np.array_equal(after, before)


def test_stripping_keeps_what_a_viewer_needs():
    exif, icc = located(), from_code_points(12, 13)
    exif[ExifTags.Base.Orientation] = 6
    data = encoded(IMAGE, "JPEG", exif=exif, icc_profile=icc, dpi=(300, 300))
    image = opened(scrubbed(data, "jpeg", strip=True))
    assert (dict(image.getexif()), image.info["icc_profile"]) == ({274: 6}, icc)
    assert image.info["dpi"] == (300, 300)


def test_a_file_that_cannot_be_stripped_fails_with_the_cause(cli):
    data = FILES["moving.avif"]()
    place = data.rindex(b"pict")
    with pytest.raises(quantize.InputError, match="track"):
        scrubbed(data[:place] + b"meta" + data[place + 4 :], "avif", strip=True)
    write("in/a.png", FILES["a.jpg"]())
    ran = cli("compress", "in", "--in-place", "--metadata", "strip")
    assert (ran.code, "not stripped" in ran.errors[0]) == (1, True)


def test_a_kept_png_with_text_is_copied_as_it_is(cli):
    data = encoded(Image.fromarray(noise(16, 16)))
    data = write("a.png", with_chunks(data, (b"tEXt", b"Copyright\0Me"))).read_bytes()
    assert cli("compress", "a.png", "-o", "b.png", "--json").records[0]["status"] == "kept"
    assert Path("b.png").read_bytes() == data


def test_kept_metadata_follows_the_safe_to_copy_bit():
    safe, late = (b"grAb", bytes(8)), (b"laTe", b"x")
    data = with_chunks(encoded(photo()), safe, (b"iDOT", b"x"), late=[late])
    kinds = [kind for kind, _ in chunks_of(quantize.compress(data, metadata="keep").to_bytes())]
    assert kinds == [b"IHDR", b"PLTE", b"grAb", b"IDAT", b"laTe", b"IEND"]


def test_iptc_and_xmp_reach_the_formats_that_have_a_place_for_them():
    records = b"\x1c\x02\x74\0\2Me\0"
    resource = jpeg.PHOTOSHOP + b"8BIM\4\4\0\0" + len(records).to_bytes(4) + records
    data = with_segment(encoded(IMAGE, "JPEG", xmp=XMP), jpeg.APP13, resource)
    png = opened(quantize.compress(data, format="png", metadata="keep").to_bytes())
    assert records.hex() in png.info["Raw profile type iptc"].replace("\n", "")
    as_gif = quantize.compress(data, format="gif", metadata="keep").to_bytes()
    assert (
        opened(quantize.compress(as_gif, format="png", metadata="keep").to_bytes()).info["xmp"]
        == XMP
    )
