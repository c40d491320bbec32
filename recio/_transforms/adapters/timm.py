"""timm's crops, policies and erasing."""

import math
import sys
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import Any

from recio._arguments import one_of, whole_number
from recio._transforms import checks, core, programs
from recio._transforms.adapters.reading import Arguments, UntranslatableError, identify
from recio._transforms.adapters.torchvision_steps import antialiases
from recio._transforms.calls import Call
from recio._transforms.form import Form
from recio._transforms.steps import geometry

_FULL_MAGNITUDE = 10
_LEAST_BLUR = 0.1
_MOST_BLUR = 2.0
_PLAIN = {"slope": 1.8, "base": 0.1}
_INCREASING = {"slope": 0.9, "base": 1, "is_signed": True, "limits": (0.1, math.inf)}
# An operation's adjustment, and how its argument follows from the level, which is 1 at full magnitude.
_ADJUSTMENTS: dict[str, tuple[str, dict[str, Any]]] = {
    "AutoContrast": ("autocontrast", {}),
    "Equalize": ("equalize", {}),
    "Invert": ("invert", {}),
    "Posterize": ("posterize", {"slope": 4, "truncates": True}),
    "PosterizeIncreasing": ("posterize", {"slope": -4, "truncates": True, "base": 4}),
    "PosterizeOriginal": ("posterize", {"slope": 4, "truncates": True, "base": 4}),
    "Solarize": ("solarize", {"slope": 256, "truncates": True}),
    "SolarizeIncreasing": ("solarize", {"slope": -256, "truncates": True, "base": 256}),
    "SolarizeAdd": ("solarize-add", {"slope": 110, "truncates": True}),
    "Color": ("saturation", _PLAIN),
    "ColorIncreasing": ("saturation", _INCREASING),
    "Contrast": ("contrast", _PLAIN),
    "ContrastIncreasing": ("contrast", _INCREASING),
    "Brightness": ("brightness", _PLAIN),
    "BrightnessIncreasing": ("brightness", _INCREASING),
    "Sharpness": ("sharpness", _PLAIN),
    "SharpnessIncreasing": ("sharpness", _INCREASING),
    "Desaturate": ("saturation", {"slope": -0.5, "base": 0.5, "limits": (0, 0.5)}),
    "GaussianBlur": ("box-blur", {"slope": _MOST_BLUR - _LEAST_BLUR, "base": _LEAST_BLUR, "limits": (0, _MOST_BLUR)}),
}


def translate(family: str, name: str, arguments: Arguments, form: Form, call: Call) -> tuple[list[core.Step], Form]:
    match name:
        case "MaybePILToTensor" | "ToNumpy" if name != "ToNumpy" or not form.is_tensor:
            return [], form.after(call, replace(form, is_tensor=True))
        case "MaybeToTensor":
            return [], form.after(call, form if form.is_tensor else replace(form.as_floats(), is_tensor=True))
        case "RandomErasing" if form.is_float:
            return [], form.after(call, form.erased(_erasures(arguments)))
    return pixel_steps(name, arguments, form), form


def pixel_steps(name: str, arguments: Arguments, form: Form) -> list[core.Step]:
    if name not in _TRANSLATORS:
        raise UntranslatableError("recio has no such step")
    return _TRANSLATORS[name](arguments, form)


def _erasures(arguments: Arguments) -> list[core.Step]:
    """Some rectangles, which share the area."""
    for name in ("mode", "device", "num_splits"):  # the first is in two flags, and the others concern whole batches
        arguments.get(name)
    low, high = arguments["log_aspect_ratio"]
    ratio = checks.positive_interval("the aspect", (math.exp(low), math.exp(high)))
    smallest, largest = checks.interval("the area", (arguments["min_area"], arguments["max_area"]))
    values, random_color = (math.nan if arguments["per_pixel"] else 0.0,) * 3, bool(arguments["rand_color"])
    fewest = whole_number("min_count", arguments["min_count"], 1, 64)
    alternatives = [
        [core.EraseOutput((smallest / count, largest / count), ratio, values, random_color)] * count
        for count in range(fewest, whole_number("max_count", arguments["max_count"], fewest, 64) + 1)
    ]
    return programs.optional(programs.choice(alternatives), arguments["probability"])


