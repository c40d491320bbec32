"""The steps of open_clip and lightly, and those that scripts copy from DINO and MoCo."""

import itertools
from dataclasses import replace
from types import FunctionType, SimpleNamespace
from typing import Any

import numpy as np
from PIL import Image, ImageFilter, ImageOps

from recio import _native
from recio._transforms import checks, core, programs
from recio._transforms.adapters import timm
from recio._transforms.adapters.reading import Arguments, UntranslatableError, identify
from recio._transforms.adapters.torchvision import AsFloats
from recio._transforms.adapters.tree import Chance, Node, Unfold
from recio._transforms.adapters.wrappers import ConvertMode, rebound
from recio._transforms.calls import Call, TorchCall
from recio._transforms.form import Form

_PROBE = Image.fromarray((np.arange(8 * 8 * 3) ** 2 % 251).astype(np.uint8).reshape(8, 8, 3))


def unfold(call: Call, unfold_step: Unfold) -> list[Node] | None:
    family, name = identify(call.step)
    if (
        family == "open_clip"
        and name in ("color_jitter", "gray_scale")
        and Arguments(call.step).has_only("p", "transf")
    ):
        return [Chance(call, f"{name}(p={call.step.p})", [unfold_step(TorchCall(call.step.transf))], call.step.p)]
    return None


def translate(family: str, name: str, arguments: Arguments, form: Form, call: Call) -> tuple[list[core.Step], Form]:
    if isinstance(call.step, AsFloats) or (family, name) == ("open_clip", "MaybeToTensor"):
        return [], form.after(call, form if form.is_float else replace(form.as_floats(), is_tensor=True))
    if form.conversions or call.takes_arrays:
        raise UntranslatableError("recio has no such step")
    match family, name:
        case ("open_clip", "MaybeConvertMode") | ("", "ConvertMode") if family or isinstance(call.step, ConvertMode):
            channels = {"RGB": 3, "L": 1}[arguments["mode"]]
            return [core.Grayscale(channels)] * (channels != form.channels), form
        case "open_clip", "ResizeKeepRatio" | "CenterCropOrPad":
            arguments.expect(random_aspect_prob=0)  # which is not timm's
            return timm.pixel_steps(name, arguments, form), form
        case "lightly", "GaussianBlur":
            arguments.ignore("kernel_size", "scale")
            return [_blur(arguments["sigmas"], arguments["prob"])], form
        case "lightly", "RandomSolarization":
            return [_solarize(arguments["threshold"], arguments["prob"])], form
        case "lightly", "RandomRotate":
            turn = core.Rotate(core.Amount.exactly(arguments["angle"]), interpolation="nearest", fill=core.BLACK)
            return programs.optional([turn], arguments["prob"]), form
        case "", "GaussianBlur" if hasattr(call.step, "sigma"):
            return [_confirmed(call.step, _blur(arguments["sigma"], 1))], form
        case "", "GaussianBlur":
            sigmas = arguments["radius_min"], arguments["radius_max"]
            return [_confirmed(call.step, _blur(sigmas, arguments["prob"]))], form
        case "", "Solarization":
            return [_confirmed(call.step, _solarize(128, arguments["p"]))], form
    raise UntranslatableError("recio has no such step")


def _blur(sigmas: Any, probability: float) -> core.Adjust:
    amount = core.Amount(checks.interval("its radius", sigmas, 0, _native.MAX_BOX_BLUR_SIGMA))
    return core.Adjust("box-blur", amount, probability=checks.probability(probability))


def _solarize(threshold: float, probability: float) -> core.Adjust:
    return core.Adjust("solarize", core.Amount.exactly(threshold), probability=checks.probability(probability))


def _confirmed(step: Any, guess: core.Adjust) -> core.Adjust:
    """A script's class may have been edited. So it is tried with chosen draws, on either side of its probability."""
    function, (low, high) = type(step).__call__, guess.amount.level
    if not isinstance(function, FunctionType) or "random" not in function.__globals__:
        raise UntranslatableError("recio has no such step")
    for chance, share in itertools.product((guess.probability - 1e-6, guess.probability + 1e-6), (0.3, 0.9)):
        if not 0 < chance < 1:
            continue
        draws = SimpleNamespace(random=lambda u=chance: u, uniform=lambda a, b, v=share: a + (b - a) * v)
        names = {"random": draws, "ImageFilter": ImageFilter, "ImageOps": ImageOps, "Image": Image}
        blur = ImageFilter.GaussianBlur(low + (high - low) * share)
        expected = _PROBE.filter(blur) if guess.adjustment == "box-blur" else ImageOps.solarize(_PROBE)
        try:
            result = rebound(function, lambda value: value, names)(step, _PROBE.copy())
        except Exception:  # it uses something else
            result = None
        if result is None or not np.array_equal(result, np.asarray(expected if chance < guess.probability else _PROBE)):
            raise UntranslatableError("it does not behave as DINO's or MoCo's step of that name")
    return guess
