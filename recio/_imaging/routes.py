"""From parts of a transform list, in C and in Python, to the output that they lead to."""

import itertools
from collections.abc import Sequence
from dataclasses import replace
from typing import NamedTuple

from recio import _native
from recio._imaging.callables import NativeStage, Stage, Stages
from recio._imaging.output import Output
from recio._imaging.pipeline import Pipeline
from recio._steps import core, programs


class Part(NamedTuple):
    """Some of the core's steps, in RGB, or else a stage in Python."""

    channels_before: int
    channels_after: int
    steps: programs.Program = ()
    stage: Stage | None = None
    stage_moves: bool = False  # it needs the boxes or the map


def moves(parts: Sequence[Part]) -> bool:
    return any(part.stage_moves or any(isinstance(step, core.Moves) for step in part.steps) for part in parts)


def route(parts: Sequence[Part], channels: int, ends_in_python: bool = False) -> Output:
    """Python gets the image once: from the first stage to the last, the steps between them are called from there."""
    in_python = [index for index, part in enumerate(parts) if part.stage] + [len(parts)] * ends_in_python
    if not in_python:
        return _in_c(parts, channels)
    first, end = in_python[0], in_python[-1] + 1
    tail = _in_c(parts[end:], _channels_after(parts[:end], channels))
    head, between = _in_c(parts[:first], channels), parts[first:end]
    return replace(tail, head=head, callables=stages(between), carries_annotation=moves(between))


def stages(parts: Sequence[Part], probability: float = 1.0) -> Stages:
    made: list[Stage] = []
    for is_native, group in itertools.groupby(parts, lambda part: part.stage is None):
        run = list(group)
        if is_native:
            made.append(NativeStage(Pipeline((_in_c(run, run[0].channels_before),))))
        else:
            made += [part.stage for part in run if part.stage]
    return Stages(made, probability)


def checked_length(steps: programs.Program) -> tuple[core.Step, ...]:
    if (length := programs.most_steps(steps, lambda _: True)) > _native.MAX_STEPS:
        raise ValueError(f"transform has {length} steps in a row, more than the limit of {_native.MAX_STEPS}")
    return tuple(steps)


def _in_c(parts: Sequence[Part], channels: int) -> Output:
    steps = checked_length([step for part in parts for step in part.steps])
    return Output(steps, "gray" if _channels_after(parts, channels) == 1 else "rgb", source_channels=channels)


def _channels_after(parts: Sequence[Part], channels: int) -> int:
    return parts[-1].channels_after if parts else channels
