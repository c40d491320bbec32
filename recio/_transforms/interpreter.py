"""A program with steps in Python. Python gets the image once, from the first of those to the last, and hands the core's
steps between them back to C."""

import bisect
import functools
import itertools
from collections.abc import Callable
from dataclasses import dataclass, replace

from recio import _native
from recio._caching import cached_property
from recio._codecs.decoding import Decoded
from recio._transforms import core, programs
from recio._transforms.annotation import Pixels
from recio._transforms.calls import PythonStep, Sample
from recio._transforms.finishing import Trial
from recio._transforms.output import Output
from recio._transforms.pipeline import Pipeline, RenderError
from recio._transforms.programs import Program

Stage = Callable[[Pixels, Sample], Pixels]


def output_of(program: Program, channels: int, ends_in_python: bool = False) -> Output:
    """In bytes. `channels` are those of the image that it starts from."""
    blocks = [(step, *held) for step, held in programs.blocks(program)]
    in_python = [index for index, block in enumerate(blocks) if _has_python(block)] + [len(blocks)] * ends_in_python
    if not in_python:
        return _in_c(program, channels)
    head, between, tail = (
        tuple(itertools.chain(*blocks[start:end]))
        for start, end in itertools.pairwise([0, in_python[0], in_python[-1] + 1, None])
    )
    python = Interpreter(between, programs.channels_after(head, channels))
    moving = [step for step in between if isinstance(step, core.Moves) and not isinstance(step, core.DropSmallBoxes)]
    keeps_places = all(
        isinstance(step, PythonStep) and all(call.keeps_places for call in step.calls) for step in moving
    )
    last = _in_c(tail, programs.channels_after(between, python.channels))
    return replace(last, head=_in_c(head, channels), python=python, keeps_places=keeps_places)


def checked_length(steps: Program) -> tuple[core.Step, ...]:
    if (length := programs.most_steps(steps, lambda _: True)) > _native.MAX_STEPS:
        raise ValueError(f"transform has {length} steps in a row, more than the limit of {_native.MAX_STEPS}")
    return tuple(steps)


@dataclass(frozen=True)
class Interpreter:
    """Runs a program that has steps in Python, with this probability."""

    program: Program
    channels: int
    probability: float = 1.0

    def __getstate__(self) -> dict[str, object]:
        return {name: value for name, value in vars(self).items() if name != "_stages"}

    def __call__(self, pixels: Pixels, sample: Sample) -> Pixels:
        if sample.next_fraction() < self.probability:
            for stage in self._stages:
                pixels = stage(pixels, sample)
        return pixels

    @cached_property
    def _stages(self) -> list[Stage]:
        stages, channels = list[Stage](), self.channels
        for in_python, run in itertools.groupby(programs.blocks(self.program), lambda it: _has_python([it[0], *it[1]])):
            if in_python:
                stages += (_stage_of(step, held, channels) for step, held in run)
            else:
                output = _in_c([each for step, held in run for each in (step, *held)], channels)
                stages.append(functools.partial(_render, Pipeline((output,))))
                channels = output.channels
        return stages


def _has_python(steps: Program) -> bool:
    return any(isinstance(step, PythonStep | Trial) for step in steps)


def _in_c(steps: Program, channels: int) -> Output:
    color = "gray" if programs.channels_after(steps, channels) == 1 else "rgb"
    return Output(checked_length(steps), color, source_channels=channels)


def _stage_of(step: core.Step, held: Program, channels: int) -> Stage:
    if isinstance(step, PythonStep | Trial):
        return step.run
    if isinstance(step, core.Choose):
        alternatives = [(each.probability, Interpreter(steps, channels)) for each, steps in programs.blocks(held)]
        return functools.partial(_choose, step, alternatives)
    return Interpreter(held, channels, step.probability)


def _render(pipeline: Pipeline, pixels: Pixels, sample: Sample) -> Pixels:
    try:
        [image], sample.annotation = pipeline.render_annotated(Decoded(pixels), sample.next_key(), sample.annotation)
    except RenderError as error:
        raise error.failure.error() from None
    return image


def _choose(step: core.Choose, alternatives: list[tuple[float, Interpreter]], pixels: Pixels, sample: Sample) -> Pixels:
    weights, drawn = [weight for weight, _ in alternatives], []
    for _ in range(step.draws):
        ends = list(itertools.accumulate(weights))
        drawn.append(bisect.bisect(ends, sample.next_fraction() * ends[-1], hi=len(ends) - 1))
        weights[drawn[-1]] *= not step.distinct
    for index in sorted(drawn) if step.keeps_order else drawn:
        pixels = alternatives[index][1](pixels, sample)
    return pixels
