"""im2rec.py's flags, defaults and outputs. Unlike it, this stops at a bad line or image and leaves no partial file."""

import argparse
import contextlib
import os
import random
import re
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np

from recio._arguments import whole_number
from recio._codecs.decoding import UndecodableError
from recio._cpus import thread_count
from recio._errors import DecodeError, LocatedError
from recio._formats.image_files import image_path
from recio._formats.lst import Line, lst_line, read_lst
from recio._progress_bars import progress_bar
from recio._recordio.writer import RecWriter
from recio._storage.output_files import OutputFiles, explained
from recio._tools.parallel import ordered_map
from recio._wording import counted
from recio.mx import _opencv
from recio.mx._decoding import decode_rgb
from recio.mx._payloads import pack, pack_img

_SHUFFLE_SEED = 100


def add_arguments(parser: argparse.ArgumentParser) -> None:
    flag = parser.add_argument
    flag("prefix", help="of the .lst and .rec files")
    flag("root", help="the folder of images")
    flag("--list", action="store_true", help="write lists of the images; otherwise pack the lists of this prefix")
    flag("--exts", nargs="+", default=[".jpeg", ".jpg", ".png"], help="the extensions to list")
    flag("--chunks", type=int, default=1, help="how many lists to cut it into")
    flag("--train-ratio", type=float, default=1.0, help="the share for PREFIX_train.lst")
    flag("--test-ratio", type=float, default=0, help="the share for PREFIX_test.lst")
    flag("--recursive", action="store_true", help="list subfolders, and give each its own label")
    flag("--no-shuffle", dest="shuffle", action="store_false", help="keep the list in the order of the names")
    flag("--pass-through", action="store_true", help="store each file's bytes, unchecked")
    flag("--resize", type=int, default=0, help="the shorter side")
    flag("--center-crop", action="store_true", help="cut out the central square first")
    flag("--quality", type=int, default=95, help="JPEG quality, or PNG compression")
    flag("--num-thread", type=int, help="default: all CPUs; the output is the same")
    flag("--color", type=int, default=1, choices=[-1, 0, 1], help="1 colour, 0 gray, -1 as stored")
    flag("--encoding", default=".jpg", choices=[".jpg", ".png"])
    flag("--pack-label", action="store_true", help="keep all label columns, not only the first")


def run(**flags: Any) -> str:
    options = argparse.Namespace(**flags)
    if options.list:
        return _write_lists(options)
    return "\n".join(_pack_list(path, options) for path in _lists_of(Path(options.prefix)))


def _images(root: Path, recursive: bool, suffixes: list[str]) -> Iterator[Path]:
    for folder, subfolders, names in os.walk(root, followlinks=True):
        # A link back to a folder above would list it for ever.
        real = os.path.realpath(folder)
        subfolders[:] = sorted(
            name
            for name in subfolders
            if recursive and not (real + "/").startswith(os.path.realpath(Path(folder, name)) + "/")
        )
        for name in sorted(names):
            if Path(name).suffix.lower() in suffixes and not name.startswith("._"):
                yield Path(folder, name).relative_to(root)


