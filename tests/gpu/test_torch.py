"""PyTorch batches on the GPU. Only real hardware can run PyTorch's own side of it."""

import sys
import types
from unittest import mock

import numpy as np
import pytest

import recio
from tests.gpu import bed
from tests.gpu.bed import AUGMENT, assert_same_batches, cupy


@pytest.mark.parametrize("dtype", ["uint8", "float32", "float16", "bfloat16"])
def test_tensors_equal_the_cpus(rec111, torch, dtype):
    from tests.gpu.host_torch import torch_device

    options = {"transform": AUGMENT[:1] if dtype == "uint8" else AUGMENT, "dtype": dtype, "framework": "torch"}
    with torch_device() as device:
        batches = list(recio.Loader(rec111, 50, device="cuda", **options))
    for actual, expected in zip(batches, recio.Loader(rec111, 50, **options), strict=True):
        for name in ("images", "labels", "mask", "lengths"):
            wanted = getattr(expected, name).to("cpu" if name == "lengths" else device)
            torch.testing.assert_close(getattr(actual, name), wanted, rtol=0, atol=0)


@pytest.mark.skipif(bool(bed.stand_in), reason="needs a GPU")
def test_torch_on_a_side_stream(rec111, torch):
    with torch.cuda.stream(torch.cuda.Stream()):
        loader = recio.Loader(rec111, 10, device="cuda", framework="torch", transform=AUGMENT)
        batches = [(torch.cuda._sleep(5_000_000), batch)[1] for batch in loader]
        assert_same_batches(batches, rec111, 10, fetch=lambda tensor: tensor.cpu().numpy(), transform=AUGMENT)


def test_a_cpu_build_is_refused(rec111, stand_in, torch):
    with pytest.raises(recio.RecioError, match="cannot use a GPU"):
        next(iter(recio.Loader(rec111, 2, device="cuda", framework="torch")))


def test_a_mock_torchs_allocator_and_stream_are_used(rec111, stand_in, monkeypatch):
    stream = cupy.cuda.Stream(non_blocking=True)

    def empty(shape, dtype, device):
        array = cupy.empty(shape, dtype)
        return types.SimpleNamespace(array=array, data_ptr=lambda: array.data.ptr, device=device)

    cuda = types.SimpleNamespace(
        is_available=lambda: True,
        current_device=lambda: 0,
        current_stream=lambda device: types.SimpleNamespace(cuda_stream=stream.ptr),
    )
    dtypes = {name: name for name in ("float32", "int64", "bool")}
    seeding = {name: mock.Mock() for name in ("get_rng_state", "set_rng_state", "default_generator")}
    monkeypatch.setitem(
        sys.modules, "torch", types.SimpleNamespace(cuda=cuda, empty=empty, from_numpy=memoryview, **dtypes, **seeding)
    )
    # With a sampler nothing is made ahead, so the feeder does not wait for the stream and thereby run it.
    batches = iter(recio.Loader(rec111, 111, device="cuda", framework="torch", transform=AUGMENT, sampler=range(111)))
    batch = next(batches)
    assert (batch.images.device, type(batch.lengths)) == ("cuda:0", memoryview)
    too_early = batch.images.array.get(stream=cupy.cuda.Stream(non_blocking=True))
    assert not np.array_equal(too_early, batch.images.array.get(stream=stream))
    assert_same_batches(
        [batch],
        rec111,
        111,
        fetch=lambda tensor: tensor.array.get(stream=stream),
        transform=AUGMENT,
        sampler=range(111),
    )
