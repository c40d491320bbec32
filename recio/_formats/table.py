"""Tables of images, with any labels, boxes and further columns: lists, Parquet, DataFrames and Arrow's tables."""

import csv
import itertools
import re
from collections import Counter
from pathlib import Path
from typing import Any

import numpy as np

from recio._data.boxes import boxes_from
from recio._data.cells import Cells, RowError, Rows, Texts, as_columns, as_json, factorized
from recio._data.columns import Column, Files, column_of
from recio._data.labels import Labels, Problems, Spelling, labels_from, plain_name
from recio._data.numbers import as_key
from recio._data.table import TablePart
from recio._errors import FormatError
from recio._formats import columns as rules
from recio._formats.columns import Table, holds_files, is_empty, naming_rows
from recio._formats.file_kinds import refuse_other_kinds
from recio._formats.flags import TAKE_OR_LEAVE_PICTURES, Flags, places_of
from recio._formats.image_files import ImageFinder, files_beside
from recio._formats.lst import has_lst_order, lst_part
from recio._formats.parquet import Streamed, read_parquet, table_of_arrow
from recio._formats.splits import training_classes
from recio._formats.table_boxes import box_columns, table_boxes
from recio._formats.text_table import QuoteError, read_json_lines, read_separated
from recio._recordio.classes import can_name_class, read_classes
from recio._storage.text import decoded_lines, read_blocks

PARQUET_SUFFIXES, JSON_SUFFIXES = (".parquet", ".pq"), (".jsonl", ".ndjson")
TABLE_SUFFIXES = (".csv", ".tsv", ".lst", ".txt", *JSON_SUFFIXES, *PARQUET_SUFFIXES)
_DESCRIPTOR = re.compile(r"/dev/stdin|/(dev|proc/\w+)/fd/\d+")  # which lies in no folder of the user's
_HEAD_LINES = 200
_FLAGS = ("root", "path_column", "label_column", "tags", "segmentation", "paired")


def open_table(paths: list[Path], flags: Flags, is_metadata: bool = False) -> TablePart:
    """One list, or any number of Parquet files. A folder's metadata has a label only under such a header."""
    flags.refuse_all_but(_FLAGS, "a table")
    part = _part_of_files(paths, flags, is_metadata)
    if flags.classes is None and len(paths) == 1 and paths[0].suffix.lower() in (".csv", ".tsv", *JSON_SUFFIXES):
        classes = training_classes(
            paths[0], part.classes(), lambda twin: _part_of_files([twin], flags, is_metadata).classes()
        )
        if classes != part.classes():
            return _part_of_files(paths, flags._replace(classes=classes), is_metadata)
    return part


def columns_in_memory(given: Any) -> dict[str, Cells]:
    """Those of a DataFrame, a dict, an Arrow table or a Hugging Face data set."""
    if hasattr(given, "with_format"):
        if not hasattr(given, "features") or not hasattr(given, "__len__"):
            raise TypeError(
                "read_table takes one split of a Hugging Face data set that is not streamed, as data['train']"
            )
        schema = given.features.arrow_schema
        given = given.with_format("arrow")[:].replace_schema_metadata(schema.metadata)
    if hasattr(given, "schema") and hasattr(given, "column_names"):
        table = table_of_arrow(Path(), [given])
        return dict(zip(table.names, table.columns, strict=True))
    return as_columns(given)


def table_in_memory(columns: dict[str, Cells], flags: Flags) -> TablePart:
    if len(counts := set(map(len, columns.values()))) != 1:
        raise ValueError(f"the table must have columns of one length, not {sorted(counts)}")
    table = Table(Path("<table>"), list(columns), list(columns.values()), ("row", range(counts.pop())))
    return _part_of(table, flags, ImageFinder(flags.root or Path()), takes_sole=True)


def _part_of_files(paths: list[Path], flags: Flags, is_metadata: bool) -> TablePart:
    path, suffix = paths[0], paths[0].suffix.lower()
    finder = ImageFinder(flags.root or (Path() if _DESCRIPTOR.fullmatch(str(path)) else path.parent))
    if suffix in PARQUET_SUFFIXES:
        return _part_of(read_parquet(paths), flags, finder, not is_metadata)
    for quoting in csv.QUOTE_MINIMAL, csv.QUOTE_NONE:
        blocks = read_blocks(path)
        refuse_other_kinds(path, first := next(blocks, b""), *["JSON"] * (suffix in JSON_SUFFIXES))
        lines = decoded_lines(path, itertools.chain([first], blocks))
        lines = itertools.chain(head := list(itertools.islice(lines, _HEAD_LINES)), lines)
        if not any(map(str.strip, head)) and len(head) < _HEAD_LINES:
            raise FormatError("is empty. Check the path, or save it again.", path)
        if suffix in JSON_SUFFIXES:
            return _part_of(read_json_lines(path, lines), flags, finder, not is_metadata)
        if suffix not in (".csv", ".tsv"):
            if not flags.names_columns and has_lst_order(head, finder):
                return lst_part(path, list(lines), flags, finder)
            flags = flags._replace(classes=flags.classes or read_classes(path))
        try:
            table = read_separated(path, head, lines, flags, finder, quoting)
        except QuoteError:
            if quoting == csv.QUOTE_NONE or not (path.is_file() and any("\t" in line for line in head[:3])):
                raise
        else:
            break
    return _part_of(table, flags, finder, not is_metadata)


