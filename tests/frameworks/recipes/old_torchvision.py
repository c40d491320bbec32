"""A pytest plug-in that lets an old torchvision import beside today's torch. Its transforms are pure Python."""

import warnings

import torch

# Its compiled operators do not load, and it describes this one when it is imported.
torch.library.define("torchvision::nms", "(Tensor dets, Tensor scores, float iou_threshold) -> Tensor")
with warnings.catch_warnings(action="ignore"):
    import timm.data  # noqa: F401
    import torchvision.transforms.v2  # noqa: F401
