"""recio unpack."""

import os
import re
import secrets
import shutil
from pathlib import Path

import numpy as np

from recio._codecs.pillow_codec import describe_image
from recio._errors import LocatedError
from recio._formats.image_files import EXTRAS_FOLDER
from recio._formats.readers import RecordFile
from recio._progress_bars import progress_bar
from recio._recordio.classes import classes_path, encode_classes
from recio._recordio.footer import Body
from recio._storage.output_files import explained, move_all, signals_deferred
from recio._tools.sampling import has_tags, is_detection_set

LIST_NAME = "images.lst"
_TAKEN_NAMES = {"__MACOSX", LIST_NAME, EXTRAS_FOLDER, classes_path(Path(LIST_NAME)).name}
_NO_CLASS = "images"
_MOST_NAME_BYTES = 200


def unpack(source: str | os.PathLike[str], folder: str | os.PathLike[str], *, quiet: bool = False) -> int:
    """Writes each image's bytes into a folder for its class, and a list from which `pack` makes the same records."""
    dataset, target = RecordFile(source), Path(folder).absolute()
    if os.path.lexists(target) and (not target.is_dir() or any(target.iterdir())):
        raise LocatedError("this exists and is not an empty folder. Choose another name.", Path(folder))
    keeps_keys = dataset.keys.dtype.kind == "i" and 0 <= dataset.keys.min() <= dataset.keys.max() < 2**53
    keys = dataset.keys if keeps_keys and len(np.unique(dataset.keys)) == len(dataset) else np.arange(len(dataset))
    has_classes = dataset.labels.dtype.kind == "i" and not (is_detection_set(dataset) or has_tags(dataset._catalog))
    folders = _folder_names(dataset) if has_classes else {}
    digits = len(str(keys.max()))

    # A folder that exists stays, with its permissions: it may be a link or a mount.
    hidden = f".{target.name}.{secrets.token_hex(4)}.partial"
    partial = target / hidden if target.exists() else target.with_name(hidden)
    try:
        with explained(Path(folder)):
            for name in set(folders.values()) or {_NO_CLASS}:
                (partial / name).mkdir(parents=True)
            with (partial / LIST_NAME).open("w", encoding="utf-8") as lines:
                for position, key in enumerate(progress_bar(keys.tolist(), unit="images", quiet=quiet)):
                    stored, body = dataset._undecoded(position)
                    labels = np.ravel(stored).astype(np.float32)
                    name = f"{folders[int(labels[0])] if folders else _NO_CLASS}/{key:0{digits}}{_suffix(body.image)}"
                    (partial / name).write_bytes(body.image)
                    _write_extras(partial / EXTRAS_FOLDER / name, body)
                    values = (
                        np.format_float_positional(float(label) if float(label).is_integer() else label, trim="-")
                        for label in labels
                    )
                    lines.write("\t".join([str(key), *values, name]) + "\n")
            if dataset.classes:
                classes_path(partial / LIST_NAME).write_bytes(encode_classes(dataset.classes))
            moves = [(each, target / each.name) for each in partial.iterdir()]
            with signals_deferred():
                move_all(moves if partial.parent == target else [(partial, target)])
    finally:
        shutil.rmtree(partial, ignore_errors=True)
    return len(dataset)


def _write_extras(path: Path, body: Body) -> None:
    for suffix, data in ((".png", body.segmentation), (".json", body.meta), (".paired", body.paired)):
        if data:
            path.parent.mkdir(parents=True, exist_ok=True)
            path.with_suffix(suffix).write_bytes(data)


def _folder_names(dataset: RecordFile) -> dict[int, str]:
    """The class names if all are safe and sort in their order. Otherwise the numbers lead, which keeps both true."""
    names, labels = dataset.classes or [], np.unique(dataset.labels).tolist()
    safe = [
        re.sub(r"[^\w ,()+=&'.-]", "_", name).encode()[:_MOST_NAME_BYTES].decode(errors="ignore").strip(" .")
        for name in names
    ]
    is_complete = 0 <= labels[0] <= labels[-1] < len(names)
    is_plain = safe == names == sorted(names) and all(names) and len({name.casefold() for name in names}) == len(names)
    if is_complete and is_plain and not _TAKEN_NAMES & set(names):
        return dict(enumerate(names))
    digits = len(str(max(labels[-1], len(names) - 1)))
    if is_complete:
        return {label: f"{label:0{digits}}_{name}".rstrip("_") for label, name in enumerate(safe)}
    return {label: f"{label:0{digits}}" for label in labels}


def _suffix(image: bytes) -> str:
    return ".jpg" if image.startswith(b"\xff\xd8") else f".{describe_image(image)[3].lower() or 'bin'}"
