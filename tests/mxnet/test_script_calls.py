"""The calls from which scripts build iterators of their own, side by side with real MXNet 1.9.1."""

import inspect
import json
import random

import cv2
import mxnet
import numpy as np
import pytest

from recio import mx
from recio.mx import _replacements
from tests.helpers import GOLDEN, picture, pillow
from tests.mxnet.test_against_mxnet import assert_same_distribution

pytestmark = pytest.mark.filterwarnings("ignore::DeprecationWarning")

VALUES = np.random.default_rng(0).integers(0, 200, (4, 5, 3))
IMAGE = np.asarray(picture(0))
BOXES = np.float32([[1, 0.1, 0.2, 0.6, 0.7], [2, 0.5, 0.4, 0.9, 1]])


def assert_same(call, tolerance=0):
    """`call` takes either package, and gives an array or a list of them."""
    ours, theirs = (result if isinstance(result, list) else [result] for result in map(call, (mx, mxnet)))
    for own, other in zip(ours, theirs, strict=True):
        assert (own.shape, own.dtype) == (other.shape, other.dtype)
        np.testing.assert_allclose(own.asnumpy(), other.asnumpy(), rtol=0, atol=tolerance)


@pytest.mark.parametrize("dtype", ["float32", "uint8", "int32"])
@pytest.mark.parametrize("axis", [None, (), 0, -1, (0, 2), (0, 1, 2)], ids=str)
def test_sum(dtype, axis):
    for options in ({}, {"keepdims": True}, {"exclude": True}, {"exclude": True, "keepdims": True}):
        assert_same(lambda m, options=options: m.nd.sum(m.nd.array(VALUES, dtype=dtype), axis=axis, **options))


@pytest.mark.parametrize("axis", [0, -2])
def test_slice_axis(axis):
    def outcome(m, begin, end):
        try:
            return m.nd.slice_axis(m.nd.array(VALUES), axis=axis, begin=begin, end=end).asnumpy().tolist()
        except m.base.MXNetError:
            return "refused"

    for begin in range(-6, 7):
        for end in (None, *range(-6, 7)):
            assert outcome(mx, begin, end) == outcome(mxnet, begin, end), (begin, end)


def filled(m):
    labels, table = m.nd.zeros((3,)), m.nd.zeros((3, 4))
    labels[1][:] = 2
    table[m.nd.arange(3), labels] = 5
    return [labels, table, table[labels], m.nd.array([labels[1].asscalar()]), m.nd.array(labels[1].asnumpy())]


@pytest.mark.parametrize(
    "call",
    [
        filled,
        lambda m: [m.nd.arange(4), m.nd.arange(5, 1, -0.5), m.nd.arange(1, 4, repeat=2, dtype="int32")],
        lambda m: m.nd.array([[2, 0.5], [-1, 3]]).one_hot(3, on_value=0.9, off_value=0.05),
        lambda m: m.nd.one_hot(m.nd.array([1, 0]), 2, dtype="int32"),
        lambda m: m.gluon.utils.split_and_load(VALUES, ctx_list=[m.cpu(0), m.cpu(1)], batch_axis=0),
        lambda m: m.gluon.utils.split_data(m.nd.array(VALUES), 3, 1, even_split=False),
    ],
)
def test_labels_and_pieces(call):
    assert_same(call)


def test_a_record_without_a_body():
    header = (2, [5.0, 9.0], 0, 0)
    assert mx.recordio.pack(header, "") == mxnet.recordio.pack(header, b"")


def parameters(function):
    found = inspect.signature(function).parameters.values()
    return [(each.name, each.default) for each in found if each.kind != each.VAR_KEYWORD]


def test_every_augmenter_is_there_with_its_arguments():
    names = [name for name in dir(mxnet.image) if name.endswith(("Aug", "Augmenter"))]
    assert len(names) == 27
    for name in names:
        assert parameters(getattr(mx.image, name)) == parameters(getattr(mxnet.image, name)), name


def test_every_gluon_transform_has_a_replacement():
    module = mxnet.gluon.data.vision.transforms
    names = {name for name, value in vars(module).items() if getattr(value, "__module__", "") == module.__name__}
    assert names == set(_replacements.TRANSFORMS)


def parsed(dump):
    """A dump is JSON, or a list of a name and more dumps."""
    if isinstance(dump, list):
        return [parsed(part) for part in dump]
    return json.loads(dump) if dump.startswith("[") else dump


