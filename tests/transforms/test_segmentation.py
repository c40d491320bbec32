"""Segmentation maps go where their pixels go, and meta stays with its row."""

import pickle

import numpy as np
import pytest
from PIL import Image

import recio
from recio import transforms as T
from recio._recordio.footer import Body, join_body
from tests.helpers import encode, jpeg, write_rec

ROWS = 24


def ids_of(images):
    """Each pixel's id is written in its red and green. Blue is 255, except in a fill."""
    images = images.astype(np.int64)
    return images[:, 0] + 256 * images[:, 1], images[:, 2] == 255


def coded(folder, highest=200, orientation=1):
    rng, exif = np.random.default_rng(0), Image.Exif()
    exif[0x0112] = orientation
    with recio.RecordWriter(path := folder / "a.rec", force=True) as writer:
        for number in range(ROWS):
            ids = rng.integers(0, highest + 1, (37 + number % 3, 53))
            pixels = np.stack([ids % 256, ids // 256, np.full_like(ids, 255)], 2).astype(np.uint8)
            writer.write(encode(Image.fromarray(pixels), "PNG", exif=exif), segmentation=ids, meta={"n": number})
    return path


def same(image, segmentation=None):
    return image if segmentation is None else (image, segmentation)


def transpose(image, segmentation):
    return image.swapaxes(0, 1), segmentation.T


FIT = T.RandomCrop(40, pad_if_needed=True)
MOVES = {
    "nothing": [T.CenterCrop((37, 53))],
    "crops": [T.RandomHorizontalFlip(), T.RandomResizedCrop((31, 45), interpolation="nearest"), T.RandomVerticalFlip()],
    "resizes": [T.Resize(71, "nearest"), T.RandomHorizontalFlip(), T.Resize((29, 33), "nearest"), T.CenterCrop(32)],
    "mirrored border": [T.RandomCrop(44, 9, padding_mode="reflect")],
    "warps": [T.RandomRotation(50, expand=True), T.RandomAffine(20, (0.2, 0.2), (0.7, 1.3), 10), FIT],
    "shift": [T.RandomAffine(0, (0.3, 0.3)), FIT],
    "detection": [T.RandomZoomOut(side_range=(1, 2)), T.ScaleJitter(50, (0.5, 2), "nearest"), FIT],
    "around callables": [T.RandomCrop(30), same, T.RandomRotation(30), T.Pad(2), same, T.RandomHorizontalFlip(), FIT],
    "callable": [T.Pad(3), T.RandomApply([transpose]), T.RandomRotation(9), transpose, FIT],
}


@pytest.mark.parametrize(("highest", "fill", "orientation"), [(200, 255, 1), (255, -100, 6), (65535, 0, 7)])
@pytest.mark.parametrize("steps", MOVES.values(), ids=MOVES)
def test_a_map_stays_on_its_pixels(tmp_path, steps, highest, fill, orientation):
    path = coded(tmp_path, highest, orientation)
    [batch] = recio.Loader(path, ROWS, transform=steps, labels="segmentation", label_fill=fill, exif=True)
    ids, is_image = ids_of(batch.images)
    assert batch.labels.dtype == np.int64
    assert np.array_equal(batch.labels, np.where(is_image, ids, fill))


def test_asking_for_maps_does_not_change_the_images(tmp_path):
    path, steps = coded(tmp_path), [T.RandomResizedCrop(30), T.RandAugment(), same, FIT]
    [with_maps], [plain] = (
        recio.Loader(path, ROWS, transform=steps, labels=kind, seed=0) for kind in ("segmentation", "class")
    )
    assert np.array_equal(with_maps.images, plain.images)


@pytest.mark.parametrize("interpolation", ["bilinear", "bicubic", "lanczos"])
def test_a_map_takes_the_nearest_id_and_skips_colour_steps(tmp_path, interpolation):
    colours = [T.ColorJitter(1, 1, 1, 0.5), T.RandomInvert(1), T.GaussianBlur(3), T.Grayscale(), T.RandomErasing(1)]
    steps = [T.RandomEqualize(1), T.Resize((11, 60), interpolation), *colours, T.Pad(1, 9), T.Normalize(0.5, 0.5)]
    loader = recio.Loader(coded(tmp_path), ROWS, transform=steps, labels="segmentation", dtype="float16", layout="NHWC")
    for labels, record in zip(next(iter(loader)).labels, loader.dataset, strict=True):
        resized = Image.fromarray(record.segmentation).resize((60, 11), Image.Resampling.NEAREST)
        assert np.array_equal(labels, np.pad(resized, 1, constant_values=255))


@pytest.mark.parametrize("bits", [1, 2, 4, 8])
@pytest.mark.parametrize("kind", ["JPEG", "WEBP", "TIFF"])
def test_palette_indices_are_the_ids(tmp_path, bits, kind):
    ids = np.random.default_rng(0).integers(0, 2**bits, (20, 31)).astype(np.uint8)
    (palette := Image.fromarray(ids, "P")).putpalette(np.random.default_rng(1).bytes(3 * 2**bits))
    with recio.RecordWriter(tmp_path / "a.rec") as writer:
        writer.write(encode(Image.new("RGB", (31, 20)), kind), segmentation=encode(palette, "PNG", bits=bits))
    [batch] = recio.Loader(tmp_path / "a.rec", 1, labels="segmentation", transform=[T.CenterCrop((10, 21))])
    assert np.array_equal(batch.labels[0], ids[5:15, 5:26])


@pytest.mark.parametrize("shared", [[], [FIT]], ids=["alone", "after a crop"])
@pytest.mark.parametrize("count", [1, 3])
def test_views_share_one_map(tmp_path, shared, count):
    path = coded(tmp_path, orientation=6)
    steps = [*shared, T.Views([[T.RandomEqualize(0)], [T.RandomInvert()], []][:count])]
    batch = next(iter(recio.Loader(path, 1, transform=steps, labels="segmentation", exif=True, sampler=[3])))
    ids, is_image = ids_of(batch.images[0])
    assert np.array_equal(batch.labels, np.where(is_image, ids, 255))
    with pytest.raises(ValueError, match=r"before T\.Views"):
        recio.Loader(path, 1, transform=[T.Views([[FIT]])], labels="segmentation")


def test_a_callable_may_give_any_ids(tmp_path):
    def renumber(image, segmentation):
        return image, np.where(segmentation == 0, -1, segmentation.astype(np.int64) * 1000)

    loader = recio.Loader(coded(tmp_path), 1, transform=[renumber], labels="segmentation", sampler=[0])
    assert np.array_equal(next(iter(loader)).labels[0], renumber(None, loader.dataset[0].segmentation)[1])


@pytest.mark.parametrize(
    ("step", "message"),
    [
        (lambda image, segmentation: (image[1:], segmentation), r"shape \(36, 53\), not \(37, 53\)"),
        (lambda image, segmentation: (image, segmentation / 2), "must be integers"),
        (lambda image, segmentation: (image, segmentation << 20), "keep their size below"),
    ],
)
def test_what_a_callable_makes_of_a_map_is_checked(tmp_path, step, message):
    with pytest.raises(recio.RecioError, match=f"key 0.*{message}"):
        list(recio.Loader(coded(tmp_path), 2, labels="segmentation", transform=[step, FIT]))


def with_footer(number, png=None, meta=None):
    png = encode(Image.new("L", (12, 8), number), "PNG") if png is None else png
    return join_body(Body(encode(Image.new("L", (12, 8), number), "PNG"), png, meta or b'{"n":%d}' % number))


GOOD_MAP = encode(Image.fromarray(np.random.default_rng(0).integers(0, 99, (8, 12), np.uint8)), "PNG")
DAMAGED = {
    "footer": (with_footer(1).replace(b'{"n"', b'{"m"'), recio.FormatError, "footer.*is damaged"),
    "no PNG": (with_footer(1, jpeg(0)), recio.DecodeError, "segmentation map"),
    "colours": (with_footer(1, encode(Image.new("RGB", (12, 8)), "PNG")), recio.DecodeError, "segmentation map"),
    "cut short": (with_footer(1, GOOD_MAP[:80]), recio.DecodeError, "segmentation map"),
}


@pytest.mark.parametrize(("body", "error", "message"), DAMAGED.values(), ids=DAMAGED)
def test_a_damaged_map_is_a_bad_record(tmp_path, body, error, message):
    path = write_rec(tmp_path / "a.rec", [with_footer(0), body, with_footer(2), with_footer(3)])
    with pytest.raises(error, match=f"key 1.*{message}"):
        list(recio.Loader(path, 4, labels="segmentation"))
    [batch] = recio.Loader(path, 4, labels="segmentation", meta=True, on_error="skip", last_batch="pad")
    assert batch.keys.tolist() == [0, 2, 3, 0]
    assert (batch.labels == batch.keys[:, None, None]).all()
    assert batch.meta == [{"n": key} for key in batch.keys]
    assert batch.trim().meta == batch.meta[:3]


@pytest.mark.parametrize("place", [0, 1])
@pytest.mark.parametrize("steps", [[], [FIT]], ids=["measured", "fixed"])
@pytest.mark.parametrize(
    ("png", "message"),
    [(b"", "no segmentation map"), (encode(Image.new("L", (9, 7)), "PNG"), "map is 9x7, and the image 12x8")],
    ids=["none", "size"],
)
def test_a_missing_or_misfitting_map_is_never_skipped(tmp_path, png, message, steps, place):
    bodies = [with_footer(number, png if number == place else None) for number in range(3)]
    with pytest.raises(ValueError, match=f"key {place}.*{message}"):
        list(
            recio.Loader(
                write_rec(tmp_path / "a.rec", bodies), 3, transform=steps, labels="segmentation", on_error="skip"
            )
        )


@pytest.mark.parametrize("options", [{"label_fill": 0.5}, {"label_fill": 1e9}, {"label_width": 3}], ids=str)
def test_arguments_that_do_not_suit_maps(tmp_path, options):
    with pytest.raises(ValueError, match=next(iter(options))):
        recio.Loader(coded(tmp_path), 2, labels="segmentation", **options)


def test_kept_maps_do_not_change(tmp_path):
    loader = recio.Loader(coded(tmp_path), 1, transform=[T.CenterCrop(37)], labels="segmentation", prefetch=1)
    kept = [batch.labels for batch in loader]
    assert np.array_equal(kept, [batch.labels.copy() for batch in loader])


def test_meta_belongs_to_its_row(tmp_path):
    metas = [{"txt": "a \u732b, {on} a\nmat", "tags": [1, None]}, None, {}, {"name": "\udcff.jpg"}, {"n": 4}]
    with recio.RecordWriter(tmp_path / "a.rec") as writer:
        for meta in metas:
            writer.write(jpeg(0), meta=meta)
    for batch in recio.Loader(tmp_path / "a.rec", 3, meta=True, shuffle=True):
        assert batch.meta == [metas[index] or {} for index in batch.indices]
        assert pickle.loads(pickle.dumps(batch)).meta == batch.meta
    assert next(iter(recio.Loader(tmp_path / "a.rec", 3))).meta is None


@pytest.mark.parametrize("meta", [b"[1]", b"{},{}", b'{"a":', b"\xff"])
def test_meta_that_is_no_object_names_its_record(tmp_path, meta):
    path = write_rec(tmp_path / "a.rec", [with_footer(0), with_footer(1, meta=meta)])
    with pytest.raises(recio.FormatError, match=r"a\.rec, key 1.*JSON object"):
        list(recio.Loader(path, 2, meta=True))


def test_the_bound_counts_maps_and_meta(tmp_path):
    path = write_rec(tmp_path / "a.rec", [with_footer(0, meta=b'{"a":"%b"}' % (b"x" * 9999))])
    plain, maps, meta = (
        recio.Loader(path, 100, transform=[FIT], prefetch=2, **options).memory_bound
        for options in ({"labels": "class"}, {"labels": "segmentation"}, {"labels": "class", "meta": True})
    )
    assert maps - plain >= 100 * 40 * 40 * (2 * 8 + 4 * 3)  # two batches of int64, and four as the workers keep them
    assert meta - plain >= 4 * 100 * 9999
