"""Inputs on which other loaders have failed their users, from packing to the batch."""

import time

import numpy as np
import pytest
from PIL import Image

import recio
from recio import mx
from tests.helpers import encode, jpeg, picture, pillow, run_cli, write_rec


def test_keys_with_gaps_and_no_key_zero(tmp_path):
    path = write_rec(tmp_path / "a.rec", [jpeg(0)] * 3, keys=[1, 2, 5])
    [batch] = recio.Loader(path, 3)
    assert (batch.keys.tolist(), recio.RecordFile(path).get(5).label) == ([1, 2, 5], 2)


def ycck_jpeg():
    data = encode(picture(1).convert("CMYK"))
    transform_at = data.index(b"Adobe") + 11
    return data[:transform_at] + b"\x02" + data[transform_at + 1 :]


@pytest.mark.parametrize("color", ["rgb", "gray"])
def test_every_kind_of_image_that_hides_behind_a_jpeg_name(tmp_path, color):
    deep = np.random.default_rng(0).integers(0, 2**16, (32, 40), np.uint16)
    images = [jpeg(0), encode(picture(0).convert("CMYK")), ycck_jpeg(), encode(picture(2).convert("L"))]
    images += [encode(picture(3).convert(mode), "PNG") for mode in ("RGB", "RGBA", "P")]
    (tmp_path / "images").mkdir()
    for number, data in enumerate([*images, encode(Image.fromarray(deep), "PNG")]):
        (tmp_path / "images" / f"{number}.JPEG").write_bytes(data)
    [batch] = recio.Loader(recio.pack(tmp_path / "images", tmp_path / "a.rec"), 8, layout="NHWC", color=color)
    assert np.array_equal(batch.images[:7], [pillow(data, "L" if color == "gray" else "RGB") for data in images])
    assert (batch.images[7] == deep[..., None] >> 8).all()


@pytest.mark.parametrize("options", [{}, {"resize": 16}, {"encoding": "png"}], ids=str)
def test_red_is_red_on_every_path(tmp_path, options):
    (tmp_path / "images").mkdir()
    Image.new("RGB", (16, 16), "red").save(tmp_path / "images/red.jpg")
    [record] = recio.pack(tmp_path / "images", path := tmp_path / "a.rec", **options)
    assert run_cli("show", path, tmp_path / "sheet.png").returncode == 0
    rgb = [
        next(iter(recio.Loader(path, 1))).images[0, :, 0, 0],
        recio.decode(record.data)[0, 0],
        mx.image.imdecode(record.data)[0, 0],
        mx.io.ImageRecordIter(path_imgrec=path, data_shape=(3, 16, 16), batch_size=1).next().data[0][0, :, 0, 0],
        Image.open(tmp_path / "sheet.png").copy().getpixel((50, 50)),
    ]
    bgr = [
        next(iter(recio.Loader(path, 1, color="bgr"))).images[0, :, 0, 0],
        mx.image.imdecode(record.data, to_rgb=False)[0, 0],
        mx.recordio.unpack_img(mx.recordio.MXRecordIO(path, "r").read())[1][0, 0],
    ]
    assert np.allclose(rgb, (255, 0, 0), atol=3)
    assert np.allclose(bgr, (0, 0, 255), atol=3)


@pytest.mark.parametrize("locale", [{}, {"LC_ALL": "C"}], ids=str)
def test_chinese_paths_in_a_list_from_windows(tmp_path, monkeypatch, locale):
    (tmp_path / "猫 狗").mkdir()
    (tmp_path / "猫 狗/图 一.jpg").write_bytes(jpeg(0))
    lines = "\ufeff0\t1\t猫 狗/图 一.jpg\r\n"
    for name, value in locale.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "a.lst").write_bytes(lines.encode())
    assert run_cli("pack", "a.lst", "数据.rec", cwd=tmp_path).returncode == 0
    assert recio.RecordFile(tmp_path / "数据.rec")[0].data == jpeg(0)

    (tmp_path / "a.lst").write_bytes(f"{lines}1\t1\t猫 狗/无.jpg\r\n".encode())
    failed, skipping = (run_cli("pack", "a.lst", "b.rec", *flags, cwd=tmp_path) for flags in ([], ["--skip-bad"]))
    assert (failed.returncode, skipping.returncode) == (1, 0)
    assert "line 2: 猫 狗/无.jpg: cannot be read (No such file or directory)" in failed.stderr
    assert "skipped 1 of 2" in skipping.stderr


def test_a_detection_list_keeps_all_its_boxes(tmp_path):
    box, rows = [7, 0.25, 0.25, 0.5, 0.5], []
    (tmp_path / "a.jpg").write_bytes(jpeg(0))
    for key, count in enumerate((1, 3)):
        rows.append("\t".join(map(str, [key, 2, 5, *count * box, "a.jpg"])))
    (tmp_path / "a.lst").write_text("\n".join(rows))
    [batch] = recio.Loader(recio.pack(tmp_path / "a.lst", tmp_path / "a.rec"), 2, labels="boxes")
    assert (batch.labels.tolist(), batch.lengths.tolist()) == ([[box, [-1] * 5, [-1] * 5], [box] * 3], [1, 3])


def test_every_epoch_has_the_same_number_of_batches(tmp_path):
    with recio.Loader(write_rec(tmp_path / "a.rec", [jpeg(0, 8, 8)] * 5794), 64, shuffle=True) as loader:
        assert [sum(1 for _ in loader) for _ in range(10)] == [91] * 10


@pytest.mark.parametrize("taken", range(4))
def test_what_follows_a_reset_does_not_depend_on_timing(tmp_path, taken):
    path = write_rec(tmp_path / "a.rec", [jpeg(0)] * 16)

    def labels_after_reset(pause, resets):
        batches = mx.io.ImageRecordIter(path_imgrec=path, data_shape=(3, 8, 8), batch_size=6, shuffle=True)
        for _ in range(taken):
            batches.next()
        time.sleep(pause)
        for _ in range(resets):
            batches.reset()
        return [batch.label[0].tolist() for batch in batches]

    assert labels_after_reset(0, 1) == labels_after_reset(0.05, 1) == labels_after_reset(0, 2) != []