def _with_each_filter(given: Any, make: Callable[[Any], list[core.Step]]) -> list[core.Step]:
    """Several filters are drawn from."""
    return programs.choice(list(map(make, given))) if isinstance(given, list | tuple) else make(given)


def _resized_crop(arguments: Arguments, form: Form) -> list[core.Step]:
    given = arguments.take("size", "scale", "ratio")

    def crop(interpolation: Any) -> list[core.Step]:
        antialias = antialiases(interpolation, True, form)
        return geometry.RandomResizedCrop(**given, interpolation=interpolation, antialias=antialias)._core_steps()

    return _with_each_filter(arguments["interpolation"], crop)


def _resize_keep_ratio(arguments: Arguments, form: Form) -> list[core.Step]:
    height, width = geometry.CenterCrop(arguments["size"]).size
    jitter = (
        checks.number("longest", arguments["longest"], 0, 1),
        checks.probability(arguments.get("random_scale_prob", 0)),
        checks.positive_interval("random_scale_range", arguments.get("random_scale_range", (1, 1))),
        bool(arguments.get("random_scale_area")),
        checks.probability(arguments.get("random_aspect_prob", 0)),
        checks.positive_interval("random_aspect_range", arguments.get("random_aspect_range", (1, 1))),
    )
    arguments.get("fill")  # older versions keep one, and never pad

    def resize(interpolation: Any) -> list[core.Step]:
        name, antialias = checks.interpolation(interpolation), antialiases(interpolation, True, form)
        return [core.ResizeKeepRatio(width, height, name, antialias, *jitter)]

    return _with_each_filter(arguments["interpolation"], resize)


def _frame(arguments: Arguments, form: Form) -> tuple[int, int, str, core.Color]:
    height, width = geometry.CenterCrop(arguments["size"]).size
    mode = one_of("padding_mode", arguments.get("padding_mode", "constant"), geometry.PADDING_MODES)
    return width, height, mode, checks.color("fill", form.fill(arguments["fill"]))


def _rand_augment(arguments: Arguments, form: Form) -> list[core.Step]:
    """With weights, timm draws no operation twice."""
    operations, weights = [_held_operation(each, form) for each in arguments["ops"]], arguments["choice_weights"]
    if weights is not None and arguments["num_layers"] > sum(weight > 0 for weight in weights):
        raise UntranslatableError("it has fewer operations than layers")
    draws = whole_number("num_layers", arguments["num_layers"], 0, 64)
    return programs.choice(operations, weights, draws, distinct=weights is not None)


def _auto_augment(arguments: Arguments, form: Form) -> list[core.Step]:
    return programs.choice(
        [[step for each in held for step in _held_operation(each, form)] for held in arguments["policy"]]
    )


def _held_operation(operation: object, form: Form) -> list[core.Step]:
    if identify(operation) != ("timm", "AugmentOp"):
        raise UntranslatableError(f"it holds a {type(operation).__name__}")
    steps = _operation(arguments := Arguments(operation), form)
    arguments.check_all_read()
    return steps


def _operation(arguments: Arguments, form: Form) -> list[core.Step]:
    name, level = _name_of(arguments), _level(arguments)
    options, hparams = dict(arguments["kwargs"]), arguments["hparams"]
    fill, filters = options.pop("fillcolor"), options.pop("resample")
    if options:
        raise UntranslatableError(f"recio does not know its option `{min(options)}`")
    if name in _ADJUSTMENTS:
        adjustment, curve = _ADJUSTMENTS[name]
        steps: list[core.Step] = [core.Adjust(adjustment, level._replace(**curve))]
    elif name == "GaussianBlurRand":
        steps = [core.Adjust("box-blur", _random_sigma(level))]
    else:
        # Pillow reads a lone number as a packed colour, not as a gray.
        if not isinstance(fill, Sequence) or len(fill) != form.channels:
            raise UntranslatableError(f"its fill {fill!r} is not one value for each channel")
        color = checks.color("fill", fill)
        steps = _with_each_filter(filters, lambda each: [_warp(name, level, hparams, each, color)])
    return programs.optional(steps, arguments["prob"])


