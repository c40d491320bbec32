"""A mount whose every read takes long is fetched from as a bucket is."""

import ctypes
import logging
import os
import tarfile

import numpy as np
import pytest
from PIL import Image

import recio
from tests.faults.child import in_child
from tests.helpers import encode, id_map, jpeg
from tests.remote.data import digests, loader_of, write_padded

pytestmark = pytest.mark.slow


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
    assert 10**6 - reads_left.value < 2 * 60  # for this epoch and the next. One by one, each takes 2,400
    assert slow.stats()["rix_hits"] == 600
    assert slow.memory_bound > cached.memory_bound + path.stat().st_size


def write_pictures(folder):
    for name, encoded in ("images", jpeg), ("masks", lambda seed: encode(Image.fromarray(id_map(seed)), "PNG")):
        for seed in range(60):
            (path := folder / name / "ab"[seed % 2] / f"{seed}.{'png' if name == 'masks' else 'jpg'}").parent.mkdir(
                parents=True, exist_ok=True
            )
            path.write_bytes(encoded(seed))
    return folder / "images"


@pytest.mark.parametrize("shuffle", [True, "stream"])
@pytest.mark.parametrize("kind", ["classes", "maps", "tar", "indexed tar"])
@in_child
def test_loose_files_and_tars_are_fetched_ahead_too(tmp_path, failing_calls, kind, shuffle):
    source = images = write_pictures(tmp_path)
    if "tar" in kind:
        with tarfile.open(source := tmp_path / "a.tar", "w") as tar:
            for path in images.glob("*/*"):
                tar.add(path, path.name)
    if kind == "indexed tar":
        recio.index(source, quiet=True)
    dataset = recio.read_folder(images, segmentation=tmp_path / "masks") if kind == "maps" else recio.RecordFile(source)
    fast = loader_of(dataset, 16, shuffle=shuffle)
    setting(failing_calls, "read_delay_microseconds").value = 3000
    with fast, loader_of(dataset, 16, shuffle=shuffle) as slow:
        assert "fetched ahead" in slow.describe()
        for _ in range(2):
            assert [(each.images.tobytes(), np.array(each.labels).tolist()) for each in slow] == [
                (each.images.tobytes(), np.array(each.labels).tolist()) for each in fast
            ]
    assert slow.stats()["bytes_fetched"] >= slow.stats()["bytes_read"] == fast.stats()["bytes_read"]
    assert slow.stats()["read_seconds"] < 120 * 0.003 <= fast.stats()["read_seconds"]  # no worker's read was delayed


@in_child
def test_loose_files_that_are_missing_empty_or_huge(tmp_path, failing_calls):
    logging.getLogger("recio").disabled = True
    fast = loader_of(dataset := recio.read_folder(images := write_pictures(tmp_path)), 7, on_error="skip")
    setting(failing_calls, "read_delay_microseconds").value = 3000
    slow = loader_of(dataset, 7, on_error="skip")
    (images / "a/2.jpg").unlink()
    (images / "a/4.jpg").write_bytes(b"")
    os.truncate(images / "a/6.jpg", 30 << 20)
    assert digests(slow) == digests(fast)
    assert (slow.stats()["skipped"], slow.stats()["requests"] >= 57) == (2, True)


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
