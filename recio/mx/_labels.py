"""The labels of ImageRecordIter, from the records or from a list."""

from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._engine.labels import BadLabelError, LabelFormat
from recio._formats.lst import read_lst
from recio._wording import counted


def labels_by_id(path: str) -> dict[int, NDArray[np.float32]]:
    return {line.key: np.array(line.labels, np.float32) for line in read_lst(Path(path))}


@dataclass(frozen=True)
class ExactLabels(LabelFormat):
    """Exactly `width` values a record, from the record or from a list."""

    listed: dict[int, NDArray[np.float32]] | None

    def for_core(self) -> tuple[int, int, float, bool]:
        kind, _, fill, keeps_meta = super().for_core()
        return kind, 0, fill, keeps_meta  # any width, as it is checked below

    def array(self, memory: _native.Memory, shape: tuple[int, ...], lengths_and_ids: _native.Memory) -> NDArray[Any]:
        lengths, ids, _ = np.frombuffer(lengths_and_ids, np.int64).reshape(3, -1)
        if self.listed is None:
            if (are_wrong := lengths != self.width).any():
                row = int(are_wrong.argmax())
                raise BadLabelError(
                    row,
                    f"it has {counted(int(lengths[row]), 'label')}, and label_width is {self.width}. Make them agree.",
                )
            labels = super().array(memory, shape, lengths_and_ids)
        else:
            found = [self.listed.get(id, np.empty(0))[: self.width] for id in ids.view(np.uint64).tolist()]
            if short := [row for row, values in enumerate(found) if len(values) != self.width]:
                raise BadLabelError(short[0], f"path_imglist has no line of {self.width} labels for its id. Add one.")
            labels = np.array(found)
        return labels[:, 0] if self.width == 1 else labels
