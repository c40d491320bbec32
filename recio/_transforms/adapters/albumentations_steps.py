"""albumentations' steps on pixels, as the core's."""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import Any

import numpy as np

from recio import _native
from recio._arguments import whole_number
from recio._transforms import checks, core, programs
from recio._transforms.adapters.reading import Arguments, UntranslatableError
from recio._transforms.form import FULL, Form

Steps = list[core.Step]

# By OpenCV's constants. The core's own bilinear is within a level of OpenCV's, and faster than its exact twin.
_RESIZES = {0: "opencv-nearest", 1: "bilinear", 2: "opencv-bicubic", 3: "opencv-area", 5: "bilinear", 6: "nearest"}
_WARP_BITS = {0: 0, 1: 8, 3: 8}
_BORDERS = {0: "constant", 1: "edge", 2: "symmetric", 3: "wrap", 4: "reflect"}
_PLACES = {"center": (0.5, 0.5), "top_left": (0, 0), "top_right": (1, 0), "bottom_left": (0, 1), "bottom_right": (1, 1)}
_PLACES["random"] = math.nan, math.nan
_BLUR_REACH, _MOST_KERNEL_SIDE, _LARGEST = 3.5, 1023, 1e6
_ACROSS, _DOWN, _TRANSPOSE = core.FlipHorizontal(), core.FlipVertical(), core.Transpose()
_QUARTER_TURNS: list[Steps] = [[], [_TRANSPOSE, _DOWN], [_ACROSS, _DOWN], [_TRANSPOSE, _ACROSS]]


def pixel_steps(name: str, arguments: Arguments, form: Form, box_params: Any) -> Steps:
    if name not in _TRANSLATORS:
        raise UntranslatableError("recio has no such step")
    if name == "CoarseDropout" and box_params:
        raise UntranslatableError("it cuts the boxes")
    floors = arguments.get("mask_interpolation", 0) == 0
    if form.annotation == "segmentation" and not floors:
        arguments.expect(mask_interpolation=6)
    fill, rules = arguments.get("fill_mask"), core.LabelRules()
    if name == "CoarseDropout":
        rules = rules._replace(fills_map=fill is not None, map_fill=int(fill or 0))
    elif fill is not None:
        rules = form.map_rules(fill, is_stated=bool(np.any(fill)))
    rules = rules._replace(map_floors=floors, least_visible=box_params.min_visibility if box_params else 0)
    return programs.with_rules(_TRANSLATORS[name](arguments, form), rules)


def _range(arguments: Arguments, name: str, lowest: float = -_LARGEST, scale: float = 1) -> core.Range:
    low, high = checks.interval(name, sorted(arguments[name]), lowest, _LARGEST)
    return low * scale, high * scale


def _side(name: str, value: Any) -> int:
    return whole_number(name, value, 1, checks.MAX_SIDE)


def _looked_up(arguments: Arguments, name: str, table: dict[Any, Any]) -> Any:
    if arguments[name] not in table:
        raise UntranslatableError(f"its `{name}` is {arguments[name]!r}")
    return table[arguments[name]]


def _filtering(arguments: Arguments) -> tuple[str, bool]:
    arguments.expect(area_for_downscale=None)
    return _looked_up(arguments, "interpolation", _RESIZES), False


def _color(arguments: Arguments, form: Form) -> core.Color:
    return checks.color("fill", [round(each) for each in form.by_channel("fill", arguments["fill"])])


def _border(arguments: Arguments, form: Form) -> dict[str, Any]:
    mode = _looked_up(arguments, "border_mode", _BORDERS)
    if form.annotation == "boxes" and mode in ("reflect", "symmetric"):
        raise UntranslatableError("it mirrors the boxes too")
    return {"mode": mode, "fill": _color(arguments, form)}


def _resize(arguments: Arguments, form: Form) -> Steps:
    return [
        core.Resize(_side("width", arguments["width"]), _side("height", arguments["height"]), *_filtering(arguments))
    ]


def _max_size(covers: bool) -> Callable[[Arguments, Form], Steps]:
    def translate(arguments: Arguments, form: Form) -> Steps:
        sides, size, filtering = arguments["max_size"], arguments.get("max_size_hw"), _filtering(arguments)
        sizes = [size] if sides is None else [(side, side) for side in np.ravel(sides).tolist()]
        checked = [[_side("size", side) if side else 0 for side in each] for each in sizes]
        resizes: list[Steps] = [
            [core.ResizeToFit(width, height, *filtering, covers=covers)] for height, width in checked
        ]
        return resizes[0] if len(resizes) == 1 else programs.choice(resizes)

    return translate


