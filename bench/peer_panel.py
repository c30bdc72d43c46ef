"""The neural forecaster's peer: JAX, with all of an iteration's updates in one XLA program.

It has bf16 products, and trains several models by `vmap`. It prints its rows a second.
usage: python3 bench/peer_panel.py MODELS
"""

import statistics
import sys
import time
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax, random

ROWS, FEATURES, HIDDEN, BATCH, UPDATES = 1_024_000, 158, 128, 8192, 50
# The tensor cores need a multiple of 8.
PADDED = 160
OPTIMISER = optax.flatten(optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-3)))
Layers = list[tuple[Array, Array]]
Learner = tuple[Layers, Any]


def start(key: Array) -> Learner:
    shapes = [(PADDED, HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, 1)]
    layers = [
        (random.normal(own, shape) / shape[0] ** 0.5, jnp.zeros(shape[1]))
        for own, shape in zip(random.split(key, 3), shapes, strict=True)
    ]
    return layers, OPTIMISER.init(layers)


def squared_error(layers: Layers, x: Array, labels: Array) -> Array:
    for weights, biases in layers[:-1]:
        x = jax.nn.leaky_relu(x @ weights.astype(x.dtype) + biases.astype(x.dtype))
    weights, biases = layers[-1]
    return jnp.mean((((x @ weights.astype(x.dtype)) + biases)[:, 0] - labels) ** 2)


def iterate(learner: Learner, key: Array, features: Array, labels: Array) -> Learner:
    def update(learner: Learner, key: Array) -> tuple[Learner, None]:
        layers, moments = learner
        rows = random.randint(key, (BATCH,), 0, ROWS)
        gradient = jax.grad(squared_error)(layers, features[rows], labels[rows])
        change, moments = OPTIMISER.update(gradient, moments, layers)
        return (optax.apply_updates(layers, change), moments), None

    result: Learner = lax.scan(update, learner, random.split(key, UPDATES), unroll=5)[0]
    return result


def main() -> None:
    models = int(sys.argv[1])
    features = random.normal(random.key(0), (ROWS, FEATURES), jnp.bfloat16)
    labels = random.normal(random.key(1), (ROWS,)) + 0.05 * features[:, 0]
    features = jnp.pad(features, ((0, 0), (0, PADDED - FEATURES)))
    together = jax.jit(jax.vmap(iterate, (0, 0, None, None)), donate_argnums=0)
    learners = jax.vmap(start)(random.split(random.key(2), models))
    seconds = []
    for turn in range(12):
        keys = jax.block_until_ready(random.split(random.key(turn), models))
        began = time.perf_counter()
        learners = jax.block_until_ready(together(learners, keys, features, labels))
        seconds.append(time.perf_counter() - began)
    print(models * BATCH * UPDATES / statistics.median(seconds[2:]))


if __name__ == "__main__":
    main()
