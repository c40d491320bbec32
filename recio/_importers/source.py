"""From the paths given to `recio pack` to the reader of their kind."""

import contextlib
import gc
from collections.abc import Callable, Iterator
from pathlib import Path

from recio._datasets.sources import matching_files
from recio._errors import FormatError
from recio._importers.archives import Archives, Reader
from recio._importers.coco import read_coco
from recio._importers.flags import SourceFlags
from recio._importers.lines import Reporter
from recio._importers.lists import TABLE_SUFFIXES, read_list
from recio._importers.loose_files import LooseFiles, read_folder
from recio._importers.parquet import ParquetReader
from recio._importers.webdataset import TarReader

_ARCHIVE_READERS: dict[tuple[str, ...], Callable[[Path, SourceFlags], Reader]] = {
    (".tar", ".tgz", ".tar.gz", ".tar.bz2", ".tar.xz"): TarReader,
    (".parquet", ".pq"): ParquetReader,
}


def read_source(named: list[Path], flags: SourceFlags, quiet: bool) -> LooseFiles | Archives:
    if not named:
        raise ValueError("source is an empty list; give a folder, a list or archives")
    paths, reporter = [path for each in named for path in matching_files(each) or [each]], Reporter(quiet)
    for suffixes, reader in _ARCHIVE_READERS.items():
        if all(path.name.lower().endswith(suffixes) and not path.is_dir() for path in paths):
            if flags.root is not None:
                raise ValueError("--root is for a list or COCO; an archive holds its images")
            if odd := next((path for path in paths if not path.is_file()), None):
                raise FormatError("no regular file has this name or matches it as a pattern. Check the path.", odd)
            return Archives(paths, reader(paths[0], flags), flags, reporter)
    path, *others = paths
    if others:
        raise ValueError(f"several sources must all be tars or all Parquet, unlike {path} to {others[-1]}")
    if path.is_dir() or (not path.exists() and path.suffix.lower() not in (".lst", ".json", *TABLE_SUFFIXES)):
        return read_folder(path, flags)
    with _collector_paused():
        return (read_coco if path.suffix.lower() == ".json" else read_list)(path, flags, reporter)


@contextlib.contextmanager
def _collector_paused() -> Iterator[None]:
    """Millions of rows form no cycles, and searching them for some takes a third of the time."""
    was_enabled = gc.isenabled()
    gc.disable()
    try:
        yield
    finally:
        if was_enabled:
            gc.enable()
