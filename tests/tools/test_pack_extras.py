"""recio pack's --segmentation, --meta and --only-shard, and files of other kinds."""

import gzip
import io
import pickle
import zipfile
from pathlib import Path

import numpy as np
import pytest
from PIL import Image, ImageOps

import recio
from tests.helpers import encode, id_map, jpeg, palette_png, pillow, run_cli
from tests.tools.test_pack import make_tree

NAMES = ["cat/a.v1", "cat/deep/b", "dog/a.v1", "dog/c"]


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    make_tree(tmp_path, {f"photos/{name}.jpg": jpeg(seed) for seed, name in enumerate(NAMES)})
    make_tree(tmp_path, {f"maps/{name}.png": palette_png(id_map(seed)) for seed, name in enumerate(NAMES)})


def assert_has_the_maps(dataset):
    assert [(record.data, record.segmentation.tolist()) for record in dataset] == [
        (jpeg(seed), id_map(seed).tolist()) for seed in range(4)
    ]


def test_maps_and_names_for_a_folder():
    assert run_cli("pack", "photos", "a.rec", "--segmentation", "maps", "--meta", cwd=".").returncode == 0
    assert_has_the_maps(dataset := recio.RecordFile("a.rec"))
    assert [record.meta for record in dataset] == [{"name": f"{name}.jpg"} for name in NAMES]


@pytest.mark.parametrize("row", ["{}", "{}.jpg", "{root}/{}.jpg"])
def test_maps_for_a_list_without_labels(caplog, row):
    Path("a.txt").write_text("".join(row.format(name, root=Path("photos").absolute()) + "\n" for name in NAMES))
    assert_has_the_maps(recio.pack("a.txt", "a.rec", root="photos", segmentation="maps"))
    assert caplog.text == ""


def test_the_classes_of_a_flat_folder_are_those_of_the_maps():
    Path("names.txt").write_text("sky\nroad\n")
    assert recio.pack("photos/dog", "a.rec", segmentation="maps/dog").classes is None
    assert recio.pack("photos/dog", "b.rec", segmentation="maps/dog", classes="names.txt").classes == ["sky", "road"]


@pytest.mark.parametrize(
    ("data", "message"),
    [(None, "map maps/dog/c.png cannot be read"), (palette_png(id_map(0, 8, 9)), "8x9, and the image 40x32")],
    ids=["missing", "size"],
)
def test_a_bad_map_stops_or_is_skipped(data, message):
    Path("maps/dog/c.png").unlink()
    if data:
        Path("maps/dog/c.png").write_bytes(data)
    with pytest.raises(recio.RecioError, match=f"photos/dog/c.jpg: .*{message}.*--skip-bad"):
        recio.pack("photos", "a.rec", segmentation="maps")
    assert len(recio.pack("photos", "a.rec", segmentation="maps", skip_bad=True)) == 3


def test_maps_are_not_taken_for_images_nor_images_for_maps():
    with pytest.raises(ValueError, match="keep them apart"):
        recio.pack(".", "a.rec", segmentation="maps")
    Path("a.csv").write_text("dog/c.png,0\n")
    with pytest.raises(recio.RecioError, match="no segmentation map"):
        recio.pack("a.csv", "a.rec", root="maps", segmentation="maps")


def blocks(orientation):
    """An image whose gray shows its map's ids."""
    ids = np.kron(np.arange(12, dtype=np.uint8).reshape(3, 4), np.ones((20, 21), np.uint8))
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encode(Image.fromarray(ids * 20), quality=100, exif=exif), ids


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize(
    "options",
    [{"standardize": True}, {"resize": 47}, {"resize": 91, "center_crop": True}, {"center_crop": True}],
    ids=str,
)
def test_a_map_follows_its_image(orientation, options):
    image, ids = blocks(orientation)
    make_tree(Path(), {"in/a.jpg": image, "ids/a.png": palette_png(ids)})
    [record] = recio.pack("in", "a.rec", segmentation="ids", **options)
    assert (np.rint(pillow(record.data)[..., 0] / 20) == record.segmentation).mean() > 0.88


