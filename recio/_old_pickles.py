"""Opening what release 0.1 pickled: batches, records, data sets, loaders and recio.mx's lists of steps.

A pickle names the module of each class and holds its attributes. `install` brings back the module names that have gone,
and the upgrades below turn old attributes into today's. tests/released/pickles has a pickle of each kind.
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

from recio._cuda.target import CudaTarget
from recio._datasets.catalog import Catalog
from recio._datasets.rec_part import RecPart
from recio._datasets.record_index import RecordIndex
from recio._engine.batch import Batch
from recio._engine.config import Config
from recio._imaging.decoding import Decoding
from recio._imaging.output import Output
from recio._imaging.pipeline import Listed, Pipeline
from recio._loader import TOTALS, Loader
from recio._order.orders import Order
from recio._order.ranks import Sharding
from recio._steps import core
from recio._steps.checks import INTERPOLATIONS
from recio._steps.geometry import PADDING_MODES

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
    part._set_index(index)


def _upgrade_pipeline(pipeline: Pipeline, state: State) -> None:
    if "steps" in state:
        _gather_output(state)
    vars(pipeline).update(state, decoding=Decoding(state["exif"]))


def _gather_output(state: State) -> None:
    output = Output(*(state.pop(name) for name in ("steps", "color", "layout", "element_type", "scale", "bias")))
    head, callables = state.pop("head"), state.pop("callables")
    listing = [Listed(repr(step), "C") for step in output.steps]
    if head:
        output, state["exif"] = replace(output, head=head.outputs[0], callables=callables), head.decoding.exif
        listing = [*head.listing, Listed("callables", "Python"), *listing]
    state.update(outputs=(output,), listing=tuple(listing))


def _upgrade_config(config: Config, state: State) -> None:
    size = state.pop("size")
    vars(config).update(state, sizes=(size,))


def _upgrade_cuda_target(target: CudaTarget, state: State) -> None:
    CudaTarget.__init__(target, state["_recipe"], state["_device"], state["_framework"])


def _upgrade_loader(loader: Loader, state: State) -> None:
    config, counters = state.pop("_recipe"), state.pop("_counters")
    del state["_run"], state["_shards_itself"]
    totals = tuple(counters.get(name, 0) for name in TOTALS)
    order = state["_order"]
    state["_sharding"] = Sharding(state.pop("_shard"), getattr(order, "_sampler", None), order.name == Order.name)
    state |= {"_chooses_threads": False, "_chooses_prefetch": False}
    vars(loader).update(state, _config=config, _totals=totals, _scheduler=None, _widest_label_bytes=0)


# An attribute that only an old state has, and the upgrade.
_UPGRADES: dict[type, tuple[str, Callable[[Any, State], None]]] = {
    Pipeline: ("exif", _upgrade_pipeline),
    Config: ("size", _upgrade_config),
    CudaTarget: ("_recipe", _upgrade_cuda_target),
    Loader: ("_recipe", _upgrade_loader),
    RecPart: ("_landmarks", _upgrade_part),
}


class _OldCatalog:
    """Its attributes had the same names, but each part had an index of its own."""

    def __setstate__(self, state: State) -> None:
        self.__class__ = Catalog  # type: ignore[assignment]
        Catalog.__init__(self, state["parts"])  # type: ignore[arg-type]


# Each old module, with today's module for its names, and those names that are different.
_MODULES: dict[str, tuple[str, dict[str, object]]] = {
    "_format": ("_datasets", {}),
    "_format.catalog": ("_datasets.catalog", {"Catalog": _OldCatalog}),
    "_format.keys": ("_datasets.keys", {}),
    "_format.landmarks": ("_datasets", {"Landmarks": SimpleNamespace}),
    "_format.part": ("_datasets", {"Part": RecPart}),
    "_format.record_file": ("_datasets.record_file", {}),
    "_format.shared_array": ("_datasets.shared_array", {}),
    "_format.verification": ("_datasets.verification", {}),
    "_loading": ("_engine", {}),
    "_loading.batch": ("_engine.batch", {}),
    "_loading.labels": ("_engine.labels", {}),
    "_loading.recipe": ("_engine", {"Recipe": Config}),
    "_order.drawn": ("_order.sampler_orders", {}),
    "_order.share": ("_order.epoch_plan", {}),
    "transforms._effects": ("_steps.effects", {}),
    "transforms._geometry": ("_steps.geometry", {}),
    "transforms._normalize": ("_steps.normalize", {}),
    "transforms._wrappers": ("_steps.wrappers", {}),
    "transforms._native_steps": ("_steps", {"Kind": _Kind, "NativeStep": _NativeStep}),
    "mx._augmenters": ("mx._image_iter_steps", {}),
    "mx._det_augmenters": ("mx._image_det_iter_steps", {}),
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
    for kind, (old_attribute, upgrade) in _UPGRADES.items():
        kind.__setstate__ = functools.partialmethod(_restore, old_attribute, upgrade)  # type: ignore[attr-defined]


def _restore(instance: object, old_attribute: str, upgrade: Callable[[Any, State], None], state: State) -> None:
    if old_attribute in state:
        upgrade(instance, state)
    else:
        vars(instance).update(state)


def _restore_batch(batch: Batch, state: tuple[None, State]) -> None:
    Batch.__init__(batch, **state[1])
