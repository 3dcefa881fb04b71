"""Several sums over the same matrices, in one pass over memory."""

import jax
import jax.numpy as jnp
import numpy as np

Arrays = tuple[jax.Array, ...]

_RUN = 8  # XLA's CPU compiler vectorises fused sums of 8 entries, but not of 16.


@jax.jit
def matrix_sums(*terms: jax.Array) -> Arrays:
    """Sums each of `terms` [..., M, N] to [..., 1, 1].

    On a CPU, XLA writes the operand of a plain sum to memory and reads it back, but computes the
    operands of a joint reduction on the fly. So there we first reduce short runs jointly.

    Example:
        >>> [total.item() for total in matrix_sums(jnp.ones((4, 6)), jnp.eye(4, 6))]
        [24.0, 4.0]
    """
    *_, rows, columns = terms[0].shape
    if rows * columns % _RUN or any(jax.typeof(terms[0]).sharding.spec[-2:]):
        return _plain_sums(*terms)  # The runs would cross from one matrix or shard to the next.
    return jax.lax.platform_dependent(*terms, cpu=_sums_by_runs, default=_plain_sums)


def _plain_sums(*terms: jax.Array) -> Arrays:
    return tuple(term.sum(axis=(-2, -1), keepdims=True) for term in terms)


@jax.custom_jvp
def _sums_by_runs(*terms: jax.Array) -> Arrays:
    # Explicitly sharded arrays can merge axes or split one, but not both in one reshape.
    runs = [jax.lax.collapse(term, -2).reshape(*term.shape[:-2], -1, _RUN) for term in terms]
    zeros = [np.zeros((), term.dtype) for term in terms]
    totals = jax.lax.reduce(runs, zeros, lambda a, b: [*map(jnp.add, a, b)], [runs[0].ndim - 1])
    return _plain_sums(*(total[..., None] for total in totals))


@_sums_by_runs.defjvp
def _sums_by_runs_jvp(terms: Arrays, tangents: Arrays) -> tuple[Arrays, Arrays]:
    """JAX's own rule for a joint reduction fails when one of its operands is a constant."""
    return _sums_by_runs(*terms), _plain_sums(*tangents)
