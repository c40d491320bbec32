"""Opening URLs, and the commands on them."""

import os
import pickle
import shutil
import sys
import threading
from pathlib import Path

import numpy as np
import pytest

import recio
from recio._tools.unpack import unpack
from tests.helpers import GOLDEN, run_cli
from tests.remote.data import digests, epoch_of, loader_of, write_padded
from tests.remote.server import Server


def test_the_records_are_the_local_ones(url, folder):
    remote, local = recio.RecordFile(url), recio.RecordFile(folder)
    assert (remote[-1], remote.get(7), remote.classes) == (local[-1], local.get(7), local.classes)
    assert pickle.loads(pickle.dumps(remote))[5] == local[5]
    assert repr(remote) == f"<RecordFile {url}: 1,000 records>"
    assert recio.RecordFile(Path(url))[3] == local[3]


def test_opening_and_labels_take_a_few_requests(url, server, folder):
    remote = recio.RecordFile(url)
    assert len(server.requests) <= 5
    assert np.array_equal(remote.labels, recio.RecordFile(folder).labels)
    assert server.bytes_sent(".rec") < 1000


def test_reading_in_order_takes_large_requests(url, server, folder):
    assert list(recio.RecordFile(url)) == list(recio.RecordFile(folder))
    assert len(server.requests) < 20
    assert server.bytes_sent(".rec") < 1.05 * (folder / "train.rec").stat().st_size


def test_labels_of_another_rix_are_not_believed(url, folder, tmp_path, caplog):
    shutil.copy(write_padded(tmp_path / "other.rec", 1000, 20_000, classes=7), folder / "train.rec")
    with pytest.warns(UserWarning, match="other labels.*local copy"):
        assert recio.RecordFile(url).labels.max() == 6
    assert "all are read" in caplog.text


def test_shards_are_opened_side_by_side(server, folder):
    for number in range(8):
        write_padded(folder / f"part-{number}.rec", 3, 1000)
    together = threading.Barrier(8, timeout=20)
    server.fault = lambda name: (name.endswith(".idx") and together.wait() < 0) or None
    assert len(recio.RecordFile([f"{server.url}/data/part-{number}.rec" for number in range(8)])) == 24


@pytest.fixture
def s3(server, monkeypatch):
    monkeypatch.setenv("AWS_ENDPOINT_URL", server.url)
    monkeypatch.setenv("AWS_SKIP_SIGNATURE", "true")


@pytest.mark.parametrize(
    ("source", "count"),
    [
        ("a b/x-*.rec", 6),
        ("a b/x-0000?.rec", 6),
        ("a b/x-0000[01]*", 3),
        ("**/x-00002.rec", 3),
        ("*/x-*", 6),
        ("a b", 6),
        ("a b/", 6),
        ("odd/[é]%41#.rec", 5),
        ("[v1]/x-*.rec", 2),
        ("", 1000),
    ],
)
def test_patterns_and_folders(s3, folder, source, count):
    for name in ("a b", "odd", "[v1]"):
        (folder / name).mkdir()
    for number in range(3):
        write_padded(folder / "a b" / f"x-{number:05}.rec", number + 1, 1000)
    write_padded(folder / "odd" / "[é]%41#.rec", 5, 1000)
    if source.startswith("[v1]"):
        write_padded(folder / "[v1]" / "x-0.rec", 2, 1000)
    remote = recio.RecordFile(f"s3://data/{source}")
    assert len(remote) == count
    assert remote[-1] == recio.RecordFile(folder / source)[-1]


def test_the_other_clouds_protocols(server, folder):
    expected = epoch_of(folder)
    google = {"base_url": server.url, "skip_signature": True}
    assert epoch_of(recio.RecordFile("gs://data/train.rec", storage_options=google)) == expected
    azure = {"config": {"account_name": "account", "endpoint": server.url}}
    assert epoch_of(recio.RecordFile("az://data/train.rec?sig=token", storage_options=azure)) == expected
    assert server.requests[-1].query == "sig=token"


def test_a_web_address_may_have_escapes_and_a_query(server, folder):
    write_padded(folder / "a b%.rec", 3, 1000)
    assert len(recio.RecordFile(f"{server.url}/data/a%20b%25.rec?a=/b.c&d")) == 3
    assert {request.query for request in server.requests} == {"a=/b.c&d"}


