"""With `last_batch="pad"` every batch has the same shape, so the step is compiled once.

python examples/with_jax.py DIGITS_FOLDER
"""

import sys
from pathlib import Path

import jax
import jax.numpy as jnp

import recio
from recio import transforms as T


def logits(weights: jax.Array, images: jax.Array) -> jax.Array:
    return images.reshape(len(images), -1) @ weights


@jax.jit
def step(weights: jax.Array, images: jax.Array, labels: jax.Array, mask: jax.Array) -> jax.Array:
    def loss(weights: jax.Array) -> jax.Array:
        return -(jax.nn.log_softmax(logits(weights, images))[jnp.arange(len(labels)), labels] * mask).mean()

    return weights - 0.1 * jax.grad(loss)(weights)


def main(data: Path) -> None:
    options = {"transform": [T.Normalize(0.3, 0.35)], "color": "gray", "last_batch": "pad", "framework": "jax"}
    loader = recio.Loader(data / "train.rec", 32, shuffle=True, **options)
    weights = jnp.zeros((16 * 16, 10))
    for _ in range(5):
        for batch in loader:
            weights = step(weights, batch.images, batch.labels, batch.mask)

    correct = total = 0
    for batch in recio.Loader(data / "val.rec", 100, **options):
        correct += int(((logits(weights, batch.images).argmax(1) == batch.labels) & batch.mask).sum())
        total += int(batch.mask.sum())
    print(f"{correct} of {total} correct")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
