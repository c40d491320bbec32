"""A remote epoch has the local one's bytes, for a bounded price."""

import contextlib
import itertools
import threading
import time
from collections import Counter

import numpy as np
import pytest

import recio
from benchmarks.lean_server import LeanServer
from recio._engine import fetch_limits, fetcher
from tests.helpers import jpeg, run_script
from tests.remote.data import CROP, digests, epoch_of, loader_of, write_padded
from tests.remote.server import Server

ORDERS = {
    "stream": {},
    "in order": {"shuffle": False},
    "blocks": {"shuffle": "blocks"},
    "full": {"shuffle": True},
    "sampler": {"shuffle": False, "sampler": recio.samplers.PK(5, 10)},
    "own sampler": {"shuffle": False, "sampler": [5, 5, 999, 0] * 30},
}


@pytest.mark.parametrize("name", ORDERS)
@pytest.mark.parametrize(("shard", "last_batch"), [(None, "partial"), ((2, 3), "pad"), ((1, 7), "drop")])
def test_every_order_gives_the_local_bytes(url, folder, name, shard, last_batch):
    options = ORDERS[name] | {"shard": shard, "last_batch": last_batch, "batch_size": 10 if "own" in name else 50}
    is_costly = name in ("full", "sampler", "own sampler")
    with (
        pytest.warns(UserWarning, match=r"two requests for each: [\d,]+ an epoch")
        if is_costly
        else contextlib.nullcontext()
    ):
        remote = loader_of(url, **options)
    with remote, loader_of(folder, **options) as local:
        for _ in range(2):
            assert digests(remote) == digests(local)
        assert remote.stats()["rix_hits"] == local.stats()["rix_hits"] > 0


@pytest.fixture(scope="module")
def large(tmp_path_factory):
    """Its order has four windows."""
    return write_padded(tmp_path_factory.mktemp("large") / "a.rec", 100_000, 1500, classes=100)


@pytest.fixture
def large_server(large):
    server = Server(large.parent)
    yield server
    server.stop()


@pytest.fixture
def last_epoch(monkeypatch):
    """Nothing follows it, so all that is fetched is its own."""
    monkeypatch.setattr("recio._order.epoch_plan.EpochPlan.and_following", lambda plan: [plan])


@pytest.mark.parametrize("ranks", [1, 2, 3, 8])
@pytest.mark.slow
def test_all_ranks_together_fetch_the_data_once(large, large_server, last_epoch, ranks):
    dataset, keys, fetched = recio.RecordFile(f"{large_server.url}/a.rec"), [], 0
    large_server.requests.clear()
    for rank in range(ranks):
        with loader_of(dataset, 500, shard=(rank, ranks)) as loader:
            keys += [batch.trim().keys for batch in loader]
            fetched += loader.stats()["bytes_fetched"]
    assert np.array_equal(np.sort(np.concatenate(keys)), dataset.keys)
    assert large_server.bytes_sent(".rec") < 1.07 * large.stat().st_size
    assert fetched == large_server.bytes_sent() - ranks * 8 * (len(dataset) + 1)  # each reads one column of the .rix
    assert len(large_server.requests) < len(dataset) / 20


def test_a_job_resumes_on_other_ranks_and_fetches_only_the_rest(large, large_server, last_epoch):
    with loader_of(large, 500, shard=(0, 2)) as first:
        assert len(list(itertools.islice(first, 80))) == 80
        state = first.state_dict()
    for rank in range(3):
        with (
            loader_of(f"{large_server.url}/a.rec", 300, shard=(rank, 3)) as remote,
            loader_of(large, 300, shard=(rank, 3)) as local,
        ):
            for loader in (remote, local):
                loader.load_state_dict(state)
            assert digests(remote) == digests(local)
    assert large_server.bytes_sent(".rec") < 0.3 * large.stat().st_size  # the last of four windows, and the filler


@pytest.mark.parametrize("steps", [CROP, [lambda image: image]], ids=["in C", "in Python"])
@pytest.mark.filterwarnings("ignore:.*Python")
def test_the_next_epoch_is_fetched_before_its_pass(url, folder, server, steps):
    size = (folder / "train.rec").stat().st_size
    with loader_of(url, transform=steps) as remote, loader_of(folder, transform=steps) as local:
        batches = iter(remote)
        found = digests([next(batches)])
        assert server.bytes_sent(".rec") < 1.05 * size
        assert found + digests(batches) == digests(local)
        while server.bytes_sent(".rec") < 1.95 * size:
            time.sleep(0.01)
        time.sleep(0.3)  # for the rest to arrive
        server.fault = lambda name: 403
        assert digests(itertools.islice(remote, 5)) == digests(itertools.islice(local, 5))


