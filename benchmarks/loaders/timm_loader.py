"""`timm-recipe` through timm's own data set and loader, whose workers run on across epochs.

Its prefetcher, here on the CPU, takes uint8 from the workers and then normalises and erases. On one thread, that is
faster than taking floats from them.
"""

import PIL
import timm.data
import torch

from benchmarks.workloads import BATCH_SIZE, CROP, TIMM_OPTIONS, Epochs, Job


def versions() -> str:
    return f"timm {timm.__version__}, Pillow {PIL.__version__}"


def open_loader(job: Job) -> Epochs:
    torch.set_num_threads(1)
    loader = timm.data.create_loader(
        timm.data.ImageDataset(str(job.rec.with_suffix("")), input_img_mode="RGB"),
        (3, CROP, CROP),
        BATCH_SIZE,
        num_workers=job.threads,
        use_prefetcher=True,
        device=torch.device("cpu"),
        use_multi_epochs_loader=True,
        **TIMM_OPTIONS,
    )
    return lambda: (images for images, _ in loader)
