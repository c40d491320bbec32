"""Pixels are Pillow's, bit for bit."""

import contextlib
import io
import zlib

import cv2
import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image, ImageFile, ImageOps

import recio
from recio._transforms import pipeline
from tests.exactness import assert_exact, assert_exact_and_native
from tests.helpers import (
    GOLDEN,
    encode,
    jpeg,
    jpeg_claiming,
    picture,
    pillow,
    png_claiming,
    public_files,
    run_script,
)

SAMPLINGS = [getattr(cv2, f"IMWRITE_JPEG_SAMPLING_FACTOR_{name}") for name in (444, 422, 420, 440)]


@pytest.fixture
def native_only(monkeypatch):
    monkeypatch.setattr(pipeline, "decode_with_pillow", lambda *_: pytest.fail("the C decoder declined the image"))


def test_photographs_are_exact_and_native(native_only):
    rng = np.random.default_rng(0)
    for path in public_files("photos/*.JPEG"):
        assert_exact(path.read_bytes(), rng)


def test_jpegsuite_is_exact_or_refused(tmp_path):
    readable = []
    for path in public_files("jpegsuite/*/*.jpg"):
        data = path.read_bytes()
        if "x12_" in path.name or "dnl" in path.name:
            with pytest.raises(recio.DecodeError, match="12-bit or DNL"):
                recio.decode(data)
        else:
            assert_exact(data, np.random.default_rng(len(data)), crops=10)
            readable.append(data)
    assert len(readable) == 116
    assert_exact_and_native(readable, tmp_path)


@settings(max_examples=400)
@given(
    width=st.integers(5, 260),
    height=st.integers(1, 260),
    sampling=st.sampled_from([*SAMPLINGS, None]),
    quality=st.sampled_from([1, 30, 75, 95, 100]),
    optimize=st.booleans(),
    restart=st.sampled_from([0, 0, 0, 1, 3, 17, 100]),
    seed=st.integers(0, 999),
)
def test_every_native_kind(native_only, width, height, sampling, quality, optimize, restart, seed):
    pixels = np.asarray(picture(seed, width, height))
    options = [cv2.IMWRITE_JPEG_QUALITY, quality, cv2.IMWRITE_JPEG_OPTIMIZE, int(optimize)]
    options += [cv2.IMWRITE_JPEG_RST_INTERVAL, restart, cv2.IMWRITE_JPEG_SAMPLING_FACTOR, sampling or SAMPLINGS[0]]
    data = cv2.imencode(".jpg", pixels if sampling else pixels[..., 0], options)[1].tobytes()
    assert_exact(data, np.random.default_rng(seed))


@pytest.mark.parametrize("quality", [1, 50, 100])
@pytest.mark.parametrize("subsampling", [0, 2])
def test_extreme_pictures(native_only, quality, subsampling):
    rng = np.random.default_rng(0)
    saturated = rng.integers(0, 2, (900, 1100, 3), np.uint8) * 255
    half_flat = np.where(np.arange(900)[:, None, None] < 850, 200, saturated).astype(np.uint8)
    for pixels in (saturated, half_flat, np.zeros((1500, 2100, 3), np.uint8)):
        assert_exact(
            encode(Image.fromarray(pixels), quality=quality, subsampling=subsampling, optimize=quality == 1), rng
        )


def test_every_chroma_value(native_only):
    blue, red = np.mgrid[:256, :256].repeat(8, 1).repeat(8, 2).astype(np.uint8)
    image = Image.merge("YCbCr", [Image.fromarray(plane) for plane in (blue ^ red, blue, red)])
    assert_exact(encode(image, quality=100, subsampling=0), None, crops=0)


@pytest.mark.parametrize("width", range(1, 7))
@pytest.mark.parametrize("subsampling", [0, 1, 2])
def test_narrow_images(width, subsampling):
    assert_exact(jpeg(width, width, 19, subsampling=subsampling), np.random.default_rng(0))


@pytest.mark.parametrize(
    ("format", "mode", "options"),
    [
        ("JPEG", "RGB", {"progressive": True}),
        ("JPEG", "CMYK", {}),
        ("JPEG", "RGB", {"keep_rgb": True}),
        ("JPEG", "L", {}),
        ("JPEG", "RGB", {}),
        *(("PNG", mode, {}) for mode in ("RGB", "RGBA", "P", "L", "LA", "1")),
        *((format, "RGB", {}) for format in ("WEBP", "BMP", "GIF", "PPM")),
        ("TIFF", "RGB", {"compression": "tiff_lzw"}),
    ],
)
def test_formats_and_colors(format, mode, options):
    data = encode(picture(0).convert(mode), format, **options)
    assert_exact(data, np.random.default_rng(0))
    assert np.array_equal(recio.decode(data, "bgr"), pillow(data)[..., ::-1])
    assert np.array_equal(recio.decode(bytearray(data), "gray"), pillow(data, "L"))


@pytest.mark.parametrize("format", ["PNG", "TIFF", "PPM"])
def test_sixteen_bits_keep_their_high_byte(format):
    samples = np.random.default_rng(0).integers(0, 65536, (9, 7), np.uint16)
    assert np.array_equal(recio.decode(encode(Image.fromarray(samples), format), "gray")[..., 0], samples >> 8)


def test_mxnet_decodes_the_same():
    expected = np.load(GOLDEN / "expected/decoded.npz")
    for record in recio.RecordFile(GOLDEN / "cls/cls.rec"):
        is_cmyk = Image.open(io.BytesIO(record.data)).mode == "CMYK"  # OpenCV rounds that conversion differently
        difference = recio.decode(record.data).astype(int) - expected[f"rgb_{record.key}"]
        assert np.abs(difference).max() <= 2 * is_cmyk


