"""A tar's index changes only the speed."""

import os
import shutil
from pathlib import Path

import pytest

import recio
from tests.formats.test_tars import IMAGES, labelled, write_tar
from tests.remote.data import CROP, digests
from tests.remote.loopback import on_loopback
from tests.remote.server import Server


def load(source, **options):
    loader = recio.Loader(source, 4, transform=CROP, seed=0, meta=True, **options)
    batches = list(loader)
    return digests(batches), [batch.meta for batch in batches], loader.stats()["rix_hits"], loader.state_dict()


@pytest.fixture
def plain():
    members = sorted(labelled("012012012") + [(f"{row}.txt", f"caption {row}") for row in range(9)])
    found = load(write_tar("a.tar", members), shuffle="stream")
    assert repr(recio.index("a.tar")) == "a.tar.tix: 9 records, 9 with seek points"
    return found


@pytest.mark.parametrize("is_copied", [False, True])
def test_the_same_batches_with_seek_points(plain, is_copied):
    if is_copied:
        os.utime("a.tar", (1, 1))
    assert load("a.tar", shuffle="stream") == (*plain[:2], 9, plain[3])


def test_opening_reads_no_headers(plain, monkeypatch):
    monkeypatch.delattr("recio._formats.tar.read_members")
    assert recio.read_tar("a.tar").labels.tolist() == [0, 1, 2] * 3


@pytest.mark.parametrize(
    ("at", "problem"), [(0, "damaged"), (8, "version"), (30, "damaged"), (60, "does not match"), (-9, "damaged")]
)
def test_a_damaged_one_is_ignored(plain, at, problem):
    data = bytearray(Path("a.tar.tix").read_bytes())
    data[at] ^= 2
    Path("a.tar.tix").write_bytes(data)
    with pytest.warns(UserWarning, match=f"a.tar.tix .*{problem}.*recio index"):
        assert load("a.tar", shuffle="stream")[:2] == plain[:2]


@pytest.mark.filterwarnings("ignore:.*another version")
@pytest.mark.parametrize("row", range(9))
def test_a_stale_one_gives_no_old_label(row):
    recio.index(write_tar("a.tar", labelled("0" * 9)))
    write_tar("a.tar", labelled("0" * row + "1" + "0" * (8 - row)))
    os.utime("a.tar", (1, 1))
    assert recio.read_tar("a.tar").labels.tolist() == [each == row for each in range(9)]


def test_a_url_needs_it_and_is_fetched_in_few_requests(plain):
    shutil.copy("a.tar", "b.tar")
    with on_loopback():
        server = Server(Path().absolute())
        try:
            dataset = recio.read_tar(f"{server.url}/{{a,a}}.tar").subset(range(9))
            server.requests.clear()
            found = load(dataset, shuffle="stream")
            assert (found[1:3], dataset[3].data) == ((plain[1], 9), IMAGES[3])
            assert len(server.requests) < 9
            with pytest.raises(recio.FormatError, match=r"b\.tar: .*recio index"):
                recio.read_tar(f"{server.url}/b.tar")
        finally:
            server.stop()
