import shutil

import pytest

from tests.remote.data import write_padded
from tests.remote.loopback import on_loopback
from tests.remote.server import Server


@pytest.fixture(autouse=True)
def loopback():
    with on_loopback():
        yield


@pytest.fixture(scope="session")
def written(tmp_path_factory):
    return write_padded(tmp_path_factory.mktemp("written") / "train.rec", 1000, 20_000).parent


@pytest.fixture
def folder(written, tmp_path):
    """The bucket "data". Its files have new modification times, as after an upload."""
    return shutil.copytree(written, tmp_path / "served" / "data", copy_function=shutil.copy)


@pytest.fixture
def server(folder):
    server = Server(folder.parent)
    yield server
    server.stop()


@pytest.fixture
def url(server):
    return f"{server.url}/data/train.rec"
