"""Outages and throttling: how long requests are tried, and how many are made at once."""

import itertools
import threading
import time
from datetime import timedelta

import pytest

import recio
from recio._storage import retries
from recio._storage.retries import Patience, Retries
from recio._storage.store_errors import PassingError, Trouble
from tests.remote.data import digests, epoch_of, loader_of, opened
from tests.remote.server import Server

pytestmark = pytest.mark.slow


def within(seconds):
    return {"retry_config": {"retry_timeout": timedelta(seconds=seconds), "backoff": {"max_backoff": 0.02}}}


@pytest.mark.parametrize("fault", [500, 503, 429, 408, "cut", "hang up"])
@pytest.mark.parametrize("scheme", ["http", "s3"])
def test_opening_and_loading_outlast_many_failures(server, folder, scheme, fault):
    failures = itertools.count()
    server.fault = lambda name: fault if next(failures) < 40 else None
    options = {"retry_config": {"backoff": {"init_backoff": 0.001, "max_backoff": 0.002}}}
    dataset, failures = opened(scheme, server, **options), itertools.count()
    assert epoch_of(dataset) == epoch_of(folder)
    assert next(failures) > 40


@pytest.mark.parametrize("scheme", ["http", "s3"])
def test_the_deadline_ends_it_and_a_long_wait_is_logged(server, scheme, caplog, monkeypatch):
    monkeypatch.setattr(retries, "_FIRST_WARNING_SECONDS", 0.1)
    dataset = opened(scheme, server, **within(0.5))
    server.fault, start = lambda name: 503, time.monotonic()
    with pytest.raises(recio.RecioError, match=r"train\.r\w\w: .*too busy \(HTTP 503.*also when tried for"):
        epoch_of(dataset)
    assert time.monotonic() - start >= 0.5
    assert caplog.text.count("Trying again for up to") == 1


def test_the_default_is_ten_minutes(monkeypatch):
    clock = [0.0]
    monkeypatch.setattr(retries, "time", type("Clock", (), {"monotonic": lambda: clock[0]}))
    monkeypatch.setattr(retries, "wait_for", lambda event, seconds=0: clock.append(clock.pop() + seconds))

    def refuse():
        raise PassingError(Trouble.NO_CONNECTION)

    with pytest.raises(recio.RecioError, match="tried for 600 s"):
        Retries(Patience()).run("url", refuse)


def test_retry_after_holds_back_every_request(server, url, folder):
    dataset, times = recio.RecordFile(url), []
    server.fault = lambda name: (
        times.append(time.monotonic()) or ((429, {"Retry-After": "1"}) if len(times) == 1 else None)
    )
    assert epoch_of(dataset) == epoch_of(folder)
    assert times[1] - times[0] >= 1
    server.fault = lambda name: (503, {"Retry-After": "3600"})
    with pytest.raises(recio.RecioError, match="asks for a pause of 3,600 s"):
        recio.RecordFile(url)


@pytest.mark.parametrize("scheme", ["http", "s3"])
def test_a_store_that_allows_few_requests_at_once(server, folder, scheme):
    room, refused, waiting = threading.Semaphore(4), [], []

    def throttle(name):
        if not room.acquire(blocking=False):
            return refused.append(name) or 429
        time.sleep(0.005)
        return room.release()

    def count_waiting(name):
        waiting.append(name)
        together.append(len(waiting))
        time.sleep(0.02)
        waiting.pop()

    dataset, together = opened(scheme, server), []
    with pytest.warns(UserWarning, match="two requests"):
        loader = loader_of(dataset, shuffle=True, shard=(0, 2))
    with loader, loader_of(folder, shuffle=True, shard=(0, 2)) as local:
        server.fault = throttle
        server.requests.clear()
        assert digests(loader) == digests(local)
        assert 0 < len(refused) < 128 + len(server.requests) / 4
        server.fault = count_waiting
        for _ in range(3):
            assert digests(loader) == digests(local)
    assert max(together) > 12


@pytest.mark.parametrize("own_reads", [False, True], ids=["fetching", "a worker's own read"])
def test_close_ends_the_tries(server, url, monkeypatch, caplog, own_reads):
    if own_reads:
        monkeypatch.setattr("recio._engine.config.Config.to_read", lambda self, positions: positions < 0)
    loader, asked = loader_of(recio.RecordFile(url, storage_options=within(600))), []
    server.fault = lambda name: (asked.append(name) or 503) if name == "train.rec" else None
    (timer := threading.Timer(0.3, loader.close)).start()
    with pytest.raises(recio.RecioError, match="closed"):
        next(iter(loader))
    timer.join()
    for thread in threading.enumerate():
        if thread.name.startswith("recio-"):
            thread.join()
    assert asked
    assert "still busy" not in caplog.text


def test_a_failure_while_the_loader_stood_still_is_forgotten(server, url, folder):
    with loader_of(recio.RecordFile(url, storage_options=within(0))) as remote, loader_of(folder) as local:
        batches = iter(remote)
        found, denied = digests([next(batches)]), threading.Event()
        while server.bytes_sent(".rec") < (folder / "train.rec").stat().st_size or remote.stats()["batches"] < 5:
            found += digests([next(batches)])
        server.fault = lambda name: denied.set() or 403
        assert found + digests(batches) == digests(local)
        assert denied.wait(20)
        while not remote._scheduler._fetcher.has_failed:
            time.sleep(0.01)
        server.fault = lambda name: None
        assert digests(remote) == digests(local)


def test_a_server_that_is_not_up_yet(folder):
    (server := Server(folder.parent)).stop()
    started = []
    (timer := threading.Timer(0.3, lambda: started.append(Server(folder.parent, server.server_port)))).start()
    assert len(recio.RecordFile(f"{server.url}/data/train.rec")) == 1000
    timer.join()
    started[0].stop()