def _random_scale(arguments: Arguments, form: Form) -> Steps:
    low, high = _range(arguments, "scale_limit", -1)
    return [core.ResizeToFit(0, 0, *_filtering(arguments), (1 + low, 1 + high), floors=True)]


def _resized_crop(arguments: Arguments, form: Form) -> Steps:
    height, width = (_side("size", side) for side in arguments["size"])
    shape = checks.interval("scale", arguments["scale"]), checks.positive_interval("ratio", arguments["ratio"])
    return [core.RandomResizedCrop(width, height, *_filtering(arguments), *shape)]


def _sized_crop(arguments: Arguments, form: Form) -> Steps:
    height, width = (_side("size", side) for side in arguments["size"])
    lowest, highest = (_side("min_max_height", side) for side in arguments["min_max_height"])
    sizes = [(_side("the width", int(side * arguments["w2h_ratio"])), side) for side in range(lowest, highest + 1)]
    crops = programs.choice([[core.RandomCrop(*size, shrinks=True)] for size in sizes])
    return [*crops, core.Resize(width, height, *_filtering(arguments))]


def _crop(kind: Callable[[int, int], core.Step]) -> Callable[[Arguments, Form], Steps]:
    def translate(arguments: Arguments, form: Form) -> Steps:
        size = _side("width", arguments["width"]), _side("height", arguments["height"])
        arguments.ignore("border_mode", "fill", "pad_position")
        if not arguments.get("pad_if_needed"):
            return [kind(*size)]
        place = _looked_up(arguments, "pad_position", _PLACES)
        return [core.PadTo(*size, place=place, **_border(arguments, form)), kind(*size)]

    return translate


def _fixed_crop(arguments: Arguments, form: Form) -> Steps:
    arguments.expect(pad_if_needed=False)
    arguments.ignore("border_mode", "fill", "pad_position")
    x, y, right, bottom = (
        whole_number(name, arguments[name], 0, checks.MAX_SIDE) for name in ("x_min", "y_min", "x_max", "y_max")
    )
    return [core.Crop(_side("the width", right - x), _side("the height", bottom - y), x, y)]


def _pad(arguments: Arguments, form: Form) -> Steps:
    left, top, right, bottom = (
        checks.whole_numbers("padding", arguments["padding"], (1, 2, 4), 0, checks.MAX_SIDE) * 4
    )[:4]
    return [core.Pad(left, top, right, bottom, **_border(arguments, form))]


def _pad_if_needed(arguments: Arguments, form: Form) -> Steps:
    arguments.ignore("padding")
    names = "min_width", "min_height", "pad_width_divisor", "pad_height_divisor"
    width, height, across, down = (_side(name, arguments[name] or 1) for name in names)
    place = _looked_up(arguments, "position", _PLACES)
    return [core.PadTo(width, height, across, down, place, **_border(arguments, form))]


def _warp(arguments: Arguments, form: Form, degrees: str) -> core.OpencvAffine:
    arguments.ignore("rotate_method")
    if form.annotation == "boxes":
        arguments.expect(rotate_method="largest_box")
    bits = _looked_up(arguments, "interpolation", _WARP_BITS)
    return core.OpencvAffine(_range(arguments, degrees), fraction_bits=bits, **_border(arguments, form))


def _rotate(arguments: Arguments, form: Form) -> Steps:
    arguments.expect(crop_border=False)
    return [_warp(arguments, form, "limit")]


def _affine(arguments: Arguments, form: Form) -> Steps:
    arguments.expect(fit_output=False)
    arguments.ignore("shift_limit_x", "shift_limit_y", "scale_limit", "rotate_limit")  # ShiftScaleRotate's copies
    pixels, shares = arguments["translate_px"], arguments["translate_percent"]
    given = {
        "scale": arguments["scale"],
        "shear": arguments["shear"],
        "translate": pixels or shares or dict.fromkeys("xy", (0, 0)),
    }
    ranges: dict[str, Any] = {
        f"{name}_{axis}": checks.interval(
            name, sorted(np.resize(pair[axis], 2)), 1e-6 if name == "scale" else -_LARGEST, _LARGEST
        )
        for name, pair in given.items()
        for axis in "xy"
    }
    flags = {"keeps_ratio": arguments["keep_ratio"], "is_balanced": arguments.get("balanced_scale", False)}
    return [replace(_warp(arguments, form, "rotate"), **ranges, **flags, is_relative=not pixels)]


def _brightness_contrast(arguments: Arguments, form: Form) -> Steps:
    arguments.expect(ensure_safe_range=False)
    low, high = _range(arguments, "contrast_limit")
    return [
        core.BrightnessContrast(
            (1 + low, 1 + high), _range(arguments, "brightness_limit"), not arguments["brightness_by_max"]
        )
    ]


