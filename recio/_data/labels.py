"""A column of labels, and the way to it from numbers, names and lists of either."""

import functools
import itertools
import re
import unicodedata
from collections import Counter
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal

import numpy as np
from numpy.typing import NDArray

from recio import _native
from recio._data.cells import Categorical, Cells, RowError, Texts, factorized
from recio._data.numbers import decimal_mark_of, is_number, parse_number
from recio._recordio.classes import can_name_class
from recio._recordio.frames import Label
from recio._wording import there_are

# What text means in a column: always a name; a number if all are plainly whole ones; or a number however it is spelled.
Spelling = Literal["names", "whole numbers", "numbers"]
Problems = dict[int, str]  # by row

UNLABELLED = -1  # as in Hugging Face's test splits
_MISSING = "has no label"
_FORMATTED_NUMBER = re.compile(r"[+-]?[$€£]?\d{1,3}([.,'\u2019\s]\d{3})*([.,]\d+)?\s?[%€]?")


@dataclass(frozen=True)
class Labels:
    """`struct label_column` of csrc/batch/table.h, with what its values mean."""

    kind: str | None  # of the Loader's `labels`; None if, as in a .rec, only the values can tell
    values: NDArray[np.float32]
    width: int = 1
    bounds: NDArray[np.int64] | None = None  # of each row's values, unless all have `width`
    is_sparse: bool = False  # the values are the places of the ones among `width` zeros
    classes: list[str] | None = None
    shape: tuple[int, ...] | None = None  # in which a row of floats was given

    @classmethod
    def ragged(cls, kind: str | None, rows: Iterable[Sequence[float] | NDArray[Any]], **others: Any) -> "Labels":
        listed = list(rows)
        bounds = np.cumsum([0, *map(len, listed)], dtype=np.int64)
        values = np.fromiter(itertools.chain.from_iterable(listed), np.float32, bounds[-1])
        return replace(cls(kind, values, int(np.diff(bounds).max(initial=1)), bounds), **others)

    def __len__(self) -> int:
        return len(self.values) // self.width if self.bounds is None else len(self.bounds) - 1

    def __getitem__(self, row: int) -> Label:
        own = self.values[slice(*self._extent(row, row + 1))]
        if self.is_sparse:
            return np.isin(np.arange(self.width), own).astype(np.float32)
        return float(own[0]) if len(own) == 1 else own.copy()

    @property
    def nbytes(self) -> int:
        return self.values.nbytes + (0 if self.bounds is None else self.bounds.nbytes)

    def rows(self, start: int, end: int) -> "Labels":
        first, last = self._extent(start, end)
        bounds = None if self.bounds is None else self.bounds[start : end + 1] - first
        return replace(self, values=self.values[first:last], bounds=bounds)

    def firsts(self) -> NDArray[np.float32]:
        if self.bounds is None:
            return self.values[:: self.width]
        if self.is_sparse:
            with_first = self.bounds.searchsorted(np.flatnonzero(self.values == 0), "right") - 1
            return np.isin(np.arange(len(self)), with_first).astype(np.float32)
        return self.values[self.bounds[:-1]]

    def for_core(self) -> tuple[Any, ...]:
        values = self.values if len(self.values) else np.zeros(1, np.float32)
        return values, self.bounds, len(self), self.width, self.is_sparse

    def _extent(self, start: int, end: int) -> tuple[int, int]:
        return (start * self.width, end * self.width) if self.bounds is None else (self.bounds[start], self.bounds[end])


def labels_from(
    cells: Cells, classes: list[str] | None = None, tags: str | None = None, spelling: Spelling = "names"
) -> tuple[Labels, Problems]:
    """Also gives the rows that have no usable label. RowError is for a column that has none, or is ambiguous.

    `tags` is the separator within a cell, and "" says that there is none.
    """
    own = cells.names if isinstance(cells, Categorical) else None
    if own is None and not tags and (numbers := _as_numbers(cells)) is not None:
        return _of_numbers(numbers, classes, {})
    distinct, codes = factorized(cells if isinstance(cells, Texts) else map(_hashable, cells))
    values = [_split(value, tags) for value in distinct]
    atoms = {atom for value in values for atom in _atoms(value)}
    texts = {atom for atom in atoms if isinstance(atom, str)}
    if own or tags or _are_names(texts, classes, spelling):
        if not (own or classes) and spelling != "names":
            _refuse_unclear_names(values, codes, tags)
        names = classes or own or sorted_names(filter(can_name_class, map(str, atoms)))
        rows, problems = _each(functools.partial(_class_numbers, numbers_of(names), own, own == names), values, codes)
        if any(isinstance(value, tuple) for value in values):
            if not names:
                raise RowError(0, "has no tags, and nor has any other. Pass the training set's `classes`")
            ones = (rows[code] for code in codes)
            return Labels.ragged("vector", ones, width=len(names), is_sparse=True, classes=names), problems
        return Labels("class", np.array([row[0] for row in rows], np.float32)[codes], classes=names), problems
    if tags is None:
        _refuse_numbered_tags(values, codes)
    rows, problems = _each(functools.partial(_numbers, decimal_mark_of(texts)), values, codes)
    if len(lengths := set(map(len, rows))) > 1:
        bounds = np.cumsum([0, *(len(rows[code]) for code in codes)])
        flat = np.concatenate([rows[code] for code in codes])
        problems |= {int(bounds.searchsorted(at, "right")) - 1: text for at, text in _inexact(flat).items()}
        return Labels("vector", _as_float32(flat), max(lengths), bounds, classes=classes), problems
    array = np.array(rows)[codes]
    array = array[:, 0] if lengths == {1} and not any(isinstance(value, tuple) for value in values) else array
    is_whole = all(isinstance(atom, str | int) for atom in atoms) and not (array % 1).any()
    return _of_numbers(array.astype(np.int64) if is_whole and np.abs(array).max() < 2**62 else array, classes, problems)


