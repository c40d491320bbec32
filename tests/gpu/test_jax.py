"""JAX batches on the GPU."""

import importlib
import types
import weakref

import numpy as np
import pytest

import recio
from recio._cuda.user_arrays import JaxArrays
from tests.gpu.bed import AUGMENT, assert_same_batches, cupy, queue_slow_work
from tests.helpers import write_masked

jax = pytest.importorskip("jax")
host_jax = importlib.import_module("tests.gpu.host_jax")


@pytest.fixture
def backends():
    with host_jax.jax_backends() as backends:
        if "gpu" not in backends:
            pytest.skip("needs a CUDA build of JAX")
        yield backends


def first_batch(path, device="cuda"):
    return next(iter(recio.Loader(path, 4, device=device, framework="jax")))


def assert_a_jitted_step_takes(batch, gpu):
    total = jax.jit(lambda *arrays: sum(array.sum() for array in arrays))(*batch, batch.mask, batch.lengths)
    assert total.devices() == {gpu}


@pytest.mark.parametrize("dtype", ["float32", "bfloat16"])
def test_batches_equal_the_cpus(rec111, backends, dtype):
    options = {"transform": AUGMENT, "labels": "vector", "dtype": dtype}
    batches = list(recio.Loader(rec111, 10, device="cuda", framework="jax", **options))
    assert_same_batches(batches, rec111, 10, fetch=np.asarray, **options)


def test_maps_are_jaxs_integers(tmp_path, backends):
    path = write_masked(tmp_path / "a.rec", 5)
    batches = list(recio.Loader(path, 2, device="cuda", framework="jax", labels="segmentation"))
    assert_same_batches(
        batches,
        path,
        2,
        fetch=lambda array: np.asarray(array, np.int64 if array.dtype == "int32" else None),
        labels="segmentation",
    )


def test_a_jitted_step_takes_every_array(rec111, backends):
    batch = first_batch(rec111)
    assert_a_jitted_step_takes(batch, backends["gpu"][0])
    assert batch.lengths.devices() == {jax.local_devices(backend="cpu")[0]}


def test_jax_without_its_cpu_backend(rec111, stand_in, backends):
    del backends["cpu"]
    assert_a_jitted_step_takes(first_batch(rec111, "cuda:1"), backends["gpu"][1])


def test_the_device_is_jaxs_default(rec111, backends):
    if len(backends["gpu"]) < 2:
        pytest.skip("needs two GPUs")
    with jax.default_device(backends["gpu"][1]):
        assert first_batch(rec111).images.devices() == {backends["gpu"][1]}
    with cupy.cuda.Device(1), jax.default_device("cpu"):
        assert first_batch(rec111).images.devices() == {backends["gpu"][0]}


def test_a_rank_uses_the_gpu_that_jax_gave_it(rec111, stand_in, backends):
    del backends["gpu"][0]  # as jax.distributed.initialize does under SLURM and MPI
    assert first_batch(rec111).images.devices() == set(backends["gpu"])
    with pytest.raises(recio.RecioError, match=r"only cuda:1 .* not cuda:0"):
        first_batch(rec111, "cuda:0")


def test_a_cpu_build_is_refused(rec111, stand_in):
    with pytest.raises(recio.RecioError, match="cannot use a GPU"):
        first_batch(rec111)


@pytest.mark.parametrize("waits", [True, False])
def test_jax_gets_finished_data(rec111, stand_in, backends, monkeypatch, waits):
    if not waits:
        finish, no_wait = JaxArrays.finish, types.SimpleNamespace(synchronize=lambda: None)
        monkeypatch.setattr(JaxArrays, "finish", lambda self, arrays, filled: finish(self, arrays, no_wait))
    queue_slow_work()
    [batch] = recio.Loader(rec111, 111, device="cuda", framework="jax")
    assert (batch.labels.tolist() == list(range(111))) == waits
    assert isinstance(batch.images, jax.Array)


def test_next_does_not_wait_for_the_copy_but_its_source_does(rec111, backends, monkeypatch):
    class Queued:
        """A copy behind a training step that has not ended."""

        def __init__(self, source, copy):
            self.has_run = False

        def is_ready(self):
            return self.has_run

        def block_until_ready(self):
            self.has_run = True
            waits.append(self)

    def from_dlpack(array):
        sources.append(weakref.ref(array))

    waits, sources = [], []
    monkeypatch.setattr(jax.dlpack, "from_dlpack", from_dlpack)
    monkeypatch.setattr(jax.numpy, "array", Queued)
    with recio.Loader(rec111, 4, device="cuda", framework="jax") as loader:
        batches = iter(loader)
        for _ in range(3):
            next(batches)
        assert (waits, [source() is not None for source in sources]) == ([], [True] * 9)
        next(batches)
        assert (len(waits), [source() is not None for source in sources]) == (1, [False] * 3 + [True] * 9)
    assert (len(waits), any(source() is not None for source in sources)) == (4, False)


def test_lists_of_images(rec111, backends):
    [batch] = recio.Loader(rec111, 111, device="cuda", framework="jax", stack=False)
    [expected] = recio.Loader(rec111, 111, stack=False)
    assert [image.tolist() for image in batch.images] == [image.tolist() for image in expected.images]
