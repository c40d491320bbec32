"""torchvision's steps on pixels, v1 and v2."""

from collections.abc import Callable
from typing import Any

from recio._transforms import checks, core, programs
from recio._transforms.adapters.reading import Arguments, ConflictError, UntranslatableError
from recio._transforms.form import Form
from recio._transforms.steps import detection, effects, geometry, policies, warps
from recio._transforms.steps.base import NativeTransform

# Each of these has the attributes listed, under the names of its arguments.
_ALIKE: dict[Callable[..., NativeTransform], str] = {
    geometry.Resize: "size interpolation max_size antialias",
    geometry.RandomResizedCrop: "size scale ratio interpolation antialias",
    geometry.CenterCrop: "size",
    geometry.RandomCrop: "size padding pad_if_needed fill padding_mode",
    geometry.Pad: "padding fill padding_mode",
    geometry.RandomHorizontalFlip: "p",
    geometry.RandomVerticalFlip: "p",
    detection.RandomZoomOut: "fill side_range p",
    detection.ScaleJitter: "target_size scale_range interpolation antialias",
    warps.RandomRotation: "degrees interpolation expand center fill",
    warps.RandomAffine: "degrees translate scale shear interpolation fill center",
    effects.ColorJitter: "brightness contrast saturation hue",
    effects.Grayscale: "num_output_channels",
    effects.RandomGrayscale: "p",
    effects.GaussianBlur: "kernel_size sigma",
    effects.RandomSolarize: "threshold p",
    effects.RandomPosterize: "bits p",
    effects.RandomAdjustSharpness: "sharpness_factor p",
    effects.RandomInvert: "p",
    effects.RandomAutocontrast: "p",
    effects.RandomEqualize: "p",
    effects.RandomErasing: "p scale ratio value",
    policies.RandAugment: "num_ops magnitude num_magnitude_bins interpolation fill",
    policies.TrivialAugmentWide: "num_magnitude_bins interpolation fill",
    policies.AutoAugment: "policy interpolation fill",
}
_BY_NAME = {kind.__name__: (kind, names.split()) for kind, names in _ALIKE.items()}


def pixel_steps(name: str, arguments: Arguments, form: Form, is_v2: bool) -> list[core.Step]:
    if is_v2 and (steps := _steps_for_labels(name, arguments, form)) is not None:
        return steps
    step = own_step(name, arguments, form, is_v2)
    if is_v2 and isinstance(step, policies.Policy):
        _check_operations(arguments["_AUGMENTATION_SPACE"], isinstance(step, policies.AutoAugment))
    if isinstance(step, policies.AutoAugment):
        steps = step._steps_of(arguments["_policies" if is_v2 else "policies"])  # which users edit
    else:
        steps = step._core_steps()
    can_pad = hasattr(step, "fill") or name == "CenterCrop"
    return programs.with_rules(steps, form.map_rules(arguments.get("fill"))) if can_pad else steps


def _check_operations(table: dict[str, Any], is_learned: bool) -> None:
    """v2 keeps them in a table that all policies of a class share, and that users edit."""
    expected = {*policies.DRAWN, "Invert"} - {"Identity"} if is_learned else set(policies.DRAWN)
    if table.keys() != expected or not all(
        getattr(each[0], "__module__", "").startswith("torchvision") for each in table.values()
    ):
        raise UntranslatableError("its operations have been edited")


