"""`segmentation` in PyTorch's DataLoader, with torchvision's v2 transforms on uint8 tensors.

Its masks stay uint8, which is less work than the int64 that a loss needs and recio gives.
"""

import torch
from torchvision import io, tv_tensors
from torchvision.transforms import v2 as T

from benchmarks.workloads import BATCH_SIZE, IGNORED, SEGMENTATION_CROP, SEGMENTATION_SIDES, Epochs, Job


def steps() -> T.Compose:
    crop = T.RandomCrop(SEGMENTATION_CROP, pad_if_needed=True, fill={tv_tensors.Mask: IGNORED, "others": 0})
    return T.Compose([T.RandomResize(*SEGMENTATION_SIDES), T.RandomHorizontalFlip(), crop])


class _Pairs:
    def __init__(self, job: Job) -> None:
        self._paths, self._steps = [(str(path), str(job.mask_of(path))) for path in job.files()], steps()

    def __len__(self) -> int:
        return len(self._paths)

    def __getitem__(self, index: int) -> tuple[torch.Tensor, torch.Tensor]:
        image, mask = self._paths[index]
        image, mask = self._steps(io.decode_image(image, "RGB"), tv_tensors.Mask(io.decode_image(mask)))
        return image, mask[0]


def open_loader(job: Job) -> Epochs:
    loader = torch.utils.data.DataLoader(
        _Pairs(job), BATCH_SIZE, True, num_workers=job.threads, persistent_workers=True
    )
    return lambda: loader
