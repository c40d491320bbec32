"""torch's DataLoader, with the images made by recio's threads. See docs/from-dataloader.md."""

from recio.torch._data_loader import DataLoader

__all__ = ["DataLoader"]
