"""What MXNet gets wrong, and the parts of its API that the golden files do not reach."""

import importlib
import pickle
import random
import re
import tracemalloc
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest

import recio
from recio import mx
from recio.mx import _replacements
from tests.helpers import GOLDEN, jpeg, numbered_rec, offsets_of, pillow, run_cli, run_script, write_rec

BOTH_PATHS = pytest.mark.parametrize("method", [1, 2], ids=["native", "opencv"])


def iterate(path, batch_size=4, **options):
    return mx.io.ImageRecordIter(path_imgrec=path, batch_size=batch_size, **{"data_shape": (3, 32, 40), **options})


def pixels(iterator):
    return np.concatenate([batch.data[0] for batch in iterator])


@pytest.mark.parametrize("round_batch", [True, False])
@pytest.mark.parametrize("count", [111, 33])
@BOTH_PATHS
def test_held_batches_and_filler_are_true(tmp_path, count, round_batch, method):
    iterator = iterate(
        numbered_rec(tmp_path, count),
        100,
        round_batch=round_batch,
        prefetch_buffer=1,
        shuffle=True,
        inter_method=method,
    )
    epochs = [(list(iterator), iterator.reset())[0] for _ in range(4)]
    assert all(epochs)
    assert sum(100 - batch.pad for batch in epochs[0]) == count
    for batch in (batch for batches in epochs for batch in batches):
        assert np.array_equal(batch.label[0], batch.index)
        assert np.array_equal(batch.data[0].transpose(0, 2, 3, 1), [pillow(jpeg(int(id))) for id in batch.index])


def test_reset_and_iter_next(rec111):
    iterator = iterate(rec111)
    iterator.reset()
    assert [(iterator.iter_next(), iterator.getlabel()[0], iterator.getpad()) for _ in range(2)] == [
        (True, 0, 0),
        (True, 4, 0),
    ]
    iterator.reset()
    iterator.reset()
    assert (next(iterator).index[0], len(list(iterator)), list(iterator)) == (0, 27, [])
    assert (iterator.provide_data, iterator.provide_label[0].shape) == ([("data", (4, 3, 32, 40))], (4,))


@BOTH_PATHS
def test_seeds(tmp_path, method):
    path = write_rec(tmp_path / "a.rec", [jpeg(0)] * 8)
    options = {"data_shape": "(3,8,8)", "rand_crop": "true", "brightness": 0.5, "inter_method": method}
    iterator = iterate(path, seed_aug=1, preprocess_threads=3, **options)
    first, _, second = pixels(iterator), iterator.reset(), pixels(iterator)
    assert np.array_equal(first, pixels(iterate(path, seed_aug=1, preprocess_threads=1, **options)))
    others = [pixels(iterate(path, **seed, **options)) for seed in ({"seed_aug": 2}, {}, {"seed": 5})]
    mx.random.seed(3)
    others.append(pixels(iterate(path, **options)))
    mx.random.seed(0)
    assert len(np.unique(np.concatenate([first, second, *others]), axis=0)) == 6 * 8


def test_shuffle_is_global_and_an_index_selects(tmp_path):
    path = numbered_rec(tmp_path, 40)
    assert next(iterate(path, 8, shuffle=True)).index.max() > 20
    path.with_suffix(".idx").write_text("".join(f"name{row}\t{offsets_of(path)[row]}\n" for row in (9, 3)))
    assert [batch.index.tolist() for batch in iterate(path, 2, path_imgidx=path.with_suffix(".idx"))] == [[3, 9]]


def test_several_files(tmp_path):
    first, second = (write_rec(tmp_path / f"part{label}.rec", [jpeg(0)], [label]) for label in (1, 2))
    for source in (f"{first};{second}", tmp_path, tmp_path / r"part\d\.rec"):
        assert next(iterate(source, 2)).label[0].tolist() == [1, 2]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"rand_miror": True}, "no argument rand_miror.*Did you mean rand_mirror"),
        ({"dtype": "uint8", "mean_r": 9}, "mean_r have no effect"),
        ({"min_random_area": 0.5}, "min_random_area have no effect"),
        ({"num_parts": 2}, "different numbers of steps"),
    ],
)
def test_warnings(rec111, options, message):
    with pytest.warns(UserWarning, match=message):
        iterate(rec111, **options)


