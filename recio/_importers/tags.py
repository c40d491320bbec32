"""Several tags in one cell, which become a multi-hot vector."""

from collections import Counter
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
from numpy.typing import DTypeLike, NDArray


class MultiHot(Sequence[float]):
    """A vector of zeros and ones. It keeps only where the ones are, as there may be thousands of tags."""

    __slots__ = ("_length", "ones")

    def __init__(self, ones: Iterable[int], length: int) -> None:
        self.ones, self._length = tuple(sorted(set(ones))), length

    def __len__(self) -> int:
        return self._length

    def __getitem__(self, place: Any) -> Any:
        if isinstance(place, slice):
            return np.array(self)[place].tolist()
        return float(range(self._length)[place] in self.ones)

    def __array__(self, dtype: DTypeLike | None = None, copy: bool | None = None) -> NDArray[Any]:
        vector = np.zeros(self._length, dtype)
        vector[list(self.ones)] = 1
        return vector


def split_tags(cell: str, separator: str) -> list[str]:
    """Also takes a list as pandas saves it: "['a', 'b']"."""
    if cell.startswith("[") and cell.endswith("]") and "]" not in cell[:-1]:
        return [tag for each in cell[1:-1].split(separator) if (tag := each.strip().strip("'\""))]
    return [tag for each in cell.split(separator) if (tag := each.strip())]


def sorted_tags(tags: Iterable[str]) -> list[str]:
    """Numbers sort as numbers, so that tag 10 gets place 10."""
    names = sorted(set(tags))
    return sorted(names, key=lambda name: (len(name), name)) if all(map(str.isdecimal, names)) else names


def likely_separator(cells: set[str]) -> str | None:
    """The mark between tags, if these cells seem to hold several."""
    for separator in "|;,/+& ":
        groups = [split_tags(cell, separator) for cell in cells if separator in cell]
        if groups and (separator in "|;" or _recombine(groups, cells, separator)):
            return separator
    return None


def _recombine(groups: list[list[str]], cells: set[str], separator: str) -> bool:
    """Whether the parts turn up in other company. Words of names keep their place: "red fox", "grey fox"."""
    groups = [group for group in groups if len(group) > 1]
    counts = Counter(tag for group in groups for tag in set(group))
    firsts, later = {group[0] for group in groups}, {tag for group in groups for tag in group[1:]}
    free = {tag for tag in counts if tag in cells or (tag in firsts and tag in later)}
    if separator == ",":
        free |= {tag for tag, count in counts.items() if count > 1}
    return 4 * len(free) > len(counts)
