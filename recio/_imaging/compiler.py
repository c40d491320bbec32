"""From a user's transform to a Pipeline."""

import warnings
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field, replace
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from recio._arguments import one_of
from recio._imaging import foreign, routes
from recio._imaging.annotation import NAMES as ANNOTATION_NAMES
from recio._imaging.callables import ChosenStage, Stage, UserStage, parameters_of
from recio._imaging.decoding import Decoding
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
    decoding: Decoding,
    try_out: Callable[[Pipeline], object] | None = None,
    annotation: str = "",
    map_fill: int | None = None,
) -> Pipeline:
    """`try_out` runs a pipeline on an image of the user's. Only that tells what an unknown step gives.

    `annotation` is "boxes" or "segmentation" if those are to follow the image.
    """
    one_of("color", color, COLORS)
    one_of("layout", layout, ("NCHW", "NHWC"))
    compiler = _Compiler(color, layout, _element_type(dtype), decoding, annotation, try_out)
    pipeline = compiler.compile(transform, map_fill)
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
        decoding: Decoding,
        annotation: str,
        try_out: Callable[[Pipeline], object] | None,
    ) -> None:
        self._color, self._layout, self._element_type, self._decoding = color, layout, element_type, decoding
        self._annotation, self._try_out = annotation, try_out
        self._channels = 1 if color == "gray" else 3
        self._listing: list[Listed] = []
        self.slow_steps: list[str] = []

    def compile(self, transform: object, map_fill: int | None) -> Pipeline:
        items, way = _items(transform), _Way(Form(self._channels, map_fill=map_fill))
        if not items or not isinstance(views := items[-1].step, Views):
            output = self._output(self._read(items, way), self._channels)
            return Pipeline((output,), self._decoding, listing=tuple(self._listing))
        if self._read(items[:-1], way).finisher or way.form.is_final:
            raise ValueError(
                "the steps before T.Views must give an image of bytes. Move Normalize and its like into each view."
            )
        outputs = []
        for number, view in enumerate(views.views):
            self._list(f"view {number}", "", way)
            own = self._read(_items(view), way.branch(is_optional=False))
            if self._annotation and routes.moves(own.parts):
                raise ValueError(
                    f'with labels="{self._annotation}", steps that move pixels or take the labels must come before '
                    "T.Views, as a batch has one set of labels"
                )
            outputs.append(self._output(own, way.form.channels))
        shared = replace(routes.route(way.parts, self._channels), layout="NCHW") if way.parts else None
        return Pipeline(tuple(outputs), self._decoding, True, shared, tuple(self._listing))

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
            self._add_callable(step, way)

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
        moves = any(map(routes.moves, held))
        if isinstance(step, RandomApply):
            self._add_stage(routes.stages(held[0], step.p), way, moves)
        else:
            self._add_stage(ChosenStage(list(map(routes.stages, held)), step.p), way, moves)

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
        if self._annotation:
            self._add_callable(self._detour_with_labels(items[0].step, way), way)
            self._list(name, "Python", way)
            return 1
        own = next((index for index, item in enumerate(items) if isinstance(item.step, Transform)), len(items))
        trial = foreign.Trial(way.form, [item.step for item in items[:own]])
        tried = Part(way.form.channels, way.form.channels, stage=UserStage(trial))
        assert self._try_out
        self._try_out(Pipeline((routes.route([*way.before, *way.parts, tried], self._channels),), self._decoding))
        steps = trial.steps[: trial.detour_length or None]
        if trial.detour_length:
            self._add_callable(foreign.Detour(way.form, steps), way)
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

    def _detour_with_labels(self, step: Any, way: _Way) -> foreign.Detour:
        cannot = f'labels="{self._annotation}" cannot follow {label(step)}'
        if not foreign.takes_targets(step):
            raise ValueError(
                f"{cannot}. If it moves no pixels, wrap it in T.PIL(...). Otherwise use torchvision's v2, or a "
                f"function that takes `{self._annotation}`."
            )
        if way.form.is_float:
            raise ValueError(f"{cannot} on floats. Move it before ToDtype or ToTensor.")
        return (foreign.BoxesDetour if self._annotation == "boxes" else foreign.MapDetour)(way.form, [step])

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
        if self._annotation != "boxes" and any(isinstance(each, core.IouCrop) for each in steps):
            raise ValueError('RandomIoUCrop chooses its crop by the boxes, so it needs a Loader with labels="boxes"')
        self._list(label(step), "C", way)
        before = way.form.channels
        for each, _ in programs.blocks(steps):
            if isinstance(each, core.Grayscale) and each.channels and not way.is_optional:
                way.form = replace(way.form, channels=each.channels)
        way.parts.append(Part(before, way.form.channels, steps))

    def _add_callable(self, function: Callable[..., Any], way: _Way) -> None:
        for name, parameter in list(parameters_of(function).items())[1:]:
            if name in ANNOTATION_NAMES and name != self._annotation and parameter.default is parameter.empty:
                raise ValueError(f'{label(function)} takes `{name}`, so it needs a Loader with labels="{name}"')
        stage = UserStage(function, self._annotation)
        self._add_stage(stage, way, bool(stage.annotation_name))

    def _add_stage(self, stage: Stage, way: _Way, moves: bool) -> None:
        way.parts.append(Part(way.form.channels, way.form.channels, stage=stage, stage_moves=moves))

    def _convert(self, step: object, form: Form, way: _Way) -> None:
        if way.is_optional:
            raise ValueError(f"{type(step).__name__} cannot be inside RandomApply or RandomChoice")
        self._list(label(step), "output" if form.is_float else "C", way)
        if form.channels != way.form.channels:
            way.parts.append(Part(way.form.channels, form.channels))
        way.form = form

    def _output(self, way: _Way, channels: int) -> Output:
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

    def _in_rgb(self, step: core.Step) -> core.Step:
        """Turning a colour round is its own inverse."""
        colors = {name: getattr(step, name)[::-1] for name in ("fill", "values") if hasattr(step, name)}
        return replace(step, **colors) if self._color == "bgr" else step

    def _list(self, text: str, place: str, way: _Way) -> None:
        self._listing.append(Listed(text, place, way.depth))


def _element_type(dtype: DTypeLike | None) -> str | None:
    if dtype is None:
        return None
    is_named = isinstance(dtype, str) or type(dtype).__module__ == "torch"
    return one_of("dtype", str(dtype).removeprefix("torch.") if is_named else np.dtype(dtype).name, ELEMENT_TYPES)
