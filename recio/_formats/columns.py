"""Which column of a table is what. A flag says so, or a header, or there is one candidate. Otherwise it is refused."""

import contextlib
import itertools
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recio._data.cells import ArrowCells, Categorical, Cells, RowError, as_json, factorized
from recio._data.columns import Column
from recio._data.numbers import as_key, is_number
from recio._data.table import Origins
from recio._errors import FormatError, Named
from recio._formats.flags import ColumnName, places_of
from recio._formats.image_files import SAMPLED_NAMES, ImageFinder, is_image_name


def _header(pattern: str) -> re.Pattern[str]:
    return re.compile(pattern, re.IGNORECASE)


PATH_HEADER = _header(r"(image|img|file)?[ _-]?(path|file|name|file[ _-]?(name|path))|image|img|pixel_values")
KEY_HEADER = _header(r"key|index|idx|id||Unnamed: 0(\.\d+)*|__index_level_0__")
LABEL_HEADER = _header(r"(label|class|cls|target|categor(y|ie)|identity)(e?s)?([ _-]?(id|idx|index|name|number|\d+))?")
ANY_HEADER = re.compile(r"|#|[^\W\d](?!.*\.\w{3}$).*", re.DOTALL)  # words, and no file's name
_ID_HEADER = re.compile(r"(?i:(.*[ _-])?id)|.*[a-z]I[dD]")
# What tables commonly hold about an image besides its label.
_OTHER_HEADER = _header(r"split|k?fold|(sub)?set|usage|url|licen[cs]e|notes?|captions?|te?xt|prompt")
_MOST_SHOWN = 8


@dataclass
class Table:
    path: Path
    names: list[str]  # empty without a header
    columns: list[Cells]
    origins: Origins
    is_text: bool = False

    def __len__(self) -> int:
        return len(self.origins[1])

    def sample(self, column: int) -> list[Any]:
        return list(itertools.islice((cell for cell in self.columns[column] if not is_empty(cell)), SAMPLED_NAMES))

    def shown(self, columns: Iterable[int], with_values: bool = False) -> str:
        """Columns as a message names them."""

        def one(column: int) -> str:
            values = [] if not with_values or holds_files(self.columns[column]) else self.sample(column)
            examples = ", ".join(list(dict.fromkeys(f"{as_json(value)!r:.30}" for value in values))[:3])
            return (
                f"{column + 1}"
                + f" {self.names[column]!r:.40}" * bool(self.names[column])
                + f" ({examples})" * bool(values)
            )

        listed = list(columns)
        more = f" and {len(listed) - _MOST_SHOWN:,} more" * (len(listed) > _MOST_SHOWN)
        return f"column{'s' * (len(listed) > 1)} {', '.join(map(one, listed[:_MOST_SHOWN]))}{more}"

    def place_of(self, flag: str, column: ColumnName) -> int:
        if len(places := places_of(column, self.names)) > 1:
            raise FormatError(f"has {self.shown(places)}. Give {flag} the number of one.", self.path)
        if not places:
            found = self.shown(range(len(self.names))) + ("" if any(self.names) else ", and no header")
            raise FormatError(f"has no {column!r} for {flag}; it has {found}. Give a header or a number.", self.path)
        return places[0]


@contextlib.contextmanager
def naming_rows(path: Named, origins: Origins) -> Iterator[None]:
    try:
        yield
    except RowError as error:
        raise FormatError(f"{origins[0]} {as_json(origins[1][error.row])!r:.200} {error.problem}.", path) from None


def is_empty(cell: Any) -> bool:
    return cell is None or (isinstance(cell, str) and not cell) or (isinstance(cell, float) and cell != cell)


def holds_files(cells: Cells) -> bool:
    """Whether they are images themselves, and not their names."""
    if isinstance(cells, Column | ArrowCells):
        return isinstance(cells, Column) or bool(re.match(r"[a-z_]*binary|struct<.*\bbytes: ", str(cells.column.type)))
    first = next((cell for cell in itertools.islice(cells, SAMPLED_NAMES) if cell is not None), None)
    is_pixels = isinstance(first, Image.Image) or (
        isinstance(first, np.ndarray) and first.ndim > 1 and first.dtype == np.uint8
    )
    return is_pixels or isinstance(first, bytes) or (isinstance(first, dict) and "bytes" in first)


