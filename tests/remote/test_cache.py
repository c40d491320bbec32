"""The disk cache never changes a byte, and never outgrows its size."""

import os
import pickle
import random
import shutil
import subprocess
import sys
import time

import numpy as np
import pytest

import recio
from recio._storage.disk_cache import BLOCK_BYTES, DiskCache
from tests.remote.data import epoch_of, write_padded


@pytest.fixture
def cache(tmp_path):
    return tmp_path / "a cache"


def size_of(cache):
    return sum(path.stat().st_size for path in cache.iterdir())


@pytest.mark.parametrize("shuffle", [True, "stream"])
@pytest.mark.parametrize("cache_bytes", [None, 22 << 20])
def test_another_job_fetches_nothing_again(url, folder, server, cache, shuffle, cache_bytes):
    for most in (1.01 * (folder / "train.rec").stat().st_size, 1000):
        server.requests.clear()
        dataset = pickle.loads(pickle.dumps(recio.RecordFile(url, cache=cache, cache_bytes=cache_bytes)))
        assert epoch_of(dataset, shuffle=shuffle) == epoch_of(folder, shuffle=shuffle)
        assert server.bytes_sent(".rec") < most


def test_a_block_stored_just_after_a_miss_is_not_downloaded_again(cache, monkeypatch):
    data = np.random.default_rng(0).integers(0, 256, BLOCK_BYTES, np.uint8)
    blocks, downloads, load = DiskCache(cache, 2 << 20), [], DiskCache._load

    def download(into, offset):
        downloads.append(offset)
        into[:] = data

    def load_and_be_overtaken(self, block):
        monkeypatch.undo()
        is_there = load(self, block)
        blocks.read_into("a", len(data), np.empty(10, np.uint8), 0, download)
        return is_there

    monkeypatch.setattr(DiskCache, "_load", load_and_be_overtaken)
    blocks.read_into("a", len(data), got := np.empty(10, np.uint8), 10, download)
    assert (got.tolist(), downloads) == (data[10:20].tolist(), [0])


def test_a_smaller_size_shrinks_it(url, folder, cache):
    for cache_bytes in (300 << 20, 2 << 20):
        assert epoch_of(recio.RecordFile(url, cache=cache, cache_bytes=cache_bytes)) == epoch_of(folder)
        assert 0 < size_of(cache) <= cache_bytes


def test_a_new_version_is_not_served_from_it(url, folder, cache):
    epoch_of(recio.RecordFile(url, cache=cache))
    for name in ("rec", "rix"):
        shutil.copy(
            write_padded(folder.parent / f"{name}.rec", 1000, 20_000, classes=7).with_suffix(f".{name}"),
            folder / f"train.{name}",
        )
    assert epoch_of(recio.RecordFile(url, cache=cache)) == epoch_of(folder)


@pytest.mark.parametrize("seed", range(4))
def test_any_damage_is_only_a_miss(cache, seed):
    chance, data = random.Random(seed), np.random.default_rng(0).integers(0, 256, 9 * BLOCK_BYTES + 77, np.uint8)
    blocks = DiskCache(cache, 2 << 20)

    def download(into, offset):
        into[:] = data[offset : offset + len(into)]

    for _ in range(150):
        offset = chance.randrange(len(data))
        into = np.empty(chance.randint(1, min(len(data) - offset, 3 * BLOCK_BYTES)), np.uint8)
        blocks.read_into("a", len(data), into, offset, download)
        assert np.array_equal(into, data[offset : offset + len(into)])
        [path] = cache.iterdir()
        content = bytearray(path.read_bytes())
        one, other = (chance.randrange(len(content) // 16388) * 16388 + 4096 for _ in range(2))
        match chance.randrange(4):
            case 0:
                content[chance.randrange(len(content))] ^= 1
            case 1:
                del content[chance.randrange(len(content)) :]
            case 2:
                content[one : one + 16388] = content[other : other + 16388]  # an intact piece in another's place
            case 3:
                content[:16], content[16:32] = content[16:32], content[:16]
        path.write_bytes(content)


def test_jobs_that_share_it_may_be_killed_at_any_moment(url, folder, cache):
    script = """
import sys, recio
from tests.remote.data import epoch_of
dataset, expected = recio.RecordFile(sys.argv[1], cache=sys.argv[2], cache_bytes=8 << 20), epoch_of(sys.argv[3])
print(flush=True)
while epoch_of(dataset) == expected: ...
"""
    jobs = [
        subprocess.Popen([sys.executable, "-c", script, url, cache, folder], stdout=subprocess.PIPE) for _ in range(3)
    ]
    for job in jobs:
        with job:
            job.stdout.readline()
            time.sleep(0.5)
            is_running = job.poll() is None
            job.kill()
        assert is_running
    assert size_of(cache) <= 8 << 20
    assert epoch_of(recio.RecordFile(url, cache=cache, cache_bytes=8 << 20)) == epoch_of(folder)


def test_a_cache_that_cannot_be_written_is_done_without(url, folder, cache, caplog):
    dataset = recio.RecordFile(url, cache=cache)
    os.rmdir(cache)
    assert epoch_of(dataset) == epoch_of(folder)
    assert caplog.text.count("cannot be written") == 1
    with pytest.raises(recio.RecioError, match="cannot be used as a cache"):
        recio.RecordFile(url, cache=folder / "train.rec")
