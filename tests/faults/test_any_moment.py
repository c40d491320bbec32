"""Ctrl-C, close(), a second pass and fork, at every moment of a loop."""

import os
import signal
import threading
import traceback

import numpy as np
import pytest

import recio
from recio import _loader
from tests.faults.child import in_child
from tests.faults.moments import (
    check_close,
    check_close_in_a_signal_handler,
    check_ctrl_c,
    each_moment,
    on_another_thread,
)
from tests.helpers import descriptors

pytestmark = pytest.mark.slow


@pytest.mark.parametrize("check", [check_ctrl_c, check_close, check_close_in_a_signal_handler])
@pytest.mark.parametrize("fetches", [False, True], ids=["cached", "slow"])
@in_child
def test_stopping(few, check, fetches):
    _loader.is_slow = lambda catalog: fetches
    before = descriptors()
    check(few)
    assert descriptors() == before


@pytest.mark.parametrize("fetches", [False, True], ids=["cached", "slow"])
@in_child
def test_a_second_pass_on_another_thread(few, fetches):
    """A pass that ends without an error is whole, and one that is ended says so."""
    _loader.is_slow = lambda catalog: fetches
    rivals, outcomes = [], []

    def rival_pass(loader):
        batches = []
        try:
            batches.extend(loader)
        except recio.RecioError as error:
            outcomes.append((batches, error))
        else:
            outcomes.append((batches, None))

    def start_rival(loader):
        rivals.append(on_another_thread(lambda: rival_pass(loader), patience=0.01))

    ended = 0
    for moment, _, delivered, error in each_moment(few.loader, start_rival, most_visits=1):
        while rivals:
            rivals.pop().join()
        for batches, raised, passes in [(delivered, error, 2), *((*outcome, 1) for outcome in outcomes)]:
            keys = few.true_keys(batches)
            assert keys == (passes * few.keys)[: len(keys) if raised else None], (moment, keys)
            assert raised is None or "newer pass" in str(raised), (moment, raised)
            ended += raised is not None
        outcomes.clear()
    assert ended > 50


def in_fork(function):
    if (child := os.fork()) == 0:
        signal.alarm(30)
        try:
            function()
        except BaseException:
            traceback.print_exc()
            os._exit(1)
        os._exit(0)
    assert os.waitpid(child, 0)[1] == 0


@in_child
def test_another_thread_forks(few):
    def use_in_child(loader):
        try:
            keys = few.true_keys(loader)
        except recio.RecioError as error:
            keys = few.keys if "fork" in str(error) else error
        assert keys == few.keys
        loader.close()
        assert few.true_keys(few.loader()) == few.keys

    def fork(loader):
        on_another_thread(lambda: in_fork(lambda: use_in_child(loader)))

    for moment, _, delivered, error in each_moment(few.loader, fork, most_visits=1):
        assert (few.true_keys(delivered), error) == (2 * few.keys, None), moment


@in_child
def test_fork_while_a_worker_makes_a_generator(few):
    entered, forked, make_generator = threading.Event(), threading.Event(), np.random.default_rng

    def slowly(key):
        entered.set()
        forked.wait()
        return make_generator(key)

    def load():
        assert few.true_keys(few.loader(transform=[lambda image, rng: image])) == few.keys

    np.random.default_rng = slowly
    busy = on_another_thread(load, patience=0)
    entered.wait()
    np.random.default_rng = make_generator
    try:
        in_fork(load)
    finally:
        forked.set()
    busy.join()
