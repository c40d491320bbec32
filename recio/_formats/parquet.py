"""Arrow's tables as a Table: Parquet files, whose images are streamed, and Hugging Face's data sets."""

import bisect
import contextlib
import importlib.util
import itertools
import json
import re
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

import numpy as np

from recio._data.cells import Categorical, Cells, as_cells, as_json
from recio._data.columns import Column
from recio._errors import FormatError, RecioError
from recio._formats.columns import Table
from recio._formats.file_kinds import unreadable

_BUFFER_BYTES = 1 << 20
_BATCH_IMAGES = 16
_FILES = re.compile(r"[a-z_]*binary|struct<.*\bbytes: ")


def table_of_arrow(path: Path, tables: list[Any]) -> Table:
    """One after another, with the classes that each lists for a column."""
    import pyarrow

    names, columns = tables[0].column_names, []
    for place, name in enumerate(names):
        pieces, lists = (
            [table.column(place) for table in tables],
            [_class_names(table.schema, name) for table in tables],
        )
        try:
            chunks = [chunk.cast(pieces[0].type) for piece in pieces for chunk in piece.chunks]
        except pyarrow.ArrowException:
            raise FormatError(
                f"its files hold different types in the column {name!r}. Read them apart.", path
            ) from None
        cells: Cells = as_cells(name, pyarrow.chunked_array(chunks, pieces[0].type))
        if lists[0] and any(own != lists[0] for own in lists):
            cells = _matched_by_name(path, pieces, lists)
        columns.append(Categorical(cells, lists[0]) if lists[0] and not isinstance(cells, Categorical) else cells)
    return Table(path, names, columns, ("row", range(sum(map(len, tables)))))


def read_parquet(paths: list[Path]) -> Table:
    if not importlib.util.find_spec("pyarrow"):
        raise RecioError(f"{paths[0]}: reading Parquet needs pyarrow. Install it, or recio's extra `parquet`.")
    tables, schemas, counts = [], [], []
    for path in paths:
        with _opened(path) as file:
            schemas.append(schema := file.schema_arrow)
            counts.append(file.metadata.num_rows)
            if schema.names != schemas[0].names:
                raise FormatError(f"its columns differ from those of {paths[0]}. Read them apart.", path)
            plain = [field.name for field in schemas[0] if "binary" not in str(field.type)]
            tables.append(file.read(plain, use_threads=False).replace_schema_metadata(schema.metadata))
    table = table_of_arrow(paths[0], tables)
    columns = dict(zip(table.names, table.columns, strict=True))
    columns |= {
        field.name: Streamed(paths, counts, field.name) for field in schemas[0] if _FILES.match(str(field.type))
    }
    names = [name for name in schemas[0].names if name in columns]
    return Table(paths[0], names, [columns[name] for name in names], ("row", _Places(paths, counts)))


class _Places(Sequence[Any]):
    """Each row's number, and in one of several files that file's name."""

    def __init__(self, paths: list[Path], counts: list[int]) -> None:
        self.paths, self.starts = paths, [0, *itertools.accumulate(counts)]

    def __len__(self) -> int:
        return self.starts[-1]

    def __getitem__(self, row: Any) -> Any:
        path, own = self.locate(row)
        return own if len(self.paths) == 1 else f"{path.name}:{own}"

    def locate(self, row: int) -> tuple[Path, int]:
        number = bisect.bisect_right(self.starts, row) - 1
        return self.paths[number], row - self.starts[number]


