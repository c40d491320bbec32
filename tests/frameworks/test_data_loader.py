"""recio.torch.DataLoader against torch's, batch for batch."""

import copy
import itertools
import json
import pickle

import accelerate
import lightning
import numpy as np
import pytest
import torch
from PIL import Image, ImageFile
from torch.utils import data
from torchvision import datasets
from torchvision import transforms as V
from torchvision.transforms import v2

import recio
from recio import transforms as T
from recio.torch import DataLoader
from tests.helpers import id_map, jpeg, loader_threads, picture

STEPS = V.Compose([V.CenterCrop(18), V.Pad(1), V.ToTensor()])
COUNT = 23
JPEGS = [jpeg(seed) for seed in range(COUNT)]


@pytest.fixture
def root(tmp_path):
    for seed in range(COUNT):
        (folder := tmp_path / "abc"[seed % 3]).mkdir(exist_ok=True)
        (folder / f"{seed}.jpg").write_bytes(jpeg(seed, 30 + seed, 24))
    return tmp_path


def in_memory(kind, pixels, targets):
    """As its own class leaves it after reading its files."""
    dataset = object.__new__(kind)
    datasets.VisionDataset.__init__(dataset, "", transform=STEPS)
    dataset.data, dataset.targets = pixels, targets
    return dataset


def cifar():
    planes = np.array([np.asarray(picture(seed, 32, 32)).transpose(2, 0, 1) for seed in range(COUNT)], order="C")
    return in_memory(datasets.CIFAR100, planes.transpose(0, 2, 3, 1), list(range(COUNT)))


def mnist():
    return in_memory(datasets.FashionMNIST, torch.tensor(cifar().data[..., 0]), torch.arange(COUNT))


def assert_same(dataset, *arguments, epochs=2, made=dict, **options):
    """`made` gives the options that have a state."""
    ours = DataLoader(dataset, *arguments, **made(), **options)
    options.pop("transform", None)
    theirs, results = data.DataLoader(ours.dataset, *arguments, **made(), **options), []
    for loader in ours, theirs:
        torch.manual_seed(0)
        results.append([list(loader) for _ in range(epochs)])
    assert len(ours) == len(theirs) == len(results[0][0]) > 0
    torch.testing.assert_close(*results, rtol=0, atol=1e-6)
    assert str(torch.utils._pytree.tree_map(type, results[0])) == str(torch.utils._pytree.tree_map(type, results[1]))


DATA_SETS = {
    "folder": lambda root: datasets.ImageFolder(root, STEPS),
    "target_transform": lambda root: datasets.ImageFolder(root, STEPS, lambda label: {"half": label / 2}),
    "views": lambda root: datasets.ImageFolder(root, lambda image: (STEPS(image), STEPS(image))),
    "recio's steps": lambda root: datasets.ImageFolder(root, T.Compose([T.CenterCrop(9)])),
    "CIFAR": lambda root: cifar(),
    "MNIST": lambda root: mnist(),
    "subsets": lambda root: data.Subset(data.random_split(cifar(), [0.9, 0.1])[0], [*range(17), -1, 3, 3, 9, 9, 9]),
    "concatenated": lambda root: cifar() + datasets.ImageFolder(root, STEPS) + data.Subset(cifar(), [1]),
    "two transforms": lambda root: cifar() + datasets.ImageFolder(root, V.Compose([V.CenterCrop(20), V.ToTensor()])),
    "ImageDataset": lambda root: recio.ImageDataset(root, STEPS),
}
ORDERS = {
    "sequential": lambda: {"batch_size": 5},
    "shuffled": lambda: {"batch_size": 5, "shuffle": True, "drop_last": True},
    "generator": lambda: {"batch_size": 5, "shuffle": True, "generator": torch.Generator().manual_seed(5)},
    "weighted": lambda: {"batch_size": 4, "sampler": data.WeightedRandomSampler(range(20), 30)},
    "distributed": lambda: {"batch_size": 4, "sampler": data.DistributedSampler(range(COUNT), 3, 1)},
    "batch sampler": lambda: {"batch_sampler": [[3], [9, 2, 2, 20, 1], torch.tensor([0, 7]), [4]]},
}


@pytest.mark.parametrize("order", ORDERS.values(), ids=ORDERS)
@pytest.mark.parametrize("make", DATA_SETS.values(), ids=DATA_SETS)
def test_data_sets_and_samplers(root, make, order):
    assert_same(make(root), made=order)


def as_pairs(samples):
    return tuple(zip(*samples, strict=True))


@pytest.mark.parametrize("make", DATA_SETS.values(), ids=DATA_SETS)
def test_a_collate_function_gets_the_samples(root, make):
    assert_same(make(root), 6, True, collate_fn=as_pairs)


@pytest.mark.parametrize("persistent", [False, True])
@pytest.mark.filterwarnings("ignore:os.fork.*JAX")  # which other tests have started
def test_the_order_is_that_of_workers(persistent):
    assert_same(cifar(), 6, True, num_workers=1, persistent_workers=persistent)


