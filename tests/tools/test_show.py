"""recio.show for data sets and batches, and a Record's preview."""

import io
import pickle

import numpy as np
import psutil
import pytest
from PIL import Image, ImageDraw

import recio
from recio import transforms as T
from recio._drawing.tiles import color_of
from recio._engine.batch import Origin
from tests.helpers import encode, jpeg, picture, write_rec

SIDE = 160
# Well short of 0 and 255, so that stretching cannot pass for undoing.
PIXELS = np.stack([np.asarray(picture(seed, SIDE, SIDE)) // 2 + 40 for seed in range(3)])
NORMALIZE = T.Normalize((0.485, 0.456, 0.406), (0.229, 0.1, 0.5))
BOX = [0.25, 0.5, 0.75, 0.9]


def by_hand(images, labels=None, pad=0, **fields):
    rows = len(images[0] if isinstance(images, list) else images)
    labels, numbers = np.zeros(rows, int) if labels is None else labels, np.arange(rows)
    plain = recio.Batch(images, labels, numbers < rows - pad, pad, numbers, numbers, None)
    return with_fields(plain, **fields)


def with_fields(batch, _origin=None, **fields):
    changed = batch._with(**fields)
    if _origin:
        changed._origin = Origin(*_origin)
    return changed


def first_batch(source, batch_size=3, **options):
    with recio.Loader(source, batch_size, **options) as loader:
        return next(iter(loader))


def write_pets(path, labels=None):
    with recio.RecordWriter(path, classes=["ant", "bee", "cat"]) as writer:
        for row, pixels in enumerate(PIXELS):
            writer.write(encode(Image.fromarray(pixels), "PNG"), row if labels is None else labels[row], 10 + row)
    return path


def tiles_of(sheet, count=3):
    return np.stack([np.asarray(sheet)[8 : 8 + SIDE, 8 + 168 * place :][:, :SIDE] for place in range(count)])


def preview(record):
    png = record._repr_png_()
    return Image.open(io.BytesIO(png), formats=["PNG"])


@pytest.fixture
def pets(tmp_path):
    return write_pets(tmp_path / "pets.rec")


@pytest.fixture
def texts(monkeypatch):
    """What is drawn as text."""
    drawn, draw = [], ImageDraw.ImageDraw.text
    monkeypatch.setattr(
        ImageDraw.ImageDraw, "text", lambda pen, at, text, *a, **k: (drawn.append(text), draw(pen, at, text, *a, **k))
    )
    return drawn


def test_a_data_set_needs_no_output(pets, texts, tmp_path):
    before = sorted(tmp_path.iterdir())
    assert np.array_equal(tiles_of(recio.show(recio.RecordFile(pets))), PIXELS)
    assert texts == ["key 10", "0 ant", "key 11", "1 bee", "key 12", "2 cat"]
    assert sorted(tmp_path.iterdir()) == before
    assert np.array_equal(recio.show(pets, tmp_path / "a.png"), Image.open(tmp_path / "a.png"))


@pytest.mark.parametrize(
    ("choice", "keys"),
    [
        ({"keys": 11}, [11]),
        ({"keys": "11"}, [11]),
        ({"keys": np.array([12, 10])}, [12, 10]),
        ({"classes": "cat"}, [12]),
        ({"classes": 0}, [10]),
        ({"classes": [2, "bee"]}, [11, 12]),
    ],
    ids=str,
)
def test_choices_are_one_or_several_and_text_or_numbers(pets, choice, keys):
    assert recio.show(pets, **choice).info["keys"] == keys


@pytest.mark.parametrize("color", ["rgb", "bgr"])
@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
@pytest.mark.parametrize(
    ("steps", "dtype"),
    [([], None), ([], "float32"), ([T.Normalize(0, 1)], None), ([NORMALIZE], None), ([NORMALIZE], "float16")],
)
def test_a_loaders_batch_has_its_exact_colours(pets, color, layout, steps, dtype):
    batch = first_batch(pets, transform=steps, dtype=dtype, color=color, layout=layout)
    assert np.array_equal(tiles_of(recio.show(batch)), PIXELS)


@pytest.mark.parametrize("layout", ["NCHW", "NHWC"])
def test_gray(pets, layout):
    gray = np.stack([Image.fromarray(pixels).convert("L").convert("RGB") for pixels in PIXELS])
    batch = first_batch(pets, transform=[T.Normalize(0.4, 0.2)], color="gray", layout=layout)
    assert np.array_equal(tiles_of(recio.show(batch)), gray)


def test_bfloat16_is_as_close_as_its_eight_bits_allow(pets):
    shown = tiles_of(recio.show(first_batch(pets, transform=[NORMALIZE], dtype="bfloat16")))
    assert np.abs(shown.astype(int) - PIXELS).max() <= 1


@pytest.mark.parametrize("axes", [(0, 1, 2, 3), (0, 3, 1, 2)], ids=["NHWC", "NCHW"])
def test_without_an_origin_bytes_are_kept_and_floats_stretched(axes):
    assert np.array_equal(tiles_of(recio.show(by_hand(PIXELS.transpose(axes)))), PIXELS)
    full = PIXELS.copy()
    full[0, 0, :2] = [[0], [255]]
    for values in (full / 255, full * 1.0, full / 50 - 2):
        values[0, 0, :2, 0] = np.nan, np.inf
        assert np.array_equal(tiles_of(recio.show(by_hand(values.transpose(axes)))), full)


@pytest.mark.parametrize("value", [0.5, np.nan])
def test_floats_without_a_range(value):
    assert not tiles_of(recio.show(by_hand(np.full((3, SIDE, SIDE), value)))).any()


def test_an_origin_holds_only_as_far_as_the_arrays_fit_it(pets, texts):
    stretched = tiles_of(recio.show(by_hand(PIXELS / 255))).astype(int)
    batch = first_batch(pets, color="bgr")
    batch.images = batch.images / 255
    assert np.abs(tiles_of(recio.show(batch)) - stretched).max() <= 1
    batch = first_batch(pets)
    batch.images = batch.images.transpose(0, 2, 3, 1)
    assert np.array_equal(tiles_of(recio.show(batch)), PIXELS)
    assert texts[-1] == "2 cat"


def test_views_stand_side_by_side_each_in_its_own_format(pets):
    views = T.Views([[NORMALIZE], [T.CenterCrop(40), T.Normalize(0.5, 0.5)]])
    sheet = np.asarray(recio.show(first_batch(pets, 1, transform=[views])))
    assert np.array_equal(sheet[8:168, 8:168], PIXELS[0])
    assert np.array_equal(sheet[128:168, 170:210], PIXELS[0, 60:100, 60:100])


def test_small_images_grow_by_whole_pixels_and_large_ones_shrink():
    small = PIXELS[:, :32, :32]
    assert np.array_equal(tiles_of(recio.show(by_hand(small))), small.repeat(5, 1).repeat(5, 2))
    assert recio.show(by_hand(np.zeros((1, 3, 500, 1000), np.uint8))).width == 8 + 256 + 8


def test_filler_is_left_out_unless_there_is_nothing_else(pets, texts):
    batch = first_batch(pets, 5)
    assert (recio.show(batch).info["keys"], recio.show(batch, count=2).info["keys"]) == ([10, 11, 12], [10, 11])
    assert not any("filler" in text for text in texts)
    recio.show(by_hand(PIXELS[:1], pad=1))
    assert texts[-2] == "key 0 (filler)"


@pytest.mark.parametrize(
    ("labels", "captions"),
    [
        ([[1, 0.25], [7, 8, 9], [0.5]], ["1 0.25 bee", "7 8 9", "0.5"]),
        ([[1, 0, 1], [0, 1, 0], [1, 1, 0]], ["ant, cat", "bee", "ant, bee"]),
    ],
)
def test_vectors(tmp_path, texts, labels, captions):
    recio.show(first_batch(write_pets(tmp_path / "a.rec", labels), labels="vector"))
    assert texts[1::2] == captions


def test_mixed_up_classes(pets, texts):
    batch = first_batch(pets)
    batch.labels = np.array([[0.3, 0, 0.7], [0, 1, 0], [0.1, 0.6, 0.3]], np.float32)
    recio.show(batch)
    assert texts[1::2] == ["70% cat, 30% ant", "100% bee", "60% bee, 30% cat"]


def extent_of(color, pixels):
    ys, xs = np.nonzero((np.asarray(pixels) == color).all(axis=2))
    return np.array([xs.min(), ys.min(), xs.max(), ys.max()])


def test_boxes_follow_the_image_and_have_names(tmp_path, texts):
    path = write_pets(tmp_path / "a.rec", [[2, 5, 2, 0.1, 0.5, 0.6, 0.9], [2, 5, 0, *BOX, 1, *BOX], [2, 5]])
    tiles = tiles_of(recio.show(first_batch(path, labels="boxes", transform=[T.RandomHorizontalFlip(1)])))
    np.testing.assert_allclose(extent_of(color_of(2), tiles[0]), 159 * np.array([0.4, 0.5, 0.9, 0.9]), atol=1.5)
    assert np.array_equal(tiles[2], PIXELS[2, :, ::-1])
    assert [text for text in texts if "key" not in text] == [
        "objects: 1",
        "2 cat",
        "objects: 2",
        "0 ant",
        "1 bee",
        "objects: 0",
    ]


@pytest.mark.parametrize("ignored", [255, -100])
def test_masks_tint_each_id_and_pale_what_is_ignored(tmp_path, texts, ignored):
    masks = np.zeros((3, SIDE, SIDE), np.int64)
    masks[0, :50], masks[0, 100:], masks[1, :, :9] = 2, ignored, 2**40
    origin = recio.RecordFile(write_pets(tmp_path / "a.rec", [0, 0, 0])), (), "segmentation"
    expected = PIXELS.copy()
    for id, color in [(2, color_of(2)), (ignored, (255,) * 3), (2**40, color_of(2**40))]:
        expected[masks == id] = PIXELS[masks == id] // 2 + np.array(color) // 2
    assert np.array_equal(tiles_of(recio.show(by_hand(PIXELS, masks, _origin=origin))), expected)
    assert {"2 cat", "ignored", "ids: 0"} <= set(texts)


def test_the_names_of_labels_are_not_given_to_a_maps_ids(pets, texts):
    origin = recio.RecordFile(pets), (), "segmentation"
    recio.show(by_hand(PIXELS, np.full((3, SIDE, SIDE), 2), _origin=origin))
    assert texts[0] == "2"


def test_a_long_legend_is_cut(texts):
    recio.show(by_hand(PIXELS[:1], np.arange(SIDE * SIDE).reshape(1, SIDE, SIDE) % 100))
    assert texts[59:61] == ["60", "and 39 more"]


def test_meta_stays_text(texts):
    recio.show(by_hand(PIXELS[:2], meta=[{"name": "a", "txt": "<b>{0}%s\n猫"}, None]))
    assert texts == ["key 0", "0", "txt: <b>{0}%s\\n\\u732b", "name: a", "key 1", "0"]


@pytest.mark.parametrize(
    ("source", "options", "error", "message"),
    [
        (by_hand(PIXELS), {"crop": True}, ValueError, "choose from a data set"),
        (by_hand(PIXELS), {"keys": 0}, ValueError, "choose from a data set"),
        (by_hand(PIXELS), {"output": "a.jpg"}, ValueError, r"must end in \.png"),
        (by_hand(PIXELS), {"font": "gone.ttf"}, ValueError, r"gone\.ttf cannot be read"),
        (by_hand(PIXELS[:0]), {}, ValueError, "no rows"),
        (by_hand(PIXELS, np.zeros(2)), {}, ValueError, r"\[3, 2\] rows"),
        (by_hand(np.zeros((3, 5, 8, 8))), {}, ValueError, r"\(3, 5, 8, 8\)\. Give NCHW"),
        (by_hand(np.zeros((3, 8))), {}, ValueError, r"\(3, 8\)\. Give NCHW"),
        (by_hand(PIXELS, np.zeros((3, 8, 9), int)), {}, ValueError, "masks are 9x8, and its images 160x160"),
        (PIXELS, {}, TypeError, "found ndarray"),
        (tuple(by_hand(PIXELS)), {}, TypeError, "before unpacking"),
    ],
)
def test_wrong_calls(source, options, error, message):
    with pytest.raises(error, match=message):
        recio.show(source, **options)


def test_a_loader_is_refused_before_it_loads(pets):
    with recio.Loader(pets, 1) as loader:
        with pytest.raises(TypeError, match=r"next\(iter\(loader\)\)"):
            recio.show(loader)
        assert loader.stats()["batches"] == 0


def test_a_records_preview_has_its_image_boxes_and_map(tmp_path, texts):
    data, ids = encode(Image.fromarray(PIXELS[0]), "PNG"), np.tri(SIDE, dtype=np.uint8) * 4
    with recio.RecordWriter(tmp_path / "a.rec") as writer:
        writer.write(data, 7, meta={"txt": "a cat"})
        writer.write(data, [2, 5, 3, *BOX])
        writer.write(data, segmentation=ids)
    plain, boxed, mapped = (tiles_of(preview(record), 1)[0] for record in recio.RecordFile(tmp_path / "a.rec"))
    assert (np.array_equal(plain, PIXELS[0]), texts[:3]) == (True, ["key 0", "label 7", "txt: a cat"])
    np.testing.assert_allclose(extent_of(color_of(3), boxed), 159 * np.array(BOX), atol=1.5)
    assert np.array_equal(mapped, np.where(ids[..., None], PIXELS[0] // 2 + np.array(color_of(4)) // 2, PIXELS[0]))


@pytest.mark.parametrize(("data", "cause"), [(jpeg(0)[:-99], "truncated"), (b"", "empty")], ids=["cut", "empty"])
def test_a_damaged_record_shows_what_is_wrong(tmp_path, texts, data, cause):
    path = write_rec(tmp_path / "a.rec", [jpeg(0), data])
    for draw in (lambda: preview(recio.RecordFile(path)[1]), lambda: recio.show(path)):
        texts.clear()
        draw()
        assert ("key 1" in texts, cause in " ".join(texts)) == (True, True)


def test_a_batch_knows_its_loaders_format_but_keeps_no_file_open(pets, texts):
    descriptors = psutil.Process().num_fds()
    batch = next(iter(recio.Loader(pets, 4, transform=[NORMALIZE])))
    assert psutil.Process().num_fds() == descriptors
    assert b"pets.rec" not in pickle.dumps(batch)
    assert np.array_equal(tiles_of(recio.show(batch.trim())), PIXELS)
    assert any("bee" in text for text in texts)
