"""Drawing tiles as a contact sheet: a grid of images with their boxes and captions, and a legend of their maps' ids."""

import os
import textwrap
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageDraw, ImageFont

from recio._drawing.captions import META_LINES, label_text
from recio._drawing.tiles import TILE_SIDE, Tile, color_of, is_ignored
from recio._recordio.detection_labels import real_objects

_GAP, _VIEW_GAP, _TEXT_SIZE, _LINE_HEIGHT = 8, 2, 12, 15
_LABEL_LINES = 2  # the key and the label
_MOST_COLUMNS, _MOST_WIDTH = 6, 1400
_MOST_LEGEND_IDS = 60
_PROBLEM_LETTERS = 24  # in a line across a tile


class Painter:
    """Draws sheets in one font. Text is only ever drawn letter by letter, whatever it holds."""

    def __init__(self, font: str | os.PathLike[str] | None = None) -> None:
        self._escapes = font is None
        try:
            self._font = ImageFont.truetype(os.fspath(font), _TEXT_SIZE) if font else ImageFont.load_default(_TEXT_SIZE)
        except OSError:
            raise ValueError(f"the font {font} cannot be read; give the path of a .ttf or .otf") from None

    def sheet(
        self, tiles: Sequence[Tile], classes: Sequence[str] = (), id_names: Sequence[str] = (), side: int = 0
    ) -> Image.Image:
        """`classes` name the boxes. Each tile gets the room of the largest, and at least a square of this `side`."""
        width = max(TILE_SIDE, side, *(sum(view.width + _VIEW_GAP for view in t.views) - _VIEW_GAP for t in tiles))
        height = max(side, *(view.height for tile in tiles for view in tile.views))
        lines = _LABEL_LINES + META_LINES * any(len(tile.lines) > _LABEL_LINES for tile in tiles)
        across, down = width + _GAP, height + 4 + lines * _LINE_HEIGHT + _GAP
        columns = min(len(tiles), _MOST_COLUMNS, max(_MOST_WIDTH // across, 1))
        size = columns * across + _GAP, -(-len(tiles) // columns) * down + _GAP
        legend = self._legend({id for tile in tiles for id in tile.ids}, id_names, size[0])
        sheet = Image.new("RGB", (size[0], size[1] + legend.height), "white")
        sheet.paste(legend, (0, size[1]))
        pen = ImageDraw.Draw(sheet)
        for place, tile in enumerate(tiles):
            left, bottom = _GAP + place % columns * across, _GAP + place // columns * down + height
            for number, line in enumerate(tile.lines):
                pen.text((left, bottom + 3 + number * _LINE_HEIGHT), self._fitted(line, width), "black", self._font)
            for view in tile.views:
                sheet.paste(self._marked(view, tile, classes), (left, bottom - view.height))
                left += view.width + _VIEW_GAP
        return sheet

    def _marked(self, view: Image.Image, tile: Tile, classes: Sequence[str]) -> Image.Image:
        """A copy with the boxes, or with the reason why there is no image."""
        pen = ImageDraw.Draw(view := view.copy())
        for row in () if tile.objects is None else np.nan_to_num(real_objects(tile.objects)):
            self._draw_box(pen, view.size, row, label_text(row[:1], classes))
        for number, line in enumerate(textwrap.wrap(tile.problem, _PROBLEM_LETTERS)):
            pen.text((4, 4 + number * _LINE_HEIGHT), self._fitted(line, view.width - 4), "black", self._font)
        return view

    def _draw_box(self, pen: ImageDraw.ImageDraw, size: tuple[int, int], row: NDArray[Any], name: str) -> None:
        color = color_of(float(row[0]))
        (left, top), (right, bottom) = np.sort(row[1:5].clip(0, 1).reshape(2, 2), axis=0) * (np.array(size) - 1)
        pen.rectangle((left, top, right, bottom), outline=color, width=2)
        name = self._fitted(name, TILE_SIDE)
        pen.text((left + 4, top + 2), name, "white", self._font, stroke_width=2, stroke_fill=color)

    def _legend(self, ids: set[int], names: Sequence[str], width: int) -> Image.Image:
        """A swatch and a name for each id that has a tint. Without any it has no height."""
        shown = sorted(id for id in ids if id and not is_ignored(id))
        entries = [(color_of(id), label_text(np.array([id]), names)) for id in shown[:_MOST_LEGEND_IDS]]
        entries += [((255, 255, 255), "ignored")] * any(map(is_ignored, ids))
        legend = Image.new("RGB", (width, (len(entries) + 1) * _LINE_HEIGHT + _GAP), "white")
        pen, left, top = ImageDraw.Draw(legend), _GAP, 0
        more = [(None, f"and {len(shown) - _MOST_LEGEND_IDS:,} more")] * (len(shown) > _MOST_LEGEND_IDS)
        for color, text in [*entries, *more]:
            text = self._fitted(text, TILE_SIDE - _LINE_HEIGHT)
            length = _LINE_HEIGHT + round(self._font.getlength(text))
            if left + length > width - _GAP:
                left, top = _GAP, top + _LINE_HEIGHT
            if color:
                pen.rectangle((left, top + 2, left + 10, top + 12), color, "gray")
            pen.text((left + _LINE_HEIGHT, top), text, "black", self._font)
            left += length + 2 * _GAP
        return legend.crop((0, 0, width, top + _LINE_HEIGHT + _GAP if entries else 0))

    def _fitted(self, text: str, width: int) -> str:
        """The built-in font has only ASCII, so other letters appear as escapes, not as empty boxes."""
        text = "".join(
            each if each.isprintable() and (each.isascii() or not self._escapes) else ascii(each)[1:-1]
            for each in text[:200]
        )
        while self._font.getlength(text) > width:
            text = text.removesuffix("...")[:-1] + "..."
        return text
