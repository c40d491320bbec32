"""More files than the process may have open."""

import contextlib
import multiprocessing
import os
import resource
import shutil

import numpy as np
import pytest

import recio
from tests.faults.child import DataSet, in_child
from tests.helpers import descriptors, jpeg, pillow, run_cli

pytestmark = pytest.mark.slow

LIMIT, SHARDS = 64, 150


def limit_descriptors():
    resource.setrlimit(resource.RLIMIT_NOFILE, (LIMIT, resource.getrlimit(resource.RLIMIT_NOFILE)[1]))


@pytest.fixture(scope="module")
def packed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("shards")
    (folder / "images").mkdir()
    for key in range(2 * SHARDS):
        (folder / f"images/{key:03}.jpg").write_bytes(jpeg(key, 8, 8))
    result = run_cli("pack", folder / "images", folder / "out/a.rec", "--shards", SHARDS, preexec_fn=limit_descriptors)
    assert (result.returncode, result.stderr) == (0, "")
    return folder / "out"


def assert_whole_epoch(loader):
    batches = [batch.trim() for batch in loader]
    assert sorted(np.concatenate([batch.keys for batch in batches])) == list(range(2 * SHARDS))
    for batch in batches:
        assert all(
            np.array_equal(image, pillow(jpeg(key, 8, 8))) for image, key in zip(batch.images, batch.keys, strict=True)
        )


@pytest.mark.parametrize("command", ["info", "check", "index"])
def test_the_commands(packed, command):
    result = run_cli(command, packed, preexec_fn=limit_descriptors)
    assert (result.returncode, result.stderr, "300" in result.stdout) == (0, "", True)


@pytest.mark.parametrize("taken", [0, 40])
@in_child
def test_loading_leaves_descriptors_for_the_rest_of_the_program(packed, taken):
    limit_descriptors()
    others = [os.open(os.devnull, os.O_RDONLY) for _ in range(taken)]
    before = descriptors()
    with recio.Loader(packed, 32, shuffle=True, layout="NHWC", threads=4) as loader:
        assert_whole_epoch(loader)
        assert loader.stats()["rix_hits"] == loader.stats()["images_decoded"]
        assert descriptors() - before <= (17 if others else LIMIT // 2 + 1)
    assert descriptors() == before


def count_records(dataset):
    assert len(list(dataset)) == 2 * SHARDS


@pytest.mark.parametrize("method", ["fork", "spawn"])
@in_child
def test_in_another_process(packed, method):
    limit_descriptors()
    loader = recio.Loader(packed, 1, shuffle=True, prefetch=1000)
    batches = iter(loader)
    next(batches)  # its workers are opening and closing files
    child = multiprocessing.get_context(method).Process(target=count_records, args=[loader.dataset])
    child.start()
    child.join()
    assert child.exitcode == 0


@pytest.mark.parametrize("change", ["deleted", "replaced", "overwritten", "copied", "touched", "extended"])
@in_child
def test_a_file_changes_while_it_is_closed(packed, tmp_path, change):
    limit_descriptors()
    data, twin = DataSet(tmp_path / "a.rec", 8), DataSet(tmp_path / "b.rec", 8, first_seed=100)
    loader = data.loader(on_error="skip")
    crowd = recio.RecordFile(packed)  # noqa: F841  (it takes the loader's place in the table)
    changes = {
        "deleted": data.path.unlink,
        "replaced": lambda: twin.path.replace(data.path),
        "overwritten": lambda: shutil.copyfile(twin.path, data.path),
        "copied": lambda: os.replace(shutil.copyfile(data.path, tmp_path / "c.rec"), data.path),
        "touched": lambda: os.utime(data.path, (1, 1)),
        "extended": lambda: os.truncate(data.path, data.path.stat().st_size + 8),
    }
    changes[change]()
    message = {"deleted": "opened again.*ulimit -n", "replaced": "has changed", "overwritten": "has changed"}.get(
        change
    )
    with pytest.raises(recio.FormatError, match=rf"a\.rec: .*{message}") if message else contextlib.nullcontext():
        assert data.true_keys(loader) == data.keys


@in_child
def test_none_left_is_no_bad_record(packed):
    limit_descriptors()
    loader, others = recio.Loader(packed.with_name("images"), 4, on_error="skip"), []
    with contextlib.suppress(OSError):
        while True:
            others.append(os.open(os.devnull, os.O_RDONLY))
    try:
        with pytest.raises(recio.RecioError, match="too many open files"):
            list(loader)
    finally:
        os.closerange(others[0], others[-1] + 1)
