import jax
import jax.numpy as jnp
import numpy as np
import pytest

import optim
from optim.sums import matrix_sums


@pytest.mark.parametrize("shape", [(1, 8), (3, 6, 4), (2, 3, 5, 7), (1, 10**6)])
def test_matrix_sums_match_float64_sums(shape):
    terms = np.random.default_rng(0).random((3, *shape), np.float32)
    want = terms.sum(axis=(-2, -1), keepdims=True, dtype=np.float64)
    np.testing.assert_allclose(np.stack(matrix_sums(*terms)), want, rtol=2e-6)


def test_a_frobenius_update_on_a_cpu_stores_no_array_as_large_as_the_weights():
    tx, weights = optim.fro_fwnadam(0.01, 1.0), jnp.ones((400, 250), device=jax.devices("cpu")[0])

    def step(weights, state, gradient):
        update, state = tx.update(gradient, state, weights)
        return weights + update, state

    program = jax.jit(step, donate_argnums=(0, 1)).lower(weights, tx.init(weights), weights)
    assert program.compile().memory_analysis().temp_size_in_bytes < 0.6 * weights.nbytes
