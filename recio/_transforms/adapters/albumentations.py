"""albumentations 2: its containers, its conversions, and the way to call its steps in Python."""

import copy
import random
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from recio._transforms import core
from recio._transforms.adapters import albumentations_steps
from recio._transforms.adapters.reading import Arguments, ConflictError, UntranslatableError, identify
from recio._transforms.adapters.tree import Chance, Node, Unfold
from recio._transforms.annotation import MAP, Annotation
from recio._transforms.calls import Call, Sample
from recio._transforms.form import FULL, Form
from recio._transforms.listing import label

# What every step has. Its chance is in the program, and the others are its bookkeeping.
_COMMON = ("p", "params", "processors", "seed", "random_generator", "py_random", "invalid_args", "always_apply")


@dataclass(frozen=True)
class AlbumentationsCall(Call):
    box_params: Any = None  # of the Compose that it stands in
    is_forced: bool = False  # its own `p` has been drawn, or does not count

    def __call__(self, image: Any, sample: Sample) -> Any:
        step, annotation = self.step, sample.annotation
        if _is_a(step, "BasicTransform") and hasattr(step, "set_random_state"):
            step = copy.copy(step)  # with generators of its own, so that the draws are the sample's
            step.set_random_state(np.random.default_rng(sample.next_key()), random.Random(sample.next_key()))
        if not annotation or self.keeps_places:
            return step(image=image, force_apply=self.is_forced)["image"]
        if annotation.kind == MAP:
            ids = annotation.values
            is_bytes = ids.min() >= 0 and ids.max() <= 255  # as OpenCV has little for int32
            result = step(image=image, mask=ids.astype(np.uint8) if is_bytes else ids, force_apply=self.is_forced)
            sample.annotation = annotation.with_result(result["mask"])
        else:
            boxes = np.column_stack([annotation.values[:, 1:5], np.arange(len(annotation.values))]).astype(np.float32)
            result = step(image=image, bboxes=boxes, force_apply=self.is_forced)
            sample.annotation = self._with_boxes(annotation, np.reshape(result["bboxes"], (-1, 5)))
        return result["image"]

    @property
    def keeps_places(self) -> bool:
        return _is_a(self.step, "ImageOnlyTransform") or _is_a(self.step, "ToTensorV2")

    def check_follows(self, annotation: str) -> None:
        if annotation == "paired":
            super().check_follows(annotation)
        if annotation == "boxes" and _is_a(self.step, "Compose"):
            raise ValueError(f'labels="boxes" cannot follow {label(self.step)}. Use albumentations\' own Compose.')
        target = {"boxes": "bboxes", "segmentation": "mask"}.get(annotation)
        if _is_a(self.step, "DualTransform") and target and target not in self.step.targets:
            super().check_follows(annotation)

    def _with_boxes(self, annotation: Annotation, boxes: Any) -> Annotation:
        rows, corners = annotation.values[boxes[:, 4].astype(int)], boxes[:, :4].clip(0, 1)
        rows[:, 1:5] = corners
        whole, visible = ((each[:, 2:4] - each[:, :2]).prod(1) for each in (boxes, corners))
        return annotation.with_result(rows[visible >= getattr(self.box_params, "min_visibility", 0) * whole])


def unfold(call: Call, unfold_step: Unfold) -> list[Node]:
    step = call.step
    call = call if isinstance(call, AlbumentationsCall) else AlbumentationsCall(step)
    family, name = identify(step)
    is_certain = call.is_forced or getattr(step, "always_apply", False) or getattr(step, "p", 1) >= 1
    if _is_a(step, "BasicTransform") and type(step).__call__.__module__.startswith("albumentations"):
        forced = replace(call, is_forced=True)
        return [forced] if is_certain else [Chance(call, "", [[forced]], step.p)]
    if not family or name not in ("Compose", "Sequential", "OneOf", "OneOrOther", "SomeOf", "RandomOrder"):
        return [call]
    processor = step.processors.get("bboxes") if name == "Compose" else None
    params, heading = processor.params if processor else call.box_params, f"{name}(p={step.p})"

    def held(each: object, is_forced: bool = False) -> list[Node]:
        nodes = unfold_step(AlbumentationsCall(each, params, is_forced))
        may_move = not _is_a(each, "ImageOnlyTransform") or each is step.transforms[0]
        return nodes + _box_sieve(params) * (may_move and not is_forced)

    if name == "OneOrOther":
        pair = [held(each, True) for each in (step.transforms[0], step.transforms[-1])]
        return [Chance(call, heading, pair, weights=[step.p, 1 - step.p])]
    if name in ("SomeOf", "RandomOrder"):
        branches = list(map(held, step.transforms))
        drawing = step.n, not step.replace, name == "SomeOf"
        return [Chance(call, heading, branches, step.p, [1] * len(branches), *drawing)]
    probability = None if is_certain else step.p
    if name == "OneOf":
        return [Chance(call, heading, [held(each, True) for each in step.transforms], probability, step.transforms_ps)]
    nodes = [node for each in step.transforms for node in held(each)]
    return nodes if is_certain else [Chance(call, heading, [nodes], probability)]


def translate(family: str, name: str, arguments: Arguments, form: Form, call: Call) -> tuple[list[core.Step], Form]:
    arguments.ignore(*_COMMON)
    arguments.expect(replay_mode=False, deterministic=False)
    if not getattr(call, "is_forced", False):
        raise UntranslatableError("recio has no such step")
    if form.is_tensor and name != "NoOp":
        raise UntranslatableError("it comes after ToTensorV2")
    match name:
        case "ToTensorV2":
            arguments.ignore("transpose_mask")
            return [], form.after(call, replace(form, is_tensor=True))
        case "ToFloat" if not form.is_float:
            return [], form.after(call, form.as_floats(unit=arguments["max_value"] or FULL))
        case "Normalize":
            arguments.expect(normalization="standard")
            arguments.ignore("mean", "std", "max_pixel_value")  # it works with the next two
            floats = form if form.is_float else form.as_floats(unit=1)
            return [], form.after(
                call, floats.normalized(arguments["mean_np"], 1 / arguments["denominator"].astype(float))
            )
    params = getattr(call, "box_params", None) if form.annotation == "boxes" else None
    if params and params.min_visibility and not params.check_each_transform:
        raise ConflictError("recio applies min_visibility after each step. Leave check_each_transform=False out.")
    steps = albumentations_steps.pixel_steps(name, arguments, form, params)
    if form.is_float and not form.commutes_with(steps):
        raise UntranslatableError("it works on floats here")
    return steps, form


def _is_a(step: object, name: str) -> bool:
    return any(each.__name__ == name and each.__module__.startswith("albumentations") for each in type(step).__mro__)


def _box_sieve(params: Any) -> list[Node]:
    if params is None:
        return []
    ratio = getattr(params, "max_accept_ratio", None) or float("inf")
    sieve = core.DropSmallBoxes(0, params.min_area, params.min_width, params.min_height, ratio)
    return [sieve] if sieve != core.DropSmallBoxes(0, 0) else []
