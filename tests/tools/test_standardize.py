"""`recio pack --standardize`, and the hints that lead to it."""

import io

import numpy as np
import pytest
from PIL import Image

import recio
from recio._tools import writing
from tests.helpers import encode, jpeg, picture, pillow

PROGRESSIVE = jpeg(0, 90, 70, progressive=True)
IDS = np.asarray(picture(0, 90, 70).convert("L").resize((9, 7)).resize((90, 70), Image.NEAREST)) // 32
MASKS = {
    "gray": encode(Image.fromarray(IDS), "PNG"),
    "noisy gray": encode(Image.fromarray(np.random.default_rng(0).integers(0, 256, (70, 90), np.uint8)), "PNG"),
    "palette": encode(Image.fromarray(IDS).convert("P"), "PNG"),
    "colours": encode(Image.fromarray(np.dstack([IDS, IDS * 9, IDS * 30])), "PNG"),
    "lossless WebP": encode(Image.fromarray(IDS), "WEBP", lossless=True),
    "TIFF": encode(Image.fromarray(IDS), "TIFF"),
}


@pytest.fixture
def packed(tmp_path, caplog):
    def packed(*images, **flags):
        caplog.set_level("INFO")
        (tmp_path / "images").mkdir()
        for number, data in enumerate(images):
            (tmp_path / "images" / f"{number}.png").write_bytes(data)
        return [record.data for record in recio.pack(tmp_path / "images", tmp_path / "a.rec", **flags)]

    return packed


@pytest.mark.parametrize("meta", [False, True])
def test_a_progressive_jpeg_loses_nothing(packed, meta):
    images = [PROGRESSIVE, encode(picture(1).convert("L"), progressive=True)]
    for new, old in zip(packed(*images, standardize=True, meta=meta), images, strict=True):
        assert "progressive" not in Image.open(io.BytesIO(new)).info
        assert np.array_equal(pillow(new), pillow(old))


def test_a_turned_one_is_made_upright(packed):
    exif = Image.Exif()
    exif[0x0112] = 6
    [new] = packed(jpeg(0, 90, 70, progressive=True, exif=exif), standardize=True)
    assert recio.decode(new).shape == recio.decode(new, exif=True).shape == (90, 70, 3)


@pytest.mark.parametrize("orientation", [1, 6])
def test_only_the_new_jpeg_is_surveyed(packed, monkeypatch, orientation):
    surveys, survey = [], writing.survey
    monkeypatch.setattr(writing, "survey", lambda payload: surveys.append(survey(payload)) or surveys[-1])
    exif = Image.Exif()
    exif[0x0112] = orientation
    packed(jpeg(0, 90, 70, progressive=True, exif=exif), standardize=True)
    assert [each.kind for each in surveys] == ["JPEG"]


def test_a_baseline_jpeg_that_holds_a_progressive_one_is_kept(packed):
    data = jpeg(1, comment=PROGRESSIVE)
    assert PROGRESSIVE in data
    assert packed(data, standardize=True) == [data]


def test_a_quality_that_is_asked_for_applies(packed):
    assert len(packed(PROGRESSIVE, standardize=True, quality=10)[0]) < len(PROGRESSIVE) * 0.8


def test_hints_say_what_it_gains(packed, caplog):
    packed(PROGRESSIVE, encode(picture(0, 90, 70), "PNG"), encode(picture(0), "WEBP"), jpeg(0))
    for part in ("1 progressive JPEG, 1 PNG, 1 WEBP", "--standardize", "as fast and without loss", "PNG about 3 times"):
        assert part in caplog.text


@pytest.mark.parametrize("mask", MASKS.values(), ids=MASKS)
def test_it_is_never_advised_beside_a_mask(packed, caplog, mask):
    packed(mask, PROGRESSIVE)
    assert "will load more slowly" in caplog.text
    assert "--standardize" not in caplog.text
