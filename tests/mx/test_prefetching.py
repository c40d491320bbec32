"""PrefetchingIter: its batches, and what becomes of its threads and of exceptions."""

import gc
import pickle
import signal
import threading
import weakref

import numpy as np
import pytest

from recio import mx
from tests.helpers import loader_threads, run_script


class Counting(mx.io.DataIter):
    """Batches 0, 1, ... One of them can fail, once."""

    def __init__(self, count=3, failing=None, error=OSError, pad=0):
        super().__init__(1)
        self.provide_data, self.provide_label = [mx.io.DataDesc("data", (1, 2), np.uint8, "NC")], [("label", (1,))]
        self.count, self.failing, self.error, self.pad = count, failing, error, pad
        self.asked = threading.Semaphore(0)
        self.reset()

    def reset(self):
        self.numbers = iter(range(self.count))

    def next(self):
        self.asked.release()
        number = next(self.numbers)
        if number == self.failing:
            self.failing = None
            raise self.error(f"batch {number}")
        return mx.io.DataBatch([mx.nd.array([[number] * 2])], [mx.nd.array([number])], self.pad, [number])


def numbers(batches):
    return [batch.index[0] for batch in batches]


@pytest.fixture(autouse=True)
def threads_end_without_a_collection():
    gc.collect()
    before = set(loader_threads())
    gc.disable()
    yield
    gc.enable()
    assert set(loader_threads()) <= before


def test_epochs_and_a_reset_after_break():
    batches = mx.io.PrefetchingIter(Counting())
    assert (numbers(batches), numbers(batches)) == ([0, 1, 2], [])
    batches.reset()
    assert (batches.iter_next(), batches.getindex(), batches.getpad()) == (True, [0], 0)
    assert (batches.getdata()[0].shape, batches.getlabel()[0].shape) == ((1, 2), (1,))
    batches.reset()
    assert numbers(batches) == [0, 1, 2]


def test_it_works_one_batch_ahead():
    source = Counting()
    batches = mx.io.PrefetchingIter(source)
    source.asked.acquire()
    next(batches)
    source.asked.acquire()
    del batches
    assert list(source.numbers) == [2]


def test_several_iterators_are_joined_and_renamed():
    batches = mx.io.PrefetchingIter([Counting(), Counting()], [{"data": "a"}, {}], [{"label": "b"}, {"label": "c"}])
    batch = next(batches)
    assert (len(batch.data), len(batch.label), batches.batch_size) == (2, 2, 1)
    assert [each.name for each in batch.provide_data + batch.provide_label] == ["a", "data", "b", "c"]
    assert (batch.provide_data[0].dtype, batch.provide_data[0].layout) == (np.uint8, "NC")


@pytest.mark.parametrize("other", [{"count": 2}, {"count": 4}, {"pad": 1}], ids=str)
def test_unequal_iterators_raise(other):
    with pytest.raises(AssertionError, match="differ in length"):
        list(mx.io.PrefetchingIter([Counting(), Counting(**other)]))


def test_mistakes_raise():
    with pytest.raises(AssertionError, match="at least one"):
        mx.io.PrefetchingIter([])
    with pytest.raises(ValueError, match="a dict for each"):
        mx.io.PrefetchingIter(Counting(), {"data": "a"})
    with pytest.raises(mx.MXNetError, match="no current batch"):
        mx.io.PrefetchingIter(Counting()).getdata()
    with pytest.raises(TypeError, match="cannot be pickled; pickle what it wraps"):
        pickle.dumps(mx.io.PrefetchingIter(Counting()))


@pytest.mark.parametrize("error", [OSError, SystemExit])
def test_next_raises_in_the_batch_s_place_and_goes_on(error, caplog):
    batches = mx.io.PrefetchingIter(Counting(failing=1, error=error))
    assert next(batches).index == [0]
    with pytest.raises(error, match="batch 1"):
        next(batches)
    assert numbers(batches) == [2]
    del batches
    assert caplog.text == ""


def test_reset_raises_what_failed_ahead_and_still_resets():
    batches = mx.io.PrefetchingIter(Counting(failing=1))
    next(batches)
    with pytest.raises(OSError, match="batch 1"):
        batches.reset()
    assert numbers(batches) == [0, 1, 2]


def test_what_cannot_be_raised_is_logged(caplog):
    with pytest.raises(OSError, match="batch 0"):
        next(mx.io.PrefetchingIter([Counting(failing=0), Counting(failing=0, error=KeyError)]))
    next(mx.io.PrefetchingIter(Counting(failing=1)))
    assert [repr(record.exc_info[1]) for record in caplog.records] == ["KeyError('batch 0')", "OSError('batch 1')"]


def test_an_iterator_that_refers_to_its_wrapper_is_collected():
    source = Counting()
    source.wrapper = mx.io.PrefetchingIter(source)
    reference = weakref.ref(source)
    list(source.wrapper)
    del source
    while reference():  # its thread lets go just after it has answered
        gc.collect()


def test_ctrl_c_while_waiting_loses_no_batch():
    go_on = threading.Event()

    class Interrupting(Counting):
        def next(self):
            go_on.wait()
            return super().next()

    batches = mx.io.PrefetchingIter(Interrupting())

    def wait_until_interrupted():
        threading.Timer(0.05, signal.pthread_kill, (threading.get_ident(), signal.SIGINT)).start()
        next(batches)

    with pytest.raises(KeyboardInterrupt):
        wait_until_interrupted()
    go_on.set()
    assert numbers(batches) == [0, 1, 2]


def test_around_a_record_iterator(rec111):
    options = {"path_imgrec": rec111, "data_shape": (3, 8, 8), "batch_size": 50, "shuffle": True, "rand_crop": True}
    plain, ahead = mx.io.ImageRecordIter(**options), mx.io.PrefetchingIter(mx.io.ImageRecordIter(**options))
    for _ in range(3):
        for expected, batch in zip(plain, ahead, strict=True):
            assert (batch.pad, np.array_equal(batch.data, expected.data)) == (expected.pad, True)
        plain.reset()
        ahead.reset()


def test_fork_and_exit(rec111):
    script = """
        import logging, os, sys, threading, warnings
        import recio
        from recio import mx
        from recio._engine import threads
        from tests.mx.test_prefetching import Counting

        class Stuck(Counting):
            def next(self):
                threading.Event().wait()

        warnings.simplefilter("ignore", DeprecationWarning)
        logging.basicConfig(stream=sys.stdout, format="%(message)s")
        threads._PATIENCE_SECONDS = 0.5
        stuck, failed = mx.io.PrefetchingIter(Stuck()), mx.io.PrefetchingIter(Counting(failing=0))
        busy = mx.io.PrefetchingIter(mx.io.ImageRecordIter(path_imgrec=sys.argv[1], data_shape=(3, 8, 8), batch_size=9))
        next(busy)
        if os.fork() == 0:
            try:
                next(stuck)
            except recio.RecioError as error:
                print(error)
            sys.exit()
        os.wait()
        next(busy)
    """
    output = run_script(script, rec111)
    expected = ["run in the parent process", "an iterator failed", "OSError: batch 0", "prefetch is still busy"]
    assert [output.count(text) for text in expected] == [1, 1, 1, 1], output
