"""A loop that reads its loss each step, for which JAX waits outside any CUDA call."""

import time

import jax
import jax.numpy as jnp


@jax.jit
def step(x):
    for _ in range(8):
        x = jnp.tanh(x @ x)
    return x, x.mean()


x = jnp.ones((4096, 4096))
for _ in range(60):
    x, loss = step(x)
    float(loss)  # gpu_wait
    time.sleep(0.002)
