"""The arguments of the mx.io iterators. As in MXNet, a value may also be given as its text."""

import ast
import os
from collections.abc import Callable
from types import SimpleNamespace
from typing import Any

import numpy as np

from recio.mx._errors import MXNetError
from recio.mx._missing import warn_unknown

Settings = SimpleNamespace
Table = dict[str, tuple[Callable[[Any], Any], Any]]  # how to read each argument, and its default

REQUIRED = object()


def _literal(value: Any) -> Any:
    return ast.literal_eval(value) if isinstance(value, str) else value


def _integer(value: Any) -> int:
    if float(value) != int(float(value)):
        raise ValueError("it must be a whole number")
    return int(value) if isinstance(value, int | np.integer) else int(float(value))


def _boolean(value: Any) -> bool:
    if str(value).lower() not in ("true", "false", "1", "0"):
        raise ValueError("it must be true or false")
    return str(value).lower() in ("true", "1")


def _number(value: Any) -> float:
    """MXNet keeps float32."""
    if not np.isfinite(number := np.float32(value)):
        raise ValueError("it must be finite")
    return float(number)


def _each(read: Callable[[Any], Any]) -> Callable[[Any], tuple[Any, ...]]:
    return lambda value: tuple(map(read, np.ravel(_literal(value)).tolist())) if value != "" else ()


def _at_least(lowest: int, read: Callable[[Any], Any] = _integer) -> Callable[[Any], Any]:
    def checked(value: Any) -> Any:
        if read(value) < lowest:
            raise ValueError(f"it must be at least {lowest}")
        return read(value)

    return checked


def _among(*choices: Any, read: Callable[[Any], Any] = str) -> Callable[[Any], Any]:
    def checked(value: Any) -> Any:
        if read(value) not in choices:
            raise ValueError(f"it must be one of {choices}")
        return read(value)

    return checked


def _same(names: str, read: Callable[[Any], Any], default: Any) -> Table:
    return dict.fromkeys(names.split(), (read, default))


_strength = _at_least(0, _number)

_COMMON: Table = {
    "path_imgrec": (os.fspath, REQUIRED),
    "data_shape": (_each(_at_least(1)), REQUIRED),
    "batch_size": (_at_least(1), REQUIRED),
    **_same("path_imglist mean_img", os.fspath, ""),
    "data_name": (str, "data"),
    "label_name": (str, "softmax_label"),
    **_same("round_batch verbose", _boolean, True),
    "shuffle": (_boolean, False),
    **_same("seed shuffle_chunk_seed device_id", _integer, 0),
    "seed_aug": (_integer, None),
    **_same("shuffle_chunk_size part_index", _at_least(0), 0),
    "num_parts": (_at_least(1), 1),
    "preprocess_threads": (_at_least(1), None),
    "prefetch_buffer": (_at_least(1), 4),
    "ctx": (_among("gpu", "cpu"), "gpu"),
    "resize": (_at_least(-1), -1),
    "inter_method": (_among(0, 1, 2, 3, 4, 9, 10, read=_integer), 1),
    **_same("mean_r mean_g mean_b mean_a", _number, 0.0),
    "scale": (_number, 1.0),
    "device": (str, "cpu"),
    "framework": (_among("torch", "jax", "mxnet"), None),
}

CLASSIFICATION: Table = {
    **_COMMON,
    "path_imgidx": (os.fspath, ""),
    "label_width": (_at_least(1), 1),
    "dtype": (_among("float32", "uint8", "int8", read=lambda value: np.dtype(value).name), "float32"),
    "aug_seq": (_among("aug_default"), "aug_default"),
    **_same("max_rotate_angle pad random_h random_s random_l", _at_least(0), 0),
    **_same("rotate min_crop_size max_crop_size", _integer, -1),
    "rotate_list": (_each(_integer), ()),
    **_same("max_shear_ratio max_aspect_ratio min_img_size brightness contrast saturation pca_noise", _strength, 0.0),
    **_same("max_random_contrast max_random_illumination", _strength, 0.0),
    **_same("min_random_scale max_random_scale min_random_area max_random_area", _strength, 1.0),
    "min_aspect_ratio": (_strength, None),
    "max_img_size": (_strength, 1e10),
    "fill_value": (_among(*range(256), read=_integer), 255),
    **_same("random_resized_crop rand_crop mirror rand_mirror", _boolean, False),
    **_same("std_r std_g std_b std_a", _number, 1.0),
}

DETECTION: Table = {
    **_COMMON,
    "label_name": (str, "label"),
    "label_width": (_integer, -1),
    "label_pad_width": (_integer, 0),
    "label_pad_value": (_number, -1.0),
    "dtype": (_among("float32", read=lambda value: np.dtype(value).name), "float32"),
    "aug_seq": (_among("det_aug_default"), "det_aug_default"),
    **_same("max_random_hue max_random_saturation max_random_illumination max_random_contrast", _strength, 0.0),
    **_same("random_hue_prob random_saturation_prob random_illumination_prob random_contrast_prob", _strength, 0.0),
    **_same("rand_mirror_prob rand_pad_prob rand_crop_prob std_r std_g std_b std_a", _strength, 0.0),
    "max_pad_scale": (_at_least(1, _number), 1.0),
    "fill_value": (_among(*range(256), read=_integer), 127),
    "num_crop_sampler": (_at_least(1), 1),
    "max_crop_trials": (_each(_integer), (25,)),
    **_same(
        "min_crop_scales min_crop_overlaps min_crop_sample_coverages min_crop_object_coverages", _each(_number), (0.0,)
    ),
    **_same(
        "max_crop_scales max_crop_overlaps max_crop_sample_coverages max_crop_object_coverages", _each(_number), (1.0,)
    ),
    **_same("min_crop_aspect_ratios max_crop_aspect_ratios", _each(_number), (1.0,)),
    "crop_emit_mode": (_among("center", "overlap"), "center"),
    "emit_overlap_thresh": (_number, 0.3),
    "resize_mode": (_among("force", "fit", "shrink"), "force"),
}


def read_settings(function: str, table: Table, given: dict[str, Any]) -> Settings:
    values = {name: default for name, (_, default) in table.items()}
    for name, value in given.items():
        if name not in table:
            warn_unknown(function, name, table)
        elif value is not None and not (isinstance(value, str) and value == "None"):
            try:
                values[name] = table[name][0](value)
            except (ValueError, TypeError, SyntaxError, OverflowError) as error:
                raise MXNetError(f"{function} cannot take {name}={value!r}: {error!s:.120}.") from None
    for name in (name for name, value in values.items() if value is REQUIRED):
        raise MXNetError(f"{function} needs the argument {name}.")
    settings = Settings(**values)
    require(
        len(settings.data_shape) == 3 and settings.data_shape[0] in (1, 3, 4),
        "data_shape must be (1, 3 or 4 channels, height, width)",
    )
    require(settings.resize != 0, "resize must be a size, or -1 for none")
    require(settings.part_index < settings.num_parts, "part_index must be below num_parts")
    return settings


def require(condition: object, rule: str) -> None:
    if not condition:
        raise MXNetError(f"{rule}.")


def by_channel(settings: Settings, name: str) -> np.ndarray[Any, np.dtype[np.float32]]:
    return np.array(
        [getattr(settings, f"{name}_{channel}") for channel in "rgba"[: settings.data_shape[0]]], np.float32
    )
