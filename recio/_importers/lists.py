"""A .lst or a table as a source: read, checked and reported."""

import itertools
import re
from collections import Counter
from pathlib import Path

import numpy as np

from recio import _native
from recio._errors import FormatError
from recio._importers.file_kinds import refuse_other_kinds
from recio._importers.flags import SourceFlags
from recio._importers.image_files import ImageFinder, mentions_image
from recio._importers.layout import find_layout
from recio._importers.lines import Line, Reporter, Row, list_error, shown_labels, warn_of_dropped
from recio._importers.loose_files import Listing, LooseFiles
from recio._importers.lst import read_in_lst_order
from recio._importers.table import Table
from recio._importers.table_labels import listing_of
from recio._importers.tags import MultiHot
from recio._recordio.classes import read_classes
from recio._recordio.detection_labels import box_problem, object_width, parse_objects
from recio._storage.text import decoded_lines, read_blocks
from recio._wording import there_are

TABLE_SUFFIXES = (".csv", ".tsv")
_DESCRIPTOR = re.compile(r"/dev/stdin|/(dev|proc/\w+)/fd/\d+")  # which lies in no folder of the user's
_COLUMNS_REMEDY = "If the columns were misread, pass --path-column, --label-column or --tags."


def read_list(path: Path, flags: SourceFlags, reporter: Reporter) -> LooseFiles:
    finder = ImageFinder(flags.root or (Path() if _DESCRIPTOR.fullmatch(str(path)) else path.parent))
    blocks = read_blocks(path)
    refuse_other_kinds(path, first := next(blocks, b""))
    texts = list(reporter.progress(decoded_lines(path, itertools.chain([first], blocks)), "reading"))
    is_lst = path.suffix.lower() not in TABLE_SUFFIXES
    if is_lst:
        flags = flags._replace(classes=flags.classes or read_classes(path))
    try:
        source = LooseFiles(path, _listing(path, texts, is_lst, flags, finder, reporter), finder, flags)
        source.has_boxes = _check_labels(path, source)
    except FormatError as error:
        if re.search("--(path-column|label-column|segmentation)", error.args[0]):
            raise
        raise FormatError(f"{error.args[0]} {_COLUMNS_REMEDY}", path) from None
    lines = source.lines
    for line in (lines[row] for row in sorted({0, len(lines) // 2, len(lines) - 1})):
        labels = shown_labels(line.labels, None if source.has_boxes else source.classes)
        reporter.say(f"  line {line.number}: image {line.path!r:.200}, key {line.key}, {labels}")
    if is_lst and (extras := path.with_suffix(".extras")).is_dir():
        reporter.say(f"{path}: segmentation maps and meta from {extras}")
        source.extras = extras
    return source


def _listing(
    path: Path, texts: list[str], is_lst: bool, flags: SourceFlags, finder: ImageFinder, reporter: Reporter
) -> Listing:
    if is_lst and not flags.columns.are_given and (lines := read_in_lst_order(path, texts, finder, reporter)):
        return Listing(lines, flags.classes)
    if is_lst:
        texts = _without_comments(path, texts)
    table = Table(path, texts, find_layout(path, texts, flags.columns, finder), reporter)
    return listing_of(table, flags, is_lst, reporter)


def _without_comments(path: Path, texts: list[str]) -> list[str]:
    """A comment leaves an empty line, so that the others keep their numbers."""
    comments = (Row(number, (text,)) for number, text in enumerate(texts, 1) if text.startswith("#"))
    warn_of_dropped(path, [row for row in comments if mentions_image(row.cells[0])], "a comment")
    return ["" if text.startswith("#") else text for text in texts]


def _check_labels(path: Path, source: LooseFiles) -> bool:
    """Returns whether they are detection labels."""
    lines, classes, firsts = source.lines, source.classes, source.first_labels
    longest = max(lines, key=lambda line: len(line.labels))
    if len(longest.labels) > _native.MAX_LABELS:
        raise list_error(path, longest.number, f"has more than the limit of {_native.MAX_LABELS:,} labels")
    if isinstance(longest.labels, MultiHot):
        return False
    if len(longest.labels) > 1 and _check_boxes(path, lines):
        return True
    if classes and len(odd := np.flatnonzero((firsts % 1 != 0) | (firsts < 0) | (firsts >= len(classes)))):
        problem = f"has the label {firsts[odd[0]]:g}, but {there_are(len(classes), 'class name')}"
        raise list_error(path, lines[odd[0]].number, problem)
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
