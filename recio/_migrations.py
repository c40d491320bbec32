"""Opening what releases 0.1 and 0.2 pickled. Later pickles hold public names and their arguments, and need nothing.

Those two named each class's module and held its attributes. `install` brings back the module names that have gone, and
the upgrades below turn old attributes into today's. tests/released/pickles has a pickle of each kind.
"""

import enum
import functools
import importlib
import struct
import sys
from collections.abc import Callable
from dataclasses import replace
from importlib.machinery import ModuleSpec
from types import ModuleType, SimpleNamespace
from typing import Any

import numpy as np

from recio._codecs.decoding import Decoding
from recio._data.catalog import Catalog
from recio._data.cells import Texts
from recio._data.columns import Files
from recio._data.dataset import Construction, Dataset
from recio._data.labels import Labels
from recio._data.rec_part import RecPart
from recio._data.record_index import RecordIndex
from recio._data.table import TablePart
from recio._engine.batch import Batch
from recio._formats.readers import RecordFile
from recio._formats.sources import absolute
from recio._loader import Loader
from recio._order.samplers import Weighted
from recio._transforms import core, programs
from recio._transforms.calls import ArrayCall, PythonStep, TorchCall
from recio._transforms.checks import INTERPOLATIONS
from recio._transforms.finishing import Finisher
from recio._transforms.form import Form
from recio._transforms.interpreter import Interpreter
from recio._transforms.listing import Listed
from recio._transforms.output import Output
from recio._transforms.pipeline import Pipeline
from recio._transforms.steps.geometry import PADDING_MODES

State = dict[str, Any]

_PROBE = struct.Struct("<qII")  # `struct probe` of csrc/storage/local_file.h

_Kind = enum.IntEnum(
    "_Kind",
    "RESIZE RESIZE_SHORTER CENTER_CROP RANDOM_CROP RANDOM_RESIZED_CROP FLIP_HORIZONTAL FLIP_VERTICAL PAD PAD_IF_NEEDED "
    "MXNET_CROP MXNET_SQUARE_CROP MXNET_RESIZED_CROP CROP APPLY COLOR_JITTER MXNET_JITTER LIGHTING GRAYSCALE BLUR "
    "SOLARIZE ERASE ERASE_OUTPUT",
    start=0,
)


class _NativeStep:
    """The one tuple that stood for every kind of step. No pickle holds MXNet's kinds, or a plain crop."""

    def __new__(cls, *fields: Any) -> Any:
        kind, width, height, interpolation, antialias, padding, mode, fill, probability, scale, ratio, values = fields
        resize, border = (width, height, INTERPOLATIONS[interpolation], antialias), (PADDING_MODES[mode], fill)
        step, *arguments = {
            "RESIZE": (core.Resize, *resize),
            "RESIZE_SHORTER": (core.ResizeShorter, *resize),
            "CENTER_CROP": (core.CenterCrop, width, height),
            "RANDOM_CROP": (core.RandomCrop, width, height),
            "RANDOM_RESIZED_CROP": (core.RandomResizedCrop, *resize, scale, ratio),
            "FLIP_HORIZONTAL": (core.FlipHorizontal,),
            "FLIP_VERTICAL": (core.FlipVertical,),
            "PAD": (core.Pad, *padding, *border),
            "PAD_IF_NEEDED": (core.PadIfNeeded, width, height, *border),
            "APPLY": (core.Apply, width),
            "COLOR_JITTER": (core.ColorJitter, values[:2], values[2:4], values[4:6], values[6:]),
            "GRAYSCALE": (core.Grayscale,),
            "BLUR": (core.Blur, width, height, scale),
            "SOLARIZE": (core.Adjust, "solarize", core.Amount.exactly(values[0])),
            "ERASE": (core.Erase, scale, ratio, fill),
            "ERASE_OUTPUT": (core.EraseOutput, scale, ratio, values[:3]),
        }[kind.name]
        return step(*arguments, probability=probability)


def _upgrade_part(part: RecPart, state: State) -> None:
    index, checksums = RecordIndex(state.pop("keys"), state.pop("_offsets").array), state.pop("_landmarks")._checksums
    vars(part).update(state, _probes=b"".join(_PROBE.pack(*each) for each in checksums))
    part._set_index(index, len(index.offsets))


def _upgrade_pipeline(pipeline: Pipeline, state: State) -> None:
    if "steps" in state:
        _gather_output(state)
    nest = list(range(len(state["outputs"]))) if state.pop("has_views", False) else 0
    vars(pipeline).update(state, decoding=Decoding(state["exif"]), nest=nest)


def _gather_output(state: State) -> None:
    output = Output(*(state.pop(name) for name in ("steps", "color", "layout", "element_type", "scale", "bias")))
    head, callables = state.pop("head"), state.pop("callables")
    listing = [Listed(repr(step), "C") for step in output.steps]
    if head:
        python = Interpreter(_program_of(callables), head.outputs[0].channels)
        output, state["exif"] = replace(output, head=head.outputs[0], python=python), head.decoding.exif
        listing = [*head.listing, Listed("callables", "Python"), *listing]
    state.update(outputs=(output,), listing=tuple(listing))


