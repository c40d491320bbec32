"""Writing is all or nothing."""

import os

import numpy as np
import pytest

import recio
from tests.helpers import run_script, write_rec


def contents(folder):
    return {path.name: path.read_bytes() for path in folder.iterdir()}


def test_files_appear_at_the_end_and_the_rec_last(tmp_path, monkeypatch):
    appeared, replace = [], os.replace
    monkeypatch.setattr(os, "replace", lambda source, target: (appeared.append(target.name), replace(source, target)))
    with recio.RecordWriter(tmp_path / "a.rec") as writer:
        writer.write(b"x")
        assert not list(tmp_path.glob("[!.]*"))
    assert appeared == ["a.idx", "a.rec"]
    assert sorted(contents(tmp_path)) == appeared


def test_an_exception_leaves_earlier_files_alone(tmp_path):
    path = write_rec(tmp_path / "a.rec", [b"old"])
    before = contents(tmp_path)
    with pytest.raises(TypeError):
        write_rec(path, [b"new", None])
    assert contents(tmp_path) == before


@pytest.mark.parametrize("failing_call", range(4))
def test_a_failed_rename_puts_earlier_files_back(tmp_path, monkeypatch, failing_call):
    path = write_rec(tmp_path / "a.rec", [b"old"])
    before, calls, replace = contents(tmp_path), iter(range(99)), os.replace

    def flaky(source, target):
        if next(calls) == failing_call:
            raise OSError(5, "Input/output error")
        replace(source, target)

    monkeypatch.setattr(os, "replace", flaky)
    with pytest.raises(recio.RecioError, match="Input/output error"):
        write_rec(path, [b"new", b"er"])
    assert contents(tmp_path) == before


def test_a_full_disk_leaves_nothing(tmp_path):
    script = """
        import resource, sys, recio
        resource.setrlimit(resource.RLIMIT_FSIZE, (100_000, 100_000))
        with recio.RecordWriter(sys.argv[1]) as writer:
            try:
                for _ in range(100):
                    writer.write(bytes(50_000))
            except recio.RecioError as error:
                print(error)
    """
    assert "a.rec: cannot be written" in run_script(script, tmp_path / "a.rec")
    assert contents(tmp_path) == {}


@pytest.mark.parametrize("existing", ["a.rec", "a.idx"])
def test_nothing_is_overwritten_without_force(tmp_path, existing):
    (tmp_path / existing).write_bytes(b"mine")
    with pytest.raises(recio.RecioError, match=f"{existing}.*force"):
        recio.RecordWriter(tmp_path / "a.rec")
    assert contents(tmp_path) == {existing: b"mine"}


def test_a_file_that_appears_meanwhile_is_not_overwritten(tmp_path):
    writer = recio.RecordWriter(tmp_path / "a.rec")
    writer.write(b"x")
    (tmp_path / "a.rec").write_bytes(b"mine")
    with pytest.raises(recio.RecioError, match="exists"):
        writer.close()
    assert contents(tmp_path) == {"a.rec": b"mine"}


def test_force_removes_the_old_rix(tmp_path):
    (tmp_path / "a.rix").write_bytes(b"stale")
    write_rec(tmp_path / "a.rec", [b"x"])
    assert sorted(contents(tmp_path)) == ["a.idx", "a.rec"]


def test_a_dropped_writer_leaves_nothing(tmp_path):
    recio.RecordWriter(tmp_path / "a.rec").write(b"x")
    assert contents(tmp_path) == {}


@pytest.mark.parametrize(
    ("label", "key", "message"),
    [
        ([], None, "needs 1 to"),
        (16777217, None, "float32 cannot hold"),
        ([1, 1e39], None, "float32"),
        (0, 5, "written before"),
    ],
)
def test_a_refused_record_loses_nothing_else(tmp_path, label, key, message):
    with recio.RecordWriter(tmp_path / "a.rec") as writer:
        writer.write(b"a", 16777216, key=5)
        with pytest.raises(recio.RecioError, match=rf"a.rec, key \d: .*{message}"):
            writer.write(b"b", label, key)
        writer.write(b"c", 0.1)
    assert [(record.key, record.data) for record in recio.RecordFile(tmp_path / "a.rec")] == [(5, b"a"), (6, b"c")]


def test_pixels_are_not_an_encoded_image(tmp_path):
    with pytest.raises(TypeError, match="encoded image"):
        write_rec(tmp_path / "a.rec", [np.zeros((4, 4, 3), np.uint8)])
