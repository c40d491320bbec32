"""Boxes go where their pixels go."""

import numpy as np
import pytest
from PIL import Image

import recio
from recio import transforms as T
from tests.helpers import GOLDEN, encode, jpeg, write_rec

# Each box is painted in its own channel, and its class is that channel.
BOXES = [(6, 4, 30, 20), (36, 24, 57, 38), (0, 30, 12, 40)]


def painted(folder, orientation=1):
    pixels, label = np.zeros((40, 60, 3), np.uint8), [3, 6, 99]
    for channel, (left, top, right, bottom) in enumerate(BOXES):
        pixels[top:bottom, left:right, channel] = 255
        label += [channel, left / 60, top / 40, right / 60, bottom / 40, 7]
    exif = Image.Exif()
    exif[0x0112] = orientation
    return write_rec(folder / "a.rec", [encode(Image.fromarray(pixels), "PNG", exif=exif)] * 60, [label] * 60)


@pytest.mark.parametrize("orientation", range(1, 9))
@pytest.mark.parametrize("middle", [[], [lambda image: image]], ids=["native", "callable"])
def test_boxes_follow_exif_crops_padding_and_flips(tmp_path, orientation, middle):
    steps = [T.RandomHorizontalFlip(), T.RandomCrop(26), T.Resize((52, 78), "nearest"), *middle, T.Pad((3, 5, 8, 1))]
    steps += [T.RandomVerticalFlip(), T.RandomCrop(50)]
    [batch] = recio.Loader(
        painted(tmp_path, orientation), 60, transform=steps, labels="boxes", exif=True, label_width=4
    )
    for image, boxes, count in zip(batch.images, batch.labels, batch.lengths, strict=True):
        expected = []
        for channel, plane in enumerate(image):
            ys, xs = np.nonzero(plane)
            expected += (
                [[channel, *np.array([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]) / 50, 7]] if len(ys) else []
            )
        assert count == len(expected)
        np.testing.assert_allclose(boxes, expected + [[-1] * 6] * (4 - count), atol=1e-5)
    assert len(set(batch.lengths)) > 1


def test_mxnets_detection_labels():
    loader = recio.Loader(GOLDEN / "det/wide.rec", 7, transform=[T.Resize((8, 8))], labels="boxes")
    [batch] = loader
    assert batch.labels.shape == (7, batch.lengths.max(), 6)
    for boxes, count, record in zip(batch.labels, batch.lengths, loader.dataset, strict=True):
        stored = record.label[4:].reshape(-1, 6)
        assert np.array_equal(boxes[:count], stored[stored[:, 3] > stored[:, 1]])


def test_an_image_without_objects(tmp_path):
    [batch] = recio.Loader(write_rec(tmp_path / "a.rec", [jpeg(0)], [[2, 5]]), 1, labels="boxes")
    assert (batch.labels.tolist(), batch.lengths.tolist()) == ([[[-1] * 5]], [0])


@pytest.mark.parametrize(
    "label", [3, [2, 4, 0, 0, 1, 1], [2, 5, 0, 0, 0, 1], [9, 5], [np.nan, 5], [2, 6, 0, 0, 0, 1, 1, 0]], ids=str
)
def test_other_labels_are_refused(tmp_path, label):
    path = write_rec(tmp_path / "a.rec", [jpeg(0)] * 2, [[2, 5, 0, 0, 0, 1, 1], label])
    with pytest.raises(recio.RecioError, match=r"key 1.*object"):
        list(recio.Loader(path, 2, labels="boxes"))


def test_what_boxes_cannot_follow_is_refused(tmp_path):
    path, same = painted(tmp_path), lambda image: image
    with pytest.raises(ValueError, match="before or after all callables"):
        recio.Loader(path, 2, labels="boxes", transform=[same, T.RandomHorizontalFlip(), same])
    with pytest.raises(recio.RecioError, match="changes the size"):
        recio.Loader(path, 2, labels="boxes", transform=[lambda image: image[1:]])
    with pytest.raises(recio.RecioError, match="3 objects"):
        list(recio.Loader(path, 2, labels="boxes", label_width=2))
