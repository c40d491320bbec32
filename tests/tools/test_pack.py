"""recio pack, and the command line."""

import io
import os
import resource
import signal
import subprocess
import sys
import time

import numpy as np
import pytest
from PIL import Image, ImageOps

import recio
from tests.helpers import GOLDEN, ROOT, encode, jpeg, pillow, run_cli, run_script, write_rec


def make_tree(root, files):
    for name, data in files.items():
        (root / name).parent.mkdir(parents=True, exist_ok=True)
        (root / name).write_bytes(data)
    return root


@pytest.fixture
def tree(tmp_path):
    files = {
        "dog/b.JPG": jpeg(0),
        "dog/deep/a.png": encode(Image.new("RGB", (9, 30), "red"), "PNG"),
        "猫 =1+1/a b.jpeg": jpeg(2),
    }
    junk = {".DS_Store": b"", "dog/._b.JPG": b"junk", "__MACOSX/dog/b.jpg": b"junk", "dog/notes.txt": b""}
    return make_tree(tmp_path / "images", files | junk)


@pytest.fixture
def out(tmp_path):
    (tmp_path / "out").mkdir()
    return tmp_path / "out" / "a.rec"


def test_bytes_are_kept(tree, out):
    (tree / "dog" / "loop").symlink_to(tree)
    result = run_cli("pack", tree, out)
    assert (result.returncode, result.stdout.split(": ")[1].split(",")[0]) == (0, "3 images in 2 classes")
    assert "notes.txt" in result.stderr
    assert sorted(os.listdir(out.parent)) == ["a.classes.txt", "a.idx", "a.rec", "a.rix"]
    dataset = recio.RecordFile(out)
    assert (dataset.classes, dataset.labels.tolist()) == (["dog", "猫 =1+1"], [0, 0, 1])
    assert [record.data for record in dataset] == [jpeg(0), (tree / "dog/deep/a.png").read_bytes(), jpeg(2)]


def test_threads_do_not_change_the_output(tmp_path):
    for threads in (1, 5):
        recio.pack(GOLDEN / "images", tmp_path / f"{threads}.rec", threads=threads, resize=30)
    assert (tmp_path / "1.rec").read_bytes() == (tmp_path / "5.rec").read_bytes()


@pytest.mark.parametrize(
    ("options", "shapes"),
    [
        ({"resize": 16}, [(16, 20), (53, 16)]),
        ({"resize": 16, "center_crop": True}, [(16, 16), (16, 16)]),
        ({"center_crop": True}, [(32, 32), (9, 9)]),
        ({"quality": 50}, [(32, 40), (30, 9)]),
    ],
)
def test_reencoding(tree, out, options, shapes):
    records = recio.pack(tree, out, **options)[:2]
    assert [pillow(record.data).shape[:2] for record in records] == shapes
    assert np.abs(pillow(records[1].data).astype(int) - [255, 0, 0]).max() <= 3
    quality = Image.open(io.BytesIO(jpeg(0, quality=options.get("quality", 95)))).quantization
    assert Image.open(io.BytesIO(records[1].data)).quantization == quality


def test_exif_is_kept_with_the_bytes_and_applied_when_reencoding(tmp_path, out):
    data = (GOLDEN / "images/cat/indoor/14_exif6.jpg").read_bytes()
    root = make_tree(tmp_path / "images", {"a/x.jpg": data})
    assert recio.pack(root, out)[0].data == data
    upright = np.asarray(ImageOps.exif_transpose(Image.open(io.BytesIO(data))))
    assert np.abs(pillow(recio.pack(root, out, quality=100, force=True)[0].data).astype(int) - upright).mean() < 8


@pytest.mark.parametrize(
    "data", [b"", b"text", jpeg(0, quality=100)[:1000], None], ids=["empty", "text", "cut", "link"]
)
def test_a_bad_image_stops_it_or_is_skipped(tree, out, data):
    bad = tree / "dog" / "bad.jpg"
    bad.symlink_to("nowhere") if data is None else bad.write_bytes(data)
    (tree / "dog/notes.txt").unlink()
    result = run_cli("pack", tree, out)
    assert (result.returncode, len(result.stderr.splitlines()), os.listdir(out.parent)) == (1, 1, [])
    assert "bad.jpg" in result.stderr
    assert "--skip-bad" in result.stderr
    result = run_cli("pack", tree, out, "--skip-bad")
    assert "skipped 1 of 4 images" in result.stderr
    assert len(recio.RecordFile(out)) == 3


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ({}, "no file or folder has this name"),
        ({"a/notes.txt": b""}, "no images were found"),
        ({"a/x.jpg": jpeg(0), "stray.jpg": jpeg(0)}, "stray.jpg.*has no class"),
        ({"a\nb/x.jpg": jpeg(0)}, "not one line"),
    ],
)
def test_unusable_folders(tmp_path, out, files, message):
    with pytest.raises(recio.RecioError, match=message):
        recio.pack(make_tree(tmp_path / "images", files), out)


