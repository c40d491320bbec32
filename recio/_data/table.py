"""A table: a part whose fields are columns. Every source but a .rec is read into one.

A record's boxes and map are those of the stored image, as in a .rec, on whichever side up they were drawn.
csrc/batch/table.c reads the rows that need no turning or converting, and asks this class for the others.
"""

import itertools
import logging
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._caching import cached_property
from recio._data.boxes import Boxes, detection_label, wrong_units
from recio._data.cells import Cells, Rows, as_json
from recio._data.columns import IN_PYTHON, NO_COLUMN, Column, Files
from recio._data.headers import Header, header_of
from recio._data.labels import Labels, Problems
from recio._data.pairs import shows_upright, stored_pair
from recio._data.part import CorePart, Part
from recio._data.record_index import ConsecutiveKeys, RecordIndex, compact_keys
from recio._data.segmentation import refuse_soft_edges, stored_map
from recio._errors import FormatError, LocatedError, passing_bad_records
from recio._recordio.footer import Body, encode_meta, join_body
from recio._recordio.frames import ImageFields, Label, framed_size, pack_image
from recio._recordio.opening import sampled_rows
from recio._storage.urls import Place
from recio._wording import counted, printable

_log = logging.getLogger("recio")

Origins = tuple[str, Cells]  # what the source calls a row, such as "line", and each one's number or name

_SAMPLED_MAPS, _SAMPLED_BOXED_IMAGES = 4, 32


