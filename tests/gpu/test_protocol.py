"""The right bytes, whatever the consumer's stream is doing."""

import inspect
import textwrap
import time

import pytest

import recio
from recio import mx
from recio import transforms as T
from recio._cuda.scheduler import CudaScheduler
from recio._cuda.staging import Staging
from tests.gpu.bed import AUGMENT, assert_same_batches, cupy, queue_slow_work
from tests.helpers import GOLDEN, jpeg, write_masked, write_rec


def hold_everything(path, stream, **options):
    """Reads nothing until the loader has closed, and queues slow work before each batch."""
    with stream:
        with recio.Loader(path, 10, device="cuda", **options) as loader:
            batches = []
            for _ in range(2):
                for batch in loader:
                    batches.append(batch)
                    queue_slow_work()
        assert_same_batches(batches, path, 10, epochs=2, **options)


@pytest.mark.parametrize("prefetch", [1, 2, 8])
@pytest.mark.parametrize("side_stream", [False, True])
@pytest.mark.parametrize("transform", [[], AUGMENT], ids=["copy", "kernel"])
def test_held_batches_behind_slow_work(rec111, schedule, prefetch, side_stream, transform):
    stream = cupy.cuda.Stream(non_blocking=True) if side_stream else cupy.cuda.Stream.null
    hold_everything(rec111, stream, shuffle=True, prefetch=prefetch, transform=transform)


def test_the_consumer_may_change_streams_and_drop_batches(rec111, schedule):
    streams = [cupy.cuda.Stream(non_blocking=True) for _ in range(2)]
    batches = iter(recio.Loader(rec111, 10, device="cuda", transform=AUGMENT))
    for step, expected in enumerate(recio.Loader(rec111, 10, transform=AUGMENT)):
        with streams[step % 2]:
            queue_slow_work()
            batch = next(batches)
            if step % 3 == 0:
                assert batch.images.get().tobytes() == expected.images.tobytes()


@pytest.mark.parametrize(
    ("owner", "method", "wait"),
    [
        (Staging, "copy_in", "self._stream.wait_event(slot.consumed)"),
        (Staging, "copy_in", "self._copied.record(self._stream)"),
        (Staging, "copy_in", "self._copied.synchronize()"),
        (Staging, "release", "slot.consumed.synchronize()"),
        (CudaScheduler, "_copy_out", "arrival.slot.consumed.record(stream)"),
    ],
)
def test_removing_any_wait_is_noticed(rec111, stand_in, monkeypatch, owner, method, wait):
    source = textwrap.dedent(inspect.getsource(getattr(owner, method)))
    assert source.count(wait) == 1
    namespace = dict(vars(inspect.getmodule(owner)))
    exec(source.replace(wait, "pass"), namespace)
    monkeypatch.setattr(owner, method, namespace[method])
    with pytest.raises(AssertionError, match=r"images|labels|mask"):
        # With a sampler no third epoch is made ahead, whose copies would finish the reads before `close` has to.
        hold_everything(rec111, cupy.cuda.Stream(non_blocking=True), transform=AUGMENT, sampler=range(111))


@pytest.mark.parametrize(
    "options",
    [
        {"labels": "vector"},
        {"labels": "boxes"},
        {"labels": "boxes", "label_width": 9},
        {"labels": "vector", "last_batch": "partial"},
    ],
    ids=str,
)
def test_labels_of_every_kind(options):
    path, options = GOLDEN / "det/plain.rec", {"transform": AUGMENT, **options}
    assert_same_batches(list(recio.Loader(path, 4, device="cuda", **options)), path, 4, **options)


@pytest.mark.parametrize("last_batch", ["pad", "partial"])
def test_maps_and_meta(tmp_path, last_batch):
    path = write_masked(tmp_path / "a.rec", 11)
    options = {
        "transform": [T.Pad(9), *AUGMENT],
        "labels": "segmentation",
        "label_fill": -100,
        "last_batch": last_batch,
    }
    batches = list(recio.Loader(path, 4, device="cuda", meta=True, **options))
    assert_same_batches(batches, path, 4, **options)
    assert {str(batch.labels.dtype) for batch in batches} == {"int64"}
    assert all(batch.meta == [{"n": key} for key in batch.keys] for batch in batches)


