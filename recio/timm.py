"""timm's create_dataset and create_loader, for .rec files. See docs/frameworks.md."""

import inspect
import math
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import timm.data
from timm.data.distributed_sampler import RepeatAugSampler
from timm.data.loader import PrefetchLoader
from timm.utils import natural_key

from recio._data.dataset import Dataset
from recio._formats.readers import RecordFile, read_folder
from recio._launchers import current_launch
from recio._loader import Loader
from recio._storage.urls import refuse_url

__all__ = ["create_dataset", "create_loader"]

_SPLIT_NAMES = (("train", "training"), ("val", "valid", "validation", "eval", "evaluation"))
# Arguments of timm's create_loader, besides those that it hands to create_transform.
_FOLLOWED = {"dataset", "batch_size", "distributed", "num_aug_repeats", "collate_fn", "re_split", "device", "img_dtype"}
_WITHOUT_EFFECT = {
    *("num_workers", "worker_seeding", "persistent_workers", "use_multi_epochs_loader", "pin_memory"),
    "batch_choice_seed",
}


_Split = RecordFile  # the name in the pickles of 0.2


def create_dataset(name: str, root: str, split: str = "validation", *, seed: int = 0, **options: Any) -> Dataset:
    """`root/split.rec`, or else the folder `root/split`, of shards or classes. "val" and the like count as one."""
    if name or options.get("class_map"):
        raise ValueError("recio reads files with their own labels, so leave out --dataset and --class-map")
    refuse_url(root, "Mount the bucket, or pass create_loader a Dataset.")
    names = [split, *next((group for group in _SPLIT_NAMES if split in group), ())]
    places = [Path(root, each + suffix) for each in names for suffix in (".rec", "")]
    if not (found := next(filter(Path.exists, places), None)):
        raise FileNotFoundError(f"{root} has neither {split}.rec nor a folder {split}. Check --data-dir and the split.")
    dataset: Dataset = RecordFile(found)
    if (
        dataset._catalog.parts[0].path.is_dir()
        and (classes := sorted(dataset.classes, key=natural_key)) != dataset.classes
    ):
        dataset = read_folder(found, classes=classes)  # timm puts "class_2" before "class_10"
    dataset.seed = seed  # type: ignore[attr-defined]
    return dataset


def create_loader(dataset: Dataset, *arguments: Any, **options: Any) -> Any:
    """It takes the arguments of timm's function, and refuses those that it cannot follow."""
    given = _with_defaults(dataset, *arguments, **options)
    takes = inspect.signature(timm.data.create_transform).parameters
    # With use_prefetcher, the steps end in bytes, and PrefetchLoader does the rest.
    recipe = timm.data.create_transform(
        **{name: given[name] for name in takes if name in given} | {"use_prefetcher": True}
    )
    channels = len(given["mean"]) if isinstance(size := given["input_size"], int) or len(size) < 3 else size[0]
    loader = Loader(
        dataset,
        given["batch_size"],
        transform=recipe,
        seed=getattr(dataset, "seed", 0),
        color="gray" if channels == 1 else "rgb",
        framework="torch",
        exif=False,
        background=None,
        **_order(dataset, given),
    )
    return PrefetchLoader(
        _Collated(loader, given["collate_fn"]),
        channels=channels,
        re_prob=given["re_prob"] if given["is_training"] and not given["no_aug"] else 0.0,
        re_num_splits=2 if given["re_split"] else 0,
        **{name: given[name] for name in ("mean", "std", "device", "img_dtype", "re_mode", "re_count")},
    )


def _with_defaults(*arguments: Any, **options: Any) -> dict[str, Any]:
    signature = inspect.signature(timm.data.create_loader)
    bound = signature.bind(*arguments, **options)
    known = {*inspect.signature(timm.data.create_transform).parameters, *_FOLLOWED, *_WITHOUT_EFFECT}
    for name, value in bound.arguments.items():
        if (name not in known or name == "tf_preprocessing") and value != signature.parameters[name].default:
            raise ValueError(f"recio's create_loader cannot follow {name}={value!r}. Leave it out, or use timm's own.")
    bound.apply_defaults()
    return bound.arguments


def _order(dataset: Dataset, given: dict[str, Any]) -> dict[str, Any]:
    launch = current_launch() if given["distributed"] else None
    rank, world_size = (launch.rank, launch.world_size) if launch else (0, 1)
    if not given["is_training"]:
        # timm averages the ranks' means, which is exact only if they have equal shares. Some may have the same one.
        shares = math.gcd(len(dataset), world_size)
        return {"shard": (rank % shares, shares), "last_batch": "partial"}
    if repeats := given["num_aug_repeats"]:
        return {"sampler": RepeatAugSampler(dataset, world_size, rank, num_repeats=repeats), "last_batch": "drop"}
    return {
        "shuffle": "stream" if dataset._catalog.is_remote else True,
        "shard": (rank, world_size),
        "last_batch": "drop",
    }


class _Collated:
    """What PrefetchLoader expects to wrap. A collate_fn is how timm passes MixUp."""

    batch_sampler = None

    def __init__(self, loader: Loader, collate_fn: Callable[[list[Any]], Any] | None) -> None:
        self._loader, self.collate_fn = loader, collate_fn
        self.dataset, self.sampler = loader.dataset, loader.sampler

    def __len__(self) -> int:
        return len(self._loader)

    def __iter__(self) -> Iterator[Any]:
        for images, labels in self._loader:
            if self.collate_fn:
                yield self.collate_fn(list(zip(images.numpy(), labels.tolist(), strict=True)))
            else:
                yield images, labels
