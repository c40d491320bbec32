"""info, check, show, unpack and merge."""

import contextlib
import json
import os
import resource
import shutil
import struct

import numpy as np
import pytest
from PIL import Image

import recio
from recio._tools.check import check
from recio._tools.index import index
from recio._tools.info import info
from recio._tools.merge import merge
from recio._tools.show import show
from recio._tools.unpack import unpack
from tests.helpers import GOLDEN, encode, jpeg, numbered_rec, offsets_of, patch, run_cli, write_rec
from tests.recordio.test_format import IMAGE_FILES


@pytest.mark.parametrize("command", ["pack", "index", "info", "check", "show", "unpack", "merge", "bench", "im2rec"])
def test_help_has_an_example(command):
    assert f"example: recio {command}" in run_cli(command, "--help").stdout


@pytest.mark.parametrize(
    ("name", "layout"),
    [("cls/cls", "plain"), ("face/train", "face"), ("det/wide", "detection"), ("raw/raw", "not images")],
)
def test_info_knows_the_layout(name, layout):
    assert info(GOLDEN / f"{name}.rec")["layout"] == layout


def test_info(tmp_path):
    recio.pack(GOLDEN / "images", tmp_path / "a.rec")
    found = json.loads(run_cli("info", tmp_path / "a.rec", "--json").stdout)
    assert found["formats"] == {"JPEG": 14, "PNG": 6, "progressive JPEG": 2, "CMYK JPEG": 1}
    assert (found["records"], found["classes"], found["commonest_class"], found["rix"]) == (23, 3, "cat", "in use")
    assert (found["images_per_class"], found["native_share"]) == ({"min": 6, "median": 6, "max": 11}, 1)
    os.truncate(tmp_path / "a.rix", 99)
    assert "rix              is truncated\n" in run_cli("info", tmp_path / "a.rec").stdout
    shutil.copy(GOLDEN / "face/train.idx", tmp_path / "a.idx")
    found = info(tmp_path / "a.rec")
    assert (found["records"], "belongs to another file" in found["idx"]) == (23, True)


@pytest.mark.parametrize("name", [*IMAGE_FILES, "reencode/square"])
def test_mxnets_files_have_no_problems_and_repair_to_themselves(tmp_path, name):
    assert check(GOLDEN / f"{name}.rec", repair=tmp_path / "a.rec").problems == []
    assert (tmp_path / "a.rec").read_bytes() == (GOLDEN / f"{name}.rec").read_bytes()


def test_check_lists_every_problem_and_repair_keeps_the_rest(tmp_path):
    images = [jpeg(seed) for seed in range(20)]
    images[2], images[4] = b"", images[4][:-99]
    path = write_rec(tmp_path / "a.rec", images, [np.nan if key == 6 else key for key in range(20)])
    index(path)
    offsets = offsets_of(path)
    patch(path, 0, b"oops")
    patch(path, offsets[8] + 12, struct.pack("<f", 3))  # only the checksum can tell
    patch(path, offsets[10] + 4, struct.pack("<I", offsets[14] - offsets[10] + 100))  # a length that covers others
    patch(path, offsets[16] + 900, bytes(offsets[17] - offsets[16]))  # across a frame
    before = path.read_bytes()
    result = run_cli("check", path)
    assert (result.returncode, result.stderr) == (1, "")
    for key, cause in [
        (0, "no intact"),
        (2, "empty"),
        (4, "truncated"),
        (6, "finite"),
        (8, "checksum"),
        (10, "no intact"),
        (17, "no intact"),
    ]:
        assert any(
            f"key {key}, offset {offsets[key]}:" in line and cause in line for line in result.stdout.splitlines()
        ), key
    assert run_cli("check", path, "--repair", tmp_path / "b.rec").returncode == 0
    kept = [key for key in range(20) if key not in (0, 2, 4, 8, 10, 16, 17)]
    assert [(record.key, record.data) for record in recio.RecordFile(tmp_path / "b.rec")] == [
        (key, images[key]) for key in kept
    ]
    assert path.read_bytes() == before
    with pytest.raises(recio.RecioError, match="also an input"):
        check(path, repair=path, force=True)