@pytest.mark.parametrize(
    "columns",
    [
        {"labels": range(COUNT)},
        {"labels": np.arange(COUNT) / 2},
        {"labels": np.ones((COUNT, 2, 3))},
        {"segmentation": [id_map(seed) for seed in range(COUNT)]},
        {"paired": JPEGS[::-1]},
        {"boxes": [[[seed % 4, 12, 9, 20, 21]] for seed in range(COUNT)]},
    ],
    ids=lambda columns: next(iter(columns)),
)
@pytest.mark.parametrize("collate_fn", [None, as_pairs])
def test_a_recio_data_set_with_its_transform(columns, collate_fn):
    dataset, steps = recio.Dataset(JPEGS, **columns), [T.CenterCrop(20), T.Normalize(0.5, 0.5)]
    assert_same(dataset, 6, True, transform=steps, collate_fn=collate_fn)
    assert_same(
        data.Subset(data.ConcatDataset([dataset, dataset]), [1, 40, 3]), 2, transform=steps, collate_fn=collate_fn
    )
    assert next(iter(DataLoader(dataset, 6, transform=steps)))[0].shape == (6, 3, 20, 20)


def test_sizes_may_differ_where_torch_allows_it(root):
    dataset = datasets.ImageFolder(root, V.ToTensor())
    assert_same(dataset, 1)
    assert_same(dataset, 4, collate_fn=as_pairs)
    with pytest.raises(RuntimeError, match="equal size"):
        list(DataLoader(dataset, 4))


def test_edits_between_epochs_count(root):
    folder, arrays = datasets.ImageFolder(root, copy.deepcopy(STEPS)), cifar()
    ours = DataLoader(dataset := data.Subset(folder + arrays, list(range(2 * COUNT))), 7, collate_fn=as_pairs)
    list(ours)
    folder.samples[:2], folder.transform.transforms[0].size = [(folder.samples[5][0], 99)] * 2, (9, 9)
    arrays.data[:, 16], arrays.targets[0], dataset.indices[-1] = 0, 98, 1
    torch.testing.assert_close(list(ours), list(data.DataLoader(dataset, 7, collate_fn=as_pairs)))


def test_draws_follow_torchs_seed_and_differ_between_epochs():
    def epochs(seed):
        torch.manual_seed(seed)
        loader = DataLoader(
            recio.Dataset(JPEGS), COUNT, transform=[T.RandomCrop(8)], num_workers=1, persistent_workers=True
        )
        return [images.numpy().tobytes() for _ in range(2) for images, _ in loader]

    assert epochs(0) == epochs(0)
    assert len({*epochs(0), *epochs(1)}) == 4


def test_an_endless_sampler_two_passes_at_once_and_the_end_of_the_threads():
    class Endless:
        def __iter__(self):
            return itertools.cycle(range(COUNT))

    before = len(loader_threads())
    loader = DataLoader(mnist(), 30000, sampler=Endless())
    first, second = iter(loader), iter(loader)
    for step in range(4):
        assert next(first)[1][0] == next(second)[1][0] == step * 30000 % COUNT
    del first, second
    assert len(loader_threads()) == before


def test_what_the_script_allows_is_loaded_as_torch_would(root, monkeypatch):
    (root / "b" / "1.jpg").write_bytes(jpeg(1, 64, 64)[:-300])
    with pytest.raises(OSError, match="truncated") as error:
        list(DataLoader(datasets.ImageFolder(root, STEPS), 4))
    assert "1.jpg" in str(error.value.__context__)
    monkeypatch.setattr(ImageFile, "LOAD_TRUNCATED_IMAGES", True)
    assert_same(datasets.ImageFolder(root, STEPS), 4)


def test_what_recio_would_not_give_is_left_to_torch(root):
    def widths(samples):
        return [image.width for image, _ in samples]

    with pytest.warns(UserWarning, match="does not end in tensors"):
        assert_same(datasets.ImageFolder(root), 4, collate_fn=widths)
    with pytest.warns(UserWarning, match="`loader` of its own"):
        assert_same(datasets.ImageFolder(root, STEPS, loader=lambda path: picture(0).convert("L")), 4)
    with pytest.warns(UserWarning, match="no batch_size"):
        assert_same(cifar(), None)


def test_other_classes_are_refused_with_the_way_to_a_dataset(root):
    class WithPaths(datasets.ImageFolder):
        def __getitem__(self, index):
            return *super().__getitem__(index), self.samples[index][0]

    with pytest.raises(TypeError, match=r"WithPaths.__getitem__(.|\n)*recio.Dataset\(paths, labels\)"):
        DataLoader(data.Subset(WithPaths(root), [0]))
    with pytest.raises(TypeError, match="Give it to the ImageFolder itself"):
        DataLoader(datasets.ImageFolder(root), transform=STEPS)


