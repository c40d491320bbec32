"""Hugging Face's data sets, read in place from the Arrow files that it wrote."""

import pickle
from pathlib import Path

import datasets
import numpy as np
import pytest
from datasets import ClassLabel, Image, List, Value

import recio
from tests.formats.alike import assert_as_packed
from tests.helpers import id_map, jpeg, palette_png
from tests.tools.test_pack import make_tree

NAMES = ["zebra", "crane", "猫", "crane, bird"]


def saved(**columns):
    columns = {"image": (Image(), [{"bytes": jpeg(row), "path": None} for row in range(6)]), **columns}
    features = datasets.Features({name: feature for name, (feature, _) in columns.items()})
    datasets.Dataset.from_dict({name: values for name, (_, values) in columns.items()}, features).save_to_disk(
        "a", num_shards=2
    )
    return datasets.load_from_disk("a")


@pytest.mark.parametrize(
    "change", [lambda data: data, lambda data: data.shuffle(0), lambda data: data.filter(lambda row: row["n"] % 2)]
)
def test_it_gives_what_datasets_gives(change):
    theirs = change(saved(breed=(ClassLabel(names=NAMES), [3, 1, 0, 3, 1, 0]), n=(Value("int32"), range(6))))
    dataset = recio.read_table(theirs)
    [batch] = recio.Loader(dataset, 6, layout="NHWC", meta=True)
    assert np.array_equal(batch.images, [np.asarray(row["image"]) for row in theirs])
    assert (batch.labels.tolist(), dataset.classes, dataset.column("n").tolist()) == (
        list(theirs["breed"]),
        NAMES,
        list(theirs["n"]),
    )
    assert pickle.loads(pickle.dumps(dataset)).classes == NAMES
    assert_as_packed(dataset)


def test_objects_and_maps():
    objects = {"bbox": List(List(Value("float32"))), "category": List(ClassLabel(names=["b", "a"]))}
    maps = [{"bytes": palette_png(id_map(row)), "path": None} for row in range(6)]
    theirs = saved(objects=(objects, [{"bbox": [[20, 8, 10, 16]], "category": [1]}] * 6), annotation=(Image(), maps))
    dataset = recio.read_table(theirs, segmentation="annotation")
    assert (dataset[0].label.tolist(), dataset.classes) == ([2, 5, 1, 0.5, 0.25, 0.75, 0.75], ["b", "a"])
    assert np.array_equal(dataset[5].segmentation, id_map(5))
    assert_as_packed(dataset, "boxes", "segmentation")


def test_images_that_are_paths_and_a_dict_of_splits():
    make_tree(Path("photos"), {"dog/a.jpg": jpeg(0), "cat/b.jpg": jpeg(1)})
    splits = datasets.load_dataset("imagefolder", data_dir="photos", cache_dir="cache")
    dataset = recio.read_table(splits["train"])
    assert [(dataset.classes[int(each.label)], each.data) for each in dataset] == [("cat", jpeg(1)), ("dog", jpeg(0))]
    with pytest.raises(TypeError, match=r"data\['train'\]"):
        recio.read_table(splits)