def _write_lists(options: argparse.Namespace) -> str:
    if not 0 <= options.train_ratio <= 1 or not 0 <= options.test_ratio <= 1:
        raise ValueError("--train-ratio and --test-ratio must lie between 0 and 1")
    labels: dict[Path, int] = {}
    lines = []
    for key, path in enumerate(_images(Path(options.root), options.recursive, [each.lower() for each in options.exts])):
        if set(str(path)) & set("\t\r\n"):
            raise LocatedError(
                "a list cannot hold a name with a tab or a line break. Rename it.", Path(options.root, path)
            )
        lines.append(lst_line(key, [labels.setdefault(path.parent, len(labels))], str(path)))
    if not lines:
        raise LocatedError(
            "no images were found. Check --exts, and pass --recursive for subfolders.", Path(options.root)
        )
    if options.shuffle:
        random.Random(_SHUFFLE_SEED).shuffle(lines)

    size = -(-len(lines) // whole_number("--chunks", options.chunks, 1))
    with OutputFiles() as outputs:
        for number in range(options.chunks):
            for name, chosen in _split(lines[number * size : (number + 1) * size], size, options).items():
                path = Path(f"{options.prefix}{f'_{number}' if options.chunks > 1 else ''}{name}.lst")
                with explained(path):
                    outputs.open(path, replace=True).write("".join(chosen).encode(errors="surrogateescape"))
        outputs.commit()
    return (
        "\n".join(f"{folder} {label}" for folder, label in labels.items())
        if options.recursive
        else counted(len(lines), "image")
    )


def _split(lines: list[str], size: int, options: argparse.Namespace) -> dict[str, list[str]]:
    if options.train_ratio == 1:
        return {"": lines}
    test, train = int(size * options.test_ratio), int(size * options.train_ratio)
    lists = {"_test": lines[:test]} if options.test_ratio else {}
    if options.train_ratio + options.test_ratio >= 1:
        return lists | {"_train": lines[test:]}  # with what rounding left over
    return lists | {"_train": lines[test : test + train], "_val": lines[test + train :]}


def _lists_of(prefix: Path) -> list[Path]:
    """Only the names that --list writes, so that the prefix t leaves t_old.lst alone."""
    folder, stem = (prefix, ".*") if prefix.is_dir() else (prefix.parent, re.escape(prefix.name.removesuffix(".lst")))
    names = re.compile(rf"{stem}(_\d+)?(_train|_val|_test)?\.lst")
    if found := sorted(path for path in folder.iterdir() if names.fullmatch(path.name)):
        return found
    raise LocatedError("there is no .lst with this prefix. Write one with --list.", prefix)


def _pack_list(path: Path, options: argparse.Namespace) -> str:
    lines, rec = read_lst(path), path.with_suffix(".rec")
    with contextlib.ExitStack() as cleanup:
        outputs = cleanup.enter_context(OutputFiles())
        writer = RecWriter(outputs, rec, force=True)
        payloads = ordered_map(lambda line: _payload(path, line, options), lines, thread_count(options.num_thread))
        cleanup.callback(payloads.close)
        for line, payload in zip(
            cleanup.enter_context(progress_bar(lines, unit="images", quiet=False)), payloads, strict=True
        ):
            writer.append(line.key, payload)
        outputs.commit()
    lost_labels = not options.pack_label and any(len(line.labels) > 1 for line in lines)
    return (
        f"{rec}: {counted(len(lines), 'image')}"
        + "; only the first label of each is kept without --pack-label" * lost_labels
    )


def _payload(lst: Path, line: Line, options: argparse.Namespace) -> bytes:
    header = (0, line.labels if options.pack_label and len(line.labels) > 1 else line.labels[0], line.key, 0)
    path = image_path(Path(options.root), line.path)
    try:
        data = path.read_bytes()
        return (
            pack(header, data)
            if options.pass_through
            else pack_img(header, _prepared(data, options), options.quality, options.encoding)
        )
    except (OSError, UndecodableError) as error:
        cause = getattr(error, "strerror", error)
        raise DecodeError(
            f"line {line.number} names {path}: {cause}. Correct or remove that line.", lst, line.key
        ) from None


def _prepared(data: bytes, options: argparse.Namespace) -> _opencv.Image:
    image: _opencv.Image = decode_rgb(data, 3 if options.color else 1, exif=True)[..., ::-1]
    if options.color < 0:
        import cv2

        stored = cv2.imdecode(np.frombuffer(data, np.uint8), cv2.IMREAD_UNCHANGED)
        image = image if stored is None else stored
    if options.center_crop:
        side = min(image.shape[:2])
        image = image[(image.shape[0] - side) // 2 :, (image.shape[1] - side) // 2 :][:side, :side]
    if options.resize:
        size = _opencv.shorter_side_to(image, whole_number("--resize", options.resize, 1, 65500))
        image = _opencv.resize(np.ascontiguousarray(image), *size, _opencv.BILINEAR)
    return image
