"""Builds the workloads' files from any folder of JPEGs."""

import itertools
import shutil
from pathlib import Path

import recio
from benchmarks.workloads import FACE, VAL_RESIZE

RECORDS = 2000
_REENCODING = {"orig": {}, "256": {"resize": VAL_RESIZE}, "faces": {"resize": FACE, "center_crop": True}}


def photo_folder(argument: str) -> Path:
    if not argument or not Path(argument).is_dir():
        raise SystemExit("The benchmarks need a folder of JPEG photographs, as in: make bench IMAGES=imagenet/val")
    return Path(argument)


def build(photos: Path, data: Path) -> int:
    """Returns how many photographs it used. Too few are repeated."""
    found = sorted(path.resolve() for path in photos.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not found:
        raise SystemExit(f"{photos} holds no JPEGs")
    links = _emptied(data / "links" / "0")
    bare = _emptied(data / "bare")
    for number, photo in zip(range(RECORDS), itertools.cycle(found)):
        (links / f"{number:07}.jpg").symlink_to(photo)
    for name, options in _REENCODING.items():
        loose = _emptied(data / name / "0")
        for record in recio.pack(links.parent, data / f"{name}.rec", force=True, quiet=True, **options):
            (loose / f"{record.key:07}.jpg").write_bytes(record.data)
        for suffix in (".rec", ".idx"):
            (bare / f"{name}{suffix}").hardlink_to(data / f"{name}{suffix}")
        (data / f"{name}.beton").unlink(missing_ok=True)  # FFCV's copy
    return min(len(found), RECORDS)


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
