"""Memory is bounded and flat. Each measurement has a process of its own."""

import json
import textwrap
import tracemalloc

import pytest
from PIL import Image

import recio
from recio._engine import scheduler
from tests.helpers import encode, for_pillow, jpeg, numbered_rec, offsets_of, picture, run_script, write_rec

pytestmark = pytest.mark.slow

MB = 1 << 20
PRELUDE = """
import json, re, sys, time
import recio
from recio import transforms as T

def memory(name="VmRSS"):
    with open("/proc/self/status") as status:
        return 1024 * int(re.search(name + r":\\s*(\\d+)", status.read())[1])

def make(batch_size=32, **options):
    return recio.Loader(sys.argv[1], batch_size, transform=[T.RandomResizedCrop(160)], shuffle=True, **options)

def drain(loader):
    for batch in loader:
        pass

def report(*values):
    print(json.dumps(values))
"""


def measure(script, path):
    return json.loads(run_script(PRELUDE + textwrap.dedent(script), path))


@pytest.fixture(scope="module")
def mixed(tmp_path_factory):
    """Every decoder, label vectors and a bad record."""
    images = [jpeg(seed, 100 + seed, 120, progressive=seed % 8 == 0) for seed in range(60)]
    images += [*map(for_pillow, images[:8]), *(encode(picture(seed, 150, 120), "PNG") for seed in range(2)), b"bad"]
    return write_rec(tmp_path_factory.mktemp("mixed") / "a.rec", images, [[seed] * 500 for seed in range(71)])


def test_flat_over_hundreds_of_epochs_and_within_the_bound(mixed):
    before, bound, early, late, peak = measure(
        """
        import logging; logging.disable()
        before = memory()
        loader = make(threads=2, labels="vector", on_error="skip")
        readings = [(drain(loader), memory())[1] for _ in range(400)]
        report(before, loader.memory_bound, max(readings[:50]), max(readings[350:]), memory("VmHWM"))
        """,
        mixed,
    )
    assert late - early < MB
    assert peak - before < bound


def test_a_stalled_consumer_stalls_the_workers(rec111):
    slot = 32 * 3 * 160 * 160 * 4
    before, early, late = measure(
        """
        before = memory()
        batches = iter(make(threads=2, prefetch=2, dtype="float32"))
        batch = next(batches)
        time.sleep(1)
        early = memory()
        time.sleep(1)
        report(before, early, memory())
        """,
        rec111,
    )
    assert late - early < MB / 4
    assert 3 * slot < late - before < 4 * slot + 8 * MB


@pytest.mark.parametrize("prefetch", [1, 3])
@pytest.mark.parametrize("sampler", [None, range(100)])
def test_a_loop_allocates_the_ring_once(rec111, prefetch, sampler, monkeypatch):
    made, map_slot = [], scheduler.map_slot
    monkeypatch.setattr(scheduler, "map_slot", lambda size: made.append(1) or map_slot(size))
    loader, labels = recio.Loader(rec111, 10, prefetch=prefetch, sampler=sampler), []
    for _ in range(5):
        for batch in loader:
            labels += [batch.labels, batch.keys, batch.mask, batch.indices, batch.lengths]
    assert len(made) == prefetch + 2


def test_kept_batches_are_returned_when_dropped(rec111):
    steady, holding, after, closed = measure(
        """
        loader = make(threads=1, dtype="float32", last_batch="pad")
        drain(loader); drain(loader); time.sleep(0.3)
        steady = memory()
        kept = [batch for _ in range(5) for batch in loader]
        holding = memory()
        del kept
        after = memory()
        loader.close()
        report(steady, holding, after, memory())
        """,
        rec111,
    )
    assert holding - steady > (20 - 5) * 9 * MB  # 20 batches, less what the ring had touched
    assert after - steady < 2 * MB
    assert steady - closed > 40 * MB