class Streamed(Column):
    """A column of images in Parquet files. It is read on from the last row, or else from the start of a row group."""

    is_streamed = True

    def __init__(self, paths: list[Path], counts: list[int], name: str) -> None:
        self._arguments = paths, counts, name
        self._places, self._name = _Places([path.absolute() for path in paths], counts), name
        self._batches: Iterator[tuple[int, list[Any], range]] = iter(())
        self._lock, self._first, self._cells, self._group = threading.Lock(), 0, list[Any](), range(0)

    def __reduce__(self) -> tuple[Any, ...]:
        return Streamed, (self._places.paths, *self._arguments[1:])

    def __len__(self) -> int:
        return len(self._places)

    def size(self, row: int) -> int:
        return sum(path.stat().st_size for path in self._places.paths[:1]) // max(self._arguments[1][0], 1)

    def names(self) -> Iterator[str]:
        """Each image's own path, or else its file and row."""
        for path in self._places.paths:
            with _opened(path) as file:
                own: Any = [None] * file.metadata.num_rows
                if re.match(r"struct<.*\bpath: ", str(file.schema_arrow.field(self._name).type)):
                    own = [cell and cell["path"] for cell in file.read([f"{self._name}.path"]).column(0).to_pylist()]
            yield from (name or f"{path.name}:{row}" for row, name in enumerate(own))

    def read(self, row: int) -> bytes:
        with self._lock:
            if row not in self._group or row < self._first:
                self._batches, self._cells = self._group_of(row), []
            while not 0 <= row - self._first < len(self._cells):
                self._group, group = range(0), self._group  # so that a failure is not carried on from
                self._first, self._cells, self._group = next(self._batches, (0, [], group))
                if not self._cells:
                    raise FormatError(
                        "the file has changed since it was opened. Open it again.", self._places.locate(row)[0]
                    )
            cell = self._cells[row - self._first]
        if not isinstance(data := cell.get("bytes") if isinstance(cell, dict) else cell, bytes):
            raise FormatError(
                f"its {self._name!r} has no bytes, and a path in its place is not followed. Embed the files."
            )
        return data

    def _group_of(self, row: int) -> Iterator[tuple[int, list[Any], range]]:
        path, own = self._places.locate(row)
        with _opened(path) as file:
            ends = np.cumsum([file.metadata.row_group(group).num_rows for group in range(file.num_row_groups)]).tolist()
            group = bisect.bisect_right(ends, own)
            rows = range(row - own + [0, *ends][group], row - own + ends[group])
            first = rows.start
            for batch in file.iter_batches(_BATCH_IMAGES, [group], [self._name], use_threads=False):
                yield first, batch.column(0).to_pylist(), rows
                first += len(batch)


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """The buffer keeps pyarrow from reading a row group's images all at once."""
    import pyarrow.parquet

    options = {"buffer_size": _BUFFER_BYTES, "pre_buffer": False, "page_checksum_verification": True}
    try:
        with path.open("rb") as file:
            yield pyarrow.parquet.ParquetFile(file, **options)
    except MemoryError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise unreadable(path, error, "a Parquet file") from None


def _class_names(schema: Any, column: str) -> list[str] | None:
    """Those of the one ClassLabel in a column, be that a list of them or a part of its objects."""

    def found_in(feature: Any) -> list[list[str]]:
        if isinstance(feature, dict) and feature.get("_type") == "ClassLabel":
            return [list(map(str, feature["names"]))]
        inner = feature.values() if isinstance(feature, dict) else feature if isinstance(feature, list) else ()
        return [names for each in inner for names in found_in(each)]

    with contextlib.suppress(LookupError, TypeError, ValueError):  # another program wrote the table
        [names] = found_in(json.loads(schema.metadata[b"huggingface"])["info"]["features"][column])
        return names
    return None


def _matched_by_name(path: Path, pieces: list[Any], lists: list[Any]) -> Categorical:
    if not all(lists) or str(pieces[0].type).startswith("struct") or any(len(set(own)) < len(own) for own in lists):
        raise FormatError("its files list different classes, which cannot be matched by name. Read them apart.", path)
    names = list(dict.fromkeys(itertools.chain(*lists)))
    places = {name: place for place, name in enumerate(names)}

    def matched(cell: Any, own: list[str]) -> Any:
        if isinstance(cell, list):
            return [matched(each, own) for each in cell]
        return cell if cell is None or cell < 0 else places[own[cell]] if cell < len(own) else len(names)

    cells = [
        matched(as_json(cell), own) for piece, own in zip(pieces, lists, strict=True) for cell in piece.to_pylist()
    ]
    return Categorical(cells, names)
