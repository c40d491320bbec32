"""What the loader holds, and what it says when CUDA fails."""

import time

import pytest

import recio
from recio import transforms as T
from tests.faults.child import DataSet, in_child
from tests.faults.moments import check_close, check_close_in_a_signal_handler, check_ctrl_c
from tests.gpu import bed
from tests.gpu.bed import cupy
from tests.helpers import loader_threads, run_script

NORMALIZE = [T.Normalize(0.5, 0.5)]


def test_constant_over_fifty_epochs_and_freed_by_close(rec111, stand_in):
    names = (
        "pinned_bytes",
        "pinned_allocations",
        "device_bytes",
        "device_allocations",
        "streams_made",
        "pageable_copies",
        "device_waits",
    )
    before = {name: stand_in[name] for name in (*names, "streams")}
    loader, readings = recio.Loader(rec111, 20, device="cuda", prefetch=2, transform=NORMALIZE), []
    for epoch in range(50):
        loader.set_epoch(epoch // 2)  # every other time, what was made ahead is the wrong epoch
        for batch in loader:  # noqa: B007
            pass
        readings.append({name: stand_in[name] - before[name] for name in names})
    assert all(reading == readings[0] for reading in readings)
    held = readings[0]
    assert (held["streams_made"], held["pageable_copies"], held["device_waits"]) == (1, 0, 0)
    assert 0 < held["pinned_bytes"] - 4 * 20 * 3 * 32 * 40 < 4096  # uint8 slots of exact size, and the labels
    assert held["device_bytes"] - cupy.get_default_memory_pool().total_bytes() == loader.device_memory_bound
    del batch
    loader.close()
    cupy.get_default_memory_pool().free_all_blocks()
    assert [stand_in[name] - before[name] for name in ("pinned_bytes", "device_bytes", "streams")] == [0, 0, 0]


def test_discarding_what_was_made_ahead_pins_nothing_new(tmp_path, stand_in):
    data = DataSet(tmp_path / "a.rec", 10)
    with data.loader(device="cuda") as loader:
        allocations = set()
        for epoch in range(600):
            loader.set_epoch(2 * epoch)
            assert data.true_keys(loader) == data.keys
            allocations.add(stand_in["pinned_allocations"])
    assert len(allocations) == 1


@pytest.mark.parametrize("ending", ["break", "drop"])
def test_break_and_drop_release_pinned_memory(rec111, stand_in, ending):
    before = stand_in["pinned_bytes"]
    loader = recio.Loader(rec111, 20, device="cuda")
    for _ in loader:
        assert stand_in["pinned_bytes"] > before
        if ending == "break":
            break
    if ending == "drop":
        del loader
    assert (stand_in["pinned_bytes"], loader_threads()) == (before, [])


def test_no_cuda_calls_while_paused(rec111, stand_in):
    with recio.Loader(rec111, 2, device="cuda", prefetch=8) as loader:
        batches = iter(loader)
        for _ in range(5):
            next(batches)
            with loader.paused():
                calls = stand_in["calls"]
                time.sleep(0.05)
                assert stand_in["calls"] == calls
        with loader.paused(), pytest.raises(recio.RecioError, match="paused"):
            next(batches)


@pytest.mark.parametrize(
    ("function", "status", "message"),
    [
        ("cudaGetDeviceCount", 35, "Install an NVIDIA driver"),
        ("cudaGetDeviceCount", 100, "CUDA_VISIBLE_DEVICES"),
        ("cudaGetDeviceCount", 3, "after a fork"),
        ("cudaHostAlloc", 2, "pinned memory.*Lower batch_size"),
        ("cudaMalloc", 2, "device memory.*Lower batch_size"),
        ("cudaEventSynchronize", 700, "copying a batch.*CUDA_LAUNCH_BLOCKING"),
        ("cuLaunchKernel", 700, "delivering a batch"),
    ],
)
def test_failures_are_explained(rec111, stand_in, function, status, message):
    loader = recio.Loader(rec111, 2, device="cuda", transform=NORMALIZE)
    stand_in.fail(function, status)
    try:
        with pytest.raises(recio.RecioError, match=message):
            list(loader)
    finally:
        stand_in.fail(function, 0)
    assert not loader_threads()


def test_no_room_for_the_users_batch(rec111):
    cupy.get_default_memory_pool().free_all_blocks()
    cupy.get_default_memory_pool().set_limit(1000)
    try:
        with pytest.raises(recio.RecioError, match="keep fewer batches"):
            list(recio.Loader(rec111, 100, device="cuda"))
    finally:
        cupy.get_default_memory_pool().set_limit(0)


def test_cupy_without_a_driver(rec111, stand_in):
    script = """
        import sys, recio
        try:
            next(iter(recio.Loader(sys.argv[1], 2, device="cuda")))
        except recio.RecioError as error:
            print(error)
    """
    assert "Install an NVIDIA driver" in run_script(script, rec111)


def test_fork_and_exit_in_mid_epoch(rec111):
    script = """
        import gc, os, sys, warnings, recio
        from tests.gpu.bed import stand_in
        warnings.simplefilter("ignore", DeprecationWarning)
        loader = recio.Loader(sys.argv[1], 2, device="cuda")
        batches = iter(loader)
        batch = next(batches)
        with loader.paused():  # so that no thread holds the stand-in's lock
            calls = stand_in and stand_in["calls"]
            child = os.fork()
        if child == 0:
            try:
                next(batches)
            except recio.RecioError as error:
                print("fork" in str(error))
            loader.close()
            del loader, batches
            gc.collect()
            print(calls == (stand_in and stand_in["calls"]), flush=True)
            os._exit(0)
        print(os.wait()[1], next(batches).keys[0])
    """
    assert run_script(script, rec111).split() == ["True", "True", "0", "2"]


@pytest.mark.parametrize("check", [check_ctrl_c, check_close, check_close_in_a_signal_handler])
@in_child
def test_stopping_at_any_moment(tmp_path, check):
    check(DataSet(tmp_path / "a.rec", 10), device="cuda")
    assert not bed.stand_in or bed.stand_in["pinned_bytes"] == 0