def _part_of(table: Table, flags: Flags, finder: ImageFinder, takes_sole: bool) -> TablePart:
    if not len(table):
        raise FormatError("has no rows. Check the path.", table.path)
    others = list(range(len(table.names)))

    def take(columns: list[int]) -> list[int]:
        others[:] = [column for column in others if column not in columns]
        return columns

    given = take([table.place_of("--label-column", column) for column in flags.label_column or ()])
    maps, pairs = (
        take([table.place_of(flag, name)] if name is not None and places_of(name, table.names) else [])
        for flag, name in (("--segmentation", flags.segmentation), ("--paired", flags.paired))
    )
    if flags.path_column is not None:
        image = table.place_of("--path-column", flags.path_column)
    else:
        image = rules.image_column(table, others, finder, given)
    if take([image])[0] in given:
        raise FormatError(f"{table.shown([image])} holds the images. Give --label-column another.", table.path)
    if boxes := box_columns(table, given) if len(given) == 1 else []:
        given = take(rules.label_columns(table, others, takes_sole=False))
    elif not _has_class_for_each_image(table, boxes := box_columns(table, others), image, given, others):
        take(boxes)
    else:
        boxes = []
    pictures, second_pictures = rules.picture_columns(table, others, image, finder)
    left_out = take([column for column in pictures if holds_files(table.columns[column])])  # names can be meta
    keys = rules.key_columns(table, others)
    if flags.label_column is None:
        needs_labels = takes_sole and flags.segmentation is None and flags.paired is None
        given = take(
            rules.label_columns(table, [column for column in others if column not in keys + pictures], needs_labels)
        )
        left_out = second_pictures if needs_labels and not (given or boxes) else left_out  # they may be the labels
    if left_out and flags.path_column is None:
        problem = f"beside the images in {table.shown([image])}, it has pictures in {table.shown(left_out, True)}"
        raise FormatError(f"{problem}. {TAKE_OR_LEAVE_PICTURES}", table.path)
    uses = {
        "images": [image],
        "boxes": boxes,
        "tags" if flags.tags else "labels": given,
        "maps": maps,
        "pairs": pairs,
        "keys": keys[:1],
    }
    description = "; ".join(f"{use} from {table.shown(own)}" for use, own in uses.items() if own)

    with naming_rows(table.path, table.origins):
        fields: dict[str, Any] = {"images": _column(table, image, finder, "image"), "origins": table.origins}
        fields["maps"] = _column(table, maps[0], finder, "map") if maps else None
        fields["pairs"] = _column(table, pairs[0], finder, "second picture") if pairs else None
        key_cells = [table.columns[each] for each in keys + [image] * (table.names[image].lower() == "id")]
        fields["keys"] = next((found for found in map(rules.keys_in, key_cells) if found is not None), None)
        pair = rules.number_and_name(table, given) if len(given) == 2 and not flags.tags else None
        meta = _other_cells(table, [*others, pair[1]] if pair else others)
        if boxes:
            fields, meta = _grouped(table, boxes, given, flags, fields, meta)
        elif given:
            fields["labels"], fields["problems"] = _labels(table, given, pair, flags)
            if fields["problems"] and not fields["images"].is_streamed:  # in an archive, they are bad records
                raise RowError(row := min(fields["problems"]), fields["problems"][row])
    images = fields["images"]
    folders = flags._replace(segmentation=None if maps else flags.segmentation, paired=None if pairs else flags.paired)
    for flag, name in ("--segmentation", folders.segmentation), ("--paired", folders.paired):
        if name is not None and not isinstance(images, Files):
            table.place_of(flag, name)  # which raises
    fields |= files_beside(images, folders)
    names = (
        images.names if isinstance(images, Files) else Texts(images.names()) if isinstance(images, Streamed) else None
    )
    # Without labels, the other columns are all that there is to know.
    if (
        flags.meta is not False
        or images.is_streamed
        or not (given or boxes or fields["maps"] or fields["pairs"] or not meta)
    ):
        meta = ({} if names is None else {"name": names}) | meta
        fields["meta"] = Rows(meta) if meta else None
    unused = [column for column in others if column not in keys[:1]]
    description += f"; {'meta from' if fields.get('meta') else 'not using'} {table.shown(unused)}" * bool(unused)
    return TablePart(table.path, names=names, classes=flags.classes, description=description, **fields)


