"""Programs: flat lists of steps, in which an Apply or a Choose holds those that follow it."""

import itertools
import math
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from recio._transforms import core

Program = Sequence[core.Step]
Size = tuple[int, int]  # width, height

_FIXED_STEPS = {
    *(core.Resize, core.ResizeShorter, core.CenterCrop, core.CenterCut, core.Crop, core.Trim),
    *(core.Pad, core.PadIfNeeded, core.Transpose, core.Grayscale, core.DropSmallBoxes),
}


def optional(steps: Program, probability: float) -> list[core.Step]:
    return [core.Apply(len(steps), probability=probability), *steps] if steps else []


def choice(
    alternatives: Sequence[Program],
    weights: Sequence[float] | None = None,
    draws: int = 1,
    distinct: bool = False,
    keeps_order: bool = False,
) -> list[core.Step]:
    held: list[core.Step] = []
    for steps, weight in zip(alternatives, [1] * len(alternatives) if weights is None else weights, strict=True):
        held += [core.Apply(len(steps), probability=weight), *steps]
    return [core.Choose(len(held), draws, distinct, keeps_order), *held]


def with_rules(program: Program, rules: core.LabelRules) -> list[core.Step]:
    return [replace(step, rules=rules) for step in program] if rules != core.LabelRules() else list(program)


def channels_after(program: Program, channels: int) -> int:
    for step, _ in blocks(program):
        channels = (step.channels or channels) if isinstance(step, core.Grayscale) else channels
    return channels


def blocks(program: Program) -> Iterator[tuple[core.Step, Program]]:
    """Each outermost step, with those that it holds."""
    index = 0
    while index < len(program):
        step = program[index]
        end = index + 1 + (step.count if isinstance(step, core.Apply | core.Choose) else 0)
        yield step, program[index + 1 : end]
        index = end


def most_steps(program: Program, counts: Callable[[core.Step], bool]) -> int:
    """How many steps of some sort one sample can go through."""
    total = 0
    for step, held in blocks(program):
        if isinstance(step, core.Choose):
            total += step.draws * max(most_steps(steps, counts) for _, steps in blocks(held))
        else:
            total += most_steps(held, counts)
        total += counts(step)
    return total


def lead_of(program: Program) -> tuple[core.Step, ...]:
    """The first steps, as far as they draw nothing. A flip ends them, as it costs nothing together with later steps."""
    lead: list[core.Step] = []
    for step, held in itertools.takewhile(lambda block: _draws_nothing(*block), blocks(program)):
        lead += [step, *held]
    return tuple(lead)


def _draws_nothing(step: core.Step, held: Program) -> bool:
    match step:
        case _ if step.probability < 1:
            return False
        case core.Choose():
            return step.by_shape and all(lead_of(steps) == tuple(steps) for _, steps in blocks(held))
        case core.Apply():
            return lead_of(held) == tuple(held)
        case core.ResizeToFit():
            return step.factor[0] == step.factor[1]
        case core.ResizeKeepRatio():
            return not (step.scale_probability or step.aspect_probability)
        case core.PadTo():
            return not math.isnan(sum(step.place))
        case core.Adjust():
            return step.amount == core.Amount.exactly(step.amount.level[0])
    return type(step) in _FIXED_STEPS


def fixed_size(program: Program, size: Size | None = None) -> Size | None:
    """The size of the result, if that depends neither on the image nor on chance."""
    for step, held in blocks(program):
        if isinstance(step, core.Choose):
            outcomes = {fixed_size(steps, size) for _, steps in blocks(held)} if step.draws else {size}
        elif isinstance(step, core.FixesSize):
            outcomes = {(step.width, step.height)}
        elif isinstance(step, core.Transpose):
            outcomes = {size and (size[1], size[0])}
        elif isinstance(step, core.ChangesSize) or (isinstance(step, core.Rotate) and step.expands):
            outcomes = {None}
        else:
            outcomes = {fixed_size(held, size)}
        if step.probability < 1:
            outcomes.add(size)
        size = outcomes.pop() if len(outcomes) == 1 else None
    return size
