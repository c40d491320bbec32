"""From a user's transform to a Pipeline."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from recio._arguments import one_of
from recio._imaging import foreign, routes
from recio._imaging.callables import ChosenStage, Stage, UserStage
from recio._imaging.listing import label
from recio._imaging.output import COLORS, ELEMENT_TYPES, Output
from recio._imaging.pipeline import Listed, Pipeline
from recio._imaging.routes import Part
from recio._steps import core, programs
from recio._steps.base import NativeTransform, Transform
from recio._steps.effects import RandomErasing
from recio._steps.normalize import Normalize
from recio._steps.wrappers import RandomApply, RandomChoice, Views
from recio._translation.form import FULL, Form
from recio._translation.reading import UntranslatableError, is_foreign
from recio._translation.translate import held_in_sequence, translate


def compile_pipeline(
    transform: object,
    color: str,
    layout: str,
    dtype: DTypeLike | None,
    exif: bool,
    moves_boxes: bool = False,
    try_out: Callable[[Pipeline], object] | None = None,
) -> Pipeline:
    """`try_out` runs a pipeline on an image of the user's. Only that tells what an unknown step gives."""
    one_of("color", color, COLORS)
    one_of("layout", layout, ("NCHW", "NHWC"))
    compiler = _Compiler(color, layout, _element_type(dtype), exif, moves_boxes, try_out)
    pipeline = compiler.compile(transform)
    if compiler.slow_steps:
        warnings.warn(
            f"these steps run in Python, which is slower and draws from their library's own generator: "
            f"{'; '.join(dict.fromkeys(compiler.slow_steps))}. describe() shows where each step runs.",
            stacklevel=3,
        )
    return pipeline


class _Item(NamedTuple):
    step: Any
    is_foreign: bool  # it is another library's, or stands in its Compose


def _flatten(steps: Iterable[object], within_foreign: bool = False) -> Iterator[_Item]:
    for step in steps:
        if isinstance(step, list | tuple):
            yield from _flatten(step)
        elif (within_foreign or is_foreign(step)) and (held := held_in_sequence(step)) is not None:
            yield from _flatten(held, within_foreign=True)
        else:
            yield _Item(step, not isinstance(step, Transform) and (within_foreign or is_foreign(step)))


def _items(transform: object) -> list[_Item]:
    return list(_flatten([] if transform is None else transform if isinstance(transform, Iterable) else [transform]))


@dataclass
class _Way:
    """A list, as far as it has been read."""

    form: Form
    before: Sequence[Part] = ()  # of the lists that this one stands in or follows
    depth: int = 0
    is_optional: bool = False  # chance decides on it, so it may not change the form
    parts: list[Part] = field(default_factory=list)
    ends_with_own: bool = False  # recio's Normalize or erasing of floats, which Python cannot repeat
    finisher: foreign.Finisher | None = None
    finished_shape: tuple[int, ...] = ()

    def branch(self, is_optional: bool) -> "_Way":
        return _Way(
            self.form, [*self.before, *self.parts], self.depth + 1, is_optional, ends_with_own=self.ends_with_own
        )


