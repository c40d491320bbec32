"""Which labels a loader gives when it is not told, and boxes that are wrong as stored."""

import numpy as np
import pytest
from PIL import Image

import recio
from recio import transforms as T
from recio._tools.check import check
from recio._tools.show import show
from tests.helpers import GOLDEN, jpeg, write_rec

IMAGE = jpeg(0)
BOX = [0, 0.1, 0.1, 0.5, 0.5]


def rec_of(folder, labels, name="a.rec"):
    return write_rec(folder / name, [IMAGE] * len(labels), labels)


def first_batch(source, batch_size=2, **options):
    with recio.Loader(source, batch_size, **options) as loader:
        return next(iter(loader))


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (np.eye(3).repeat(20, axis=0), "vector"),
        (np.eye(2).repeat(3, axis=0), "vector"),
        ([[1, 0, 1, 0], [0, 0, 0, 0], [0, 1, 1, 1]], "vector"),
        ([[1, -1, -1], [-1, 1, 1], [-1, -1, 1]], "vector"),
        ([[3, 0.5], [4.5, 1]], "vector"),
        ([3, 4.5], "vector"),
        ([[2, 5, *BOX], [2, 5, *BOX, *BOX], [2, 5, *BOX]], "boxes"),
        ([[2, 5], [2, 5], [2, 5], [2, 5, *BOX]], "boxes"),
        ([[4, 6, 40, 32, *BOX, 0]] * 3, "boxes"),
    ],
)
def test_a_first_label_that_is_no_class_gives_its_own_kind(tmp_path, labels, kind):
    path = rec_of(tmp_path, labels)
    assert np.array_equal(first_batch(path).labels, first_batch(path, labels=kind).labels)
    assert f"labels: {kind}" in recio.Loader([rec_of(tmp_path, [3] * 200, "plain.rec"), path], 2).describe()
    with pytest.raises(ValueError, match="needs classes"):
        recio.Loader(path, 2, sampler=recio.samplers.ClassBalanced())
    with pytest.raises(ValueError, match="no classes"):
        _ = recio.RecordFile(path).num_classes
    if kind == "boxes":
        [target] = next(iter(recio.Loader(path, 1, sampler=[1]))).targets()
        np.testing.assert_equal(recio.ImageDataset(path)[1][1], target)
    else:
        assert np.array_equal(recio.ImageDataset(path)[1][1], labels[1])


@pytest.mark.parametrize(
    "labels",
    [
        [0, 1, 0],
        [[0, 1], [0, 1], [1, 1]],
        [[number, 0, 1] for number in range(3)],
        [[number, 0.1, 0.1, 0.5, 0.5] for number in range(3)],
        [0, 1, [2, 0.5], 1],
    ],
)
def test_a_class_with_other_values_behind_it_is_a_class(tmp_path, labels):
    assert first_batch(rec_of(tmp_path, labels), 4).labels.tolist() == [np.ravel(each)[0] for each in labels]
    assert first_batch(GOLDEN / "face").labels.ndim == 1


@pytest.mark.parametrize(
    "labels", [[[0, 0], [0, 1], [1, 0]], [[3, 1, 20], [8, 5], [4]], [[12, 40, 33], [15, 38, 30]], [[5, 7, 9]] * 3]
)
def test_whole_numbers_that_may_be_anything_are_refused(tmp_path, labels):
    path = rec_of(tmp_path, labels)
    with pytest.raises(ValueError, match=r'a\.rec: .*such as \d+ \d+.*labels="vector".*labels="class"'):
        recio.Loader(path, 2)
    assert first_batch(path, labels="class").labels.tolist() == [labels[0][0], labels[1][0]]


@pytest.mark.parametrize(("classes", "shape"), [((0, 0), (2, 32, 40)), ((0, 1), (2,))])
def test_maps_are_the_labels_unless_there_are_classes(tmp_path, classes, shape):
    with recio.RecordWriter(tmp_path / "a.rec") as writer:
        for label in classes:
            writer.write(IMAGE, label, segmentation=np.ones((32, 40), np.uint8))
    assert first_batch(tmp_path / "a.rec").labels.shape == shape


@pytest.mark.parametrize(
    ("box", "ends"),
    [
        ([10, 10, 30, 20], "10.0 to 30.0"),
        ([0, 0, 30, 20], "0.0 to 30.0"),
        ([0.6, 0.2, 0.1, 0.4], "0.6 to 0.1"),
        ([0.1, 0.5, 0.3, 0.25], "0.5 to 0.25"),
        ([1.1, 0, 1.2, 1], "1.1 to 1.2"),
        ([-1, -1, -1, -1], "-1.0 to -1.0"),
        ([np.nan, 0, 1, 1], "nan to 1.0"),
    ],
    ids=str,
)
def test_a_box_that_is_wrong_as_stored_is_a_bad_record(tmp_path, box, ends):
    path = rec_of(tmp_path, [[2, 5, *BOX], [2, 5, *BOX, 1, *box]])
    with pytest.raises(recio.FormatError, match=f"a.rec, key 1, .*from {ends}.*not pixels"):
        first_batch(path, transform=[T.CenterCrop(2)])
    assert first_batch(path, on_error="skip").keys.tolist() == [0]


def test_a_box_over_the_edge_is_clipped_and_one_without_area_removed(tmp_path):
    path = rec_of(tmp_path, [[2, 5, 0, 0.5, 0.1, 0.5, 0.2, 1, -0.2, 0, 1.005, 1]])
    assert first_batch(path).labels.tolist() == [[[1, 0, 0, 1, 1]]]


@pytest.mark.parametrize("extra", [-1, 0])
def test_an_object_of_minus_ones_is_no_object(tmp_path, caplog, extra):
    (tmp_path / "a.jpg").write_bytes(IMAGE)
    none, one = f"-1 -1 -1 -1 -1 {extra}", "3 0 0 1 1 0"
    (tmp_path / "a.lst").write_text(f"0 2 6 {none} a.jpg\n1 2 6 {none} {one} {none} a.jpg\n2 2 6 a.jpg\n")
    [batch] = recio.Loader(recio.pack(tmp_path / "a.lst", tmp_path / "a.rec"), 3, labels="boxes", label_width=1)
    assert (batch.lengths.tolist(), batch.labels[1].tolist()) == ([0, 1, 0], [[3, 0, 0, 1, 1, 0]])
    assert (check(tmp_path / "a.rec").problems, caplog.messages) == ([], [])
    for key in "02":
        show(tmp_path / "a.rec", tmp_path / f"{key}.png", keys=[key])
    assert np.array_equal(*(np.asarray(Image.open(tmp_path / f"{key}.png"))[:160] for key in "02"))
