"""From a user's transform to a Pipeline: adapters unfold it, and each step becomes the core's or stays in Python."""

import contextlib
import itertools
import re
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
from numpy.typing import DTypeLike

from recio import _native
from recio._arguments import one_of
from recio._codecs.decoding import Decoding
from recio._transforms import adapters, core, programs
from recio._transforms.adapters.reading import UntranslatableError
from recio._transforms.adapters.torchvision import ArrayProbe
from recio._transforms.adapters.tree import Chance, Fork, Node
from recio._transforms.calls import ArrayCall, Call, PythonStep, TorchCall
from recio._transforms.finishing import Finisher, Trial, axis_of_channels
from recio._transforms.form import FULL, Form
from recio._transforms.interpreter import checked_length, output_of
from recio._transforms.listing import Listed, label
from recio._transforms.nesting import flattened
from recio._transforms.output import COLORS, ELEMENT_TYPES, Output
from recio._transforms.pipeline import Pipeline
from recio._transforms.steps.base import NativeTransform
from recio._transforms.steps.effects import Normalize, RandomErasing
from recio._transforms.steps.geometry import Buckets

TryOut = Callable[[Pipeline], object]


class Wanted(NamedTuple):
    """What a pipeline is to give."""

    decoding: Decoding
    color: str = "rgb"
    layout: str | None = None  # None: channels first if the transform makes a tensor, and otherwise last
    dtype: DTypeLike | None = None
    annotation: str = ""  # "boxes", "segmentation" or "paired", if those follow the image
    label_fill: int | None = None  # of a map, if the user has stated one
    geometry: bool = False


def compile_pipeline(transform: object, wanted: Wanted, try_out: TryOut | None = None) -> Pipeline:
    """`try_out` runs a pipeline on an image of the user's. Only that tells what an unknown step gives."""
    one_of("color", wanted.color, COLORS)
    compiler = _Compiler(wanted, try_out)
    pipeline = compiler.compile(adapters.unfold_whole(transform))
    if wanted.geometry and not all(
        each.keeps_places for each in (pipeline.shared, *pipeline.outputs) if each and each.head
    ):
        in_python = ", ".join(each.text for each in pipeline.listing if each.place == "Python")
        raise ValueError(
            f"geometry=True cannot follow pixels through Python ({in_python:.300}). Use steps that run in C, and do "
            "the rest in batch_transform."
        )
    paired = None
    if wanted.annotation == "paired":
        paired = replace(
            pipeline.outputs[0], steps=(), color=wanted.color, source_channels=None, head=None, python=None
        )
    return replace(pipeline, paired=paired, buckets=compiler.buckets)


class _MisplacedError(ValueError):
    """A step that cannot stand where it does. Another library's step that holds it can still run in Python."""


@dataclass(frozen=True)
class _Branch:
    """A list of steps, as far as it has been read."""

    form: Form
    steps: tuple[core.Step, ...] = ()
    earlier: tuple[core.Step, ...] = ()  # of the lists that it stands in
    depth: int = 0
    is_optional: bool = False  # chance decides on it, so it may not change the form
    ending: Trial | None = None  # the calls that finish it, and their result

    def inner(self, is_optional: bool, indent: bool = True) -> "_Branch":
        return _Branch(self.form, (), self.earlier + self.steps, self.depth + indent, is_optional)

    def then(self, *steps: core.Step) -> "_Branch":
        return replace(self, steps=self.steps + steps)