def _has_class_for_each_image(table: Table, boxes: list[int], image: int, given: list[int], others: list[int]) -> bool:
    """Then a cell of boxes is meta, as the bird's is in CUB, unless --label-column names it."""
    others = [column for column in others if column not in boxes]
    labels = (given or rules.label_columns(table, others, takes_sole=False)) if len(boxes) == 1 else []
    if not labels or any(map(np.ndim, table.sample(labels[0]))):
        return False
    return holds_files(images := table.columns[image]) or len(set(images)) == len(table)


def _column(table: Table, place: int, finder: ImageFinder, name: str) -> Column:
    cells = table.columns[place]
    if holds_files(cells):
        return cells if isinstance(cells, Column) else column_of(name, cells, finder.root, holds_ids=name == "map")
    listed = cells if isinstance(cells, Texts) else Texts("" if is_empty(cell) else str(cell) for cell in cells)
    if (np.diff(listed.bounds) == 1).any():
        raise RowError(np.diff(listed.bounds).argmin(), f"names no {name}. Correct or delete it")
    return finder.files(listed)


def _other_cells(table: Table, columns: list[int]) -> dict[str, Cells]:
    """By header, or by number where that is missing or repeats."""
    counts, names = Counter(table.names), {column: table.names[column] for column in sorted(columns)}
    return {
        name if name and counts[name] == 1 else f"{name} {column + 1}".strip(): table.columns[column]
        for column, name in names.items()
    }


def _spelling(table: Table) -> Spelling:
    return "numbers" if table.is_text else "whole numbers"


def _labels(table: Table, columns: list[int], pair: tuple[int, int] | None, flags: Flags) -> tuple[Labels, Problems]:
    cells = [table.columns[column] for column in columns]
    if pair and not flags.classes:
        numbers = np.fromiter(map(as_key, table.columns[pair[0]]), np.int64)
        return labels_from(numbers, _names_by_number(dict(zip(numbers.tolist(), table.columns[pair[1]], strict=True))))
    if pair or len(cells) == 1:
        return labels_from(table.columns[pair[1]] if pair else cells[0], flags.classes, flags.tags, _spelling(table))
    if flags.tags:
        joined = [flags.tags.join(str(cell) for cell in row if not is_empty(cell)) for row in zip(*cells, strict=True)]
        return labels_from(joined, flags.classes, flags.tags, _spelling(table))
    each = [labels_from(own, None, "", _spelling(table)) for own in cells]
    if odd := [column for column, (own, _) in zip(columns, each, strict=True) if own.classes or own.width > 1]:
        raise FormatError(f"a vector needs numbers, unlike {table.shown(odd, True)}. Check --label-column.", table.path)
    labels, _ = labels_from(np.column_stack([own.values for own, _ in each]), flags.classes)
    # A missing value among several is a NaN, unless it stands for text that is no number.
    problems = {row: text for own, found in each for row, text in found.items() if not np.isnan(own.values[row])}
    return labels, problems


def _names_by_number(names: dict[int, str]) -> list[str] | None:
    """A number that no row has is its own name. Sparse numbers, such as a database's ids, get no names."""
    classes = [plain_name(names.get(number, str(number))) for number in range(min(max(names), 2 * len(names)) + 1)]
    return classes if max(names) < 2 * len(names) and all(map(can_name_class, classes)) else None


def _grouped(
    table: Table, columns: list[int], labels: list[int], flags: Flags, fields: dict[str, Any], meta: dict[str, Cells]
) -> tuple[dict[str, Any], dict[str, Cells]]:
    """A record for each image, with the boxes of all its rows. A column that varies among those becomes a list."""
    images, pair = fields["images"], rules.number_and_name(table, labels) if len(labels) == 2 else None
    kinds = table.columns[pair[1] if pair else labels[0]] if labels else [0] * len(table)
    found = table_boxes(table, columns, kinds, lambda row: images.header(row).upright_size)
    owners = factorized(images.names)[1] if isinstance(images, Files) else np.arange(len(table))
    firsts = np.unique(owners, return_index=True)[1].tolist()
    options: dict[str, Any] = {"in_pixels": bool(found.corners.max(initial=0) > 1), "spelling": _spelling(table)}
    try:
        boxes = boxes_from(len(firsts), owners[found.rows], found.kinds, found.corners, flags.classes, **options)
    except RowError as error:
        raise RowError(found.rows[error.row], error.problem) from None
    if len(firsts) == len(table):
        return fields | {"boxes": boxes}, meta
    groups = np.split(np.argsort(owners, kind="stable"), np.cumsum(np.bincount(owners))[:-1])
    for name, cells in meta.items():
        values = [as_json(cell) for cell in cells]
        lists = [[values[row] for row in group] for group in groups]
        meta[name] = [own[0] for own in lists] if all(own.count(own[0]) == len(own) for own in lists) else lists
    files = {
        name: Files(column.root, Texts(column.names[row] for row in firsts))
        for name in ("images", "maps", "pairs")
        if (column := fields[name])
    }
    origins = table.origins[0], [table.origins[1][row] for row in firsts]
    return fields | files | {"boxes": boxes, "keys": None, "origins": origins}, meta
