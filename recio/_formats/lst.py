"""The .lst as MXNet defines it: an index, one or more labels and a path on each line."""

import csv
import functools
import os
import re
from array import array
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from pathlib import Path
from typing import Any, NamedTuple

import numpy as np

from recio import _native
from recio._data.cells import RowError, Rows, Texts
from recio._data.columns import Computed, read_file
from recio._data.labels import Labels, whole_labels
from recio._data.numbers import NUMBER, as_key, decimal_mark_of, is_number, parse_number
from recio._data.table import TablePart
from recio._errors import FormatError, located
from recio._formats.columns import ANY_HEADER, KEY_HEADER, LABEL_HEADER, naming_rows
from recio._formats.flags import Flags
from recio._formats.image_files import SAMPLED_NAMES, ImageFinder, files_beside, is_image_name, mentions_image
from recio._recordio.classes import read_classes
from recio._recordio.detection_labels import box_problem, object_width, parse_objects
from recio._recordio.footer import decode_meta
from recio._storage.text import STRAY_MARKS, read_lines

_SEPARATOR_AFTER_INDEX = re.compile(r'"?[^\s;|,"]*"? *([;|,])')
_LEADING_NUMBERS = re.compile(rf"(?:{NUMBER.pattern}\s+)*")


class Line(NamedTuple):
    number: int
    key: int
    labels: Sequence[float]
    path: str


def lst_line(key: int, labels: Iterable[float], path: str) -> str:
    return "\t".join([str(key), *(f"{label:f}" for label in labels), path]) + "\n"


def read_lst(path: Path) -> list[Line]:
    return list(_lines(path, list(read_lines(path)), has_ids=False))


def has_lst_order(head: list[str], finder: ImageFinder) -> bool:
    """Whether most of the first lines are an index, numbers and an image, and no header says otherwise."""
    rows = [cells for cells in map(_cells, head) if len(cells) >= 2 and not cells[0].startswith("#")][:SAMPLED_NAMES]
    data = [cells for cells in rows if not _is_title(cells)]
    for cells in rows:
        is_as_mxnets = KEY_HEADER.fullmatch(cells[0]) and all(map(LABEL_HEADER.fullmatch, cells[1:-1]))
        if _is_title(cells) and any(map(LABEL_HEADER.fullmatch, cells)) and not is_as_mxnets:
            return False
    lasts = [cells[-1] for cells in data if len(cells) >= 3 and all(map(is_number, cells[:-1]))]
    return 2 * len([cell for cell in lasts if not is_number(cell) or _are_ids(lasts, finder)]) >= max(len(data), 1)


def lst_part(path: Path, texts: list[str], flags: Flags, finder: ImageFinder) -> TablePart:
    has_ids = _are_ids([cells[-1] for cells in map(_cells, texts[:SAMPLED_NAMES]) if len(cells) >= 3], finder)
    numbers, keys, values, bounds, paths = array("q"), array("q"), array("d"), array("q", [0]), []
    for line in _lines(path, texts, has_ids):
        numbers.append(line.number)
        keys.append(line.key)
        values.extend(line.labels)
        bounds.append(len(values))
        paths.append(line.path)
    with naming_rows(path, origins := ("line", numbers)):
        labels = _checked_labels(np.array(values), np.array(bounds), flags.classes or read_classes(path))
        images = finder.files(Texts(paths))
    fields: dict[str, Any] = {"meta": Rows({"name": images.names}) if flags.meta else None}
    if (extras := path.with_suffix(".extras")).is_dir():  # which `recio unpack` writes
        extra = functools.partial(_extra, extras.absolute(), images.names)
        with located(extras):
            stored = [decode_meta(extra(".json", row)) for row in range(len(images))]
        named = [{"name": name} | (own or {}) for name, own in zip(images.names, stored, strict=True)]
        fields = {
            "maps": Computed(len(images), functools.partial(extra, ".png")),
            "pairs": Computed(len(images), functools.partial(extra, ".paired")),
            "meta": named if flags.meta else stored,
        }
    fields |= files_beside(images, flags)
    description = "keys from column 1; images from the last column; labels from the columns between"
    return TablePart(
        path, images, labels=labels, keys=np.array(keys), origins=origins, description=description, **fields
    )


def _extra(folder: Path, names: Texts, suffix: str, row: int) -> bytes:
    return read_file(path) if os.path.exists(path := (folder / names[row]).with_suffix(suffix)) else b""


