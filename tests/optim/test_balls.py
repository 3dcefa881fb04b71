import jax
import numpy as np
import pytest

import optim


def singular_values(x):
    return np.linalg.svd(x, compute_uv=False)


def row_lengths(x):
    return np.linalg.norm(x, axis=-1)


# Each ball with its norm and the dual norm, which is the largest <D, S> over the unit ball.
CASES = {
    "frobenius": (optim.frobenius_ball, np.linalg.norm, np.linalg.norm),
    "spectral": (
        optim.spectral_ball,
        lambda x: singular_values(x).max(),
        lambda x: singular_values(x).sum(),
    ),
    "nuclear": (
        optim.nuclear_ball,
        lambda x: singular_values(x).sum(),
        lambda x: singular_values(x).max(),
    ),
    "group": (
        optim.group_sparse_ball,
        lambda x: row_lengths(x).sum(),
        lambda x: row_lengths(x).max(),
    ),
}


@pytest.mark.parametrize("name", CASES)
@pytest.mark.parametrize("shape", [(5, 3), (1, 4)])
def test_oracle_attains_the_dual_norm_inside_the_ball(name, shape):
    ball, norm, dual_norm = CASES[name]
    directions = np.random.default_rng(0).standard_cauchy((20, *shape)).astype(np.float32)
    directions[0], directions[1] = 0, 1  # Every point ties; every row ties.

    points, norms = jax.jit(lambda x: (ball.oracle(x), ball.norm(x)))(directions)

    assert norms.shape == (20, 1, 1)
    np.testing.assert_allclose(norms.ravel(), [norm(d) for d in directions], rtol=1e-5)
    for direction, point in zip(directions, np.asarray(points), strict=True):
        assert norm(point) <= 1 + 1e-5
        np.testing.assert_allclose(-np.vdot(direction, point), dual_norm(direction), rtol=1e-5)
