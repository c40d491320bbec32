"""Doing something at each moment at which Python could handle a signal or switch threads inside recio."""

import contextlib
import gc
import inspect
import sys
import threading
from collections import Counter
from pathlib import Path

import recio
from tests.faults.child import assert_threads_end

_PACKAGE = str(Path(recio.__file__).parent)


def _in_finaliser(frame):
    """Python drops an exception there."""
    return frame is not None and (frame.f_code.co_name == "__del__" or _in_finaliser(frame.f_back))


@contextlib.contextmanager
def _watched(visit, most_visits):
    """Those moments are the start of a function and the return from a built-in one."""
    visits = Counter()

    def on_event(frame, event, _):
        if event in ("call", "c_return") and frame.f_code.co_filename.startswith(_PACKAGE) and not _in_finaliser(frame):
            place = frame.f_code.co_filename, frame.f_lineno, frame.f_lasti
            visits[place] += 1
            # Entering a generator to close it is no such moment.
            if visits[place] <= most_visits and not (event == "call" and frame.f_code.co_flags & inspect.CO_GENERATOR):
                visit((*place, visits[place]))

    sys.setprofile(on_event)
    try:
        yield
    finally:
        sys.setprofile(None)


def two_passes(loader, delivered):
    """The second one does not follow the first, so what was made ahead is discarded."""
    for epoch in (0, 5):
        loader.set_epoch(epoch)
        for batch in loader:
            delivered.append(batch)


def each_moment(make_loader, disturb, most_visits=2):
    """Runs `two_passes` once for each moment, with `disturb(loader)` at it. Yields what became of each run."""
    moments = []
    for watch in (contextlib.nullcontext(), _watched(moments.append, most_visits)):  # the first fills caches
        with make_loader() as loader, watch:
            two_passes(loader, [])
    assert len(moments) > 100
    gc.freeze()  # keeps the collections below short
    for moment in moments:
        loader, delivered, error = make_loader(), [], None
        try:
            with _watched(lambda now, moment=moment, loader=loader: now == moment and disturb(loader), most_visits):
                two_passes(loader, delivered)
        except (recio.RecioError, KeyboardInterrupt) as raised:
            error = raised.with_traceback(None)
        yield moment, loader, delivered, error
        loader.close()
        gc.collect()
        assert_threads_end()


def on_another_thread(function, patience=None):
    thread = threading.Thread(target=function)
    thread.start()
    thread.join(patience)
    return thread


def check_ctrl_c(data, **options):
    def interrupt(loader):
        raise KeyboardInterrupt

    interrupted = 0
    for moment, loader, delivered, error in each_moment(lambda: data.loader(**options), interrupt):
        assert error is None or isinstance(error, KeyboardInterrupt), (moment, error)
        interrupted += error is not None
        assert data.true_keys(delivered) == (2 * data.keys)[: len(data.true_keys(delivered))], moment
        state = loader.state_dict()
        loader.load_state_dict(state)
        assert data.true_keys(loader) == data.keys[state["position"] :], moment
    assert interrupted > 200


def _assert_ended_by_close(data, moment, delivered, error):
    assert error is None or "closed" in str(error), (moment, error)
    keys = data.true_keys(delivered)
    assert keys == (2 * data.keys)[: len(keys) if error else None], moment


def check_close(data, **options):
    closers = []

    def close(loader):
        closers.append(on_another_thread(loader.close, patience=0.05))

    for moment, _, delivered, error in each_moment(lambda: data.loader(**options), close):
        _assert_ended_by_close(data, moment, delivered, error)
        if closers:
            closers.pop().join()
            assert_threads_end()


def check_close_in_a_signal_handler(data, **options):
    for moment, _, delivered, error in each_moment(lambda: data.loader(**options), recio.Loader.close, most_visits=1):
        _assert_ended_by_close(data, moment, delivered, error)