def _steps_for_labels(name: str, arguments: Arguments, form: Form) -> list[core.Step] | None:
    """The steps of detection and segmentation recipes that have no twin in recio.transforms, or other attributes."""
    match name:
        case "RandomIoUCrop":
            given = arguments.take("min_scale", "max_scale", "min_aspect_ratio", "max_aspect_ratio", "trials")
            return detection.RandomIoUCrop(**given, sampler_options=arguments["options"])._core_steps()
        case "SanitizeBoundingBoxes":
            arguments.ignore("labels_getter")  # a box's class is in its own row
            return [core.DropSmallBoxes(arguments["min_size"], arguments.get("min_area", 1))]
        case "ClampBoundingBoxes":  # which every step does
            arguments.ignore("clamping_mode")
            return []
        case "ConvertBoundingBoxFormat":
            if str(arguments["format"]).rpartition(".")[2].upper() != "XYXY" and form.annotation == "boxes":
                raise ConflictError(
                    "a batch's boxes are always xmin, ymin, xmax, ymax. Convert their format after loading."
                )
            return []
        case "RandomChannelPermutation":
            return [core.ShuffleChannels()]
        case "RandomPhotometricDistort":
            return _distortion(arguments)
        case "RandomShortestSize":
            interpolation, longest = arguments["interpolation"], arguments["max_size"] or 0
            filtering = geometry.filtering_of(interpolation, antialiases(interpolation, arguments["antialias"], form))
            shorter = checks.whole_numbers("min_size", arguments["min_size"], range(1, 10_000), 1, checks.MAX_SIDE)
            options: dict[str, Any] = {"floors": True, "covers": True, "longest": longest}
            return programs.choice([[core.ResizeToFit(side, side, *filtering, **options)] for side in shorter])
        case "RandomResize":
            interpolation = arguments["interpolation"]
            antialias = antialiases(interpolation, arguments["antialias"], form)
            sides = range(arguments["min_size"], min(arguments["max_size"], checks.MAX_SIDE))
            resizes = [geometry.Resize(side, interpolation, antialias=antialias)._core_steps() for side in sides]
            return programs.choice(resizes) if resizes else None
    return None


def _distortion(arguments: Arguments) -> list[core.Step]:
    """Contrast comes second or last."""
    chance = checks.probability(arguments["p"])
    brightness, contrast, saturation, hue = (
        core.Adjust(name, core.Amount(checks.interval(name, arguments[name], -0.5, 1000)), probability=chance)
        for name in ("brightness", "contrast", "saturation", "hue")
    )
    orders = [[contrast, saturation, hue], [saturation, hue, contrast]]
    return [brightness, *programs.choice(orders), core.ShuffleChannels(probability=chance)]


def own_step(name: str, arguments: Arguments, form: Form, is_v2: bool) -> NativeTransform:
    """recio's step of the same name, with the arguments as they work on this form."""
    if name not in _BY_NAME:
        raise UntranslatableError("recio has no such step")
    kind, names = _BY_NAME[name]
    given = arguments.take(*names)
    if "antialias" in given:
        given["antialias"] = antialiases(given["interpolation"], given["antialias"], form)
    if "fill" in given:
        given["fill"] = form.fill(given["fill"])
    if "threshold" in given:
        given["threshold"] = min(form.level(given["threshold"]), 256)
    if "value" in given and given["value"] is None:
        given["value"] = "random"
    if name == "RandomCrop" and is_v2 and given["padding"]:
        given["padding"] = _v2_crop_padding(given)
    step = kind(**given)
    if is_v2 and isinstance(step, policies.Policy):
        step._solarize_scale = 1
    return step


def antialiases(interpolation: checks.Interpolation, antialias: object, form: Form) -> bool:
    """Pillow always does. Tensors do only when told, and their "nearest" picks other pixels."""
    if not form.is_tensor:
        return True
    if (
        checks.interpolation(interpolation) == "nearest"
        and getattr(interpolation, "value", interpolation) != "nearest-exact"
    ):
        raise UntranslatableError('"nearest" picks other pixels in a tensor than in a Pillow image')
    return antialias is True


def _v2_crop_padding(given: dict[str, Any]) -> tuple[int, ...]:
    if given["pad_if_needed"] and given["padding_mode"] in ("reflect", "symmetric"):
        raise UntranslatableError("it mirrors `padding` and `pad_if_needed` in one go")
    left, right, top, bottom = given["padding"]
    return left, top, right, bottom
