"""recio.timm, against timm's own functions."""

import shutil

import pytest
import timm.data
import torch
from timm.data.distributed_sampler import RepeatAugSampler

import recio
from recio import transforms as T
from recio.timm import create_dataset, create_loader
from tests.helpers import jpeg, write_rec

ON_CPU = {"device": torch.device("cpu"), "num_workers": 0}


@pytest.fixture(scope="module")
def root(tmp_path_factory):
    folder = tmp_path_factory.mktemp("timm")
    for number in range(37):
        (folder / f"classes/{number % 5}").mkdir(parents=True, exist_ok=True)
        (folder / f"classes/{number % 5}/{number:02}.jpg").write_bytes(jpeg(number, 60, 50))
    recio.pack(folder / "classes", folder / "train.rec")
    shutil.copytree(folder / "classes", folder / "val")
    return folder


def joined(loader):
    return [torch.cat(each) for each in zip(*loader, strict=True)]


@pytest.mark.filterwarnings("ignore::ResourceWarning")  # timm leaves its image files to the collector
@pytest.mark.parametrize(
    "options",
    [
        {"interpolation": "bicubic", "crop_pct": 0.9},
        {"crop_mode": "squash", "use_prefetcher": False},
        {"crop_mode": "border", "interpolation": "lanczos"},
    ],
    ids=str,
)
def test_validation_is_timms(root, options):
    options = {"input_size": (3, 32, 32), "batch_size": 8, **options, **ON_CPU}
    images, labels = joined(create_loader(create_dataset("", root, "validation"), **options))
    expected = joined(timm.data.create_loader(timm.data.create_dataset("", str(root), "validation"), **options))
    assert torch.equal(labels, expected[1])
    assert (images - expected[0]).abs().max() <= 2.01 / 255 / 0.224


def test_training_follows_the_flags(root):
    def epoch(seed=0, **options):
        options = {"interpolation": "bicubic", "is_training": True} | options
        return joined(create_loader(create_dataset("", root, "train", seed=seed), (3, 32, 32), 8, **options, **ON_CPU))

    plain, labels = epoch()
    assert (plain.shape, torch.equal(plain, epoch()[0])) == ((32, 3, 32, 32), True)
    assert not torch.equal(labels, epoch(seed=1)[1])
    changes = {"hflip": 0, "vflip": 1, "color_jitter": 0.1, "auto_augment": "rand-m9", "re_prob": 1, "no_aug": True}
    for name, value in (changes | {"interpolation": "random", "scale": (1, 1), "grayscale_prob": 1}).items():
        images, same_labels = epoch(**{name: value})
        assert (torch.equal(images, plain), torch.equal(same_labels, labels)) == (False, True), name
    mixed = epoch(collate_fn=timm.data.FastCollateMixup(label_smoothing=0, num_classes=5))[1]
    assert torch.allclose(mixed.sum(1), torch.ones(32))
    assert (mixed.max(1).values < 1).any()
    with pytest.raises(ValueError, match="num_aug_splits=2"):
        epoch(num_aug_splits=2)


@pytest.mark.parametrize(("records", "ranks", "each"), [(37, 2, 37), (36, 8, 9), (36, 3, 12)])
def test_ranks_evaluate_equal_shares_that_count_each_record_equally(tmp_path, monkeypatch, records, ranks, each):
    write_rec(tmp_path / "val.rec", [jpeg(0)] * records)
    monkeypatch.setenv("WORLD_SIZE", str(ranks))
    labels = []
    for rank in range(ranks):
        monkeypatch.setenv("RANK", str(rank))
        labels.append(joined(create_loader(create_dataset("", tmp_path), 16, 5, distributed=True, **ON_CPU))[1])
    assert torch.stack(labels).shape == (ranks, each)
    assert set(torch.cat(labels).bincount().tolist()) == {ranks * each // records}


def test_repeated_augmentation_differs_across_ranks(tmp_path):
    dataset = recio.RecordFile(write_rec(tmp_path / "a.rec", [jpeg(seed) for seed in range(256)]))
    steps = [T.RandomResizedCrop(16), T.ColorJitter(0.4, 0.4, 0.4)]
    loaders = [
        recio.Loader(dataset, 17, transform=steps, sampler=RepeatAugSampler(dataset, 3, rank)) for rank in range(3)
    ]
    images = [image.tobytes() for loader in loaders for batch in loader for image in batch.trim().images]
    assert len(set(images)) == len(images) == 255


def test_a_missing_split_is_named(root):
    with pytest.raises(FileNotFoundError, match=r"neither test\.rec nor a folder test"):
        create_dataset("", root, "test")
