"""A text-to-image loop with buckets, captions and SDXL's conditioning: `python examples/text_to_image.py SHAPES`.

The model is a toy that predicts the noise. It gets the caption's words, the original size and the crop's offset.
"""

import sys
from pathlib import Path

import numpy as np
import torch
from torch import nn
from torch.nn import functional as F

import recio
from recio import transforms as T

EPOCHS, WORDS = 3, ["box", "ball", "grass"]
STEPS = [T.Buckets([(32, 40), (28, 44), (24, 48)], crop="random"), T.Normalize(0.5, 0.5)]


def with_conditions(batch: recio.Batch) -> tuple[torch.Tensor, torch.Tensor]:
    """SDXL's `add_time_ids` are the original size, the crop's top and left after resizing, and the target size."""
    offsets = -batch.geometry.matrices[:, ::-1, 2]
    time_ids = np.hstack([batch.geometry.sizes, offsets, batch.sizes])
    words = [[row["txt"].count(word) for word in WORDS] for row in batch.meta]
    return batch.images, torch.tensor(np.hstack([time_ids / 100, words]), dtype=torch.float32)


class Denoiser(nn.Module):
    def __init__(self) -> None:
        super().__init__()
        self.first, self.conditions = nn.Conv2d(3, 32, 5, padding=2), nn.Linear(6 + len(WORDS), 32)
        self.last = nn.Conv2d(32, 3, 3, padding=1)

    def forward(self, noisy: torch.Tensor, conditions: torch.Tensor) -> torch.Tensor:
        return self.last(F.silu(self.first(noisy) + self.conditions(conditions)[..., None, None]))


def main(folder: Path) -> None:
    torch.manual_seed(0)
    options = {"meta": True, "geometry": True, "shuffle": True, "framework": "torch"}
    loader = recio.Loader(
        folder / "train" / "captioned", 16, transform=STEPS, batch_transform=with_conditions, **options
    )
    print(loader.describe())
    optimizer = torch.optim.Adam((model := Denoiser()).parameters(), 3e-3)
    for epoch in range(EPOCHS):
        for images, conditions in loader:
            noise = torch.randn_like(images)
            optimizer.zero_grad()
            (loss := F.mse_loss(model(images + noise / 2, conditions), noise)).backward()
            optimizer.step()
        print(f"epoch {epoch}: loss {loss:.3f}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
