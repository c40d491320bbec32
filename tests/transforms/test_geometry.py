"""`geometry=True` and second pictures, over random lists of steps and with EXIF."""

import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import recio
from recio import transforms as T
from recio._data.headers import Header, upright_map
from tests.helpers import encode
from tests.steps import MOVING_STEPS, UPRIGHT_STEPS

WIDTH, HEIGHT, RISE = 60, 44, 4
ORIENTATIONS = st.integers(1, 8)
BOXES = np.float32([[20, 15, 33, 28], [28, 20, 31, 25]])


def marked(scale=1):
    """Each pixel says where its centre is, in red and green. Blue tells it from a fill."""
    x, y = (np.mgrid[: round(HEIGHT * scale), : round(WIDTH * scale)][::-1] + 0.5) / scale
    return np.dstack([x * RISE, y * RISE, np.full_like(x, 255)]).round().astype(np.uint8)


def stored(upright, orientation):
    exif = Image.Exif()
    exif[0x0112] = orientation
    return encode(Image.fromarray(upright_map(upright, Header(0, 0, orientation).way_back)), "PNG", exif=exif)


def load(data, steps, **options):
    [batch] = recio.Loader(
        data, 1, transform=steps, stack=False, layout="NHWC", geometry=True, threads=1, seed=0, **options
    )
    return batch


def assert_shows(image, matrix, scale=1, steps=()):
    """Away from any edge, which filters blur."""
    x, y = (np.mgrid[: len(image), : image.shape[1]][::-1] + 0.5) / scale
    inverse = np.linalg.inv(matrix[:, :2])
    places = (np.dstack([x, y]) - matrix[:, 2]) @ inverse.T
    is_inner = (image[..., 2] == 255) & (places > 6).all(2) & (places < (WIDTH - 6, HEIGHT - 6)).all(2)
    if is_inner.sum() > 20:
        errors = (image[..., :2] / RISE - places)[is_inner]
        rounding = len(re.findall("Rotation|Affine", repr(steps))) * 0.5 / RISE  # a warp truncates, as Pillow's does
        assert np.abs(np.median(errors, axis=0)).max() < 0.2 + rounding
        assert np.quantile(np.abs(errors), 0.7) < 0.5 + rounding
    return is_inner.sum()


@given(st.lists(MOVING_STEPS, max_size=4), ORIENTATIONS)
@settings(max_examples=200)
def test_pixels_land_where_the_matrix_says(steps, orientation):
    batch = load(recio.Dataset([stored(marked(), orientation)]), steps)
    assert batch.geometry.sizes.tolist() == [[HEIGHT, WIDTH]]
    assert (batch.geometry.matrices.shape, batch.geometry.matrices.dtype) == ((1, 2, 3), np.float32)
    assert_shows(batch.images[0], batch.geometry.matrices[0], 1, steps)


def test_that_check_sees_half_a_pixel():
    batch = load(recio.Dataset([stored(marked(), 6)]), [T.RandomRotation(30, "bilinear"), T.RandomCrop(40)])
    assert assert_shows(batch.images[0], batch.geometry.matrices[0]) > 500
    with pytest.raises(AssertionError):
        assert_shows(batch.images[0], batch.geometry.matrices[0] + [[0, 0, 0.5], [0, 0, 0]])


@given(st.lists(UPRIGHT_STEPS, max_size=4), ORIENTATIONS)
@settings(max_examples=100)
def test_boxes_map_back_to_the_originals(steps, orientation):
    batch = load(recio.Dataset([stored(marked(), orientation)], boxes=[np.column_stack([[0, 1], BOXES])]), steps)
    [target] = batch.targets()
    back, wanted = batch.geometry.to_original(target["boxes"], 0), BOXES[target["labels"] - 1]
    assert (back[:, :2] > wanted[:, :2] - 0.01).all()
    assert (back[:, 2:] < wanted[:, 2:] + 0.01).all()
    if "Crop" not in repr(steps):
        np.testing.assert_allclose(back, BOXES, atol=0.01)


def test_a_box_in_the_border_is_clipped_to_the_original():
    geometry = load(recio.Dataset([stored(marked(), 1)]), [T.Letterbox(120)]).geometry
    assert geometry.to_original([0, 0, 120, 120], 0).tolist() == [0, 0, WIDTH, HEIGHT]
    assert geometry.to_original([], 0).shape == (0, 4)
    with pytest.raises(ValueError, match="xmin, ymin, xmax, ymax"):
        geometry.to_original(np.zeros((4, 5)), 0)


def test_geometry_through_python_is_refused():
    with pytest.raises(ValueError, match=r"geometry=True cannot follow.*fliplr.*batch_transform"):
        load(recio.Dataset([stored(marked(), 1)]), [np.fliplr])


@given(st.lists(MOVING_STEPS, max_size=4), ORIENTATIONS, ORIENTATIONS, st.sampled_from([1, 2, 4]))
@settings(max_examples=200)
def test_a_pair_stays_aligned(steps, orientation, of_pair, scale):
    of_pair = of_pair if of_pair > 1 else orientation  # see the test of pairs without an orientation
    data = recio.Dataset([stored(marked(), orientation)], paired=[stored(marked(scale), of_pair)])
    batch = load(data, [T.RandomInvert(1), *steps])
    assert batch.labels[0].shape == (*batch.sizes[0] * scale, 3)
    assert_shows(batch.labels[0], batch.geometry.matrices[0], scale, steps)


@pytest.mark.parametrize("scale", [0.5, 1.5])
def test_also_at_a_scale_that_is_not_whole(scale):
    data = recio.Dataset([stored(marked(), 1)], paired=[stored(marked(scale), 1)])
    batch = load(data, [T.Pad((3, 1, 0, 0)), T.RandomHorizontalFlip(1), T.RandomCrop(40)])
    assert batch.labels[0].shape == (40 * scale, 40 * scale, 3)
    assert assert_shows(batch.labels[0], batch.geometry.matrices[0], scale) > 100


@pytest.mark.parametrize("is_upright", [False, True])
def test_pairs_without_an_orientation_are_the_way_up_that_their_sizes_show(is_upright):
    def plain(orientation):
        return upright_map(marked(2), 1 if is_upright else Header(0, 0, orientation).way_back)

    data = recio.Dataset([stored(marked(), each) for each in (3, 6)], paired=list(map(plain, (3, 6))))
    assert np.array_equal(next(iter(recio.Loader(data, 2, layout="NHWC"))).labels, [marked(2)] * 2)
