"""recio show: a contact sheet of some records, or of a batch."""

import os
from collections.abc import Iterable
from pathlib import Path

import numpy as np
from PIL import Image

from recio._arguments import whole_number
from recio._codecs.decoding import WHITE, Background, Decoding, ValueRange
from recio._data.dataset import Dataset, Record
from recio._drawing.sheet import Painter
from recio._drawing.tiles import TILE_SIDE
from recio._engine.batch import Batch, origin_of
from recio._errors import Key
from recio._formats.readers import Source, as_dataset
from recio._loader import Loader
from recio._storage.output_files import OutputFiles, explained
from recio._tools.batch_tiles import batch_tiles
from recio._tools.record_tiles import MOST_TILES, choose_positions, record_tiles
from recio._tools.sampling import map_id_names


def show(
    source: "Source | Batch",
    output: str | os.PathLike[str] | None = None,
    *,
    keys: Key | Iterable[Key] = (),
    classes: str | int | Iterable[str | int] = (),
    count: int = 24,
    crop: bool = False,
    seed: int = 0,
    exif: bool = True,
    background: Background = WHITE,
    value_range: ValueRange = None,
    font: str | os.PathLike[str] | None = None,
    force: bool = False,
) -> Image.Image:
    """Draws a contact sheet of a data set or of a Batch, with keys, labels, boxes, masks and the start of each meta.

        recio.show("train.rec", classes=["cat", "dog"])
        recio.show(next(iter(loader)))

    A batch may be of any layout, colour order, type, framework and device. A Loader's normalisation is undone; other
    floats are stretched to their range. Views stand side by side, and filler rows are left out.

    Args:
        source: A Batch, a Dataset, or what RecordFile takes.
        output: A .png to which the sheet is also written.
        keys: Shows the records with these .idx keys. Not for a batch.
        classes: Chooses among the records of these classes, by name or number. Not for a batch.
        count: How many records to choose at random, or how many of a batch's first rows to show. At most 600.
        crop: Shows the records through a random resized crop and flip. Not for a batch.
        seed: For the choice and the crop.
        exif: Turns a data set's images, with their boxes and maps, as their EXIF orientation says.
        background: The level or colour under its transparent pixels. None drops alpha.
        value_range: The (low, high) of its deep samples that become 0 and 255.
        font: A .ttf or .otf. Without one, letters that are not ASCII appear as escapes.
        force: Lets `output` replace a file.

    Returns:
        A Pillow image, which a notebook displays. Its `info["keys"]` lists the keys of what it shows.
    """
    if output is not None and Path(output).suffix.lower() != ".png":
        raise ValueError(f"the sheet's name must end in .png; got {Path(output)}")
    count, painter = whole_number("count", count, 1, MOST_TILES), Painter(font)
    wanted_keys, wanted_classes = _listed(keys), _listed(classes)
    if isinstance(source, Batch):
        if wanted_keys or wanted_classes or crop:
            raise ValueError("keys, classes and crop choose from a data set. Leave them out, or show loader.dataset.")
        dataset, tiles, side = origin_of(source).dataset, batch_tiles(source, count), 0
        shown = np.asarray(source.keys)[: len(tiles)].tolist()
    else:
        dataset = _opened(source)
        positions = choose_positions(dataset, wanted_keys, wanted_classes, count, seed)
        decoding = Decoding.checked(exif, background, value_range)
        tiles, side = record_tiles(dataset, positions, crop, seed, decoding), TILE_SIDE
        shown = list(map(dataset._catalog.key_at, positions))
    names = [] if dataset is None else dataset.classes or []
    id_names = map_id_names(dataset) if dataset is not None and any(tile.ids for tile in tiles) else []
    sheet = painter.sheet(tiles, names, id_names, side)
    sheet.info["keys"] = shown
    if output is not None:
        with OutputFiles() as outputs, explained(Path(output)):
            sheet.save(outputs.open(Path(output), replace=force), "PNG")
            outputs.commit()
    return sheet


def _listed(choice: str | int | Iterable[str | int]) -> list[str | int]:
    """One or several, as plain values."""
    items = choice if isinstance(choice, Iterable) and not isinstance(choice, str) else [choice]
    return [each if isinstance(each, str) else whole_number("a key or class", each, -(2**63)) for each in items]


def _opened(source: Source) -> Dataset:
    """Refuses the things that would pass for a list of paths."""
    if isinstance(source, Loader):
        raise TypeError("show takes a Batch or a data set, not a Loader. Pass next(iter(loader)) or loader.dataset.")
    first = source[0] if isinstance(source, list | tuple) and source else source
    if hasattr(first, "shape") or isinstance(first, Record):
        raise TypeError(
            f"show takes a whole Batch or a data set, and found {type(first).__name__}. Pass the batch before "
            "unpacking it, or the data set with keys=[...]."
        )
    return as_dataset(source)
