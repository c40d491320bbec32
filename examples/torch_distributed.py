"""Distributed training that checkpoints in mid-epoch and resumes exactly.

torchrun --nproc-per-node 2 examples/torch_distributed.py DIGITS_FOLDER checkpoint.pt
"""

import sys
from pathlib import Path

import torch
import torch.distributed as dist
from torch import nn

import recio
from recio import transforms as T

EPOCHS = 4
CHECKPOINT_STEPS = 7
NORMALIZE = T.Normalize(0.3, 0.35)


def new_model() -> nn.Module:
    torch.manual_seed(0)
    return nn.Sequential(nn.Conv2d(1, 16, 5, stride=2), nn.ReLU(), nn.Flatten(), nn.Linear(16 * 6 * 6, 10))


@torch.no_grad()
def evaluate(model: nn.Module, path: Path) -> tuple[int, int]:
    """Correct answers and images. Each record counts once, whatever the number of ranks."""
    totals = torch.zeros(2, dtype=torch.int64)
    loader = recio.Loader(path, 50, transform=[NORMALIZE], color="gray", shard="auto", framework="torch")
    for images, labels in loader:
        totals += torch.tensor([(model(images).argmax(1) == labels).sum(), len(labels)])
    if dist.is_initialized():
        dist.all_reduce(totals)
    return int(totals[0]), int(totals[1])


def main(data: Path, checkpoint: Path) -> None:
    dist.init_process_group("gloo")  # with GPUs: "nccl", torch.cuda.set_device, and device="cuda" for the loaders
    model = new_model()
    optimizer = torch.optim.Adam(model.parameters(), 3e-3)
    transform = [T.RandomCrop(16, padding=1), NORMALIZE]
    loader = recio.Loader(
        data / "train.rec", 16, transform=transform, color="gray", shuffle=True, shard="auto", framework="torch"
    )
    parts = {"model": model, "optimizer": optimizer, "loader": loader}
    if checkpoint.exists():
        for name, state in torch.load(checkpoint).items():
            parts[name].load_state_dict(state)

    def save() -> None:
        if dist.get_rank() == 0:  # the loader's state is the same on every rank
            torch.save({name: part.state_dict() for name, part in parts.items()}, checkpoint.with_suffix(".new"))
            checkpoint.with_suffix(".new").replace(checkpoint)

    parallel = nn.parallel.DistributedDataParallel(model)
    for _ in range(loader.state_dict()["epoch"], EPOCHS):
        for step, (images, labels) in enumerate(loader, 1):
            optimizer.zero_grad()
            nn.functional.cross_entropy(parallel(images), labels).backward()
            optimizer.step()
            if step % CHECKPOINT_STEPS == 0:
                save()
    save()

    correct, total = evaluate(model, data / "val.rec")
    if dist.get_rank() == 0:
        print(f"{correct} of {total} correct")
    dist.destroy_process_group()


if __name__ == "__main__":
    main(Path(sys.argv[1]), Path(sys.argv[2]))