def test_check_of_a_truncated_file_a_foreign_index_and_a_stale_rix(tmp_path):
    path = numbered_rec(tmp_path, 10)
    index(path)
    for offset in offsets_of(path):
        patch(path, offset + 12, struct.pack("<f", 77))
    assert [problem.text[:17] for problem in check(path).problems] == ["the .rix was made"]
    os.truncate(path, offsets_of(path)[7] + 50)
    shutil.copy(GOLDEN / "cls/cls.idx", path.with_suffix(".idx"))
    found = check(path)
    assert (len(found.problems), found.unlisted) == (1 + 1 + 22, 6)
    with pytest.raises(recio.FormatError, match=r"data\.idx: this does not fit.*delete it"):
        check(path, repair=tmp_path / "b.rec")
    path.with_suffix(".idx").unlink()
    assert check(path, repair=tmp_path / "b.rec").repaired == 7


def test_show_draws_boxes_where_they_are(tmp_path):
    path = write_rec(
        tmp_path / "a.rec", [encode(Image.new("RGB", (80, 80), "blue")), b"bad"], [[2, 5, 0, 0.25, 0.5, 0.75, 1]] * 2
    )
    assert run_cli("show", path, tmp_path / "a.png", "--keys", "0", "1").returncode == 0
    sheet = np.asarray(Image.open(tmp_path / "a.png")).astype(int)
    ys, xs = np.nonzero((sheet[..., 0] > 150) & (sheet[..., 2] < 50))
    np.testing.assert_allclose(
        [xs.min(), ys.min(), xs.max(), ys.max()], 8 + 159 * np.array([0.25, 0.5, 0.75, 1]), atol=1.5
    )
    assert run_cli("show", path, tmp_path / "a.png").returncode == 1
    assert show(path, tmp_path / "a.png", crop=True, force=True).info["keys"] == [0, 1]
    assert not np.array_equal(sheet, Image.open(tmp_path / "a.png"))


def test_show_chooses_classes(tmp_path):
    recio.pack(GOLDEN / "images", tmp_path / "a.rec")
    assert len(show(tmp_path / "a.rec", tmp_path / "a.png", classes=["ant", "2"]).info["keys"]) == 6 + 11
    for choice in ({"classes": ["cow"]}, {"keys": ["99"]}):
        with pytest.raises(recio.RecioError, match="no image has"):
            show(tmp_path / "a.rec", tmp_path / "b.png", **choice)


@pytest.mark.parametrize("name", IMAGE_FILES)
def test_unpack_then_pack_gives_the_same_records(tmp_path, name):
    unpack(GOLDEN / f"{name}.rec", tmp_path / "out")
    assert list(recio.pack(tmp_path / "out/images.lst", tmp_path / "a.rec")) == list(
        recio.RecordFile(GOLDEN / f"{name}.rec")
    )


@pytest.mark.parametrize(
    "names",
    [["ant", "猫 1"], ["../../up", "/etc/x", "..", "", "a\\b\t", "x" * 400], ["b", "a"], ["A", "a"]],
    ids=lambda names: names[0],
)
def test_class_names_stay_inside_the_folder(tmp_path, names):
    path = numbered_rec(tmp_path, len(names))
    path.with_suffix(".classes.txt").write_text("\n".join(names), encoding="utf-8")
    path.with_suffix(".idx").write_text("".join(f"../{offset}\t{offset}\n" for offset in offsets_of(path)))
    out = tmp_path / "deep/er/out"
    assert run_cli("unpack", path, out).returncode == 0
    assert [each.parent.parent for each in tmp_path.rglob("*.jpg")] == [out] * len(names)
    assert recio.pack(out / "images.lst", tmp_path / "b.rec").classes == names
    assert [(record.label, record.data) for record in recio.pack(out, tmp_path / "c.rec")] == list(
        enumerate(map(jpeg, range(len(names))))
    )
    assert run_cli("unpack", path, out).returncode == 1