def test_huge_images_take_turns_and_their_memory_is_returned(tmp_path):
    pixels = 7000 * 7000  # each needs more than the shared allowance
    huge = for_pillow(encode(Image.new("RGB", (7000, 7000), "teal"), progressive=True, subsampling=0))
    path = write_rec(tmp_path / "huge.rec", [huge] * 4)
    before, peak, after, bound = measure(
        """
        before = memory()
        loader = make(4, threads=4, prefetch=1)
        batches = iter(loader)
        next(batches)
        loader.close()
        report(before, memory("VmHWM"), memory(), loader.memory_bound)
        """,
        path,
    )
    assert 4 * pixels < peak - before < bound + 16 * pixels
    assert after - before < bound


@pytest.mark.parametrize("options", [{}, {"progressive": True}, {"format": "PNG", "compress_level": 1}], ids=str)
def test_a_huge_image_of_a_native_format_fits_the_scratch(tmp_path, options):
    path = write_rec(tmp_path / "huge.rec", [encode(Image.new("RGB", (9000, 9000), "teal"), **options)])
    script = "before = memory(); loader = make(1, threads=1); drain(loader); report(memory('VmHWM') - before)"
    assert measure(script, path)[0] < 32 * MB


def test_the_index_costs_at_most_16_bytes_a_record(tmp_path):
    path = numbered_rec(tmp_path, 2)
    offset = offsets_of(path)[1]
    path.with_suffix(".idx").write_text("".join(f"{2**40 - 3 * key}\t{offset}\n" for key in range(200_000)))
    tracemalloc.start()
    try:
        loader = recio.Loader(path, 2, shuffle=True)
        assert tracemalloc.get_traced_memory()[0] < 16 * len(loader.dataset) + 50_000
    finally:
        tracemalloc.stop()


@pytest.mark.parametrize("labels", ["vector", "boxes"])
def test_wide_labels_are_within_the_bound(tmp_path, labels):
    label = [2, 5, *[1, 0.1, 0.1, 0.9, 0.9] * 4368]
    path = write_rec(tmp_path / "a.rec", [jpeg(0, 8, 8)] * 1024, [label] * 1024)
    grown, stated, counted = measure(
        f"""
        before = memory()
        loader = recio.Loader(sys.argv[1], 512, labels="{labels}", threads=1)
        stated = loader.memory_bound
        drain(loader); drain(loader); drain(loader)
        report(memory("VmHWM") - before, stated, loader.memory_bound)
        """,
        path,
    )
    assert 3 * 512 * 4 * len(label) < grown < stated == counted


def test_a_rare_wide_label_is_counted_once_it_is_seen(tmp_path):
    labels = [[0] * (50_000 if key == 150 else 2) for key in range(200)]
    loader = recio.Loader(
        write_rec(tmp_path / "a.rec", [jpeg(0, 8, 8)] * 200, labels), 100, labels="vector", prefetch=1
    )
    before, bounds = loader.memory_bound, [loader.memory_bound for _ in loader]
    assert bounds[0] == before
    assert bounds[1] - before > 3 * 100 * 4 * 50_000


@pytest.mark.parametrize("kind", ["ClassBalanced", "PK", "own", "keys"])
def test_the_bound_grows_with_all_that_is_kept_for_each_record(tmp_path, kind):
    path, count = numbered_rec(tmp_path, 2), 400_000
    offsets, readings = offsets_of(path), []
    for records in (count, 2 * count):
        path.with_suffix(".idx").write_text("".join(f"{key}\t{offsets[key % 2]}\n" for key in range(records)))
        samplers = {
            "ClassBalanced": recio.samplers.ClassBalanced(),
            "PK": recio.samplers.PK(2, 1),
            "own": range(records),
        }
        tracemalloc.start()
        try:
            with recio.Loader(path, 2, sampler=samplers.get(kind), threads=1) as loader:
                assert kind != "keys" or len(loader.dataset.keys) == records
                next(iter(loader))
                readings.append((tracemalloc.get_traced_memory()[kind != "keys"], loader.memory_bound))
        finally:
            tracemalloc.stop()
    (small, small_bound), (large, large_bound) = readings
    assert 15 * count < large - small < large_bound - small_bound + 50_000