@pytest.mark.parametrize("seed", range(6))
def test_later_epochs_leave_no_request_to_the_workers(url, server, seed):
    with loader_of(url, seed=seed) as remote:
        server.requests.clear()
        for _ in range(6):
            digests(remote)
    assert len(server.requests) < 8 * 11 + 20  # 11 an epoch; a dropped one costs 200


def test_what_the_pixel_cache_holds_is_not_fetched_again(url, folder, server):
    with loader_of(url, pixel_cache=1 << 24) as remote, loader_of(folder) as local:
        for _ in range(3):
            assert digests(remote) == digests(local)
    assert server.bytes_sent(".rec") < 1.05 * (folder / "train.rec").stat().st_size


def test_ranks_that_share_runs_are_told_once(url, caplog):
    with loader_of(url, shard=(0, 7)) as loader:
        assert len([*loader, *loader]) == 6
    assert caplog.text.count("7 ranks cannot divide") == 1


def test_a_jump_to_another_epoch_drops_what_was_under_way(url, folder, server):
    server.delay = 0.02
    with loader_of(url) as remote, loader_of(folder) as local:
        kept = [iter(remote) for _ in range(5)]
        assert all(map(next, kept))
        local.set_epoch(5)
        assert digests(remote) == digests(local)


@pytest.mark.parametrize("lines", [slice(None, None, -1), slice(0, None, 20), slice(0, 10)], ids=str)
@pytest.mark.parametrize("shuffle", [False, "blocks", "stream"])
def test_an_idx_that_reorders_or_selects(url, folder, server, last_epoch, lines, shuffle):
    idx = folder / "train.idx"
    idx.write_text("".join(kept := idx.read_text().splitlines(keepends=True)[lines]))
    assert epoch_of(url, shuffle=shuffle) == epoch_of(folder, shuffle=shuffle)
    assert server.bytes_sent(".rec") < 4 * 20_000 * len(kept) + 10**5


@pytest.mark.parametrize("shuffle", [False, "stream"])
def test_records_that_do_not_fit_the_window(server, folder, monkeypatch, shuffle):
    limits = fetch_limits.FetchLimits(3 << 20, 2, 1, 4, 0)
    monkeypatch.setattr(fetch_limits.FetchLimits, "of", lambda *arguments: limits)
    write_padded(folder / "huge.rec", 40, 900_000)
    assert epoch_of(f"{server.url}/data/huge.rec", 16, shuffle=shuffle) == epoch_of(
        folder / "huge.rec", 16, shuffle=shuffle
    )


def test_a_few_small_records_do_not_make_a_file_look_sparse(server, folder, last_epoch):
    with recio.RecordWriter(folder / "uneven.rec") as writer:
        for row in range(101):
            writer.write(jpeg(0).ljust(50_000 * bool(row % 50), b"\0"))
    assert epoch_of(f"{server.url}/data/uneven.rec") == epoch_of(folder / "uneven.rec")
    assert len(server.requests) < 12


def test_bad_records_are_skipped_as_in_a_local_file(url, folder):
    offsets = recio.RecordFile(folder)._catalog.parts[0].offsets
    with (folder / "train.rec").open("r+b") as file:
        for offset in (offsets[7], offsets[300] + 32):
            file.seek(offset)
            file.write(b"damage")
    assert epoch_of(url, on_error="skip") == epoch_of(folder, on_error="skip")
    with pytest.raises(recio.FormatError, match=f"^{url}, key 7, offset"):
        epoch_of(url, shuffle=False)


def test_remote_and_local_parts_mix(url, folder, tmp_path):
    local = [write_padded(tmp_path / "more.rec", 70, 2000), folder / "train.rec"]
    assert epoch_of([local[0], url]) == epoch_of(local)