def whole_labels(cells: Cells, *arguments: Any, **options: Any) -> Labels:
    """RowError for the first row that has no usable label."""
    labels, problems = labels_from(cells, *arguments, **options)
    if problems:
        raise RowError(row := min(problems), problems[row])
    return labels


def sorted_names(names: Iterable[str]) -> list[str]:
    """Numbers sort as numbers, so that tag 10 gets place 10."""
    found = sorted(set(names))
    return sorted(found, key=lambda name: (len(name), name)) if all(map(str.isdecimal, found)) else found


def plain_name(name: str) -> str:
    """macOS writes accents as characters of their own, and editors leave spaces of many kinds."""
    return " ".join(unicodedata.normalize("NFC", name).split()) if "\n" not in name.strip() else name


def numbers_of(classes: Sequence[str]) -> dict[str, int]:
    """Spaces and the form of accents count only where they tell two classes apart."""
    exact = {name: number for number, name in reversed(list(enumerate(classes)))}
    return {plain_name(name): number for name, number in exact.items()} | exact


def _as_numbers(cells: Cells) -> NDArray[Any] | None:
    if isinstance(cells, np.ndarray):
        return cells
    if isinstance(cells[0], str) or any(isinstance(atom, str) for atom in _atoms(_hashable(cells[0]))):
        return None
    if np.ndim(cells[0]) and len({cell is not None and np.shape(cell) for cell in cells}) > 1:
        return None
    array = np.array(list(cells))
    return array if array.dtype.kind in "biuf" else None


