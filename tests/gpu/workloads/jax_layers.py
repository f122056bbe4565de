"""JAX, compiled and eager. Small whole numbers are exact under any tuning."""

import jax
import jax.numpy as jnp
import numpy


@jax.jit
def layers(x, weights):
    for _ in range(4):
        x = jnp.clip(x @ weights, -2, 2)
    return x


random = numpy.random.default_rng(0)
gpu = jax.devices("gpu")[0]
x, weights = (jax.device_put(random.integers(-1, 2, (128, 128)).astype("f4"), gpu) for _ in "xw")
for _ in range(5):
    x = layers(x, weights)
    print(float(jnp.abs(x).sum()), numpy.asarray(x)[0, :4])
