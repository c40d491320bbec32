"""Records with a segmentation map and meta."""

import json
import struct
from pathlib import Path

import numpy as np
import pytest
from PIL import Image

import recio
from recio import _native, mx
from recio._codecs.pillow_opening import FORMATS
from recio._tools.check import check
from recio._tools.info import info
from recio._tools.merge import merge
from recio._tools.show import show
from recio._tools.unpack import unpack
from tests.helpers import encode, id_map, jpeg, offsets_of, palette_png, patch, picture, pillow

META = {"txt": "猫 =1+1\n\t\0", "name": "caf\udce9.jpg", "score": 0.25, "more": [None, True, {"id": 2**70}]}


@pytest.fixture(autouse=True)
def in_empty_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)


def one(image=None, **extras):
    with recio.RecordWriter("a.rec", force=True) as writer:
        writer.write(image or jpeg(0), 1, **extras)
    return recio.RecordFile("a.rec")


def mixed(name="a.rec"):
    """With both, with either, and with neither."""
    with recio.RecordWriter(name, classes=["cat", "dog"]) as writer:
        writer.write(jpeg(0), 0, segmentation=palette_png(id_map(0)), meta=META)
        writer.write(jpeg(1), 1, segmentation=id_map(1, highest=60000))
        writer.write(jpeg(2), 1, meta={})
        writer.write(jpeg(3), 0)
    return recio.RecordFile(name)


def footer(png, meta, version=1):
    """As docs/formats.md gives it."""
    checked = png + meta + struct.pack("<III", len(png), len(meta), version)
    return checked + struct.pack("<I", _native.crc32c(checked)) + b"RECIOEXT"


def test_what_is_written_is_read():
    dataset = mixed()
    assert [(record.data, record.meta) for record in dataset] == list(
        zip(map(jpeg, range(4)), [META, None, {}, None], strict=True)
    )
    assert np.array_equal(dataset[0].segmentation, id_map(0))
    assert np.array_equal(dataset[1].segmentation, id_map(1, highest=60000))
    assert (dataset[2].segmentation, dataset[3].segmentation, dataset.classes) == (None, None, ["cat", "dog"])
    assert {name: info("a.rec")[name] for name in ("with_map", "with_meta")} == {"with_map": 2, "with_meta": 2}


def test_the_bytes_are_those_of_the_manual():
    one(segmentation=(png := palette_png(id_map(0))), meta={"a": "é"})
    _, body = mx.recordio.unpack(mx.recordio.MXRecordIO("a.rec", "r").read())
    assert body == jpeg(0) + footer(png, '{"a":"é"}'.encode())


def test_records_differ_by_their_extras():
    records = [
        one(**extras)[0] for extras in ({}, {"meta": {}}, {"segmentation": id_map(0)}, {"segmentation": id_map(1)})
    ]
    assert [[first == second for first in records] for second in records] == np.eye(4, dtype=bool).tolist()


@pytest.mark.parametrize("highest", [1, 3, 15, 255])
def test_palette_indices_of_every_depth_are_ids(highest):
    ids = id_map(0, highest=highest)
    assert np.array_equal(one(segmentation=palette_png(ids))[0].segmentation, ids)


@pytest.mark.parametrize(("highest", "format"), [(255, "PNG"), (65535, "PNG"), (65535, "TIFF"), (255, "BMP")])
def test_gray_values_are_ids(highest, format):
    ids = id_map(0, highest=highest)
    stored = one(segmentation=encode(Image.fromarray(ids), format))[0].segmentation
    assert (stored.dtype, stored.tolist()) == (ids.dtype, ids.tolist())


@pytest.mark.parametrize(
    "convert",
    [
        np.int64,
        np.ndarray.tolist,
        np.bool_,
        np.asfortranarray,
        Image.fromarray,
        lambda ids: encode(Image.fromarray(ids > 0), "PNG"),
    ],
)
def test_other_forms_of_a_map(convert):
    ids = id_map(0, highest=1)
    assert one(segmentation=convert(ids))[0].segmentation.tolist() == ids.tolist()


@pytest.mark.parametrize(
    ("extras", "message"),
    [
        ({"segmentation": encode(picture(0), "PNG")}, "colour mode RGB"),
        ({"segmentation": encode(Image.fromarray(id_map(0)))}, "a JPEG"),
        ({"segmentation": palette_png(id_map(0))[:-200]}, "cannot be decoded"),
        ({"segmentation": b""}, "not a supported image"),
        ({"segmentation": id_map(0).T}, "32x40, and the image 40x32"),
        ({"segmentation": id_map(0) / 2}, "float64"),
        ({"segmentation": id_map(0)[..., None]}, r"shape \(32, 40, 1\)"),
        ({"segmentation": id_map(0).astype(int) - 1}, "from -1"),
        ({"segmentation": np.full((32, 40), 65536)}, "to 65536"),
        ({"meta": {"a": float("nan")}}, "not JSON"),
        ({"meta": {"a": [{1: 2}]}}, "the key 1"),
        ({"meta": {"a": b"x"}}, "bytes"),
    ],
)
def test_a_refusal_names_the_record_and_the_writer_goes_on(extras, message):
    with recio.RecordWriter("a.rec") as writer:
        with pytest.raises(recio.RecioError, match=f"a.rec, key 7: .*{message}"):
            writer.write(jpeg(0), key=7, **extras)
        writer.write(jpeg(0), key=7, meta={"a": np.float32(0.5), "b": np.arange(2)})
    assert [record.meta for record in recio.RecordFile("a.rec")] == [{"a": 0.5, "b": [0, 1]}]


