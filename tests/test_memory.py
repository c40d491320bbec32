"""Memory is bounded and flat. Each measurement has a process of its own."""

import json
import textwrap
import tracemalloc

import pytest
from PIL import Image

import recio
from recio._engine import scheduler
from tests.helpers import encode, jpeg, numbered_rec, offsets_of, run_script, write_rec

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
    """Both decoders, label vectors and a bad record."""
    images = [jpeg(seed, 100 + seed, 120, progressive=seed % 8 == 0) for seed in range(70)] + [b"bad"]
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
        loader = make(threads=1, dtype="float32")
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
    huge = encode(Image.new("RGB", (7000, 7000), "teal"), progressive=True, subsampling=0)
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


def test_a_huge_baseline_jpeg_fits_the_scratch(tmp_path):
    path = write_rec(tmp_path / "huge.rec", [encode(Image.new("RGB", (9000, 9000), "teal"))])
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
