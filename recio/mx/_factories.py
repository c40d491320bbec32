"""From the arguments of the mx.io iterators to pipelines."""

import warnings
from dataclasses import replace
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

from recio._data.catalog import Catalog
from recio._data.rec_part import RecPart
from recio._engine.labels import LabelFormat
from recio._transforms import core
from recio._transforms.pipeline import Pipeline
from recio.mx import _opencv
from recio.mx._decoding import decoding_pipeline, making_pipeline
from recio.mx._det_record_iter_steps import DetectionMaker
from recio.mx._errors import as_mxnet_error
from recio.mx._labels import ExactLabels, labels_by_id
from recio.mx._mean_image import read_mean_image, write_mean_image
from recio.mx._record_iter import RecordIter
from recio.mx._record_iter_steps import ClassificationMaker, aspect_range, crops_by_area, warps
from recio.mx._settings import CLASSIFICATION, DETECTION, Settings, by_channel, read_settings, require
from recio.mx._sources import open_catalog, own_part

_DETECTION_PREFIX = 4  # channels, height, width and the number of values
_NORMALIZING = [name for name in CLASSIFICATION if name.startswith(("mean_", "std_"))]
_NORMALIZING += ["scale", "max_random_contrast", "max_random_illumination"]


def ImageRecordIter(**kwargs: Any) -> RecordIter:
    """Batches of NCHW RGB images. It takes MXNet's arguments, and the Loader's `device` and `framework`."""
    return _classification("ImageRecordIter", kwargs)


def ImageRecordUInt8Iter(**kwargs: Any) -> RecordIter:
    return _classification("ImageRecordUInt8Iter", {**kwargs, "dtype": "uint8"})


def ImageRecordInt8Iter(**kwargs: Any) -> RecordIter:
    return _classification("ImageRecordInt8Iter", {**kwargs, "dtype": "int8"})


def ImageDetRecordIter(**kwargs: Any) -> RecordIter:
    """Batches for detection. A label row is channels, height, width, n, then n label values and padding."""
    with as_mxnet_error():
        s = read_settings("ImageDetRecordIter", DETECTION, kwargs)
        for name, values in vars(s).items():
            if name.startswith(("min_crop_", "max_crop_")):
                require(len(values) in (1, s.num_crop_sampler), f"{name} needs one value, or num_crop_sampler of them")
        catalog = open_catalog(s.path_imgrec, "")
        listed = labels_by_id(s.path_imglist) if s.path_imglist else None
        # Over all parts, so that every rank has the same shape.
        counts = [part.header_field("label_count").max() for part in catalog.parts if isinstance(part, RecPart)]
        longest = int(max(counts if listed is None else map(len, listed.values())))
        require(
            s.label_pad_width <= 0 or s.label_pad_width >= longest,
            f"label_pad_width must be at least {longest}, the longest label",
        )
        labels = LabelFormat("vector", _DETECTION_PREFIX + max(s.label_pad_width, longest), s.label_pad_value)
        maker = DetectionMaker(s, _mean_image(s, catalog), listed)
        pipeline = making_pipeline(maker, s.data_shape[0], "float32")
        return RecordIter(s, catalog, own_part(catalog, s, by_count=False), pipeline, labels)


def _classification(function: str, kwargs: dict[str, Any]) -> RecordIter:
    with as_mxnet_error():
        s = read_settings(function, CLASSIFICATION, kwargs)
        _check_combinations(s)
        catalog = open_catalog(s.path_imgrec, s.path_imgidx)
        labels = ExactLabels("vector", s.label_width, 0, labels_by_id(s.path_imglist) if s.path_imglist else None)
        pipeline = _pipeline(s, None if s.dtype == "uint8" else _mean_image(s, catalog))
        return RecordIter(s, catalog, own_part(catalog, s, by_count=bool(s.path_imgidx)), pipeline, labels)


