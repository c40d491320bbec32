"""Side by side with real MXNet 1.9.1."""

import json
import random

import mxnet
import numpy as np
import pytest
from PIL import Image
from scipy import stats

import recio
from recio import mx
from tests.helpers import GOLDEN, encode, id_map, jpeg, picture, write_rec

pytestmark = pytest.mark.filterwarnings("ignore::UserWarning", "ignore::DeprecationWarning")


def epochs(iterator, count=1):
    """MXNet reuses a batch's memory, so each is copied at once."""
    found = []
    for _ in range(count):
        found.append([(batch.data[0].asnumpy(), batch.label[0].asnumpy()) for batch in iterator])
        iterator.reset()
    return found


def both(name, count=1, **options):
    return [epochs(getattr(module.io, name)(verbose=False, **options), count) for module in (mx, mxnet)]


@pytest.mark.parametrize(("writing", "reading"), [(mx, mxnet), (mxnet, mx)])
def test_each_reads_what_the_other_wrote(tmp_path, writing, reading):
    paths, image = (str(tmp_path / "a.idx"), str(tmp_path / "a.rec")), np.asarray(picture(0))
    writer = writing.recordio.MXIndexedRecordIO(*paths, "w")
    for key, label in ((5, 1.5), (2, [1, 2, 3])):
        writer.write_idx(
            key, writing.recordio.pack_img(writing.recordio.IRHeader(0, label, key, 0xCED7230A), image, 3, ".png")
        )
    writer.close()
    reader = reading.recordio.MXIndexedRecordIO(*paths, "r")
    header, pixels = reading.recordio.unpack_img(reader.read_idx(2))
    assert (list(reader.keys), header.label.tolist(), header.id2, np.array_equal(pixels, image)) == (
        [5, 2],
        [1, 2, 3],
        0xCED7230A,
        True,
    )


def test_mxnet_reads_a_packed_folder_and_our_mean_image(tmp_path):
    recio.pack(GOLDEN / "images", tmp_path / "a.rec", resize=40)
    options = {
        "path_imgrec": str(tmp_path / "a.rec"),
        "data_shape": (3, 32, 32),
        "batch_size": 23,
        "mean_img": str(tmp_path / "mean"),
    }
    [[ours]], [[theirs]] = both("ImageRecordIter", **options)
    assert np.array_equal(ours[0], theirs[0])


@pytest.mark.parametrize("seed", range(150))
def test_random_combinations(seed):
    rng = random.Random(seed)
    side = rng.randint(8, 39)
    choices = [
        {"resize": rng.randint(40, 200)},
        {"pad": rng.randint(1, 9), "fill_value": rng.randint(0, 255)},
        {"mirror": True},
        {"min_crop_size": side, "max_crop_size": side},
        {"mean_r": 99.5, "mean_b": 7.25, "std_g": 57.1, "std_r": 3, "scale": rng.choice([1, 0.017])},
        {"dtype": rng.choice(["uint8", "int8"])},
        {"num_parts": 2, "part_index": rng.randint(0, 1)},
        {"path_imgidx": str(GOLDEN / "cls/cls.idx")},
        {"path_imglist": str(GOLDEN / "cls/relabel.lst"), "label_width": rng.randint(1, 2)},
    ]
    options = {name: value for choice in choices if rng.random() < 0.4 for name, value in choice.items()}
    method = rng.choice([0, 1, 1, 1, 2, 3, 4, 9])
    if method == 1 and "min_crop_size" not in options and rng.random() < 0.4:
        zoom, aspect = rng.uniform(0.7, 1.5), rng.uniform(0.7, 1.4)
        options |= {"rotate": rng.randint(1, 359), "min_random_scale": zoom, "max_random_scale": zoom}
        options |= {"min_aspect_ratio": aspect, "max_aspect_ratio": aspect}
    shape = (rng.choice([1, 3, 3]), rng.randint(8, 70), rng.randint(8, 70))
    ours, theirs = both(
        "ImageRecordIter",
        3,
        path_imgrec=str(GOLDEN / "cls/cls.rec"),
        data_shape=shape,
        batch_size=rng.randint(1, 5),
        inter_method=method,
        **options,
    )
    # Each resampling may be off by one level, and up to three follow each other.
    levels = 0 if method in (0, 1) else 3
    assert list(map(len, ours)) == list(map(len, theirs))
    for own, other in zip(ours, theirs, strict=True):
        for (data, labels), (expected_data, expected_labels) in zip(own, other, strict=True):
            assert np.array_equal(labels, expected_labels)
            assert np.abs(data.astype(np.float64) - expected_data).max() <= levels, options


