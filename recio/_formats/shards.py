"""The files of one run of `recio pack`: their names, and whether they are all there and nothing else is."""

import fnmatch
import os
import re
from collections.abc import Sequence
from pathlib import Path, PurePosixPath

from recio._errors import FormatError, LocatedError, StorageError
from recio._recordio.rix import Membership, Rix, UnusableRixError
from recio._recordio.writer import companions_of
from recio._storage.remote_file import open_file
from recio._storage.urls import Place
from recio._storage.waiting import each_in_turn_or_at_once

SHARD = re.compile(r"(.+)-(\d{5,})")


def shard_path(path: Path, number: int) -> Path:
    return path.with_stem(f"{path.stem}-{number:05}")


def val_path(path: Path) -> Path:
    return path.with_stem(f"{path.stem}_val")


def membership_of(rec: Place) -> Membership | None:
    """What its .rix says of the run that wrote it. None for the files whose .rix does not say."""
    try:
        return Rix(rec.with_suffix(".rix"), open_file(rec)).membership if rec.with_suffix(".rix").exists() else None
    except StorageError:
        raise
    except (UnusableRixError, FormatError):
        return None


def check_whole(paths: Sequence[Place], pattern: str) -> None:
    """Refuses shards of different runs, and a lack of one whose name would have matched the pattern."""
    sets: dict[tuple[str, str], dict[int, Place]] = {}
    for path in paths:
        if found := SHARD.fullmatch(PurePosixPath(path.name).stem):
            sets.setdefault((str(path.with_name("-")), found[1]), {})[int(found[2])] = path
    for (_, stem), shards in sets.items():
        first, *others = shards.values()
        if not (run := membership_of(first)) or run.shards < 2:
            continue
        for path, other in zip(others, each_in_turn_or_at_once(membership_of, others), strict=True):
            if other not in (None, run):
                problem = f"this shard and {first.name} are of different runs of `recio pack`. Pack them all again."
                raise FormatError(problem, path)
        for number in sorted(set(range(run.shards)) - shards.keys()):
            missing = first.with_name(f"{stem}-{number:05}{PurePosixPath(first.name).suffix}")
            if fnmatch.fnmatchcase(missing.name, pattern):
                raise FormatError(
                    f"this shard of {run.shards} is missing. Copy or pack it, or to load only the others, pass a list.",
                    missing,
                )


def leftovers(output: Path, planned: Sequence[Path]) -> list[Path]:
    """The files of an earlier run to this output that the planned one does not replace."""
    names = sorted(os.listdir(output.parent)) if output.parent.is_dir() else []
    is_shard = re.compile(rf"{re.escape(output.stem)}-\d{{5,}}{re.escape(output.suffix)}").fullmatch
    earlier = [output.with_name(name) for name in names if name == output.name or is_shard(name)]
    found = []
    for path in sorted({*earlier, *[val_path(output)] * (val_path(output).name in names)} - set(planned)):
        run, is_val = membership_of(path), path == val_path(output)
        if path == output or (run and (run.shards == 0 if is_val else run.shards > 1)):
            found += [path, *companions_of(path)]
        elif not run and (earlier if is_val else shard_path(output, 0) in earlier):
            kind = "validation set" if is_val else "shard"
            raise LocatedError(
                f"this may be a {kind} from an earlier run, which would not fit the new files. Delete or move it, or "
                "choose another name for the output.",
                path,
            )
    return found