@pytest.mark.parametrize("options", ["", "cache=sys.argv[2], cache_bytes=50 << 20"], ids=["plain", "cached"])
@pytest.mark.slow
def test_memory_and_descriptors_are_bounded(large, large_server, tmp_path, options):
    script = f"""
        import pathlib, re, sys, threading, obstore, psutil, recio
        process, steps = psutil.Process(), [recio.transforms.CenterCrop(2)]
        before, descriptors = process.memory_info().rss, process.num_fds()
        dataset = recio.RecordFile([sys.argv[1]] * 12, {options})
        with recio.Loader(dataset, 500, transform=steps, shuffle="stream", shard=(0, 2), threads=2) as loader:
            assert max(process.num_fds() for _ in loader) - descriptors < 300
        peak = 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
        assert peak - before < loader.memory_bound < loader.stats()["bytes_read"], (peak - before, loader.memory_bound)
        print([thread.name for thread in threading.enumerate()])
    """
    assert run_script(script, f"{large_server.url}/a.rec", tmp_path / "cache") == "['MainThread']\n"
    assert sum(path.stat().st_size for path in tmp_path.glob("cache/*")) <= 50 << 20


def test_memory_is_bounded_with_the_threads_and_arenas_of_64_cores(written):
    """There each thread keeps what it once needed. That takes minutes to settle, so a short run must leave room."""
    script = """
        import pathlib, re, sys, obstore, psutil, recio
        before, steps = psutil.Process().memory_info().rss, [recio.transforms.CenterCrop(2)]
        with recio.Loader([sys.argv[1]] * 100, 100, transform=steps, threads=2) as loader:
            assert sum(1 for _ in loader) == 1000
        peak = 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", pathlib.Path("/proc/self/status").read_text())[1])
        print((peak - before) / loader.memory_bound)
    """
    with LeanServer(written, 0.05) as server:
        many_cores = {"MALLOC_ARENA_MAX": "512", "TOKIO_WORKER_THREADS": "64"}
        share = float(run_script(script, f"{server.url}/train.rec", env=many_cores))
        server.shutdown()
    assert share < 0.75


@pytest.mark.parametrize("is_left", [False, True], ids=["paused", "left"])
def test_an_idle_loader_gives_its_threads_and_connections_back(url, server, folder, monkeypatch, is_left):
    monkeypatch.setattr(fetcher, "_IDLE_SECONDS", 1000 if is_left else 0.3)
    server.delay, others = 0.02, threading.enumerate()
    with loader_of(url) as remote, loader_of(folder) as local:
        next(batches := iter(remote))
        assert server.connections
        if is_left:
            del batches
        deadline = time.monotonic() + 20
        while server.connections and time.monotonic() < deadline:
            time.sleep(0.02)
        assert not server.connections
        assert not [
            each
            for each in threading.enumerate()
            if each not in others and each.name[-1:].isdigit() and "fetch" in each.name
        ]
        remote.set_epoch(0)
        assert digests(remote) == digests(local)


@pytest.fixture
def requests_by_thread(monkeypatch):
    """With four fetching threads at most, which each have three requests to live."""
    counts, fetch = Counter(), fetcher.Fetcher._fetch

    def counted(*arguments):
        counts[threading.current_thread()] += 1
        fetch(*arguments)

    monkeypatch.setattr(fetcher.Fetcher, "_fetch", counted)
    monkeypatch.setattr(fetcher, "_TASKS_IN_A_LIFE", 3)
    monkeypatch.setattr(fetch_limits, "_MOST_THREADS", 4)
    return counts


def test_fetching_threads_are_replaced_before_their_malloc_caches_grow(url, server, folder, requests_by_thread):
    server.delay, expected, alive = 0.005, epoch_of(folder, shard=(0, 2)), []
    with loader_of(url, shard=(0, 2)) as loader:
        for batch, digest in zip(loader, expected, strict=True):
            assert digests([batch]) == [digest]
            alive.append(sum(map(threading.Thread.is_alive, list(requests_by_thread))))
    *short_lived, lasting = sorted(requests_by_thread.values())
    assert len(short_lived) > 10
    assert max(short_lived) == 3 < lasting
    assert max(alive) <= 4
    assert not any(thread.is_alive() for thread in requests_by_thread)


def test_fetching_goes_on_where_no_thread_can_be_replaced(url, server, folder, requests_by_thread, monkeypatch):
    start, allowed = fetcher.start_thread, iter(range(5))  # the planner, and four

    def start_if_allowed(name, target):
        if next(allowed, None) is None:
            raise RuntimeError("can't start new thread")
        return start(name, target)

    monkeypatch.setattr(fetcher, "start_thread", start_if_allowed)
    server.delay = 0.005
    assert epoch_of(url, shard=(0, 2)) == epoch_of(folder, shard=(0, 2))
    assert sorted(requests_by_thread.values())[:-1] == [3, 3, 3]