@pytest.mark.parametrize("seed", range(25))
def test_random_detection_combinations(seed):
    rng = random.Random(seed)
    choices = {
        "resize": 50,
        "rand_mirror_prob": 1,
        "resize_mode": rng.choice(["fit", "shrink"]),
        "mean_g": 100,
        "std_b": 3,
        "scale": 0.3,
        "label_pad_width": 60,
    }
    options = {name: value for name, value in choices.items() if rng.random() < 0.5}
    path, shape = (
        str(GOLDEN / f"det/{rng.choice(['plain', 'wide'])}.rec"),
        (3, rng.randint(20, 99), rng.randint(20, 99)),
    )
    [ours], [theirs] = both("ImageDetRecordIter", path_imgrec=path, data_shape=shape, batch_size=3, **options)
    for own, other in zip(ours, theirs, strict=True):
        assert np.array_equal(own[1], other[1])
        assert np.array_equal(own[0], other[0]), options


@pytest.fixture(scope="module")
def grids(tmp_path_factory):
    """Red and blue are alike on average, so MXNet's swapped gray weights hardly matter."""
    y, x = np.mgrid[:48, :64]
    grid = Image.fromarray(np.stack([80 + x, 60 + 2 * y, 143 - x], -1).astype(np.uint8))
    return str(
        write_rec(
            tmp_path_factory.mktemp("grids") / "a.rec",
            [encode(grid, "PNG")] * 2000,
            [[2, 5, 0, 0.2, 0.2, 0.7, 0.9]] * 2000,
        )
    )


def assert_same_distribution(ours, theirs):
    assert ours.std(axis=0).max() > 0
    assert (
        min(stats.ks_2samp(own, other, method="asymp").pvalue for own, other in zip(ours.T, theirs.T, strict=True))
        > 1e-4
    )


def corners(images):
    return np.hstack([images[:, :, 0, 0], images[:, :, -1, -1], images[:, :, -1, -1] - images[:, :, 0, 0]]).round(2)


@pytest.mark.parametrize("rare", [{}, {"max_random_illumination": 1e-6}], ids=["native", "opencv"])
@pytest.mark.parametrize(
    "options",
    [
        {"rand_crop": True, "rand_mirror": True, "pad": 3},
        {"random_resized_crop": True, "min_random_area": 0.08, "min_aspect_ratio": 0.6, "max_aspect_ratio": 1.33},
        {"min_crop_size": 10, "max_crop_size": 40, "rand_crop": True},
        {"brightness": 0.4, "contrast": 0.4},
        {"pca_noise": 0.3},
        {"random_h": 20, "random_s": 40, "random_l": 30},
        {
            "max_rotate_angle": 30,
            "max_shear_ratio": 0.2,
            "min_random_scale": 0.8,
            "max_random_scale": 1.4,
            "max_aspect_ratio": 0.2,
        },
        {"max_random_contrast": 0.3, "max_random_illumination": 20},
    ],
    ids=lambda options: next(iter(options)),
)
def test_distributions(grids, options, rare):
    ours, theirs = both(
        "ImageRecordIter",
        path_imgrec=grids,
        data_shape=(3, 16, 16),
        batch_size=2000,
        label_width=7,
        **{**rare, **options},
    )
    assert_same_distribution(corners(ours[0][0][0]), corners(theirs[0][0][0]))


@pytest.mark.parametrize(
    "options",
    [
        {"rand_crop": True, "rand_resize": True, "rand_mirror": True},
        {"brightness": 0.4, "contrast": 0.4, "saturation": 0.4},
        {"hue": 0.3, "pca_noise": 0.2, "rand_gray": 0.3},
    ],
    ids=str,
)
def test_create_augmenter_distributions(grids, options):
    random.seed(0)
    np.random.seed(0)
    ours, theirs = (epochs(each.image.ImageIter(2000, (3, 16, 16), 7, grids, **options)) for each in (mx, mxnet))
    assert_same_distribution(corners(ours[0][0][0]), corners(theirs[0][0][0]))


