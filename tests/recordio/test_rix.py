"""A .rix makes loading faster and can never make it wrong."""

import os
import struct
import warnings

import pytest

import recio
from recio import _native
from recio import transforms as T
from recio._recordio.rix import Rix
from recio._tools.index import index
from tests.helpers import GOLDEN, jpeg, offsets_of, patch, public_files, run_cli, write_rec


def load(path, epochs=1):
    with recio.Loader(path, 4, transform=[T.RandomResizedCrop(48)], labels="vector", seed=0) as loader:
        arrays = [array for _ in range(epochs) for batch in loader for array in batch]
        return b"".join(map(bytes, [*arrays, loader.dataset.labels])), loader.stats()["rix_hits"]


def load_bare(path, epochs=1):
    rix = path.with_suffix(".rix")
    rix.rename(rix.with_suffix(".away"))
    try:
        return load(path, epochs)[0]
    finally:
        rix.with_suffix(".away").rename(rix)


@pytest.fixture
def indexed(tmp_path):
    options = [{"subsampling": seed % 3, "restart_marker_blocks": (0, 3, 7, 0)[seed % 4]} for seed in range(12)]
    path = write_rec(tmp_path / "a.rec", [jpeg(seed, 300, 70, quality=98, **each) for seed, each in enumerate(options)])
    index(path)
    return path


def assert_ignored_with_one_warning(path):
    with pytest.warns(UserWarning, match="a.rix.*Run `recio index") as caught:
        result, _ = load(path, epochs=2)
    assert len(caught) == 1
    assert result == load_bare(path, epochs=2)


def test_crc32c_is_the_standard_one():
    assert _native.crc32c(b"123456789") == 0xE3069283
    assert _native.crc32c(b"6789", _native.crc32c(b"12345")) == 0xE3069283


def test_seek_points_give_the_same_bytes(indexed):
    assert load(indexed, epochs=20) == (load_bare(indexed, epochs=20), 20 * 12)


@pytest.mark.parametrize("options", [{}, {"resize": 256}, {"resize": 112, "center_crop": True}], ids=str)
def test_photographs_need_at_most_four_percent(tmp_path, options):
    path = tmp_path / "a.rec"
    recio.pack(public_files("photos/*.JPEG")[0].parent, path, **options)
    assert path.with_suffix(".rix").stat().st_size <= 0.04 * path.stat().st_size
    assert load(path) == (load_bare(path), 250)


def test_columns(indexed):
    rix = Rix(indexed.with_suffix(".rix"), recio.RecordFile(indexed)._catalog.parts[0].file())
    columns = {name: rix.column(name).tolist() for name in ("offsets", "keys", "labels", "widths", "heights")}
    numbers = list(range(12))
    assert list(columns.values()) == [offsets_of(indexed), numbers, numbers, [300] * 12, [70] * 12]


@pytest.mark.parametrize("share", [0, 0.01, 0.5, 0.999])
def test_truncated(indexed, share):
    os.truncate(indexed.with_suffix(".rix"), int(indexed.with_suffix(".rix").stat().st_size * share))
    assert_ignored_with_one_warning(indexed)


def test_unknown_version(indexed):
    patch(indexed.with_suffix(".rix"), 8, struct.pack("<I", 2))
    assert_ignored_with_one_warning(indexed)


def test_stale_with_the_same_size_and_offsets(indexed):
    for offset in offsets_of(indexed)[2:]:
        patch(indexed, offset + 12, struct.pack("<f", 77))
    os.utime(indexed, ns=(1, 1))
    assert recio.RecordFile(indexed).labels[5] == 77
    assert_ignored_with_one_warning(indexed)


def test_made_for_another_file(indexed):
    kept = indexed.with_suffix(".rix").read_bytes()
    write_rec(indexed, [jpeg(seed) for seed in range(12)])
    indexed.with_suffix(".rix").write_bytes(kept)
    assert_ignored_with_one_warning(indexed)


def test_any_damaged_byte_is_harmless(indexed):
    rix, expected = indexed.with_suffix(".rix"), load_bare(indexed)
    original = rix.read_bytes()
    for offset in (*range(0, 76, 3), *range(76, len(original), 97), *range(len(original) - 440, len(original), 7)):
        rix.write_bytes(original[:offset] + bytes([original[offset] ^ 0x41]) + original[offset + 1 :])
        with warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always")
            assert load(indexed)[0] == expected
        assert len(caught) <= 1


