"""Running a test in a process of its own, where a crash or a hang is a failure like any other."""

import contextlib
import functools
import pickle
import resource
import time

import numpy as np
import psutil

import recio
from tests.helpers import for_pillow, jpeg, loader_threads, pillow, run_script, write_rec

_RUN_TEST = """
    import faulthandler, importlib, pickle, sys, warnings
    faulthandler.dump_traceback_later(110, exit=True)
    warnings.filterwarnings("ignore", ".*fork", DeprecationWarning)
    test = getattr(importlib.import_module(sys.argv[1]), sys.argv[2]).__wrapped__
    test(**pickle.loads(bytes.fromhex(sys.argv[3])))
    print("finished")
"""


def in_child(test):
    """The child must write nothing to stderr. With the fixture `failing_calls`, that library is preloaded."""

    @functools.wraps(test)
    def run(**arguments):
        env = {"LD_PRELOAD": arguments["failing_calls"]} if "failing_calls" in arguments else None
        printed = run_script(_RUN_TEST, test.__module__, test.__name__, pickle.dumps(arguments).hex(), env=env)
        assert printed == "finished\n"

    return run


class DataSet:
    """Records of one size, so that two data sets have the same layout. Every fourth goes through Pillow."""

    def __init__(self, path, count, first_seed=0):
        images = [jpeg(first_seed + key, 16, 16, progressive=key % 2) for key in range(count)]
        images = [(for_pillow(data) if key % 4 == 3 else data).ljust(1200, b"\0") for key, data in enumerate(images)]
        self.path = write_rec(path, images)
        self._pixels = np.array([pillow(data).transpose(2, 0, 1) for data in images])
        self.keys = list(range(count))

    def loader(self, batch_size=4, **options):
        return recio.Loader(self.path, batch_size, **{"threads": 2, "prefetch": 1, **options})

    def true_keys(self, batches):
        """The keys of the real rows, once every row is found to have its key's pixels and label."""
        keys = []
        for batch in batches:
            images, labels = (array.get() if hasattr(array, "get") else array for array in batch)
            assert np.array_equal(images, self._pixels[batch.keys])
            assert np.array_equal(labels, batch.keys)
            keys += batch.keys[: len(batch.keys) - batch.pad].tolist()
        return keys


@contextlib.contextmanager
def memory_capped(spare_bytes):
    before = resource.getrlimit(resource.RLIMIT_AS)
    resource.setrlimit(resource.RLIMIT_AS, (psutil.Process().memory_info().vms + spare_bytes, before[1]))
    try:
        yield
    finally:
        resource.setrlimit(resource.RLIMIT_AS, before)


def assert_threads_end():
    deadline = time.monotonic() + 20
    while loader_threads() and time.monotonic() < deadline:
        time.sleep(0.001)
    assert not loader_threads()