def image_column(table: Table, others: list[int], finder: ImageFinder, labels: list[int]) -> int:
    """Of those that hold images, or else their files' names, or else their ids: the one whose header says so."""
    named = [column for column in others if not LABEL_HEADER.fullmatch(table.names[column])]
    found = [column for column in others if holds_files(table.columns[column])]
    if not found:
        samples = {column: [str(cell) for cell in table.sample(column)] for column in named}
        files = {column: sum(map(finder.finds, set(sample))) for column, sample in samples.items()}
        with_suffix = [column for column in named if any(map(is_image_name, samples[column]))]
        ids = [column for column in named if 2 * files[column] > len(samples[column])]  # a label repeats
        found = [column for column in with_suffix if files[column]] or with_suffix or ids
    found = found or [column for column in named if PATH_HEADER.fullmatch(table.names[column])]
    found = found or [column for column in labels if any(map(finder.finds, map(str, table.sample(column))))]
    for header in PATH_HEADER, _ID_HEADER:
        found = [column for column in found if header.fullmatch(table.names[column])] or found
    if len(found) > 1 and not holds_files(table.columns[found[0]]):
        found = [
            column for column in found if not KEY_HEADER.fullmatch(table.names[column]) or not any(table.names)
        ] or found
    if len(found) == 1:
        return found[0]
    remedy = "Name it with --path-column (path_column=)"
    if found:
        raise FormatError(f"the images could be in {table.shown(found, True)}. {remedy}.", table.path)
    problem = f"none of its {table.shown(range(len(table.names)), True)} names images in {finder.root.absolute()}"
    raise FormatError(f"{problem}. {remedy}, and the images' folder with --root (root=).", table.path)


def picture_columns(table: Table, others: list[int], image: int, finder: ImageFinder) -> tuple[list[int], list[int]]:
    """Those that hold or name pictures too, and so are no labels; and those of them that differ from the images."""

    def pairs(column: int) -> list[tuple[str, Any]]:
        rows = itertools.islice(zip(table.columns[column], table.columns[image], strict=True), SAMPLED_NAMES)
        return [
            (name, own) for name, own in rows if isinstance(name, str) and is_image_name(name) and finder.finds(name)
        ]

    held = [column for column in others if holds_files(table.columns[column])]
    named = {} if holds_files(table.columns[image]) else {each: pairs(each) for each in others if each not in held}
    differing = [column for column, own in named.items() if any(finder.differ(name, str(each)) for name, each in own)]
    return held + [column for column, own in named.items() if own], held + differing


def key_columns(table: Table, others: list[int]) -> list[int]:
    """Those that number the rows, and so are no labels. Without a header, a first one that counts them."""
    if any(table.names):
        return [column for column in others if KEY_HEADER.fullmatch(table.names[column])]
    keys = keys_in(table.columns[0]) if 0 in others else None
    counts = keys is not None and len(keys) > 2 and keys[0] <= 1 and (np.diff(keys) == 1).all()
    return [0] if counts and len(others) > 1 else []


def keys_in(cells: Cells) -> NDArray[np.int64] | None:
    """If they are distinct whole numbers."""
    with contextlib.suppress(TypeError):
        keys = np.fromiter(map(as_key, cells), np.int64)
        return keys if (np.diff(keys) > 0).all() or len(np.unique(keys)) == len(keys) else None
    return None


def label_columns(table: Table, others: list[int], takes_sole: bool) -> list[int]:
    """Those whose header says so, or that list their classes; or else the only one that could be the label."""
    named = [column for column in others if LABEL_HEADER.fullmatch(table.names[column])]
    found = named or [column for column in others if _is_class_label(table.columns[column])]
    if not found and takes_sole:
        found = [column for column in others if _could_be_label(table, column)]
    numbered = [re.fullmatch(r"(\D+)(\d+)", table.names[column]) for column in named]
    if len(named) > 1 and all(numbered) and len({each[1] for each in numbered if each}) == 1:  # label1, label2
        return sorted(named, key=lambda column: (len(table.names[column]), table.names[column]))
    if len(found) > 1 and not (len(found) == 2 and number_and_name(table, found)):
        raise FormatError(
            f"the labels could be in {table.shown(found, True)}. Name one with --label-column (label_column=), several "
            "for a vector, or '' for none.",
            table.path,
        )
    return found


def number_and_name(table: Table, columns: list[int]) -> tuple[int, int] | None:
    """If one has the classes' numbers, and the other their names. A few may share a name, as in ImageNet."""
    texts = [column for column in columns if not any(is_number(str(cell)) for cell in table.sample(column))]
    if len(columns) != 2 or len(texts) != 1 or not isinstance(table.columns[texts[0]][0], str):
        return None
    [number], [name] = set(columns) - set(texts), texts
    pairs = factorized(zip(map(as_key, table.columns[number]), table.columns[name], strict=True))[0]
    numbers, names = map(set, zip(*pairs, strict=True))
    # Rows that all differ would pass for that too.
    is_telling = len(pairs) < len(table) or all(LABEL_HEADER.fullmatch(table.names[column]) for column in columns)
    return (
        (number, name) if is_telling and None not in numbers and len(pairs) == len(numbers) < len(names) / 0.9 else None
    )


def _is_class_label(cells: Cells) -> bool:
    """Hugging Face's ClassLabel, unlike a column that pandas merely stores as a category."""
    return isinstance(cells, Categorical) and not any(
        isinstance(cell, str) for cell in itertools.islice(cells, SAMPLED_NAMES)
    )


def _could_be_label(table: Table, column: int) -> bool:
    name, sample = table.names[column], table.sample(column)
    is_size = name.lower() in ("width", "height") and {"width", "height"} <= set(map(str.lower, table.names))
    if not sample or is_size or _OTHER_HEADER.fullmatch(name) or isinstance(sample[0], dict):
        return False
    return not _ID_HEADER.fullmatch(name) or len(set(map(str, table.columns[column]))) < len(table)
