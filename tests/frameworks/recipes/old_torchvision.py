"""A pytest plug-in that lets an old torchvision and timm run beside today's torch and Pillow."""

import warnings

import torch
from PIL import ImageOps

# Its compiled operators do not load, and it describes this one when it is imported.
torch.library.define("torchvision::nms", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")
with warnings.catch_warnings(action="ignore"):
    import timm.data  # noqa: F401
    import torchvision.transforms.v2  # noqa: F401

# The old timm posterizes to no bits, which gave black until Pillow began to refuse it.
_posterize = ImageOps.posterize
ImageOps.posterize = lambda image, bits: _posterize(image, bits) if bits else image.point(lambda _: 0)