def _name_of(arguments: Arguments) -> str:
    """An operation is its two functions. Older versions keep no name, and a user may have swapped either."""
    tables, functions = sys.modules["timm.data.auto_augment"], (arguments["aug_fn"], arguments["level_fn"])
    arguments.get("name")
    if all(str(getattr(getattr(each, "func", each), "__module__", "timm")).startswith("timm") for each in functions):
        for name, function in tables.NAME_TO_OP.items():
            if (function, _comparable(tables.LEVEL_TO_ARG.get(name))) == (functions[0], _comparable(functions[1])):
                return str(name)
    raise UntranslatableError("it holds an operation that is not timm's own")


def _comparable(function: Any) -> object:
    """A copy of a functools.partial does not equal it."""
    return getattr(function, "func", function), getattr(function, "keywords", None)


def _level(arguments: Arguments) -> core.Amount:
    level, deviation = arguments["magnitude"] / _FULL_MAGNITUDE, arguments["magnitude_std"] / _FULL_MAGNITUDE
    limits = 0, (arguments.get("magnitude_max") or _FULL_MAGNITUDE) / _FULL_MAGNITUDE
    if deviation == math.inf:
        return core.Amount((0, level), level_limits=limits)
    return core.Amount((level, level), deviation, limits)


def _random_sigma(level: core.Amount) -> core.Amount:
    low, high = level.level
    if level.deviation or low != high:
        raise UntranslatableError("its blur has a random magnitude and a random radius")
    most = _MOST_BLUR * max(min(high, level.level_limits[1], 1), 0)
    return core.Amount((min(_LEAST_BLUR, most), max(_LEAST_BLUR, most)))


def _warp(name: str, level: core.Amount, hparams: dict[str, Any], resample: Any, fill: core.Color) -> core.Step:
    interpolation = checks.interpolation(resample, checks.WARP_INTERPOLATIONS)
    warping: dict[str, Any] = {"interpolation": interpolation, "fill": fill}
    level, is_vertical = level._replace(is_signed=True), "Y" in name
    match name:
        case "Rotate":
            return core.Rotate(level._replace(slope=30), **warping)
        case "ShearX" | "ShearY":
            return core.Shear(level._replace(slope=0.3), is_vertical, **warping)
        case "TranslateX" | "TranslateY":
            return core.Translate(
                level._replace(slope=hparams["translate_const"]), is_vertical, False, False, **warping
            )
        case "TranslateXRel" | "TranslateYRel":
            amount = level._replace(slope=hparams.get("translate_pct", 0.45))
            return core.Translate(amount, is_vertical, True, False, **warping)
    raise UntranslatableError(f"recio does not know its operation {name}")


_TRANSLATORS: dict[str, Callable[[Arguments, Form], list[core.Step]]] = {
    "RandomResizedCropAndInterpolation": _resized_crop,
    "ResizeKeepRatio": _resize_keep_ratio,
    "CenterCropOrPad": lambda arguments, form: [core.CenterCrop(*_frame(arguments, form))],
    "RandomCropOrPad": lambda arguments, form: [core.RandomCropOrPad(*_frame(arguments, form))],
    "TrimBorder": lambda arguments, _: [
        core.Trim(whole_number("border", arguments["border_size"], 0, checks.MAX_SIDE))
    ],
    "RandAugment": _rand_augment,
    "AutoAugment": _auto_augment,
    "AugmentOp": _operation,
}