def _of_numbers(array: NDArray[Any], classes: list[str] | None, problems: Problems) -> tuple[Labels, Problems]:
    if not 0 < array[0].size <= _native.MAX_LABELS:
        raise RowError(0, f"has {array[0].size:,} labels, and a record holds 1 to {_native.MAX_LABELS:,}")
    width = array[0].size
    problems |= {at // width: text for at, text in _inexact(array.ravel()).items()}
    is_class = array.ndim == 1 and (array.dtype.kind != "f" or bool(classes))
    if array.ndim == 1:
        problems |= dict.fromkeys(np.flatnonzero(np.isnan(array)).tolist(), _MISSING)
    if is_class and classes:
        for row in np.flatnonzero(~np.isin(array, np.arange(UNLABELLED, len(classes)))).tolist():
            problems.setdefault(row, f"has the label {array[row]:g}, but {there_are(len(classes), 'class name')}")
    kind, shape = ("class", None) if is_class else ("vector", array.shape[1:])
    return Labels(kind, _as_float32(array.ravel()), width, classes=classes, shape=shape), problems


def _as_float32(values: NDArray[Any]) -> NDArray[np.float32]:
    with np.errstate(over="ignore"):
        return values.astype(np.float32)


def _inexact(values: NDArray[Any]) -> Problems:
    stored = _as_float32(values)
    places = np.flatnonzero((np.abs(stored) >= 2**24) & (stored != values))
    remedy = "which float32 cannot hold; keep whole labels within 16777216"
    return {at: f"has the label {values[at]}, {remedy}" for at in places.tolist() if values[at] % 1 == 0}


def _hashable(cell: Any) -> Any:
    cell = cell.tolist() if isinstance(cell, np.ndarray | np.generic) else cell
    if isinstance(cell, list | tuple | set):
        return tuple(map(_hashable, cell))
    return cell if isinstance(cell, str | int | float) and cell == cell else None


def _split(value: Any, tags: str | None) -> Any:
    """Also takes a list as pandas saves it: "['a', 'b']"."""
    if tags and not isinstance(value, tuple):
        text = "" if value is None else str(value)
        pieces = [each.strip().strip("'\"") for each in text[1:-1].split(tags)] if _is_list(text) else text.split(tags)
        return tuple(filter(None, map(plain_name, pieces)))
    if isinstance(value, tuple):
        return tuple(_split(each, None) for each in value)
    return (plain_name(value) or None) if isinstance(value, str) else value


def _is_list(text: str) -> bool:
    return text.startswith("[") and text.find("]") == len(text) - 1


def _atoms(value: Any) -> tuple[Any, ...]:
    return value if isinstance(value, tuple) else () if value is None else (value,)


def _are_names(texts: set[str], classes: list[str] | None, spelling: Spelling) -> bool:
    if not texts or spelling == "names" or (classes and texts <= numbers_of(classes).keys()):
        return bool(texts)
    if spelling == "whole numbers":
        return not all(re.fullmatch(r"0|-?[1-9][0-9]{0,14}", text) for text in texts)
    digits = [text.lstrip("0") for text in texts if text.isdecimal()]
    return 2 * sum(map(is_number, texts)) < len(texts) or len(set(digits)) < len(digits)  # as of "007" and "7"


def _refuse_unclear_names(values: list[Any], codes: NDArray[np.int32], tags: str | None) -> None:
    names = [value for value in values if isinstance(value, str)]
    mark = _tag_separator(set(names)) if tags is None else None
    spellings: dict[str, str] = {}
    for name in names:
        if name.encode(errors="replace").decode() != name:
            problem = f"has the class {name!a:.80}, which is not UTF-8. Save the file as UTF-8"
        elif _FORMATTED_NUMBER.fullmatch(name) and not is_number(name):
            problem = f"has {name!r}, a formatted number. Write plain digits, or if it is a name, pass `classes`"
        elif (twin := spellings.setdefault(_letters(name), name)) != name and len(name) > 1:
            problem = f"has {name!r:.80} beside {twin!r:.80}. Spell them alike, or if they are two, pass `classes`"
        elif mark and (mark in name or _is_list(name)):
            problem = _may_be_tags(name, mark)
        else:
            continue
        raise RowError(np.argmax(codes == values.index(name)), problem)


def _refuse_numbered_tags(values: list[Any], codes: NDArray[np.int32]) -> None:
    """A cell such as "2,10" may be no decimal number, if its parts and those of all others also stand alone."""
    texts = {value: re.split(r"[ ,;|]+", value) for value in values if isinstance(value, str)}
    lists = {text: parts for text, parts in texts.items() if len(parts) > 1 and all(map(str.isdecimal, parts))}
    stand_alone = all(len(texts.keys() & set(parts)) == len(parts) for parts in lists.values())
    for text, parts in lists.items():
        if stand_alone or not (is_number(text) or _FORMATTED_NUMBER.fullmatch(text)):
            raise RowError(np.argmax(codes == values.index(text)), _may_be_tags(text, text[len(parts[0])]))


def _may_be_tags(text: str, mark: str) -> str:
    remedy = f"Pass --tags '{mark}' (tags={mark!r}), or if each cell is one label, --tags '' (tags='')"
    return f"has {text!r:.80}, which may be several tags. {remedy}"


def _letters(name: str) -> str:
    """Without what typing changes: case, width, a full stop, and the marks between words."""
    return re.sub(r"(?<=[^\W\d])[ _-](?=[^\W\d])|\.$", "", unicodedata.normalize("NFKC", name).casefold())


def _tag_separator(names: set[str]) -> str | None:
    """A mark that no name has, or one between words of which most also stand alone or change their place."""
    if any(map(_is_list, names)):
        return ","
    for mark in "|;, ":
        lists = [[word.strip() for word in name.split(mark)] for name in names if mark in name]
        places = [{(word, at) for each in lists for at, word in enumerate(each[::way])} for way in (1, -1)]
        ahead, behind = (Counter(word for word, _ in each) for each in places)
        is_free = [word in names or min(ahead[word], behind[word]) > 1 for each in lists for word in each]
        if lists and (mark in "|;" or 2 * sum(is_free) > len(is_free)):
            return mark
    return None


def _each(
    convert: Callable[[Any], list[float]], values: list[Any], codes: NDArray[Any]
) -> tuple[list[list[float]], Problems]:
    """Converts each distinct value. One that fails gets another's result, and its rows the problem."""
    rows, failures = {}, {}
    for code, value in enumerate(values):
        try:
            rows[code] = convert(value)
        except ValueError as problem:
            failures[code] = str(problem)
    if not rows:
        raise RowError(0, failures[0])
    spare = next(iter(rows.values()))
    problems = {row: failures[codes[row]] for row in np.flatnonzero(np.isin(codes, list(failures))).tolist()}
    return [rows.get(code, spare) for code in range(len(values))], problems


def _class_numbers(numbers: dict[str, int], own: list[str] | None, keeps_own: bool, value: Any) -> list[float]:
    def number_of(atom: Any) -> float:
        if own and isinstance(atom, int) and UNLABELLED <= atom < len(own):
            if keeps_own or atom == UNLABELLED:  # its names may repeat
                return atom
            atom = plain_name(own[atom])
        if (number := numbers.get(str(atom))) is None:
            raise ValueError(f"has the class {atom!r:.80}, which is not one line of text or not among the classes")
        return number

    if value is None:
        raise ValueError(_MISSING)
    found = list(map(number_of, _atoms(value)))
    return [number for number in found if number != UNLABELLED] if isinstance(value, tuple) else found


def _numbers(decimal_mark: str, value: Any) -> list[float]:
    if not (atoms := _atoms(value)) or not all(isinstance(atom, str | int | float) for atom in atoms):
        raise ValueError(_MISSING)
    return [parse_number(decimal_mark, atom) if isinstance(atom, str) else float(atom) for atom in atoms]
