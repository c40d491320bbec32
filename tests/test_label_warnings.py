"""What a loader says of labels that are evidently not what the user thinks."""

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


def load_thrice(source, batch_size=2, **options):
    """The `break` makes the loader start afresh."""
    with recio.Loader(source, batch_size, **options) as loader:
        for _ in loader:
            break
        return [*loader, *loader]


@pytest.mark.parametrize(
    ("labels", "kind"),
    [
        (np.eye(3).repeat(20, axis=0), "vector"),
        (np.eye(2).repeat(3, axis=0), "vector"),
        ([[1, 0, 1, 0], [0, 0, 0, 0], [0, 1, 1, 1]], "vector"),
        ([[1, -1, -1], [-1, 1, 1], [-1, -1, 1]], "vector"),
        ([[2, 5, *BOX], [2, 5, *BOX, *BOX], [2, 5, *BOX]], "boxes"),
        ([[2, 5], [2, 5], [2, 5], [2, 5, *BOX]], "boxes"),
        ([[4, 6, 40, 32, *BOX, 0]] * 3, "boxes"),
    ],
)
def test_a_first_label_that_is_no_class_warns_once(tmp_path, caplog, labels, kind):
    paths = [rec_of(tmp_path, [3] * 200, "plain.rec"), rec_of(tmp_path, labels)]
    load_thrice(paths, 64)
    [message] = caplog.messages
    assert (message.startswith(f"{paths[1]}: "), message.endswith(f'Pass labels="{kind}".')) == (True, True)
    load_thrice(paths[1], labels=kind)
    assert len(caplog.messages) == 1


@pytest.mark.parametrize(
    "labels",
    [
        [0, 1, 0],
        [[0, 1], [0, 1], [1, 1]],
        [[0, 0], [0, 1], [1, 0]],
        [[2, 5], [2, 5], [2, 5]],
        [[number, 0, 1] for number in range(3)],
        [[number, 0.1, 0.1, 0.5, 0.5] for number in range(3)],
    ],
)
def test_a_class_with_other_values_behind_it_does_not(tmp_path, caplog, labels):
    load_thrice(rec_of(tmp_path, labels))
    load_thrice(GOLDEN / "face")
    assert caplog.messages == []


@pytest.mark.parametrize(
    "box",
    [
        [10, 10, 30, 20],
        [0, 0, 30, 20],
        [0.6, 0.2, 0.1, 0.4],
        [0.1, 0.5, 0.3, 0.25],
        [0.5, 0.1, 0.5, 0.2],
        [-0.5, 0, 0.5, 1],
        [-1, -1, -1, -1],
        [np.nan, 0, 1, 1],
    ],
    ids=str,
)
def test_a_box_that_is_wrong_as_stored_warns_once(tmp_path, caplog, box):
    labels = [[2, 5, *BOX]] * 3 + [[2, 5, *BOX, 1, *box]] * 3
    load_thrice(rec_of(tmp_path, labels), labels="boxes")
    [message] = caplog.messages
    assert "a.rec, key 3, " in message
    assert f"the stored box {' '.join(map(str, box))} is" in message


def test_a_box_that_is_cropped_away_or_a_hair_outside_does_not(tmp_path, caplog):
    path = rec_of(tmp_path, [[2, 5, 0, 0, 0, 0.1, 0.1, 1, -0.005, 0, 1.005, 1]])
    batches = load_thrice(path, 1, labels="boxes", transform=[T.CenterCrop(8)])
    assert (batches[0].labels.tolist(), caplog.messages) == ([[[1, 0, 0, 1, 1]]], [])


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