# These draw the same random numbers as MXNet's, so each result can be compared. Its hue matrix has three decimals.
@pytest.mark.parametrize(
    ("make", "dtype", "tolerance"),
    [
        (lambda image: image.ResizeAug(21, 1), "uint8", 0),
        (lambda image: image.ForceResizeAug((50, 11)), "uint8", 1),
        (lambda image: image.CenterCropAug((9, 14)), "uint8", 0),
        (lambda image: image.RandomCropAug((50, 14), 1), "uint8", 0),
        (lambda image: image.RandomSizedCropAug((9, 14), (0.2, 0.8), (0.5, 2), 1), "uint8", 0),
        (lambda image: image.HorizontalFlipAug(0.3), "uint8", 0),
        (lambda image: image.CastAug("int32"), "uint8", 0),
        (lambda image: image.SequentialAug([image.CastAug(), image.ResizeAug(50, 1)]), "uint8", 1e-3),
        (lambda image: image.BrightnessJitterAug(0.5), "float32", 1e-3),
        (lambda image: image.ContrastJitterAug(0.5), "float32", 1e-3),
        (lambda image: image.SaturationJitterAug(0.5), "float32", 1e-3),
        (lambda image: image.HueJitterAug(0.5), "float32", 1),
        (lambda image: image.LightingAug(0.3, np.array([9, 5, 1]), np.arange(9).reshape(3, 3) / 9), "float32", 1e-3),
        (lambda image: image.RandomGrayAug(0.6), "float32", 1e-3),
        (lambda image: image.ColorNormalizeAug(np.array([9, 5, 1]), np.array([2, 3, 4])), "float32", 1e-3),
        (lambda image: image.ColorNormalizeAug(None, [2, 3, 4]), "float32", 1e-3),
    ],
)
def test_augmenters(make, dtype, tolerance):
    def run(m):
        random.seed(0)
        np.random.seed(0)
        return [make(m.image)(m.nd.array(IMAGE, dtype=dtype)) for _ in range(20)]

    assert_same(run, tolerance)
    assert parsed(make(mx.image).dumps()) == parsed(make(mxnet.image).dumps())


@pytest.mark.parametrize(
    "make",
    [
        lambda image: image.ColorJitterAug(0.125, 0.3, 0.5),
        lambda image: image.RandomOrderAug([image.ColorNormalizeAug([50] * 3, None), image.BrightnessJitterAug(0.9)]),
    ],
)
def test_augmenters_in_random_order(make):
    def results(m):
        augmenter = make(m.image)
        return np.array([augmenter(m.nd.array(IMAGE[::20, ::30])).asnumpy().ravel() for _ in range(1000)])

    assert parsed(make(mx.image).dumps()) == parsed(make(mxnet.image).dumps())
    random.seed(0)
    assert_same_distribution(results(mx), results(mxnet))


@pytest.mark.parametrize(
    "make",
    [
        lambda image: image.DetHorizontalFlipAug(0.3),
        lambda image: image.DetRandomCropAug(0.3, (0.5, 2), (0.2, 0.9), 0.5),
        lambda image: image.DetRandomPadAug((0.8, 1.5), (1.5, 4), pad_val=(1, 2, 3)),
        lambda image: image.CreateMultiRandCropAugmenter([0.1, 0.7], area_range=[(0.1, 0.3), (0.6, 1)], skip_prob=0.2),
        lambda image: image.DetRandomSelectAug(
            [image.DetBorrowAug(image.ResizeAug(size, 1)) for size in (50, 60)], skip_prob=0.3
        ),
    ],
)
def test_detection_augmenters(make):
    def results(m):
        augmenter, pixels = make(m.image), np.asarray(picture(0, 200, 160))
        for _ in range(600):
            image, boxes = augmenter(m.nd.array(pixels, dtype="uint8"), BOXES.copy())
            yield *image.shape[:2], len(boxes), *boxes[0].round(4), image.asnumpy()[0, 0, 0]

    assert parsed(make(mx.image).dumps()) == parsed(make(mxnet.image).dumps())
    random.seed(0)
    assert_same_distribution(*(np.array(list(results(m))) for m in (mx, mxnet)))


def test_prefetching_iter():
    def run(m):
        sources = [m.image.ImageIter(5, (3, side, side), 1, str(GOLDEN / "cls/cls.rec")) for side in (8, 16)]
        for source in sources:
            source.provide_data = [m.io.DataDesc(*source.provide_data[0])]
        batches, seen = m.io.PrefetchingIter(sources, rename_data=[{"data": "small"}, {"data": "large"}]), []
        for limit in (2, 9, 9):
            for _, batch in zip(range(limit), batches, strict=False):
                arrays = [array.asnumpy().tolist() for array in batch.data + batch.label]
                seen.append((arrays, batch.pad, batch.index, batch.provide_data, batch.provide_label))
            seen.append(batches.iter_next())
            batches.reset()
        return seen, batches.batch_size, batches.n_iter

    assert run(mx) == run(mxnet)


def test_a_module_takes_our_prefetching_iter():
    options = {"path_imgrec": GOLDEN / "cls/cls.rec", "data_shape": (3, 8, 8), "batch_size": 5, "framework": "mxnet"}
    batches = mx.io.PrefetchingIter(mx.io.ImageRecordIter(**options))
    module = mxnet.mod.Module(mxnet.sym.flatten(mxnet.sym.Variable("data")), label_names=None)
    module.bind(batches.provide_data, for_training=False)
    module.init_params()
    expected = next(mx.io.ImageRecordIter(**options | {"batch_size": 23})).data[0].asnumpy()
    outputs = [output.asnumpy() for [output], _, _ in module.iter_predict(batches)]
    assert np.array_equal(np.concatenate(outputs), expected.reshape(23, -1))


def test_440_jpegs_follow_pillow_and_are_two_levels_from_mxnet():
    settings = [cv2.IMWRITE_JPEG_SAMPLING_FACTOR, cv2.IMWRITE_JPEG_SAMPLING_FACTOR_440]
    differences = []
    for seed in range(10):
        data = cv2.imencode(".jpg", np.asarray(picture(seed, 97, 80)), settings)[1].tobytes()
        ours, theirs = (m.image.imdecode(data).asnumpy().astype(int) for m in (mx, mxnet))
        assert np.array_equal(ours, pillow(data))
        differences.append(np.abs(ours - theirs).max())
    assert max(differences) == 2
