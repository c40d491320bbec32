"""Running out of memory is an error that says so, and the loader works again when there is some."""

import ctypes
import itertools
import os

import numpy as np
import pytest
from PIL import Image

import recio
from recio import _loader
from recio import transforms as T
from recio._tools.check import check
from tests.faults.child import assert_threads_end, in_child, memory_capped
from tests.helpers import encode, for_pillow, jpeg, write_masked, write_rec

pytestmark = pytest.mark.slow


def assert_blames_memory(error):
    assert isinstance(error, MemoryError) or "memory" in str(error).lower() or "cannot start" in str(error), error
    assert not isinstance(error, recio.DecodeError | recio.FormatError), error


def survive_each_failure(loader, failing_calls):
    [expected] = loader
    countdown, failures = ctypes.c_int.in_dll(ctypes.CDLL(failing_calls), "allocations_until_failure"), 0
    for number in itertools.count(1):
        loader._scheduler.stop()
        countdown.value = number
        try:
            [batch] = loader
        except (recio.RecioError, MemoryError) as error:
            assert_blames_memory(error)
            failures += 1
        else:
            break
    assert (countdown.value, failures > 10, batch.pad) == (1, True, 0)
    return expected, batch


@in_child
def test_any_allocation_of_the_core_may_fail(tmp_path, failing_calls):
    images = [jpeg(0), for_pillow(jpeg(1)), encode(Image.new("RGB", (2500, 2500), "teal"))]  # outgrows the arena
    path = write_rec(tmp_path / "a.rec", images, [[1, 2]] * 3)
    steps = [T.RandomSolarize(9, p=1), T.CenterCrop(20), np.flipud]
    loader = recio.Loader(path, 3, transform=steps, labels="vector", on_error="skip", threads=2, sampler=range(3))
    expected, batch = survive_each_failure(loader, failing_calls)
    assert np.array_equal(batch.images, expected.images)


@in_child
def test_so_may_those_for_maps_and_meta(tmp_path, failing_calls):
    steps = [T.Pad(1), lambda image, segmentation: (image, segmentation), T.CenterCrop(20)]
    loader = recio.Loader(
        write_masked(tmp_path / "a.rec", 3),
        3,
        transform=steps,
        labels="segmentation",
        meta=True,
        threads=2,
        sampler=range(3),
    )
    expected, batch = survive_each_failure(loader, failing_calls)
    assert (batch.meta, batch.labels.tolist()) == (expected.meta, expected.labels.tolist())


@pytest.mark.parametrize("fetches", [False, True], ids=["cached", "slow"])
@in_child
def test_under_any_cap_on_memory(data, fetches):
    _loader.is_slow = lambda catalog: fetches
    loader = data.loader(20_000, threads=3, sampler=range(40), last_batch="partial")
    failures = 0
    for megabytes in range(2, 290 if fetches else 200, 3):
        try:
            with memory_capped(megabytes << 20):
                batches = iter(loader)
                batch = next(batches)
        except (recio.RecioError, MemoryError) as error:
            assert_blames_memory(error)
            failures += 1
        else:
            assert data.true_keys([batch]) == data.keys
        loader._scheduler and loader._scheduler.stop()
        assert_threads_end()
    assert 10 < failures < (90 if fetches else 60)


@in_child
def test_repair_does_not_drop_a_record_for_lack_of_memory(tmp_path):
    path = write_rec(
        tmp_path / "a.rec", [jpeg(0), for_pillow(encode(Image.new("RGB", (7000, 7000), "teal"), progressive=True))]
    )
    outcomes = set()
    for megabytes in range(120, 720, 120):
        try:
            with memory_capped(megabytes << 20):
                outcomes.add(check(path, repair=tmp_path / "b.rec", threads=1, force=True).repaired)
        except MemoryError:
            outcomes.add("out of memory")
    assert outcomes <= {"out of memory", 2}, outcomes
    assert "out of memory" in outcomes
    assert not [name for name in os.listdir(tmp_path) if name.endswith(".partial")]