def _upgrade_output(output: Output, state: State) -> None:
    if callables := state.pop("callables"):
        state["python"] = Interpreter(_program_of(callables), state["head"].channels)
    if old := state["finisher"]:
        state["finisher"] = Finisher(Form(3), tuple(map(TorchCall, old.steps)), old.color, old.layout, old.element_type)
    vars(output).update(state)


class _OldStage(SimpleNamespace):
    """Any of the classes that called Python."""


def _program_of(stages: _OldStage) -> list[core.Step]:
    return [step for stage in stages.stages for step in _steps_of(stage)]


def _steps_of(stage: _OldStage) -> list[core.Step]:
    match vars(stage):
        case {"pipeline": pipeline}:
            return list(pipeline.outputs[0].steps)
        case {"alternatives": alternatives, "weights": weights}:
            return programs.choice(list(map(_program_of, alternatives)), weights)
        case {"probability": probability}:
            return programs.optional(_program_of(stage), probability)
        case {"_function": _OldStage(form=form, steps=steps)}:
            form = replace(form, conversions=tuple(map(TorchCall, form.conversions)))
            return [PythonStep(form, tuple(map(TorchCall, steps)))]
    return [PythonStep(Form(3), (ArrayCall(stage._function),))]


def _upgrade_loader(loader: Loader, state: State) -> None:
    """It held the engine, and not the arguments that would make another."""
    dataset, progress, config = state["_dataset"], state["_progress"], state.get("_config") or state["_recipe"]
    (epoch, place, _), fingerprint = progress._consumed, f"{dataset._catalog.fingerprint}-{state['_order'].name}"
    saved = {"version": 1, "seed": progress._seed, "epoch": epoch, "position": place, "fingerprint": fingerprint}
    vars(loader).update(_arguments={"source": dataset, "batch_size": config.batch_size}, _stored={"state": saved})


def _upgrade_weighted(sampler: Weighted, state: State) -> None:
    Weighted.__init__(sampler, np.diff(state["_cumulative"], prepend=0), state["_count"])


# An attribute that only an old state has, and the upgrade.
_UPGRADES: dict[type, tuple[str, Callable[[Any, State], None]]] = {
    Pipeline: ("exif", _upgrade_pipeline),
    Output: ("callables", _upgrade_output),
    Loader: ("_progress", _upgrade_loader),
    Weighted: ("_cumulative", _upgrade_weighted),
    RecPart: ("_landmarks", _upgrade_part),
}


class _OldCatalog:
    def __setstate__(self, state: State) -> None:
        self.__class__ = Catalog  # type: ignore[assignment]
        Catalog.__init__(self, state["parts"])  # type: ignore[arg-type]


class _OldFolder(TablePart):
    def __setstate__(self, state: State) -> None:
        self.__class__ = TablePart  # type: ignore[assignment]
        images = Files(state["absolute_path"], Texts.of_buffer(state["_names"].array.tobytes()))
        labels = Labels("class", state["_labels"].array, classes=state["_classes"])
        TablePart.__init__(self, state["absolute_path"], images, labels=labels)
        vars(self).update(typical_record_bytes=state["typical_record_bytes"])


def _restore_dataset(dataset: Dataset, state: State) -> None:
    """An old one held its catalog, and not the call that would make another."""
    vars(dataset).update(state)
    if "_catalog" in state and "_call" not in state:
        catalog = state["_catalog"]
        dataset._call = Construction(RecordFile, (absolute(part.absolute_path for part in catalog.parts),))


def _mx_step(name: str, *arguments: Any) -> Any:
    """Calls one of the functions that 0.1's lists of recio.mx steps held: its settings, the image and any objects."""
    mx: Any = importlib.import_module("recio.mx")
    steps, pca = mx.image, (mx._record_iter_steps.PCA_STRENGTHS, mx._record_iter_steps.PCA_DIRECTIONS)
    makers: dict[str, Callable[..., Any]] = {
        "_cropped": lambda crop, size, method: lambda image: crop(image, size, interp=method)[0],
        "_mirror_half": lambda: steps.HorizontalFlipAug(0.5),
        "_as_float": steps.CastAug,
        "_jitter": steps.ColorJitterAug,
        "_turn_hue": steps.HueJitterAug,
        "_light": lambda deviation: steps.LightingAug(deviation, *pca),
        "_gray_sometimes": steps.RandomGrayAug,
        "_mirror_objects_half": lambda: steps.DetHorizontalFlipAug(0.5),
        "_image_only": steps.DetBorrowAug,
        "_crop_objects": lambda chance, sizes, covered, kept: mx._create_det_augmenter._crop_sometimes(
            chance, covered, *sizes.args[-3:-1], kept, sizes.args[-1]
        ),
        "_pad_objects": lambda chance, sizes, fill: steps.DetRandomSelectAug(
            steps.DetRandomPadAug(*sizes.args[-3:], fill), 1 - chance
        ),
    }
    inputs = 2 if name in _MX_DETECTION_STEPS else 1
    return makers[name](*arguments[:-inputs])(*arguments[-inputs:])


