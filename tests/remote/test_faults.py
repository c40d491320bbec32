"""A failing network gives the right bytes or an error, and never shows a secret."""

import itertools
import logging
import os
import pickle
import random
import shutil
import threading
import traceback
from multiprocessing.reduction import ForkingPickler

import pytest

import recio
from recio._engine import fetch_limits
from tests.helpers import run_cli, run_script
from tests.remote.data import digests, epoch_of, impatient, loader_of
from tests.remote.server import Server

pytestmark = pytest.mark.slow

SECRET = "hunter2"


@pytest.fixture
def small_window(monkeypatch):
    """So that most of the file is still to be fetched after the first batch."""
    monkeypatch.setattr(fetch_limits.FetchLimits, "of", lambda *_: fetch_limits.FetchLimits(3 << 20, 2, 1, 4, 0))


@pytest.mark.parametrize("fault", [503, 429, "cut", "stall"])
def test_passing_faults_change_nothing(url, folder, server, fault):
    chance, seen = random.Random(0), []
    server.fault = lambda name: (seen.append(name) or fault) if chance.random() < 0.3 and len(seen) < 20 else None
    assert epoch_of(recio.RecordFile(url, storage_options=impatient(12)), shard=(0, 2)) == epoch_of(
        folder, shard=(0, 2)
    )
    assert len(seen) >= 10


@pytest.mark.parametrize("kind", ["no ETag", "weak ETag"])
def test_servers_without_a_usable_tag(url, folder, server, kind):
    server.fault = lambda name: kind
    assert epoch_of(url) == epoch_of(folder)


def test_a_server_may_restart(url, folder, server, small_window):
    restarted = []
    with loader_of(url, shuffle=False) as loader:
        found = digests([next(batches := iter(loader))])
        server.stop()
        (timer := threading.Timer(0.5, lambda: restarted.append(Server(folder.parent, server.server_port)))).start()
        found += digests(batches)
    timer.join()
    restarted[0].stop()
    assert (found, restarted[0].bytes_sent() > 10**7) == (epoch_of(folder, shuffle=False), True)


@pytest.mark.parametrize(
    ("fault", "message"),
    [
        (503, "HTTP 503"),
        (403, "denied"),
        ("cut", "connection broke"),
        ("stall", "in time"),
        ("no Range", "ignores Range"),
    ],
)
def test_a_lasting_fault_ends_the_pass_and_the_state_resumes(url, folder, server, small_window, fault, message):
    found, dataset = [], recio.RecordFile(url, storage_options=impatient())
    with loader_of(dataset, shuffle=False, on_error="skip") as loader:
        found += digests([next(batches := iter(loader))])
        server.fault = lambda name: fault
        with pytest.raises(recio.RecioError, match=rf"/data/train\.r(ec|ix): .*{message}") as raised:
            found.extend(digests([batch])[0] for batch in batches)
        assert not isinstance(raised.value, recio.FormatError)
        assert loader.stats()["skipped"] == 0
        server.fault = lambda name: None
        loader.load_state_dict(loader.state_dict())
        assert found + digests(loader) == epoch_of(folder, shuffle=False)


def test_a_failure_of_a_workers_own_read_is_not_skipped(url, server, monkeypatch):
    monkeypatch.setattr(fetch_limits.FetchLimits, "of", lambda *_: fetch_limits.FetchLimits(1, 2, 1, 4, 0))
    loader = loader_of(recio.RecordFile(url, storage_options=impatient(0)), 2, on_error="skip")
    server.fault = lambda name: 500 if name == "train.rec" else None
    with pytest.raises(recio.RecioError, match="HTTP 500"):
        list(loader)


def test_the_tools_do_not_take_it_for_damage(url, server, tmp_path):
    for tool in (recio.info, lambda source: recio.check(source, repair=tmp_path / "a.rec", quiet=True)):
        dataset, count = recio.RecordFile(url, storage_options=impatient(0)), itertools.count()
        server.fault = lambda name, count=count: 500 if next(count) == 20 else None
        with pytest.raises(recio.RecioError, match="HTTP 500"):
            tool(dataset)
    assert not (tmp_path / "a.rec").exists()


@pytest.mark.parametrize("kind", [None, "no If-Match", "no ETag"])
@pytest.mark.parametrize("change", ["replace", "truncate", "delete"])
def test_a_replaced_object_is_an_error(url, folder, server, kind, change):
    server.fault, rec = lambda name: kind, folder / "train.rec"
    for_a_worker, stored = (dumps(recio.RecordFile(url)) for dumps in (ForkingPickler.dumps, pickle.dumps))
    if change == "replace":
        os.utime(shutil.copy(rec, folder / "new"), (1, 1))
        os.replace(folder / "new", rec)
    else:
        os.truncate(rec, 1000) if change == "truncate" else rec.unlink()
    for use in (lambda dataset: epoch_of(dataset, on_error="skip"), lambda dataset: dataset[900]):
        with pytest.raises(recio.FormatError, match=f"^{url}: .*replaced"):
            use(pickle.loads(for_a_worker))
        with pytest.raises(recio.FormatError, match=f"^{url}.*(replaced|truncated|no such object)"):
            use(pickle.loads(stored))


