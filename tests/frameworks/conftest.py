import shutil

import pytest

from tests.frameworks.jobs import run


@pytest.fixture(autouse=True)
def on_loopback_and_offline(monkeypatch, request):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo")
    if not request.node.get_closest_marker("downloads"):
        monkeypatch.setenv("HF_HUB_OFFLINE", "1")


def keep_records(idx, count):
    idx.write_text("".join(idx.read_text().splitlines(keepends=True)[:count]))


@pytest.fixture(scope="session")
def digits(tmp_path_factory):
    folder = tmp_path_factory.mktemp("digits")
    run("examples/digits.py", folder)
    keep_records(folder / "train.idx", 1435)  # like val's 359, it divides by neither 2 nor 3
    return folder


@pytest.fixture(scope="session")
def digits37(digits, tmp_path_factory):
    """In batches of 6 on 2 ranks, its validation set leaves one record for the last step."""
    folder = tmp_path_factory.mktemp("digits37")
    for name in ("train.rec", "train.idx", "val.rec", "val.idx"):
        shutil.copy(digits / name, folder)
    keep_records(folder / "val.idx", 37)
    return folder
