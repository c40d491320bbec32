"""Dataset: its columns, subsets, other labels and sums."""

import pickle
from pathlib import Path

import numpy as np
import pandas
import pyarrow
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import recio
from recio import transforms as T
from tests.formats.alike import assert_as_packed
from tests.helpers import encode, id_map, jpeg, pillow
from tests.test_pickles import copied
from tests.tools.test_pack import make_tree

IMAGES = [jpeg(seed, 8, 6) for seed in range(4)]
PATHS = [f"{number}.jpg" for number in range(4)]
PIXELS = np.stack(list(map(pillow, IMAGES)))


@pytest.fixture(autouse=True)
def files(tmp_path, monkeypatch):
    monkeypatch.chdir(make_tree(tmp_path, dict(zip(PATHS, IMAGES, strict=True))))


def whole(dataset, **options):
    with recio.Loader(dataset, len(dataset), layout="NHWC", **options) as loader:
        return next(iter(loader))


FORMS = {
    "list": lambda: PATHS,
    "Paths": lambda: (Path(name).absolute() for name in PATHS),
    "array of text": lambda: np.array(PATHS),
    "Series": lambda: pandas.Series(PATHS, index=[3, 2, 1, 0]),
    "category": lambda: pandas.Series(PATHS, dtype="category"),
    "Arrow text": lambda: pyarrow.array(PATHS),
    "bytes": lambda: [IMAGES[0], bytearray(IMAGES[1]), *IMAGES[2:]],
    "Series of bytes": lambda: pandas.Series(IMAGES),
    "Arrow bytes": lambda: pyarrow.chunked_array([[b"x", *IMAGES[:3]], [], IMAGES[3:]])[1:],
    "large bytes": lambda: pyarrow.array(IMAGES, pyarrow.large_binary()),
    "structs": lambda: pyarrow.array([{"bytes": data, "path": None} for data in [b"x", *IMAGES]])[1:],
    "pixels": lambda: PIXELS,
    "strided pixels": lambda: np.asfortranarray(PIXELS),
    "opaque pixels": lambda: np.pad(PIXELS, [(0, 0)] * 3 + [(0, 1)], constant_values=255),
    "arrays": lambda: list(PIXELS),
    "Pillow": lambda: list(map(Image.fromarray, PIXELS)),
}


@pytest.mark.parametrize("form", FORMS)
def test_each_form_of_images(form):
    dataset = recio.Dataset(FORMS[form]())
    batch = whole(dataset)
    assert (np.array_equal(batch.images, PIXELS), batch.labels, batch.trim().labels) == (True, None, None)
    assert (dataset.sizes.tolist(), "labels None" in repr(batch), recio.show(batch).info["keys"]) == (
        [[6, 8]] * 4,
        True,
        [0, 1, 2, 3],
    )
    assert list(copied(dataset)) == list(dataset)
    assert_as_packed(dataset)


@pytest.mark.parametrize("images", [PATHS, IMAGES, pyarrow.array(IMAGES), PIXELS, PIXELS[..., 0]], ids=range(5))
def test_the_workers_read_them_without_python(images, monkeypatch):
    dataset = recio.Dataset(
        images, boxes=[[(0, 1, 1, 5, 5)]] * 4, segmentation=[encode(Image.new("L", (8, 6)), "PNG")] * 4
    )
    monkeypatch.setattr("recio._data.table.TablePart._payload", None)
    for kind in "boxes", "segmentation":
        loader = recio.Loader(dataset, 4, transform=[T.CenterCrop(4)], labels=kind)
        assert (len(list(loader)), loader.stats()["pillow_fallbacks"]) == (1, 0)


