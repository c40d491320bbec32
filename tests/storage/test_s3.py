"""Against a real S3 server, with signed requests."""

import re
import shlex
import sys
import threading
from pathlib import Path

import pytest

import recio
from recio._engine import fetch_limits
from tests.helpers import ROOT, run_cli
from tests.remote.data import digests, epoch_of, impatient, loader_of, write_padded
from tests.storage.conftest import KEYS

SOURCE = "s3://bucket/imagenet/train-*.rec"


@pytest.fixture
def local(tmp_path, upload):
    (folder := tmp_path / "local").mkdir()
    for number in range(3):
        write_padded(folder / f"train-{number:05}.rec", 300 + number, 20_000)
    upload(folder, "imagenet")
    return folder


@pytest.mark.parametrize("has_boto3", [True, False])
@pytest.mark.parametrize("source", [SOURCE, "s3://bucket/imagenet", "s3://bucket/**/train-0000?.rec"])
def test_keys_from_the_environment(local, keys, monkeypatch, source, has_boto3):
    if not has_boto3:
        monkeypatch.setitem(sys.modules, "boto3", None)
    assert epoch_of(source, shard=(1, 2)) == epoch_of(local, shard=(1, 2))


def test_odd_names_are_signed_rightly(local, keys, upload):
    upload(local, "a b+é&=%41")
    assert epoch_of("s3://bucket/a b+é&=%41/*.rec") == epoch_of(local)


def test_a_profile(local, server, monkeypatch):
    (Path.home() / ".aws").mkdir()
    lines = "".join(f"{name} = {value}\n" for name, value in KEYS.items())
    (Path.home() / ".aws/config").write_text(f"[profile lab]\nregion = eu-west-1\nendpoint_url = {server.url}\n{lines}")
    assert len(recio.RecordFile(SOURCE, storage_options={"profile": "lab"})) == 903
    with pytest.raises(recio.RecioError, match=r"no usable credentials \(ProfileNotFound"):
        recio.RecordFile(SOURCE, storage_options={"profile": "other", "endpoint": server.url})
    with pytest.raises(recio.RecioError, match=r"no usable credentials.*skip_signature"):
        recio.RecordFile(SOURCE, storage_options={"endpoint": server.url})
    monkeypatch.setenv("AWS_PROFILE", "lab")
    assert epoch_of(SOURCE) == epoch_of(local)


def test_a_wrong_key(local, server):
    options = KEYS | {"aws_secret_access_key": "wrong-key", "endpoint": server.url}
    with pytest.raises(recio.RecioError, match=r"train-00000\.rec: .*does not accept these keys") as raised:
        recio.RecordFile("s3://bucket/imagenet/train-00000.rec", storage_options=options)
    assert not re.search("wrong-key|tester", str(raised.value))


def test_a_restart_and_an_outage(local, keys, server, monkeypatch):
    monkeypatch.setattr(fetch_limits.FetchLimits, "of", lambda *_: fetch_limits.FetchLimits(3 << 20, 2, 1, 4, 0))
    expected = epoch_of(local, shuffle=False)
    with loader_of(SOURCE, shuffle=False) as loader:
        found = digests([next(batches := iter(loader))])
        server.kill()
        (timer := threading.Timer(1, server.start)).start()
        assert found + digests(batches) == expected
        timer.join()
    with loader_of(recio.RecordFile(SOURCE, storage_options=impatient()), shuffle=False) as loader:
        found = digests([next(batches := iter(loader))])
        server.kill()
        with pytest.raises(recio.RecioError, match=r"imagenet/train-\d+\.r"):
            found.extend(digests([batch])[0] for batch in batches)
        server.start()
        loader.load_state_dict(loader.state_dict())
        assert found + digests(loader) == expected


def test_an_object_that_is_uploaded_again(local, keys, upload, tmp_path):
    loader = loader_of(SOURCE, on_error="skip")
    (tmp_path / "new").mkdir()
    write_padded(tmp_path / "new/train-00001.rec", 301, 20_000, classes=3)  # of the same size
    upload(tmp_path / "new", "imagenet")
    with pytest.raises(recio.FormatError, match=r"train-00001\.r.*replaced"):
        list(loader)


def test_the_manual(local, keys, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    blocks, names = re.findall(r"^```(\w+)\n(.*?)^```", (ROOT / "docs/remote.md").read_text(), re.M | re.S), {}
    for language, block in blocks:
        if language == "python":
            exec(block, names)
        for line in re.findall("^recio (.*)", block, re.M):
            result = run_cli(*shlex.split(line, comments=True), cwd=tmp_path)
            assert result.returncode == 0, result.stderr
    assert len(list(names["loader"])) == 4
