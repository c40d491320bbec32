"""Numbers as lists spell them, with either decimal mark. ValueError says what is wrong with a cell."""

import re
import unicodedata
from collections.abc import Iterable

NUMBER = re.compile(r"[+-]?(\d+([.,]\d*)?|[.,]\d+)([eE][+-]?\d{1,3})?")
# A thousand and a bit, or one and a bit?
_AMBIGUOUS = re.compile(r"[+-]?[1-9]\d{0,2}([.,])\d{3}")
_MOST_EXACT_DIGITS = 15


def is_number(cell: str) -> bool:
    return cell.isdecimal() or bool(NUMBER.fullmatch(_plain(cell)))


def decimal_mark_of(cells: Iterable[str]) -> str:
    """The cells that are clear show it."""
    return "," if any("," in cell and is_number(cell) and not _AMBIGUOUS.fullmatch(cell) for cell in cells) else "."


def parse_number(decimal_mark: str | None, cell: str) -> float:
    if not is_number(cell):
        raise ValueError(f"has {cell!r:.80} where a number belongs")
    if (unclear := _AMBIGUOUS.fullmatch(_plain(cell))) and unclear[1] != decimal_mark:
        raise ValueError(f"has {cell!r}, whose mark could be for thousands or decimals; write it without grouping")
    return float(_plain(cell).replace(",", "."))


def as_key(value: object) -> int | None:
    """A whole number from 0, however it is written."""
    text = str(value).removesuffix(".0")
    return int(text) if text.isdecimal() and len(text) <= _MOST_EXACT_DIGITS else None


def _plain(cell: str) -> str:
    """East Asian keyboards type wide digits and points, and some locales a minus sign of its own."""
    return cell if cell.isascii() else unicodedata.normalize("NFKC", cell).replace("\u2212", "-")
