"""Diffusion, fusion and the ensemble (AdvSynGNN Eq. 21-23)."""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import optax

from gnn_core import Graph, ops
from gnn_core.model import Labels

_FLOOR = 1e-6  # The smallest probability, so that every log is finite.
_FIT_STEPS = 40


def to_distribution(z: jax.Array) -> jax.Array:
    """Eq. 21's clip to [0, 1], then rows [N, C] scaled to sum to one, which the clip misses."""
    z = jnp.clip(z, _FLOOR, 1)
    return z / z.sum(axis=1, keepdims=True)


def diffuse(
    graph: Graph, adjacency: jax.Array, z: jax.Array, strength: float, max_steps: int
) -> ops.Solution:
    """Eq. 21, `Z <- clip((1 - gamma) z + gamma A Z)`, for normalised weights [E] and z [N, C]."""
    offset = (1 - strength) * z
    solution = ops.fixed_point(
        graph, strength * adjacency, offset, z, project=_clip, max_steps=max_steps, tolerance=1e-3
    )
    return solution._replace(value=to_distribution(solution.value))


def _clip(z: jax.Array) -> jax.Array:
    return jnp.clip(z, 0, 1)


def fuse(attended: jax.Array, diffused: jax.Array, balance: jax.Array) -> jax.Array:
    """Eq. 22, `rho softmax(Y) + (1 - rho) Z`, for logits Y and probabilities Z [N, C]."""
    return balance * jax.nn.softmax(attended) + (1 - balance) * diffused


class Mixture(NamedTuple):
    """Eq. 23, with non-negative weights kappa that maximise the likelihood of held-out labels.

    The paper's convex form mixes probabilities. The other mixes their logarithms, with weights of
    any total, and so also sets the temperature.
    """

    convex: bool
    ridge: float = 2.0  # The pull towards equal weights, against the summed log-likelihood.

    def mix(self, members: jax.Array, weights: jax.Array) -> jax.Array:
        """Maps log-probabilities [N, K, C] and weights [K] to logits [N, C]."""
        if self.convex:
            return jax.nn.logsumexp(members + jnp.log(weights)[:, None], axis=1)
        return (members * weights[:, None]).sum(axis=1)

    def fit(self, members: jax.Array, labels: Labels) -> jax.Array:
        """Finds the weights [K] by Adam on their logarithms."""
        equal = jnp.full(members.shape[1], 1 / members.shape[1])
        weights_of = jax.nn.softmax if self.convex else jnp.exp
        optimizer = optax.adam(optax.cosine_decay_schedule(0.5, _FIT_STEPS), b1=0.6, b2=0.8)

        def loss(logs: jax.Array) -> jax.Array:
            weights = weights_of(logs)
            misfit = optax.softmax_cross_entropy(self.mix(members, weights), labels.values)
            return misfit.sum() + self.ridge * ((weights - equal) ** 2).sum()

        def step(_: int, carry: tuple[optax.Params, optax.OptState]) -> tuple:
            updates, state = optimizer.update(jax.grad(loss)(carry[0]), carry[1])
            return optax.apply_updates(carry[0], updates), state

        start = jnp.log(equal)
        return weights_of(jax.lax.fori_loop(0, _FIT_STEPS, step, (start, optimizer.init(start)))[0])
