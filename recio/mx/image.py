"""mx.image."""

from recio.mx._image_det_iter import ImageDetIter
from recio.mx._image_det_iter_steps import CreateDetAugmenter
from recio.mx._image_functions import (
    center_crop,
    color_normalize,
    fixed_crop,
    imdecode,
    imread,
    imresize,
    random_crop,
    random_size_crop,
    resize_short,
    scale_down,
)
from recio.mx._image_iter import ImageIter
from recio.mx._image_iter_steps import CreateAugmenter
from recio.mx._missing import explain_missing as _explain_missing

__all__ = [
    "CreateAugmenter",
    "CreateDetAugmenter",
    "ImageDetIter",
    "ImageIter",
    "center_crop",
    "color_normalize",
    "fixed_crop",
    "imdecode",
    "imread",
    "imresize",
    "random_crop",
    "random_size_crop",
    "resize_short",
    "scale_down",
]
__getattr__ = _explain_missing("mx.image")
