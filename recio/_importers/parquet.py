"""Parquet files with a column of encoded images, as Hugging Face's datasets writes them."""

import contextlib
import importlib.util
import itertools
import json
import logging
import math
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._errors import FormatError, RecioError
from recio._importers.archives import Content
from recio._importers.file_kinds import unreadable
from recio._importers.flags import Column, SourceFlags, places_of
from recio._importers.headers import MENTIONS_LABELS, PATH_HEADER, SURE_LABEL_HEADER

_log = logging.getLogger("recio")

_BUFFER_BYTES = 1 << 20
_BATCH_IMAGES, _BATCH_LABELS = 16, 4096


class ParquetReader:
    """A field is a column. Those of the first file are taken, and every file must have them."""

    def __init__(self, first: Path, flags: SourceFlags) -> None:
        if not importlib.util.find_spec("pyarrow"):
            raise RecioError(f"{first}: reading Parquet needs pyarrow. Install it, or recio's extra `parquet`.")
        with _opened(first) as file:
            schema = file.schema_arrow
        self._first, self._names = first, schema.names
        self.fields = f"the columns {schema.names!r:.300}"
        images = [field.name for field in schema if _holds_files(field.type)]
        self._map = None if flags.segmentation is None else self._named("--segmentation", flags.segmentation, images)
        if flags.columns.path is not None:
            self._image = self._named("--path-column", flags.columns.path, images)
        elif images := [name for name in images if name != self._map]:
            self._image = min(images, key=lambda name: not PATH_HEADER.fullmatch(name))
        else:
            problem = f"none of {self.fields} holds images' bytes. If one names files, save the table as CSV."
            raise FormatError(problem, first)
        plain = [field.name for field in schema if not _holds_bytes(field.type)]
        self._labels = [self._named("--label-column", column, plain) for column in flags.columns.labels]
        self._labels = self._labels or self._guessed_label(schema, plain)
        self._meta = [name for name in plain if name not in self._labels]
        self.classes = self._class_names(schema)
        if left_out := [name for name in schema.names if name not in (self._image, self._map, *plain)]:
            hint = "; --path-column or --segmentation takes one" * any(name in images for name in left_out)
            _log.warning("%s: left out the columns %.200r, which hold bytes%s", first, left_out, hint)
        uses: dict[str, list[Any]] = {
            "images": [self._image],
            "labels": self._labels,
            "maps": [self._map] * bool(self._map),
            "meta": self._meta,
        }
        self.description = "; ".join(f"{use} from {', '.join(map(repr, own)):.200}" for use, own in uses.items() if own)

    def label_values(self, path: Path) -> Iterator[object]:
        with _opened(path) as file:
            schema = file.schema_arrow
            if set(self._columns()) - set(schema.names) or self._class_names(schema) != self.classes:
                raise FormatError(f"its columns or class names differ from {self._first}'s. Pack them apart.", path)
            if not self._labels:
                yield from itertools.repeat(None, file.metadata.num_rows)
                return
            for batch in file.iter_batches(_BATCH_LABELS, columns=self._labels, use_threads=False):
                for values in zip(*(batch.column(name).to_pylist() for name in self._labels), strict=True):
                    yield list(values) if len(values) > 1 else values[0]

    def contents(self, path: Path, rows: NDArray[np.int64]) -> Iterator[Content]:
        with _opened(path) as file:
            end = 0
            for group in range(file.num_row_groups):
                start, end = end, end + file.metadata.row_group(group).num_rows
                if rows.searchsorted(start) == rows.searchsorted(end):
                    continue
                for batch in file.iter_batches(_BATCH_IMAGES, [group], self._columns(), use_threads=False):
                    wanted = rows[rows.searchsorted(start) : rows.searchsorted(start + len(batch))]
                    columns = {name: _values(batch.column(name)) for name in self._columns()}
                    for row in wanted.tolist():
                        yield self._content(path, row, {name: own[row - start] for name, own in columns.items()})
                    start += len(batch)

    def _columns(self) -> list[str]:
        return list(dict.fromkeys(filter(None, [self._image, self._map, *self._labels, *self._meta])))

    def _content(self, path: Path, row: int, cells: dict[str, Any]) -> Content:
        files = {
            name: cells[name] if isinstance(cells[name], dict) else {"bytes": cells[name]}
            for name in (self._image, self._map)
            if name
        }
        if empty := [name for name, file in files.items() if not isinstance(file.get("bytes"), bytes)]:
            problem = f"its {empty[0]!r} has no bytes, and a path in its place is not followed. Embed the files."
            return Content(f"row {row}", problem=problem)
        meta = {"name": files[self._image].get("path") or f"{path.name}:{row}"}
        meta |= {name: _as_json(cells[name]) for name in self._meta}
        return Content(
            f"row {row}", files[self._image]["bytes"], files[self._map]["bytes"] if self._map else None, meta
        )

    def _named(self, flag: str, column: Column, fitting: list[str]) -> str:
        places = places_of(column, self._names)
        if len(places) != 1 or places[0] >= len(self._names) or self._names[places[0]] not in fitting:
            raise FormatError(f"{flag} cannot take {column!r}. Give it one of {fitting!r:.300}.", self._first)
        return str(self._names[places[0]])

    def _guessed_label(self, schema: Any, plain: list[str]) -> list[str]:
        """A column that is called label or the like comes first, and then one with class names."""
        merits = {
            name: (
                name == "cls" or bool(SURE_LABEL_HEADER.fullmatch(name)),
                bool(_names_of(schema, name)),
                bool(MENTIONS_LABELS.fullmatch(name)),
            )
            for name in plain
        }
        likely = sorted((name for name in plain if any(merits[name])), key=merits.__getitem__, reverse=True)
        if len(likely) > 1:
            _log.warning(
                "%s: the labels are taken from %r, but could be in %.200r; --label-column (label_column=) settles it",
                *(self._first, likely[0], likely[1:]),
            )
        return likely[:1]

    def _class_names(self, schema: Any) -> list[str] | None:
        return _names_of(schema, self._labels[0]) if len(self._labels) == 1 else None