@pytest.mark.parametrize(
    ("source", "message"),
    [
        ("{}/data/none.rec", r"none\.rec: there is no such object"),
        ("{}/data/train.idx", "not a RecordIO file"),
        ("{}/data/empty.rec", "is empty"),
        ("{}/data/bare.rec", r"bare\.idx: a remote \.rec needs its \.idx"),
        ("{}/data/*.rec", "cannot list"),
        ("s3://data/none-*.rec", "no file or folder has this name"),
        ("s3://data/none", "no file or folder has this name"),
        ("s3://data", "holds 3 .rec files"),
        ("ftp://127.0.0.1/b.rec", "reads s3://"),
        ("hf://b.rec", "hf://datasets/OWNER/NAME"),
        ("s3://data/train.rec?a=b", "takes no query"),
    ],
)
def test_what_is_no_data_set(s3, server, folder, source, message):
    (folder / "empty.rec").touch()
    shutil.copy(folder / "train.rec", folder / "bare.rec")
    with pytest.raises(recio.FormatError, match=message):
        recio.RecordFile(source.format(server.url))


def test_a_truncated_upload_is_refused(url, folder):
    os.truncate(folder / "train.rec", 10**7)
    with pytest.raises(recio.FormatError, match=r"train\.rec, key 999.*truncated"):
        recio.RecordFile(url)


def test_options_that_cannot_work(s3, url):
    with pytest.raises(ValueError, match="'regoin'"):
        recio.RecordFile("s3://data/train.rec", storage_options={"regoin": "x"})
    with pytest.raises(ValueError, match="not region"):
        recio.RecordFile(url, storage_options={"region": "x"})
    with pytest.raises(ValueError, match="pass its folder"):
        recio.RecordFile(url, cache_bytes=1 << 30)


def test_only_buckets_need_the_extra(s3, url, monkeypatch):
    monkeypatch.setitem(sys.modules, "obstore", None)
    assert len(recio.RecordFile(url)) == 1000
    with pytest.raises(recio.RecioError, match='extra "remote"'):
        recio.RecordFile("s3://data/train.rec")


@pytest.mark.parametrize("shuffle", [False, "blocks", "stream"])
def test_an_insightface_file(server, folder, shuffle):
    shutil.copytree(GOLDEN / "face", folder / "face")
    assert epoch_of(f"{server.url}/data/face/train.rec", 4, shuffle=shuffle) == epoch_of(
        GOLDEN / "face", 4, shuffle=shuffle
    )


def test_a_state_moves_between_local_and_remote(url, folder):
    with loader_of(folder) as local, loader_of(url) as remote:
        next(batches := iter(local))
        remote.load_state_dict(local.state_dict())
        assert digests(remote) == digests(batches)


def test_the_functions(url, folder, server):
    assert recio.info(url) == recio.info(folder) | {"path": url}
    assert np.array_equal(recio.show(url, count=3), recio.show(folder, count=3))
    with (folder / "train.rec").open("r+b") as file:
        file.seek(10**7)
        file.write(b"damage")
    remote, local = recio.check(url, quiet=True), recio.check(folder, quiet=True)
    assert [problem._replace(path=url) for problem in local.problems] == remote.problems != []
    local_only = recio.index, recio.RecordWriter, recio.VerificationSet
    for write in (*local_only, lambda url: recio.pack(folder, url), lambda url: recio.check(folder, repair=url)):
        with pytest.raises(recio.FormatError, match=f"^{url}: .*local"):
            write(url)


def test_the_commands(url, folder, tmp_path):
    assert "1,000 images" in run_cli("merge", url, "-o", tmp_path / "copy.rec").stdout
    assert (tmp_path / "copy.rec").read_bytes() == (folder / "train.rec").read_bytes()
    assert "1,000 images" in run_cli("unpack", url, tmp_path / "images").stdout


def test_bench_blames_a_slow_network(url, server):
    server.delay = 0.2
    output = run_cli("bench", url, "--seconds", "0.5", "--size", "8").stdout
    assert "bottleneck   network" in output
    assert "wait for the network" in output


def test_a_missing_last_shard_is_noticed(s3, folder):
    unpack(folder / "train.rec", folder / "images", quiet=True)
    recio.pack(folder / "images/images.lst", folder / "parts/x.rec", shards=3, quiet=True)
    for path in (folder / "parts").glob("x-00002.*"):
        path.unlink()
    for source in "s3://data/parts", "s3://data/parts/x-*.rec":
        with pytest.raises(recio.FormatError, match=r"x-00002\.rec.*of 3 is missing"):
            recio.RecordFile(source)
    assert len(recio.RecordFile("s3://data/parts/x-0000[01].rec")) in (666, 667)


def test_a_password_in_the_url_is_sent_to_that_server_alone(server, url, folder):
    other = Server(folder.parent)
    try:
        recio.RecordFile(url.replace("//", "//me:p%40ss@"))
        server.fault = lambda name: f"{other.url}/data/{name}"
        recio.RecordFile(url.replace("//", "//me:p%40ss@"))
    finally:
        other.stop()
    assert {request.headers.get("authorization") for request in server.requests} == {"Basic bWU6cEBzcw=="}
    assert {request.headers.get("authorization") for request in other.requests} == {None}