@pytest.mark.parametrize(
    ("names", "message"),
    [
        (range(12), "'10' gets the label 2, and 10 in all"),
        (["001", "002", "other"], "'001' gets the label 0"),
        (range(10), None),
        ([f"{number:02}" for number in range(12)], None),
        (["747", "bus", "car"], None),
    ],
)
def test_numbered_folders_that_get_other_numbers_warn(tmp_path, out, caplog, names, message):
    root = make_tree(tmp_path / "images", {f"{name}/a.jpg": jpeg(0) for name in names})
    assert recio.pack(root, out).classes == recio.RecordFile(root).classes == sorted(map(str, names))
    assert [message in each for each in caplog.messages] == ([True, True] if message else [])
    caplog.clear()
    (tmp_path / "names.txt").write_text("\n".join(map(str, names)))
    recio.pack(root, out, classes=tmp_path / "names.txt", force=True)
    assert caplog.messages == []


def test_nothing_is_overwritten_without_force(tree, out):
    out.write_bytes(b"mine")
    result = run_cli("pack", tree, out)
    assert (result.returncode, out.read_bytes(), "--force" in result.stderr) == (1, b"mine", True)
    assert run_cli("pack", tree, out, "--force").returncode == 0
    assert len(recio.RecordFile(out)) == 3


@pytest.mark.parametrize("flags", [["--quality", "101"], ["--resize", "0"], ["--res", "5"], ["--threads", "0"]])
def test_a_wrong_call_exits_with_2(tree, out, flags):
    result = run_cli("pack", tree, out, *flags)
    assert (result.returncode, "Traceback" in result.stderr) == (2, False)


def many_images(root, count):
    data = jpeg(0, 600, 600, quality=100)
    make_tree(root, {"a/0.jpg": data})
    for number in range(1, count):
        (root / f"a/{number}.jpg").hardlink_to(root / "a/0.jpg")
    return count * len(data)


@pytest.mark.parametrize("how", [signal.SIGINT, signal.SIGTERM, signal.SIGKILL])
def test_an_interrupted_pack_harms_nothing(tmp_path, out, how):
    many_images(tmp_path / "images", 3000)
    out.write_bytes(b"earlier")
    command = [sys.executable, "-m", "recio", "pack", tmp_path / "images", out, "--force", "--quality", "90"]
    with subprocess.Popen(command, cwd=ROOT, stderr=subprocess.PIPE) as child:
        while child.poll() is None and not any(path.stat().st_size for path in out.parent.glob(".a.rec.*")):
            time.sleep(0.01)
        child.send_signal(how)
        assert child.communicate()[1] == b""
    assert child.returncode != 0
    assert [path.read_bytes() for path in out.parent.glob("[!.]*" if how == signal.SIGKILL else "*")] == [b"earlier"]


def test_a_full_disk_is_one_line(tmp_path, out):
    many_images(tmp_path / "images", 20)
    limit = lambda: resource.setrlimit(resource.RLIMIT_FSIZE, (1 << 20, 1 << 20))  # noqa: E731
    result = run_cli("pack", tmp_path / "images", out, preexec_fn=limit)
    assert (result.returncode, len(result.stderr.splitlines()), os.listdir(out.parent)) == (1, 1, [])


def test_memory_does_not_grow_with_the_bytes_packed(tmp_path, out):
    total = many_images(tmp_path / "images", 500)
    script = """
        import re, sys, recio
        peak = lambda: 1024 * int(re.search(r"VmHWM:\\s*(\\d+)", open("/proc/self/status").read())[1])
        before = peak()
        recio.pack(*sys.argv[1:], threads=2)
        print(peak() - before)
    """
    assert int(run_script(script, tmp_path / "images", out)) < 30e6 < total / 4


def test_bench_reports_and_advises(tmp_path):
    path = write_rec(tmp_path / "a.rec", [jpeg(0)] * 14 + [encode(Image.new("RGB", (9, 9)), "TIFF")] * 9)
    result = run_cli("bench", path, "--seconds", "0.2", "--batch-size", "23")
    assert (result.returncode, result.stderr) == (0, "")
    for expected in ("images/s", "bottleneck", "recio index", "39% of the images"):
        assert expected in result.stdout


def test_slow_formats_are_pointed_out_unless_quiet(out):
    loud, quiet = (run_cli("pack", GOLDEN / "images", out, "--force", *flags).stderr for flags in ([], ["--quiet"]))
    assert loud.count("will load more slowly: 6 PNG, 2 progressive JPEG, 1 CMYK JPEG") == 1
    assert quiet == ""
