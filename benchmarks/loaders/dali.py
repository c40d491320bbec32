"""NVIDIA DALI on the CPU, as in its ImageNet example, but faster: no antialiasing, and a cropped decode throughout."""

from nvidia.dali import __version__, fn, math, pipeline_def, types

from benchmarks.workloads import BATCH_SIZE, CROP, MEAN, STD, VAL_RESIZE, Epochs, Job


@pipeline_def
def _pipeline(job: Job, decoder: str) -> tuple[object, object]:
    data, labels = fn.readers.mxnet(
        path=str(job.rec), index_path=str(job.rec.with_suffix(".idx")), random_shuffle=job.shuffle, name="reader"
    )
    resizing = {"interp_type": types.INTERP_LINEAR, "antialias": False}
    if job.recipe == "train":
        images = fn.decoders.image_random_crop(
            data, device=decoder, random_area=[0.08, 1], random_aspect_ratio=[3 / 4, 4 / 3], num_attempts=10
        )
    elif job.recipe == "val":
        shape = fn.peek_image_shape(data, dtype=types.FLOAT)
        side = math.min(shape[0], shape[1]) * (CROP / VAL_RESIZE)
        images = fn.decoders.image_crop(data, device=decoder, crop_h=side, crop_w=side)
    else:
        images = fn.decoders.image(data, device=decoder)
    if job.recipe != "flip":
        images = fn.resize(images, size=[CROP, CROP], **resizing)
    mirror = 0 if job.recipe == "val" else fn.random.coin_flip()
    if job.normalized:
        scaled = {"mean": [255 * value for value in MEAN], "std": [255 * value for value in STD]}
        return fn.crop_mirror_normalize(images, crop=[job.side] * 2, mirror=mirror, **scaled), labels
    return images if job.recipe == "val" else fn.flip(images, horizontal=mirror), labels


def versions() -> str:
    return f"DALI {__version__}"


def open_loader(job: Job, decoder: str = "cpu") -> Epochs:
    pipeline = _pipeline(
        job, decoder, batch_size=BATCH_SIZE, num_threads=job.threads, device_id=None if decoder == "cpu" else 0
    )
    pipeline.build()
    steps = pipeline.epoch_size("reader") // BATCH_SIZE
    return lambda: (pipeline.run()[0] for _ in range(steps))
