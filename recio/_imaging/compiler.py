"""From a user's transform list to a Pipeline."""

import itertools
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import DTypeLike, NDArray

from recio import _native
from recio._arguments import one_of
from recio._imaging.callables import NativeStage, Stage, Stages, UserStage
from recio._imaging.output import COLORS, ELEMENT_TYPES, Output
from recio._imaging.pipeline import Pipeline
from recio._steps import core
from recio._steps.base import NativeTransform
from recio._steps.effects import RandomErasing
from recio._steps.normalize import Normalize
from recio._steps.wrappers import RandomApply


def compile_pipeline(
    transform: object, color: str, layout: str, dtype: DTypeLike | None, exif: bool, moves_boxes: bool = False
) -> Pipeline:
    _refuse_foreign(transform)
    given = [] if transform is None else list(transform) if isinstance(transform, Iterable) else [transform]
    split = next((index for index, step in enumerate(given) if isinstance(step, Normalize)), len(given))
    pipeline = _Compiler(one_of("color", color, COLORS), moves_boxes).compile(given[:split])
    output = replace(
        pipeline.outputs[0],
        color=color,
        layout=one_of("layout", layout, ("NCHW", "NHWC")),
        element_type=_element_type(dtype, split < len(given)),
    )
    if split < len(given):
        output = _normalized(output, given[split], given[split + 1 :])
    return replace(pipeline, outputs=(output,), exif=exif)


@dataclass(frozen=True)
class _Compiler:
    color: str
    moves_boxes: bool

    def compile(self, given: list[object]) -> Pipeline:
        in_python = [index for index, step in enumerate(given) if not _is_native(step)]
        if not in_python:
            return Pipeline((self._output(given),))
        first, end = in_python[0], in_python[-1] + 1
        head, callables = self._output(given[:first]), Stages(self._stages(given[first:end]))
        return Pipeline((self._output(given[end:]),), head=head, callables=callables)

    def _output(self, given: Iterable[object]) -> Output:
        """Channels are swapped last, so this works in RGB, and colours given in BGR are turned round."""
        steps = _checked_length([step for each in given for step in _core_steps(each)])
        return Output(tuple(map(_fill_reversed, steps))) if self.color == "bgr" else Output(steps, self.color)

    def _stages(self, given: list[object]) -> list[Stage]:
        stages: list[Stage] = []
        for is_native, group in itertools.groupby(given, _is_native):
            if is_native:
                output = self._output(group)
                if self.moves_boxes and any(isinstance(step, core.Moves) for step in output.steps):
                    raise ValueError('with labels="boxes", put crops, flips and resizes before or after all callables')
                stages.append(NativeStage(Pipeline((output,))))
            else:
                stages += map(self._python_stage, group)
        return stages

    def _python_stage(self, step: object) -> Stage:
        if isinstance(step, RandomApply):
            return Stages(self._stages(step.transforms), step.p)
        if isinstance(step, Normalize):
            raise ValueError("Normalize cannot be inside RandomApply")
        _refuse_foreign(step)
        if isinstance(step, type) or not callable(step):
            raise TypeError(f"transform must be a list of steps from recio.transforms or callables, but holds {step!r}")
        return UserStage(step, keeps_size=self.moves_boxes)


def _fill_reversed(step: core.Step) -> core.Step:
    return replace(step, fill=step.fill[::-1]) if isinstance(step, core.Pad | core.PadIfNeeded | core.Erase) else step


def _is_native(step: object) -> bool:
    return all(map(_is_native, step.transforms)) if isinstance(step, RandomApply) else isinstance(step, NativeTransform)


def _core_steps(step: object) -> list[core.Step]:
    if isinstance(step, RandomApply):
        inner = [native for each in step.transforms for native in _core_steps(each)]
        return [core.Apply(len(inner), probability=step.p), *inner] if inner else []
    assert isinstance(step, NativeTransform)
    return step._core_steps()


def _checked_length(steps: Sequence[core.Step]) -> tuple[core.Step, ...]:
    if len(steps) > _native.MAX_STEPS:
        raise ValueError(f"transform has {len(steps)} steps in a row, more than the limit of {_native.MAX_STEPS}")
    return tuple(steps)


def _refuse_foreign(step: object) -> None:
    """Several of torchvision's transforms return an array unchanged, without a word."""
    origins = [str(getattr(each, "__module__", "")) for each in (step, *type(step).__mro__)]
    if any(origin.startswith("torchvision") for origin in origins):
        raise TypeError(
            f"transform holds torchvision's {getattr(step, '__name__', type(step).__name__)}, which does not work on "
            "arrays. Use the step of that name in recio.transforms, or wrap it in T.PIL(...). ToTensor is not needed."
        )


def _element_type(dtype: DTypeLike | None, normalizes: bool) -> str:
    if dtype is None:
        return "float32" if normalizes else "uint8"
    name = (
        str(dtype).removeprefix("torch.")
        if isinstance(dtype, str) or type(dtype).__module__ == "torch"
        else np.dtype(dtype).name
    )
    if one_of("dtype", name, ELEMENT_TYPES) == "uint8" and normalizes:
        raise ValueError('Normalize gives fractions, which dtype="uint8" cannot hold. Leave dtype out.')
    return name


def _normalized(output: Output, normalize: object, following: list[object]) -> Output:
    assert isinstance(normalize, Normalize)
    erasures = [step._step_after_normalize() for step in following if isinstance(step, RandomErasing)]
    if len(erasures) < len(following) or len(erasures) > _native.MAX_ERASURES:
        raise ValueError(f"Normalize must be the last step, except for up to {_native.MAX_ERASURES} RandomErasing")
    mean, std = (_by_channel(values, output.channels) for values in (normalize.mean, normalize.std))
    steps = _checked_length([*output.steps, *erasures])
    return replace(output, steps=steps, scale=tuple((1 / (255 * std)).tolist()), bias=tuple((-255 * mean).tolist()))


def _by_channel(values: Sequence[float], channels: int) -> NDArray[np.float64]:
    if len(values) > channels:
        raise ValueError('color="gray" has one channel, so Normalize needs one mean and one std')
    return np.broadcast_to(np.array(values), 3)
