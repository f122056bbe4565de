"""A jitted Flax transformer, GPU-bound but for an epoch's short last batch, which recompiles.

--even makes every word as likely as any other.
"""

import sys
import time

import flax.linen as nn
import jax
import jax.numpy as jnp
import numpy as np
import optax
from measure import report, start

WIDTH, BATCH, LENGTH, WORDS = 512, 32, 256, 8192
HALF = {"dtype": jnp.bfloat16}


class Block(nn.Module):
    @nn.compact
    def __call__(self, x):
        x = x + nn.MultiHeadDotProductAttention(8, **HALF)(nn.LayerNorm(**HALF)(x))
        hidden = nn.gelu(nn.Dense(4 * WIDTH, **HALF)(nn.LayerNorm(**HALF)(x)))
        return x + nn.Dense(WIDTH, **HALF)(hidden)


class LanguageModel(nn.Module):
    @nn.compact
    def __call__(self, tokens):
        x = nn.Embed(WORDS, WIDTH, **HALF)(tokens)
        for _ in range(3):
            x = Block()(x)
        return nn.Dense(WORDS, **HALF)(x)


def loss_of(params, tokens):
    logits = model.apply(params, tokens[:, :-1]).astype(jnp.float32)
    return optax.softmax_cross_entropy_with_integer_labels(logits, tokens[:, 1:]).mean()


@jax.jit
def step(params, state, tokens):
    loss, gradients = jax.value_and_grad(loss_of)(params, tokens)
    updates, state = optimizer.update(gradients, state, params)
    return optax.apply_updates(params, updates), state, loss


fixed = start()
model, random = LanguageModel(), np.random.default_rng(0)
optimizer = optax.chain(optax.clip_by_global_norm(1.0), optax.adamw(1e-3))
shapes = jax.eval_shape(model.init, jax.random.key(0), jnp.zeros((1, LENGTH), jnp.int32))
params = jax.tree.map(lambda s: random.normal(0, 0.02, s.shape).astype(np.float32), shapes)
params = jax.device_put(params)
state = jax.jit(optimizer.init)(params)
losses, ticks = [], []
for i in range(100):
    size = BATCH // 2 if i == 40 and not fixed else BATCH
    shape = size, LENGTH + 1
    words = random.integers(WORDS, size=shape) if "--even" in sys.argv else random.zipf(1.3, shape)
    batch = (words % WORDS).astype(np.int32)
    params, state, loss = step(params, state, batch)  # CAUSE
    losses.append(float(loss))
    ticks.append(time.perf_counter())
times = np.diff(ticks).tolist()
report(sum(times), times, worst_ms=max(times) * 1e3)
