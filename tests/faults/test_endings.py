"""Signals, exits and abandoned loaders."""

import gc
import json
import signal
import subprocess
import time

import psutil
import pytest

import recio
from tests.faults.child import assert_threads_end, in_child
from tests.helpers import ROOT, descriptors, run_script, script_command

pytestmark = pytest.mark.slow

ENDLESS_LOOP = """
    import json, signal, sys, recio
    loader = recio.Loader(sys.argv[1], 4, threads=2, transform=[lambda image: image])

    def save_and_exit(number, frame):
        print(json.dumps(loader.state_dict()))
        loader.close()
        sys.exit(3)

    if sys.argv[2] == "handled":
        signal.signal(signal.SIGTERM, save_and_exit)
    print("running", flush=True)
    while True:
        for batch in loader:
            pass
"""


@pytest.mark.parametrize("delay", [0, 0.003, 0.05])
@pytest.mark.parametrize("ending", ["handled", "SIGTERM", "SIGINT"])
def test_signals(data, ending, delay):
    number = signal.SIGINT if ending == "SIGINT" else signal.SIGTERM
    command = script_command(ENDLESS_LOOP, data.path, ending)
    with subprocess.Popen(command, cwd=ROOT, stdout=subprocess.PIPE, stderr=subprocess.PIPE, text=True) as child:
        try:
            assert child.stdout.readline() == "running\n"
            time.sleep(delay)
            child.send_signal(number)
            printed, complaints = child.communicate(timeout=60)
        finally:
            child.kill()
    assert child.returncode == (3 if ending == "handled" else -number)
    assert complaints.splitlines()[-1:] == (["KeyboardInterrupt"] if ending == "SIGINT" else [])
    if ending == "handled":
        with data.loader() as loader:
            loader.load_state_dict(state := json.loads(printed))
            assert data.true_keys(loader) == data.keys[state["position"] :]


EXITS = {
    "on a daemon thread": "daemon.start(); time.sleep(0.05); print(10)",
    "in an exit hook": "atexit.register(lambda: print(len(list(loader))))",
    "in a step that never returns": "hangs.append(1); daemon.start(); time.sleep(0.2); print(10)",
    "in a reference cycle": "cycle = [iter(loader)]; cycle.append(cycle); next(cycle[0]); del loader, cycle; print(10)",
}


@pytest.mark.parametrize("place", EXITS)
def test_exit_with_a_loop(data, place):
    script = f"""
        import atexit, contextlib, logging, sys, threading, time, recio
        logging.disable()
        hangs = []

        def step(image):
            time.sleep(1000 * len(hangs))
            return image

        def forever():
            with contextlib.suppress(recio.RecioError):
                while True:
                    list(loader)

        loader = recio.Loader(sys.argv[1], 4, threads=2, transform=[step])
        daemon = threading.Thread(target=forever, daemon=True)
        {EXITS[place]}
    """
    assert run_script(script, data.path) == "10\n"


@in_child
def test_hundreds_of_abandoned_loaders(data):
    def abandon(number):
        loader = data.loader(2, transform=[recio.transforms.Resize(150)], dtype="float32", sampler=range(4))
        batches = iter(loader)
        for _ in range(number % 4):  # not begun, in mid-epoch, at the last batch, finished
            next(batches, None)
        if number % 3 == 0:
            loader.cycle = batches

    def readings(count):
        for number in range(count):
            abandon(number)
        gc.collect()
        assert_threads_end()
        return descriptors(), psutil.Process().memory_info().rss

    (early_descriptors, early_memory), (late_descriptors, late_memory) = readings(50), readings(400)
    assert late_descriptors == early_descriptors
    assert late_memory - early_memory < 8 << 20
    assert data.true_keys(recio.Loader(data.path, 4)) == data.keys