class TablePart(Part):
    labels: Labels | None = None
    pairs: Column | None = None
    checksummed_labels: NDArray[np.float32] | None = None

    def __init__(
        self,
        path: Place,
        images: Column,
        *,
        labels: Labels | None = None,
        boxes: Boxes | None = None,
        crowds: Boxes | None = None,
        maps: Column | None = None,
        pairs: Column | None = None,
        meta: Sequence[Any] | None = None,
        classes: list[str] | None = None,
        keys: NDArray[Any] | None = None,
        names: Cells = None,
        origins: Origins | None = None,
        problems: Problems | None = None,
        description: str = "",
    ) -> None:
        """`crowds` are boxes for the meta. A row that has one of the `problems` is a bad record."""
        super().__init__(path)
        self.images, self.boxes, self.maps, self.pairs, self.metas = images, boxes, maps, pairs, meta
        self._crowds, self._origins, self._problems, self.description = crowds, origins, problems or {}, description
        self._names = images.names if names is None and isinstance(images, Files) else names
        self._classes = (boxes and boxes.classes) or classes
        count, self.is_streamed = len(images), images.is_streamed
        self._set_index(RecordIndex(ConsecutiveKeys(0, count) if keys is None else compact_keys(keys)), count)
        sampled = sampled_rows(np.arange(count))
        # As for the packed file, since shuffle="blocks" depends on it.
        self.typical_record_bytes = sum(framed_size(images.size(row)) for row in sampled) // len(sampled)
        self.label_kind = "boxes" if boxes else "segmentation" if maps else "paired" if pairs else "none"
        if labels:
            self.set_labels(labels)
        self._check_samples()

    def set_labels(self, labels: Labels) -> None:
        """Before it is part of a data set."""
        self.labels, self.checksummed_labels, self._classes = labels, labels.values, labels.classes or self._classes
        self.label_kind, self.label_shape, self.sampled_label_count = labels.kind, labels.shape, labels.width
        self.sampled_first_labels = frozenset(labels.firsts()[sampled_rows(np.arange(len(self)))].tolist())

    @cached_property
    def size(self) -> int:  # type: ignore[override]
        return sum(map(self.images.size, range(len(self))))

    @property
    def nbytes(self) -> int:
        columns = self.images, self.maps, self.pairs, self.labels, self.boxes.values if self.boxes else None
        return sum(column.nbytes for column in columns if column is not None)

    def blamed(self, row: int, error: LocatedError) -> LocatedError:
        file = self.images.root / self.images.names[row] if isinstance(self.images, Files) else None
        if not self._origins:
            return type(error)(error.args[0], file or self.path, self.key_at(row))
        unit, places = self._origins
        place = f"{unit} {as_json(places[row])!r:.200}: " + (f"{printable(file)}: " if file else "")
        return type(error)(place + error.args[0], self.path, self.key_at(row))

    def record(self, row: int) -> ImageFields:
        label, body = self._fields(row)
        return label, int(self.key_at(row)), 0, join_body(body._replace(meta=encode_meta(self.meta(row))))

    def label(self, row: int) -> Label:
        return self._label(row, self.header(row) if self.boxes else Header(0, 0))

    def header(self, row: int) -> Header:
        return self.images.header(row)

    def known_headers(self) -> NDArray[Any] | None:
        return self.images.known_headers()

    def meta(self, row: int) -> dict[str, Any] | None:
        found = None if self.metas is None else as_json(self.metas[row])
        if self._crowds and len(self._crowds.values):
            header = self.header(row) if len(self._crowds[row]) else Header(0, 0)
            return (found or {}) | {"crowds": self._crowds.stored(row, header, self._are_upright(row, header)).tolist()}
        return found

    def meta_from(self, row: int, copied: bytes) -> dict[str, Any] | None:
        return self.meta(row)

    def meta_values(self, name: str, rows: list[int]) -> Iterable[Any]:
        if not isinstance(self.metas, Rows) or name not in self.metas.columns or name == "crowds":
            return super().meta_values(name, rows)
        cells = self.metas.columns[name]
        values = cells.tolist() if isinstance(cells, np.ndarray) else list(cells)
        return (as_json(values[row]) for row in rows)

    def names(self, rows: list[int]) -> Iterable[str]:
        return super().names(rows) if self._names is None else map(list(self._names).__getitem__, rows)

    def record_bytes(self, row: int) -> int:
        return self.images.size(row)

    def first_labels(self) -> NDArray[np.float32]:
        return self.labels.firsts() if self.labels else np.full(len(self), 2 if self.boxes else 0, np.float32)

    def classes(self) -> list[str] | None:
        return self._classes

    def checksum(self, so_far: int) -> int:
        crc = self.images.checksum(so_far)
        return crc if self.checksummed_labels is None else _native.crc32c(self.checksummed_labels, crc)

    def for_core(self, label_kind: str, keeps_meta: bool) -> CorePart:
        gives_boxes = self.boxes is not None and (label_kind == "boxes" or (label_kind == "vector" and not self.labels))
        maps = self.maps.for_core() if self.maps and label_kind == "segmentation" else (NO_COLUMN,)
        # Arrays have no header, so Python makes them PNGs.
        pairs = (IN_PYTHON,) if self.pairs and self.pairs.shape[0] else self.pairs and self.pairs.for_core()
        pairs = pairs if pairs and label_kind == "paired" else (NO_COLUMN,)
        is_unusual = np.isin(np.arange(len(self)), list(self._problems)) if self._problems else None
        boxes = self.boxes.for_core() if self.boxes and gives_boxes else ()
        meta = self._meta_for_core() if keeps_meta else ((NO_COLUMN,), None)
        table = self.images.for_core(), self.images.shape, maps, pairs, boxes, *meta, is_unusual, self._payload
        labels = self.labels.for_core() if self.labels and not gives_boxes else ()
        return CorePart(len(self), self.typical_record_bytes, labels=labels, table=table)

    def loose_files(self, label_kind: str) -> tuple[Files | None, Files | None]:
        pictures = {"segmentation": self.maps, "paired": self.pairs}.get(label_kind)
        return self.images if isinstance(self.images, Files) else None, pictures if isinstance(
            pictures, Files
        ) else None

    @property
    def likely_bytes(self) -> int:
        return self.typical_record_bytes * len(self)

    def closed_twin(self) -> Part:
        return self

    def _meta_for_core(self) -> tuple[Any, ...]:
        """The byte ranges that `meta_from` needs, and the bounds of each row's."""
        return (NO_COLUMN,), None

    def _payload(self, row: int) -> bytes:
        label, body = self._fields(row)
        return pack_image(label, row, 0, join_body(body))

    def _fields(self, row: int) -> tuple[Label, Body]:
        if problem := self._problems.get(row):
            raise FormatError(problem)
        image = self.images.read(row)
        header, png = header_of(image) if self.boxes or self.maps or self.pairs else Header(0, 0), b""
        if self.maps and (data := _read(self.maps, row, "segmentation map")):
            is_upright = header.orientation != 1 and _settled(header, header_of(data)[:2], lambda: self._upright_maps)
            png = stored_map(data, header, is_upright)
        return self._label(row, header), Body(image, png, paired=self._pair(row, header))

    def _pair(self, row: int, header: Header) -> bytes:
        if not (self.pairs and (data := _read(self.pairs, row, "second picture"))):
            return b""
        is_upright = shows_upright(header, header_of(data))
        is_upright = header.orientation != 1 and self._upright_pairs if is_upright is None else is_upright
        return stored_pair(data, header, is_upright, _file_of(self.pairs, row))

    def _label(self, row: int, header: Header) -> Label:
        """With both, the labels go into the header of the boxes' detection label."""
        if not self.boxes:
            return self.labels[row] if self.labels else 0.0
        objects = self.boxes.stored(row, header, self._are_upright(row, header))
        return detection_label(objects, self.labels[row] if self.labels else ())

    def _are_upright(self, row: int, header: Header) -> bool:
        assert self.boxes
        claimed = self.boxes.claimed_size(row) if header.orientation != 1 else None
        return _settled(header, claimed, lambda: self._upright_boxes) if claimed else not self.boxes.are_stored

    @cached_property
    def _upright_boxes(self) -> bool:
        """Annotation tools show images upright."""
        assert self.boxes
        return self._evidence(self.boxes.claimed_size) is not False

    @cached_property
    def _upright_maps(self) -> bool:
        """Most programs that write maps ignore EXIF."""
        return bool(self._evidence(lambda row: self.maps.header(row)[:2] if self.maps else None))

    @cached_property
    def _upright_pairs(self) -> bool:
        """As for maps."""
        for row in range(len(self)):
            with passing_bad_records():
                if self.pairs and (header := self.header(row)).orientation > 4:
                    pair = self.pairs.header(row)
                    if pair.orientation == 1 and (found := shows_upright(header, pair)) is not None:
                        return found
        return False

    def _evidence(self, size_of: Callable[[int], tuple[int, int] | None]) -> bool | None:
        """Whether the labels are upright, as the first image tells whose sides swap when it is turned."""
        for row in range(len(self)):
            with passing_bad_records():
                header = self.header(row)
                if (
                    header.orientation > 4
                    and (size := size_of(row))
                    and (found := header.shows_upright(size)) is not None
                ):
                    return found
        return None

    def _check_samples(self) -> None:
        """Refuses mistakes that concern all rows."""
        for row in range(min(len(self), _SAMPLED_MAPS) if self.maps or self.pairs else 0):
            try:
                with passing_bad_records():
                    if self.maps:
                        refuse_soft_edges(_read(self.maps, row, "segmentation map"))
                    self._pair(row, self.header(row) if self.pairs else Header(0, 0))
            except LocatedError as error:
                raise self.blamed(row, error) from None
        if self.boxes:
            if flat := int((self.boxes.values[:, 1:3] == self.boxes.values[:, 3:5]).any(1).sum()):
                _log.warning("%s: left out %s without area", self.path, counted(flat, "box", "boxes"))
            sizes = {}
            for row in itertools.islice(map(int, np.flatnonzero(np.diff(self.boxes.bounds))), _SAMPLED_BOXED_IMAGES):
                with passing_bad_records():
                    sizes[row] = self.boxes.claimed_size(row) or self.header(row).upright_size
            if problem := wrong_units(self.boxes, {row: size for row, size in sizes.items() if size[0]}):
                raise FormatError(f"{problem}. Correct them, or pass corners in pixels to recio.Dataset.", self.path)


def _file_of(column: Column, row: int) -> str:
    return printable(column.root / column.names[row]) if isinstance(column, Files) else ""


def _read(column: Column, row: int, name: str) -> bytes:
    try:
        return column.read(row)
    except FormatError as error:
        if error.path or not isinstance(column, Files):
            raise
        raise FormatError(f"its {name} {_file_of(column, row)} {error}") from None


def _settled(header: Header, size: tuple[int, int], by_other_rows: Callable[[], bool]) -> bool:
    return by_other_rows() if (is_upright := header.shows_upright(size)) is None else is_upright