@pytest.mark.parametrize(
    "options",
    [
        {"batch_size": 0},
        {"prefetch_buffer": 0},
        {"aug_seq": ""},
        {"path_imgidx": "missing.idx"},
        {"resize": 0},
        {"data_shape": (2, 8, 8)},
        {"part_index": 1},
        {"label_width": 2},
        {"random_resized_crop": 1, "rand_crop": 1},
        {"min_crop_size": 50, "max_crop_size": 50},
        {"shuffle": 2},
    ],
    ids=str,
)
def test_mistakes_raise(rec111, options):
    with pytest.raises(mx.MXNetError):
        next(iterate(rec111, **options))


@BOTH_PATHS
def test_bad_data_names_the_record(tmp_path, method):
    path = write_rec(tmp_path / "a.rec", [jpeg(0), jpeg(0, quality=100)[:1200]])
    for iterator in (iterate(path, resize=40, inter_method=method), mx.image.ImageIter(2, (3, 8, 8), path_imgrec=path)):
        with pytest.raises(RuntimeError, match=r"a.rec, key 1.*truncated"):
            next(iterator)


def test_the_mean_image_is_of_plain_pixels(tmp_path):
    path, mean = numbered_rec(tmp_path, 5), tmp_path / "mean.bin"
    plain = pixels(iterate(path, 5))
    np.testing.assert_allclose(
        pixels(iterate(path, 5, mean_img=mean, mirror=True)), (plain - plain.mean(0))[..., ::-1], atol=1e-4
    )
    with pytest.raises(mx.MXNetError, match="shape"):
        iterate(path, mean_img=mean, data_shape=(3, 8, 8))


@pytest.mark.parametrize(
    "options", [{"saturation": 0.5, "contrast": 0.5, "pca_noise": 0.1}, {"random_l": 50, "random_h": 20}], ids=str
)
def test_colour_steps_work_on_one_channel(rec111, options):
    assert not np.array_equal(*(pixels(iterate(rec111, data_shape=(1, 8, 8), **each)) for each in (options, {})))


def test_missing_names_say_so():
    for module in (mx, mx.nd, mx.io, mx.image, mx.gluon, mx.gluon.data.vision):
        with pytest.raises(AttributeError, match=r"Dense is not part of recio\.mx"):
            module.Dense  # noqa: B018


@pytest.mark.parametrize(
    ("module", "name", "advice"),
    [
        ("gluon.data", "DataLoader", r"Use recio\.Loader\("),
        ("gluon.data", "sampler", "`shard`"),
        ("gluon.data.vision", "ImageFolderDataset", "recio pack"),
        ("gluon.data.vision.transforms", "RandomFlipLeftRight", r"Use recio\.transforms\.RandomHorizontalFlip"),
        ("gluon", "nn", 'framework="mxnet"'),
    ],
)
def test_both_an_attribute_and_an_import_give_the_replacement(module, name, advice):
    with pytest.raises(AttributeError, match=advice):
        getattr(importlib.import_module(f"recio.mx.{module}"), name)
    with pytest.raises(ImportError, match=advice):
        exec(f"from recio.mx.{module} import {name}")


def test_the_replacement_steps_exist():
    named = re.findall(r"recio\.transforms\.(\w+)", " ".join(_replacements.TRANSFORMS.values()))
    assert set() < set(named) <= set(recio.transforms.__all__)


def test_pack_takes_empty_text_only():
    assert mx.recordio.pack((0, [1, 2], 3, 0), "") == mx.recordio.pack((0, [1, 2], 3, 0), b"")
    with pytest.raises(TypeError, match="not text"):
        mx.recordio.pack((0, 1, 3, 0), "a")


def test_arrays():
    array = mx.nd.transpose(mx.nd.array([[1, 2, 3]]), axes=(1, 0))
    assert (array.dtype, type(array.asnumpy()), array[0].asscalar()) == (np.float32, np.ndarray, 1)
    assert mx.ndarray.flip(data=array * 2, axis=0).transpose(axes=(1, 0)).asnumpy().tolist() == [[6, 4, 2]]


