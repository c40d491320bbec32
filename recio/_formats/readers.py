"""The public readers, and RecordFile, which chooses one by a source's name."""

import os
from collections.abc import Iterable, Mapping
from typing import Any, TypeAlias

from recio._data.catalog import Catalog
from recio._data.dataset import Construction, Dataset, made_by
from recio._formats.flags import Flags
from recio._formats.sources import Paths, absolute, open_source, places_of
from recio._formats.table import columns_in_memory, table_in_memory
from recio._storage.disk_cache import DiskCache
from recio._storage.urls import Stores

Source: TypeAlias = "Paths | Dataset"
PathLike = str | os.PathLike[str]
Classes = Iterable[str] | PathLike | None
Columns = str | int | Iterable[str | int] | None


class RecordFile(Dataset):
    """The Dataset of a source that is given by name. Its name or its layout says which reader takes it.

    Args:
        source: A .rec, a pattern such as "train-*.rec", or a folder of shards; tars likewise; a folder of images; a
            table; a COCO file; a YOLO or VOC folder; or a list of these. A .rec or an indexed tar may be a URL: s3://,
            gs://, az:// or http(s)://.
        storage_options: For URLs, the keywords of obstore's store, such as `region`, `endpoint`, `skip_signature`,
            `client_options` and `retry_config`, or an AWS `profile`. The usual environment variables work without.
        cache: A folder that keeps what is fetched from URLs. Ranks and jobs may share it.
        cache_bytes: Its size. By default, half of the free disk.
    """

    __module__ = "recio"

    def __init__(
        self,
        source: Source,
        *,
        storage_options: Mapping[str, Any] | None = None,
        cache: PathLike | None = None,
        cache_bytes: int | None = None,
    ) -> None:
        stores = _stores(storage_options, cache, cache_bytes)
        if not isinstance(source, Dataset):
            self._catalog, found = open_source(places_of(source, stores), Flags())
            self._call = Construction(RecordFile, (absolute(found),))
        elif storage_options is None and cache is None:
            self._catalog, self._call = source._catalog, source._call
        else:
            raise ValueError("storage_options and cache apply when a URL is opened, and this data set is open")


def read_folder(
    path: PathLike, *, classes: Classes = None, segmentation: PathLike | None = None, paired: PathLike | None = None
) -> Dataset:
    """Class folders or plain images, with any captions beside them (a.txt) or a metadata.csv or metadata.jsonl.

    Args:
        path: The folder.
        classes: The names of the classes in their order, or a file with one on each line.
        segmentation: A folder with a map of class ids for each image, or a pattern such as "masks/*_ids.png".
        paired: A folder with a second picture for each image, or such a pattern.
    """
    return _read(read_folder, "folder", path, classes=classes, segmentation=segmentation, paired=paired)


def read_table(
    table: Any,
    *,
    path_column: str | int | None = None,
    label_column: Columns = None,
    tags: str | None = None,
    root: PathLike | None = None,
    classes: Classes = None,
    segmentation: PathLike | None = None,
    paired: PathLike | None = None,
) -> Dataset:
    """A table with a row for each image, or for each box. Its other columns are the records' `meta`.

    Args:
        table: A .csv, .tsv, .jsonl or .lst; Parquet files; a DataFrame, an Arrow table or a Hugging Face data set.
        path_column: The column of the images' paths, ids or bytes, by its header or its number from 1.
        label_column: The column of labels; a list of them for a vector; or "" for none.
        tags: The separator of the tags in that column, which become a multi-hot vector.
        root: Where the paths start. By default in the file's own folder, or in the working folder.
        classes: The names of the classes in their order, or a file with one on each line.
        segmentation: The column of the maps, or their folder.
        paired: The column of the second pictures, or their folder.
    """
    given: dict[str, Any] = {"path_column": path_column, "label_column": label_column, "tags": tags, "root": root}
    given |= {"classes": classes, "segmentation": segmentation, "paired": paired}
    if not (isinstance(table, Mapping) or hasattr(table, "columns") or hasattr(table, "with_format")):
        return _read(read_table, "table", table, **given)
    columns, flags = columns_in_memory(table), Flags.checked(**given | {"root": root or ""})
    return made_by(
        Construction(read_table, (columns,), _keywords(flags, given)), Catalog([table_in_memory(columns, flags)])
    )