def test_a_server_that_ignores_ranges_is_refused_at_once(url, server):
    server.fault = lambda name: "no Range"
    with pytest.raises(recio.RecioError, match="ignores Range"):
        recio.RecordFile(url)


def test_close_does_not_wait_for_a_stalled_request(url, server):
    loader = loader_of(url)
    server.fault = lambda name: "stall" if name == "train.rec" else None
    (timer := threading.Timer(0.3, loader.close)).start()
    with pytest.raises(recio.RecioError, match="closed"):
        next(iter(loader))
    timer.join()
    assert not server.has_stopped.is_set()


@pytest.mark.parametrize("stalled", ["train.idx", "train.rec"], ids=["opening", "loading"])
def test_ctrl_c_and_exit_do_not_wait_either(url, server, stalled):
    count = itertools.count()
    server.fault = lambda name: "stall" if name == stalled and (name == "train.idx" or next(count) > 3) else None
    script = """
        import os, signal, sys, threading, recio
        threading.Timer(1.5, os.kill, [os.getpid(), signal.SIGINT]).start()
        try:
            list(recio.Loader(sys.argv[1], 50, shuffle="stream"))
        except KeyboardInterrupt:
            print("interrupted")
    """
    assert run_script(script, url) == "interrupted\n"
    assert len([each for each in server.requests if each.name == stalled and each.start == 0]) <= 2  # no time-out came


def test_exit_in_the_middle_of_fetching(url, server):
    server.delay = 0.01
    script = """
        import sys, recio
        batches = iter(recio.Loader(sys.argv[1], 2, shuffle="stream", shard=(0, 2)))
        print(len(next(batches).keys))
    """
    assert run_script(script, url) == "2\n"


def test_a_forked_child_is_told_to_spawn(url):
    script = """
        import multiprocessing, sys, recio
        dataset = recio.RecordFile(sys.argv[1])
        for method in ("fork", "spawn"):
            with multiprocessing.get_context(method).Pool(1) as pool:
                for task in [(dataset.get, [900]), (recio.RecordFile, [sys.argv[1]])]:
                    try:
                        print(type(pool.apply(*task)).__name__)
                    except recio.RecioError as error:
                        print('"spawn"' in str(error))
        print(dataset[800].key)
    """
    assert run_script(script, url).split() == ["True", "True", "Record", "RecordFile", "800"]


@pytest.mark.parametrize("fault", [403, 404, 500, "cut", "no Range"])
@pytest.mark.parametrize("scheme", ["http", "s3"])
def test_secrets_appear_nowhere(server, tmp_path, caplog, scheme, fault):
    caplog.set_level(logging.DEBUG)
    keys = {"endpoint": server.url, "access_key_id": SECRET, "secret_access_key": SECRET, "session_token": SECRET}
    source, options = "s3://data/train.rec", impatient() | keys
    if scheme == "http":
        source, options = f"{server.url.replace('//', f'//me:{SECRET}@')}/data/train.rec?sig={SECRET}", impatient()
    dataset = recio.RecordFile(source, storage_options=options, cache=tmp_path / "cache", cache_bytes=1 << 20)
    loader = loader_of(dataset)
    shown = [
        repr(loader),
        loader.describe(),
        repr(next(iter(loader))),
        str(loader.state_dict()),
        str(recio.info(dataset)),
    ]
    assert SECRET in str(server.requests[-1])
    server.fault = lambda name: fault
    for use in (lambda: list(loader), lambda: recio.RecordFile(source, storage_options=options)):
        with pytest.raises(recio.RecioError) as raised:
            use()
        shown += [*traceback.format_exception(raised.value), repr(raised.value), str(pickle.dumps(raised.value))]
        assert raised.value.__context__ is None
    shown += [caplog.text, *(f"{path} {path.read_bytes()}" for path in (tmp_path / "cache").iterdir())]
    assert SECRET not in "".join(shown)


@pytest.mark.parametrize("command", ["info", "check", "index", "bench", "show", "unpack", "pack"])
def test_nor_on_the_command_line(server, tmp_path, command):
    output = [tmp_path / "a.png"] * (command in ("show", "unpack", "pack"))
    result = run_cli(command, f"{server.url}/data/none.rec?sig={SECRET}", *output)
    assert (result.returncode != 0, "none.rec" in result.stderr) == (True, True)
    assert SECRET not in result.stdout + result.stderr
