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
    if _is_list(cell):
        return [tag for each in cell[1:-1].split(separator) if (tag := each.strip().strip("'\""))]
    return [tag for each in cell.split(separator) if (tag := each.strip())]


def sorted_tags(tags: Iterable[str]) -> list[str]:
    """Numbers sort as numbers, so that tag 10 gets place 10."""
    names = sorted(set(tags))
    return sorted(names, key=lambda name: (len(name), name)) if all(map(str.isdecimal, names)) else names


def likely_separator(cells: set[str], has_plural_header: bool) -> str | None:
    """The mark between tags, if these cells seem to hold several."""
    if cells and all(map(_is_list, cells)):
        return ","
    for separator in "|;,/+& ":
        groups = [group for cell in cells if separator in cell and len(group := split_tags(cell, separator)) > 1]
        counts = Counter(tag for group in groups for tag in set(group))
        if separator == "," or has_plural_header:
            free = {tag for tag, count in counts.items() if count > 1}
        else:
            free = _moving(groups)
        if groups and (separator in "|;" or 4 * len(free | (cells & counts.keys())) > len(counts)):
            return separator
    return None


def _moving(groups: list[list[str]]) -> set[str]:
    """The parts that change their place. Words of names keep theirs, from one end: "red fox", "bat eared fox"."""

    def at_several_places(direction: int) -> set[str]:
        places = {(tag, place) for group in groups for place, tag in enumerate(group[::direction])}
        return {tag for tag, count in Counter(tag for tag, _ in places).items() if count > 1}

    return at_several_places(1) & at_several_places(-1)


def _is_list(cell: str) -> bool:
    return cell.startswith("[") and cell.find("]") == len(cell) - 1
