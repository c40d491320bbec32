"""recio show: a contact sheet of some records."""

import colorsys
import functools
import os
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from recio._arguments import whole_number
from recio._datasets.record_file import Record, RecordFile
from recio._datasets.segmentation import Ids
from recio._datasets.sources import Paths
from recio._errors import LocatedError, UnsuitableError
from recio._imaging.decode import decode
from recio._loader import Loader
from recio._order.orders import permuted
from recio._recordio.detection_labels import parse_objects, real_objects
from recio._storage.output_files import OutputFiles, explained
from recio._tools.sampling import count_extras, is_detection_set, is_multi_hot, sample_payloads
from recio.transforms import RandomHorizontalFlip, RandomResizedCrop

_TILE, _CAPTION, _GAP, _COLUMNS, _TEXT_SIZE = 160, 34, 8, 6, 12
_MOST_TILES = 600
_META_LINES, _LINE_HEIGHT = 2, _TEXT_SIZE + 3

Tile = tuple[Image.Image, NDArray[Any] | None]  # and its objects


def show(
    source: Paths,
    output: str | os.PathLike[str],
    *,
    keys: Sequence[str] = (),
    classes: Sequence[str] = (),
    count: int = 24,
    crop: bool = False,
    seed: int = 0,
    font: str | None = None,
    force: bool = False,
) -> int:
    """Draws a contact sheet of these keys, or of random records of these classes. `crop` shows what training sees."""
    dataset, path = RecordFile(source), Path(output)
    if path.suffix.lower() != ".png":
        raise ValueError(f"the sheet's name must end in .png; got {path}")
    positions = _choose(dataset, keys, classes, whole_number("count", count, 1, _MOST_TILES), seed)
    has_boxes = is_detection_set(dataset)
    columns = min(len(positions), _COLUMNS)
    has_meta = (
        count_extras(
            sample_payloads(lambda place: dataset._catalog.payload(positions[place]), len(positions), _MOST_TILES)
        )[1]
        > 0
    )
    row_height = _TILE + _CAPTION + has_meta * _META_LINES * _LINE_HEIGHT + _GAP
    size = (columns * (_TILE + _GAP) + _GAP, -(-len(positions) // columns) * row_height + _GAP)
    sheet = _Sheet(Image.new("RGB", size, "white"), font, dataset.classes or [])
    for place, position in enumerate(positions):
        corner = (_GAP + place % columns * (_TILE + _GAP), _GAP + place // columns * row_height)
        key = dataset._catalog.key_at(position)
        try:
            record = dataset[position]
            image, objects = (
                _cropped(dataset, position, record.segmentation, has_boxes, seed) if crop else _whole(record, has_boxes)
            )
        except LocatedError as error:
            sheet.draw(corner, Image.new("RGB", (_TILE, _TILE), "#fbd5d5"), None, f"key {key}", error.args[0])
            continue
        caption = (
            sheet.label_text(np.ravel(record.label)) if objects is None else f"objects: {len(real_objects(objects))}"
        )
        if record.segmentation is not None and objects is None:
            caption = "ids: " + " ".join(map(str, np.unique(record.segmentation)[:20].tolist()))
        sheet.draw(corner, image, objects, f"key {key}", caption, *_meta_lines(record.meta))
    with OutputFiles() as outputs, explained(path):
        sheet.image.save(outputs.open(path, replace=force), "PNG")
        outputs.commit()
    return len(positions)


def _choose(dataset: RecordFile, keys: Sequence[str], classes: Sequence[str], count: int, seed: int) -> list[int]:
    catalog, path = dataset._catalog, Path(dataset._catalog.name)
    if keys and classes:
        raise ValueError("choose either keys or classes")
    if keys:
        found = {
            key: catalog.positions_with(key)
            or (key.removeprefix("-").isdecimal() and catalog.positions_with(int(key)))
            or []
            for key in keys
        }
        if missing := [key for key, rows in found.items() if not rows]:
            raise UnsuitableError("no image has this key. An .idx lists the keys.", path, missing[0])
        return [row for rows in found.values() for row in rows][:_MOST_TILES]
    candidates = np.arange(len(dataset))
    if classes:
        numbers = {name: number for number, name in enumerate(dataset.classes or ())}
        wanted = {name: numbers.get(name, int(name) if name.isdecimal() else np.nan) for name in classes}
        for name in (name for name, number in wanted.items() if number not in dataset.labels):
            raise UnsuitableError(f"no image has the class {name!r}. Give a class's name or number.", path)
        candidates = np.flatnonzero(np.isin(dataset.labels, list(wanted.values())))
    return sorted(candidates[permuted(np.arange(min(count, len(candidates))), len(candidates), seed)].tolist())


def _color(number: float) -> tuple[int, ...]:
    return tuple(round(255 * part) for part in colorsys.hsv_to_rgb(number * 0.618 % 1, 0.9, 0.8))


def _tinted(ids: Ids | None, pixels: NDArray[np.uint8]) -> NDArray[np.uint8]:
    """The image with each id's colour mixed in. Id 0, usually the background, gets none."""
    if ids is None:
        return pixels
    if ids.shape != pixels.shape[:2]:
        raise UnsuitableError("the segmentation map has another size than the image. Run `recio check`.")
    colors = np.array([_color(number) for number in range(int(ids.max()) + 1)], np.uint8)
    return np.where(ids[..., None] > 0, pixels // 2 + colors[ids] // 2, pixels)


def _meta_lines(meta: dict[str, Any] | None) -> list[str]:
    """The first entries, with the name last, as a caption says more."""
    entries = sorted((meta or {}).items(), key=lambda entry: entry[0] == "name")
    return [f"{name}: {value}" for name, value in entries[:_META_LINES]]


def _whole(record: Record, has_boxes: bool) -> Tile:
    image = Image.fromarray(_tinted(record.segmentation, decode(record.data)))
    zoom = _TILE / max(image.size)
    image = image.resize((max(round(zoom * image.width), 1), max(round(zoom * image.height), 1)))
    return image, parse_objects(np.ravel(record.label)) if has_boxes else None


def _cropped(dataset: RecordFile, position: int, ids: Ids | None, has_boxes: bool, seed: int) -> Tile:
    tint = [] if ids is None else [functools.partial(_tinted, ids)]
    transform = [*tint, RandomResizedCrop(_TILE), RandomHorizontalFlip()]
    labels: Any = "boxes" if has_boxes else "vector"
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
    )
    return Image.fromarray(batch.images[0]), batch.labels[0, : batch.lengths[0]] if has_boxes else None


class _Sheet:
    def __init__(self, image: Image.Image, font: str | None, classes: list[str]) -> None:
        self.image, self._classes, self._escapes = image, classes, font is None
        self._pen = ImageDraw.Draw(image)
        try:
            self._font = ImageFont.truetype(font, _TEXT_SIZE) if font else ImageFont.load_default(_TEXT_SIZE)
        except OSError:
            raise ValueError(f"the font {font} cannot be read; give the path of a .ttf or .otf") from None

    def label_text(self, label: NDArray[Any]) -> str:
        if is_multi_hot(label, self._classes):
            return ", ".join(self._classes[number] for number in np.flatnonzero(label)[:20])
        names = [self._classes[int(label[0])]] if float(label[0]) in range(len(self._classes)) else []
        return " ".join(
            [*(f"{value:.8g}" if value % 1 == 0 else f"{value:.4g}" for value in label[:20].tolist()), *names]
        )

    def draw(self, corner: tuple[int, int], tile: Image.Image, objects: NDArray[Any] | None, *lines: str) -> None:
        pen = ImageDraw.Draw(tile)
        for row in () if objects is None else np.nan_to_num(real_objects(objects)):
            color = _color(float(row[0]))
            (left, top), (right, bottom) = np.sort(row[1:5].clip(0, 1).reshape(2, 2), axis=0) * (
                np.array(tile.size) - 1
            )
            pen.rectangle((left, top, right, bottom), outline=color, width=2)
            pen.text(
                (left + 4, top + 2),
                self._fitted(self.label_text(row[:1])),
                "white",
                self._font,
                stroke_width=2,
                stroke_fill=color,
            )
        self.image.paste(tile, (corner[0], corner[1] + _TILE - tile.height))
        for number, line in enumerate(lines):
            self._pen.text(
                (corner[0], corner[1] + _TILE + 3 + number * _LINE_HEIGHT), self._fitted(line), "black", self._font
            )

    def _fitted(self, text: str) -> str:
        """The built-in font has only ASCII, so other letters appear as escapes, not as empty boxes."""
        text = "".join(
            each if each.isprintable() and (each.isascii() or not self._escapes) else ascii(each)[1:-1]
            for each in text[:200]
        )
        while self._font.getlength(text) > _TILE:
            text = text.removesuffix("...")[:-1] + "..."
        return text
