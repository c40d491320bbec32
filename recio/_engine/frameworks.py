"""Handing a batch on the host to NumPy, PyTorch or JAX."""

import importlib
import sys
from typing import Any

from recio._engine.batch import Batch
from recio._errors import RecioError
from recio._transforms.output import numpy_dtype


def import_framework(name: str) -> Any:
    try:
        return sys.modules.get(name) or importlib.import_module(name)
    except ImportError as error:
        raise RecioError(
            f'framework="{name}" needs that package ({error}). Install it, or leave framework out.'
        ) from error


def host_array(array: Any, framework: str | None) -> Any:
    """Shares the memory where the framework can, and so keeps its slot."""
    if framework == "torch":
        return import_framework("torch").from_numpy(array)
    if framework == "jax":
        # Naming a device would commit the array to it, and with it every jitted step that takes the array.
        return import_framework("jax").device_put(array)
    return array


def hand_over(batch: Batch, framework: str | None) -> None:
    """Converts the batch's arrays, but for its pictures."""
    batch.labels, batch.mask = host_array(batch.labels, framework), host_array(batch.mask, framework)
    batch.lengths = host_array(batch.lengths, framework)


def host_pictures(array: Any, element_type: str, framework: str | None) -> Any:
    if element_type != "bfloat16":
        return host_array(array, framework)
    if framework == "torch":
        return host_array(array, framework).view(import_framework("torch").bfloat16)
    return host_array(array.view(numpy_dtype("bfloat16")), framework)
