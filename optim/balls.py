"""Norm balls, each given by its norm (Eq. 20) and its linear minimisation oracle (Eq. 27).

Every function takes matrices [..., M, N] and treats each leading index separately.
"""

from collections.abc import Callable
from typing import NamedTuple

import jax
import jax.numpy as jnp


class Ball(NamedTuple):
    """The unit ball of a matrix norm. The optimiser scales it by the radius.

    Attributes:
        norm: Maps matrices [..., M, N] to their norms [..., 1, 1].
        oracle: Maps directions D [..., M, N] to the points S [..., M, N] of the unit ball
            that minimise <D, S>. It must return a point of the ball when D is zero, too.

    Example:
        A ball of your own, here the box |W_ij| <= 1:

        >>> box = Ball(
        ...     norm=lambda w: jnp.abs(w).max(axis=(-2, -1), keepdims=True),
        ...     oracle=lambda direction: -jnp.sign(direction),
        ... )
        >>> box.oracle(jnp.array([[3.0, -0.5]])).tolist()
        [[-1.0, 1.0]]
    """

    norm: Callable[[jax.Array], jax.Array]
    oracle: Callable[[jax.Array], jax.Array]


def inner(a: jax.Array, b: jax.Array) -> jax.Array:
    """The Frobenius inner product <A, B> of each pair of matrices, as [..., 1, 1]."""
    return jnp.sum(a * b, axis=(-2, -1), keepdims=True)


def divide(numerator: jax.Array, denominator: jax.Array) -> jax.Array:
    """Divides by a non-negative number, leaving the numerator as it is where that is zero."""
    return numerator / jnp.where(denominator > 0, denominator, 1)


def frobenius_norm(matrices: jax.Array) -> jax.Array:
    """The root of the sum of squared entries."""
    return jnp.sqrt(inner(matrices, matrices))


def frobenius_oracle(direction: jax.Array) -> jax.Array:
    """S = -D / ||D||_F. Every point ties when D is zero; we return the centre.

    Example:
        >>> frobenius_oracle(jnp.array([[-2.0, 2.0], [2.0, -2.0]])).tolist()
        [[0.5, -0.5], [-0.5, 0.5]]
    """
    return divide(-direction, frobenius_norm(direction))


def spectral_norm(matrices: jax.Array) -> jax.Array:
    """The largest singular value: the Lipschitz constant of a linear layer."""
    return jnp.linalg.matrix_norm(matrices, ord=2, keepdims=True)


def spectral_oracle(direction: jax.Array) -> jax.Array:
    """S = -U V^T, where D = U diag(s) V^T."""
    left, _, right = jnp.linalg.svd(direction, full_matrices=False)
    return -jnp.matmul(left, right, precision="highest")  # TF32 would overshoot the ball by 1e-3.


def nuclear_norm(matrices: jax.Array) -> jax.Array:
    """The sum of the singular values. Its ball favours low rank."""
    return jnp.linalg.matrix_norm(matrices, ord="nuc", keepdims=True)


def nuclear_oracle(direction: jax.Array) -> jax.Array:
    """S = -u v^T, where u and v are the leading singular vectors of D."""
    left, _, right = jnp.linalg.svd(direction, full_matrices=False)
    return -left[..., :, :1] * right[..., :1, :]


def group_sparse_norm(matrices: jax.Array) -> jax.Array:
    """The sum of the rows' Euclidean norms. Its ball favours rows (inputs) of zeros."""
    return jnp.linalg.norm(matrices, axis=-1, keepdims=True).sum(axis=-2, keepdims=True)


def group_sparse_oracle(direction: jax.Array) -> jax.Array:
    """S is zero but for the longest row of D, which it opposes at unit length.

    Example:
        >>> group_sparse_oracle(jnp.array([[1.0, 1.0], [-2.0, 0.0]])).tolist() == [[0, 0], [1, 0]]
        True
    """
    lengths = jnp.linalg.norm(direction, axis=-1, keepdims=True)  # [..., M, 1]
    longest = jnp.arange(direction.shape[-2])[:, None] == lengths.argmax(axis=-2, keepdims=True)
    return jnp.where(longest, divide(-direction, lengths), 0)


frobenius_ball = Ball(frobenius_norm, frobenius_oracle)
spectral_ball = Ball(spectral_norm, spectral_oracle)
nuclear_ball = Ball(nuclear_norm, nuclear_oracle)
group_sparse_ball = Ball(group_sparse_norm, group_sparse_oracle)
