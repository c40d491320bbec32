"""The call of ImageRecordIter, for MXNet and for recio.mx alike."""

from collections.abc import Iterator
from pathlib import Path
from types import ModuleType

from benchmarks.workloads import BATCH_SIZE, MEAN, STD, VAL_RESIZE, Epochs, Job

_RECIPES = {
    "train": {
        "random_resized_crop": True,
        "min_random_area": 0.08,
        "min_aspect_ratio": 3 / 4,
        "max_aspect_ratio": 4 / 3,
        "rand_mirror": True,
    },
    "val": {"resize": VAL_RESIZE},
    "flip": {"rand_mirror": True},
    # aug_level 3 of MXNet's image classification examples.
    "augmented": {
        **{"rand_crop": True, "rand_mirror": True, "random_h": 36, "random_s": 50, "random_l": 50},
        **{"max_rotate_angle": 10, "max_shear_ratio": 0.1, "max_aspect_ratio": 0.25},
    },
}


def open_record_iter(mx: ModuleType, job: Job, rec: Path) -> Epochs:
    options = {"dtype": "uint8"}
    if job.normalized:
        options = {f"mean_{channel}": 255 * value for channel, value in zip("rgb", MEAN, strict=True)}
        options |= {f"std_{channel}": 255 * value for channel, value in zip("rgb", STD, strict=True)}
    iterator = mx.io.ImageRecordIter(
        path_imgrec=str(rec),
        path_imgidx=str(rec.with_suffix(".idx")),
        data_shape=(3, job.side, job.side),
        batch_size=BATCH_SIZE,
        shuffle=job.shuffle,
        preprocess_threads=1 if job.recipe == "augmented" else job.threads,  # MXNet takes only half of the CPUs
        verbose=False,
        **_RECIPES[job.recipe],
        **options,
    )

    def epoch() -> Iterator[object]:
        for batch in iterator:
            batch.data[0].wait_to_read()
            yield batch.data[0]
        iterator.reset()

    return epoch
