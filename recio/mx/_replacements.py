"""What to use for the parts of Gluon's data API that recio.mx leaves out. Each text follows the word "Use"."""

_SAMPLER = "recio.Loader's `shuffle`, `shard` and `last_batch`, or its `sampler`, which takes a list of positions"
_OUTPUT = "recio.Loader's `layout` and `dtype`; Normalize(0, 1) of recio.transforms gives floats from 0 to 1"
_TURN = "max_rotate_angle or rotate of mx.io.ImageRecordIter, or a function of your own in recio.Loader's `transform`"

DATA = {
    "DataLoader": (
        'recio.Loader("train.rec", batch_size, shuffle=True, transform=[...]) with the steps of recio.transforms; '
        'num_workers is `threads` there, and last_batch="discard" is "drop". A Dataset of your own works under '
        "torch.utils.data.DataLoader"
    ),
    **dict.fromkeys(("sampler", "Sampler", "SequentialSampler", "RandomSampler", "BatchSampler"), _SAMPLER),
}

VISION = {"ImageFolderDataset": "`recio pack` to make a .rec of the folder, and read that with recio.Loader"}

_STEPS = {
    "CenterCrop": "CenterCrop((height, width))",
    "Normalize": "Normalize(mean, std)",
    "RandomApply": "RandomApply([...], p)",
    "RandomBrightness": "ColorJitter(brightness=...)",
    "RandomColorJitter": "ColorJitter(brightness, contrast, saturation, hue)",
    "RandomContrast": "ColorJitter(contrast=...)",
    "RandomFlipLeftRight": "RandomHorizontalFlip()",
    "RandomFlipTopBottom": "RandomVerticalFlip()",
    "RandomHue": "ColorJitter(hue=...)",
    "RandomResizedCrop": "RandomResizedCrop((height, width), scale, ratio)",
    "RandomSaturation": "ColorJitter(saturation=...)",
    "Resize": "Resize((height, width)), or for keep_ratio=True Resize(shorter_side),",
}

TRANSFORMS = {
    **{name: f"recio.transforms.{step} in recio.Loader's `transform`" for name, step in _STEPS.items()},
    "Cast": "recio.Loader's `dtype`",
    "Compose": "a plain list of the steps of recio.transforms as recio.Loader's `transform`",
    "CropResize": "a function that calls mx.image.fixed_crop in recio.Loader's `transform`",
    "RandomLighting": "pca_noise of mx.io.ImageRecordIter, or mx.image.LightingAug",
    "RandomRotation": _TURN,
    "Rotate": _TURN,
    "ToTensor": _OUTPUT,
}
