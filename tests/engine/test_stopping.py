"""Threads and files are released promptly, however a loop ends."""

import gc
import os
import signal
import subprocess
import threading
import time

import pytest

import recio
from recio._cpus import cgroup_quotas, thread_count
from recio._transforms import pipeline
from tests.helpers import ROOT, descriptors, for_pillow, jpeg, loader_threads, run_script, script_command, write_rec


@pytest.fixture(autouse=True)
def no_leftovers():
    gc.collect()
    assert not loader_threads()


def test_break_stops_the_threads(rec111):
    loader = recio.Loader(rec111, 4, threads=3)
    for _ in loader:
        assert len(loader_threads()) == 3 + 1
        break
    assert not loader_threads()
    assert len(list(loader)) == len(loader)


def test_dropped_loaders_need_no_garbage_collection(rec111):
    before = descriptors()
    gc.disable()
    try:
        for number in range(200):
            batches = iter(recio.Loader(rec111, 50))
            kept = [next(batches) for _ in range(1 + number % 3)]
        del batches
    finally:
        gc.enable()
    assert (loader_threads(), descriptors(), len(kept[0].images)) == ([], before, 50)


def test_close_releases_everything_and_is_final(rec111):
    before = descriptors()
    with recio.Loader(rec111, 4) as loader:
        batches = iter(loader)
        next(batches)
    assert (loader_threads(), descriptors()) == ([], before)
    loader.close()
    for ended in (batches, iter(loader)):
        with pytest.raises(recio.RecioError, match="closed"):
            next(ended)
    assert loader.dataset[3].key == 3


@pytest.fixture
def through_pillow(tmp_path):
    return write_rec(tmp_path / "a.rec", [for_pillow(jpeg(0))] * 50)


def test_close_from_another_thread_wakes_the_consumer(through_pillow, monkeypatch):
    decode = pipeline.decode_with_pillow
    monkeypatch.setattr(pipeline, "decode_with_pillow", lambda *arguments: time.sleep(0.2) or decode(*arguments))
    loader = recio.Loader(through_pillow, 50, threads=1)
    closer = threading.Timer(0.3, loader.close)
    closer.start()
    with pytest.raises(recio.RecioError, match="closed"):
        list(loader)
    closer.join()
    assert not loader_threads()


def test_a_worker_may_collect_its_own_loader(through_pillow, monkeypatch):
    dropped, decode = threading.Event(), pipeline.decode_with_pillow
    calls = iter(range(10**6))

    def collect_then_decode(*arguments):
        if next(calls) > 50:
            dropped.wait()
            gc.collect()
        return decode(*arguments)

    monkeypatch.setattr(pipeline, "decode_with_pillow", collect_then_decode)
    cycle = [recio.Loader(through_pillow, 50, threads=1)]
    cycle.append(cycle)
    list(cycle[0])
    del cycle
    dropped.set()
    for thread in loader_threads():
        thread.join(20)
    assert not loader_threads()


@pytest.mark.parametrize("ending", ["", "sys.exit()", "loader.close()"])
@pytest.mark.parametrize("kind", ["rec111", "through_pillow"])
def test_exit_in_mid_epoch_is_silent(request, kind, ending):
    script = f"""
        import sys, recio
        loader = recio.Loader(sys.argv[1], 5000)
        batches = iter(loader)
        batch = next(batches)
        print(1)
        {ending}
    """
    assert run_script(script, request.getfixturevalue(kind)) == "1\n"


def test_ctrl_c_interrupts_a_waiting_consumer(tmp_path):
    path = write_rec(tmp_path / "a.rec", [jpeg(0, 2000, 2000, quality=100)])
    script = """
        import sys, threading, recio
        steps = [recio.transforms.Resize((2, 2))]
        loader = recio.Loader(sys.argv[1], 100_000, transform=steps, last_batch="pad")  # takes many minutes
        try:
            print("waiting", flush=True)
            next(iter(loader))
        except KeyboardInterrupt:
            print(threading.active_count())
    """
    with subprocess.Popen(script_command(script, path), cwd=ROOT, stdout=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "waiting\n"
            time.sleep(0.5)
            child.send_signal(signal.SIGINT)
            assert child.communicate(timeout=20)[0] == "1\n"
        finally:
            child.kill()


def test_fork(rec111):
    script = """
        import os, sys, warnings, recio
        warnings.simplefilter("ignore", DeprecationWarning)
        running, fresh = recio.Loader(sys.argv[1], 4), recio.Loader(sys.argv[1], 4)
        batches = iter(running)
        held = next(batches)
        copy = held.images.copy()
        if os.fork() == 0:
            for attempt in (batches, iter(running)):
                try:
                    next(attempt)
                except recio.RecioError as error:
                    print("fork" in str(error))
            held.images[:] = 0
            print(len(list(fresh)), running.dataset[5].key, flush=True)
            sys.exit()
        print(os.wait()[1], len(list(batches)), (held.images == copy).all())
    """
    assert run_script(script, rec111).split() == ["True", "True", "28", "5", "0", "27", "True"]


def test_threads_follow_quotas_and_ranks(tmp_path, monkeypatch):
    files = {
        "self": "0::/job/task\n4:cpu,cpuacct:/old\n3:memory:/job\n",
        "job/cpu.max": "250000 100000\n",
        "job/task/cpu.max": "max 100000\n",
        "cpu,cpuacct/old/cpu.cfs_quota_us": "600000\n",
        "cpu,cpuacct/old/cpu.cfs_period_us": "100000\n",
        "cpu,cpuacct/cpu.cfs_quota_us": "-1\n",
    }
    for name, content in files.items():
        (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
        (tmp_path / name).write_text(content)
    assert list(cgroup_quotas(tmp_path / "self", tmp_path)) == [3, 6]
    monkeypatch.setattr("recio._cpus.cgroup_quotas", lambda *paths: [24])
    monkeypatch.setattr(os, "sched_getaffinity", lambda pid: range(64))
    monkeypatch.setenv("LOCAL_WORLD_SIZE", "8")
    assert thread_count(None) == 3
