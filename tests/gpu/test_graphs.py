"""Capturing a CUDA graph while a loader runs."""

import time

import pytest

import recio
from tests.gpu import bed
from tests.gpu.bed import AUGMENT, cupy, queue_slow_work

OPTIONS = {"transform": AUGMENT, "prefetch": 8}


def test_cupy_captures_in_global_mode_while_paused(rec111):
    queue_slow_work()  # compiles it
    loader = recio.Loader(rec111, 10, device="cuda", **OPTIONS)
    with cupy.cuda.Stream(non_blocking=True) as stream:
        for batch, expected in zip(loader, recio.Loader(rec111, 10, **OPTIONS), strict=True):
            copy = cupy.empty_like(batch.images)
            with loader.paused():
                stream.begin_capture(cupy.cuda.runtime.streamCaptureModeGlobal)
                queue_slow_work()
                copy.data.copy_from_device_async(batch.images.data, copy.nbytes, stream)
                time.sleep(0.01)  # the feeder has a slot to fill
                graph = stream.end_capture()
            graph.launch(stream)
            assert copy.get().tobytes() == expected.images.tobytes()


@pytest.mark.skipif(bool(bed.stand_in), reason="needs a GPU")
def test_torch_captures_while_paused(rec111, torch):
    loader = recio.Loader(rec111, 10, device="cuda", framework="torch", **OPTIONS)
    for images, _ in loader:
        graph = torch.cuda.CUDAGraph()
        with loader.paused(), torch.cuda.graph(graph):
            doubled = images * 2
            time.sleep(0.01)  # the feeder has a slot to fill
        graph.replay()
        assert torch.equal(doubled, images * 2)
