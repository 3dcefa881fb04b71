"""The generator of edge flips, its critic, and the rectifier (AdvSynGNN section 3.7)."""

from collections.abc import Callable

import flax.linen as nn
import jax
import jax.numpy as jnp

from advsyn_jax.candidates import Inputs
from gnn_core import Graph, ops, random
from gnn_core.layers import Features, Linear
from gnn_core.model import Loss
from gnn_core.ops import varying

_LARGEST_SHARE = 0.9  # Of the edges, or of the candidates, that any budget may flip.


class Generator(nn.Module):
    """The logits of Eq. 18, `MLP([x_i || x_j || e_ij])`, added up over both orders of i and j."""

    width: int

    @nn.compact
    def __call__(self, graph: Graph, x: Features, features: jax.Array | None) -> jax.Array:
        """Maps node features [N, D] and edge features [E, F] to logits [E]."""
        at_senders = Linear(2 * self.width, name="nodes")(x)
        at_receivers = jnp.roll(at_senders, self.width, axis=1)
        readout = jnp.tile(self.param("readout", nn.initializers.normal(0.1), (self.width,)), 2)
        if features is None:
            return ops.edge_mlp(graph, at_senders, at_receivers, readout)
        on_edges = Linear(self.width, use_bias=False, name="edges")(jnp.nan_to_num(features))
        hidden = at_senders[graph.senders] + at_receivers[graph.receivers] + jnp.tile(on_edges, 2)
        return nn.relu(hidden) @ readout


class Critic(nn.Module):
    """Two layers of Eq. 19, read out by `sum / sqrt(N)`: how much a graph looks observed."""

    width: int

    @nn.compact
    def __call__(self, graph: Graph, x: Features) -> Callable[[jax.Array], jax.Array]:
        """Returns the score as a function of edge weights [E], for the penalty to differentiate."""
        projected = Linear(self.width, use_bias=False, name="first")(x)
        second = self.param("second", nn.initializers.glorot_uniform(), (self.width, self.width))
        readout = self.param("readout", nn.initializers.normal(0.1), (self.width,))

        def score(weights: jax.Array) -> jax.Array:
            incoming = ops.inverse_degree(graph, weights)[:, None]
            outgoing = ops.inverse_degree(graph.pattern.reverse(), weights, 0.5)[:, None]
            h = nn.relu(incoming * ops.spmm(graph, weights, outgoing * projected))
            h = nn.relu(incoming * ops.spmm(graph, weights, outgoing * h @ second))
            return h.sum(axis=0) @ readout / len(h) ** 0.5

        return score


def critic_losses(
    key: jax.Array, inputs: Inputs, score: Callable[[jax.Array], jax.Array], fake: jax.Array
) -> tuple[Loss, Loss]:
    """WGAN-GP: the Wasserstein term, and the penalty at edge weights between real and `fake`.

    Only slopes above one are penalised. Pulling them up to one as well locks in whichever sign
    the critic starts with, and it may then favour the perturbed graph for good.
    """
    real = inputs.graph.edges["weight"]
    between = real + random.uniform(key, ()) * (fake - real)
    slope = jnp.where(flippable(inputs), jax.grad(score)(between), 0)
    excess = nn.relu(jnp.sqrt(slope @ slope + 1e-12) - 1)
    return Loss(score(fake) - score(real)), Loss(excess**2)


def deletable(inputs: Inputs) -> jax.Array:
    """Marks the observed edges [E], other than self-loops."""
    return (inputs.graph.edges["weight"] != 0) & ~inputs.loops


def flippable(inputs: Inputs) -> jax.Array:
    """Marks the candidates [E] of Eq. 64: the edges that may go and the pairs that may come."""
    return deletable(inputs) | inputs.addable


def flip_probabilities(inputs: Inputs, logits: jax.Array, strength: float) -> jax.Array:
    """Eq. 18's P [E], shifted so that deletions and additions each expect `strength` E / 2."""
    budget = strength * deletable(inputs).sum() / 2
    return _spend(logits, deletable(inputs), budget) + _spend(logits, inputs.addable, budget)


def _spend(logits: jax.Array, eligible: jax.Array, budget: jax.Array) -> jax.Array:
    """`sigmoid(logits + shift)` on the eligible entries, with the shift that totals `budget`."""
    count = eligible.sum()
    share = jnp.clip(budget / jnp.maximum(count, 1), 1e-9, _LARGEST_SHARE)
    fixed = jax.lax.stop_gradient(logits)

    def spent(logits: jax.Array, shift: jax.Array) -> jax.Array:
        return nn.sigmoid(logits + shift) * eligible

    def bisect(step: int, shift: jax.Array) -> jax.Array:
        return shift - jnp.sign(spent(fixed, shift).sum() - share * count) * reach * 0.5**step

    reach = jnp.abs(fixed).max(initial=0)  # The shift is within this of the share's own logit.
    shift = jax.lax.fori_loop(1, 11, bisect, varying.like(jax.scipy.special.logit(share), logits))
    # A Newton step finishes the search, and carries the shift's dependence on the logits.
    p = spent(logits, shift)
    slope = jax.lax.stop_gradient(jnp.maximum((p * (1 - p)).sum(), 1e-2))
    return spent(logits, shift - jnp.clip((p.sum() - share * count) / slope, -1, 1))


def sample_flips(key: jax.Array, inputs: Inputs, probabilities: jax.Array) -> jax.Array:
    """Draws 0 or 1 for each pair of nodes. Gradients pass straight through to `probabilities`."""
    drawn = random.uniform_at(key, inputs.pairs) < probabilities
    return drawn + (probabilities - jax.lax.stop_gradient(probabilities))


def perturb(inputs: Inputs, flips: jax.Array) -> jax.Array:
    """Eq. 20, `A (1 - P) + (1 - A) P`, as edge weights [E]. New edges get the mean weight."""
    weights, observed = inputs.graph.edges["weight"], deletable(inputs)
    mean = (weights * observed).sum() / jnp.maximum(observed.sum(), 1)
    return weights * (1 - flips) + inputs.addable * mean * flips


def flip_entropy(inputs: Inputs, probabilities: jax.Array) -> jax.Array:
    """Eq. 64: the mean entropy of the candidates' flips, in nats."""
    p = jnp.clip(probabilities, 1e-6, 1 - 1e-6)
    entropies = -(p * jnp.log(p) + (1 - p) * jnp.log1p(-p))
    return Loss((entropies * flippable(inputs)).sum(), flippable(inputs).sum()).mean


def rectify(inputs: Inputs, predictions: jax.Array, strength: float) -> jax.Array:
    """The "rectified" graph of Eq. 2, as edge weights [E].

    It weakens the edges whose ends get different feature-only `predictions` [N, C], and
    strengthens the candidates whose ends agree.
    """
    agreement = jnp.log(ops.edge_dot(inputs.graph, predictions, predictions) + 1e-3)
    logits = 4 * jnp.where(inputs.addable, agreement, -agreement)
    return perturb(inputs, flip_probabilities(inputs, logits, strength))
