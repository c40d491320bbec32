"""`pixel_cache` changes no byte, and takes no more than it is given."""

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from PIL import Image

import recio
from recio import transforms as T
from recio._transforms.nesting import flattened
from tests.helpers import encode, id_map, jpeg, numbered_rec, offsets_of, patch, picture, run_cli
from tests.steps import MOVING_STEPS

COUNT = 12
FORMATS = ["JPEG", "JPEG", "PNG", "WEBP", "BMP"]
COLORS = st.sampled_from(
    [T.Grayscale(3), T.RandomEqualize(1), T.ColorJitter(0.3, 0.3), T.RandomHorizontalFlip(1), T.Pad(2, (9, 8, 7))]
)
ENDS = st.sampled_from(
    [
        [],
        [T.Normalize(0.4, 0.2), T.RandomErasing(value="random")],
        [T.Views([[], [T.RandomInvert(), T.Normalize(0, 1)]])],
    ]
)


@pytest.fixture(scope="module")
def data():
    sizes, images, pairs = [(70 + 14 * (seed % 4), 130 - 18 * (seed % 3)) for seed in range(COUNT)], [], []
    for seed, size in enumerate(sizes):
        exif = Image.Exif()
        exif[0x0112] = seed % 8 + 1
        image = picture(seed, *size)
        images.append(encode(image.convert("L") if seed % 6 == 0 else image, FORMATS[seed % 5], exif=exif))
        pairs.append(encode(image.resize((2 * size[0], 2 * size[1])), "PNG"))
    return recio.Dataset(
        images,
        boxes=[[[1, 9, 20, 50, 60]] * (seed % 3) for seed in range(COUNT)],
        segmentation=[id_map(seed, *size, highest=20 + 40 * seed) for seed, size in enumerate(sizes)],
        paired=pairs,
        meta=[{"seed": seed} for seed in range(COUNT)],
    )


def everything(batch):
    geometry = [[each.sizes, each.matrices] for each in flattened(batch.geometry)[0] if each]
    arrays = flattened([batch.images, batch.labels, batch.lengths, batch.keys, geometry])[0]
    return [(each.shape, each.tobytes()) for each in arrays], batch.meta


@pytest.mark.slow
@given(
    steps=st.lists(MOVING_STEPS | COLORS, max_size=4),
    end=ENDS,
    labels=st.sampled_from(["boxes", "segmentation", "paired"]),
    size=st.sampled_from([1, 3000, 100_000, 300_000, 1 << 24]),
    threads=st.integers(1, 3),
    resumed_at=st.integers(1, 8),
    flags=st.fixed_dictionaries(
        {"draft": st.booleans(), "exif": st.booleans(), "color": st.sampled_from(["rgb", "rgb", "gray"])}
    ),
)
@settings(max_examples=120)
def test_the_bytes_are_the_same(data, steps, end, labels, size, threads, resumed_at, flags):
    options = {"transform": steps + end, "labels": labels, "stack": False, "meta": True, "geometry": True, **flags}
    plain = recio.Loader(data, 4, shuffle=True, seed=1, threads=1, **options)
    cached = recio.Loader(data, 4, shuffle=True, seed=1, threads=threads, pixel_cache=size, **options)
    wanted = [(everything(batch), plain.state_dict()) for _ in range(3) for batch in plain]
    assert [everything(batch) for _ in range(3) for batch in cached] == [each for each, _ in wanted]
    cached.load_state_dict(wanted[resumed_at - 1][1])
    assert everything(next(iter(cached))) == wanted[resumed_at][0]
    assert cached.stats()["pixel_cache_bytes"] <= size
    assert size < 1 << 24 or cached.stats()["pixel_cache_images"] == COUNT


def test_also_through_python_buckets_and_a_pair_at_half_the_size(data):
    halves = recio.Dataset([jpeg(0)] * 3, paired=[jpeg(1, 20, 16)] * 3)
    cases = [
        (data.with_labels(range(COUNT)), [T.Resize(40), np.fliplr, T.RandomCrop(30)], COUNT),
        (data, [T.Buckets([(20, 30), (30, 20)], crop="random")], COUNT),
        (halves, [T.Resize(23), T.RandomCrop(11)], 0),
    ]
    for source, steps, held in cases:
        plain, cached = (recio.Loader(source, 4, transform=steps, seed=0, pixel_cache=size) for size in (None, 1e6))
        assert [everything(each) for _ in range(2) for each in plain] == [
            everything(each) for _ in range(2) for each in cached
        ]
        assert cached.stats()["pixel_cache_images"] == held


def epoch(loader):
    before = loader.stats()
    list(loader)
    return {name: value - before[name] for name, value in loader.stats().items()}


def test_it_holds_the_result_of_the_first_steps_until_they_change(tmp_path):
    rec = numbered_rec(tmp_path, 100, width=80, height=80)
    loader = recio.Loader(rec, 10, transform=[T.Resize(40), T.RandomCrop(8)], pixel_cache=250_000, sampler=range(100))
    assert (
        loader.memory_bound - recio.Loader(rec, 10, transform=loader.transform, sampler=range(100)).memory_bound
        == 250_000
    )
    assert (epoch(loader)["pixel_cache_images"], epoch(loader)["pixel_cache_hits"]) == (50, 50)
    assert "Pixel cache: 50 of 100 records" in loader.describe()
    loader.transform = [T.Resize(40), T.RandomCrop(9), T.RandomInvert()]
    assert epoch(loader)["pixel_cache_hits"] == 50
    loader.transform[0].size = 20
    assert epoch(loader)["pixel_cache_hits"] == 0
    assert [epoch(loader)[name] for name in ("pixel_cache_hits", "images_decoded", "bytes_read")] == [100, 0, 0]
    loader.close()
    assert loader.stats()["pixel_cache_bytes"] == 0


def test_bad_records_stay_bad_in_every_epoch(tmp_path):
    rec = recio.pack(recio.Dataset([jpeg(seed) for seed in range(6)]), tmp_path / "a.rec", quiet=True)
    patch(tmp_path / "a.rec", offsets_of(tmp_path / "a.rec")[3] - 40, b"\1\2\3")
    source = recio.RecordFile(tmp_path / "a.rec") + recio.Dataset([b"bad", jpeg(0)[:-99]], [0, 0])
    loader = recio.Loader(source, 8, labels="class", on_error="skip", pixel_cache=1e6)
    assert [batch.indices.tolist() for _ in range(3) for batch in loader] == [[0, 1, 3, 4, 5]] * 3
    assert len(rec) == 6


@pytest.mark.parametrize("size", [True, "8GB", -1, 1e18])
def test_sizes_that_are_none(tmp_path, size):
    with pytest.raises((TypeError, ValueError), match="pixel_cache"):
        recio.Loader(numbered_rec(tmp_path, 1), 1, pixel_cache=size)


def test_describe_and_bench_say_what_it_would_take(tmp_path):
    rec = numbered_rec(tmp_path, 40, width=300, height=250)
    assert "Pixel cache: off; all would take about 9 MB, at their full size" in recio.Loader(rec, 4).describe()
    arguments = "bench", rec, "--seconds", 0.1, "--size", 16, "--batch-size", 8
    assert "of about 9 MB would hold all" in (report := run_cli(*arguments).stdout)
    assert "--draft" in report
    assert "100% of the images come from it" in run_cli(*arguments, "--pixel-cache", "1e7").stdout
