"""Training, validation and test sets, as the names of files and folders tell them apart."""

import contextlib
import os
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from pathlib import Path

from recio._data.labels import numbers_of, plain_name
from recio._errors import FormatError, Named, RecioError

_WORD = re.compile(r"(?<![a-z])(train|val|test)(?:ing|id|idation)?(?![a-z])", re.IGNORECASE)


def split_of(name: str) -> str | None:
    """The last such word in it, as "train", "val" or "test"."""
    return found[-1].lower() if (found := _WORD.findall(name)) else None


def sibling_splits(names: Iterable[str]) -> list[str]:
    """Those that differ only in that word, as "seg_train" and "seg_test", unlike "bullet_train" and "test_tube"."""
    groups = defaultdict(list)
    for name in filter(split_of, names):
        groups[_WORD.sub("*", name)].append(name)
    return next((group for group in groups.values() if len(set(map(split_of, group))) > 1), [])


def chosen_split(path: Named, names: list[str], split: str | None) -> str:
    """The name that `split` means. Without it, there must be only one."""
    fitting = [name for name in names if split in (None, name)]
    fitting = fitting or [
        name for name in names if split and _WORD.fullmatch(split) and split_of(name) == split_of(split)
    ]
    if len(fitting) != 1:
        lack = "" if split is None else f", and no one {split!r}"
        raise FormatError(f"it has the splits {names!r:.300}{lack}. Choose one with --split (split=).", path)
    return fitting[0]


def training_classes(
    path: Path, own: list[str] | None, classes_in: Callable[[Path], list[str] | None]
) -> list[str] | None:
    """Those of the training set that lies beside a validation or test set, and then any further ones of its own."""
    parts = list(path.absolute().parts)
    place = next((at for at in (-1, -2) if split_of(parts[at]) in ("val", "test")), None) if len(parts) > 2 else None
    if own and place:
        with contextlib.suppress(RecioError, OSError, StopIteration):  # then it is not this one's twin
            siblings = os.listdir(Path(*parts[:place]))
            parts[place] = next(
                name for name in sorted(siblings) if split_of(name) == "train" and sibling_splits([name, parts[place]])
            )
            known = numbers_of(theirs := classes_in(Path(*parts)) or [])
            if len(added := [name for name in own if plain_name(name) not in known]) < len(own):
                return theirs + added
    return own
