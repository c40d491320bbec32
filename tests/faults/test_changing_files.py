"""Files that change or fail under a running loader give the data that was opened, or an error."""

import ctypes
import itertools
import logging
import os
import pickle
import shutil
import threading
import time
import warnings

import pytest

import recio
from recio._tools.check import check
from recio._tools.index import index
from tests.faults.child import DataSet, assert_threads_end, in_child
from tests.helpers import jpeg, offsets_of, write_rec

pytestmark = pytest.mark.slow

SUFFIXES = (".rec", ".idx", ".rix")


def twin_of(data):
    """Other images at the same offsets."""
    twin = DataSet(data.path.with_name("twin.rec"), len(data.keys), first_seed=1000)
    index(twin.path)
    assert offsets_of(twin.path) == offsets_of(data.path)
    return twin


def in_mid_epoch(data, **options):
    index(data.path)
    loader = data.loader(**options)
    batches = iter(loader)
    assert data.true_keys([next(batches)]) == data.keys[:4]
    return loader, batches


@pytest.mark.parametrize("change", ["deleted", "replaced", "touched", "extended"])
@in_child
def test_the_opened_data_is_read_to_the_end(data, change):
    twin, (loader, batches) = twin_of(data), in_mid_epoch(data)
    for suffix in SUFFIXES:
        path = data.path.with_suffix(suffix)
        if change == "deleted":
            path.unlink()
        elif change == "replaced":
            twin.path.with_suffix(suffix).replace(path)
        elif change == "touched":
            os.utime(path, (1, 1))
        else:
            os.truncate(path, path.stat().st_size + 100)
    assert data.true_keys(batches) == data.keys[4:]
    next(iter(loader))  # a dropped pass stops the threads, and the next starts them again
    assert data.true_keys(loader) == data.keys


@pytest.mark.parametrize("on_error", ["raise", "skip"])
@in_child
def test_overwritten_in_place(data, on_error):
    twin, (loader, batches) = twin_of(data), in_mid_epoch(data, on_error=on_error)
    shutil.copyfile(twin.path, data.path)
    for attempt in (batches, loader):
        with pytest.raises(recio.FormatError, match=r"a\.rec: .*changed since it was opened"):
            data.true_keys(attempt)


@in_child
def test_a_replaced_file_is_not_reopened_with_the_old_index(data):
    with data.loader() as loader:
        copy = pickle.loads(pickle.dumps(data.loader()))
    twin_of(data).path.replace(data.path)
    for attempt in (lambda: loader.dataset[0], lambda: list(copy)):
        with pytest.raises(recio.FormatError, match="changed since it was opened"):
            attempt()


@in_child
def test_truncated(data):
    _, batches = in_mid_epoch(data)
    os.truncate(data.path, offsets_of(data.path)[30] + 100)
    assert data.true_keys(itertools.islice(batches, 6)) == data.keys[4:28]
    with pytest.raises(recio.FormatError, match=r"key 30.*truncated"):
        next(batches)


@in_child
def test_truncated_while_skipping(data):
    logging.disable()
    loader, batches = in_mid_epoch(data, on_error="skip")
    os.truncate(data.path, offsets_of(data.path)[30] + 100)
    assert data.true_keys(batches) == data.keys[4:30]
    os.truncate(data.path, 0)
    with pytest.raises(recio.FormatError, match=r"truncated.*No record at all"):
        data.true_keys(loader)


def each_read_failing(library, action):
    """Yields the action's result or error, with its first read failing, then its second, and so on."""
    countdown = ctypes.c_int.in_dll(ctypes.CDLL(library), "reads_until_failure")
    for number in itertools.count(1):
        countdown.value = number
        try:
            outcome = action()
        except recio.FormatError as error:
            outcome = str(error)
        assert_threads_end()
        if countdown.value > 0:
            countdown.value = 0
            return
        yield outcome


@pytest.mark.parametrize("companions", [(), (".idx",), (".idx", ".rix")])
@in_child
def test_any_read_may_fail(few, failing_calls, companions):
    index(few.path)
    for suffix in {".idx", ".rix"} - set(companions):
        few.path.with_suffix(suffix).unlink()
    warnings.filterwarnings("ignore", ".*ignored and loading is slower")
    outcomes = list(each_read_failing(failing_calls, lambda: few.true_keys(few.loader())))
    errors = [outcome for outcome in outcomes if outcome != few.keys]
    assert len(errors) > 2 * len(few.keys)
    assert all("a.rec" in error and "Input/output error" in error for error in errors), errors


@in_child
def test_any_read_of_the_tools_may_fail(tmp_path, failing_calls):
    logging.disable()
    path = write_rec(tmp_path / "a.rec", [jpeg(0), jpeg(1)])

    def repair():
        return check(path, repair=tmp_path / "b.rec", force=True, threads=1)

    for outcome in each_read_failing(failing_calls, repair):
        assert "Input/output error" in str(outcome) or outcome.repaired == 2, outcome


@in_child
def test_a_failed_read_does_not_hide_the_face_layout(tmp_path, failing_calls):
    path = write_rec(tmp_path / "a.rec", [b"", jpeg(1), jpeg(2), b""], [[3, 4], 0, 0, [1, 3]])
    outcomes = list(each_read_failing(failing_calls, lambda: len(recio.RecordFile(path))))
    assert outcomes
    assert all("Input/output error" in str(outcome) for outcome in outcomes), outcomes


@in_child
def test_short_and_interrupted_reads_are_continued(data, failing_calls):
    index(data.path)
    ctypes.c_int.in_dll(ctypes.CDLL(failing_calls), "reads_stutter").value = 1
    loader = data.loader()
    assert data.true_keys(loader) == data.keys
    assert loader.stats()["rix_hits"] == 30


@in_child
def test_statistics_blame_slow_reads_and_not_the_decoder(few, failing_calls):
    loader, delay = few.loader(1, threads=1), ctypes.c_int.in_dll(ctypes.CDLL(failing_calls), "read_delay_microseconds")
    delay.value = 100_000
    assert few.true_keys(loader) == few.keys
    stats = loader.stats()
    assert stats["read_seconds"] >= 2 * 0.1 * len(few.keys)  # two reads a record
    assert stats["wait_seconds"] > stats["read_seconds"] / 2 > stats["decode_seconds"] + stats["resample_seconds"]

    delay.value = 0
    loader = few.loader(5)
    for _ in loader:
        time.sleep(1)
    assert loader.stats()["wait_seconds"] < 1  # the consumer's own time is not waiting


@in_child
def test_a_read_that_never_returns_does_not_hold_up_close(few, failing_calls):
    logging.disable()
    loader = few.loader(threads=1)
    ctypes.c_int.in_dll(ctypes.CDLL(failing_calls), "read_delay_microseconds").value = 2_000_000_000
    threading.Timer(0.5, loader.close).start()
    with pytest.raises(recio.RecioError, match="closed"):
        list(loader)
