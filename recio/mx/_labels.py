"""The labels of ImageRecordIter, from the records or from a list."""

from dataclasses import dataclass
from pathlib import Path

import numpy as np
from numpy.typing import NDArray

from recio._datasets.catalog import Catalog
from recio._engine.labels import BadLabelError, LabelFormat, Labels
from recio._engine.rows import Rows
from recio._importers.lst import read_lst


def labels_by_id(path: str) -> dict[int, NDArray[np.float32]]:
    return {line.key: np.array(line.labels, np.float32) for line in read_lst(Path(path))}


@dataclass(frozen=True)
class ExactLabels(LabelFormat):
    """Exactly `width` values a record, from the record or from a list."""

    catalog: Catalog
    listed: dict[int, NDArray[np.float32]] | None

    def assemble(self, rows: Rows) -> Labels:
        if self.listed is None:
            for row in np.flatnonzero(rows.lengths != self.width).tolist():
                raise BadLabelError(
                    row, f"it has {rows.lengths[row]} labels, and label_width is {self.width}. Make them agree."
                )
            labels = super().assemble(rows)[0]
        else:
            found = [self.listed.get(id, np.empty(0))[: self.width] for id in self.catalog.ids(rows.records).tolist()]
            for row in (row for row, values in enumerate(found) if len(values) != self.width):
                raise BadLabelError(row, f"path_imglist has no line of {self.width} labels for its id. Add one.")
            labels = np.array(found)
        return labels[:, 0] if self.width == 1 else labels, rows.lengths
