"""PyTorch and JAX on the GPU. Only real hardware can run them; the stand-in checks recio's side alone."""

import types

import jax
import numpy as np
import pytest
import torch

import recio
from recio._cuda.user_arrays import JaxArrays
from tests.gpu.bed import assert_same_batches, cupy, queue_slow_work
from tests.gpu.test_protocol import AUGMENT


def fetch_torch(tensor):
    return tensor.cpu().numpy()


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU and a CUDA build of PyTorch")
def test_torch_on_a_side_stream(rec111):
    with torch.cuda.stream(torch.cuda.Stream()):
        loader = recio.Loader(rec111, 10, device="cuda", framework="torch", transform=AUGMENT)
        batches = [(torch.cuda._sleep(5_000_000), batch)[1] for batch in loader]
        assert_same_batches(batches, rec111, 10, fetch=fetch_torch, transform=AUGMENT)


@pytest.mark.skipif(not torch.cuda.is_available(), reason="needs a GPU and a CUDA build of PyTorch")
def test_graph_capture_while_paused(rec111):
    loader = recio.Loader(rec111, 10, device="cuda", framework="torch", transform=AUGMENT)
    for images, _ in loader:
        graph = torch.cuda.CUDAGraph()
        with loader.paused(), torch.cuda.graph(graph):
            doubled = images * 2
        graph.replay()
        assert torch.equal(doubled, images * 2)


def test_jax(rec111):
    if jax.default_backend() != "gpu":
        pytest.skip("needs a GPU and a CUDA build of JAX")
    options = {"transform": AUGMENT, "labels": "vector"}
    batches = list(recio.Loader(rec111, 10, device="cuda", framework="jax", **options))
    assert_same_batches(batches, rec111, 10, fetch=np.asarray, **options)


@pytest.mark.parametrize("framework", ["torch", "jax"])
def test_a_cpu_build_is_refused(rec111, stand_in, framework):
    with pytest.raises(recio.RecioError, match="cannot use a GPU"):
        next(iter(recio.Loader(rec111, 2, device="cuda", framework=framework)))


def test_a_mock_torchs_allocator_and_stream_are_used(rec111, stand_in, monkeypatch):
    stream = cupy.cuda.Stream(non_blocking=True)

    def empty(shape, dtype, device):
        array = cupy.empty(shape, str(dtype).removeprefix("torch."))
        return types.SimpleNamespace(array=array, data_ptr=lambda: array.data.ptr, device=device)

    monkeypatch.setattr(torch, "empty", empty)
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.cuda, "current_device", lambda: 0)
    monkeypatch.setattr(torch.cuda, "current_stream", lambda device: types.SimpleNamespace(cuda_stream=stream.ptr))
    # With a sampler nothing is made ahead, so the feeder does not wait for the stream and thereby run it.
    batches = iter(recio.Loader(rec111, 111, device="cuda", framework="torch", transform=AUGMENT, sampler=range(111)))
    batch = next(batches)
    assert (batch.images.device, type(batch.lengths)) == ("cuda:0", torch.Tensor)
    too_early = batch.images.array.get(stream=cupy.cuda.Stream(non_blocking=True))
    assert not np.array_equal(too_early, batch.images.array.get(stream=stream))
    assert_same_batches(
        [batch], rec111, 111, fetch=lambda mock: mock.array.get(stream=stream), transform=AUGMENT, sampler=range(111)
    )


@pytest.mark.parametrize("waits", [True, False])
def test_a_mock_jax_gets_finished_data(rec111, stand_in, monkeypatch, waits):
    own_stream = cupy.cuda.Stream(non_blocking=True)
    monkeypatch.setattr(jax, "default_backend", lambda: "gpu")
    monkeypatch.setattr(jax.dlpack, "from_dlpack", lambda array: array.get(stream=own_stream))
    if not waits:
        finish, no_wait = JaxArrays.finish, types.SimpleNamespace(synchronize=lambda: None)
        monkeypatch.setattr(JaxArrays, "finish", lambda self, arrays, filled: finish(self, arrays, no_wait))
    queue_slow_work()
    [batch] = recio.Loader(rec111, 111, device="cuda", framework="jax")
    assert (batch.labels.tolist() == list(range(111))) == waits
    assert isinstance(batch.images, jax.Array)
