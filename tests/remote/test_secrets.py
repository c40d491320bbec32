"""What is stored holds no secret, and the program's own workers get them."""

import copy
import multiprocessing
import operator
import os
import pickle
import stat
from concurrent.futures import ProcessPoolExecutor

import pytest

import recio
from tests.remote.data import epoch_of, impatient, loader_of

SECRET = "hunter2-Secret"


@pytest.fixture(params=["password", "query", "keys", "nested keys", "header"])
def dataset(request, server, url):
    keys = {"aws_access_key_id": SECRET, "secret_access_key": SECRET, "session_token": SECRET}
    source, options = {
        "password": (url.replace("//", f"//user:{SECRET}@"), {}),
        "query": (f"{url}?token={SECRET}", {}),
        "keys": ("s3://data/train.rec", {"endpoint": server.url, **keys}),
        "nested keys": ("s3://data/train.rec", {"endpoint": server.url, "config": keys}),
        "header": (url, {"client_options": {"default_headers": {"Authorization": f"Bearer {SECRET}"}}}),
    }[request.param]
    return recio.RecordFile(source, storage_options=impatient() | options)


def credentials_sent(request):
    """A signature differs each time, and follows the key's name."""
    return request.query, {name.lower(): value for name, value in request.headers.items()}.get("authorization", "")[:45]


def test_no_pickle_holds_one(dataset):
    with loader_of(dataset) as loader:
        batch = next(iter(loader))
        stored = pickle.dumps([dataset, loader, batch, recio.ImageDataset(dataset), copy.deepcopy(loader)])
    assert SECRET.encode() not in stored
    assert b"train.rec" in stored


def test_copies_and_spawned_workers_send_them(dataset, server):
    expected, record = credentials_sent(server.requests[0]), dataset[5]
    assert any(expected)
    server.requests.clear()
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        assert pool.submit(operator.getitem, dataset, 5).result() == copy.deepcopy(dataset)[5] == record
    assert set(map(credentials_sent, server.requests)) == {expected}


def test_an_unpickled_loader_takes_them_from_the_environment_or_says_what_it_lacks(dataset, server, monkeypatch):
    stored = pickle.dumps(loader_of(dataset))
    monkeypatch.setenv("AWS_ACCESS_KEY_ID", "from-the-environment")
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", "too")
    with pickle.loads(stored) as loader:
        assert sum(len(batch.keys) for batch in loader) == 1000
    server.fault = lambda name: 403
    with pytest.raises(recio.RecioError, match="a pickle keeps no password"):
        len(pickle.loads(stored))


def modes(folder):
    return {stat.S_IMODE(path.stat().st_mode) for path in folder.iterdir()}


def test_the_cache_is_private(url, tmp_path):
    before = os.umask(0)
    try:
        epoch_of(recio.RecordFile(url, cache=tmp_path / "cache"))
    finally:
        os.umask(before)
    assert (stat.S_IMODE((tmp_path / "cache").stat().st_mode), modes(tmp_path / "cache")) == (0o700, {0o600})
    for path in (tmp_path / "cache").iterdir():
        path.chmod(0o644)  # as 0.2 left them
    recio.RecordFile(url, cache=tmp_path / "cache")
    assert modes(tmp_path / "cache") == {0o600}


def test_the_cache_follows_no_link(url, folder, tmp_path):
    (cache := tmp_path / "cache").mkdir()
    (other := tmp_path / "other").write_text("mine")
    (cache / "recio-blocks-1-0").symlink_to(other)
    assert epoch_of(recio.RecordFile(url, cache=cache, cache_bytes=30 << 20)) == epoch_of(folder)
    assert other.read_text() == "mine"
