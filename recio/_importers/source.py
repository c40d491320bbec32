"""What `recio pack` is to pack: from a folder, a .lst or a table."""

import re
from collections import Counter
from pathlib import Path
from typing import NamedTuple

import numpy as np

from recio import _native
from recio._datasets.class_folders import list_folder, warn_of_other_numbers
from recio._errors import FormatError, LocatedError
from recio._importers.flags import ColumnFlags
from recio._importers.image_files import ImageFinder, mentions_image
from recio._importers.layout import find_layout
from recio._importers.lines import Line, Reporter, Row, list_error, warn_of_dropped
from recio._importers.lst import read_in_lst_order
from recio._importers.table import Table
from recio._importers.table_labels import lines_of
from recio._importers.tags import MultiHot
from recio._recordio.classes import read_class_names, read_classes
from recio._recordio.detection_labels import box_problem, object_width, parse_objects
from recio._storage.text import read_lines

_TABLE_SUFFIXES = (".csv", ".tsv")
_DESCRIPTOR = re.compile(r"/dev/stdin|/(dev|proc/\w+)/fd/\d+")  # which lies in no folder of the user's
_MOST_SHOWN_LABELS = 8
_COLUMNS_REMEDY = "If the columns were misread, pass --path-column, --label-column or --tags."


class Source(NamedTuple):
    lines: list[Line]  # a folder's have number 0
    classes: list[str] | None
    finder: ImageFinder


def read_source(source: Path, root: Path | None, classes_file: Path | None, flags: ColumnFlags, quiet: bool) -> Source:
    classes = None if classes_file is None else read_class_names(classes_file)
    if source.is_dir() or (not source.exists() and source.suffix.lower() not in (".lst", *_TABLE_SUFFIXES)):
        if root is not None:
            raise ValueError("--root is for a .lst or .csv; a folder is its own root")
        if flags.are_given and source.exists():
            raise ValueError("--path-column, --label-column and --tags are for a list; a folder has no columns")
        return _from_folder(source, classes)
    if root is None:
        root = Path() if _DESCRIPTOR.fullmatch(str(source)) else source.parent
    finder, reporter = ImageFinder(root), Reporter(quiet)
    texts = list(reporter.progress(read_lines(source), "reading"))
    if source.suffix.lower() not in _TABLE_SUFFIXES:
        classes = classes or read_classes(source)
    try:
        lines, classes = _from_list(source, texts, classes, flags, finder, reporter)
        has_boxes = _check_labels(source, lines, classes)
    except FormatError as error:
        if re.search("--(path|label)-column", error.args[0]):
            raise
        raise FormatError(f"{error.args[0]} {_COLUMNS_REMEDY}", source) from None
    for row in sorted({0, len(lines) // 2, len(lines) - 1}):
        reporter.say(_as_understood(lines[row], None if has_boxes else classes))
    return Source(lines, classes, finder)


def _from_folder(folder: Path, classes: list[str] | None) -> Source:
    listing = list_folder(folder)
    if not classes:
        warn_of_other_numbers(folder, listing.classes)
    labels = {name: [float(number)] for number, name in enumerate(classes or listing.classes)}
    if unknown := [name for name in listing.classes if name not in labels]:
        raise LocatedError(
            f"the class {unknown[0]!r} is not in the --classes file. Add it there, or rename its folder.", folder
        )
    labelled = ((labels[name], path) for name, paths in zip(*listing, strict=True) for path in paths)
    lines = [Line(0, key, label, path) for key, (label, path) in enumerate(labelled)]
    return Source(lines, classes or listing.classes, ImageFinder(Path()))


def _from_list(
    path: Path, texts: list[str], classes: list[str] | None, flags: ColumnFlags, finder: ImageFinder, reporter: Reporter
) -> tuple[list[Line], list[str] | None]:
    is_lst = path.suffix.lower() not in _TABLE_SUFFIXES
    if is_lst and not flags.are_given and (lines := read_in_lst_order(path, texts, finder, reporter)):
        return lines, classes
    if is_lst:
        texts = _without_comments(path, texts)
    table = Table(path, texts, find_layout(path, texts, flags, finder), reporter)
    return lines_of(table, classes, flags, is_lst, reporter)


def _without_comments(path: Path, texts: list[str]) -> list[str]:
    """A comment leaves an empty line, so that the others keep their numbers."""
    comments = (Row(number, (text,)) for number, text in enumerate(texts, 1) if text.startswith("#"))
    warn_of_dropped(path, [row for row in comments if mentions_image(row.cells[0])], "a comment")
    return ["" if text.startswith("#") else text for text in texts]


def _check_labels(path: Path, lines: list[Line], classes: list[str] | None) -> bool:
    """Returns whether they are detection labels."""
    if long := next((line for line in lines if len(line.labels) > _native.MAX_LABELS), None):
        raise list_error(path, long.number, f"has more than the limit of {_native.MAX_LABELS:,} labels")
    if isinstance(lines[0].labels, MultiHot):
        return False
    if _check_boxes(path, lines):
        return True
    for line in lines if classes else ():
        if not (line.labels[0].is_integer() and 0 <= line.labels[0] < len(classes or ())):
            problem = f"has the label {line.labels[0]:g}, but there are {len(classes or ())} class names"
            raise list_error(path, line.number, problem)
    return False


def _check_boxes(path: Path, lines: list[Line]) -> bool:
    """A list is for detection if most of its lines are detection labels with one header. Then all must be sound."""
    headers = Counter(tuple(line.labels[:2]) for line in lines if object_width(line.labels))
    if not headers or (common := headers.most_common(1)[0])[1] < len(lines) / 2:
        return False
    for line in lines:
        objects = parse_objects(np.array(line.labels, np.float32))
        if objects is None or objects.shape[1] != common[0][1]:
            raise list_error(
                path, line.number, f"does not hold whole objects of {common[0][1]:g} values, as the other lines do"
            )
        if problem := box_problem(objects):
            raise list_error(path, line.number, problem)
    return True


def _as_understood(line: Line, classes: list[str] | None) -> str:
    if isinstance(line.labels, MultiHot) and classes:
        labels = f"tags {[classes[number] for number in line.labels.ones]!r:.200}"
    else:
        shown = " ".join(f"{label:.9g}" for label in line.labels[:_MOST_SHOWN_LABELS])
        labels = f"label{'s' * (len(line.labels) > 1)} {shown}{' ...' * (len(line.labels) > _MOST_SHOWN_LABELS)}"
        labels += f" ({classes[int(line.labels[0])]!r:.80})" if classes else ""
    return f"  line {line.number}: image {line.path!r:.200}, key {line.key}, {labels}"