def test_pinning_reaches_every_tensor(monkeypatch):
    monkeypatch.setattr(torch.cuda, "is_available", lambda: True)
    monkeypatch.setattr(torch.Tensor, "pin_memory", lambda tensor: "pinned")
    dataset = cifar()
    dataset.target_transform = lambda label: {"label": label, "name": "a"}
    assert next(iter(DataLoader(dataset, 1, pin_memory=True))) == ["pinned", {"label": "pinned", "name": ["a"]}]


def test_accelerate_rebuilds_it_as_torchs_own_and_a_pickle_works():
    loader = DataLoader(recio.Dataset(JPEGS, ["cat"] * COUNT), 5, transform=STEPS)
    batches = list(loader)
    torch.testing.assert_close(list(accelerate.Accelerator(cpu=True).prepare(loader)), batches)
    torch.testing.assert_close(list(pickle.loads(pickle.dumps(loader))), batches)
    loader.transform = [T.CenterCrop(3)]
    assert (loader.dataset.classes, next(iter(loader))[0].shape) == (["cat"], (5, 3, 3, 3))


class Recorder(lightning.LightningModule):
    def __init__(self):
        super().__init__()
        self.weight, self.seen = torch.nn.Parameter(torch.zeros(1)), []

    def training_step(self, batch):
        assert type(self.trainer.train_dataloader) is DataLoader
        self.seen.append(batch[1].tolist())
        return self.weight * batch[0].mean()

    def configure_optimizers(self):
        return torch.optim.SGD([self.weight])


@pytest.mark.filterwarnings("ignore")
def test_lightning_puts_its_own_sampler_in():
    loader = DataLoader(recio.Dataset(JPEGS, range(COUNT)), 3, shuffle=True, transform=STEPS)
    quiet = {
        "logger": False,
        "enable_checkpointing": False,
        "enable_progress_bar": False,
        "enable_model_summary": False,
    }
    lightning.Trainer(overfit_batches=2, max_epochs=2, accelerator="cpu", **quiet).fit(model := Recorder(), loader)
    assert model.seen == [[0, 1, 2], [3, 4, 5]] * 2


def coco(folder, steps, bbox=(2.5, 3.0, 11.0, 9.5), **options):
    """Ids out of order, categories with gaps, and every EXIF orientation, which CocoDetection ignores."""
    images, annotations = [], []
    for id in range(9, 0, -1):
        (exif := Image.Exif())[0x112] = id % 8 + 1
        picture(id, 30 + id % 3, 30).save(folder / f"{id}.jpg", exif=exif)
        images.append({"id": id * 7, "file_name": f"{id}.jpg", "width": 30 + id % 3, "height": 30})
        for category in (0, 13, 90)[: 1 + id % 3]:
            entry = {"id": len(annotations), "image_id": id * 7, "category_id": category, "iscrowd": id % 2, "area": 1}
            annotations.append(entry | {"bbox": [bbox[0] + id + category / 30, *bbox[1:]]})
    (folder / "all.json").write_text(json.dumps({"images": images, "annotations": annotations}))
    return datasets.wrap_dataset_for_transforms_v2(
        datasets.CocoDetection(folder, folder / "all.json", transforms=steps), **options
    )


def as_columns(samples):
    return tuple(zip(*samples, strict=True))


@pytest.mark.parametrize("end", [[], [v2.Pad(3), v2.SanitizeBoundingBoxes(), v2.ToPureTensor()]])
@pytest.mark.parametrize("keys", [None, ["boxes", "labels"]])
def test_coco_detection_gives_its_own_ids_and_frames(tmp_path, end, keys):
    dataset = coco(tmp_path, v2.Compose([v2.RandomHorizontalFlip(1), v2.ToImage(), *end]), target_keys=keys)
    chosen = data.Subset(dataset, [8, 0, 3, 4, 5, 6, 7, 2, 1])
    ours, theirs = (list(kind(chosen, 4, collate_fn=as_columns)) for kind in (DataLoader, data.DataLoader))
    torch.testing.assert_close(ours, theirs, atol=1e-4, rtol=0)
    for own, other in zip(ours[0][1], theirs[0][1], strict=True):
        assert (type(own["boxes"]), vars(own["boxes"])) == (type(other["boxes"]), vars(other["boxes"]))


@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ({"target_keys": ["boxes", "labels", "area"]}, "not just boxes"),
        ({"bbox": (9.0, 9.0, -2.0, 4.0)}, "recio refuses"),
    ],
)
def test_coco_detection_that_recio_would_change_is_left_to_torch(tmp_path, options, reason):
    dataset = coco(tmp_path, v2.ToImage(), **options)
    with pytest.warns(UserWarning, match=reason):
        ours = list(DataLoader(dataset, 4, collate_fn=as_columns))
    torch.testing.assert_close(ours, list(data.DataLoader(dataset, 4, collate_fn=as_columns)))
