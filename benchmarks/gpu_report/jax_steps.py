"""A jitted JAX step's rate with recio's batches, against its rate on a batch that is on the GPU already."""

import contextlib
import itertools
import os
from collections.abc import Iterator
from typing import Any

import jax
from jax import numpy as jnp

from benchmarks.gpu_report.settings import Settings
from benchmarks.gpu_report.timing import seconds_per_call, training_loader
from benchmarks.measure import endless

_PATCH, _WIDTH = 16, 1536
_LAYERS_PER_VIT_LAYER = 2  # for about ViT-S's arithmetic in a training step


def _rate(settings: Settings, batches: Iterator[Any]) -> float:
    width = _PATCH if settings.rehearses else _WIDTH
    first, later = (jnp.full((rows, width), 1 / rows, jnp.bfloat16) for rows in (3 * _PATCH**2, width))

    @jax.jit
    def step(total: jax.Array, images: jax.Array, first: jax.Array, later: jax.Array) -> jax.Array:
        tokens = images.reshape(-1, len(first)) @ first
        for _ in range(_LAYERS_PER_VIT_LAYER * settings.sizes.vit_layers):
            tokens = jnp.tanh(tokens @ later)
        return total + tokens.mean(dtype=jnp.float32)

    total = [jnp.zeros(())]

    def call() -> None:
        total[0] = step(total[0], next(batches).images, first, later)

    return settings.sizes.batch_size / seconds_per_call(
        call, lambda: total[0].block_until_ready(), settings.sizes.seconds, 4
    )


def main(settings: Settings) -> None:
    os.environ.setdefault("XLA_PYTHON_CLIENT_PREALLOCATE", "false")
    place: contextlib.AbstractContextManager[object] = contextlib.nullcontext()
    if settings.rehearses:
        from tests.gpu.host_jax import jax_backends

        place = jax_backends()
    with place:
        try:
            jax.local_devices(backend="gpu")
        except RuntimeError:
            print("This JAX is a build for the CPU.")
            return
        print("| Feed | Images/s | Of synthetic |\n| --- | ---: | ---: |")
        for device in ("cuda", "cpu"):
            with training_loader(
                settings, device=device, framework="jax", dtype="bfloat16", last_batch="drop"
            ) as loader:
                batches = endless(loader)
                synthetic, fed = _rate(settings, itertools.repeat(next(batches))), _rate(settings, batches)
            print(f"| Synthetic | {synthetic:,.0f} | 100.0% |")
            print(f'| JAX, device="{device}" | {fed:,.0f} | {fed / synthetic:.1%} |')


if __name__ == "__main__":
    main(Settings.of_this_part())