@pytest.mark.parametrize(
    "options",
    [
        {"rand_crop_prob": 0.8, "min_crop_scales": 0.3, "min_crop_overlaps": 0.3},
        {"rand_pad_prob": 0.7, "max_pad_scale": 3},
    ],
    ids=str,
)
def test_detection_distributions(grids, options):
    ours, theirs = both("ImageDetRecordIter", path_imgrec=grids, data_shape=(3, 8, 8), batch_size=2000, **options)
    assert_same_distribution(ours[0][0][1][:, 7:].round(4), theirs[0][0][1][:, 7:].round(4))


@pytest.mark.parametrize("options", [{"rand_crop": 0.8}, {"rand_pad": 0.8, "rand_mirror": True}], ids=str)
def test_create_det_augmenter_distributions(grids, options):
    random.seed(0)
    ours, theirs = (epochs(each.image.ImageDetIter(2000, (3, 8, 8), grids, **options)) for each in (mx, mxnet))
    assert_same_distribution(ours[0][0][1][:, 0, 1:].round(4), theirs[0][0][1][:, 0, 1:].round(4))


def test_a_model_trains_from_our_iterator(tmp_path):
    path = write_rec(
        tmp_path / "a.rec", [jpeg(number % 3) for number in range(111)], [number % 3 for number in range(111)]
    )
    iterator = mx.io.ImageRecordIter(
        path_imgrec=path,
        data_shape=(3, 30, 38),
        batch_size=10,
        shuffle=True,
        rand_crop=True,
        mean_r=128,
        mean_g=128,
        mean_b=128,
        scale=1 / 128,
        prefetch_buffer=1,
        framework="mxnet",
    )
    scores = mxnet.sym.FullyConnected(mxnet.sym.Variable("data"), num_hidden=3)
    module = mxnet.mod.Module(mxnet.sym.SoftmaxOutput(scores, name="softmax"))
    module.fit(iterator, num_epoch=3)
    assert module.score(iterator, "acc")[0][1] == 1
    iterator.reset()
    assert isinstance(next(iterator).data[0], mxnet.nd.NDArray)


def test_mxnet_reads_records_with_a_footer_as_plain_images(tmp_path):
    images = [jpeg(0), jpeg(1, progressive=True), encode(picture(2), "PNG"), jpeg(3, subsampling=0)]
    write_rec(tmp_path / "plain.rec", images)
    with recio.RecordWriter(tmp_path / "more.rec") as writer:
        for label, image in enumerate(images):
            writer.write(image, label, segmentation=id_map(label, highest=999), meta={"txt": "猫"})
    found = []
    for path in (str(tmp_path / name) for name in ("plain.rec", "more.rec")):
        [[(data, labels)]] = epochs(mxnet.io.ImageRecordIter(path_imgrec=path, data_shape=(3, 32, 40), batch_size=4))
        items = [image.asnumpy().tolist() for image, _ in mxnet.gluon.data.vision.ImageRecordDataset(path)]
        found.append((data.tolist(), labels.tolist(), items))
    assert found[0] == found[1]


def test_mxnet_reads_what_was_packed_from_coco(tmp_path):
    (tmp_path / "a.jpg").write_bytes(jpeg(0))
    document = {
        "images": [{"id": id, "file_name": "a.jpg", "width": 40, "height": 32} for id in (1, 2)],
        "annotations": [{"image_id": 1, "category_id": 9, "bbox": [10, 8, 20, 16]}],
        "categories": [{"id": 9, "name": "cat"}],
    }
    (tmp_path / "a.json").write_text(json.dumps(document))
    recio.pack(tmp_path / "a.json", tmp_path / "a.rec")
    batch = mxnet.io.ImageDetRecordIter(path_imgrec=str(tmp_path / "a.rec"), data_shape=(3, 8, 8), batch_size=2).next()
    assert batch.label[0].asnumpy()[:, 6:].tolist() == [[0, 0.25, 0.25, 0.75, 0.75], [-1] * 5]
