"""The files that a tool is asked to work on."""

from recio._datasets.record_file import RecordFile, Source
from recio._datasets.sources import source_paths
from recio._loader import Loader
from recio._storage.urls import Place


def paths_of(source: Source) -> list[Place]:
    """Each is a .rec, or a folder of images. Nothing is opened, as the tools must also take damaged files."""
    if isinstance(source, Loader):  # it would pass for a list of paths, and load a batch
        raise TypeError("source must be a data set, not a Loader. Pass loader.dataset.")
    if not isinstance(source, RecordFile):
        return source_paths(source)
    # The working directory may have changed since it was opened.
    parts = source._catalog.parts
    return [part.path if part.path.absolute() == part.absolute_path else part.absolute_path for part in parts]
