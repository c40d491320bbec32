"""Builds the workloads' files from any folder of JPEGs."""

import itertools
import shutil
import tarfile
from collections.abc import Iterable
from pathlib import Path

from PIL import Image

import recio
from benchmarks import conversions, masks, probes, stripes
from benchmarks.workloads import BATCH_SIZE, FACE, VAL_RESIZE

RECORDS = 2000
PROBE_RECORDS = 400
_REENCODING = {"orig": {}, "256": {"resize": VAL_RESIZE}, "faces": {"resize": FACE, "center_crop": True}}


def photo_folder(argument: str) -> Path:
    if not argument or not Path(argument).is_dir():
        raise SystemExit("The benchmarks need a folder of JPEG photographs, as in: make bench IMAGES=imagenet/val")
    return Path(argument)


def build(photos: Path, data: Path, records: int = RECORDS) -> int:
    """Writes every data set, and returns how many photographs it used. Too few are repeated."""
    found = _find(photos)
    for name, options in _REENCODING.items():
        _write(found, data, name, records, **options)
    return min(len(found), records)


def build_checks(photos: Path, folder: Path, probe_records: int = PROBE_RECORDS) -> None:
    """Writes the data sets of the pixel check: one batch of the photographs, and the probes."""
    build(photos, folder / "photographs", BATCH_SIZE)
    data = folder / "probes"
    for name in _REENCODING:
        _write(probes.draw(name, _emptied(data / "drawn" / name).resolve()), data, name, probe_records)


def build_formats(photos: Path, data: Path, records: int = RECORDS, names: Iterable[str] = conversions.NAMES) -> int:
    """The same for the other formats. Large photographs fill only one batch, of 400 MB."""
    found = _find(photos)[:records]
    for name in names:
        converted = conversions.convert(name, conversions.sources(name, found), _emptied(data / "converted" / name))
        _write(converted, data, name, BATCH_SIZE if name == "12mp" else records)
    return len(found)


def build_format_checks(photos: Path, folder: Path, probe_records: int = PROBE_RECORDS) -> None:
    build_formats(photos, folder / "photographs", BATCH_SIZE, ["png-32"])
    data = folder / "probes"
    for name in conversions.NAMES:
        drawn = map(Image.open, probes.draw(name, _emptied(data / "drawn" / name)))
        _write(conversions.convert(name, drawn, _emptied(data / "converted" / name)), data, name, probe_records)


def build_stripes(folder: Path, records: int = PROBE_RECORDS) -> None:
    """Writes the data sets of the recipes' check, in which every record is the same image."""
    folder.mkdir(parents=True, exist_ok=True)
    image = stripes.draw(folder.resolve() / "stripes.jpg")
    for name in ("orig", "256"):
        _write([image], folder, name, records)
    _write_masked([image], folder, records, blur=0)


def build_recipes(photos: Path, data: Path, records: int = RECORDS) -> int:
    count = build(photos, data, records)
    _write_masked(_find(photos)[:records], data, records, blur=24)
    return count


def build_shortcuts(photos: Path, data: Path) -> int:
    build_formats(photos, data, names=["12mp", "webp"])
    return build(photos, data)


def build_shortcut_checks(photos: Path, folder: Path) -> None:
    build_checks(photos, folder)
    build_format_checks(photos, folder)


def build_tasks(photos: Path, data: Path, records: int = RECORDS) -> int:
    """Each of the large photographs' three shapes gets whole batches."""
    found = _find(photos)[:records]
    for name, count in ("clip", records), ("large", max(records // 300, 1) * 30):
        converted = conversions.convert(name, conversions.sources(name, found), _emptied(data / "converted" / name))
        _write(converted, data, name, count)
    with tarfile.open(data / "clip.tar", "w") as tar:
        for path in sorted((data / "clip").glob("*/*.jpg")):
            (caption := data / "caption.txt").write_text(f"photograph number {path.stem}, of a thing or an animal")
            tar.add(path, path.name)
            tar.add(caption, f"{path.stem}.txt")
    recio.index(data / "clip.tar", quiet=True)
    recio.pack(data / "clip.tar", data / "clip.rec", force=True, quiet=True)
    _link_bare(data, "clip", ".rec", ".idx", ".tar")
    return build(photos, data, records)


def _write_masked(images: list[Path], data: Path, records: int, blur: int) -> None:
    folder = _emptied(data / "masks" / "0")
    for number in range(records):
        if number < len(images):
            masks.draw(images[number], folder / f"{number:07}.png", blur)
        else:
            (folder / f"{number:07}.png").hardlink_to(folder / f"{number % len(images):07}.png")
    _write(images, data, "masked", records, segmentation=folder.parent)


def _find(photos: Path) -> list[Path]:
    found = sorted(path.resolve() for path in photos.rglob("*") if path.suffix.lower() in (".jpg", ".jpeg"))
    if not found:
        raise SystemExit(f"{photos} holds no JPEGs")
    return found


def _write(images: list[Path], data: Path, name: str, records: int, **options: object) -> None:
    """Writes one data set in each form that `Job` names."""
    links, loose = _emptied(data / "links" / "0"), _emptied(data / name / "0")
    for number, image in zip(range(records), itertools.cycle(images)):
        (links / f"{number:07}.jpg").symlink_to(image.resolve())
    for record in recio.pack(links.parent, data / f"{name}.rec", force=True, quiet=True, **options):
        (loose / f"{record.key:07}{conversions.suffix(name)}").write_bytes(record.data)
    _link_bare(data, name, ".rec", ".idx")
    for beton in data.glob(f"{name}.*beton"):  # FFCV's copies
        beton.unlink()


def _link_bare(data: Path, name: str, *suffixes: str) -> None:
    (data / "bare").mkdir(exist_ok=True)
    for suffix in suffixes:
        (link := data / "bare" / f"{name}{suffix}").unlink(missing_ok=True)
        link.hardlink_to(data / link.name)


def _emptied(folder: Path) -> Path:
    shutil.rmtree(folder, ignore_errors=True)
    folder.mkdir(parents=True)
    return folder
