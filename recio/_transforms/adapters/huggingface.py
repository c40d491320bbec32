"""Hugging Face's image processors that resize, crop, rescale and normalise.

There are a hundred, which change between versions and give one attribute several meanings. So each reading of a
processor's attributes is only a guess, until it gives the processor's own pixels on a few drawn images.
"""

import functools
import json
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from PIL import Image

from recio._codecs.decoding import Decoded
from recio._transforms import checks, core
from recio._transforms.adapters.reading import Arguments, UntranslatableError
from recio._transforms.adapters.tree import Node
from recio._transforms.calls import Call, Sample
from recio._transforms.form import Form
from recio._transforms.output import Output
from recio._transforms.pipeline import Pipeline, RenderError

_MOST_LEVELS_OFF = 2.5
_LEVIT_SHARE = 224 / 256
_confirmed: dict[tuple[type, str], tuple[core.Step, ...] | None] = {}


class ProcessorCall(Call):
    takes_arrays = False

    def __call__(self, image: Any, sample: Sample) -> Any:
        results = {name: np.asarray(rows[0]) for name, rows in self.step(image).items()}
        return results["pixel_values"] if results.keys() == {"pixel_values"} else results


def unfold(call: Call) -> list[Node]:
    """A processor with a tokeniser stands for its image processor."""
    return [ProcessorCall(getattr(call.step, "image_processor", call.step))]


def translate(family: str, name: str, arguments: Arguments, form: Form, call: Call) -> tuple[list[core.Step], Form]:
    processor = call.step
    arguments.ignore(*vars(processor))
    if form.conversions or form.channels != 3:
        raise UntranslatableError("it does not get an RGB image")
    if form.annotation and any(getattr(processor, each, False) for each in ("do_reduce_labels", "do_pad")):
        raise UntranslatableError("it changes the labels")
    after = form.as_floats(unit=1 / arguments["rescale_factor"] if arguments.get("do_rescale") else 1)
    if arguments.get("do_normalize"):
        after = after.normalized(arguments["image_mean"], arguments["image_std"])
    settings = type(processor), json.dumps(processor.to_dict(), default=repr)
    if settings not in _confirmed:
        _confirmed[settings] = next(filter(functools.partial(_agrees, call, after), _guesses(arguments)), None)
    if (steps := _confirmed[settings]) is None:
        raise UntranslatableError("it does more than resize, crop, rescale and normalise")
    return list(steps), replace(after, is_tensor=True, is_closed=True)


def _guesses(arguments: Arguments) -> Iterator[tuple[core.Step, ...]]:
    size, crop = (
        {name: value for name, value in dict(arguments.get(attribute) or {}).items() if value}
        if arguments.get(flag)
        else {}
        for attribute, flag in (("size", "do_resize"), ("crop_size", "do_center_crop"))
    )
    filtering = checks.interpolation(arguments["resample"]) if size else "", True
    frames: list[tuple[int, int] | None] = [(crop["width"], crop["height"])] if crop else [None]
    resizes: list[core.Step | None] = [] if size else [None]
    if size.keys() == {"height", "width"}:
        resizes = [core.Resize(size["width"], size["height"], *filtering)]
    elif size.keys() == {"shortest_edge"}:
        side, share = size["shortest_edge"], arguments.get("crop_pct") or _LEVIT_SHARE
        resizes = [core.ResizeShorter(each, 0, *filtering) for each in (side, int(side / share))]
        resizes.append(core.Resize(side, side, *filtering))
        frames.append((side, side))
    for frame in frames:
        for resize in resizes:
            for rounds_up in (False, True) if frame else (False,):
                cut = [core.PadTo(*frame, rounds_up=rounds_up), core.CenterCut(*frame)] if frame else []
                yield *filter(None, [resize]), *cut


def _agrees(call: Call, form: Form, steps: tuple[core.Step, ...]) -> bool:
    pipeline = Pipeline((Output(steps, layout="NCHW"),))
    for width, height in (301, 170), (93, 212), (640, 481):
        across, down = np.meshgrid(np.arange(width), np.arange(height))
        waves = [np.sin(across / period) * np.cos(down / (9 - period)) for period in (2, 3, 5)]
        pixels = (128 + 100 * np.dstack(waves)).astype(np.uint8)
        try:
            [ours], theirs = pipeline.render(Decoded(pixels)), call(Image.fromarray(pixels), Sample(0, None))
        except RenderError:
            return False
        if np.shape(theirs) != ours.shape:
            return False
        levels = np.moveaxis(theirs, 0, -1) * form.unit - form.bias
        if np.abs(levels - np.moveaxis(ours, 0, -1)).max() > _MOST_LEVELS_OFF:
            return False
    return True