def test_merge_renumbers_identities(tmp_path):
    first, second = recio.RecordFile(GOLDEN / "face"), recio.RecordFile(GOLDEN / "face_scalar")
    assert (
        run_cli("merge", GOLDEN / "face", GOLDEN / "face_scalar", "-o", tmp_path / "a.rec", "--renumber").returncode
        == 0
    )
    merged = recio.RecordFile(tmp_path / "a.rec")
    assert (merged.labels.tolist(), merged.keys.tolist()) == ([*first.labels, *(second.labels + 4)], list(range(1, 16)))
    assert [record.data for record in merged] == [record.data for record in (*first, *second)]


def test_merge_keeps_distinct_keys_and_refuses_clashing_classes(tmp_path):
    paths = [write_rec(tmp_path / f"{key}.rec", [jpeg(key)], keys=[key]) for key in (5, 2)]
    assert merge(paths, tmp_path / "a.rec").keys.tolist() == [5, 2]
    for path in paths:
        path.with_suffix(".classes.txt").write_text(path.stem)
    with pytest.raises(recio.RecioError, match="--renumber"):
        merge(paths, tmp_path / "b.rec")
    assert merge(paths, tmp_path / "b.rec", renumber=True).classes == ["5", "2"]


@pytest.mark.parametrize(
    "command",
    [
        "merge {rec} -o {out}/a.rec",
        "check {rec} --repair {out}/a.rec",
        "unpack {rec} {out}/a",
        "show {rec} {out}/a.png",
    ],
)
def test_a_full_disk_leaves_nothing(tmp_path, command):
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (2000, 2000))  # noqa: E731
    result = run_cli(*command.format(rec=GOLDEN / "cls/cls.rec", out=tmp_path).split(), preexec_fn=limit)
    assert (result.returncode, "cannot be written" in result.stderr, os.listdir(tmp_path)) == (1, True, [])


@pytest.mark.parametrize(("cut", "intact"), [(1, 2), (2, 1)], ids=["padding", "payload"])
def test_a_file_that_lacks_only_its_last_bytes(tmp_path, cut, intact):
    path = write_rec(tmp_path / "a.rec", [jpeg(0).ljust(2003, b"\0")] * 2)
    os.truncate(path, path.stat().st_size - cut)
    assert check(path, repair=tmp_path / "b.rec").repaired == intact
    if intact == 1:
        with pytest.raises(recio.FormatError, match=r"key 1.*truncated"):
            recio.RecordFile(path)


@pytest.mark.parametrize("bits", [0x7F800001, 0x7FC00000, 0x7F800000], ids=["signalling", "nan", "infinity"])
@pytest.mark.parametrize("place", range(7))
def test_labels_that_are_no_numbers_raise_no_warning_of_numpy(tmp_path, bits, place):
    path = write_rec(tmp_path / "a.rec", [jpeg(0)] * 3, [[2, 5, 1, 0, 0, 1, 1]] * 3)
    patch(path, 8 + 24 + 4 * place, bits.to_bytes(4, "little"))
    assert "not a finite number" in check(path).problems[0].text
    assert (info(path)["records"], len(recio.RecordFile(path).labels)) == (3, 3)
    for labels in ("class", "vector", "boxes"):
        with contextlib.suppress(recio.RecioError):
            list(recio.Loader(path, 3, labels=labels, transform=[recio.transforms.RandomCrop(8)]))
    for crop in (False, True):
        assert show(path, tmp_path / "a.png", crop=crop, force=True).info["keys"] == [0, 1, 2]
    assert (unpack(path, tmp_path / "out"), len(merge([path], tmp_path / "b.rec"))) == (3, 3)


def test_a_missing_input_is_named_also_when_the_output_exists(tmp_path):
    with pytest.raises(recio.FormatError, match=r"gone\.rec: cannot be opened"):
        check(tmp_path / "gone.rec", repair=write_rec(tmp_path / "a.rec", [jpeg(0)]), force=True)
