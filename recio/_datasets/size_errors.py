"""The other half of an error about sizes. The core knows the image's size, and the settings know the wanted one."""

from collections.abc import Sequence

from recio._errors import Failure
from recio._imaging.pipeline import Pipeline
from recio._steps.core import MxnetSquareCrop, RandomCrop
from recio._steps.programs import Size


def size_remedy(failure: Failure, pipeline: Pipeline, sizes: Sequence[Size]) -> str:
    """The size that was wanted, and what to do. Empty for a failure of another kind."""
    if failure.name == "WRONG_SIZE":
        return (
            f"That one gave {_shown(sizes)}. Add a step that fixes the size, such as T.Resize((224, 224)), "
            "T.CenterCrop(224) or T.RandomResizedCrop(224)."
        )
    if failure.name != "CROP_TOO_LARGE":
        return ""
    outputs = [output for output in (pipeline.shared, *pipeline.outputs) if output]
    steps = [step for output in outputs for stage in (output.head, output) if stage for step in stage.steps]
    crops = [(step.width, step.height) for step in steps if isinstance(step, RandomCrop)]
    crops += [(int(step.side[1]),) * 2 for step in steps if isinstance(step, MxnetSquareCrop)]
    too_large = [crop for crop in crops if crop[0] > failure.first or crop[1] > failure.second]
    wanted = f"It is {_shown(too_large)}. " if too_large else ""
    return f"{wanted}Put T.Resize before the crop, or pass pad_if_needed=True."


def _shown(sizes: Sequence[Size]) -> str:
    return " or ".join(f"{width}x{height}" for width, height in dict.fromkeys(sizes))
