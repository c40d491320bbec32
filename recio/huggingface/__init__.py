"""Accelerate's Accelerator and transformers' Trainer, extended to take recio's loaders. See docs/frameworks.md."""

import importlib
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from recio.huggingface._accelerator import Accelerator
    from recio.huggingface._trainer import Trainer

__all__ = ["Accelerator", "Trainer"]


def __getattr__(name: str) -> object:
    """Each is imported on first use, so that Accelerator does not need transformers."""
    if name not in __all__:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(importlib.import_module(f"{__name__}._{name.lower()}"), name)
