"""What merge and check --repair make of InsightFace files, read by the rules of its trainers."""

import os

import numpy as np
import pytest

import recio
from recio._recordio.insightface import metadata_records
from recio._tools.check import check
from recio._tools.index import index
from recio._tools.merge import merge
from recio.mx import recordio
from tests.helpers import jpeg, patch

IDENTITIES = [0, 0, 0, 1, 2, 2]
IMAGES = [jpeg(seed) for seed in range(6)]
SAMPLES = list(zip(IDENTITIES, IMAGES, strict=True))


def face_set(folder, has_arrays=True, has_metadata=True):
    folder.mkdir()
    labels = [[identity, 1] if has_arrays else identity for identity in IDENTITIES]
    records = list(zip(range(has_metadata, 7), labels, IMAGES, strict=False))
    if has_metadata:
        records += [(7, [1, 4], b""), (8, [4, 5], b""), (9, [5, 7], b""), (0, [7, 10], b"")]
    else:
        (folder / "property").write_text("3,32,40\n")
    with recordio.MXIndexedRecordIO(str(folder / "train.idx"), str(folder / "train.rec"), "w") as writer:
        for key, label, data in records:
            writer.write_idx(key, recordio.pack((0, label, key, 0), data))
    return folder / "train.rec"


def offset_of(rec, key):
    return int(dict(map(str.split, rec.with_suffix(".idx").read_text().splitlines()))[str(key)])


def trained_on(rec):
    """Each image with its identity. PyTorch's trainer counts up to the header's bound, and MXNet's joins the ranges."""
    with recordio.MXIndexedRecordIO(str(rec.with_suffix(".idx")), str(rec), "r") as reader:
        records = {key: recordio.unpack(reader.read_idx(key)) for key in reader.keys}
    keys = list(records)
    if records[0][0].flag:
        first_identity, end = map(int, records[0][0].label)
        keys = list(range(1, first_identity))
        ranges = [range(*map(int, records[key][0].label)) for key in range(first_identity, end)]
        assert [key for each in ranges for key in each] == keys
        assert [len({np.ravel(records[key][0].label)[0] for key in each}) for each in ranges] == [1] * len(ranges)
    return sorted((int(np.ravel(records[key][0].label)[0]), records[key][1]) for key in keys)


@pytest.mark.parametrize("has_metadata", [True, False])
@pytest.mark.parametrize("has_arrays", [True, False])
@pytest.mark.parametrize(("count", "renumber"), [(1, False), (2, False), (2, True)])
def test_merged(tmp_path, has_arrays, has_metadata, count, renumber):
    sources = [face_set(tmp_path / str(number), has_arrays, has_metadata) for number in range(count)]
    merged = merge(sources, tmp_path / "a.rec", renumber=renumber)
    expected = [(label + 3 * number * renumber, data) for number in range(count) for label, data in SAMPLES]
    assert trained_on(tmp_path / "a.rec") == sorted(expected)
    assert list(zip(merged.labels, (record.data for record in merged), strict=True)) == expected
    assert {np.size(record.label) for record in merged} == {1 + has_arrays}
    assert check(tmp_path / "a.rec").problems == []


def test_a_merge_that_trainers_can_read_without_metadata_gets_none(tmp_path):
    sources = [face_set(tmp_path / name, has_arrays=False) for name in "ab"]
    assert merge(sources, tmp_path / "a.rec").keys.tolist() == list(range(12))


@pytest.mark.parametrize("has_idx", [True, False])
@pytest.mark.parametrize("has_arrays", [True, False])
@pytest.mark.parametrize("key", [1, 4, 6, 8, 9, 0], ids=["first", "only-one", "last", "identity", "end", "header"])
def test_repaired(tmp_path, has_idx, has_arrays, key):
    rec = face_set(tmp_path / "a", has_arrays)
    patch(rec, offset_of(rec, key), b"oops")
    if not has_idx:
        rec.with_suffix(".idx").unlink()
    check(rec, repair=tmp_path / "b.rec")
    expected = sorted(sample for number, sample in enumerate(SAMPLES, 1) if number != key)
    assert (trained_on(tmp_path / "b.rec"), check(tmp_path / "b.rec").problems) == (expected, [])
    index(tmp_path / "b.rec", rebuild=True)
    assert trained_on(tmp_path / "b.rec") == expected


def test_repaired_after_a_download_that_broke_off(tmp_path):
    rec = face_set(tmp_path / "a")
    os.truncate(rec, offset_of(rec, 5) + 99)
    assert check(rec, repair=tmp_path / "b.rec").repaired == 4
    assert trained_on(tmp_path / "b.rec") == sorted(SAMPLES[:4])


@pytest.mark.parametrize(("key", "keys"), [(0, [1, 2, 3, 4, 5]), (2, [0, 1, 3, 4, 5])])
def test_repaired_without_metadata(tmp_path, key, keys):
    rec = face_set(tmp_path / "a", has_arrays=False, has_metadata=False)
    patch(rec, offset_of(rec, key), b"oops")
    check(rec, repair=tmp_path / "b.rec")
    assert trained_on(tmp_path / "b.rec") == sorted(SAMPLES[:key] + SAMPLES[key + 1 :])
    assert recio.RecordFile(tmp_path / "b.rec").keys.tolist() == keys


def test_bounds_beyond_float32_never_pass_the_last_image(tmp_path, caplog):
    records = dict(metadata_records(tmp_path, np.array([2**24, 2])))
    labels = {key: recordio.unpack(payload)[0].label.astype(int).tolist() for key, payload in records.items()}
    assert labels == {0: [2**24 + 2, 2**24 + 4], 2**24 + 3: [1, 2**24], 2**24 + 4: [2**24, 2**24 + 2]}
    assert "miss the last 1" in caplog.text
