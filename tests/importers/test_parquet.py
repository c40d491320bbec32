"""Parquet that Hugging Face's datasets wrote packs with what it reads from it."""

import datetime
from pathlib import Path

import datasets
import numpy as np
import pyarrow
import pyarrow.parquet
import pytest
from datasets import ClassLabel, Image, List, Value

import recio
from tests.helpers import id_map, jpeg, palette_png

NAMES = ["zebra", "crane", "猫", "crane, bird"]


def write(path="a.parquet", count=4, image=None, **columns):
    """Each column is a feature and its values."""
    images = image or [{"bytes": jpeg(row), "path": f"{row}.jpg"} for row in range(count)]
    columns = {"image": (Image(), images), **columns}
    features = datasets.Features({name: feature for name, (feature, _) in columns.items()})
    data = datasets.Dataset.from_dict({name: values for name, (_, values) in columns.items()}, features)
    data.to_parquet(path, batch_size=25)
    return path


def labels_of(dataset):
    return [np.asarray(record.label).tolist() for record in dataset]


@pytest.mark.parametrize("options", [{}, {"shuffle": True}, {"shards": 7, "only_shard": 3}], ids=str)
def test_shards_with_class_names(options, caplog):
    for shard in range(2):
        write(
            f"train-{shard}.parquet",
            70,
            label=(ClassLabel(names=NAMES), [(row + shard) % 4 for row in range(70)]),
            text=(Value("string"), [f"00{row}" for row in range(70)]),
            objects=({"bbox": List(List(Value("float32")))}, [{"bbox": [[row, 0.5]]} for row in range(70)]),
        )
    theirs = datasets.Dataset.from_parquet(["train-0.parquet", "train-1.parquet"], cache_dir="cache")
    theirs = theirs.cast_column("image", Image(decode=False))
    dataset = recio.pack("train-*.parquet", "a.rec", **options)
    assert dataset.classes == theirs.features["label"].names
    assert sorted(dataset.keys) == list(range(60, 80) if "shards" in options else range(140))
    for record in dataset:
        row = theirs[record.key]
        assert (record.label, record.data) == (row["label"], row["image"]["bytes"])
        assert record.meta == {"name": row["image"]["path"], "text": row["text"], "objects": row["objects"]}
    assert [each for each in caplog.records if each.name == "recio"] == []


@pytest.mark.parametrize(
    ("feature", "values", "labels", "classes"),
    [
        (List(ClassLabel(names=["b", "a"])), [[1], [], [0, 1]], [[0, 1], [0, 0], [1, 1]], ["b", "a"]),
        (Value("string"), ["b", "a", "b"], [1, 0, 1], ["a", "b"]),
        (List(Value("string")), [["b"], ["a", "b"], []], [[0, 1], [1, 1], [0, 0]], ["a", "b"]),
        (Value("float64"), [0.5, -2, 2**-20], [0.5, -2, 2**-20], None),
        (List(Value("int64")), [[1, 2], [3, 4], [5, 6]], [[1, 2], [3, 4], [5, 6]], None),
        (Value("bool"), [True, False, True], [1, 0, 1], None),
        (ClassLabel(names=["b", "a"]), [-1, -1, 1], [-1, -1, 1], ["b", "a"]),
    ],
)
def test_kinds_of_label(feature, values, labels, classes):
    dataset = recio.pack(write(count=3, labels=(feature, values)), "a.rec")
    assert (labels_of(dataset), dataset.classes) == (labels, classes)


def test_two_label_columns_are_refused_until_one_is_named(caplog):
    write(fine=(ClassLabel(names=NAMES), [3, 2, 1, 0]), coarse=(ClassLabel(names=["x", "y"]), [0, 0, 1, 1]))
    dataset = recio.pack("a.parquet", "a.rec", label_column="coarse")
    assert (labels_of(dataset), dataset.classes, dataset[0].meta["fine"], caplog.text) == (
        [0, 0, 1, 1],
        ["x", "y"],
        3,
        "",
    )
    with pytest.raises(recio.FormatError, match=r"2 'fine' \(3, 2, 1\), 3 'coarse' \(0, 1\).*--label-column"):
        recio.pack("a.parquet", "b.rec")
    with pytest.raises(recio.FormatError, match=r"no 'corse' for --label-column.*'fine'.*'coarse'"):
        recio.pack("a.parquet", "c.rec", label_column="corse")