def test_slow_storage(rec111, monkeypatch):
    with monkeypatch.context() as patched:
        patched.setattr(recio._loader, "is_slow", lambda catalog: True)
        loader = recio.Loader(rec111, 10, device="cuda", shuffle="stream")
    assert_same_batches([*loader, *loader], rec111, 10, epochs=2, shuffle="stream")
    assert loader.stats()["requests"] > 0


def test_a_label_too_long_for_the_staging_memory(tmp_path):
    path = write_rec(tmp_path / "a.rec", [jpeg(0)], [list(range(5000))])
    with pytest.raises(recio.RecioError, match=r"key 0.*label_width"):
        list(recio.Loader(path, 1, device="cuda", labels="vector"))
    assert next(iter(recio.Loader(path, 1, device="cuda", labels="vector", label_width=5000))).labels.shape == (1, 5000)


def test_errors_and_skips_arrive_in_order(tmp_path):
    path = write_rec(tmp_path / "a.rec", [b"" if seed == 9 else jpeg(seed) for seed in range(20)])
    batches = iter(recio.Loader(path, 2, device="cuda", prefetch=8))
    assert [next(batches).keys[0] for _ in range(4)] == [0, 2, 4, 6]
    with pytest.raises(recio.DecodeError, match="key 9"):
        next(batches)
    assert_same_batches(list(recio.Loader(path, 4, device="cuda", on_error="skip")), path, 4, on_error="skip")


def test_resume_and_samplers(rec111):
    options = {"sampler": list(range(100, 0, -3)), "transform": AUGMENT}
    with recio.Loader(rec111, 10, device="cuda", **options) as loader:
        batches = iter(loader)
        first = next(batches)
        loader.load_state_dict(loader.state_dict())
        assert_same_batches([first, *loader, *loader], rec111, 10, epochs=2, **options)


def test_next_waits_for_nothing_and_the_feeder_waits_for_the_consumer(rec111, stand_in):
    def settle():
        calls = -1
        while calls != (calls := stand_in["calls"]):
            time.sleep(0.2)

    with recio.Loader(rec111, 10, device="cuda") as loader:
        batches = iter(loader)
        next(batches)
        settle()
        waits, copied = stand_in["host_waits"], stand_in["bytes_to_device"]
        next(batches)
        settle()
        assert stand_in["host_waits"] == waits + 1  # the feeder's, for the one slot that became free
        assert 10 * 3 * 32 * 40 < stand_in["bytes_to_device"] - copied < 11 * 3 * 32 * 40


@pytest.mark.parametrize("options", [{}, {"inter_method": 2}, {"dtype": "int8"}], ids=str)
def test_image_record_iter(rec111, options):
    options = {
        "path_imgrec": rec111,
        "data_shape": (3, 9, 11),
        "batch_size": 50,
        "rand_crop": True,
        "mean_r": 99,
        **options,
    }
    for on_gpu, on_cpu in zip(
        mx.io.ImageRecordIter(device="cuda", **options), mx.io.ImageRecordIter(**options), strict=True
    ):
        assert on_gpu.data[0].get().tobytes() == on_cpu.data[0].tobytes()
        assert (on_gpu.label[0].get().tolist(), on_gpu.pad) == (on_cpu.label[0].tolist(), on_cpu.pad)


def test_a_stream_that_the_user_has_set_stays_current(rec111):
    stream = cupy.cuda.Stream(non_blocking=True).use()
    try:
        for _ in recio.Loader(rec111, 50, device="cuda", transform=AUGMENT):
            assert cupy.cuda.get_current_stream() is stream
    finally:
        cupy.cuda.Stream.null.use()