@contextlib.contextmanager
def _opened(path: Path) -> Iterator[Any]:
    """The buffer keeps pyarrow from reading a row group's images all at once."""
    import pyarrow.parquet

    try:
        with path.open("rb") as file:
            yield pyarrow.parquet.ParquetFile(
                file, buffer_size=_BUFFER_BYTES, pre_buffer=False, page_checksum_verification=True
            )
    except MemoryError:
        raise
    except (pyarrow.ArrowException, OSError, ValueError, OverflowError) as error:
        raise unreadable(path, error, "a Parquet file") from None


def _names_of(schema: Any, column: str) -> list[str] | None:
    """The class names of a ClassLabel, or of a list of them."""
    try:
        feature = json.loads(schema.metadata[b"huggingface"])["info"]["features"][column]
        feature = feature[0] if isinstance(feature, list) else feature.get("feature", feature)
        return list(map(str, feature["names"])) if feature["_type"] == "ClassLabel" else None
    except (LookupError, TypeError, AttributeError, ValueError):  # another program wrote the file
        return None


def _is_binary(kind: Any) -> bool:
    return str(kind).partition("[")[0] in ("binary", "large_binary", "binary_view", "fixed_size_binary")


def _holds_files(kind: Any) -> bool:
    return _is_binary(kind) or (str(kind).startswith("struct<") and kind.get_field_index("bytes") >= 0)


def _holds_bytes(kind: Any) -> bool:
    return _is_binary(kind) or any(_holds_bytes(kind.field(place).type) for place in range(kind.num_fields))


def _values(column: Any) -> Any:
    """Times become text here, as Python's own have no nanoseconds."""
    return (column.cast("string") if str(column.type).startswith("time") else column).to_pylist()


def _as_json(value: object) -> Any:
    if isinstance(value, dict):
        return {name: _as_json(each) for name, each in value.items()}
    if isinstance(value, list | tuple):
        return list(map(_as_json, value))
    if isinstance(value, float):
        return value if math.isfinite(value) else None
    return value if value is None or isinstance(value, int) else str(value)