@pytest.mark.parametrize(("row", "start"), [(5, 0), (5, 2**63 - 1), (0, -1), (12, 2**40)])
def test_entries_out_of_place_cost_no_record_despite_right_checksums(indexed, row, start):
    path, header = indexed.with_suffix(".rix"), struct.Struct("<64sII")  # ends in the CRCs of `starts` and of itself
    data = bytearray(path.read_bytes())
    struct.pack_into("<q", data, len(data) - 8 * (13 - row), start)
    front = header.unpack_from(data)[0] + struct.pack("<I", _native.crc32c(data[-8 * 13 :]))
    path.write_bytes(front + struct.pack("<I", _native.crc32c(front)) + data[header.size :])
    report = recio.check(indexed, repair=indexed.with_name("mended.rec"), quiet=True)
    assert report.repaired == 12
    assert ["the .rix is damaged" in str(problem) for problem in report.problems] == [True]
    assert_ignored_with_one_warning(indexed)


def test_truncated_while_loading(indexed):
    loader = recio.Loader(indexed, 1, prefetch=1)
    batches = iter(loader)
    next(batches)
    os.truncate(indexed.with_suffix(".rix"), 0)
    with pytest.warns(UserWarning, match="recio index") as caught:
        assert len(list(batches)) == 11
    assert len(caught) == 1


def test_closing_one_loader_does_not_slow_another_on_the_same_data(indexed):
    first = recio.Loader(indexed, 1, prefetch=1)
    second = recio.Loader(first.dataset, 1, prefetch=1)
    for _ in second:
        first.close()
    assert second.stats()["rix_hits"] == 12


def test_loading_writes_nothing(tmp_path):
    path = write_rec(tmp_path / "a.rec", [jpeg(0)] * 4)
    path.with_suffix(".idx").unlink()
    load(path)
    assert os.listdir(tmp_path) == ["a.rec"]


class TestIndexCommand:
    @pytest.mark.parametrize("name", ["cls/cls", "face/train", "multi/multi"])
    def test_a_lost_idx_comes_back_as_mxnet_wrote_it(self, tmp_path, name):
        (tmp_path / "a.rec").write_bytes((GOLDEN / f"{name}.rec").read_bytes())
        result = run_cli("index", tmp_path / "a.rec")
        assert (result.returncode, result.stderr) == (0, "")
        assert (tmp_path / "a.idx").read_bytes() == (GOLDEN / f"{name}.idx").read_bytes()
        assert (tmp_path / "a.rec").read_bytes() == (GOLDEN / f"{name}.rec").read_bytes()
        assert load(tmp_path / "a.rec")[1] > 0

    def test_an_idx_is_replaced_only_on_request(self, indexed):
        full = indexed.with_suffix(".idx").read_text()
        subset = "".join(full.splitlines(True)[::2])
        indexed.with_suffix(".idx").write_text(subset)
        assert (index(indexed).records, indexed.with_suffix(".idx").read_text()) == (6, subset)
        indexed.with_suffix(".idx").write_text(full)
        assert_ignored_with_one_warning(indexed)
        indexed.with_suffix(".idx").write_text("nonsense")
        assert (index(indexed, rebuild=True).records, indexed.with_suffix(".idx").read_text()) == (12, full)

    def test_rebuild_finds_its_way_past_damage(self, indexed):
        offsets = offsets_of(indexed)
        patch(indexed, offsets[3], b"oops")
        os.truncate(indexed, offsets[11] + 50)
        result = run_cli("index", indexed, "--rebuild")
        assert (result.returncode, result.stderr.count("damaged bytes")) == (0, 2)
        assert recio.RecordFile(indexed).keys.tolist() == [0, 1, 2, 4, 5, 6, 7, 8, 9, 10]

    def test_a_truncated_image_gets_no_seek_points(self, tmp_path):
        path = write_rec(tmp_path / "a.rec", [jpeg(0, 99, 99), jpeg(0, 99, 99)[:-200]])
        assert index(path).native_records == 1
        with pytest.raises(recio.DecodeError, match="truncated"):
            load(path)
