"""The primitives in plain JAX: their definition, and the back end for GPUs and TPUs.

Arguments have been checked and share one type, float32 or float64.
"""

from typing import NamedTuple

import jax
import jax.numpy as jnp
import numpy as np

from gnn_core.sparse import Pattern

LOWEST = float(np.finfo(np.float32).min)  # The peak of a row without edges.
LARGEST_GAP = 30.0  # Keeps the gradient finite for an absent edge whose logit is above the peak.


class Scoring(NamedTuple):
    """How a query and a key make a logit: LeakyReLU(q + k) of slope `gain`, or `gain` q . k."""

    additive: bool
    gain: float


class Attention(NamedTuple):
    """The inputs of attention, or their gradients."""

    queries: jax.Array  # [N, H, K]
    keys: jax.Array  # [N, H, K]
    values: jax.Array  # [N, H, D]
    bias: jax.Array | None  # [E, H] or [E, 1]
    weights: jax.Array | None  # [E, 1]
    kept: jax.Array | None  # [E, H]: the dropout mask, which has no gradient.


def spmm(pattern: Pattern, weights: jax.Array, x: jax.Array) -> jax.Array:
    """Sums the senders' x [N, H, D] at each receiver, with weights [E, H]."""
    return _sum_at_receivers(pattern, weights[..., None] * x[pattern.senders])


def sddmm(pattern: Pattern, at_receivers: jax.Array, at_senders: jax.Array) -> jax.Array:
    """The dot products [E, H] of the rows [N, H, D] at the two ends of each edge."""
    return (at_receivers[pattern.receivers] * at_senders[pattern.senders]).sum(-1)


def edge_mlp(
    pattern: Pattern, at_receivers: jax.Array, at_senders: jax.Array, readout: jax.Array
) -> jax.Array:
    """`readout . ReLU(a_i + b_j)` for each edge, from rows [N, D]."""
    hidden = jax.nn.relu(at_receivers[pattern.receivers] + at_senders[pattern.senders])
    return (hidden * readout).sum(-1)


def active_sum(
    pattern: Pattern, at_receivers: jax.Array, at_senders: jax.Array, weights: jax.Array
) -> jax.Array:
    """For each receiver and unit [N, D], the total weight of the edges with `a_i + b_j > 0`."""
    active = at_receivers[pattern.receivers] + at_senders[pattern.senders] > 0
    return _sum_at_receivers(pattern, jnp.where(active, weights[:, None], 0))


def softmax(
    pattern: Pattern, logits: jax.Array, weights: jax.Array | None
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """Weighted softmax [E, H] within each row, with the rows' largest logits and 1 / totals."""
    present = logits if weights is None else jnp.where(weights != 0, logits, LOWEST)
    peaks = jax.ops.segment_max(
        jax.lax.stop_gradient(present), pattern.receivers, pattern.num_receivers
    ).clip(min=LOWEST)
    shares = jnp.exp(jnp.minimum(logits - peaks[pattern.receivers], LARGEST_GAP))
    shares = shares if weights is None else shares * weights
    totals = _sum_at_receivers(pattern, shares)
    scales = (totals != 0) / jnp.where(totals != 0, totals, 1)
    return shares * scales[pattern.receivers], peaks, scales


def attention(
    scoring: Scoring, pattern: Pattern, inputs: Attention
) -> tuple[jax.Array, jax.Array, jax.Array]:
    """The attended values [N, H, D], with the peaks and scales [N, H] of `softmax`."""
    queries, keys, values, bias, weights, kept = inputs
    if scoring.additive:
        total = (queries[pattern.receivers] + keys[pattern.senders])[..., 0]
        logits = jnp.where(total > 0, total, scoring.gain * total)
    else:
        logits = scoring.gain * sddmm(pattern, queries, keys)
    shares, peaks, scales = softmax(pattern, logits if bias is None else logits + bias, weights)
    return spmm(pattern, shares if kept is None else shares * kept, values), peaks, scales


def attention_gradient(
    scoring: Scoring,
    pattern: Pattern,
    inputs: Attention,
    results: tuple[jax.Array, jax.Array, jax.Array],
    d_out: jax.Array,
) -> Attention:
    """The inputs' gradients. Attention is recomputed, so nothing per edge waits in memory."""
    del results
    _, pull_back = jax.vjp(lambda inputs: attention(scoring, pattern, inputs)[0], inputs)
    return pull_back(d_out)[0]._replace(kept=None)


def _sum_at_receivers(pattern: Pattern, values: jax.Array) -> jax.Array:
    in_order = pattern.by_receiver.edges is None
    return jax.ops.segment_sum(
        values, pattern.receivers, pattern.num_receivers, indices_are_sorted=in_order
    )