def _are_ids(cells: list[str], finder: ImageFinder) -> bool:
    """A label at the end of a line may be the name of an image by chance, but it repeats."""
    return sum(not is_image_name(cell) and finder.finds(cell) for cell in set(cells)) > 0.9 * len(cells)


def _lines(path: Path, texts: list[str], has_ids: bool) -> Iterator[Line]:
    """A number in place of the path is an error, unless the list names its images by ids."""
    mark = decimal_mark_of(cell for text in texts if "," in text and text[0] != "#" for cell in _cells(text)[1:-1])
    label_of = functools.lru_cache(1 << 15)(functools.partial(parse_number, mark))  # most lists repeat a few
    line_of_key: dict[int, int] = {}
    for number, cells in enumerate(map(_cells, texts), 1):
        is_passed_over = not cells or cells[0].startswith("#") or (not line_of_key and _is_title(cells))
        if is_passed_over and not (any(map(mentions_image, cells)) and (len(cells) >= 3 or cells[0][0] != "#")):
            continue
        try:
            if len(cells) < 3 or (is_number(cells[-1]) and not has_ids):
                raise ValueError(f"needs an index, labels and a path, with tabs between them, but is {cells!r:.80}")
            if (key := as_key(cells[0])) is None and (key := as_key(parse_number(None, cells[0]))) is None:
                raise ValueError(f"has the index {cells[0]!r:.80}, which must be a whole number from 0")
            if (first := line_of_key.setdefault(key, number)) != number:
                raise ValueError(f"repeats the index {key} of line {first}")
            yield Line(number, key, tuple(map(label_of, cells[1:-1])), cells[-1])
        except ValueError as problem:
            raise FormatError(f"line {number} {problem}. Correct that line, or pass --label-column.", path) from None
    if not line_of_key:
        raise FormatError("lists no images. Each line needs an index, labels and a path, with tabs between them.", path)


def _checked_labels(values: Any, bounds: Any, classes: list[str] | None) -> Labels:
    """A list is for detection if most of its lines are detection labels with one header. Then all must be sound."""
    try:
        whole_labels(values)
    except RowError as error:
        raise RowError(bounds.searchsorted(error.row, "right") - 1, error.problem) from None
    if (width := int(np.diff(bounds).max())) > _native.MAX_LABELS:
        raise RowError(np.diff(bounds).argmax(), f"has more than the limit of {_native.MAX_LABELS:,} labels")
    labels = Labels(None, values.astype(np.float32), width, bounds, classes=classes)
    rows = [np.ravel(labels[row]) for row in range(len(labels) * (width > 1))]
    headers = Counter(tuple(label[:2]) for label in rows if object_width(label))
    if not headers or (common := headers.most_common(1)[0])[1] < len(rows) / 2:
        whole_labels(labels.firsts(), classes)
        return labels
    for row, label in enumerate(rows):
        if (objects := parse_objects(label)) is None or objects.shape[1] != common[0][1]:
            raise RowError(row, f"does not hold whole objects of {common[0][1]:g} values, as the other lines do")
        if problem := box_problem(objects):
            raise RowError(row, problem)
    return labels


def _is_title(cells: list[str]) -> bool:
    return not any(map(is_number, cells[:2])) and (len(cells) < 3 or all(map(ANY_HEADER.fullmatch, cells)))


def _cells(text: str) -> list[str]:
    """What follows the index is the separator. A path may hold any of the others."""
    line = text.strip(STRAY_MARKS + " ")
    if separator := "\t" if "\t" in line else (found := _SEPARATOR_AFTER_INDEX.match(line)) and found[1]:
        # A quote is part of a name unless quotes surround the cell.
        is_quoted = (
            line.startswith('"')
            or line.rstrip(separator).endswith('"')
            or f'{separator}"' in line.rpartition(separator)[0]
        )
        is_readable = is_quoted and len(line) < csv.field_size_limit()
        cells = (
            next(csv.reader([line], delimiter=separator, skipinitialspace=True))
            if is_readable
            else line.split(separator)
        )
    else:
        end = numbers.end() if (numbers := _LEADING_NUMBERS.match(line)) else 0
        cells = [*line[:end].split(), line[end:].strip('"')]
    cells = list(map(str.strip, cells))
    while cells and not cells[-1]:
        cells.pop()
    return cells