class TestRecordIO:
    @pytest.fixture
    def reader(self, rec111):
        return mx.recordio.MXIndexedRecordIO(rec111.with_suffix(".idx"), rec111, "r")

    def test_threads_pickles_and_the_end_do_not_interfere(self, reader):
        payloads = list(iter(reader.read, None))
        copy = pickle.loads(pickle.dumps(reader))
        with ThreadPoolExecutor(8) as pool:
            assert list(pool.map(reader.read_idx, np.tile(np.arange(111), 10))) == payloads * 10
        assert (copy.read(), copy.read_idx(2.0), copy.read()) == (payloads[0], payloads[2], payloads[3])
        for key in ("2", 2.5, 111, None, 2**32 + 2):
            with pytest.raises(KeyError):
                reader.read_idx(key)

    def test_keys_are_a_list(self, reader):
        keys = reader.keys
        assert (keys[-1], keys[1:3], 5 in keys, np.array(keys).sum(), type(keys[0])) == (110, [1, 2], True, 6105, int)
        random.Random(0).shuffle(keys)
        assert keys != sorted(keys) == list(reader.idx)

    def test_the_last_line_of_a_repeated_key_counts(self, rec111, tmp_path):
        (tmp_path / "a.idx").write_text("5\t0\n2\t4\n5\t8\n")
        reader = mx.recordio.MXIndexedRecordIO(tmp_path / "a.idx", rec111, "r")
        assert (reader.keys, list(reader.idx.items())) == ([5, 2, 5], [(5, 8), (2, 4)])

    def test_keys_cost_no_objects(self, rec111, tmp_path):
        (tmp_path / "a.idx").write_text(
            "".join(f"{key}\t0\n" for key in (*range(1, 200_000), 0))
        )  # InsightFace's order
        tracemalloc.start()
        reader = mx.recordio.MXIndexedRecordIO(tmp_path / "a.idx", rec111, "r")
        used = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        assert used < 17 * len(reader.keys)

    def test_forks_and_an_unclosed_writer(self, rec111, tmp_path):
        script = """
            import os, sys, warnings
            from recio import mx
            warnings.simplefilter("ignore", DeprecationWarning)
            reader, writer = mx.recordio.MXRecordIO(sys.argv[1], "r"), mx.recordio.MXRecordIO(sys.argv[2], "w")
            writer.write(b"once")
            if os.fork() == 0:
                print(len(list(iter(reader.read, None))))
                sys.exit()
            os.wait()
            print(len(list(iter(reader.read, None))))
        """
        assert run_script(script, rec111, tmp_path / "a.rec").split() == ["111", "111"]
        assert list(iter(mx.recordio.MXRecordIO(tmp_path / "a.rec", "r").read, None)) == [b"once"]

    def test_a_crashed_script_leaves_no_file(self, tmp_path):
        with pytest.raises(AssertionError):
            run_script(
                "import sys; from recio import mx; w = mx.recordio.MXRecordIO(sys.argv[1], 'w'); w.write(b'x'); 1 / 0",
                tmp_path / "a.rec",
            )
        assert list(tmp_path.iterdir()) == []


def test_gluon_views(rec111):
    labels = (
        mx.gluon.data.vision.ImageRecordDataset(rec111)
        .transform_first(len)
        .transform(lambda height, label: height + label)
    )
    assert list(labels.shard(10, 1).filter(lambda value: value % 2).take(2)) == [45, 47]
    assert list(labels.sample([3, 0]).transform(int, lazy=False)) == [35, 32]


def test_image_iter_on_loose_files():
    options = {
        "rand_crop": True,
        "rand_resize": True,
        "rand_mirror": True,
        "brightness": 0.3,
        "hue": 0.1,
        "pca_noise": 0.1,
        "rand_gray": 0.5,
    }
    iterator = mx.image.ImageIter(
        50, (3, 9, 8), path_imglist=GOLDEN / "split/ordered.lst", path_root=GOLDEN / "images", **options
    )
    [batch] = iterator
    assert (batch.pad, batch.data[0].shape, np.isfinite(batch.data[0]).all()) == (27, (50, 3, 9, 8), True)
    assert batch.label[0][:23].tolist() == batch.label[0][23:46].tolist()


