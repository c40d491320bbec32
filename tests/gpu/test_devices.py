"""Which GPU the loader uses, and that it leaves the others alone."""

from concurrent.futures import ThreadPoolExecutor

import pytest

import recio
from tests.gpu.bed import AUGMENT, assert_same_batches, cupy


def on_a_new_thread(function):
    """It has no context, like a process that has not used a GPU yet."""
    with ThreadPoolExecutor(1) as thread:
        return thread.submit(function).result()


def test_the_second_gpu(rec111):
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two GPUs")
    loader = recio.Loader(rec111, 50, device="cuda", transform=AUGMENT)
    with cupy.cuda.Device(1):
        batches = list(loader)
    batches += loader
    assert_same_batches(batches, rec111, 50, epochs=2, transform=AUGMENT)
    batches += recio.Loader(rec111, 50, device="cuda:1")
    assert ({batch.images.device.id for batch in batches}, cupy.cuda.runtime.getDevice()) == ({1}, 0)


@pytest.mark.parametrize("look", [lambda loader: next(iter(loader)), list], ids=["a batch", "an epoch"])
def test_a_look_before_the_rank_has_chosen_its_gpu(rec111, look):
    if cupy.cuda.runtime.getDeviceCount() < 2:
        pytest.skip("needs two GPUs")
    look(loader := recio.Loader(rec111, 50, device="cuda"))
    with cupy.cuda.Device(1):
        assert {batch.images.device.id for batch in loader} == {1}


def test_an_old_cupy_is_refused_at_once(rec111, monkeypatch):
    monkeypatch.setattr(cupy, "__version__", "13.6.0")
    with pytest.raises(recio.RecioError, match=r"needs cupy 14\.2 or later, and this is 13\.6\.0"):
        recio.Loader(rec111, 50, device="cuda")


def test_a_loader_on_the_second_gpu_makes_no_context_on_the_first(rec111, stand_in):
    loader, before = recio.Loader(rec111, 50, device="cuda:1", transform=AUGMENT), stand_in["calls_on_0"]

    def load():
        return {batch.images.device.id for batch in loader}, cupy.cuda.runtime.getDevice()

    assert on_a_new_thread(load) == ({1}, 0)
    on_a_new_thread(loader.close)
    assert stand_in["calls_on_0"] == before


def test_each_batch_may_be_fetched_by_a_new_thread(rec111):
    last = cupy.cuda.runtime.getDeviceCount() - 1
    for device in {0, last}:
        batches = iter(recio.Loader(rec111, 50, device=f"cuda:{device}", transform=AUGMENT))
        assert_same_batches([on_a_new_thread(batches.__next__) for _ in range(3)], rec111, 50, transform=AUGMENT)


def test_a_wrong_device_number(rec111):
    with pytest.raises(recio.RecioError, match=r"no cuda:99.*numbered from 0"):
        next(iter(recio.Loader(rec111, 2, device="cuda:99")))