class _Compiler:
    """Makes one transform's outputs.

    It works in RGB, and channels are swapped last. So colours that recio's steps give in BGR are turned round."""

    def __init__(self, wanted: Wanted, try_out: TryOut | None) -> None:
        self._wanted, self._try_out, self._element_type = wanted, try_out, _element_type(wanted.dtype)
        self._channels = 1 if wanted.color == "gray" else 3
        self._listing: list[Listed] = []
        self.buckets: tuple[programs.Size, ...] = ()

    def compile(self, nodes: list[Node]) -> Pipeline:
        start = _Branch(Form(self._channels, annotation=self._wanted.annotation, label_fill=self._wanted.label_fill))
        if nodes and isinstance(fork := nodes[-1], Fork):
            with self._attempt(fork.original):
                return self._with_views(self._read([*nodes[:-1], *fork.shared], start), fork)
        branch = self._read(nodes, start)
        nest = flattened(branch.ending.outcomes[-1][1])[1] if branch.ending else 0
        return Pipeline(
            self._outputs(branch, self._channels), self._wanted.decoding, nest, listing=tuple(self._listing)
        )

    def _with_views(self, shared: _Branch, fork: Fork) -> Pipeline:
        if shared.ending or shared.form.is_final:
            raise _MisplacedError(
                "the steps before T.Views must give an image of bytes. Move Normalize and its like into each view."
            )
        outputs: list[Output] = []
        for number, nodes in enumerate(fork.views):
            self._list(f"view {number}", "", shared)
            view = self._read(nodes, shared.inner(is_optional=False))
            if self._wanted.annotation and (view.ending or any(isinstance(step, core.Moves) for step in view.steps)):
                raise ValueError(
                    f'with labels="{self._wanted.annotation}", steps that move pixels or take the labels must come '
                    "before T.Views, as a batch has one set of labels"
                )
            if view.ending and flattened(view.ending.outcomes[-1][1])[1] != 0:
                raise _MisplacedError(f"view {number} gives several results. Stack them in one tensor.")
            outputs += self._outputs(view, shared.form.channels)
        start = replace(output_of(shared.steps, self._channels), layout="NCHW") if shared.steps else None
        return Pipeline(tuple(outputs), self._wanted.decoding, fork.nest, start, tuple(self._listing))

    @contextlib.contextmanager
    def _attempt(self, original: Call | None) -> Iterator[None]:
        """Leaves no trace if what it holds cannot be taken apart, and there is an original to run instead."""
        listed = len(self._listing)
        try:
            yield
        except _MisplacedError:
            if not original:
                raise
            del self._listing[listed:]

    def _read(self, nodes: Sequence[Node], branch: _Branch) -> _Branch:
        index = 0
        while index < len(nodes):
            try:
                branch, index = self._in_c(nodes[index], branch), index + 1
                continue
            except UntranslatableError as error:
                reason = str(error)  # outside this clause, so that it is not the cause of what follows
            branch, count = self._in_python(nodes[index:], branch, reason)
            index += count
        return branch

    def _in_c(self, node: Node, branch: _Branch) -> _Branch:
        """UntranslatableError if it is for Python."""
        if isinstance(node, core.Step):
            return branch.then(node)
        if isinstance(node, Fork) and not node.original:
            raise ValueError("T.Views must be the last step of the whole list. Move what follows it into each view.")
        if isinstance(node, Chance):
            with self._attempt(node.original):
                return self._chance(node, branch)
        if isinstance(node, Chance | Fork):
            raise UntranslatableError("what it holds converts the image, or makes several")
        if not adapters.is_own(node.step):
            return self._with_steps(node.step, *adapters.translate(node, branch.form), branch)
        form, step = branch.form, node.step
        if isinstance(step, RandomErasing) and form.is_float:
            erased = form.erased([self._in_rgb(step._step_on_floats())])
            return self._with_steps(step, [], replace(erased, is_closed=True), branch)
        if form.is_final:
            raise ValueError(f"Normalize must be the last step, except for RandomErasing, but {label(step)} follows it")
        if isinstance(step, Normalize):
            mean, std = (values[::-1] if self._wanted.color == "bgr" else values for values in (step.mean, step.std))
            floats = form.as_floats(form.element_type if form.is_float else "float32", FULL)
            return self._with_steps(step, [], replace(floats.normalized(mean, std), is_closed=True), branch)
        if isinstance(step, Buckets):
            if branch.depth or branch.is_optional or programs.fixed_size(branch.steps, (-1, -2)) != (-1, -2):
                raise ValueError(
                    "T.Buckets goes by the shape of the original. Put it into the list itself, before any step that "
                    "changes the size, and not into T.Views or a step that draws."
                )
            self.buckets = tuple((width, height) for height, width in step.sizes)
        assert isinstance(step, NativeTransform)
        return self._with_steps(step, list(map(self._in_rgb, step._core_steps())), form, branch)

    def _with_steps(self, step: object, steps: programs.Program, form: Form, branch: _Branch) -> _Branch:
        if self._wanted.annotation != "boxes" and any(isinstance(each, core.IouCrop) for each in steps):
            raise ValueError('RandomIoUCrop chooses its crop by the boxes, so it needs a Loader with labels="boxes"')
        converts = replace(form, conversions=branch.form.conversions) != branch.form
        if branch.is_optional:
            if converts:
                raise _MisplacedError(f"{type(step).__name__} cannot be inside RandomApply or RandomChoice")
            steps = [replace(each, channels=0) if isinstance(each, core.Grayscale) else each for each in steps]
            form = branch.form
        self._list(label(step), "output" if converts and form.is_float and not steps else "C", branch)
        return replace(branch.then(*steps), form=replace(form, channels=programs.channels_after(steps, form.channels)))

    def _chance(self, chance: Chance, branch: _Branch) -> _Branch:
        if chance.heading:
            self._list(chance.heading, "", branch)
        inner = branch.inner(is_optional=True, indent=bool(chance.heading))
        held = [self._read(nodes, inner).steps for nodes in chance.branches]
        steps: programs.Program = held[0] if held else ()
        if chance.weights:
            steps = programs.choice(held, chance.weights, chance.draws, chance.distinct, chance.keeps_order)
        return branch.then(*steps if chance.probability is None else programs.optional(steps, chance.probability))

    def _in_python(self, nodes: Sequence[Node], branch: _Branch, reason: str) -> tuple[_Branch, int]:
        """Also gives the number of the nodes that it has dealt with."""
        calls = list(itertools.takewhile(bool, map(adapters.call_for, nodes)))
        first, form = calls[0], branch.form
        assert first
        if form.is_closed:
            raise ValueError(
                f"Normalize must be the last step, except for RandomErasing, but {label(first.step)} follows it"
            )
        first.check_follows(self._wanted.annotation)
        if type(first) is ArrayCall and not form.conversions:
            if not self._ignores_arrays(first, branch):
                self._list(label(first.step), "Python", branch)
                return branch.then(PythonStep(form, (first,))), 1
            first = calls[0] = TorchCall(first.step)
        trial = Trial(form, tuple(filter(None, calls)), self._wanted.annotation)
        self._try(trial, branch)
        count = trial.outcomes[-1][0]
        for number, call in enumerate(trial.calls[: count or None]):
            why = f"{re.split('[( ]', label(call.step))[0]} ({reason})" if not number else ""
            self._list(label(call.step), "Python", branch, why)
        if count:
            return branch.then(PythonStep(form, trial.calls[:count])), count
        if (rest := [node for node in nodes[len(calls) :] if not isinstance(node, core.Step)]) or branch.is_optional:
            problem = f"{adapters.name_of(rest[0])} cannot follow it" if rest else "it cannot be left to chance"
            raise _MisplacedError(
                f"{label(first.step)} does not give back an image of bytes, so {problem}. "
                "Use torchvision's steps there."
            )
        for index, listed in reversed(list(enumerate(self._listing))):  # the conversions are now Python's too
            if listed.depth < branch.depth:
                break
            self._listing[index] = listed._replace(place="Python") if listed.place == "output" else listed
        return replace(branch, ending=trial), len(nodes)

    def _try(self, trial: Trial, branch: _Branch) -> None:
        assert self._try_out
        self._try_out(
            Pipeline((output_of([*branch.earlier, *branch.steps, trial], self._channels),), self._wanted.decoding)
        )

    def _ignores_arrays(self, call: Call, branch: _Branch) -> bool:
        if self._wanted.annotation or not (probe := ArrayProbe.of(call)):
            return False
        self._try(Trial(branch.form, (probe,), ""), branch)
        return probe.has_seen_one

    def _outputs(self, branch: _Branch, channels: int) -> tuple[Output, ...]:
        output, form = output_of(branch.steps, channels, bool(branch.ending)), branch.form
        if branch.ending:
            return self._finished(output, branch.ending)
        order = -1 if self._wanted.color == "bgr" and output.channels == 3 else 1
        if self._element_type == "uint8" and form.is_float:
            raise ValueError('Normalize and ToTensor give fractions, which dtype="uint8" cannot hold. Leave dtype out.')
        converted = replace(
            output,
            steps=checked_length([*output.steps, *map(self._in_rgb, form.erasures)]),
            color="bgr" if order < 0 else output.color,
            layout=self._wanted.layout or ("NCHW" if form.is_tensor else "NHWC"),
            element_type=self._element_type or form.element_type,
            scale=tuple(1 / unit for unit in form.unit)[::order],
            bias=form.bias[::order],
        )
        return (converted,)

    def _finished(self, output: Output, trial: Trial) -> tuple[Output, ...]:
        result = trial.outcomes[-1][1]
        if self._wanted.annotation == "paired":
            raise ValueError(
                f'with labels="paired", {label(trial.calls[0].step)} must give back an image of bytes, as both '
                "pictures get one format. Use Normalize, or batch_transform."
            )
        finisher = Finisher(trial.form, trial.calls, self._wanted.color, self._wanted.layout, self._element_type)
        if not 1 <= len(arrays := finisher.arranged(result)) <= _native.MAX_OUTPUTS:
            raise ValueError(f"the steps must give 1 to {_native.MAX_OUTPUTS} results, not {len(arrays)}")
        keeps_places = output.keeps_places and all(call.keeps_places for call in trial.calls)
        output = replace(output, finisher=finisher, keeps_places=keeps_places)
        return tuple(
            replace(
                output,
                layout=self._wanted.layout or ("NHWC" if axis_of_channels(value) == -1 else "NCHW"),
                is_image=axis_of_channels(value) is not None,
                element_type=element_type,
                finished_shape=array.shape,
            )
            for value, (array, element_type) in zip(flattened(result)[0], arrays, strict=True)
        )

    def _in_rgb(self, step: core.Step) -> core.Step:
        """Turning a colour round is its own inverse."""
        colors = {name: getattr(step, name)[::-1] for name in ("fill", "values") if hasattr(step, name)}
        return replace(step, **colors) if self._wanted.color == "bgr" else step

    def _list(self, text: str, place: str, branch: _Branch, why_slow: str = "") -> None:
        self._listing.append(Listed(text, place, branch.depth, why_slow))


def _element_type(dtype: DTypeLike | None) -> str | None:
    if dtype is None:
        return None
    is_named = isinstance(dtype, str) or type(dtype).__module__ == "torch"
    return one_of("dtype", str(dtype).removeprefix("torch.") if is_named else np.dtype(dtype).name, ELEMENT_TYPES)
