"""Boxes go where their pixels go."""

import numpy as np
import pytest
from PIL import Image, ImageOps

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
@pytest.mark.parametrize("middle", [[], [lambda image, boxes: (image, boxes)]], ids=["native", "callable"])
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


def boxes_in(image):
    """Those of the painted pixels."""
    found = [(channel, *np.nonzero(plane > 127)) for channel, plane in enumerate(image)]
    size = np.array(image.shape[:0:-1] * 2)
    return {c: np.array([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1]) / size for c, ys, xs in found if len(ys)}


def same(image, boxes):
    return image, boxes


def shift(image, boxes):
    boxes[:, [1, 3]] += 4 / image.shape[1]
    return np.pad(image, ((0, 0), (4, 0), (0, 0)))[:, :-4], boxes


ROOMY = T.Pad(60)  # a box that is cut off before it turns is no longer tight around its pixels
MOVES = {
    "rotation": [ROOMY, T.RandomRotation(180)],
    "expanding": [T.RandomRotation(180, expand=True)],
    "off-centre": [ROOMY, T.RandomRotation(20, center=(70, 90))],
    "affine": [ROOMY, T.RandomAffine(180, (0.05, 0.05), (0.8, 1.2), (-15, 15, -15, 15))],
    "policy": [ROOMY, T.RandomChoice([T.RandomAffine(0, (0.2, 0.2)), T.RandomRotation((180, 180))])],
    "zoom out": [T.RandomZoomOut(side_range=(1, 3))],
    "letterbox": [T.Letterbox((90, 70), 0)],
    "scale jitter": [T.ScaleJitter((90, 70), (1, 2)), T.RandomCrop(150, pad_if_needed=True)],
    "between callables": [same, T.RandomHorizontalFlip(), T.RandomCrop(36), same, T.RandomVerticalFlip()],
    "callable": [T.RandomCrop(36), shift, T.Pad(3), shift, T.RandomHorizontalFlip()],
    "by chance": [T.RandomChoice([shift, [same, T.Pad((9, 0, 0, 0))]]), T.RandomApply([shift, T.RandomVerticalFlip()])],
}


@pytest.mark.parametrize("orientation", [1, 6])
@pytest.mark.parametrize("steps", MOVES.values(), ids=MOVES)
def test_boxes_stay_on_their_pixels(tmp_path, steps, orientation):
    transform = [*steps, T.Resize((360, 360), "nearest")]
    [batch] = recio.Loader(painted(tmp_path, orientation), 60, transform=transform, labels="boxes", exif=True)
    for image, boxes, count in zip(batch.images, batch.labels, batch.lengths, strict=True):
        expected = boxes_in(image)
        assert boxes[:count, 0].tolist() == list(expected)
        assert (boxes[:count, 5] == 7).all()
        # A turned corner is up to a pixel and a half beyond the last pixel that shows it.
        np.testing.assert_allclose(boxes[:count, 1:5], np.reshape(list(expected.values()), (-1, 4)), atol=0.025)


def test_iou_crop_keeps_the_boxes_that_are_centred_in_it(tmp_path):
    transform = [T.RandomIoUCrop(sampler_options=[0.1, 0.3]), T.Resize((120, 120), "nearest")]
    [batch] = recio.Loader(painted(tmp_path), 60, transform=transform, labels="boxes")
    dropped = 0
    for image, boxes, count in zip(batch.images, batch.labels, batch.lengths, strict=True):
        expected = boxes_in(image)
        dropped += len(expected) - count
        for box in boxes[:count]:
            np.testing.assert_allclose(box[1:5], expected[box[0]], atol=0.01)
    assert batch.lengths.min() == 1
    assert dropped > 0


@pytest.mark.parametrize("label", [[2, 5], [2, 5, 0, 0.5, 0.5, 0.51, 0.51]], ids=["no object", "a tiny one"])
def test_iou_crop_gives_up_where_no_crop_can_pass(tmp_path, label):
    path = write_rec(tmp_path / "a.rec", [jpeg(0)], [label])
    [cropped], [whole] = (
        recio.Loader(path, 1, transform=steps, labels="boxes")
        for steps in ([T.RandomIoUCrop(sampler_options=[0.9])], [])
    )
    assert np.array_equal(cropped.images, whole.images)


def test_a_callable_may_add_and_remove_boxes(tmp_path):
    def loaded(step, **options):
        return next(iter(recio.Loader(painted(tmp_path), 2, labels="boxes", transform=[step], **options)))

    assert loaded(lambda image, boxes: (image, [])).lengths.tolist() == [0, 0]
    doubled = loaded(lambda image, boxes, rng: (image[:20], np.concatenate([boxes, boxes])))
    assert (doubled.labels.shape, doubled.images.shape) == ((2, 6, 6), (2, 3, 20, 60))
    with pytest.raises(recio.RecioError, match="6 objects, more than label_width=4"):
        loaded(lambda image, boxes: (image, np.concatenate([boxes, boxes])), label_width=4)


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda image, boxes: image, r"must return \(image, boxes\)"),
        (lambda image, boxes=None: image, r"must return \(image, boxes\)"),
        (lambda image, boxes: (image, boxes[:, 1:5]), "rows of 6 numbers"),
        (lambda image, boxes: (image, boxes * np.nan), "no finite number"),
    ],
)
def test_what_a_callable_makes_of_boxes_is_checked(tmp_path, step, message):
    with pytest.raises(recio.RecioError, match=f"key 0.*{message}"):
        list(recio.Loader(painted(tmp_path), 2, labels="boxes", transform=[step, T.Resize((8, 8))]))


def test_steps_that_need_boxes_say_so(tmp_path):
    path = painted(tmp_path)
    for step in (T.RandomIoUCrop(), shift):
        with pytest.raises(ValueError, match='labels="boxes"'):
            recio.Loader(path, 2, transform=[step], labels="vector")


def test_what_boxes_cannot_follow_is_refused(tmp_path):
    path = painted(tmp_path)
    with pytest.raises(ValueError, match=r"before T\.Views"):
        recio.Loader(path, 2, labels="boxes", transform=[T.Views([[shift], []])])
    for step in np.fliplr, T.PIL(ImageOps.mirror), T.RandomApply([np.fliplr], 0.001):
        with pytest.raises(ValueError, match=r"might move pixels.*returns \(image, boxes\)"):
            recio.Loader(path, 2, labels="boxes", transform=[step])
    with pytest.raises(recio.RecioError, match="3 objects"):
        list(recio.Loader(path, 2, labels="boxes", label_width=2))
