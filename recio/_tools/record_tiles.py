"""The part of `recio show` that chooses records of a data set, and makes their tiles."""

from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image

from recio._codecs.decoding import Decoding
from recio._codecs.pillow_codec import describe_image
from recio._data.dataset import Dataset
from recio._data.headers import upright_map, upright_objects
from recio._data.segmentation import Ids
from recio._drawing.captions import ids_text, label_text, meta_lines, objects_text
from recio._drawing.tiles import TILE_SIDE, Tile, failed_tile, scaled, tinted
from recio._errors import Key, LocatedError, UnsuitableError
from recio._loader import Loader
from recio._order.orders import permuted
from recio._order.seeds import checked_seed
from recio._recordio.detection_labels import parse_objects
from recio._tools.sampling import is_detection_set
from recio._transforms.decode import decode
from recio.transforms import RandomHorizontalFlip, RandomResizedCrop

MOST_TILES = 600


def choose_positions(dataset: Dataset, keys: list[Key], classes: list[str | int], count: int, seed: int) -> list[int]:
    """Those of these keys, or else random ones of these classes. Text that names nothing may be a number."""
    catalog, path = dataset._catalog, dataset._catalog.parts[0].path
    if keys and classes:
        raise ValueError("choose either keys or classes")
    if keys:
        found = {key: catalog.positions_with(key) or catalog.positions_with(_as_number(key)) for key in keys}
        if missing := [key for key, rows in found.items() if not rows]:
            raise UnsuitableError("no image has this key. An .idx lists the keys.", path, missing[0])
        return [row for rows in found.values() for row in rows][:MOST_TILES]
    candidates = np.arange(len(dataset))
    if classes:
        numbers: dict[str | int, int] = {name: number for number, name in enumerate(dataset.classes or ())}
        wanted = {name: numbers.get(name, _as_number(name)) for name in classes}
        if missing := [name for name, each in wanted.items() if isinstance(each, str) or each not in dataset.labels]:
            raise UnsuitableError(f"no image has the class {missing[0]!r}. Give a class's name or number.", path)
        candidates = np.flatnonzero(np.isin(dataset.labels, list(wanted.values())))
    places = permuted(np.arange(min(count, len(candidates))), len(candidates), checked_seed(seed))
    return sorted(candidates[places].tolist())


def _as_number(name: str | int) -> str | int:
    return int(name) if isinstance(name, str) and name.removeprefix("-").isdecimal() else name


def record_tiles(dataset: Dataset, positions: list[int], crop: bool, seed: int, decoding: Decoding) -> list[Tile]:
    """A record that cannot be read or decoded gets a tile that says why."""
    has_boxes, tiles = is_detection_set(dataset), []
    for position in positions:
        try:
            tiles.append(_tile(dataset, position, has_boxes, crop, seed, decoding))
        except LocatedError as error:
            tiles.append(failed_tile(dataset._catalog.key_at(position), error.args[0]))
    return tiles


def _tile(dataset: Dataset, position: int, has_boxes: bool, crop: bool, seed: int, decoding: Decoding) -> Tile:
    record = dataset[position]
    label = np.ravel(record.label)
    orientation = describe_image(record.data)[2] if decoding.exif else 1
    id_map = None if record.segmentation is None else upright_map(record.segmentation, orientation)
    if crop:
        image, objects = _cropped(dataset, position, id_map, has_boxes, seed, decoding)
    else:
        pixels = decode(record.data, **decoding.arguments())
        image = scaled(pixels, id_map, TILE_SIDE / max(pixels.shape[:2]), is_smooth=True)
        if (objects := parse_objects(label) if has_boxes else None) is not None:
            objects = upright_objects(objects[:, :5], orientation)
    ids = [] if record.segmentation is None else np.unique(record.segmentation).tolist()
    if dataset._labelling.kind in ("none", "paired"):
        caption = ""
    elif objects is not None:
        caption = objects_text(objects)
    else:
        caption = ids_text(ids) if ids else label_text(label, dataset.classes or ())
    views = [image]
    if record.paired and not crop:
        second = upright_map(decode(record.paired, **replace(decoding, exif=False).arguments()), orientation)
        views.append(scaled(second, None, TILE_SIDE / max(second.shape[:2]), is_smooth=True))
    return Tile(views, [f"key {record.key}", caption, *meta_lines(record.meta)], objects, ids)


def _cropped(
    dataset: Dataset, position: int, ids: Ids | None, has_boxes: bool, seed: int, decoding: Decoding
) -> tuple[Image.Image, NDArray[Any] | None]:
    """The image through the training crop and flip, and its objects."""

    def tint(image: NDArray[np.uint8], boxes: NDArray[np.float32] | None = None) -> Any:
        image = image if ids is None else tinted(ids, image)
        return image if boxes is None else (image, boxes)

    transform = [tint, RandomResizedCrop(TILE_SIDE), RandomHorizontalFlip()]
    labels: Any = "boxes" if has_boxes else None if dataset._labelling.lacks_labels else "vector"
    [batch] = Loader(
        dataset,
        1,
        transform=transform,
        sampler=[position],
        seed=seed,
        shard=(0, 1),
        labels=labels,
        layout="NHWC",
        threads=1,
        **decoding.arguments(),
    )
    return Image.fromarray(batch.images[0]), batch.labels[0, : batch.lengths[0]] if has_boxes else None