def _check_combinations(s: Settings) -> None:
    has_crop_sizes, has_scales = (
        (s.min_crop_size, s.max_crop_size) != (-1, -1),
        (s.min_random_scale, s.max_random_scale) != (1, 1),
    )
    require(
        not s.random_resized_crop or not (s.rand_crop or has_crop_sizes or has_scales),
        "random_resized_crop excludes rand_crop, crop sizes and random scales",
    )
    require(
        not has_crop_sizes or 0 < s.min_crop_size <= s.max_crop_size,
        "crop sizes need 0 < min_crop_size <= max_crop_size",
    )
    require(
        min(aspect_range(s)) > 0,
        "the aspect ratios must be above 0; without min_aspect_ratio they are 1 +- max_aspect_ratio",
    )
    require(by_channel(s, "std").all(), "std must not be 0")
    unused = {"uint8": _NORMALIZING, "int8": [name for name in _NORMALIZING if not name.startswith("mean_")]}.get(
        s.dtype, []
    )
    unused = unused + ["min_random_area", "max_random_area"] * (not s.random_resized_crop)
    if ignored := [name for name in unused if getattr(s, name) != CLASSIFICATION[name][1]]:
        cause = f"dtype={s.dtype!r} and random_resized_crop={s.random_resized_crop}"
        warnings.warn(f"{', '.join(ignored)} have no effect with {cause}", stacklevel=4)


def _pipeline(s: Settings, mean_image: NDArray[np.float32] | None) -> Pipeline:
    channels, height, width = s.data_shape
    is_common = (
        channels != 4
        and s.dtype != "int8"
        and s.inter_method in (_opencv.NEAREST, _opencv.BILINEAR)
        and mean_image is None
        and not (
            warps(s) or s.random_h or s.random_s or s.random_l or s.max_random_contrast or s.max_random_illumination
        )
    )
    if not is_common:
        return making_pipeline(ClassificationMaker(s, mean_image), channels, s.dtype)

    method = "opencv-nearest" if s.inter_method == _opencv.NEAREST else "opencv-bilinear"
    resize = width, height, method, True
    crop: core.Step = core.MxnetCrop(*resize, s.rand_crop)
    if crops_by_area(s):
        crop = core.MxnetResizedCrop(*resize, (s.min_random_area, s.max_random_area), aspect_range(s))
    elif s.max_crop_size > 0:
        crop = core.MxnetSquareCrop(*resize, s.rand_crop, (s.min_crop_size, s.max_crop_size))
    brightness, contrast, saturation = ((1 - each, 1 + each) for each in (s.brightness, s.contrast, s.saturation))
    steps = [
        (s.resize > 0, core.ResizeShorter(s.resize, 0, method, True)),
        (s.pad, core.Pad(s.pad, s.pad, s.pad, s.pad, "constant", (s.fill_value,) * 3)),
        (True, crop),
        (s.brightness or s.contrast or s.saturation, core.MxnetJitter(brightness, contrast, saturation, (0, 0))),
        (s.pca_noise, core.Lighting(s.pca_noise)),
        (s.mirror or s.rand_mirror, core.FlipHorizontal(probability=1 if s.mirror else 0.5)),
    ]
    scale, bias = (
        tuple(np.broadcast_to(each, 3).tolist())
        for each in (np.float32(s.scale) / by_channel(s, "std"), -by_channel(s, "mean"))
    )
    chosen = tuple(step for wanted, step in steps if wanted)
    decoding = decoding_pipeline(channels, exif=True)
    output = replace(decoding.outputs[0], steps=chosen, layout="NCHW", element_type=s.dtype, scale=scale, bias=bias)
    return replace(decoding, outputs=(output,))


def _mean_image(s: Settings, catalog: Catalog) -> NDArray[np.float32] | None:
    """A missing file is computed from the plain centre crops of all parts."""
    if not s.mean_img:
        return None
    if not Path(s.mean_img).exists():
        kept = {name: getattr(s, name) for name in ("path_imgrec", "data_shape", "resize", "preprocess_threads")}
        plain = read_settings("mean_img", CLASSIFICATION, {**kept, "batch_size": 64, "dtype": "uint8"})
        total = np.zeros(s.data_shape)
        for batch in RecordIter(
            plain, catalog, range(len(catalog)), _pipeline(plain, None), LabelFormat("vector", None, 0)
        ):
            total += batch.data[0][: plain.batch_size - batch.pad].sum(axis=0)
        write_mean_image(Path(s.mean_img), (total / len(catalog)).astype(np.float32))
    return read_mean_image(Path(s.mean_img), s.data_shape)
