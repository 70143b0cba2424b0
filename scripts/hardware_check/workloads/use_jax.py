"""Uses kernels that XLA compiles at run time, and a matrix product."""

import jax  # type: ignore[import-not-found]

print("version", jax.__version__, flush=True)
matrix = jax.numpy.ones((64, 64))
print(jax.jit(lambda x: (x @ x + 1).sum())(matrix))