def _hsv(arguments: Arguments, form: Form) -> Steps:
    hue = checks.interval("hue_shift_limit", sorted(arguments["hue_shift_limit"]), -180, 180)
    return [core.ShiftHsv(hue, _range(arguments, "sat_shift_limit"), _range(arguments, "val_shift_limit"))]


def _jitter(arguments: Arguments, form: Form) -> Steps:
    if not all(each.__module__.startswith("albumentations") for each in arguments["transforms"]):
        raise UntranslatableError("it holds an operation of its own")
    brightness, contrast, saturation = (
        checks.interval(name, arguments[name], 0, 1000) for name in ("brightness", "contrast", "saturation")
    )
    return [core.OpencvJitter(brightness, contrast, saturation, checks.interval("hue", arguments["hue"], -0.5, 0.5))]


def _gray(arguments: Arguments, form: Form) -> Steps:
    arguments.expect(method="weighted_average", num_output_channels=3)
    return [core.Grayscale()]


def _blur(arguments: Arguments, form: Form) -> Steps:
    low, high = _range(arguments, "sigma_limit", 0)
    sigma = max(low, 1e-3), max(high, 1e-3)
    smallest, largest = checks.whole_numbers("blur_limit", arguments["blur_limit"], (2,), 0, _MOST_KERNEL_SIDE)
    blurs: list[Steps] = [
        [
            core.Blur(side | 1, side | 1, sigma)
            if side
            else core.Blur(_MOST_KERNEL_SIDE, _MOST_KERNEL_SIDE, sigma, _BLUR_REACH)
        ]
        for side in range(smallest, largest + 1)
    ]
    return blurs[0] if len(blurs) == 1 else programs.choice(blurs)


def _noise(arguments: Arguments, form: Form) -> Steps:
    arguments.expect(noise_scale_factor=1)
    mean, deviation = _range(arguments, "mean_range", scale=FULL), _range(arguments, "std_range", 0, FULL)
    return [core.Noise(mean, deviation, not arguments["per_channel"])]


def _dropout(arguments: Arguments, form: Form) -> Steps:
    count = checks.interval("num_holes_range", arguments["num_holes_range"], 0, _native.MAX_HOLES)
    width, height = _range(arguments, "hole_width_range", 0), _range(arguments, "hole_height_range", 0)
    is_drawn = isinstance(arguments["fill"], str)
    filling = _looked_up(arguments, "fill", {"random": "noise", "random_uniform": "color"}) if is_drawn else "fill"
    return [
        core.Holes(count, width, height, height[1] < 1, filling, core.BLACK if is_drawn else _color(arguments, form))
    ]


def _always(*steps: core.Step) -> Callable[[Arguments, Form], Steps]:
    return lambda arguments, form: list(steps)


_SYMMETRIES = _always(
    *programs.optional([_TRANSPOSE], 0.5), *(replace(each, probability=0.5) for each in (_ACROSS, _DOWN))
)
_TRANSLATORS: dict[str, Callable[[Arguments, Form], Steps]] = {
    "NoOp": _always(),
    "Resize": _resize,
    "LongestMaxSize": _max_size(covers=False),
    "SmallestMaxSize": _max_size(covers=True),
    "RandomScale": _random_scale,
    "RandomResizedCrop": _resized_crop,
    "RandomSizedCrop": _sized_crop,
    "RandomCrop": _crop(core.RandomCrop),
    "CenterCrop": _crop(core.CenterCut),
    "Crop": _fixed_crop,
    "Pad": _pad,
    "PadIfNeeded": _pad_if_needed,
    "HorizontalFlip": _always(_ACROSS),
    "VerticalFlip": _always(_DOWN),
    "Transpose": _always(_TRANSPOSE),
    "RandomRotate90": _always(*programs.choice(_QUARTER_TURNS)),
    "D4": _SYMMETRIES,
    "SquareSymmetry": _SYMMETRIES,
    "Affine": _affine,
    "ShiftScaleRotate": _affine,
    "Rotate": _rotate,
    "RandomBrightnessContrast": _brightness_contrast,
    "RandomGamma": lambda arguments, form: [
        core.Adjust("gamma", core.Amount(_range(arguments, "gamma_limit", 0, 0.01)))
    ],
    "HueSaturationValue": _hsv,
    "ColorJitter": _jitter,
    "ToGray": _gray,
    "ChannelShuffle": _always(core.ShuffleChannels()),
    "GaussianBlur": _blur,
    "GaussNoise": _noise,
    "CoarseDropout": _dropout,
}