def read_tar(
    pattern: Paths,
    *,
    path_column: str | None = None,
    label_column: str | Iterable[str] | None = None,
    tags: str | None = None,
    classes: Classes = None,
    segmentation: str | None = None,
    paired: str | None = None,
    storage_options: Mapping[str, Any] | None = None,
    cache: PathLike | None = None,
    cache_bytes: int | None = None,
) -> Dataset:
    """WebDataset shards, or a tar of class folders or of class tars. Members that are text are the records' `meta`.

    `recio.index` makes them open at once and load faster, and lets them be URLs.

    Args:
        pattern: A tar, a folder or list of them, "train-*.tar", or "train-{000..127}.tar", with "::" between several.
        path_column: The extension of the images, such as "jpg".
        label_column: That of the labels, or an entry of a JSON member such as "json.label"; or "" for none.
        tags: The separator of the tags in a label, which become a multi-hot vector.
        classes: The names of the classes in their order, or a file with one on each line.
        segmentation: The extension of the maps, such as "seg.png".
        paired: That of the second pictures.
        storage_options: With `cache` and `cache_bytes`, as for a RecordFile.
    """
    given = {"path_column": path_column, "label_column": label_column, "tags": tags, "segmentation": segmentation}
    return _read(
        read_tar, "tar", pattern, _stores(storage_options, cache, cache_bytes), classes=classes, paired=paired, **given
    )


def read_coco(
    file: PathLike, *, root: PathLike | None = None, classes: Classes = None, segmentation: PathLike | None = None
) -> Dataset:
    """COCO's instances, captions or panoptic file, or LVIS's.

    Args:
        file: The JSON.
        root: The folder of the images. By default the file's own, or the one that COCO's layout has for it.
        classes: The names of the classes in their order. By default, the categories in the order of their ids.
        segmentation: The folder of the panoptic PNGs, or of maps of class ids.
    """
    return _read(read_coco, "coco", file, root=root, classes=classes, segmentation=segmentation)


def read_yolo(path: PathLike, *, split: str | None = None) -> Dataset:
    """A YOLO data set, by its data.yaml or its folder. `split` is "train", "val" or "test", if it has several."""
    return _read(read_yolo, "yolo", path, split=split)


def read_voc(path: PathLike, *, split: str | None = None) -> Dataset:
    """A Pascal VOC folder. `split` is a list in ImageSets/Main, such as "train", or one like "Segmentation/val"."""
    return _read(read_voc, "voc", path, split=split)


def as_dataset(source: Source, flags: Flags | None = None, default: str = "rec") -> Dataset:
    """For a loader or a tool. One that is opened with flags cannot be pickled."""
    if isinstance(source, Dataset):
        return source
    if flags is None:
        return RecordFile(source)
    catalog, found = open_source(places_of(source), flags, default)
    return made_by(Construction(RecordFile, (absolute(found),)), catalog)


def _stores(options: Mapping[str, Any] | None, cache: PathLike | None, cache_bytes: int | None) -> Stores:
    if cache is None and cache_bytes is not None:
        raise ValueError("cache_bytes is the size of a cache, so pass its folder as `cache`")
    return Stores(options, None if cache is None else DiskCache(cache, cache_bytes))


def _read(reader: Any, format: str, source: Paths, stores: Stores | None = None, **given: Any) -> Dataset:
    flags, named = Flags.checked(format=format, **given), places_of(source, stores)
    catalog, found = open_source(named, flags)
    paths = absolute(found) if format in ("tar", "table") else absolute(named)[0]
    return made_by(Construction(reader, (paths,), _keywords(flags, given)), catalog)


def _keywords(flags: Flags, given: Iterable[str]) -> dict[str, Any]:
    """Those that mean the same from any working folder. A column or a member is no path."""
    fixed = {
        name: os.path.abspath(place)
        for name, place in (("root", flags.root), ("segmentation", flags.segmentation), ("paired", flags.paired))
        if isinstance(place, os.PathLike) or (place and (os.path.isdir(place) or "/" in place or "*" in place))
    }
    return {name: fixed.get(name, getattr(flags, name)) for name in given}


for _reader in read_folder, read_table, read_tar, read_coco, read_yolo, read_voc:
    _reader.__module__ = "recio"  # the name that a pickle holds