def test_classes_number_the_names_anew():
    Path("names.txt").write_text("crane\n猫\nzebra\ncrane, bird\n", encoding="utf-8")
    write(label=(ClassLabel(names=NAMES), [0, 1, 2, 3]))
    assert labels_of(recio.pack("a.parquet", "a.rec", classes="names.txt")) == [2, 0, 1, 3]


def test_a_column_of_maps(caplog):
    write(annotation=(Image(), [{"bytes": palette_png(id_map(row)), "path": None} for row in range(4)]))
    dataset = recio.pack("a.parquet", "a.rec", segmentation="annotation")
    assert ([record.segmentation.tolist() for record in dataset], caplog.text) == (
        [id_map(row).tolist() for row in range(4)],
        "",
    )
    with pytest.raises(recio.FormatError, match=r"pictures in column 2 'annotation'.*--segmentation"):
        recio.pack("a.parquet", "b.rec")
    assert recio.pack("a.parquet", "b.rec", path_column="image")[1].data == jpeg(1)


def test_plain_parquet_with_values_that_json_lacks():
    table = {
        "jpg": [jpeg(0)],
        "day": [datetime.date(2020, 1, 2)],
        "time": pyarrow.array([1], pyarrow.timestamp("ns")),
        "score": [[float("nan")]],
        "blobs": [[b"x"]],
    }
    pyarrow.parquet.write_table(pyarrow.table(table), "a.parquet")
    meta = {"name": "a.parquet:0", "day": "2020-01-02", "time": "1970-01-01 00:00:00.000000001", "score": [None]}
    assert recio.pack("a.parquet", "a.rec", label_column="")[0].meta == meta


def test_a_path_without_bytes_is_not_followed_and_a_missing_label_is_no_zero():
    Path("real.jpg").write_bytes(jpeg(0))
    images = [{"bytes": data, "path": "real.jpg"} for data in (None, jpeg(1), jpeg(2))]
    pyarrow.parquet.write_table(pyarrow.table({"image": images, "label": [1, None, 2]}), "a.parquet")
    with pytest.raises(recio.FormatError, match=r"a.parquet: row 0: its 'image' has no bytes"):
        recio.pack("a.parquet", "a.rec")
    assert labels_of(recio.pack("a.parquet", "a.rec", skip_bad=True)) == [2]


def test_files_that_do_not_fit():
    write("a.parquet", label=(ClassLabel(names=NAMES), [0] * 4))
    write("b.parquet", kind=(ClassLabel(names=NAMES), [0] * 4))
    Path("cut.parquet").write_bytes(Path("a.parquet").read_bytes()[:-20])
    Path("photo.parquet").write_bytes(jpeg(0))
    pyarrow.parquet.write_table(pyarrow.table({"path": ["a.jpg"]}), "paths.parquet")
    for source, message in {
        "?.parquet": "b.parquet: its columns differ",
        "cut.parquet": "damaged, truncated or not a Parquet file",
        "photo.parquet": "this is an image",
        "paths.parquet": "names a.jpg, which is missing",
    }.items():
        with pytest.raises(recio.FormatError, match=message):
            recio.pack(source, "a.rec")


def test_files_with_other_class_lists_are_matched_by_name():
    write("train-00000-of-00002.parquet", 2, label=(ClassLabel(names=["b", "a"]), [0, 1]))
    with pytest.raises(recio.FormatError, match=r"train-00001-of-00002.parquet: this file of 2 is missing"):
        recio.read_table("train-*.parquet")
    write("train-00001-of-00002.parquet", 2, label=(ClassLabel(names=["c", "b"]), [0, 1]))
    write("test-00000-of-00001.parquet", 1, label=(ClassLabel(names=["c", "b"]), [0]))
    dataset = recio.pack(".", "out/a.rec", split="train")
    assert [dataset.classes[label] for label in dataset.labels] == ["b", "a", "c", "b"]
    with pytest.raises(recio.FormatError, match=r"splits .'test', 'train'"):
        recio.read_table("*.parquet")
    with pytest.raises(recio.RecioError, match="`recio pack"):
        recio.Loader("train-*.parquet", 2)
