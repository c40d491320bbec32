"""Users' steps that misbehave."""

import logging
import signal
import sys
import threading
import time

import pytest

import recio
from tests.faults.child import assert_threads_end, in_child

pytestmark = pytest.mark.slow


class UnprintableError(Exception):
    def __repr__(self):
        raise self

    __str__ = __repr__


@pytest.mark.parametrize("kind", [UnprintableError, StopIteration, GeneratorExit, KeyboardInterrupt, SystemExit])
@in_child
def test_any_exception_reaches_the_consumer(data, kind):
    def fail(image):
        raise kind

    with pytest.raises(recio.RecioError, match=rf"key 0.*{kind.__name__}") as raised:
        list(data.loader(transform=[fail, recio.transforms.CenterCrop(8)]))
    assert type(raised.value.__cause__) is kind
    assert_threads_end()


@in_child
def test_a_slow_step_keeps_the_order(data):
    def dawdle(image, rng):
        time.sleep(0.1 * rng.random() ** 6)
        return image

    assert data.true_keys(data.loader(transform=[dawdle], threads=4, prefetch=4)) == data.keys


@in_child
def test_a_step_that_never_returns_holds_up_neither_ctrl_c_nor_the_next_pass(data):
    released, calls = threading.Event(), iter(range(sys.maxsize))

    def hang_once(image):
        # The calls on the main thread only find the size.
        if threading.current_thread() is not threading.main_thread() and not next(calls):
            signal.pthread_kill(threading.main_thread().ident, signal.SIGINT)
            released.wait()
            image[:] = 0
        return image

    logged = []
    logging.getLogger("recio").addFilter(lambda record: logged.append(record.getMessage()))
    loader = data.loader(transform=[hang_once])
    with pytest.raises(KeyboardInterrupt):
        list(loader)
    assert "is still busy" in logged[0]
    batches = list(loader)
    loader.close()
    released.set()
    assert_threads_end()
    assert data.true_keys(batches) == data.keys


@in_child
def test_a_step_may_close_its_own_loader(data):
    loaders = []

    def close(image):
        for loader in loaders:
            loader.close()
        return image

    loaders.append(data.loader(transform=[close]))
    with pytest.raises(recio.RecioError, match="closed"):
        list(loaders[0])
    assert_threads_end()