def test_a_map_that_was_drawn_on_the_upright_image():
    image, _ = blocks(6)
    ids = np.rint(np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(image)))) / 20).astype(np.uint8)
    make_tree(Path(), {"in/a.jpg": image, "ids/a.png": palette_png(ids)})
    [batch] = recio.Loader(recio.pack("in", "b.rec", segmentation="ids"), 1)
    assert np.array_equal(batch.labels[0], ids)
    assert np.array_equal(recio.pack("in", "a.rec", segmentation="ids", standardize=True)[0].segmentation, ids)


def test_a_truncated_jpeg_does_not_borrow_the_footer():
    Path("photos/dog/c.jpg").write_bytes(jpeg(0)[:-100])
    Path("a.csv").write_text(f"path,label,note\nphotos/dog/c.jpg,0,{chr(1) * 999}\n")
    with pytest.raises(recio.DecodeError, match="truncated"):
        recio.pack("a.csv", "a.rec", meta=True)


def test_a_tables_other_columns_stay_text():
    Path("a.csv").write_text('path,label,zip,note,note,\ndog/c.jpg,1,007,"=1+1, ""猫""",,1e3\n')
    [record] = recio.pack("a.csv", "a.rec", root="photos", meta=True)
    assert record.meta == {"name": "dog/c.jpg", "zip": "007", "note 4": '=1+1, "猫"', "note 5": "", "6": "1e3"}
    assert recio.pack("a.csv", "b.rec", root="photos")[0].meta is None


def test_only_shard_writes_the_bytes_of_a_whole_run():
    options = {"shards": 3, "shuffle": True, "seed": 5, "val_fraction": 0.25, "segmentation": "maps"}
    recio.pack("photos", "whole/a.rec", **options)
    for shard in (2, 0, 1):
        assert len(recio.pack("photos", "parts/a.rec", only_shard=shard, **options)) == 1
    whole, parts = (
        {path.name: path.suffix == ".rix" or path.read_bytes() for path in Path(each).iterdir()}
        for each in ("whole", "parts")
    )
    assert whole == parts
    with pytest.raises(ValueError, match="only_shard must be at most 2"):
        recio.pack("photos", "b.rec", only_shard=3, **options)


def zipped(*names):
    with zipfile.ZipFile(buffer := io.BytesIO(), "w") as archive:
        for name in names:
            archive.writestr(name, "0\t0\ta.jpg\n")
    return buffer.getvalue()


@pytest.mark.parametrize("name", ["a", "a.csv", "a.json", "a.tar"])
@pytest.mark.parametrize(
    ("kind", "data"),
    {
        "a zip archive": zipped("a.lst"),
        "a spreadsheet": zipped("[Content_Types].xml", "_rels/.rels", "xl/workbook.xml"),
        "of the type application/x-sqlite3": b"SQLite format 3\0",
        "an image": jpeg(0),
        "a pickle": pickle.dumps([1]),
        "a RecordIO file": b"\x0a\x23\xd7\xce" + bytes(4),
        "a Git LFS pointer": b"version https://git-lfs.example/spec/v1\n",
        "a web page": b"<!DOCTYPE html>\n<img src=a.jpg>",
        "XML": b"<annotation><filename>a.jpg</filename></annotation>",
    }.items(),
    ids=lambda each: each if isinstance(each, str) else "",
)
def test_a_file_of_another_kind_is_named(name, kind, data):
    Path(name).write_bytes(data)
    with pytest.raises(recio.FormatError, match=f"{name}: this is {kind}"):
        recio.pack(name, "a.rec")


@pytest.mark.parametrize(
    ("data", "kind"),
    [(gzip.compress(b"a.jpg,0\n"), "a compressed file"), (b'{"file_name": "a.jpg"}\n', "JSON")],
    ids=["gzip", "jsonl"],
)
def test_a_list_in_another_form_is_named(data, kind):
    Path("a.list").write_bytes(data)
    with pytest.raises(recio.FormatError, match=f"this is {kind}"):
        recio.pack("a.list", "a.rec")


@pytest.mark.parametrize("name", ["BMW", "MZ", "ID3", "GIF"])
@pytest.mark.parametrize("encoding", ["utf-8", "utf-16"])
def test_a_list_that_begins_as_another_kind_of_file_does(name, encoding):
    Path(f"{name}.jpg").write_bytes(jpeg(0))
    Path("a.csv").write_text(f"{name}.jpg,cat\n" * 2, encoding)
    assert recio.read_table("a.csv").names.tolist() == [f"{name}.jpg"] * 2
