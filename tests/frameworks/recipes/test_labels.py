"""Boxes and masks against torchvision v2 on the same draws, which are fixed or read back from the pixels."""

import cv2
import numpy as np
import pytest
import torch
from PIL import Image
from torchvision import tv_tensors
from torchvision.transforms import v2

import recio
from recio import transforms as T
from tests.helpers import encode

if not hasattr(v2.Transform, "make_params"):
    pytest.skip("this torchvision does not show its draws", allow_module_level=True)

WIDTH, HEIGHT = 200, 150
CORNERS = np.array([[10, 20, 90, 100], [120, 30, 190, 70], [60, 90, 150, 148], [3, 3, 6, 7]], np.float32)
# Each pixel says where it is.
PIXELS = np.stack([*np.mgrid[:HEIGHT, :WIDTH][::-1], np.full((HEIGHT, WIDTH), 255)], 2).astype(np.uint8)
IDS = np.random.default_rng(0).integers(0, 3000, (HEIGHT // 5, WIDTH // 5)).repeat(5, 0).repeat(5, 1)
EXACT = v2.InterpolationMode.NEAREST_EXACT
FILL = {tv_tensors.Mask: 255, "others": 0}


@pytest.fixture(scope="module")
def path(tmp_path_factory):
    objects = np.column_stack([range(len(CORNERS)), CORNERS / ([WIDTH, HEIGHT] * 2)])
    with recio.RecordWriter(path := tmp_path_factory.mktemp("labels") / "a.rec") as writer:
        writer.write(encode(Image.fromarray(PIXELS), "PNG"), [2, 5, *objects.ravel()], segmentation=IDS)
    return path


def their_boxes():
    return tv_tensors.BoundingBoxes(CORNERS.copy(), format="XYXY", canvas_size=(HEIGHT, WIDTH))


def visible(boxes):
    """Rows of a class and its corners in pixels."""
    corners = boxes.numpy()
    return np.column_stack([range(len(corners)), corners])[(corners[:, 2:] - corners[:, :2] > 1e-3).all(1)]


def our_draws(path, steps, count=1):
    """Images of any size, with their boxes in pixels."""
    seen = []

    def note(image, boxes):
        seen.append((image, boxes * [1, *image.shape[1::-1] * 2]))
        return image, boxes

    list(recio.Loader(path, count, transform=[*steps, note, T.Resize((2, 2))], labels="boxes", sampler=[0] * count))
    return seen[:count]


FIXED = {
    "resize": [v2.Resize(97, EXACT), v2.RandomHorizontalFlip(1), v2.CenterCrop((60, 90)), v2.RandomVerticalFlip(1)],
    "pad": [v2.CenterCrop(100), v2.Pad((3, 9, 20, 1), FILL)],
    "scale jitter": [v2.ScaleJitter((300, 120), (1.37, 1.37), EXACT)],
    "random resize": [v2.RandomResize(77, 78, EXACT)],
    "shortest size": [v2.RandomShortestSize(131, 160, EXACT), v2.ConvertBoundingBoxFormat("XYXY")],
    "rotation": [v2.RandomRotation((33, 33), fill=FILL)],
    "off-centre": [v2.RandomRotation((-70, -70), center=(80, 50), fill=FILL)],
    "affine": [v2.RandomAffine((25, 25), None, (0.8, 0.8), (12, 12, -7, -7), fill=FILL)],
    "two warps": [v2.RandomRotation((20, 20), fill=FILL), v2.CenterCrop(120), v2.RandomRotation((-50, -50), fill=FILL)],
}


@pytest.mark.parametrize("steps", FIXED.values(), ids=FIXED)
def test_fixed_draws(path, steps):
    _, mask, boxes = v2.Compose(steps)(Image.fromarray(PIXELS), tv_tensors.Mask(IDS), their_boxes())
    [(_, ours)] = our_draws(path, steps)
    np.testing.assert_allclose(ours, visible(boxes), atol=1e-3)
    [batch] = recio.Loader(path, 1, transform=v2.Compose(steps), labels="segmentation")
    assert batch.labels[0].shape == mask.shape
    in_pillow = v2.Compose(steps)(Image.fromarray(IDS.astype(np.int32) - 255))
    assert np.array_equal(batch.labels[0], np.asarray(in_pillow) + 255)
    assert (batch.labels[0] != mask.numpy()).mean() < 0.01  # a point between two pixels goes either way in a tensor


def test_a_mask_is_centred_on_its_image_where_torchs_nearest_is_not(path):
    [batch] = recio.Loader(path, 1, transform=[v2.Resize(97)], labels="segmentation")
    assert np.array_equal(batch.labels[0], v2.Resize(97, EXACT)(tv_tensors.Mask(IDS)))


def test_boxes_through_an_expanding_rotation(path):
    step = v2.RandomRotation((33, 33), expand=True)
    [(_, ours)] = our_draws(path, [step])
    # torchvision puts the corner of the boxes' canvas at 0, but centres the image in whole pixels.
    np.testing.assert_allclose(ours, visible(step(Image.fromarray(PIXELS), their_boxes())[1]), atol=1)


def assert_same_distribution(ours, theirs):
    """Kolmogorov and Smirnov's test on each column, at 0.001."""
    for one, other in zip(np.sort(ours, 0).T, np.sort(theirs, 0).T, strict=True):
        both = np.concatenate([one, other])
        gap = np.abs(np.searchsorted(one, both, "right") - np.searchsorted(other, both, "right")).max()
        assert gap < 1.95 * np.sqrt(2 * len(one))


def their_params(step, count):
    torch.manual_seed(0)
    return [step.make_params([Image.fromarray(PIXELS), their_boxes()]) for _ in range(count)]


def test_zoom_out(path):
    step, paddings = v2.RandomZoomOut(fill=(1, 2, 3), side_range=(1, 2.5), p=1), []
    for image, boxes in our_draws(path, [step], 600):
        top, left = np.argwhere(image[..., 2] == 255)[0].tolist()
        paddings.append([left, top, image.shape[1] - WIDTH - left, image.shape[0] - HEIGHT - top])
        params = {"padding": paddings[-1]}
        assert np.array_equal(image, step.transform(Image.fromarray(PIXELS), params))
        np.testing.assert_allclose(boxes, visible(v2.functional.pad(their_boxes(), **params)), atol=1e-3)
    assert_same_distribution(paddings, [params["padding"] for params in their_params(step, 600)])


@pytest.mark.parametrize("options", [{}, {"min_scale": 0.2, "max_aspect_ratio": 1.1, "sampler_options": [0.2, 0.5]}])
def test_iou_crop(path, options):
    step, crops = v2.RandomIoUCrop(**options), []
    centers = (CORNERS[:, :2] + CORNERS[:, 2:]) / 2
    for image, boxes in our_draws(path, [step], 1000):
        corner, size = image[0, 0, :2].astype(int), image.shape[1::-1]
        is_within = ((corner < centers) & (centers < corner + size)).all(1)
        crops.append([*corner.tolist(), *size, is_within.sum()])
        params = dict(zip(("left", "top", "width", "height"), crops[-1], strict=False))
        moved = step.transform(their_boxes(), params | {"is_within_crop_area": torch.from_numpy(is_within)})
        np.testing.assert_allclose(boxes, visible(moved), atol=1e-3)
    whole = {"left": 0, "top": 0, "width": WIDTH, "height": HEIGHT, "is_within_crop_area": torch.ones(4)}
    theirs = [(params or whole) for params in their_params(step, 1000)]
    names = "left", "top", "width", "height"
    assert_same_distribution(
        crops, [[*map(each.get, names), int(each["is_within_crop_area"].sum())] for each in theirs]
    )


def test_scale_jitter(path):
    step = v2.ScaleJitter((120, 200), (0.1, 2))
    sizes = [image.shape[:2] for image, _ in our_draws(path, [step], 600)]
    assert_same_distribution(sizes, [params["size"] for params in their_params(step, 600)])


@pytest.mark.parametrize("size", [(64, 64), (101, 333), (321, 77)])
def test_letterbox_is_opencvs_resize_in_a_gray_frame(path, size):
    ratio = min(size[0] / HEIGHT, size[1] / WIDTH)
    resized = cv2.resize(PIXELS, (round(WIDTH * ratio), round(HEIGHT * ratio)), interpolation=cv2.INTER_LINEAR)
    down, across = np.subtract(size, resized.shape[:2])
    borders = (down // 2, down - down // 2), (across // 2, across - across // 2), (0, 0)
    [(image, boxes)] = our_draws(path, [T.Letterbox(size)])
    assert np.abs(image.astype(int) - np.pad(resized, borders, constant_values=114)).max() <= 1
    scales = np.divide(resized.shape[1::-1], (WIDTH, HEIGHT)).tolist()
    np.testing.assert_allclose(boxes[:, 1:], CORNERS * (scales * 2) + [across // 2, down // 2] * 2, atol=1e-3)


@pytest.mark.parametrize(
    ("options", "classes"), [({}, 4), ({"min_size": 3}, 4), ({"min_size": 3.1}, 3), ({"min_area": 3000}, 2)]
)
def test_small_boxes_are_dropped(path, options, classes):
    steps = [
        v2.ToImage(),
        v2.ToDtype(torch.float32, scale=True),
        v2.Normalize([0.5], [0.5]),
        v2.SanitizeBoundingBoxes(**options),
    ]
    [batch] = recio.Loader(path, 1, transform=v2.Compose(steps), labels="boxes")
    _, kept = steps[-1](Image.fromarray(PIXELS), {"boxes": their_boxes(), "labels": torch.arange(4)})
    assert batch.labels[0, :, 0].tolist() == kept["labels"].tolist()
    assert len(kept["labels"]) == classes


def test_the_usual_dicts_by_type_run_in_c(path):
    fill = {tv_tensors.Image: (123, 117, 104), tv_tensors.Mask: 255, "others": 0}
    types = {tv_tensors.Image: torch.float32, tv_tensors.Mask: torch.int64, "others": None}
    steps = v2.Compose([v2.ToImage(), v2.Pad(2, fill), v2.ToDtype(types, scale=True)])
    loader = recio.Loader(path, 1, transform=steps, labels="segmentation")
    image, mask = steps(Image.fromarray(PIXELS), tv_tensors.Mask(IDS))
    [batch] = loader
    assert "Python" not in loader.describe()
    np.testing.assert_allclose(batch.images[0], image, atol=1e-6)
    assert np.array_equal(batch.labels[0], mask)
    with pytest.raises(ValueError, match="Pass label_fill=255"):
        recio.Loader(path, 1, transform=steps, labels="segmentation", label_fill=-100)


class OwnResize(v2.Resize):
    def transform(self, inpt, params):
        return v2.functional.vertical_flip(super().transform(inpt, params))


def test_v2s_other_steps_get_the_labels_in_python(path):
    steps = [
        v2.CenterCrop(140),
        OwnResize(70, interpolation=EXACT),
        v2.JPEG(90),
        v2.Pad(3, FILL),
    ]
    _, mask, boxes = v2.Compose(steps)(Image.fromarray(PIXELS), tv_tensors.Mask(IDS), their_boxes())
    with pytest.warns(UserWarning, match="run in Python.*OwnResize"):
        [(_, ours)] = our_draws(path, steps)
    with pytest.warns(UserWarning, match="run in Python"):
        [batch] = recio.Loader(path, 1, transform=steps, labels="segmentation")
    np.testing.assert_allclose(ours, visible(boxes), atol=1e-3)
    assert np.array_equal(batch.labels[0], mask)


def test_another_box_format_is_refused(path):
    with pytest.raises(ValueError, match="always xmin, ymin, xmax, ymax"):
        recio.Loader(path, 1, transform=[v2.ConvertBoundingBoxFormat("CXCYWH")], labels="boxes")


@pytest.mark.parametrize("before", [[], [v2.PILToTensor()], [v2.ToImage()], [v2.ToImage(), v2.ToPureTensor()]], ids=str)
@pytest.mark.parametrize("kind", [Image.Image, torch.Tensor, tv_tensors.Image])
def test_a_dict_of_fills_is_read_by_the_images_type(path, before, kind):
    steps = v2.Compose([*before, v2.Pad(1, {kind: 99, "others": 7}), v2.ToImage()])
    [batch] = recio.Loader(path, 1, transform=steps)
    assert np.array_equal(batch.images[0], steps(Image.fromarray(PIXELS)))