@pytest.mark.parametrize("orientation", range(10))
@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"format": "PNG"}, {"format": "WEBP"}], ids=str)
def test_exif_orientation(orientation, options):
    exif = Image.Exif()
    exif[0x0112], exif.endian = orientation, "<>"[orientation % 2]
    data = encode(picture(0, 40, 20), exif=exif, **options)
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    assert np.array_equal(recio.decode(data), pillow(data))
    assert np.array_equal(recio.decode(data, exif=True), upright)
    assert np.array_equal(recio.decode(data, crop=(3, 1, 9, 14), exif=True), upright[1:15, 3:12])


@pytest.mark.parametrize("crop", [(0, 0, 41, 1), (40, 0, 1, 1), (-1, 0, 2, 2), (0, 0, 0, 1), (1, 2, 3)])
def test_a_crop_must_fit(crop):
    with pytest.raises(ValueError, match="crop"):
        recio.decode(jpeg(0), crop=crop)


JPEG_KINDS = {
    "baseline": jpeg(1, 200, 150),
    "restarts": jpeg(1, 200, 150, restart_marker_blocks=5),
    "progressive": jpeg(1, 200, 150, progressive=True),
    "cmyk": encode(picture(1, 200, 150).convert("CMYK")),
}


@pytest.mark.parametrize("data", JPEG_KINDS.values(), ids=JPEG_KINDS)
class TestJpegEndings:
    def test_complete_without_an_end_marker(self, data):
        for cut in (1, 2):
            assert np.array_equal(recio.decode(data[:-cut]), pillow(data))

    def test_bytes_after_the_end_marker_are_ignored(self, data):
        assert np.array_equal(recio.decode(data + b"\xff\xd8 and more \xff"), pillow(data))

    def test_cut_short_is_an_error_whatever_the_crop(self, data):
        for length in (*range(700, len(data) - 8, 211), max(data.rindex(b"\xff\xda"), 700), len(data) - 8):
            with pytest.raises(recio.DecodeError, match="truncated"):
                recio.decode(data[:length], crop=(0, 0, 8, 8))


@pytest.mark.parametrize(
    "data",
    [
        jpeg_claiming(20000, 20000),
        jpeg_claiming(20000, 20000, progressive=True),
        png_claiming(20000, 20000),
    ],
    ids=["native", "progressive", "png"],
)
def test_the_pixel_limit(data):
    with pytest.raises(recio.DecodeError, match="limit of 268,435,456 pixels"):
        recio.decode(data)


def test_a_few_bytes_cannot_claim_a_large_image():
    with pytest.raises(recio.DecodeError, match="truncated"):
        recio.decode(jpeg_claiming(16000, 16000))


def test_an_image_of_200_megapixels_decodes():
    data = encode(Image.new("L", (16000, 12500), 77))
    assert (recio.decode(data, crop=(15000, 12000, 1000, 500)) == 77).all()


def outcomes_of_damage(images):
    rng, outcomes = np.random.default_rng(0), []
    for data in images:
        for _ in range(60):
            damaged = np.frombuffer(data, np.uint8).copy()
            damaged[rng.integers(30, len(data), 3)] = rng.integers(0, 256, 3)
            outcomes.append(None)
            with contextlib.suppress(recio.DecodeError):
                outcomes[-1] = zlib.crc32(recio.decode(damaged[: rng.choice([len(data), len(data) // 2])], exif=True))
    return outcomes


@pytest.mark.filterwarnings("ignore::UserWarning")
def test_damage_gives_pixels_or_an_error(capfd):
    images = [*JPEG_KINDS.values(), *(encode(picture(0), format) for format in ("PNG", "WEBP", "GIF", "BMP"))]
    outcomes = outcomes_of_damage(images)
    assert capfd.readouterr().err == ""
    outcomes += outcomes_of_damage([encode(picture(0), "TIFF", compression="tiff_lzw")])  # libtiff prints
    assert 100 < outcomes.count(None) < len(outcomes) - 100


def test_pillows_settings_apply_only_to_what_pillow_decodes(monkeypatch):
    bmp, own = encode(picture(0), "BMP"), [*JPEG_KINDS.values(), encode(picture(0), "PNG")]
    expected = list(map(pillow, own))
    with pytest.raises(recio.DecodeError, match="truncated"):
        recio.decode(bmp[:-200])
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert np.array_equal(recio.decode(bmp[:-200]), pillow(bmp[:-200]))
    for data in own:
        with pytest.raises(recio.DecodeError, match="truncated"):
            recio.decode(data[:-200])
    monkeypatch.setattr(Image, "MAX_IMAGE_PIXELS", 10)
    assert all(map(np.array_equal, map(recio.decode, own), expected))
    with pytest.raises(recio.DecodeError, match=r"Raise PIL\.Image\.MAX_IMAGE_PIXELS"):
        recio.decode(bmp)
    assert (ImageFile.LOAD_TRUNCATED_IMAGES, Image.MAX_IMAGE_PIXELS) == (True, 10)


def test_pillows_settings_are_left_alone():
    script = (
        "from PIL import Image; limit = Image.MAX_IMAGE_PIXELS; import recio; print(Image.MAX_IMAGE_PIXELS == limit)"
    )
    assert run_script(script) == "True\n"


@pytest.mark.parametrize("data", [b"", b"hello", b"%!PS-Adobe-3.0 EPSF-3.0\n", encode(picture(0), "ICO")])
def test_only_listed_formats_are_decoded(data):
    with pytest.raises(recio.DecodeError, match=r"empty|not a supported image"):
        recio.decode(data)