def test_the_default_prefetch_grows_with_the_threads_for_each_row(rec111):
    def prefetch(batch_size, threads, side=32):
        return recio.Loader(
            rec111, batch_size, transform=[recio.transforms.CenterCrop(side)], threads=threads
        )._config.prefetch

    assert [prefetch(256, 2), prefetch(256, 64), prefetch(64, 64), prefetch(1, 1024)] == [3, 12, 48, 1024]
    assert prefetch(2, 16, side=2048) == 21  # 32 MB of batches for each thread


HUGE_IMAGE_USERS = {
    "decode": "list(ThreadPoolExecutor(4).map(lambda record: recio.decode(record.data, crop=(0, 0, 8, 8)), dataset))",
    "mx": "next(mx.io.ImageRecordIter(path_imgrec=path, data_shape=(3, 8, 8), batch_size=4, inter_method=2, "
    "preprocess_threads=4, prefetch_buffer=1))",
    "a callable": "next(iter(recio.Loader(path, 4, threads=4, prefetch=1, transform=[decode_huge, T.CenterCrop(8)])))",
}


@pytest.mark.parametrize("user", HUGE_IMAGE_USERS)
def test_huge_images_take_turns_outside_the_workers_own_path_too(tmp_path, user):
    pixels = 5900 * 5900
    huge = for_pillow(encode(Image.new("RGB", (5900, 5900), "teal"), progressive=True, subsampling=0))
    path = write_rec(tmp_path / "huge.rec", [jpeg(0) if user == "a callable" else huge] * 4)
    (tmp_path / "huge.rec.jpg").write_bytes(huge)
    [grown] = measure(
        f"""
        import cv2, logging
        from concurrent.futures import ThreadPoolExecutor
        from recio import mx
        logging.disable()
        path = sys.argv[1]
        dataset, before = recio.RecordFile(path), memory()
        def decode_huge(image):
            return recio.decode(open(path + ".jpg", "rb").read(), crop=(0, 0, 8, 8))
        {HUGE_IMAGE_USERS[user]}
        report(memory("VmHWM") - before)
        """,
        path,
    )
    assert 4 * pixels < grown < 4 * 32 * MB + 16 * pixels


def test_views_of_large_images_stay_within_the_bound(tmp_path):
    path = write_rec(tmp_path / "a.rec", [jpeg(0, 1600, 1200)] * 48)
    before, bound, plain, peak = measure(
        """
        before = memory()
        view = [T.RandomResizedCrop(320), T.RandAugment(interpolation="bicubic"), T.Normalize(0, 1)]
        loader = recio.Loader(sys.argv[1], 4, transform=[T.Views([view] * 10)], threads=2, prefetch=2)
        drain(loader)
        report(before, loader.memory_bound, make(4, threads=2, prefetch=2).memory_bound, memory("VmHWM"))
        """,
        path,
    )
    assert peak - before < bound
    assert bound - plain > 0.95 * 4 * 4 * 10 * 3 * 320 * 320 * 4


def test_warps_in_a_row_reuse_their_memory(tmp_path):
    side = 3000
    [rise] = measure(
        """
        before = memory("VmHWM")
        steps = [T.RandomRotation(30, "bilinear") for _ in range(16)] + [T.Resize((8, 8))]
        drain(recio.Loader(sys.argv[1], 1, transform=steps, threads=1))
        report(memory("VmHWM") - before)
        """,
        write_rec(tmp_path / "a.rec", [encode(Image.new("RGB", (side, side)))]),
    )
    assert 3 * side**2 < rise < 16 * side**2
