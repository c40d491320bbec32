"""One foreign step, as the core's steps or as a change of form."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

from recio._steps import checks, core, effects, programs
from recio._steps.wrappers import RandomChoice
from recio._translation import from_timm, from_torchvision
from recio._translation.form import FULL, Form
from recio._translation.reading import Arguments, ConflictError, UntranslatableError, identify

_FLOAT_TYPES = ("float32", "float16", "bfloat16")
_SEQUENCES = (("v1", "Compose"), ("v2", "Compose"), ("nn", "Sequential"))


def held_in_sequence(step: Any) -> list[object] | None:
    """The steps of a Compose or its like."""
    if identify(step) not in _SEQUENCES:
        return None
    arguments = Arguments(step)
    held = list(arguments.get("transforms", step))
    try:
        arguments.check_all_read()
    except UntranslatableError:
        return None
    return held


def translate(step: Any, form: Form) -> tuple[list[core.Step], Form]:
    """Raises UntranslatableError."""
    family, name = identify(step)
    if not family:
        raise UntranslatableError("recio has no such step")
    arguments = Arguments(step)
    try:
        if converted := _convert(family, name, arguments, form):
            if converted.is_tensor:
                converted = replace(converted, conversions=(*form.conversions, step))
            result: tuple[list[core.Step], Form] = [], converted
        elif form.is_final and name not in ("SanitizeBoundingBoxes", "ClampBoundingBoxes"):
            raise UntranslatableError("it comes after normalising or erasing")
        else:
            result = _pixel_steps(family, name, arguments, form), form
    except ConflictError:
        raise
    except (TypeError, ValueError, KeyError) as error:  # an argument that the library takes and recio does not
        raise UntranslatableError(str(error)) from None
    arguments.check_all_read()
    return result


def _convert(family: str, name: str, arguments: Arguments, form: Form) -> Form | None:
    """None if the step works on the pixels."""
    match family, name:
        case ("v2", "Identity" | "ToPureTensor") | ("nn", "Identity"):
            return form
        case "v2", "RGB":
            return replace(form, channels=3)
        case ("v2", "ToImage" | "PILToTensor") | ("timm", "MaybePILToTensor"):
            return replace(form, is_tensor=True)
        case ("v2", "ToTensor") | ("timm", "MaybeToTensor"):
            return form if form.is_tensor else form.as_floats()
        case ("v1", "PILToTensor") | ("timm", "ToNumpy") if not form.is_tensor:
            return replace(form, is_tensor=True)
        case "v1", "ToTensor" if not form.is_tensor:
            return form.as_floats()
        case "v1" | "v2", "ToPILImage" if _holds_levels(form):
            if arguments["mode"] not in (None, "L" if form.channels == 1 else "RGB"):
                raise UntranslatableError("its `mode` is not the image's")
            return Form(form.channels, map_fill=form.map_fill)
        case "v1" | "v2", "ConvertImageDtype" | "ConvertDtype" | "ToDtype" if form.is_tensor:
            dtype, scales = arguments["dtype"], name != "ToDtype" or arguments["scale"]
            dtype = form.entry_for_image(dtype) if isinstance(dtype, dict) else dtype
            return form if dtype is None else _with_type(form, dtype, scales)
        case "v2", "ConvertImageDtype" | "ConvertDtype" | "ToDtype":  # these pass a Pillow image on
            arguments.ignore("dtype", "scale")
            return form
        case "v1" | "v2", "Normalize" if form.is_float or not form.is_tensor:
            return (form if form.is_float else form.as_floats()).normalized(arguments["mean"], arguments["std"])
        case "v1" | "v2", "RandomErasing" if form.is_float:
            erasing = from_torchvision.own_step(name, arguments, form, family == "v2")
            assert isinstance(erasing, effects.RandomErasing)
            return form.erased([erasing._step_on_floats()])
        case "timm", "RandomErasing" if form.is_float:
            return form.erased(from_timm.erasures(arguments))
    return None


def _holds_levels(form: Form) -> bool:
    """Whether going back to bytes gives the bytes that the floats came from."""
    return not form.is_float or (form.element_type == "float32" and form.unit[0] == FULL and not form.is_final)


def _with_type(form: Form, dtype: object, scales: bool) -> Form:
    name = str(dtype).removeprefix("torch.")
    if name in _FLOAT_TYPES:
        return replace(form, element_type=name) if form.is_float else form.as_floats(name, FULL if scales else 1)
    if name == "uint8" and (not form.is_float or (scales and _holds_levels(form))):
        return Form(form.channels, is_tensor=True, map_fill=form.map_fill)
    raise UntranslatableError(f"its `dtype` is {dtype}")


def _pixel_steps(family: str, name: str, arguments: Arguments, form: Form) -> list[core.Step]:
    match family, name:
        case "timm", _:
            return from_timm.pixel_steps(name, arguments, form)
        case "v1" | "v2", "RandomApply":
            return programs.optional(_held_steps(arguments["transforms"], form), checks.probability(arguments["p"]))
        case "v1" | "v2", "RandomChoice":
            held = RandomChoice(arguments["transforms"], arguments["p"])
            return programs.choice([_held_steps([each], form) for each in held.transforms], held.p)
        case "v1" | "v2", "RandomOrder":
            alternatives = [_held_steps([each], form) for each in arguments["transforms"]]
            return programs.choice(alternatives, draws=len(alternatives), distinct=True) if alternatives else []
        case "v1" | "v2", _:
            return from_torchvision.pixel_steps(name, arguments, form, family == "v2")
    raise UntranslatableError("recio has no such step")


def _held_steps(held: Iterable[object], form: Form) -> list[core.Step]:
    """Steps that chance decides on run in C only if all of them can, and none changes the form."""
    program: list[core.Step] = []
    for step in held:
        if (inner := held_in_sequence(step)) is not None:
            program += _held_steps(inner, form)
            continue
        try:
            steps, after = translate(step, form)
            if replace(after, conversions=form.conversions) != form:
                raise UntranslatableError("it converts")
        except UntranslatableError as reason:
            raise UntranslatableError(f"for its {type(step).__name__}, {reason}") from None
        program += steps
    return program
