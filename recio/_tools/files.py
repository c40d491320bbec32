"""The files that a tool is asked to work on. Nothing is opened, as the tools must also take damaged ones."""

from recio._data.dataset import Dataset
from recio._data.rec_part import RecPart
from recio._formats.flags import Flags
from recio._formats.readers import Source
from recio._formats.sources import Found, find_files, places_of
from recio._formats.tar import TarPart
from recio._loader import Loader
from recio._storage.urls import Place


def files_of(source: Source) -> list[Found]:
    if isinstance(source, Loader):  # it would pass for a list of paths, and load a batch
        raise TypeError("source must be a data set, not a Loader. Pass loader.dataset.")
    if not isinstance(source, Dataset):
        return find_files(places_of(source), Flags())
    return [
        Found(
            # The working directory may have changed since it was opened.
            part.path if part.path.absolute() == part.absolute_path else part.absolute_path,
            "rec" if isinstance(part, RecPart) else "tar" if isinstance(part, TarPart) else "table",
        )
        for part in source._catalog.parts
    ]


def rec_files(source: Source) -> list[Place] | None:
    """None unless it is whole .rec files with their own labels."""
    is_derived = isinstance(source, Dataset) and (
        source._catalog.selection is not None or source._catalog.is_relabelled
    )
    files = files_of(source)
    return None if is_derived or any(file.format != "rec" for file in files) else [file.path for file in files]
