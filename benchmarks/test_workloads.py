"""`make bench-quick`: an epoch of recio and of the simplejpeg pool, in turns, on each workload."""

import statistics
import time
from pathlib import Path

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks.datasets import RECORDS
from benchmarks.loaders import recio_bare, recio_rix, simplejpeg_pool
from benchmarks.workloads import WORKLOADS, Epochs, Job

_ROUNDS = 3


def _warmed_up(epoch: Epochs) -> Epochs:
    """A loader that waited for its turn has batches ready, so the epoch before the timed one is thrown away."""
    sum(1 for _ in epoch())
    return epoch


def _count_images(epoch: Epochs) -> int:
    return sum(len(images) for images in epoch())


@pytest.mark.parametrize("contender", [recio_rix, recio_bare], ids=["rix", "bare"])
@pytest.mark.parametrize("workload", WORKLOADS)
def test_epoch(
    benchmark: BenchmarkFixture, capsys: pytest.CaptureFixture[str], data: Path, workload: str, contender: object
) -> None:
    job = Job(data, workload)
    own, peer = contender.open_loader(job), simplejpeg_pool.open_loader(job)
    peer_seconds = []

    def take_turns() -> tuple[tuple[Epochs], dict]:
        _warmed_up(peer)
        start = time.perf_counter()
        _count_images(peer)
        peer_seconds.append(time.perf_counter() - start)
        time.sleep(0.5)  # until the pool has filled its queue and is idle
        return (_warmed_up(own),), {}

    benchmark.group = workload
    assert benchmark.pedantic(_count_images, setup=take_turns, rounds=_ROUNDS) == RECORDS
    ratio = benchmark.extra_info["over_simplejpeg"] = statistics.median(peer_seconds) / benchmark.stats["median"]
    with capsys.disabled():
        print(f"\n{benchmark.name}: {RECORDS / benchmark.stats['median']:,.0f} images/s, {ratio:.2f} times the pool")
