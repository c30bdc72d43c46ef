"""The agents' peer: PPO and DQN with a whole iteration in one XLA program.

usage: python3 -m peers.agents DEVICE WORKLOAD REPEATS [MODELS]
It prints a line of JSON with the steps a second of each repeat. Its market is a lighter one than
Lockstep's. Its DQN is dueling and double, with one-step returns and uniform replay. Several
models train together by `vmap` over their seeds.
"""

import json
import sys
import time
from collections.abc import Callable
from functools import partial
from typing import Any

import jax
import jax.numpy as jnp
import optax
from jax import lax, random
from jax.typing import DTypeLike
from workloads import IMPACT, SPREAD, TAKER_FEE, WORKLOADS, Agent, Array, make_bars

Tree = Any  # Arrays, in tuples and lists.

ACTIONS, PADDED_ACTIONS, EPISODE, GAMMA, LAMBDA = 45, 48, 500, 0.99, 0.95
OPTIMISER = optax.flatten(optax.chain(optax.clip_by_global_norm(0.5), optax.adam(3e-4)))


def state_width(work: Agent) -> int:
    """With the account's three values, and padded for tensor cores."""
    return -(-(work.features + 3) // 16) * 16


def make_network(key: Array, work: Agent, outputs: int) -> Tree:
    sizes = [state_width(work), work.hidden, work.hidden, outputs]
    return [
        (random.normal(own, (inputs, width)) / inputs**0.5, jnp.zeros(width))
        for own, inputs, width in zip(random.split(key, 3), sizes, sizes[1:], strict=False)
    ]


def forward(network: Tree, x: Array) -> Array:
    """Products are in the type of the features."""
    for weight, bias in network[:-1]:
        x = jax.nn.leaky_relu(x @ weight.astype(x.dtype) + bias.astype(x.dtype))
    weight, bias = network[-1]
    return (x @ weight.astype(x.dtype)).astype(jnp.float32) + bias


def descend(loss: Callable[..., Array], learner: Tree, *batch: Tree) -> Tree:
    parameters, moments = learner
    change, moments = OPTIMISER.update(jax.grad(loss)(parameters, *batch), moments)
    return optax.apply_updates(parameters, change), moments


def pick(values: Array, action: Array) -> Array:
    return (values * jax.nn.one_hot(action, ACTIONS)).sum(-1)


def draw_starts(key: Array, work: Agent) -> Array:
    return random.randint(key, (work.envs,), 0, work.bars - EPISODE - 1)


def make_environments(key: Array, work: Agent) -> Tree:
    """The bar, the episode's age, exposure, equity, and the price over the entry's."""
    n = work.envs
    return draw_starts(key, work), jnp.zeros(n, jnp.int32), jnp.zeros(n), jnp.ones(n), jnp.ones(n)


def observe(work: Agent, features: Array, environments: Tree) -> Array:
    bar, _, exposure, equity, _ = environments
    account = jnp.stack([equity, exposure, jnp.full_like(equity, SPREAD)], 1)
    state = jnp.concatenate([features[bar], account.astype(features.dtype)], 1)
    return jnp.pad(state, ((0, 0), (0, state_width(work) - state.shape[1])))


def trade(moves: Array, environments: Tree, action: Array, restart: Array) -> Tree:
    """One bar in every environment: what they become, their rewards, and which have ended."""
    bar, age, exposure, equity, since_entry = environments
    open_, high, low, close = moves[bar].T
    order, urgency = action // 3 % 3, action % 3
    size = (action // 9 * 0.5 - 1 - exposure) * (urgency + 1) / 3
    side, passive = jnp.sign(size), order == 1
    limit = 1 - side * SPREAD / 2
    size *= jnp.where(
        passive,
        jnp.where(side > 0, low < limit, high > limit),
        (order == 0) | (side * (open_ - 1) <= SPREAD),
    )
    price = jnp.where(passive, limit, open_ * (1 + side * SPREAD / 2 + IMPACT * size))
    fee = jnp.abs(size) * jnp.where(passive, 0, TAKER_FEE)
    growth = 1 + exposure * (close - 1) + size * (close / price - 1) - fee
    held = (exposure + size) * close / growth
    since_entry = jnp.where(held * exposure > 0, since_entry, 1.0) * close
    done = age + 1 >= EPISODE
    later = (
        jnp.where(done, restart, bar + 1),
        jnp.where(done, 0, age + 1),
        jnp.where(done | (since_entry > 1.02) | (since_entry < 0.98), 0.0, held),
        jnp.where(done, 1.0, equity * growth),
        since_entry,
    )
    return later, 100 * jnp.log(growth), done


def ppo_loss(networks: Tree, *batch: Array) -> Array:
    state, action, old, advantage, target = batch
    log_p = jax.nn.log_softmax(forward(networks[0], state)[:, :ACTIONS])
    ratio = jnp.exp(pick(log_p, action) - old)
    gain = jnp.minimum(ratio * advantage, jnp.clip(ratio, 0.8, 1.2) * advantage)
    error = forward(networks[1], state)[:, 0] - target
    return (0.5 * error**2 - gain + 0.01 * (jnp.exp(log_p) * log_p).sum(-1)).mean()


def advantages(reward: Array, value: Array, done: Array, last: Array) -> Array:
    def back(later: Tree, row: Tree) -> Tree:
        advantage = row[0] - row[1] + GAMMA * ~row[2] * (later[1] + LAMBDA * later[0])
        return (advantage, row[1]), advantage

    end = jnp.zeros_like(last), last
    return lax.scan(back, end, (reward, value, done), reverse=True, unroll=16)[1]


def start_ppo(work: Agent, keys: Array, _: DTypeLike) -> Tree:
    networks = make_network(keys[0], work, PADDED_ACTIONS), make_network(keys[1], work, 1)
    return (networks, OPTIMISER.init(networks)), make_environments(keys[2], work), keys[3]


def iterate_ppo(work: Agent, carry: Tree, features: Array, moves: Array) -> Tree:
    learner, environments, key = carry
    key, act_key, shuffle_key = random.split(key, 3)
    actor, critic = learner[0]

    def step(environments: Tree, key: Array) -> Tree:
        choice_key, start_key = random.split(key)
        state = observe(work, features, environments)
        log_p = jax.nn.log_softmax(forward(actor, state)[:, :ACTIONS])
        action = random.categorical(choice_key, log_p)
        later, reward, done = trade(moves, environments, action, draw_starts(start_key, work))
        return later, (state, action, pick(log_p, action), reward, done)

    environments, (state, action, old, reward, done) = lax.scan(
        step, environments, random.split(act_key, work.steps), unroll=4
    )
    value = forward(critic, state)[..., 0]
    last = forward(critic, observe(work, features, environments))[:, 0]
    advantage = advantages(reward, value, done, last)
    normal = (advantage - advantage.mean()) / (advantage.std() + 1e-8)
    rows = [x.reshape(-1, *x.shape[2:]) for x in (state, action, old, normal, advantage + value)]

    def update(learner: Tree, batch: Tree) -> Tree:
        return descend(ppo_loss, learner, *batch), None

    def epoch(learner: Tree, key: Array) -> Tree:
        order = random.permutation(key, work.envs * work.steps).reshape(work.minibatches, -1)
        return lax.scan(update, learner, [x[order] for x in rows], unroll=4)

    return lax.scan(epoch, learner, random.split(shuffle_key, work.epochs))[0], environments, key


def q_values(network: Tree, state: Array) -> Array:
    outputs = forward(network, state)
    advantage = outputs[:, :ACTIONS]
    return outputs[:, ACTIONS, None] + advantage - advantage.mean(-1, keepdims=True)


def dqn_loss(network: Tree, target_network: Tree, *batch: Array) -> Array:
    state, action, reward, done, later = batch
    best = q_values(network, later).argmax(-1)
    target = lax.stop_gradient(reward + GAMMA * ~done * pick(q_values(target_network, later), best))
    return optax.huber_loss(pick(q_values(network, state), action), target).mean()


def start_dqn(work: Agent, keys: Array, dtype: DTypeLike) -> Tree:
    network, target = (make_network(keys[0], work, PADDED_ACTIONS) for _ in range(2))
    replay = [random.normal(keys[1], (work.replay, state_width(work)), dtype)]
    replay += [jnp.zeros(work.replay, kind) for kind in (jnp.int32, jnp.float32, bool)]
    learner = network, OPTIMISER.init(network)
    return learner, target, make_environments(keys[2], work), replay, jnp.int32(0), keys[3]


def iterate_dqn(work: Agent, carry: Tree, features: Array, moves: Array) -> Tree:
    learner, target, environments, replay, head, key = carry
    key, act_key, sample_key = random.split(key, 3)

    def step(environments: Tree, key: Array) -> Tree:
        dice_key, choice_key, start_key = random.split(key, 3)
        state = observe(work, features, environments)
        action = jnp.where(
            random.uniform(dice_key, (work.envs,)) < 0.1,
            random.randint(choice_key, (work.envs,), 0, ACTIONS),
            q_values(learner[0], state).argmax(-1),
        )
        later, reward, done = trade(moves, environments, action, draw_starts(start_key, work))
        return later, (state, action, reward, done)

    environments, fresh = lax.scan(step, environments, random.split(act_key, work.steps), unroll=4)
    replay = [
        lax.dynamic_update_slice_in_dim(old, new.reshape(-1, *new.shape[2:]), head, 0)
        for old, new in zip(replay, fresh, strict=True)
    ]

    def update(learner: Tree, slots: Array) -> Tree:
        later = replay[0][(slots + work.envs) % work.replay]
        return descend(dqn_loss, learner, target, *(x[slots] for x in replay), later), None

    slots = random.randint(sample_key, (work.updates, work.batch), 0, work.replay)
    learner = lax.scan(update, learner, slots, unroll=4)[0]
    target = optax.incremental_update(learner[0], target, 0.05)
    return learner, target, environments, replay, (head + work.envs * work.steps) % work.replay, key


def time_agent(
    work: Agent, dtype: DTypeLike, repeats: int, together: int, models: int
) -> list[float]:
    """Steps a second. Each repeat times `together` iterations, and two more warm up."""
    start, iterate = (start_ppo, iterate_ppo) if work.algo == "ppo" else (start_dqn, iterate_dqn)
    features, moves = make_bars(work.bars, work.features)
    market = jnp.asarray(features, dtype), jnp.asarray(moves)
    begin, step = partial(start, work), partial(iterate, work)
    if models == 1:
        carry = begin(random.split(random.key(0), 4), dtype)
    else:
        carry = jax.vmap(lambda keys: begin(keys, dtype))(random.split(random.key(0), (models, 4)))
    compiled = jax.jit(step if models == 1 else jax.vmap(step, (0, None, None)), donate_argnums=0)
    rates = []
    for _ in range(repeats + 2):
        before = time.perf_counter()
        for _ in range(together):
            carry = compiled(carry, *market)
        jax.block_until_ready(carry)
        rates.append(together * models * work.envs * work.steps / (time.perf_counter() - before))
    if not all(jnp.isfinite(x).all() for x in jax.tree.leaves(carry[0][0])):
        raise FloatingPointError("the peer has diverged")
    return rates[2:]


def main() -> None:
    device, name, repeats, *rest = sys.argv[1:]
    models = int(rest[0]) if rest else 1
    work = WORKLOADS[device][name]
    assert isinstance(work, Agent)
    jax.config.update("jax_platforms", device)
    # Without matrix units, a CPU is faster in float32.
    dtype, together = (jnp.bfloat16, 20) if device == "cuda" else (jnp.float32, 2)
    rates = time_agent(work, dtype, int(repeats), together if models == 1 else 2, models)
    print(json.dumps({"peer": f"JAX {jax.__version__}", "figures": rates}))


if __name__ == "__main__":
    main()
