"""A pytest plug-in that lets an old torchvision and timm run beside today's torch, NumPy and Pillow."""

import warnings

import numpy as np
import torch
from PIL import ImageOps

# Its compiled operators do not load, and it describes this one when it is imported.
torch.library.define("torchvision::nms", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")
with warnings.catch_warnings(action="ignore"):
    from torchvision.transforms import _functional_pil

    # It casts a negative shift of hue to uint8, which NumPy 2 allows only for its own scalars.
    _adjust_hue = _functional_pil.adjust_hue
    _functional_pil.adjust_hue = lambda image, hue_factor: _adjust_hue(image, np.float64(hue_factor))

    import timm.data  # noqa: F401
    import torchvision.transforms.v2  # noqa: F401

# The old timm posterizes to no bits, which gave black until Pillow began to refuse it.
_posterize = ImageOps.posterize
ImageOps.posterize = lambda image, bits: _posterize(image, bits) if bits else image.point(lambda _: 0)
