"""Class names as sources spell them."""

import logging
import unicodedata
from pathlib import Path

from recio._wording import counted

_log = logging.getLogger("recio")

_MOST_TWINS_SHOWN = 5


def checked_names(path: Path, classes: list[str]) -> list[str]:
    """Warns of names that are probably slips."""
    first_spelling: dict[str, str] = {}
    twins = []
    for name in classes:
        letters = "".join(filter(str.isalnum, unicodedata.normalize("NFKC", name).casefold())) or name
        if (twin := first_spelling.setdefault(letters, name)) != name:
            twins.append((twin, name))
    for twin, name in twins[:_MOST_TWINS_SHOWN]:
        _log.warning("%s: %r and %r are separate classes; if they are one, spell them alike", path, twin, name)
    if len(twins) > _MOST_TWINS_SHOWN:
        more = counted(len(twins) - _MOST_TWINS_SHOWN, "more class is", "more classes are")
        _log.warning("%s: %s spelled nearly like another", path, more)
    if garbled := next((name for name in classes if name.encode(errors="replace").decode() != name), None):
        _log.warning("%s: the class %a is not UTF-8, and will look wrong; save the list as UTF-8", path, garbled)
    return classes


def numbers_of(classes: list[str]) -> dict[str, int]:
    """Spaces around a name, which editors leave and cells lose, count only where they tell two classes apart."""
    numbers = {composed(name): number for number, name in enumerate(classes)}
    return {name.strip(): number for name, number in numbers.items()} | numbers


def composed(name: str) -> str:
    """macOS writes accents as characters of their own."""
    return unicodedata.normalize("NFC", name)


def can_name_class(name: str) -> bool:
    return bool(name) and "\n" not in name and "\r" not in name