_MX_IMAGE_STEPS = ("_cropped", "_mirror_half", "_as_float", "_jitter", "_turn_hue", "_light", "_gray_sometimes")
_MX_DETECTION_STEPS = ("_mirror_objects_half", "_image_only", "_crop_objects", "_pad_objects", "_random_sizes")
_MX_STEPS: dict[str, object] = {
    name: functools.partial(_mx_step, name) for name in (*_MX_IMAGE_STEPS, *_MX_DETECTION_STEPS)
}

_STEP_MODULES = ("base", "detection", "effects", "geometry", "policies", "warps", "wrappers")
_STAGES = ("Stages", "UserStage", "NativeStage", "ChosenStage", "Detour", "BoxesDetour", "MapDetour", "Finisher")

# Each old module, with today's module for its names, and those names that are different.
_MODULES: dict[str, tuple[str, dict[str, object]]] = {
    **dict.fromkeys(("_format", "_datasets"), ("_data", {})),
    **dict.fromkeys(("_format.catalog", "_datasets.catalog"), ("_data.catalog", {"Catalog": _OldCatalog})),
    **dict.fromkeys(("_format.record_file", "_datasets.record_file"), ("_data.dataset", {"RecordFile": RecordFile})),
    **dict.fromkeys(("_format.verification", "_datasets.verification"), ("_formats.verification", {})),
    **dict.fromkeys(("_format.keys", "_format.shared_array"), ("_data.record_index", {})),
    **dict.fromkeys(("_datasets.keys", "_datasets.shared_array", "_datasets.record_index"), ("_data.record_index", {})),
    "_format.landmarks": ("_data", {"Landmarks": SimpleNamespace}),
    "_format.part": ("_data", {"Part": RecPart}),
    "_datasets.rec_part": ("_data.rec_part", {}),
    "_datasets.remote_part": ("_data.remote_part", {}),
    "_datasets.folder_part": ("_data", {"FolderPart": _OldFolder}),
    "_loading": ("_engine", {}),
    "_loading.batch": ("_engine.batch", {}),
    "_loading.labels": ("_engine.labels", {}),
    "_loading.recipe": ("_engine", {"Recipe": SimpleNamespace}),
    "_order.drawn": ("_order.sampler_orders", {}),
    "_order.share": ("_order.epoch_plan", {}),
    **dict.fromkeys(("_steps", "_imaging", "_translation"), ("_transforms", {})),
    **{f"_steps.{name}": (f"_transforms.steps.{name}", {}) for name in _STEP_MODULES},
    **{f"transforms._{name}": (f"_transforms.steps.{name}", {}) for name in _STEP_MODULES},
    **dict.fromkeys(("_steps.normalize", "transforms._normalize"), ("_transforms.steps.effects", {})),
    "transforms._native_steps": ("_transforms", {"Kind": _Kind, "NativeStep": _NativeStep}),
    "_steps.core": ("_transforms.core", {}),
    "_translation.form": ("_transforms.form", {}),
    "_imaging.output": ("_transforms.output", {}),
    "_imaging.pipeline": ("_transforms.pipeline", {}),
    "_imaging.decode": ("_transforms.decode", {}),
    **dict.fromkeys(("_imaging.callables", "_imaging.foreign"), ("_transforms", dict.fromkeys(_STAGES, _OldStage))),
    **dict.fromkeys(("mx._augmenters", "mx._image_iter_steps"), ("mx._create_augmenter", _MX_STEPS)),
    **dict.fromkeys(("mx._det_augmenters", "mx._image_det_iter_steps"), ("mx._create_det_augmenter", _MX_STEPS)),
}


class _OldModules:
    """A finder and loader of the old modules. It comes last, so only a name that does not exist reaches it."""

    def find_spec(self, name: str, path: object, target: object = None) -> ModuleSpec | None:
        is_old = name.startswith("recio.") and name.removeprefix("recio.") in _MODULES
        return ModuleSpec(name, self, is_package=True) if is_old else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None: ...

    def exec_module(self, module: ModuleType) -> None:
        new_name, renamed = _MODULES[module.__name__.removeprefix("recio.")]
        names = vars(importlib.import_module(f"recio.{new_name}")) | renamed
        vars(module).update({name: value for name, value in names.items() if not name.startswith("__")})


def install() -> None:
    sys.meta_path.append(_OldModules())
    Batch.__setstate__ = _restore_batch  # type: ignore[attr-defined]
    Dataset.__setstate__ = _restore_dataset  # type: ignore[attr-defined]
    for kind, (old_attribute, upgrade) in _UPGRADES.items():
        kind.__setstate__ = functools.partialmethod(_restore, old_attribute, upgrade)  # type: ignore[attr-defined]


def _restore(instance: object, old_attribute: str, upgrade: Callable[[Any, State], None], state: State) -> None:
    if old_attribute in state:
        upgrade(instance, state)
    else:
        vars(instance).update(state)


def _restore_batch(batch: Batch, state: tuple[None, State]) -> None:
    Batch.__init__(batch, **state[1])
