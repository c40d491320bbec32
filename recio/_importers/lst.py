"""The .lst as MXNet defines it: an index, one or more labels and a path on each line."""

import csv
import logging
import re
from collections.abc import Iterable, Sequence
from pathlib import Path

from recio._datasets.class_folders import is_image_name
from recio._errors import FormatError
from recio._importers.headers import LABEL_HEADER, has_header_word
from recio._importers.image_files import ImageFinder, mentions_image
from recio._importers.lines import Line, Reporter, Row, list_error, warn_of_dropped
from recio._importers.numbers import NUMBER, NumberReader, is_number
from recio._storage.text import STRAY_MARKS, read_lines

_log = logging.getLogger("recio")

_MOST_TITLE_LINES = 10
_SAMPLED_LINES = 40
_SEPARATOR_AFTER_INDEX = re.compile(r'"?[^\s;|,"]*"? *([;|,])')
_LEADING_NUMBERS = re.compile(rf"(?:{NUMBER.pattern}\s+)*")


def lst_line(key: int, labels: Iterable[float], path: str) -> str:
    return "\t".join([str(key), *(f"{label:f}" for label in labels), path]) + "\n"


def read_lst(path: Path) -> list[Line]:
    return parse_lst(path, list(read_lines(path)), Reporter(quiet=True))


def parse_lst(path: Path, texts: list[str], reporter: Reporter, has_ids: bool = False) -> list[Line]:
    """A number in place of the path is an error, unless the list names its images by ids."""
    lines: list[Line] = []
    doubtful: list[Row] = []
    numbers = NumberReader(path, (cell for text in texts if "," in text for cell in _label_cells(path, text)))
    for number, text in enumerate(reporter.progress(texts, "reading labels"), 1):
        if not (cells := _cells(path, text)):
            continue
        if cells[0].startswith("#") or (not lines and number <= _MOST_TITLE_LINES and _is_title(cells)):
            if _could_be_data(cells):
                doubtful.append(Row(number, tuple(cells)))
            continue
        if len(cells) < 3 or (is_number(cells[-1]) and not has_ids):
            problem = f"needs an index, labels and a path, with tabs between them, but is {cells!r:.80}"
            raise list_error(path, number, problem)
        labels = numbers.labels(number, cells[1:-1])
        lines.append(Line(number, numbers.key(number, cells[0]), labels, cells[-1]))
    if not lines:
        raise FormatError("lists no images. Each line needs an index, labels and a path, with tabs between them.", path)
    warn_of_dropped(path, doubtful, "a title or comment")
    return lines


def read_in_lst_order(path: Path, texts: list[str], finder: ImageFinder, reporter: Reporter) -> list[Line] | None:
    """The lines, if the first ones are mostly an index, numbers and a path. Any other list is a table."""
    sample: list[list[str]] = []
    for text in texts:
        if (cells := _cells(path, text)) and not cells[0].startswith("#"):
            sample.append(cells)
        if len(sample) == _SAMPLED_LINES:
            break
    if any(LABEL_HEADER.fullmatch(cells[0]) and _is_header(cells) for cells in sample):
        return None
    rows = [cells for cells in sample if not _is_title(cells)]
    lasts = [cells[-1] for cells in rows if len(cells) >= 3 and all(map(is_number, cells[:-1]))]
    # A label at the end of a line may be the name of an image by chance, but it repeats.
    ids = {cell for cell in lasts if not is_image_name(cell) and finder.finds(cell)}
    has_ids = len(ids) > 0.9 * len(lasts)
    fitting = len(lasts) if has_ids else sum(not is_number(cell) for cell in lasts)
    if not fitting or 2 * fitting < len(rows):
        return None
    reporter.say(f"{path}: keys from column 1; images from the last column; labels from the columns between")
    lines = parse_lst(path, texts, reporter, has_ids)
    _warn_of_other_orders(path, texts, lines)
    return lines


def _warn_of_other_orders(path: Path, texts: list[str], lines: list[Line]) -> None:
    """A list can fit the format and still mean something else."""
    above = (_cells(path, text) for text in texts[: lines[0].number - 1])
    named = next((cells[1:-1] for cells in above if _is_header(cells)), [])
    firsts = [line.labels[0] for line in lines]
    if any(map(LABEL_HEADER.fullmatch, named)) and not all(map(LABEL_HEADER.fullmatch, named)):
        doubt = f"its header calls the labels {named!r:.80}"
    elif len(lines) > 2 and len(lines[0].labels) > 1 and _are_distinct_wholes(firsts):
        doubt = "the first label differs on every line, as an id does"
    elif len(lines) > 2 and counts_up(firsts) and not counts_up([line.key for line in lines]):
        doubt = "the label counts the lines, and the index does not"
    else:
        return
    _log.warning("%s: read as index, labels and path, but %s; --label-column chooses the labels", path, doubt)


def counts_up(values: Sequence[float]) -> bool:
    """Whether they are the rows' numbers, from 0 or from 1."""
    return values[0] in (0, 1) and all(value == count for count, value in enumerate(values, int(values[0])))


def _are_distinct_wholes(values: list[float]) -> bool:
    return all(map(float.is_integer, values)) and len(set(values)) == len(values)


def _is_title(cells: list[str]) -> bool:
    return not any(map(is_number, cells[:2]))


def _is_header(cells: list[str]) -> bool:
    return len(cells) >= 3 and not any(map(is_number, cells)) and has_header_word(cells) and not _could_be_data(cells)


def _could_be_data(cells: list[str]) -> bool:
    if any(map(mentions_image, cells)):
        return True
    if cells[0].startswith("#"):
        return len(cells) >= 3 and is_number(cells[1])
    return len(cells) >= 3 and not has_header_word(cells)


def _label_cells(path: Path, text: str) -> list[str]:
    cells = _cells(path, text)
    return [] if cells and cells[0].startswith("#") else cells[1:-1]


def _cells(path: Path, text: str) -> list[str]:
    """What follows the index is the separator. A path may hold any of the others."""
    line = text.strip(STRAY_MARKS + " ")
    if "\t" in line:
        cells = _split(path, line, "\t")
    elif after_index := _SEPARATOR_AFTER_INDEX.match(line):
        cells = _split(path, line, after_index[1])
    else:
        end = numbers.end() if (numbers := _LEADING_NUMBERS.match(line)) else 0
        cells = [*line[:end].split(), line[end:].strip('"')]
    while cells and not cells[-1]:
        cells.pop()
    return cells


def _split(path: Path, line: str, separator: str) -> list[str]:
    # A quote is part of a name unless quotes surround the cell.
    is_quoted = '"' in line and (
        line.startswith('"') or line.rstrip(separator).endswith('"') or f'{separator}"' in line.rpartition(separator)[0]
    )
    try:
        cells = next(csv.reader([line], delimiter=separator, skipinitialspace=True)) if is_quoted else None
    except csv.Error as error:
        raise FormatError(f"is not a list of images ({error}). Check the path.", path) from None
    return list(map(str.strip, cells or line.split(separator)))