@pytest.mark.parametrize("classes", ["names.txt", [1, 2], [], ["a\nb"], ["a", ""]])
def test_classes_that_a_file_cannot_hold(classes):
    with pytest.raises((TypeError, recio.RecioError), match="class"):
        recio.RecordWriter("a.rec", classes=classes)
    assert list(Path().iterdir()) == []


@pytest.mark.parametrize(
    "image", [jpeg(0, progressive=True), *(encode(picture(0), each) for each in FORMATS)], ids=["progressive", *FORMATS]
)
def test_readers_of_plain_images_are_not_disturbed(image):
    dataset = one(image, segmentation=id_map(0), meta=META)
    [batch] = recio.Loader(dataset, 1, layout="NHWC")
    assert np.array_equal(batch.images[0], pillow(image))
    assert np.array_equal(recio.ImageDataset(dataset)[0][0], pillow(image))


def test_every_damaged_byte_before_the_magic_is_noticed():
    tail = footer(b"", b'{"a":1}')
    for place in range(len(tail) - 8):
        dataset = one(jpeg(0) + tail[:place] + bytes([tail[place] ^ 0x81]) + tail[place + 1 :])
        with pytest.raises(recio.FormatError, match=r"a.rec, key 0, offset 0: the footer.*damaged"):
            dataset[0]


def test_a_later_version_is_reported_and_survives_repair():
    with pytest.raises(recio.FormatError, match=r"version 2.*Upgrade"):
        one(jpeg(0) + footer(b"", b"?", version=2))[0]
    found = check("a.rec", repair="b.rec")
    assert (len(found.problems), Path("b.rec").read_bytes()) == (1, Path("a.rec").read_bytes())


@pytest.mark.parametrize(
    ("body", "message"),
    [
        (jpeg(0) + footer(palette_png(id_map(0, 8, 8)), b""), "8x8, and the image 40x32"),
        (jpeg(0) + footer(b"junk", b""), "cannot be decoded"),
        (jpeg(0) + footer(b"", b"[1]"), "not a JSON object"),
        (jpeg(0)[:-100] + footer(b"", json.dumps({"a": "\x01" * 999}).encode()), "truncated"),
    ],
    ids=["size", "map", "meta", "image"],
)
def test_check_looks_into_the_parts(body, message):
    one(body)
    [problem] = check("a.rec").problems
    assert message in problem.text


def test_repair_drops_only_the_record_with_a_damaged_footer():
    records = list(mixed())
    assert check("a.rec").problems == []
    patch(Path("a.rec"), offsets_of(Path("a.rec"))[2] - 100, b"harm")
    assert [problem.key for problem in check("a.rec", repair="b.rec").problems] == [1]
    assert list(recio.RecordFile("b.rec")) == [records[0], *records[2:]]


def test_merge_keeps_them():
    records = list(mixed())
    mixed("b.rec")
    merged = merge(["a.rec", "b.rec"], "c.rec")
    assert (merged[:4], merged[4].meta, merged[5].segmentation.tolist()) == (
        records,
        META,
        records[1].segmentation.tolist(),
    )
    with pytest.raises(recio.RecioError, match="ids in its segmentation maps"):
        merge(["a.rec", "b.rec"], "d.rec", renumber=True)


def test_unpack_and_pack_give_the_same_file():
    mixed()
    unpack("a.rec", "out")
    assert Path("out/cat/0.jpg").read_bytes() == jpeg(0)
    assert Path("out/images.extras/cat/0.png").read_bytes() == palette_png(id_map(0))
    recio.pack("out/images.lst", "b.rec")
    assert Path("b.rec").read_bytes() == Path("a.rec").read_bytes()
    assert recio.RecordFile("out").classes == ["cat", "dog"]


@pytest.mark.parametrize("crop", [False, True])
def test_show_tints_the_map_where_it_lies(crop):
    pixels = np.zeros((160, 160, 3), np.uint8)
    pixels[:, 60:100] = 200
    one(encode(Image.fromarray(pixels), "PNG"), segmentation=(pixels[..., 0] > 0) * 3)
    show("a.rec", "a.png", crop=crop)
    tile = np.asarray(Image.open("a.png"), int)[8:168, 8:168]
    is_tinted, is_bright = np.ptp(tile, axis=2) > 40, tile.min(axis=2) > 50
    assert is_tinted.mean() > 0.1
    assert (is_tinted == is_bright).mean() > 0.97


def test_show_writes_the_meta():
    sheets = []
    for text in ("a cat", "{0} %s\n猫"):
        one(meta={"name": "a.jpg", "txt": text})
        show("a.rec", "a.png", force=True)
        sheets.append(Path("a.png").read_bytes())
    assert sheets[0] != sheets[1]


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"format": "PNG"}, {"format": "BMP"}], ids=str)
def test_a_footer_is_never_taken_for_the_end_of_an_image(tmp_path, options):
    with recio.RecordWriter(tmp_path / "a.rec") as writer:
        writer.write(encode(picture(0), **options)[:-60], meta={"caption": "words " * 500})
    with pytest.raises(recio.DecodeError, match="truncated"):
        list(recio.Loader(tmp_path / "a.rec", 1))
