"""Checksums and repair: damage to a record is not delivered, and damage to its .rix costs no record."""

import os
import shutil

import pytest

import recio
from recio._recordio.rix import Rix
from recio._tools.merge import merge
from tests.helpers import encode, jpeg, offsets_of, patch, picture, write_rec

KINDS = {
    "baseline": lambda seed: jpeg(seed, 120, 70),
    "progressive": lambda seed: jpeg(seed, 120, 70, progressive=True),
    "PNG": lambda seed: encode(picture(seed, 120, 70), "PNG"),
    "BMP": lambda seed: encode(picture(seed, 120, 70), "BMP"),
}


@pytest.fixture(params=KINDS.values(), ids=KINDS)
def path(request, tmp_path):
    recio.index(path := write_rec(tmp_path / "a.rec", map(request.param, range(10))), quiet=True)
    return path


def flip(path, offset):
    patch(path, offset, bytes([path.read_bytes()[offset] ^ 0x40]))


def keys(loader):
    return [key for batch in loader for key in batch.keys.tolist()]


def repaired_keys(path):
    recio.check(path, repair=path.with_name("b.rec"), force=True, quiet=True)
    return recio.RecordFile(path.with_name("b.rec")).keys.tolist()


@pytest.mark.parametrize("at", [15, 16, 32 + 40, 900], ids=["label", "id", "early", "late"])
@pytest.mark.parametrize("keeps_time", [False, True])
def test_a_record_that_fails_its_checksum_is_a_bad_record(path, at, keeps_time):
    times = path.stat()
    flip(path, offsets_of(path)[4] + at)
    if keeps_time:
        os.utime(path, ns=(times.st_atime_ns, times.st_mtime_ns))
    for use in (
        lambda: list(recio.Loader(path, 3)),
        lambda: recio.RecordFile(path)[4],
        lambda: recio.ImageDataset(path)[4],
        lambda: merge([path], path.with_name("merged.rec"), quiet=True),
    ):
        with pytest.raises(recio.FormatError, match=r"a\.rec, key 4, .*checksum"):
            use()
    others = [key for key in range(10) if key != 4]
    assert keys(recio.Loader(path, 3, on_error="skip")) == repaired_keys(path) == others


def test_indexing_again_accepts_a_change_that_was_meant(path):
    flip(path, offsets_of(path)[0] + 15)
    recio.index(path, quiet=True)
    assert next(iter(recio.Loader(path, 1))).labels.tolist() == [2]


@pytest.mark.parametrize("damage", ["checksum", "step", "last byte", "zeros", "garbage"])
def test_a_damaged_entry_costs_no_record_and_no_other_check(path, damage):
    rix = path.with_suffix(".rix")
    start, end = Rix(rix, recio.RecordFile(path)._catalog.parts[0].file()).entry_bounds()[2:4].tolist()
    if damage in ("zeros", "garbage"):
        patch(rix, start, (b"\0" if damage == "zeros" else b"\x5a") * (end - start))
    else:
        flip(rix, {"checksum": start + 1, "step": start + 4, "last byte": end - 1}[damage])
    with pytest.warns(UserWarning, match="damaged entry for key 2"):
        assert keys(recio.Loader(path, 3)) == list(range(10))
    assert [(each.key, each.loses_record) for each in recio.check(path, quiet=True).problems] == [(2, False)]
    assert repaired_keys(path) == list(range(10))
    flip(path, offsets_of(path)[7] + 16)
    with pytest.warns(UserWarning, match="damaged entry"), pytest.raises(recio.FormatError, match="key 7"):
        list(recio.Loader(path, 3))


def test_a_rix_of_other_data_with_the_same_offsets_is_only_stale(tmp_path):
    first, second = (
        write_rec(tmp_path / name, map(KINDS["BMP"], range(start, start + 9)))
        for name, start in (("a.rec", 0), ("c.rec", 9))
    )
    recio.index(first, quiet=True)
    shutil.copy(first.with_suffix(".rix"), second.with_suffix(".rix"))
    with pytest.warns(UserWarning, match="another version of the .rec"):
        assert keys(recio.Loader(second, 3)) == list(range(9))
    assert repaired_keys(second) == list(range(9))


class TestRepair:
    @pytest.fixture
    def path(self, tmp_path):
        return write_rec(tmp_path / "a.rec", map(jpeg, range(10)))

    def list_only(self, path, lines):
        path.with_suffix(".idx").write_text("".join(f"{key}\t{offset}\n" for key, offset in lines))

    def test_it_keeps_the_selection_and_order_of_the_idx(self, path):
        offsets = offsets_of(path)
        self.list_only(path, [(key, offsets[key]) for key in (7, 2, 3, 9, 2)])
        patch(path, offsets[3], b"oops")
        assert repaired_keys(path) == [7, 2, 9]

    def test_a_mistyped_offset_does_not_lose_its_record(self, path):
        self.list_only(path, [(key, offset + (key == 2)) for key, offset in enumerate(offsets_of(path)[:6])])
        assert repaired_keys(path) == list(range(6))

    def test_an_idx_that_cannot_be_read_is_not_taken_for_all(self, path):
        self.list_only(path, [(0, 0), (1, "oops")])
        with pytest.raises(recio.FormatError, match="not known which records it leaves out"):
            repaired_keys(path)

    def test_a_new_idx_leaves_out_damage_only_on_request(self, path):
        patch(path, offsets_of(path)[3], b"oops")
        path.with_suffix(".idx").unlink()
        with pytest.raises(recio.FormatError, match=r"damaged or truncated.*--rebuild"):
            recio.index(path, quiet=True)
        assert os.listdir(path.parent) == ["a.rec"]
