"""`make bench-opening`: what it costs to open each kind of source, at a usual size and at ten times that.

A case writes its files, and gives the work to measure. Each measurement has a process of its own.
"""

import argparse
import io
import json
import multiprocessing
import re
import shutil
import tarfile
import time
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import NamedTuple

import numpy as np
from PIL import Image

import recio
from benchmarks.peers import ROOT

Work = Callable[[], object]

_FOLDERS = 1000


class Case(NamedTuple):
    unit: str
    count: int
    write: Callable[[Path, int], object]
    prepare: Callable[[Path, int], Work]


def _jpeg() -> bytes:
    Image.new("RGB", (64, 48)).save(buffer := io.BytesIO(), "JPEG")
    return buffer.getvalue()


def _name(row: int) -> str:
    """Names as long as ImageNet's. Links let a few thousand files stand for any number of paths."""
    return f"n{row // _FOLDERS:08}/n01440764_{row % _FOLDERS:05}.JPEG"


def _write_images(folder: Path, count: int) -> None:
    (folder / "real").mkdir()
    for row in range(_FOLDERS):
        (folder / "real" / Path(_name(row)).name).write_bytes(_jpeg())
    for row in range(0, count, _FOLDERS):
        (folder / _name(row)).parent.symlink_to("real")


def _write_csv(folder: Path, count: int) -> None:
    _write_images(folder, count)
    with (folder / "a.csv").open("w") as file:
        file.write("path,label\n")
        file.writelines(f"{_name(row)},class {row % 997}\n" for row in range(count))


def _first_batch(dataset: recio.Dataset) -> object:
    return next(iter(recio.Loader(dataset, 128, shuffle=True)))


def _from_lists(folder: Path, count: int) -> Work:
    paths, labels = list(map(_name, range(count))), [row % 997 for row in range(count)]
    return lambda: _first_batch(recio.Dataset(paths, labels, root=folder))


def _subset(folder: Path, count: int) -> Work:
    dataset, mask = recio.Dataset(np.zeros((count, 1, 1), np.uint8), np.arange(count) % 997), np.arange(count) % 5 > 0
    return lambda: _first_batch(dataset.subset(mask))


def _write_tar(folder: Path, count: int) -> None:
    members = {"jpg": _jpeg(), "cls": b"7", "txt": b"a caption", "json": b'{"score": 0.5}'}
    with tarfile.open(folder / "a.tar", "w", format=tarfile.USTAR_FORMAT) as tar:
        for row in range(count // len(members)):
            for extension, data in members.items():
                (header := tarfile.TarInfo(f"{row:09}.{extension}")).size = len(data)
                tar.addfile(header, io.BytesIO(data))


def _write_indexed_tar(folder: Path, count: int) -> None:
    _write_tar(folder, count)
    recio.index(folder / "a.tar", quiet=True)


def _write_coco(folder: Path, count: int) -> None:
    """With COCO's 7 objects an image, and polygons of 24 points."""
    _write_images(folder, images := count // 7 + 1)
    polygon = np.random.default_rng(0).uniform(100, 600, 48).round(2).tolist()
    common = {"segmentation": [polygon], "area": 702.1057, "iscrowd": 0, "bbox": [3.07, 5.93, 38.65, 28.67]}
    document = {
        "images": [{"id": row, "file_name": _name(row), "width": 64, "height": 48} for row in range(images)],
        "annotations": [common | {"id": row, "image_id": row // 7, "category_id": row % 80} for row in range(count)],
        "categories": [{"id": kind, "name": f"kind {kind}"} for kind in range(80)],
    }
    with (folder / "a.json").open("w") as file:
        json.dump(document, file, separators=(",", ":"))


def _write_large_files(folder: Path, count: int) -> None:
    (folder / "images").mkdir()
    (folder / "large").write_bytes(_jpeg().ljust(30_000_000, b"\0"))
    for row in range(count):
        (folder / "images" / f"{row}.jpg").hardlink_to(folder / "large")


def _walk_with_tarfile(folder: Path, count: int) -> Work:
    return lambda: tarfile.open(folder / "a.tar").getmembers()


def _opening(name: str) -> Callable[[Path, int], Work]:
    return lambda folder, count: lambda: _first_batch(recio.RecordFile(folder / name))


def _packing(folder: Path, count: int) -> Work:
    return lambda: recio.pack(folder / "images", folder / "a.rec", threads=32, quiet=True)


CASES = {
    "lists": Case("paths", 2_000_000, _write_images, _from_lists),
    "csv": Case("rows", 2_000_000, _write_csv, _opening("a.csv")),
    "subset": Case("records", 10_000_000, lambda folder, count: None, _subset),
    "tar": Case("members", 40_000, _write_tar, _opening("a.tar")),
    "tarfile": Case("members", 40_000, _write_tar, _walk_with_tarfile),
    "indexed-tar": Case("members", 40_000, _write_indexed_tar, _opening("a.tar")),
    "coco": Case("objects", 86_000, _write_coco, _opening("a.json")),
    "pack": Case("files", 10, _write_large_files, _packing),
}


def _status_bytes(name: str) -> int:
    return 1024 * int(re.findall(rf"{name}:\s*(\d+)", Path("/proc/self/status").read_text())[0])


def _measure(name: str, folder: Path, count: int) -> tuple[float, int]:
    """CPU seconds, and how far resident memory rose."""
    _first_batch(recio.Dataset([_jpeg()] * 128))  # the imports are no part of it
    work = CASES[name].prepare(folder, count)
    Path("/proc/self/clear_refs").write_text("5")  # resets the peak
    before, start = _status_bytes("VmRSS"), time.process_time()
    work()
    return time.process_time() - start, _status_bytes("VmHWM") - before


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", nargs="+", choices=CASES, default=list(CASES))
    parser.add_argument("--work", type=Path, default=ROOT / "build" / "opening", help="needs 4 GB")
    options = parser.parse_args()
    for name in options.only:
        for count in CASES[name].count, 10 * CASES[name].count:
            (folder := options.work / f"{name}-{count}").mkdir(parents=True)
            try:
                CASES[name].write(folder, count)
                size = sum(path.stat().st_size for path in folder.glob("a.*"))
                with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
                    seconds, peak = pool.submit(_measure, name, folder, count).result()
            finally:
                shutil.rmtree(folder)
            each = f"{seconds / count * 1e6:,.2f} µs and {peak / count:,.0f} bytes each"
            files = f", for {size / 1e6:,.0f} MB of files" * bool(size)
            print(f"{name}, {count:,} {CASES[name].unit}: {seconds:.2f} s and {peak / 1e6:,.0f} MB{files}; {each}")


if __name__ == "__main__":
    main()
