import gc
import os

import pytest

# Or JAX would take three quarters of the GPU from the other tests.
os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
pytest.register_assert_rewrite("tests.gpu.bed")

from tests.gpu import bed  # noqa: E402


def pytest_terminal_summary(terminalreporter):
    terminalreporter.write_line(
        f"CuPy {bed.cupy.__version__} ran on {'the stand-in, NOT a GPU' if bed.stand_in else 'a GPU'}"
    )


@pytest.fixture
def stand_in():
    if not bed.stand_in:
        pytest.skip("needs the stand-in's counters and faults")
    gc.collect()
    bed.cupy.get_default_memory_pool().free_all_blocks()
    return bed.stand_in


@pytest.fixture(params=[("lazy", 0), ("eager", 0), ("random", 1), ("random", 2)] if bed.stand_in else [None], ids=str)
def schedule(request):
    if request.param:
        bed.stand_in.schedule(*request.param)
    yield
    if request.param:
        bed.stand_in.schedule("lazy")


@pytest.fixture
def torch():
    torch = pytest.importorskip("torch")
    if not bed.stand_in and not torch.cuda.is_available():
        pytest.skip("needs a CUDA build of PyTorch")
    return torch


@pytest.fixture(autouse=True)
def one_seed(monkeypatch):
    """These tests compare a loader on the GPU with its twin on the CPU."""
    monkeypatch.setattr("recio._order.epochs.draw_seed", lambda: 0)
