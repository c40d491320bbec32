"""recio.mx against what MXNet 1.9.1 did."""

import hashlib
import json
import operator
import shutil
import subprocess
import sys

import numpy as np
import pytest

import recio
from recio import mx
from tests.helpers import GOLDEN, ROOT, run_cli
from tests.recordio.test_format import IMAGE_FILES, described

MANIFEST = json.loads((GOLDEN / "manifest.json").read_text())
CASES = {case["expected"]: case for case in MANIFEST["cases"]}


@pytest.mark.filterwarnings("ignore:the parts have", "ignore:.*have no effect", "ignore:.*in no part")
@pytest.mark.parametrize("name", CASES)
def test_iterators(name, monkeypatch):
    monkeypatch.chdir(GOLDEN)
    case, expected = CASES[name], np.load(GOLDEN / name)
    iterator = operator.attrgetter(case["api"])(mx)(
        **{**case["kwargs"], "data_shape": tuple(case["kwargs"]["data_shape"])}
    )
    batches = []
    for epoch in range(case["epochs"]):
        batches += [(epoch, batch) for batch in iterator]  # held to the end, which MXNet's would not survive
        iterator.reset()
    # MXNet reports padding on a batch of rolled-over samples, though all of them are real.
    pads = expected["true_pad"] * ("roll_over" not in name)
    assert [(epoch, batch.pad) for epoch, batch in batches] == list(zip(expected["epoch"], pads, strict=True))
    valid = expected["valid"]
    data, labels = (np.array([getattr(batch, part)[0].asnumpy() for _, batch in batches]) for part in ("data", "label"))
    assert (data.dtype, data.shape, labels.shape) == (
        expected["data"].dtype,
        expected["data"].shape,
        expected["label"].shape,
    )
    assert np.array_equal(labels[valid], expected["label"][valid])
    is_io = case["api"].startswith("io.")
    if is_io:
        assert np.array_equal(np.array([batch.index for _, batch in batches])[valid], expected["ids"][valid])
    is_exact = not case["resamples"] or case["kwargs"].get("inter_method", 1 if is_io else 2) in (0, 1)
    level = 1 / 57.12 + 1e-6 if case["kwargs"].get("std") else 1
    assert np.abs(data[valid].astype(np.float64) - expected["data"][valid]).max() <= (0 if is_exact else level)


def test_there_are_46_cases():
    assert len(CASES) == 46


@pytest.mark.parametrize(("name", "key_type"), [("raw/raw", int), ("raw/strkeys", str)])
def test_recordio(name, key_type, tmp_path):
    entries = {entry["key"]: bytes.fromhex(entry["hex"]) for entry in described(name)}
    writer = mx.recordio.MXIndexedRecordIO(tmp_path / "a.idx", tmp_path / "a.rec", "w", key_type)
    for key, payload in entries.items():
        writer.write_idx(key, payload)
    del writer
    for suffix in (".rec", ".idx"):
        assert (tmp_path / f"a{suffix}").read_bytes() == (GOLDEN / f"{name}{suffix}").read_bytes()
    reader = mx.recordio.MXIndexedRecordIO(tmp_path / "a.idx", tmp_path / "a.rec", "r", key_type)
    assert list(iter(reader.read, None)) == list(entries.values())
    assert {key: reader.read_idx(key) for key in reader.keys} == entries
    assert (reader.keys, dict(reader.idx)) == (
        list(entries),
        {entry["key"]: entry["offset"] for entry in described(name)},
    )


def test_pack_and_unpack():
    for case in described("raw/pack"):
        packed = mx.recordio.pack(case["header"], bytes.fromhex(case["body_hex"]))
        header, body = mx.recordio.unpack(packed)
        assert (packed.hex(), body.hex()) == (case["packed_hex"], case["body_hex"])
        assert header._replace(label=np.asarray(header.label).tolist())._asdict() == case["unpacked"]


@pytest.mark.parametrize("name", IMAGE_FILES)
def test_unpack_img(name):
    reader = mx.recordio.MXRecordIO(GOLDEN / f"{name}.rec", "r")
    for entry in described(name):
        _, image = mx.recordio.unpack_img(reader.read())
        assert (image is not None and hashlib.sha256(image).hexdigest()) == (
            entry["body_length"] > 0 and entry["unpack_img_sha256"]
        )


def test_imdecode_and_gluon():
    expected, dataset = (
        np.load(GOLDEN / "expected/decoded.npz"),
        mx.gluon.data.vision.ImageRecordDataset(GOLDEN / "cls/cls.rec"),
    )
    for (image, label), record in zip(dataset, recio.RecordFile(GOLDEN / "cls/cls.rec"), strict=True):
        assert (label, np.array_equal(image.asnumpy(), expected[f"rgb_{record.key}"])) == (record.label, True)
        assert np.array_equal(mx.image.imdecode(record.data, flag=0), expected[f"gray_{record.key}"])


@pytest.mark.parametrize(
    ("prefix", "root", "flags"),
    [
        ("cls/cls", "images", "--recursive"),
        ("split/ordered", "images", "--recursive --no-shuffle"),
        ("split/flat", "images/ant", "--exts .jpg"),
        ("split/ratio", "images", "--recursive --chunks 2 --train-ratio 0.6 --test-ratio 0.2"),
    ],
)
def test_im2rec_lists(tmp_path, prefix, root, flags):
    folder, name = prefix.split("/")
    assert run_cli("im2rec", tmp_path / name, GOLDEN / root, "--list", *flags.split()).returncode == 0
    expected = {path.name: path.read_text() for path in (GOLDEN / folder).glob(f"{name}*.lst")}
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == expected


@pytest.mark.parametrize(
    ("name", "flags"),
    [
        ("cls/cls", "--pass-through"),
        ("multi/multi", "--pass-through --pack-label"),
        ("det/wide", "--pass-through --pack-label --num-thread 3"),
        ("reencode/default", ""),
        ("reencode/small", "--resize 45 --quality 80"),
        ("reencode/square", "--resize 32 --center-crop --encoding .png --quality 3"),
        ("reencode/gray", "--color 0 --resize 40"),
    ],
)
def test_im2rec_packs(tmp_path, name, flags):
    shutil.copy(GOLDEN / f"{name}.lst", tmp_path / "a.lst")
    (tmp_path / "a_old.lst").write_text("not to be read")
    command = [sys.executable, "-m", "recio.mx.tools.im2rec", tmp_path / "a", GOLDEN / "images", *flags.split()]
    subprocess.run(command, cwd=ROOT, check=True)
    if "--pass-through" in flags:
        for suffix in (".rec", ".idx"):
            assert (tmp_path / f"a{suffix}").read_bytes() == (GOLDEN / f"{name}{suffix}").read_bytes()
    for ours, theirs in zip(
        recio.RecordFile(tmp_path / "a.rec"), recio.RecordFile(GOLDEN / f"{name}.rec"), strict=True
    ):
        assert (ours.key, ours.id, np.array_equal(ours.label, theirs.label)) == (theirs.key, theirs.id, True)
        assert np.array_equal(recio.decode(ours.data), recio.decode(theirs.data))
