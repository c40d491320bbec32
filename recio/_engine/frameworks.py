"""Handing a batch on the host to NumPy, PyTorch or JAX."""

import importlib
from typing import Any

from recio._engine.batch import Batch
from recio._errors import RecioError
from recio._imaging.pipeline import numpy_dtype


def import_framework(name: str) -> Any:
    try:
        return importlib.import_module(name)
    except ImportError as error:
        raise RecioError(
            f'framework="{name}" needs that package ({error}). Install it, or leave framework out.'
        ) from error


def host_array(array: Any, framework: str | None) -> Any:
    """Shares the memory where the framework can, and so keeps its slot."""
    if framework == "torch":
        return import_framework("torch").from_numpy(array)
    if framework == "jax":
        jax = import_framework("jax")
        return jax.device_put(array, jax.local_devices(backend="cpu")[0])
    return array


def hand_over(batch: Batch, framework: str | None, element_type: str) -> Batch:
    if element_type == "bfloat16" and framework != "torch":
        batch.images = batch.images.view(numpy_dtype(element_type))
    if framework:
        for name in ("images", "labels", "mask", "lengths"):
            setattr(batch, name, host_array(getattr(batch, name), framework))
    if element_type == "bfloat16" and framework == "torch":
        batch.images = batch.images.view(import_framework("torch").bfloat16)
    return batch
