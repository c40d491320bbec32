"""Reading and writing .rec files, against what MXNet wrote."""

import hashlib
import json
import multiprocessing
import operator
import os
import pickle
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

import recio
from recio._data.rec_part import RecPart
from recio._recordio import frames
from tests.helpers import GOLDEN, jpeg, numbered_rec, offsets_of, patch, pillow, write_rec

IMAGE_FILES = ["cls/cls", "multi/multi", "multi/rgba", "det/plain", "det/wide", "face/train", "face_scalar/train"]


def described(name):
    return json.loads((GOLDEN / f"{name}.json").read_text())


@pytest.mark.parametrize("name", ["raw/raw", "raw/strkeys"])
def test_frames_are_mxnets(name):
    payloads = [bytes.fromhex(entry["hex"]) for entry in described(name)]
    assert b"".join(map(frames.frame, payloads)) == (GOLDEN / f"{name}.rec").read_bytes()
    part = RecPart(GOLDEN / f"{name}.rec")
    assert [part.payload(row) for row in range(len(part))] == payloads
    assert [part.key_at(row) for row in range(len(part))] == [entry["key"] for entry in described(name)]


def test_image_headers_are_mxnets():
    for case in described("raw/pack"):
        packed = bytes.fromhex(case["packed_hex"])
        label, id, id2, body = frames.unpack_image(packed)
        expected = case["unpacked"]
        assert (np.asarray(label).tolist(), id, id2) == (expected["label"], expected["id"], expected["id2"])
        assert body.hex() == case["body_hex"]
        assert frames.pack_image(label, id, id2, body) == packed


@pytest.mark.parametrize("with_idx", [True, False])
@pytest.mark.parametrize("name", IMAGE_FILES)
def test_reads_mxnets_files(name, with_idx, tmp_path):
    path = GOLDEN / f"{name}.rec" if with_idx else shutil.copy(GOLDEN / f"{name}.rec", tmp_path)
    expected = [entry for entry in described(name) if entry["body_length"]]
    dataset = recio.RecordFile(path)
    assert dataset.keys.tolist() == [entry["key"] for entry in expected]
    assert dataset.labels.tolist() == [np.ravel(entry["label"])[0] for entry in expected]
    for record, entry in zip(dataset, expected, strict=True):
        assert (np.asarray(record.label).tolist(), record.id, record.id2) == (entry["label"], entry["id"], entry["id2"])
        assert hashlib.sha256(record.data).hexdigest() == entry["body_sha256"]
        assert dataset.get(np.int64(entry["key"])) == record


@pytest.mark.parametrize("name", IMAGE_FILES)
def test_writes_mxnets_bytes(name, tmp_path):
    dataset = recio.RecordFile(GOLDEN / f"{name}.rec")
    with recio.RecordWriter(tmp_path / "copy.rec") as writer:
        for entry in described(name):
            writer.write(dataset.get(entry["key"]).data if entry["body_length"] else b"", entry["label"], entry["key"])
    for suffix in (".rec", ".idx"):
        assert (tmp_path / f"copy{suffix}").read_bytes() == (GOLDEN / f"{name}{suffix}").read_bytes()


@given(
    st.lists(st.lists(st.sampled_from([frames.MAGIC, b"x", b"four"]), max_size=8).map(b"".join), min_size=1, max_size=6)
)
def test_split_records_round_trip(tmp_path, bodies):
    path = write_rec(tmp_path / "split.rec", bodies)
    assert [record.data for record in recio.RecordFile(path)] == bodies
    path.with_suffix(".idx").unlink()
    assert [record.data for record in recio.RecordFile(path)] == bodies


def test_loader_joins_split_records(tmp_path):
    data = jpeg(0, comment=b"".join(frames.MAGIC + b"." for _ in range(8)))
    path = write_rec(tmp_path / "split.rec", [data], labels=[np.frombuffer(frames.MAGIC * 2, np.float32)])
    assert path.read_bytes().count(frames.MAGIC + b"\0\0\0\x40") == 1  # an empty middle piece
    [batch] = recio.Loader(path, 1, layout="NHWC", labels="vector")
    assert np.array_equal(batch.images[0], pillow(data))
    assert batch.labels.tobytes() == frames.MAGIC * 2


def test_offsets_beyond_four_gigabytes(tmp_path):
    path = write_rec(tmp_path / "far.rec", [jpeg(0)])
    patch(path, 5 << 30, frames.frame(frames.pack_image(7.0, 1, 0, jpeg(1))))  # the gap takes no disk space
    path.with_suffix(".idx").write_text(f"0\t0\n1\t{5 << 30}\n")
    [batch] = recio.Loader(path, 2, layout="NHWC")
    assert batch.labels.tolist() == [0, 7]
    assert np.array_equal(batch.images[1], pillow(jpeg(1)))


def test_sequence_protocol(tmp_path):
    dataset = recio.RecordFile(write_rec(tmp_path / "a.rec", [b"a", b"b", b"c"], [4, 0, 2], keys=[5, 1, 2**40]))
    assert [dataset[-1].data, dataset[np.int32(0)].data, dataset.get(2**40).data] == [b"c", b"a", b"c"]
    assert [record.key for record in dataset[1:]] == [1, 2**40]
    assert (dataset.labels.dtype, dataset.num_classes, dataset.classes) == (np.int64, 5, None)
    with pytest.raises(IndexError):
        dataset[3]
    for missing in (0, 2**70, "5"):
        with pytest.raises(KeyError):
            dataset.get(missing)


def test_key_zero_with_an_image_is_not_metadata(tmp_path):
    path = write_rec(tmp_path / "a.rec", [jpeg(0), jpeg(1), jpeg(2)], [[2, 3], [0, 1], [1, 1]])
    assert recio.RecordFile(path).keys.tolist() == [0, 1, 2]


