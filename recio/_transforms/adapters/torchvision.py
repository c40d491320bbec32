"""torchvision, v1 and v2: its containers, its presets, and its conversions."""

import contextlib
import sys
import threading
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from recio._transforms import checks, core
from recio._transforms.adapters import torchvision_steps
from recio._transforms.adapters.reading import Arguments, UntranslatableError, identify
from recio._transforms.adapters.tree import Chance, Node, Unfold
from recio._transforms.calls import Call, Sample, TorchCall
from recio._transforms.form import FULL, Form
from recio._transforms.steps import effects
from recio._transforms.steps.wrappers import RandomChoice

_FLOAT_TYPES = ("float32", "float16", "bfloat16")
_TAKE_ARRAYS = ("ToImage", "ToTensor", "ToPILImage", "Identity", "Lambda", "ToDtype", "ToPureTensor")


@dataclass(frozen=True)
class AsFloats:
    """The step of the presets that makes floats from 0 to 1 of a Pillow image or a tensor."""

    def __call__(self, image: Any) -> Any:
        from torchvision.transforms import functional

        return functional.convert_image_dtype(image if hasattr(image, "dtype") else functional.pil_to_tensor(image))


@dataclass(frozen=True)
class ArrayProbe(Call):
    """Finds out whether a function hands its array to one of v2's steps, which would pass it on untouched."""

    seen: list[object] = field(default_factory=list)

    @classmethod
    def of(cls, call: Call) -> "ArrayProbe | None":
        return cls(call) if "torchvision.transforms.v2" in sys.modules else None

    @property
    def has_seen_one(self) -> bool:
        return bool(self.seen)

    def __call__(self, image: Any, sample: Sample) -> Any:
        from torch.nn.modules.module import register_module_forward_pre_hook

        def note(step: object, given: tuple[object, ...]) -> None:
            family, name = identify(step)
            is_step = family == "v2" and name not in _TAKE_ARRAYS and not hasattr(step, "transforms")
            if is_step and threading.get_ident() == thread and all(isinstance(each, np.ndarray) for each in given):
                self.seen.append(step)

        thread = threading.get_ident()
        with register_module_forward_pre_hook(note), contextlib.suppress(Exception):  # reported in its record's turn
            self.step(image.copy(), sample)
        return image


def unfold(call: Call, unfold_step: Unfold) -> list[Node] | None:
    family, name = identify(step := call.step)
    arguments = Arguments(step)

    def nodes_of(*steps: object) -> list[Node]:
        return [node for each in steps for node in unfold_step(TorchCall(each))]

    if family not in ("v1", "v2", "nn"):
        return None
    if name in ("Compose", "Sequential") and arguments.has_only("transforms"):
        return nodes_of(*arguments.get("transforms", step))
    if (family, name) == ("v1", "Lambda") and arguments.has_only("lambd"):
        nodes = nodes_of(step.lambd)
        return None if nodes == [TorchCall(step.lambd)] else nodes
    if name in ("ImageClassification", "SemanticSegmentation", "ObjectDetection"):
        known = "resize_size", "crop_size", "mean", "std", "interpolation", "antialias"
        return nodes_of(*_steps_of_preset(step)) if arguments.has_only(*known) else None
    if name not in ("RandomApply", "RandomChoice", "RandomOrder") or not arguments.has_only("transforms", "p"):
        return None
    if name == "RandomApply":
        return [Chance(call, f"RandomApply(p={step.p})", [nodes_of(*step.transforms)], checks.probability(step.p))]
    branches = list(map(nodes_of, step.transforms))
    if name == "RandomOrder":
        return [Chance(call, name, branches, None, [1] * len(branches), len(branches), distinct=True)]
    return [Chance(call, name, branches, weights=RandomChoice(step.transforms, step.p).p)]


def translate(family: str, name: str, arguments: Arguments, form: Form, call: Call) -> tuple[list[core.Step], Form]:
    if (family, name) == ("v2", "RGB"):
        return [core.Grayscale(3)] * (form.channels == 1), form
    if converted := _convert(family, name, arguments, form):
        return [], form.after(call, converted)
    if family == "nn":
        raise UntranslatableError("recio has no such step")
    return torchvision_steps.pixel_steps(name, arguments, form, family == "v2"), form


def _steps_of_preset(preset: Any) -> list[object]:
    """Those of what `weights.transforms()` gives."""
    from torchvision import transforms

    steps: list[object] = []
    if size := getattr(preset, "resize_size", None):
        steps.append(transforms.Resize(size, preset.interpolation, antialias=getattr(preset, "antialias", None)))
    if size := getattr(preset, "crop_size", None):
        steps.append(transforms.CenterCrop(size))
    return [*steps, AsFloats(), *([transforms.Normalize(preset.mean, preset.std)] if hasattr(preset, "mean") else [])]


def _convert(family: str, name: str, arguments: Arguments, form: Form) -> Form | None:
    """None if the step works on the pixels."""
    match family, name:
        case ("v2", "Identity" | "ToPureTensor") | ("nn", "Identity"):
            return form
        case "v2", "ToImage" | "PILToTensor":
            return replace(form, is_tensor=True)
        case "v2", "ToTensor":
            return form if form.is_tensor else replace(form.as_floats(), is_tensor=True)
        case "v1", "PILToTensor" if not form.conversions:
            return replace(form, is_tensor=True)
        case "v1", "ToTensor" if not form.conversions:
            return replace(form.as_floats(), is_tensor=True)
        case _, "ToPILImage" if _holds_levels(form):
            if arguments["mode"] not in (None, "L" if form.channels == 1 else "RGB"):
                raise UntranslatableError("its `mode` is not the image's")
            return form.as_bytes()
        case _, "ConvertImageDtype" | "ConvertDtype" | "ToDtype" if form.is_tensor:
            dtype, scales = arguments["dtype"], name != "ToDtype" or arguments["scale"]
            dtype = form.entry_for_image(dtype) if isinstance(dtype, dict) else dtype
            return form if dtype is None else _with_type(form, dtype, scales)
        case "v2", "ConvertImageDtype" | "ConvertDtype" | "ToDtype":  # these pass a Pillow image on
            arguments.ignore("dtype", "scale")
            return form
        case _, "Normalize" if form.is_float:
            return form.normalized(arguments["mean"], arguments["std"])
        case _, "Normalize" if not form.is_tensor:  # which torchvision would refuse, so Python cannot repeat it
            return replace(form.as_floats().normalized(arguments["mean"], arguments["std"]), is_closed=True)
        case _, "RandomErasing" if form.is_float:
            erasing = torchvision_steps.own_step(name, arguments, form, family == "v2")
            assert isinstance(erasing, effects.RandomErasing)
            return form.erased([erasing._step_on_floats()])
    return None


def _holds_levels(form: Form) -> bool:
    """Whether going back to bytes gives the bytes that the floats came from."""
    return not form.is_float or (form.element_type == "float32" and form.unit[0] == FULL and not form.is_final)


def _with_type(form: Form, dtype: object, scales: bool) -> Form:
    name = str(dtype).removeprefix("torch.")
    if name in _FLOAT_TYPES:
        return replace(form, element_type=name) if form.is_float else form.as_floats(name, FULL if scales else 1)
    if name == "uint8" and (not form.is_float or (scales and _holds_levels(form))):
        return replace(form.as_bytes(), is_tensor=True)
    raise UntranslatableError(f"its `dtype` is {dtype}")
