"""The peer of the neural forecaster and of the allocator: JAX, with all of an iteration's updates
in one XLA program.

It has bf16 products, and trains several models by `vmap`. It prints its rows a second.
usage: python3 -m peers.networks mlp|allocator ROWS_OF_AN_UPDATE MODELS
"""

import statistics
import sys
import time
from typing import Any, NamedTuple

import jax
import jax.numpy as jnp
import optax
from jax import Array, lax, random

DATES, SYMBOLS, FEATURES, HIDDEN, FACTORS, EPISODE, UPDATES = 2000, 512, 158, 128, 10, 64, 50
# The tensor cores need a multiple of 8.
PADDED = 160
COST = 1e-3
OPTIMISER = optax.flatten(optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-3)))
Layers = list[tuple[Array, Array]]
Model = tuple[Layers, Array]  # And the log odds of the rate at which an allocator trades.
Learner = tuple[Model, Any]


class Panel(NamedTuple):
    """By date and symbol."""

    features: Array
    returns: Array
    loadings: Array
    variances: Array


def make_panel() -> Panel:
    features = random.normal(random.key(0), (DATES, SYMBOLS, FEATURES), jnp.bfloat16)
    returns = 0.02 * (random.normal(random.key(1), (DATES, SYMBOLS)) + 0.05 * features[..., 0])
    return Panel(
        jnp.pad(features, ((0, 0), (0, 0), (0, PADDED - FEATURES))),
        returns,
        0.004 * random.normal(random.key(2), (DATES, SYMBOLS, FACTORS)),
        jnp.full_like(returns, 0.02**2),
    )


def start(key: Array) -> Learner:
    shapes = [(PADDED, HIDDEN), (HIDDEN, HIDDEN), (HIDDEN, 1)]
    layers = [
        (random.normal(own, shape) / shape[0] ** 0.5, jnp.zeros(shape[1]))
        for own, shape in zip(random.split(key, 3), shapes, strict=True)
    ]
    model = layers, jnp.float32(-1)
    return model, OPTIMISER.init(model)


def predict(layers: Layers, x: Array) -> Array:
    for weights, biases in layers[:-1]:
        x = jax.nn.leaky_relu(x @ weights.astype(x.dtype) + biases.astype(x.dtype))
    weights, biases = layers[-1]
    return ((x @ weights.astype(x.dtype)) + biases)[..., 0]


def forecasters_loss(model: Model, key: Array, panel: Panel, rows: int) -> Array:
    picked = random.randint(key, (rows,), 0, DATES * SYMBOLS)
    predictions = predict(model[0], panel.features.reshape(-1, PADDED)[picked])
    return jnp.mean((predictions - panel.returns.ravel()[picked] / 0.02) ** 2)


def play(model: Model, episode: Panel) -> Array:
    """The returns after costs of a book that moves towards hedged targets at one rate."""
    scores = predict(model[0], episode.features)
    bets = (scores - scores.mean(1, keepdims=True)) / episode.variances**0.5
    scaled = episode.loadings / episode.variances[..., None]
    capacitance = jnp.eye(FACTORS) + episode.loadings.mT @ scaled
    exposures = jnp.einsum("tnk,tn->tk", episode.loadings, bets)[..., None]
    bets -= jnp.einsum("tnk,tk->tn", scaled, jnp.linalg.solve(capacitance, exposures)[..., 0])
    targets = bets / jnp.abs(bets).sum(1, keepdims=True)

    def trade(held: Array, date: tuple[Array, Array]) -> tuple[Array, Array]:
        target, returns = date
        trades = jax.nn.sigmoid(model[1]) * (target - held)
        gain = (held + trades) @ returns
        return (held + trades) * (1 + returns) / (1 + gain), gain - COST * jnp.abs(trades).sum()

    return lax.scan(trade, targets[0], (targets, episode.returns), unroll=8)[1]


def allocators_loss(model: Model, key: Array, panel: Panel, rows: int) -> Array:
    def play_from(first: Array) -> Array:
        return play(
            model, Panel(*(lax.dynamic_slice_in_dim(all_, first, EPISODE) for all_ in panel))
        )

    firsts = random.randint(key, (rows // (EPISODE * SYMBOLS),), 0, DATES - EPISODE)
    returns = jax.vmap(play_from)(firsts)
    return -returns.mean() / returns.std()


def main() -> None:
    loss = {"mlp": forecasters_loss, "allocator": allocators_loss}[sys.argv[1]]
    rows, models = map(int, sys.argv[2:])

    def iterate(learner: Learner, key: Array, panel: Panel) -> Learner:
        def update(learner: Learner, key: Array) -> tuple[Learner, None]:
            model, moments = learner
            change, moments = OPTIMISER.update(
                jax.grad(loss)(model, key, panel, rows), moments, model
            )
            return (optax.apply_updates(model, change), moments), None

        result: Learner = lax.scan(update, learner, random.split(key, UPDATES), unroll=5)[0]
        return result

    panel = make_panel()
    together = jax.jit(jax.vmap(iterate, (0, 0, None)), donate_argnums=0)
    learners = jax.vmap(start)(random.split(random.key(3), models))
    seconds = []
    for turn in range(9):
        keys = jax.block_until_ready(random.split(random.key(turn), models))
        began = time.perf_counter()
        learners = jax.block_until_ready(together(learners, keys, panel))
        seconds.append(time.perf_counter() - began)
    print(models * rows * UPDATES / statistics.median(seconds[2:]))


if __name__ == "__main__":
    main()
