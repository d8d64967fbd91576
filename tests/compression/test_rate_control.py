import numpy as np
import pytest

import quantize
from tests.colour.test_score import scored
from tests.samples import IMAGES, decoded, encoded, noise, photo, sample, write


@pytest.mark.parametrize("name", ["scene", "chart", "logo"])
def test_quality_is_reached_and_not_overpaid(name):
    results = {
        quality: quantize.compress(IMAGES / f"{name}.png", quality=quality)
        for quality in (50, 65, 80)
    }
    for quality, result in results.items():
        assert quality <= result.quality <= quality + 4
        assert scored(sample(name, "RGBA"), decoded(result.to_bytes())) == pytest.approx(
            result.quality
        )
    assert (np.diff([len(result.to_bytes()) for result in results.values()]) > 0).all()


def test_a_named_dither_trades_colours():
    result = quantize.compress(IMAGES / "scene.png", quality=60, dither="floyd-steinberg")
    assert 60 <= result.quality <= 64
    assert len(result.palette) < 256


def test_a_quality_out_of_reach_gives_the_best_and_says_so(cli):
    write("a.png", photo())
    (record,) = cli("compress", "a.png", "-k", 8, "--quality", 95, "--json").records
    assert (record["status"], record["colors"], record["quality_reached"]) == ("ok", 8, False)
    assert (
        "short of the target"
        in cli("compress", "a.png", "-k", 8, "--quality", 95, "--force").lines[0]
    )


def test_min_quality_keeps_the_original_or_rises_to_it(cli):
    source = write("a.png", photo())
    (record,) = cli(
        "compress", "a.png", "-k", 4, "--min-quality", 90, "-o", "b.png", "--json"
    ).records
    assert record["status"] == "kept"
    assert "out of reach" in record["reason"]
    assert source.with_name("b.png").read_bytes() == source.read_bytes()
    least = quantize.compress(IMAGES / "scene.png").quality + 0.5
    assert quantize.compress(IMAGES / "scene.png", min_quality=least).quality >= least


def test_a_quality_and_a_size_that_exclude_each_other(cli):
    write("a.png", photo())
    assert cli("compress", "a.png", "--min-quality", 80, "--max-size", 600).code == 1
    assert len(quantize.compress("a.png", quality=80, max_size=600).to_bytes()) <= 600


def test_an_exact_result_serves_where_it_is_the_best():
    image = noise(1, 9)[0][np.random.default_rng(0).integers(0, 9, (40, 40))]
    for options in ({"quality": 100}, {"max_size": "1MB"}):
        assert np.array_equal(decoded(quantize.compress(image, **options).to_bytes(), "RGB"), image)


def test_effort_buys_bytes():
    sizes = [
        len(quantize.compress(photo(300, 400), quality=70, effort=e).to_bytes()) for e in (1, 3, 5)
    ]
    assert sizes[0] > sizes[1] > sizes[2]


def test_auto_is_smaller_than_diffusion_and_scores_no_worse():
    data = encoded(sample("scene"))
    auto, diffused = (
        quantize.compress(data, dither=dither) for dither in ("auto", "floyd-steinberg")
    )
    assert len(auto.to_bytes()) < 0.6 * len(diffused.to_bytes())
    assert (
        quantize.compress(data, max_size=len(diffused.to_bytes()) * 3 // 4).quality
        >= diffused.quality
    )


def test_a_target_shows_the_score_and_a_poor_one_is_warned_of(cli):
    write("a.png", photo())
    ran = cli("compress", "a.png", "--max-size", 500)
    assert (ran.code, ", quality " in ran.lines[0]) == (0, True)
    assert "warning: a.png scores only" in ran.errors[0]
    assert cli("compress", "a.png", "--max-size", 9000, "--force").errors == []