@pytest.mark.parametrize("api", ["io", "image"])
def test_detection_boxes_stay_on_their_objects(tmp_path, api):
    from PIL import Image

    from tests.helpers import encode

    picture = np.zeros((80, 100, 3), np.uint8)
    picture[20:60, 10:50] = 255
    path = write_rec(
        tmp_path / "a.rec", [encode(Image.fromarray(picture), "PNG")] * 60, [[2, 5, 1, 0.1, 0.25, 0.5, 0.75]] * 60
    )
    if api == "io":
        options = {
            "rand_mirror_prob": 0.5,
            "rand_pad_prob": 0.5,
            "max_pad_scale": 2,
            "rand_crop_prob": 1,
            "min_crop_scales": 0.5,
        }
        [batch] = mx.io.ImageDetRecordIter(
            path_imgrec=path, data_shape=(3, 64, 64), batch_size=60, fill_value=0, **options
        )
        boxes = batch.label[0][:, 7:11]
    else:
        iterator = mx.image.ImageDetIter(
            60, (3, 64, 64), path, rand_crop=0.7, rand_pad=0.5, rand_mirror=True, pad_val=0
        )
        [batch] = iterator
        boxes = batch.label[0][:, 0, 1:]
        iterator.reset()
        assert next(iterator.draw_next(color=(255, 0, 0))).reshape(-1, 3).tolist().count([0, 0, 255]) > 20
    for image, box in zip(batch.data[0], boxes, strict=True):
        ys, xs = np.nonzero(image[0] > 127)
        np.testing.assert_allclose([xs.min(), ys.min(), xs.max() + 1, ys.max() + 1], box * 64, atol=1.5)
    assert len(np.unique(boxes, axis=0)) > 30


def test_im2rec_stops_at_a_bad_image_and_loses_no_line(tmp_path):
    assert run_cli("im2rec", tmp_path / "a", GOLDEN / "images").returncode == 1
    run_cli(
        "im2rec",
        tmp_path / "a",
        GOLDEN / "images",
        "--list",
        "--recursive",
        "--train-ratio",
        "0.7",
        "--test-ratio",
        "0.3",
    )
    assert sum(len(path.read_text().splitlines()) for path in tmp_path.iterdir()) == 23
    (tmp_path / "b.lst").write_text("0\t1\tant/00_jpeg420.jpg\n1\t1\tgone.jpg\n")
    result = run_cli("im2rec", tmp_path / "b", GOLDEN / "images")
    assert (result.returncode, "line 2" in result.stderr, list(tmp_path.glob("*.rec*"))) == (1, True, [])
    assert issubclass(mx.MXNetError, recio.RecioError)


def test_descriptions_and_contexts():
    described = mx.io.DataDesc.get_list([("data", (2, 3))], [("data", np.uint8)])
    assert (described, described[0].dtype) == ([("data", (2, 3))], np.uint8)
    assert [mx.io.DataDesc.get_batch_axis(layout) for layout in ("NCHW", "TNC", "HW", None)] == [0, 1, -1, 0]
    assert mx.nd.ones(2).as_in_context(mx.cpu()).tolist() == [1, 1]
    with pytest.raises(ValueError, match='device="cuda"'):
        mx.nd.ones(2).as_in_context("gpu(0)")


def test_two_detection_iterators_agree_on_a_label_shape(tmp_path):
    paths = [write_rec(tmp_path / f"{n}.rec", [jpeg(0)], [[2, 5, *[1, 0, 0, 1, 1] * n]]) for n in (1, 3)]
    train, val = (mx.image.ImageDetIter(1, (3, 8, 8), str(path)) for path in paths)
    assert train.sync_label_shape(val) is val
    assert [each.next().label[0][0, :, 0].tolist() for each in (train, val)] == [[1, -1, -1], [1, 1, 1]]