@pytest.mark.parametrize(
    ("labels", "expected", "classes"),
    [
        ([3, 0, -1, 3], np.array([3, 0, -1, 3]), None),
        (np.array([True, False] * 2), np.array([1, 0, 1, 0]), None),
        (["b", "a", "b", "10"], np.array([2, 1, 2, 0]), ["10", "a", "b"]),
        (pandas.Series(list("bcbc"), dtype=pandas.CategoricalDtype(list("cab"))), np.array([2, 0, 2, 0]), list("cab")),
        (pyarrow.DictionaryArray.from_arrays([1, 1, 2, 1], list("cab")), np.array([1, 1, 2, 1]), list("cab")),
        (pandas.Series([1, 2, 3, 4], dtype="Int64"), np.array([1, 2, 3, 4]), None),
        ([1.0, 0.0, 2.0, 1.0], np.float32([1, 0, 2, 1]), None),
        (np.arange(48.0).reshape(4, 2, 6), np.arange(48, dtype=np.float32).reshape(4, 2, 6), None),
        ([[0.5, np.nan]] * 4, np.float32([[0.5, np.nan]] * 4), None),
        ([[1], [2, 3], [4], [5]], np.float32([[1, 0], [2, 3], [4, 0], [5, 0]]), None),
        ([[], ["b", "a"], ["b"], ("a",)], np.float32([[0, 0], [1, 1], [0, 1], [1, 0]]), ["a", "b"]),
    ],
    ids=range(11),
)
def test_each_kind_of_labels(labels, expected, classes):
    for dataset in recio.Dataset(PATHS, labels), recio.pack(recio.Dataset(PATHS, [7] * 4), "a.rec").with_labels(labels):
        for each in dataset, copied(dataset):
            found = whole(each).labels
            assert (found.dtype, np.array_equal(found, expected, equal_nan=True), each.classes) == (
                expected.dtype,
                True,
                classes,
            )
        assert np.array_equal(dataset.labels, expected.reshape(4, -1)[:, 0])


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ({"images": "0.jpg"}, "must be a list"),
        ({"images": []}, "empty"),
        ({"images": [*PATHS[:3], None]}, "entry 3 of images"),
        ({"images": PIXELS / 255}, "float64 of shape"),
        ({"images": PIXELS.transpose(0, 3, 1, 2)}, r"uint8 of shape \(3, 6, 8\)"),
        ({"images": ["s3://bucket/a.jpg"]}, "not a URL"),
        ({"labels": [1, 2]}, "2 entries for 4 images"),
        ({"labels": ["a", None, "b", "a"]}, "entry 1 of labels has no label"),
        ({"labels": pandas.Series([1, 2, None, 1])}, "entry 2 of labels has no label"),
        ({"labels": [1, 2, 3, 2**24 + 1]}, "entry 3 .*float32 cannot hold"),
        ({"labels": list("abca"), "classes": ["a"]}, "entry 1 .*'b'"),
        ({"labels": [0, 0, 0, 2], "classes": ["a", "b"]}, "entry 3 .*2 class names"),
        ({"boxes": [[], [], [[1, 2, 3, 4]], []]}, "entry 2 of boxes"),
        ({"boxes": [[], [[0, 5, 1, 2, 3]], [], []]}, "entry 1 of boxes has the box 0 5 1 2 3"),
        ({"boxes": [[[0, 0.1, 0.1, 0.9, 0.9]]] * 4}, "fractions"),
        ({"meta": {"a": [1]}}, "meta has 1 entries"),
        ({"meta": list("abcd")}, "not a dict"),
    ],
)
def test_mistakes(arguments, message):
    with pytest.raises((TypeError, ValueError, recio.RecioError), match=message):
        recio.Dataset(**{"images": PATHS} | arguments)


def test_labels_beside_boxes_and_maps():
    maps = np.stack([id_map(row, 8, 6) for row in range(4)]).astype(np.int64) * 300
    dataset = recio.Dataset(PIXELS, [3, 2, 1, 0], boxes=[[(1, 2, 0, 4, 3, 9)]] * 4, segmentation=maps)
    assert (whole(dataset).labels.tolist(), whole(dataset, labels="boxes").labels[0].tolist()) == (
        [3, 2, 1, 0],
        [[1, 0.25, 0, 0.5, 0.5, 9]],
    )
    assert np.array_equal(whole(dataset, labels="segmentation").labels, maps)
    assert_as_packed(dataset, "boxes", "segmentation")