@pytest.mark.parametrize("claim", [[7, 9], [8, 8], [2, 3]])
def test_face_metadata_is_left_out_whatever_it_claims(tmp_path, claim):
    bodies = [jpeg(seed) for seed in range(6)] + [b""] * 3
    bodies[2] = b""  # a lost image is not metadata
    labels = [[0, 1]] * 6 + [claim, [1, 4], [4, 7]]
    write_rec(tmp_path / "train.rec", bodies, labels, keys=[1, 2, 3, 4, 5, 6, 0, 7, 8])
    assert recio.RecordFile(tmp_path).keys.tolist() == [1, 2, 3, 4, 5, 6]


def test_several_files_are_one_data_set(tmp_path):
    first = write_rec(tmp_path / "a.rec", [jpeg(0), jpeg(1)], [3, 4])
    second = write_rec(tmp_path / "b.rec", [jpeg(2), jpeg(3)], [3, 9], keys=[1, 7])
    dataset = recio.RecordFile([first, second])
    assert (dataset.keys.tolist(), dataset.labels.tolist(), dataset.get(7).data) == (
        [0, 1, 1, 7],
        [3, 4, 3, 9],
        jpeg(3),
    )
    with pytest.raises(recio.RecioError, match="ambiguous"):
        dataset.get(1)
    [batch] = recio.Loader([first, second], 4, shuffle=True, layout="NHWC")
    assert np.array_equal(batch.images, [pillow(jpeg(index)) for index in batch.indices])
    assert np.array_equal(batch.keys, dataset.keys[batch.indices])
    with pytest.raises(recio.FormatError, match=r"2 \.rec files"):
        recio.RecordFile(tmp_path)


@pytest.mark.filterwarnings("ignore:.*fork:DeprecationWarning", "ignore:.*fork:RuntimeWarning")
@pytest.mark.parametrize("how", ["fork", "spawn", "threads"])
def test_readers_share_no_position(rec111, how):
    dataset = recio.RecordFile(rec111)
    expected = list(dataset)
    with ThreadPoolExecutor(4) if how == "threads" else multiprocessing.get_context(how).Pool(4) as pool:
        assert list(pool.map(dataset.__getitem__, range(111))) == expected
    assert list(dataset) == expected


def test_an_unpickled_reader_finds_its_file_from_another_folder(tmp_path, monkeypatch):
    numbered_rec(tmp_path, 2)
    monkeypatch.chdir(tmp_path)
    pickled = pickle.dumps(recio.RecordFile("data.rec"))
    monkeypatch.chdir("/")
    assert pickle.loads(pickled)[1].data == jpeg(1)


class TestBadFiles:
    @pytest.mark.parametrize(
        ("content", "message"),
        [(None, "No such file.*Check the path"), (b"", "empty.*Copy or pack"), (jpeg(0), "not a RecordIO.*recio pack")],
        ids=["missing", "empty", "foreign"],
    )
    def test_not_a_rec(self, tmp_path, content, message):
        path = tmp_path / "bad.rec"
        if content is not None:
            path.write_bytes(content)
        with pytest.raises(recio.FormatError, match=f"bad.rec.*{message}") as raised:
            recio.Loader(path, 1)
        assert raised.value.path == path

    def test_a_pipe_does_not_hang(self, tmp_path):
        os.mkfifo(tmp_path / "pipe.rec")
        with pytest.raises(recio.FormatError, match="not a regular file"):
            recio.RecordFile(tmp_path / "pipe.rec")

    @pytest.mark.parametrize("with_idx", [True, False])
    @pytest.mark.parametrize("share", [0.6, 0.999])
    def test_truncated(self, tmp_path, share, with_idx):
        path = numbered_rec(tmp_path, 10)
        offsets = offsets_of(path)
        os.truncate(path, int(path.stat().st_size * share))
        if not with_idx:
            path.with_suffix(".idx").unlink()
        with pytest.raises(recio.FormatError, match=r"data.rec.*offset \d+.*truncated.*recio index") as raised:
            recio.RecordFile(path)
        assert raised.value.offset in offsets
        assert raised.value.key == (9 if with_idx else None)

    @pytest.mark.parametrize("count", [2, 10, 40])
    def test_index_of_another_file(self, tmp_path, count):
        path = numbered_rec(tmp_path, 20)
        other = write_rec(tmp_path / "other.rec", [jpeg(seed, 21, 50) for seed in range(count)])
        shutil.copy(other.with_suffix(".idx"), path.with_suffix(".idx"))
        with pytest.raises(recio.FormatError, match=r"data.rec, key \d+, offset \d+.*another file.*--rebuild"):
            recio.RecordFile(path)

    def test_a_huge_claimed_length_allocates_nothing(self, tmp_path):
        path = numbered_rec(tmp_path, 3)
        patch(path, offsets_of(path)[1] + 4, (2**29 - 1).to_bytes(4, "little"))
        with pytest.raises(recio.FormatError, match=r"key 1.*truncated"):
            recio.RecordFile(path)[1]

    def test_records_that_are_not_images(self):
        with pytest.raises(recio.FormatError, match=r"raw.rec, key 0.*not an image record"):
            recio.Loader(GOLDEN / "raw/raw.rec", 1, max_errors=0)

    def test_errors_survive_pickling(self, tmp_path):
        error = recio.DecodeError("broken", tmp_path, 3, 40)
        fields = operator.attrgetter("path", "key", "offset", "__class__")
        assert fields(pickle.loads(pickle.dumps(error))) == fields(error)
