"""`make bench-quick`: the pixel check, then epochs of recio and of cropped libjpeg-turbo in turns."""

import functools
import statistics
import time
from pathlib import Path
from types import ModuleType

import pytest
from pytest_benchmark.fixture import BenchmarkFixture

from benchmarks import pixels
from benchmarks.datasets import RECORDS
from benchmarks.loaders import recio_bare, recio_rix, turbo_crop
from benchmarks.workloads import WORKLOADS, Epochs, Job

pytestmark = pytest.mark.usefixtures("peer_versions")

_ROUNDS = 3


@functools.cache
def _fault(loader: ModuleType, job: Job) -> str | None:
    return pixels.find_fault(loader.open_loader, job)


def _warmed_up(epoch: Epochs) -> Epochs:
    """A loader that waited for its turn has batches ready, so the epoch before the timed one is thrown away."""
    sum(1 for _ in epoch())
    return epoch


def _count_images(epoch: Epochs) -> int:
    return sum(len(images) for images in epoch())


@pytest.mark.parametrize("loader", [recio_rix, recio_bare, turbo_crop], ids=["rix", "bare", "peer"])
@pytest.mark.parametrize("normalized", [False, True], ids=["uint8", "normalised"])
@pytest.mark.parametrize("workload", WORKLOADS)
def test_pixels(checks: Path, workload: str, normalized: bool, loader: ModuleType) -> None:
    assert _fault(loader, Job(checks, workload, normalized)) is None


@pytest.mark.parametrize("contender", [recio_rix, recio_bare], ids=["rix", "bare"])
@pytest.mark.parametrize("workload", WORKLOADS)
def test_epoch(
    benchmark: BenchmarkFixture,
    capsys: pytest.CaptureFixture[str],
    data: Path,
    checks: Path,
    peer_versions: str,
    workload: str,
    contender: ModuleType,
) -> None:
    for loader in (contender, turbo_crop):
        if fault := _fault(loader, Job(checks, workload)):
            pytest.fail(f"{loader.__name__} is not ranked: {fault}", pytrace=False)
    job = Job(data, workload)
    own, peer = contender.open_loader(job), turbo_crop.open_loader(job)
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
    ratio = benchmark.extra_info["over_cropped_libjpeg_turbo"] = (
        statistics.median(peer_seconds) / benchmark.stats["median"]
    )
    with capsys.disabled():
        rate = RECORDS / benchmark.stats["median"]
        print(f"\n{benchmark.name}: {rate:,.0f} images/s, {ratio:.2f} times the cropped pool ({peer_versions})")
