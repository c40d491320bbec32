"""Images of more than 8 bits: through `value_range`, or refused where bytes would not hold the picture."""

import io

import cv2
import numpy as np
import pytest
from PIL import Image

import recio
from recio import mx
from recio import transforms as T
from tests.helpers import run_cli, write_rec


def ramp(low, high, dtype=np.uint16, channels=1):
    return np.linspace(low, high, 64 * 48 * channels).astype(dtype).reshape(48, 64, channels)


def saved(samples, suffix):
    return cv2.imencode(suffix, samples[..., ::-1])[1].tobytes()


FLAT = {
    "CT scan": (ramp(900, 1300), ".png"),
    "shifted CT scan": (ramp(31744, 35839), ".png"),
    "12 bits": (ramp(0, 4095), ".tif"),
    "14 bits": (ramp(0, 16383), ".png"),
    "bytes in 16 bits": (ramp(0, 255), ".pgm"),
    "an outlier": (np.where(ramp(900, 1300) > 1298, 65535, ramp(900, 1300)).astype(np.uint16), ".png"),
    "colour PNG": (ramp(20000, 22000, channels=3), ".png"),
    "colour TIFF": (ramp(0, 3000, channels=3), ".tif"),
    "colour PPM": (ramp(0, 3000, channels=3), ".ppm"),
    "fractions": (ramp(0, 1, np.float32), ".tif"),
    "large floats": (ramp(0, 5000, np.float32), ".tif"),
    "signed": (ramp(-1000, 1000, np.int16), ".tif"),
    "32 bits": (ramp(0, 10**5, np.int32), ".tif"),
}


@pytest.mark.parametrize(("samples", "suffix"), FLAT.values(), ids=FLAT)
def test_an_image_that_would_be_flattened_needs_a_range(samples, suffix, load):
    data = saved(samples, suffix)
    for use in (recio.decode, T.Compose(), load, lambda data: load(data, T.CenterCrop(4), on_error="skip")):
        with pytest.raises(recio.RecioError, match=f"from {samples.min():g} to {samples.max():g}.*value_range"):
            use(data)
    low, high = np.percentile(samples, [10, 90])
    expected = np.interp(samples, (low, high), (0, 255))
    for pixels in recio.decode(data, value_range=(low, high)), load(data, value_range=(low, high))[0]:
        assert np.abs(pixels - expected).max() <= 0.5 + 1e-9


def test_the_verdict_does_not_depend_on_the_crop(load):
    samples = ramp(0, 65535, channels=3)
    assert np.array_equal(recio.decode(saved(samples, ".png"), crop=(0, 0, 4, 2)), samples[:2, :4] >> 8)
    for steps in [T.Resize(3, "nearest")], [T.RandomResizedCrop(8)], [T.Views([[T.CenterCrop(4)], [T.Resize(8)]])]:
        with pytest.raises(recio.RecioError, match="value_range"):
            load(saved(ramp(900, 1300), ".png"), *steps)


@pytest.mark.parametrize("values", [[0], [65535], [0, 65535], [0, 128 * 257, 255 * 257]])
def test_few_levels_that_stay_apart_are_no_loss(values):
    samples = np.resize(np.uint16(values), (6, 6, 1))
    assert np.array_equal(recio.decode(saved(samples, ".png"), "gray"), samples >> 8)


def test_not_a_number_is_black_with_a_range_and_refused_without():
    data = saved(np.float32([[[np.nan], [np.inf], [-np.inf], [100]]]), ".tif")
    assert recio.decode(data, "gray", value_range=(0, 255)).ravel().tolist() == [0, 255, 0, 100]
    with pytest.raises(recio.RecioError, match="value_range"):
        recio.decode(data)


def test_a_pgms_range_is_in_its_own_units():
    data = b"P5 2 1 1000\n" + np.array([500, 1000], ">u2").tobytes()
    assert recio.decode(data, "gray", value_range=(500, 1000)).ravel().tolist() == [0, 255]


def test_a_pillow_image_and_a_data_set(tmp_path):
    data = saved(ramp(900, 1300), ".png")
    expected, rec = recio.decode(data, value_range=(900, 1300)), write_rec(tmp_path / "a.rec", [data])
    assert np.array_equal(T.Compose(value_range=(900, 1300))(Image.open(io.BytesIO(data))), expected)
    assert np.array_equal(recio.ImageDataset(rec, value_range=(900, 1300))[0][0], expected)
    with pytest.raises(recio.RecioError, match="value_range"):
        T.Compose()(Image.open(io.BytesIO(data)))
    assert recio.check(rec).problems == []
    assert np.array_equal(mx.image.imdecode(data), cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_COLOR))


def test_pack_keeps_the_bytes_or_scales_them(tmp_path):
    files = {"a.png": saved(ramp(900, 1300), ".png"), "b.jpg": saved(ramp(0, 255, np.uint8), ".jpg")}
    (folder := tmp_path / "scans").mkdir()
    for name, data in files.items():
        (folder / name).write_bytes(data)
    assert [each.data for each in recio.pack(folder, tmp_path / "kept.rec")] == list(files.values())
    with pytest.raises(recio.RecioError, match=r"a\.png.*--value-range"):
        recio.pack(folder, tmp_path / "small.rec", resize=16, skip_bad=True)
    assert run_cli("pack", folder, tmp_path / "a.rec", "--value-range", 900, 1300).returncode == 0
    scan, photo = recio.RecordFile(tmp_path / "a.rec")
    assert np.array_equal(recio.decode(scan.data), recio.decode(files["a.png"], value_range=(900, 1300)))
    assert photo.data == files["b.jpg"]


@pytest.mark.parametrize("value_range", [(1, 1), (2, 1), (0, np.inf), (np.nan, 1), 4095, (0, 1, 2)])
def test_bad_ranges(value_range):
    with pytest.raises(ValueError, match="value_range must be"):
        recio.decode(b"", value_range=value_range)