class _Compiler:
    """It works in RGB, and channels are swapped last. So colours that recio's steps give in BGR are turned round."""

    def __init__(
        self,
        color: str,
        layout: str,
        element_type: str | None,
        exif: bool,
        moves_boxes: bool,
        try_out: Callable[[Pipeline], object] | None,
    ) -> None:
        self._color, self._layout, self._element_type, self._exif = color, layout, element_type, exif
        self._moves_boxes, self._try_out = moves_boxes, try_out
        self._channels = 1 if color == "gray" else 3
        self._listing: list[Listed] = []
        self.slow_steps: list[str] = []

    def compile(self, transform: object) -> Pipeline:
        items, way = _items(transform), _Way(Form(self._channels))
        if not items or not isinstance(views := items[-1].step, Views):
            output = self._output(self._read(items, way), self._channels)
            return Pipeline((output,), self._exif, listing=tuple(self._listing))
        if self._read(items[:-1], way).finisher or way.form.is_final:
            raise ValueError(
                "the steps before T.Views must give an image of bytes. Move Normalize and its like into each view."
            )
        self._check_boxes(way.parts)
        outputs = []
        for number, view in enumerate(views.views):
            self._list(f"view {number}", "", way)
            own = self._read(_items(view), way.branch(is_optional=False))
            if self._moves_boxes and _moves(own.parts):
                raise ValueError('with labels="boxes", crops, flips and resizes must come before T.Views')
            outputs.append(self._output(own, way.form.channels))
        shared = replace(routes.route(way.parts, self._channels), layout="NCHW") if way.parts else None
        return Pipeline(tuple(outputs), self._exif, True, shared, tuple(self._listing))

    def _read(self, items: Sequence[_Item], way: _Way) -> _Way:
        index = 0
        while index < len(items):
            step, expects_pillow = items[index]
            if isinstance(step, type) or not (isinstance(step, Transform) or callable(step)):
                raise TypeError(
                    f"transform must be a list of steps from recio.transforms or callables, but holds {step!r}"
                )
            if expects_pillow or (way.form.conversions and not isinstance(step, Transform)):
                index += self._read_foreign(items[index:], way)
            else:
                self._read_own(step, way)
                index += 1
        return way

    def _read_own(self, step: Any, way: _Way) -> None:
        form = way.form
        if isinstance(step, Views):
            raise ValueError("T.Views must be the last step of the whole list. Move what follows it into each view.")
        if isinstance(step, RandomErasing) and form.is_float:
            self._convert(step, form.erased([self._in_rgb(step._step_on_floats())]), way)
            way.ends_with_own = True
        elif form.is_final or (form.is_float and not isinstance(step, Normalize | NativeTransform)):
            raise ValueError(f"Normalize must be the last step, except for RandomErasing, but {label(step)} follows it")
        elif isinstance(step, Normalize):
            mean, std = (values[::-1] if self._color == "bgr" else values for values in (step.mean, step.std))
            floats = form.as_floats(form.element_type if form.is_float else "float32", FULL)
            self._convert(step, floats.normalized(mean, std), way)
            way.ends_with_own = True
        elif isinstance(step, NativeTransform):
            self._add_steps(step, list(map(self._in_rgb, step._core_steps())), way)
        elif isinstance(step, RandomApply | RandomChoice):
            self._read_chance(step, way)
        else:
            self._list(label(step), "Python", way)
            self._add_stage(UserStage(step, keeps_size=self._moves_boxes), way)

    def _read_chance(self, step: RandomApply | RandomChoice, way: _Way) -> None:
        self._list(f"{type(step).__name__}(p={step.p})", "", way)
        lists = [step.transforms] if isinstance(step, RandomApply) else [[each] for each in step.transforms]
        held = [self._read(_items(each), way.branch(is_optional=True)).parts for each in lists]
        if not any(part.stage for parts in held for part in parts):
            steps = [[each for part in parts for each in part.steps] for parts in held]
            chanced = (
                programs.optional(steps[0], step.p) if isinstance(step, RandomApply) else programs.choice(steps, step.p)
            )
            way.parts.append(Part(way.form.channels, way.form.channels, chanced))
            return
        if self._moves_boxes and any(map(_moves, held)):
            raise ValueError(_BOXES_AROUND_CALLABLES)
        if isinstance(step, RandomApply):
            self._add_stage(routes.stages(held[0], step.p), way)
        else:
            self._add_stage(ChosenStage(list(map(routes.stages, held)), step.p), way)

    def _read_foreign(self, items: Sequence[_Item], way: _Way) -> int:
        """Returns how many of the items it has dealt with."""
        step = items[0].step
        try:
            steps, form = translate(step, way.form)
        except UntranslatableError as reason:
            self.slow_steps.append(f"{label(step).partition('(')[0]} ({reason})")
            return self._run_in_python(items, way)
        if steps or form == way.form:
            self._add_steps(step, steps, way)
        else:
            self._convert(step, form, way)
        return 1

    def _run_in_python(self, items: Sequence[_Item], way: _Way) -> int:
        name = label(items[0].step)
        if way.ends_with_own:
            raise ValueError(f"Normalize must be the last step, except for RandomErasing, but {name} follows it")
        if self._moves_boxes:
            raise ValueError(f"boxes cannot follow {name}. If it moves no pixels, wrap it in T.PIL(...).")
        own = next((index for index, item in enumerate(items) if isinstance(item.step, Transform)), len(items))
        trial = foreign.Trial(way.form, [item.step for item in items[:own]])
        tried = Part(way.form.channels, way.form.channels, stage=UserStage(trial, keeps_size=False))
        assert self._try_out
        self._try_out(Pipeline((routes.route([*way.before, *way.parts, tried], self._channels),), self._exif))
        steps = trial.steps[: trial.detour_length or None]
        if trial.detour_length:
            self._add_stage(UserStage(foreign.Detour(way.form, steps), keeps_size=False), way)
        elif own < len(items) or way.is_optional:
            problem = (
                f"{label(items[own].step)} cannot follow it" if own < len(items) else "it cannot be left to chance"
            )
            raise ValueError(
                f"{name} does not give back an image of bytes, so {problem}. Use torchvision's steps there."
            )
        else:
            self._finish_in_python(trial, way)
        for step in steps:
            self._list(label(step), "Python", way)
        return len(steps)

    def _finish_in_python(self, trial: foreign.Trial, way: _Way) -> None:
        element_type = self._element_type or str(foreign.as_tensor(trial.result).dtype).removeprefix("torch.")
        way.finisher = foreign.Finisher([*way.form.conversions, *trial.steps], self._color, self._layout, element_type)
        way.finished_shape = way.finisher.arrange(trial.result).shape
        for index in reversed(range(len(self._listing))):  # the conversions are now Python's too
            if self._listing[index].depth < way.depth:
                break
            if self._listing[index].place == "output":
                self._listing[index] = self._listing[index]._replace(place="Python")

    def _add_steps(self, step: object, steps: programs.Program, way: _Way) -> None:
        if self._moves_boxes and any(isinstance(each, core.Warps) for each in steps):
            raise ValueError(f'boxes cannot follow the warps of {label(step)}. Leave it out with labels="boxes".')
        self._list(label(step), "C", way)
        before = way.form.channels
        for each, _ in programs.blocks(steps):
            if isinstance(each, core.Grayscale) and each.channels and not way.is_optional:
                way.form = replace(way.form, channels=each.channels)
        way.parts.append(Part(before, way.form.channels, steps))

    def _add_stage(self, stage: Stage, way: _Way) -> None:
        way.parts.append(Part(way.form.channels, way.form.channels, stage=stage))

    def _convert(self, step: object, form: Form, way: _Way) -> None:
        if way.is_optional:
            raise ValueError(f"{type(step).__name__} cannot be inside RandomApply or RandomChoice")
        self._list(label(step), "output" if form.is_float else "C", way)
        if form.channels != way.form.channels:
            way.parts.append(Part(way.form.channels, form.channels))
        way.form = form

    def _output(self, way: _Way, channels: int) -> Output:
        self._check_boxes(way.parts)
        output = replace(routes.route(way.parts, channels, bool(way.finisher)), layout=self._layout)
        if way.finisher:
            output = replace(output, finisher=way.finisher, finished_shape=way.finished_shape)
            return replace(output, element_type=way.finisher.element_type)
        form, order = way.form, -1 if self._color == "bgr" and output.channels == 3 else 1
        if self._element_type == "uint8" and form.is_float:
            raise ValueError('Normalize and ToTensor give fractions, which dtype="uint8" cannot hold. Leave dtype out.')
        return replace(
            output,
            steps=routes.checked_length([*output.steps, *map(self._in_rgb, form.erasures)]),
            color="bgr" if order < 0 else output.color,
            element_type=self._element_type or form.element_type,
            scale=tuple(1 / unit for unit in form.unit)[::order],
            bias=form.bias[::order],
        )

    def _check_boxes(self, parts: Sequence[Part]) -> None:
        in_python = [index for index, part in enumerate(parts) if part.stage]
        if self._moves_boxes and in_python and _moves(parts[in_python[0] : in_python[-1]]):
            raise ValueError(_BOXES_AROUND_CALLABLES)

    def _in_rgb(self, step: core.Step) -> core.Step:
        """Turning a colour round is its own inverse."""
        colors = {name: getattr(step, name)[::-1] for name in ("fill", "values") if hasattr(step, name)}
        return replace(step, **colors) if self._color == "bgr" else step

    def _list(self, text: str, place: str, way: _Way) -> None:
        self._listing.append(Listed(text, place, way.depth))


_BOXES_AROUND_CALLABLES = 'with labels="boxes", put crops, flips and resizes before or after all callables'


def _moves(parts: Sequence[Part]) -> bool:
    return any(isinstance(step, core.Moves) for part in parts for step in part.steps)


def _element_type(dtype: DTypeLike | None) -> str | None:
    if dtype is None:
        return None
    is_named = isinstance(dtype, str) or type(dtype).__module__ == "torch"
    return one_of("dtype", str(dtype).removeprefix("torch.") if is_named else np.dtype(dtype).name, ELEMENT_TYPES)
