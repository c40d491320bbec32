"""A mount whose every read takes long is fetched from as a bucket is."""

import ctypes
import logging
import os

import pytest

import recio
from tests.faults.child import in_child
from tests.remote.data import digests, loader_of, write_padded


def setting(library, name):
    return ctypes.c_int.in_dll(ctypes.CDLL(library), name)


@pytest.mark.parametrize("shuffle", [False, True, "blocks", "stream"])
@in_child
def test_it_takes_a_few_large_reads(tmp_path, failing_calls, shuffle):
    path = write_padded(tmp_path / "a.rec", 600, 10_000)
    with loader_of(path, shuffle=shuffle) as cached:
        expected = digests(cached)
    assert cached.stats()["requests"] == cached.stats()["network_seconds"] == 0
    setting(failing_calls, "read_delay_microseconds").value = 3000
    with loader_of(cached.dataset, shuffle=shuffle) as slow:
        (reads_left := setting(failing_calls, "reads_until_failure")).value = 10**6
        assert digests(slow) == expected
    assert 10**6 - reads_left.value < 60  # one by one, it would take 2,400
    assert slow.stats()["rix_hits"] == 600
    assert slow.memory_bound > cached.memory_bound + path.stat().st_size


@in_child
def test_its_faults_are_those_of_a_fast_disk(tmp_path, failing_calls):
    logging.getLogger("recio").disabled = True
    dataset = recio.RecordFile(path := write_padded(tmp_path / "a.rec", 60, 10_000))
    fast = loader_of(dataset, on_error="skip")
    (delay := setting(failing_calls, "read_delay_microseconds")).value = 3000
    slow = loader_of(dataset, on_error="skip")
    delay.value = 0
    assert "fetched ahead" in slow.describe()
    os.truncate(path, path.stat().st_size * 9 // 10)
    assert digests(slow) == digests(fast)
    assert slow.stats()["skipped"] > 0
    with path.open("r+b") as file:
        file.write(bytes(path.stat().st_size))
    with pytest.raises(recio.FormatError, match="has changed"):
        list(slow)
