"""The loaders of a face-recognition job: `python examples/faces.py INSIGHTFACE_FOLDER [lfw.bin ...]`."""

import sys
from pathlib import Path

import torch

import recio
from recio import transforms as T

NORMALIZE = T.Normalize(0.5, 0.5)


def embed(images: torch.Tensor) -> torch.Tensor:
    """Put your network here."""
    return torch.nn.functional.normalize(torch.nn.functional.adaptive_avg_pool2d(images, 7).flatten(1))


def main(folder: Path, *verification_sets: Path) -> None:
    # The folder is used as it was downloaded. For a triplet loss, replace shuffle with sampler=recio.samplers.PK(p, k).
    transform = [T.RandomHorizontalFlip(), NORMALIZE]
    loader = recio.Loader(folder, 128, transform=transform, shuffle=True, shard="auto", framework="torch")
    images, identities = next(iter(loader))
    print(f"{len(loader.dataset)} faces of {loader.dataset.num_classes} identities")
    print(f"a batch is {tuple(images.shape)} and {tuple(identities.shape)}")

    for path in verification_sets:
        pairs = recio.VerificationSet(path)
        batches = recio.Loader(pairs, 128, transform=[NORMALIZE], framework="torch")
        embeddings = torch.cat([embed(images) for images, _ in batches])
        similarity = (embeddings[0::2] * embeddings[1::2]).sum(1).numpy()
        print(f"{path.name}: same {similarity[pairs.same].mean():.2f}, different {similarity[~pairs.same].mean():.2f}")


if __name__ == "__main__":
    main(*map(Path, sys.argv[1:]))
