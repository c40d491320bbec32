"""The adapters, which read other libraries' transforms by their classes and public attributes.

They have `unfold`, which takes a container apart, and `translate`, which gives a single step as the core's steps and
the image's form after it. No library is imported unless the user has: whoever holds such an object has done that.
"""

import warnings
from collections.abc import Iterable
from types import ModuleType

from recio._transforms import core
from recio._transforms.adapters import albumentations, huggingface, research, timm, torchvision, wrappers
from recio._transforms.adapters.reading import Arguments, ConflictError, UntranslatableError, identify, packages_of
from recio._transforms.adapters.tree import Chance, Fork, Node
from recio._transforms.calls import ArrayCall, Call, TorchCall, is_written_for_recio
from recio._transforms.form import Form
from recio._transforms.listing import Listed, label
from recio._transforms.steps.base import Transform
from recio._transforms.steps.wrappers import PIL, RandomApply, RandomChoice, Views

_ADAPTERS: dict[str, ModuleType] = {
    **dict.fromkeys(("v1", "v2", "nn"), torchvision),
    **dict.fromkeys(("open_clip", "lightly", ""), research),
    "timm": timm,
    "albumentations": albumentations,
    "transformers": huggingface,
}
_ON_PILLOW_IMAGES = {"torchvision", "torch", "timm", "open_clip", "lightly"}


def unfold_whole(transform: object) -> list[Node]:
    """A callable that is the whole transform gets a Pillow image, as in a DataLoader, and one in a list an array."""
    transform = transform._given() if hasattr(transform, "_given") else transform  # a T.Compose
    if isinstance(transform, list | tuple) or not callable(transform):
        steps = transform if isinstance(transform, Iterable) else [] if transform is None else [transform]
        return [node for step in steps for node in unfold(ArrayCall(step))]
    return unfold(TorchCall(transform))


def unfold(call: Call) -> list[Node]:
    """`call` is the way of the container that the step stands in. The step's own library may have another."""
    step, packages = call.step, packages_of(call.step)
    if isinstance(step, list | tuple):
        return unfold_whole(step)
    if isinstance(step, type) or not (isinstance(step, Transform) or callable(step)):
        raise TypeError(f"transform must be a list of steps from recio.transforms or callables, but holds {step!r}")
    if isinstance(step, Transform):
        return [_own_node(step)]
    if "albumentations" in packages or isinstance(call, albumentations.AlbumentationsCall):
        return albumentations.unfold(call, unfold)
    if "transformers" in packages:
        return huggingface.unfold(call)
    if is_written_for_recio(step):
        return [ArrayCall(step)]
    if not packages & _ON_PILLOW_IMAGES and call.takes_arrays:
        return [call]
    call = TorchCall(step)
    for take_apart in torchvision.unfold, research.unfold, wrappers.unfold:
        if (nodes := take_apart(call, unfold)) is not None:
            return nodes
    return [call]


def translate(call: Call, form: Form) -> tuple[list[core.Step], Form]:
    """Raises UntranslatableError."""
    family, name = identify(call.step)
    try:
        arguments = Arguments(call.step)
        steps, after = _ADAPTERS[family].translate(family, name, arguments, form, call)
    except ConflictError:
        raise
    except (TypeError, ValueError, KeyError) as error:  # an argument that the library takes and recio does not
        raise UntranslatableError(str(error)) from None
    arguments.check_all_read()
    if form.is_final and not form.commutes_with(steps):
        raise UntranslatableError("it comes after normalising or erasing")
    return steps, after


def is_own(step: object) -> bool:
    return isinstance(step, Transform) and not isinstance(step, PIL)


def call_for(node: Node) -> Call | None:
    """What runs it in Python. None for recio's own steps."""
    call = node.original if isinstance(node, Chance | Fork) else node
    return call if isinstance(call, Call) and not is_own(call.step) else None


def name_of(node: Node) -> str:
    return label(node.step) if isinstance(node, Call) else node.heading if isinstance(node, Chance) else "T.Views"


def warn_of_slow_steps(listing: Iterable[Listed], earlier: Iterable[Listed] = ()) -> None:
    known = {each.why_slow for each in earlier} | {""}
    if slow := dict.fromkeys(each.why_slow for each in listing if each.why_slow not in known):
        warnings.warn(
            f"these steps run in Python, which is slower: {'; '.join(slow)}. describe() shows where each step runs.",
            stacklevel=3,
        )


def _own_node(step: Transform) -> Node:
    if isinstance(step, Views):
        return Fork(None, [], list(map(unfold_whole, step.views)), list(range(len(step.views))))
    if isinstance(step, RandomApply):
        return Chance(None, f"RandomApply(p={step.p})", [unfold_whole(step.transforms)], step.p)
    if isinstance(step, RandomChoice):
        branches = [unfold_whole([each]) for each in step.transforms]
        return Chance(None, f"RandomChoice(p={step.p})", branches, weights=step.p)
    return ArrayCall(step)