def test_a_frame_is_copied_and_its_columns_filter():
    frame = pandas.DataFrame(
        {
            "image_id": range(4),
            "dx": list("baba"),
            "fold": [0, 1, 0, 2],
            "day": pandas.Timestamp(2020, 1, 2),
            "age": [1.5, None, 3, 4],
        }
    )
    dataset = recio.read_table(frame, path_column="image_id", label_column="dx")
    frame.loc[0, ["dx", "fold"]] = "a", 5
    chosen = dataset.subset(dataset.column("fold") == 0)
    assert (chosen.names.tolist(), chosen.labels.tolist(), chosen.classes) == (["0.jpg", "2.jpg"], [1, 1], ["a", "b"])
    assert whole(dataset, meta=True).meta[1] == {"name": "1.jpg", "fold": 1, "day": "2020-01-02 00:00:00", "age": None}
    assert (dataset.column("age") > 2).tolist() == [False, False, True, True]
    assert_as_packed(chosen)
    with pytest.raises(KeyError, match=r"no 'Fold'.*'fold'"):
        dataset.column("Fold")


def test_labels_cannot_be_assigned_or_taken_from_nowhere():
    with pytest.raises(AttributeError, match="with_labels"):
        recio.Dataset(PATHS, [0] * 4).labels = np.ones(4)
    mixed = recio.Dataset(PATHS, [1] * 4) + recio.Dataset(PATHS)
    for use in (whole, lambda data: whole(data, labels="class"), lambda data: recio.pack(data, "a.rec")):
        with pytest.raises(recio.RecioError, match="with_labels"):
            use(mixed)
    assert whole(mixed.with_labels(range(8))).labels.tolist() == list(range(8))


@pytest.mark.parametrize(
    ("which", "error"),
    [([4], IndexError), ([-5], IndexError), ([True], ValueError), ([0.5], TypeError), (1, TypeError)],
)
def test_wrong_subsets(which, error):
    with pytest.raises(error):
        recio.Dataset(PATHS).subset(which)


def test_an_empty_subset_may_be_joined_but_not_loaded():
    dataset = recio.Dataset(PATHS, list("abab"))
    none = dataset.subset([])
    assert (list(none), list(none + dataset), none.labels.tolist()) == ([], list(dataset), [])
    with pytest.raises(ValueError, match="is empty"):
        recio.Loader(none, 1)


@settings(max_examples=40)
@given(st.data())
def test_any_chain_of_subsets_labels_and_sums_is_that_of_a_list(data):
    def base():
        names = data.draw(st.lists(st.sampled_from("abcd"), min_size=4, max_size=4))
        dataset = recio.Dataset(data.draw(st.sampled_from([PATHS, IMAGES])), names)
        if data.draw(st.booleans()):
            dataset = (
                recio.pack(dataset, f"{''.join(names)}.rec", quiet=True)
                if not Path(f"{''.join(names)}.rec").exists()
                else recio.RecordFile(f"{''.join(names)}.rec")
            )
        return dataset, list(enumerate(names))

    dataset, model = base()
    for step in data.draw(st.lists(st.sampled_from(["subset", "labels", "before", "after"]), max_size=5)):
        if step == "subset":
            which = data.draw(st.lists(st.integers(-len(model), len(model) - 1), min_size=1, max_size=6))
            dataset, model = dataset.subset(which), [model[each] for each in which]
        elif step == "labels":
            model = [(image, data.draw(st.sampled_from("cdef"))) for image, _ in model]
            dataset = dataset.with_labels([name for _, name in model])
        else:
            other, its = base()
            dataset, model = (dataset + other, model + its) if step == "after" else (other + dataset, its + model)
    images, names = map(list, zip(*model, strict=True))
    for each in dataset, copied(dataset):
        batch = whole(each, shuffle=True)
        for labels in batch.labels[np.argsort(batch.indices)], each.labels, [record.label for record in each]:
            assert [each.classes[int(label)] for label in labels] == names
        assert np.array_equal(batch.images, PIXELS[images][batch.indices])
        assert batch.keys.tolist() == each.keys[batch.indices].tolist() == [images[row] for row in batch.indices]


