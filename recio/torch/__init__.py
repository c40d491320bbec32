"""torch's DataLoader, with the images made by recio's threads. See docs/from-dataloader.md."""

from recio.torch._data_loader import DataLoader
from recio.torch._leaves import Transformed

__all__ = ["DataLoader", "Transformed"]