@pytest.mark.parametrize("is_packed", [False, True])
def test_boxes_and_tags_are_matched_by_name_and_maps_are_refused(is_packed):
    def both(make):
        halves = [recio.Dataset(PATHS[:1], classes=classes, **make(classes[0])) for classes in (["a", "b"], ["c", "a"])]
        if is_packed:
            return recio.RecordFile(
                [recio.pack(half, f"{row}.rec", force=True)._catalog.name for row, half in enumerate(halves)]
            )
        return halves[0] + halves[1]

    assert whole(both(lambda name: {"boxes": [[(name, 0, 0, 4, 3)]]})).labels[:, 0, 0].tolist() == [0, 2]
    if not is_packed:  # two values in a .rec may be a class and more
        assert whole(both(lambda name: {"labels": [[name]]})).labels.tolist() == [[1, 0, 0], [0, 0, 1]]
    with pytest.raises(recio.RecioError, match="cannot be matched by name"):
        both(lambda name: {"segmentation": [id_map(0, 8, 6)]})


def test_a_state_fits_only_its_own_subset_and_labels():
    dataset = recio.Dataset(PATHS, [0, 0, 1, 1])
    versions = [
        dataset,
        dataset.subset([0, 1]),
        dataset.subset([1, 0]),
        dataset.subset([2, 3]),
        dataset.with_labels([0, 1, 1, 1]),
    ]
    states = [recio.Loader(each, 1, shuffle=True).state_dict() for each in versions]
    assert len({state["fingerprint"] for state in states}) == 5
    recio.Loader(dataset.subset(np.array([True, True, False, False])), 1, shuffle=True).load_state_dict(states[1])
    with pytest.raises(recio.RecioError, match="other data"):
        recio.Loader(versions[3], 1, shuffle=True).load_state_dict(states[1])


def test_samplers_and_tools_stay_within_a_subset():
    chosen = recio.pack(recio.Dataset(PATHS, list("aabb")), "a.rec").subset([3, 0])
    for sampler in recio.samplers.ClassBalanced(40), recio.samplers.PK(2, 1), recio.samplers.Weighted([1, 1], 40):
        assert {key for batch in recio.Loader(chosen, 2, sampler=sampler) for key in batch.keys.tolist()} == {0, 3}
    assert (recio.info(chosen)["records"], recio.check(chosen).records, recio.show(chosen).info["keys"]) == (
        2,
        2,
        [3, 0],
    )
    assert (chosen.get(3).data, recio.ImageDataset(chosen)[0][1]) == (IMAGES[3], 1)
    with pytest.raises(KeyError):
        chosen.get(1)
    with pytest.raises(recio.RecioError, match="also an input"):
        recio.pack(chosen, "a.rec", force=True)


def test_a_record_that_a_subset_repeats_gets_other_draws():
    repeated = recio.Dataset(PATHS).subset([0] * 8)
    assert len(np.unique(whole(repeated, transform=[T.ColorJitter(0.9, 0.9)]).images, axis=0)) == 8


def test_bad_records_are_named_and_skipped_in_a_subset():
    Path("2.jpg").unlink()
    chosen = recio.Dataset(PATHS, [5, 6, 7, 8]).subset([3, 2, 1])
    with pytest.raises(recio.FormatError, match=r"^2\.jpg, key 2: cannot be read"):
        whole(chosen)
    batch = whole(chosen, on_error="skip")
    assert (batch.labels.tolist(), batch.indices.tolist(), [each.key for each in recio.check(chosen).problems]) == (
        [8, 6],
        [0, 2],
        [2],
    )


def test_a_pickle_opens_from_another_working_folder(tmp_path, monkeypatch):
    make_tree(Path("maps"), {f"{row}.png": encode(Image.new("L", (8, 6), row), "PNG") for row in range(4)})
    dataset = recio.read_table({"image": PATHS}, segmentation="maps").subset([2])
    stored, expected = pickle.dumps(dataset), list(dataset)
    monkeypatch.chdir("maps")
    assert list(pickle.loads(stored)) == expected == list(dataset)
